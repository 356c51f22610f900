//! Device memory, and copies to and from it.

use std::mem::MaybeUninit;

use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;

use super::{
    Gpu,
    api::{self, Failure, call, query},
    context::RelaxedCapture,
    lanes::{Direction, Transfer},
    pool::{Due, Pool},
    release::Resource,
};
use crate::{
    error::{Error, Result},
    kernel::Address,
};

/// These methods keep the contracts of their namesakes in [`Backend`](crate::kernel::Backend).
impl Gpu {
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Address> {
        if let Some(spare) = self.own_pool().and_then(|pool| pool.take_spare(bytes)) {
            return Ok(spare);
        }
        let allocate = || {
            self.submit_frees();
            // SAFETY: the stream is live, and no pointer is passed but the result's.
            let address = unsafe {
                match &self.pool {
                    Some(pool) => pool.allocate(bytes, self.stream),
                    None => query!(cuMemAlloc_v2(bytes)),
                }
            };
            address.map(|address| address as usize)
        };
        self.try_allocate(bytes, || self.retrying_after_trim(allocate))?
            .ok_or_else(|| self.out_of_memory(bytes))
    }

    pub(crate) fn allocate_unpooled(&self, bytes: usize) -> Result<Address> {
        // SAFETY: no pointer is passed but the result's.
        let allocate = || Ok(unsafe { query!(cuMemAlloc_v2(bytes)) }? as usize);
        self.try_allocate(bytes, || self.retrying_after_trim(allocate))?
            .ok_or_else(|| self.out_of_memory(bytes))
    }

    pub(crate) fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        // SAFETY: no pointer is passed but the result's.
        let allocate = || Ok(unsafe { query!(cuMemAllocHost_v2(bytes)) }?.expose_provenance());
        self.try_allocate(bytes, allocate)?
            .ok_or(Error::OutOfMemory { device: "cpu".into(), bytes })
    }

    /// `None` if there is not that much memory.
    fn try_allocate(
        &self,
        bytes: usize,
        allocate: impl FnOnce() -> Result<usize, Failure>,
    ) -> Result<Option<Address>> {
        // No machine has this much, and a driver that rounded it up could overflow.
        if bytes > isize::MAX as usize {
            return Ok(None);
        }
        self.bound("allocate", || match allocate() {
            Err(failure) if failure.is(CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            address => Ok(Some(Address(address?))),
        })
    }

    /// Makes `calls`, and if they run out of memory, makes them again with the cache emptied.
    pub(super) fn retrying_after_trim<T>(
        &self,
        mut calls: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        match calls() {
            Err(failure) if failure.is(CUDA_ERROR_OUT_OF_MEMORY) => {
                self.trim()?;
                // A pool that fails to grow far enough keeps what it took, which may be everything.
                calls().inspect_err(|_| _ = self.trim())
            }
            outcome => outcome,
        }
    }

    pub(super) fn out_of_memory(&self, bytes: usize) -> Error {
        Error::OutOfMemory { device: format!("cuda:{}", self.ordinal), bytes }
    }

    /// # Safety
    /// `allocate(bytes)` returned `address`, and no later work uses it.
    pub(crate) unsafe fn free(&self, address: Address, bytes: usize) {
        let due = match &self.pool {
            _ if api::is_inherited() => return,
            Some(pool) => pool.free(address, bytes),
            // SAFETY: the caller's promise is the one needed.
            None => return unsafe { self.release(Resource::Plain(address)) },
        };
        // After a failure the block is still queued, or is among the leftovers.
        let _ = match due {
            Due::Nothing => Ok(()),
            Due::Submit => self.unasked(|| {
                self.submit_frees();
                Ok(())
            }),
            Due::SubmitAndWait => self.unasked(|| self.wait()),
        };
    }

    /// # Safety
    /// `cuMemAlloc` returned `address`, and no later work uses it.
    pub(crate) unsafe fn free_adopted(&self, address: Address) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.release(Resource::Plain(address)) }
    }

    /// # Safety
    /// `allocate_pinned` returned `address`, and no later work uses it.
    pub(crate) unsafe fn free_pinned(&self, address: Address) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.release(Resource::Pinned(address)) }
    }

    /// `release` may well call `cuMemFree`, so the context is bound for it.
    pub(crate) fn release_foreign(&self, release: impl FnOnce()) {
        // A device that has failed runs none of its queued kernels.
        let (_binding, _relaxed) = (self.bind(), RelaxedCapture::new());
        let _ = self.unasked(|| self.wait());
        release();
    }

    pub(crate) fn cached_bytes(&self) -> usize {
        let cached = |pool: &Pool| self.bind().and_then(|_binding| pool.cached_bytes()).ok();
        self.pool.as_ref().and_then(cached).unwrap_or(0)
    }

    pub(crate) fn release_cached(&self) {
        // A failed context fails the next read too, which can report it.
        let _ = self.bind().and_then(|_binding| self.trim());
    }

    /// Leaves the spare blocks to be handed back with the next allocation or wait.
    pub(crate) fn retire_spares(&self) {
        self.own_pool().into_iter().for_each(Pool::retire_spares);
    }

    /// The pool, unless it was inherited through a fork, perhaps with its lock held.
    fn own_pool(&self) -> Option<&Pool> {
        self.pool.as_ref().filter(|_| !api::is_inherited())
    }

    /// Drops the graphs and lets the queued frees happen, then returns all unused memory to the system.
    fn trim(&self) -> Result<(), Failure> {
        self.histories.clear();
        self.release_leftovers();
        self.retire_spares();
        self.wait()?;
        self.pool.as_ref().map_or(Ok(()), Pool::trim)
    }

    /// # Safety
    /// `to` starts `from.len()` allocated bytes that nothing else is using.
    pub(crate) unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        let (host, bytes) = (Address(from.as_ptr().expose_provenance()), from.len());
        let transfer = Transfer { direction: Direction::Upload, host, device: to, bytes };
        // SAFETY: the context is bound, and the caller vouches for `to`.
        self.bound("upload", || unsafe {
            if self.upload_staged(from, to)? { Ok(()) } else { self.transfer(transfer) }
        })
    }

    /// # Safety
    /// `from` starts `to.len()` allocated and initialised bytes.
    pub(crate) unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (host, bytes) = (Address(to.as_mut_ptr().expose_provenance()), to.len());
        let transfer = Transfer { direction: Direction::Download, host, device: from, bytes };
        // SAFETY: the context is bound, and the caller vouches for `from`.
        self.bound("download", || unsafe { self.transfer(transfer) })
    }

    /// # Safety
    /// `from` starts `bytes` initialised bytes on `peer`, and `to` starts as many here that nothing
    /// else is using.
    pub(crate) unsafe fn copy_from_peer(
        &self,
        peer: &Self,
        from: Address,
        to: Address,
        bytes: usize,
    ) -> Result<()> {
        const OP: &str = "to";
        let (from, to) = (from.0 as u64, to.0 as u64);
        if std::ptr::eq(self, peer) {
            // SAFETY: the caller vouches for both sides.
            let copy = || unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream)) };
            return self.bound("copy", copy);
        }
        self.follow(OP, peer)?;
        self.bound(OP, || {
            peer.pool.iter().for_each(|pool| pool.share(peer.device, self.device));
            // SAFETY: the caller vouches for both sides.
            unsafe {
                call!(cuMemcpyPeerAsync(to, self.context, from, peer.context, bytes, self.stream))
            }
        })?;
        // The peer must not reuse or overwrite the source until it has been read.
        peer.follow(OP, self).or_else(|_| self.sync())
    }
}
