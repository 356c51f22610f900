//! Device memory, and copies to and from it.

use std::mem::MaybeUninit;

use cudarc::driver::sys::{
    CUdevice, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
    CUmemPool_attribute::*, CUmemoryPool, CUresult::CUDA_ERROR_OUT_OF_MEMORY,
};

use super::{
    Gpu,
    api::{Failure, call, query},
    gpu::attribute,
    release::Resource,
};
use crate::{
    error::{Error, Result},
    kernel::Address,
};

/// The device's stream-ordered pool, told to keep freed memory rather than return it at each sync.
pub(super) fn pool(device: CUdevice) -> Result<Option<CUmemoryPool>, Failure> {
    if attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
        return Ok(None);
    }
    let mut threshold = u64::MAX;
    let threshold = (&raw mut threshold).cast();
    // SAFETY: the attribute is a `u64`.
    unsafe {
        let pool = query!(cuDeviceGetDefaultMemPool(device))?;
        call!(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, threshold))?;
        Ok(Some(pool))
    }
}

/// These methods keep the contracts of their namesakes in [`Backend`](crate::kernel::Backend).
impl Gpu {
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Address> {
        // No device has this much, and a driver that rounded it up could overflow.
        if bytes > isize::MAX as usize {
            return Err(self.out_of_memory(bytes));
        }
        // SAFETY: the stream is live, and no pointer is passed but the result's.
        let allocate = || unsafe {
            match self.pool {
                Some(_) => query!(cuMemAllocAsync(bytes, self.stream)),
                None => query!(cuMemAlloc_v2(bytes)),
            }
        };
        let address = self.bound("allocate", || match self.insist(allocate) {
            Err(failure) if failure.is(CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            address => address.map(Some),
        })?;
        address.map(|address| Address(address as usize)).ok_or_else(|| self.out_of_memory(bytes))
    }

    /// Makes `calls`, and if they run out of memory, makes them again with the cache emptied.
    pub(super) fn insist<T>(
        &self,
        mut calls: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        match calls() {
            Err(failure) if failure.is(CUDA_ERROR_OUT_OF_MEMORY) => {
                self.trim().and_then(|()| calls())
            }
            outcome => outcome,
        }
    }

    pub(super) fn out_of_memory(&self, bytes: usize) -> Error {
        Error::OutOfMemory { device: format!("cuda:{}", self.ordinal), bytes }
    }

    /// # Safety
    /// `allocate` returned `address`, and no later work uses it.
    pub(crate) unsafe fn free(&self, address: Address) {
        let kind = if self.pool.is_some() { Resource::Pooled } else { Resource::Plain };
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.release(kind(address)) }
    }

    /// # Safety
    /// `cuMemAlloc` returned `address`, and no later work uses it.
    pub(crate) unsafe fn free_adopted(&self, address: Address) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.release(Resource::Plain(address)) }
    }

    pub(crate) fn cached_bytes(&self) -> usize {
        let bytes = |name| {
            let (pool, mut bytes) = (self.pool?, 0u64);
            self.bind().ok()?;
            // SAFETY: both attributes are `u64`s.
            unsafe { call!(cuMemPoolGetAttribute(pool, name, (&raw mut bytes).cast())) }.ok()?;
            Some(bytes as usize)
        };
        let reserved = bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT).unwrap_or(0);
        reserved.saturating_sub(bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT).unwrap_or(reserved))
    }

    pub(crate) fn release_cached(&self) {
        // A failed context fails the next read too, which can report it.
        let _ = self.bind().and_then(|()| self.trim());
    }

    /// Lets the queued frees happen, then returns all unused memory to the system.
    fn trim(&self) -> Result<(), Failure> {
        self.release_leftovers();
        self.wait()?;
        // SAFETY: a default pool lives as long as its device.
        self.pool.map_or(Ok(()), |pool| unsafe { call!(cuMemPoolTrimTo(pool, 0)) })
    }

    /// # Safety
    /// `to` starts `from.len()` allocated bytes that nothing else is using.
    pub(crate) unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        let (host, bytes) = (from.as_ptr().cast(), from.len());
        self.bound("upload", || {
            // SAFETY: the context is bound, and the caller vouches for `to`.
            if unsafe { self.upload_staged(from, to) }? {
                return Ok(());
            }
            // SAFETY: the caller vouches for `to`, and `from` outlives the wait.
            unsafe { call!(cuMemcpyHtoDAsync_v2(to.0 as u64, host, bytes, self.stream)) }?;
            self.wait()
        })
    }

    /// # Safety
    /// `from` starts `to.len()` allocated and initialised bytes.
    pub(crate) unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (host, bytes) = (to.as_mut_ptr().cast(), to.len());
        self.bound("download", || {
            // SAFETY: the caller vouches for `from`, and `to` outlives the wait.
            unsafe { call!(cuMemcpyDtoHAsync_v2(host, from.0 as u64, bytes, self.stream)) }?;
            self.wait()
        })
    }
}
