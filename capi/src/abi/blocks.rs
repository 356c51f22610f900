//! Device memory that C holds by address.
//!
//! Each dtype here is a [`carrier`](super::stored::carrier), for which any bits are valid.

use std::{collections::BTreeMap, ffi::c_void, mem, slice};

use arrayfuse::{
    Array, DType, Device,
    raw::{self, ForkSafeGuard, ForkSafeMutex, Storage},
    s,
};

use super::{
    entry::ARRAYS,
    enums::{AF_ERR_ARG, AF_ERR_SIZE},
    failure::{Result, ensure},
    loans,
    param::non_null,
    types::af_array,
};

/// What `malloc` and `cuMemAlloc` give at least, and GPU kernels need.
const ALIGNMENT: usize = 16;

enum Block {
    /// From `af_alloc_device`.
    Allocated(Storage),
    /// An array's memory, kept even past the release of the handle that locked it.
    Locked { storage: Storage, by: usize },
    /// Allocated, then given to an array. ArrayFire still lets it be freed once.
    HandedOver,
}

static BLOCKS: ForkSafeMutex<BTreeMap<usize, Block>> = ForkSafeMutex::new(BTreeMap::new());

fn blocks() -> ForkSafeGuard<'static, BTreeMap<usize, Block>> {
    BLOCKS.lock()
}

fn record(storage: &Storage, block: Block) {
    let old = blocks().insert(storage.as_ptr().addr(), block);
    // C locks memory of its own so that it can free it itself, and here the address has come
    // round again.
    if matches!(&old, Some(Block::Locked { storage: stale, .. }) if stale != storage) {
        mem::forget(old);
    }
}

pub fn allocate(bytes: usize) -> Result<*mut c_void> {
    let storage = Storage::allocate(&Device::current(), bytes)?;
    if bytes > 0 {
        record(&storage, Block::Allocated(storage.clone()));
    }
    Ok(storage.as_ptr())
}

/// Gives up C's claim. An array that shows the memory keeps it.
pub fn free(pointer: *mut c_void) -> Result<()> {
    let block = blocks().remove(&pointer.addr());
    ensure!(
        block.is_some() || pointer.is_null(),
        AF_ERR_ARG,
        "{pointer:p} is not from af_alloc_device or a locked array, or has been freed"
    );
    Ok(())
}

pub fn lock(storage: &Storage, by: af_array) {
    if storage.bytes() > 0 {
        record(storage, Block::Locked { storage: storage.clone(), by: by.addr() });
    }
}

pub fn is_locked(array: &Array) -> bool {
    let address = start_of(array);
    matches!(blocks().get(&address), Some(Block::Locked { .. }))
}

/// Lifts the lock on the array's memory, and any that the handle took on memory that it has left.
pub fn unlock(handle: af_array, array: &Array) {
    let shown = Storage::of(array);
    let is_its = |_: &usize, block: &mut Block| {
        matches!(block, Block::Locked { storage, by }
            if *by == handle.addr() || shown.as_ref() == Some(storage))
    };
    // Freeing can wait for the device, so it comes after the table is let go.
    let lifted: Vec<_> = blocks().extract_if(.., is_its).collect();
    drop(lifted);
}

/// The address of the array's storage, or 0 if it has none yet.
fn start_of(array: &Array) -> usize {
    Storage::of(array).map_or(0, |storage| storage.as_ptr().addr())
}

/// A flat array of `len` elements that takes over the memory at `pointer`. What is not C's to give,
/// because it is another array's, is locked or is only part of a block, is copied instead.
///
/// # Safety
/// `pointer` must be null, or lead to that many elements on the current device. Unless this
/// library handed it out, it must be from `malloc` on the CPU, or `cuMemAlloc` on a GPU.
pub unsafe fn take(pointer: *mut c_void, len: usize, dtype: DType) -> Result<Array> {
    let (address, bytes) = (non_null(pointer)?.addr().get(), len * dtype.size());
    let holds = |storage: &Storage| address.wrapping_sub(storage.as_ptr().addr()) < storage.bytes();
    let claim = blocks().range(..=address).rev().find_map(|(_, block)| match block {
        Block::Allocated(storage) if holds(storage) => Some((Some(storage.clone()), false)),
        Block::Locked { storage, .. } if holds(storage) => Some((None, true)),
        _ => None,
    });
    let (allocated, is_locked) = claim.unwrap_or_default();
    let known = allocated
        .clone()
        .or_else(|| ARRAYS.find(|entry| Storage::of(&entry.stored.array).filter(holds)));
    if let Some(storage) = &known {
        let room = storage.bytes() - (address - storage.as_ptr().addr());
        ensure!(bytes <= room, AF_ERR_SIZE, "{pointer:p} has {room} bytes, not {bytes}");
    }
    // SAFETY: the caller vouches for the elements, and for memory that is not known here.
    unsafe {
        let storage = match allocated.filter(|storage| storage.as_ptr() == pointer) {
            Some(storage) => {
                blocks().insert(address, Block::HandedOver);
                storage
            }
            None if known.is_some() || is_locked || !address.is_multiple_of(ALIGNMENT) => {
                return copy(pointer, len, dtype);
            }
            None => Storage::adopt(&Device::current(), pointer, bytes)?,
        };
        Ok(storage.to_array([len], dtype)?)
    }
}

/// A flat array with a copy of `len` elements in the current device's memory.
///
/// # Safety
/// `pointer` must be null or lead to that many elements.
pub unsafe fn copy(pointer: *const c_void, len: usize, dtype: DType) -> Result<Array> {
    let (device, bytes) = (Device::current(), len * dtype.size());
    if !device.is_cuda() {
        // SAFETY: the caller's promise is the one needed.
        return unsafe { copy_from_host(pointer, len, dtype) };
    }
    let lead = non_null(pointer)?.addr().get() % ALIGNMENT;
    if lead == 0 {
        // SAFETY: the caller vouches for the elements, and the array is gone before this returns.
        return loans::snapshot(&unsafe {
            raw::from_foreign(&device, pointer, [len], dtype, || ())
        }?);
    }
    let start = pointer.wrapping_byte_sub(lead);
    // SAFETY: as above; blocks are aligned, so the lead is in the same one, and it is never read.
    let padded = unsafe { raw::from_foreign(&device, start, [lead + bytes], DType::U8, || ()) }?;
    Ok(raw::from_bytes(&raw::to_bytes(&padded.slice(s![lead..])?)?, [len], dtype)?)
}

/// As [`copy`], from the host's memory.
///
/// # Safety
/// `pointer` must be null or lead to that many elements.
pub unsafe fn copy_from_host(pointer: *const c_void, len: usize, dtype: DType) -> Result<Array> {
    let start = non_null(pointer)?.as_ptr().cast();
    // SAFETY: the caller vouches for the elements.
    Ok(raw::from_bytes(unsafe { slice::from_raw_parts(start, len * dtype.size()) }, [len], dtype)?)
}
