//! Memory accounts.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Device;

/// A device's memory use. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// Held by arrays and by running kernels.
    pub in_use: usize,
    /// Freed, but kept for reuse.
    pub cached: usize,
    /// The highest `in_use` since the start, or since [`Device::reset_peak`].
    pub peak: usize,
    /// How many separate blocks make up `in_use`.
    pub blocks: usize,
}

#[derive(Default)]
pub(super) struct Account {
    in_use: AtomicUsize,
    peak: AtomicUsize,
    blocks: AtomicUsize,
}

impl Account {
    #[inline]
    pub(super) fn charge(&self, bytes: usize) {
        let in_use = self.in_use.fetch_add(bytes, Relaxed) + bytes;
        if in_use > self.peak.load(Relaxed) {
            self.peak.fetch_max(in_use, Relaxed);
        }
        self.blocks.fetch_add(usize::from(bytes > 0), Relaxed);
    }

    #[inline]
    pub(super) fn refund(&self, bytes: usize) {
        self.in_use.fetch_sub(bytes, Relaxed);
        self.blocks.fetch_sub(usize::from(bytes > 0), Relaxed);
    }
}

impl Device {
    /// The memory that this process holds on the device, over all threads.
    pub fn memory(&self) -> Memory {
        Memory {
            in_use: self.bytes_in_use(),
            cached: self.backend().map_or(0, |backend| backend.cached_bytes()),
            peak: self.0.account.peak.load(Relaxed),
            blocks: self.0.account.blocks.load(Relaxed),
        }
    }

    #[inline]
    pub(crate) fn bytes_in_use(&self) -> usize {
        self.0.account.in_use.load(Relaxed)
    }

    /// Lowers [`Memory::peak`] to what is in use now.
    pub fn reset_peak(&self) {
        let account = &self.0.account;
        account.peak.store(account.in_use.load(Relaxed), Relaxed);
    }

    /// Returns [`Memory::cached`] to the system.
    pub fn release_cached(&self) {
        if let Ok(backend) = self.backend() {
            backend.release_cached();
        }
    }
}
