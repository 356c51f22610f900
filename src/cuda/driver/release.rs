//! Giving things back to the driver. What it will not take now is offered again later.

use std::{
    mem,
    sync::{Mutex, PoisonError},
};

use cudarc::driver::sys::{CUevent, CUmodule};

use super::{
    Gpu,
    api::{Failure, call},
};
use crate::kernel::Address;

#[derive(Clone, Copy)]
pub(super) enum Resource {
    /// Memory from the stream-ordered pool.
    Pooled(Address),
    /// Memory from `cuMemAlloc`.
    Plain(Address),
    Event(CUevent),
    Module(CUmodule),
}

/// What could not be released. Once the context is lost or the process is exiting, it stays here.
#[derive(Default)]
pub(super) struct Leftovers(Mutex<Vec<Resource>>);

impl Gpu {
    /// # Safety
    /// The resource is this device's and live, and no later work uses it.
    pub(super) unsafe fn release(&self, resource: Resource) {
        let release = || -> Result<(), Failure> {
            self.bind()?;
            // SAFETY: earlier work ends first, by stream order or by waiting.
            unsafe {
                match resource {
                    Resource::Pooled(at) => call!(cuMemFreeAsync(at.0 as u64, self.stream)),
                    Resource::Plain(at) => {
                        self.wait().and_then(|()| call!(cuMemFree_v2(at.0 as u64)))
                    }
                    Resource::Event(event) => call!(cuEventDestroy_v2(event)),
                    Resource::Module(module) => call!(cuModuleUnload(module)),
                }
            }
        };
        if release().is_err() {
            self.leftovers.0.lock().unwrap_or_else(PoisonError::into_inner).push(resource);
        }
    }

    pub(super) fn release_leftovers(&self) {
        let leftovers =
            mem::take(&mut *self.leftovers.0.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: each was offered before, by a call that failed and so left it live.
        leftovers.into_iter().for_each(|resource| unsafe { self.release(resource) });
    }
}
