//! Preparing and running one kernel, with its scratch memory and its profile entry.

use super::{Buffer, Device, profile};
use crate::{
    error::Result,
    kernel::{Address, Kernel, Prepared},
};

impl Device {
    /// Compiles `kernel` if it is new.
    pub(crate) fn prepare(&self, kernel: &Kernel) -> Result<Prepared> {
        let prepared = self.backend()?.prepare(kernel)?;
        profile::record(|profile| profile.compiles += prepared.compiles);
        Ok(prepared)
    }

    /// Submits `kernel`.
    ///
    /// # Safety
    /// This device prepared it as `prepared`, and `addresses` are as
    /// [`Executable::run`](crate::kernel::Executable::run) asks.
    pub(crate) unsafe fn run(
        &self,
        kernel: &Kernel,
        prepared: &Prepared,
        addresses: &[Address],
    ) -> Result<()> {
        let scratch = match prepared.scratch_bytes {
            0 => None,
            // SAFETY: only the kernel sees its scratch, and it writes before it reads.
            bytes => Some(unsafe { Buffer::uninit(self, bytes)? }),
        };
        let scratch_address = scratch.as_ref().map(Buffer::address).unwrap_or_default();
        // SAFETY: the scratch is the kernel's own, and the caller vouches for the rest.
        let mut run = || unsafe { prepared.executable.run(kernel, addresses, scratch_address) };
        if !profile::is_recording() {
            return run();
        }
        let time = self.backend()?.time(&mut run)?;
        profile::record(|profile| profile.add_launch(kernel, time));
        Ok(())
    }
}
