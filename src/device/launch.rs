//! Running one kernel, with its scratch memory and its profile entry.

use super::{Buffer, Device, profile};
use crate::{
    error::Result,
    kernel::{Address, Kernel},
};

impl Device {
    /// Compiles `kernel` if it is new, and submits it.
    ///
    /// # Safety
    /// `addresses` must be as [`Executable::run`](crate::kernel::Executable::run) asks.
    pub(crate) unsafe fn launch(&self, kernel: &Kernel, addresses: &[Address]) -> Result<()> {
        let backend = self.backend()?;
        let prepared = backend.prepare(kernel)?;
        let scratch = match prepared.scratch_bytes {
            0 => None,
            // SAFETY: only the kernel sees its scratch, and it writes before it reads.
            bytes => Some(unsafe { Buffer::uninit(self, bytes)? }),
        };
        let scratch_address = scratch.as_ref().map(Buffer::address).unwrap_or_default();
        // SAFETY: this kernel was prepared, the scratch is its own, and the caller vouches for the rest.
        let mut run = || unsafe { prepared.executable.run(kernel, addresses, scratch_address) };
        if !profile::is_recording() {
            return run();
        }
        let time = backend.time(&mut run)?;
        profile::record(|profile| profile.add_launch(kernel, prepared.compiles, time));
        Ok(())
    }
}
