//! The memory half of `af/device.h`: allocating, locking and counting.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_void},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use arrayfuse::{
    Device, Order,
    raw::{self, ForkSafeGuard, ForkSafeMutex, Storage},
};

use super::{device::numbered_or_active, prelude::*};
use crate::{
    abi::{
        blocks,
        entry::{ARRAYS, Loan},
        host, loans,
        output::Optional,
        param::Param,
    },
    rules::windows::Arrangement,
};

/// Only reported back: the pools choose their own sizes.
static STEP_BYTES: AtomicUsize = AtomicUsize::new(1024);

/// A size that is not negative.
pub struct Bytes(usize);

impl Param for Bytes {
    type C = dim_t;

    unsafe fn accept(bytes: dim_t, (): ()) -> Result<Self> {
        ensure!(bytes >= 0, AF_ERR_SIZE, "{bytes} is negative");
        Ok(Self(bytes as usize))
    }
}

/// Exports each function under two names.
macro_rules! synonyms {
    ($($first:ident, $second:ident [$($rest:tt)*])*) => {export! {$(
        fn $first $($rest)*
        fn $second $($rest)*
    )*}};
}

synonyms! {
    af_alloc_device, af_alloc_device_v2 [(bytes: Bytes) -> (pointer: *mut c_void) {
        blocks::allocate(bytes.0)
    }]

    af_free_device, af_free_device_v2 [(pointer: *mut c_void) {
        blocks::free(pointer)
    }]

    af_lock_array, af_lock_device_ptr [(input: Held) {
        let handle = input.handle;
        blocks::lock(&expose(input)?, handle);
        Ok(())
    }]

    af_unlock_array, af_unlock_device_ptr [(input: Held) {
        loans::end(input.handle, input.entry())?;
        blocks::unlock(input.handle, input.array());
        Ok(())
    }]
}

export! {
    fn af_alloc_host(bytes: Bytes) -> (pointer: *mut c_void) {
        host::allocate(bytes.0)
    }

    fn af_free_host(pointer: *mut c_void) {
        // SAFETY: the caller vouches that it is null or from `malloc`.
        unsafe { libc::free(pointer) };
        Ok(())
    }

    fn af_alloc_pinned(bytes: Bytes) -> (pointer: *mut c_void) {
        let block = Storage::allocate_pinned(&Device::current(), bytes.0.max(1))?;
        let pointer = block.as_ptr();
        pinned().insert(pointer.addr(), block);
        Ok(pointer)
    }

    fn af_free_pinned(pointer: *mut c_void) {
        // Freeing can wait for the device, so it comes after the table is let go.
        let block = pinned().remove(&pointer.addr());
        ensure!(
            pointer.is_null() || block.is_some(),
            AF_ERR_ARG,
            "{pointer:p} is not from af_alloc_pinned, or has been freed"
        );
        Ok(())
    }

    fn af_device_array(data: *mut c_void, dims[ndims: c_uint]: Dims, dtype: DType) -> (out: Entry) {
        ensure!(dims.elements() > 0, AF_ERR_SIZE, "{dims} has no elements");
        // SAFETY: the caller vouches for the memory.
        let take = |dtype| unsafe { blocks::take(data, dims.elements(), dtype) }?.with_dims(dims);
        Stored::from_c(dtype, take).map(Entry::lazy)
    }

    fn af_get_device_ptr(input: Held) -> (pointer: *mut c_void) {
        let handle = input.handle;
        let storage = lend_dense(input)?;
        ARRAYS.with(handle, |entry| entry.parents = None)?;
        blocks::lock(&storage, handle);
        Ok(storage.as_ptr())
    }

    fn af_is_locked_array(input: Held) -> (answer: bool) {
        Ok(blocks::is_locked(input.array()))
    }

    /// Cached memory counts among the allocated bytes, but its blocks are not counted.
    fn af_device_mem_info() -> (
        alloc_bytes: Optional<usize>,
        alloc_buffers: Optional<usize>,
        lock_bytes: Optional<usize>,
        lock_buffers: Optional<usize>,
    ) {
        let memory = Device::current().memory();
        let counts = [memory.in_use + memory.cached, memory.blocks, memory.in_use, memory.blocks];
        Ok(counts.map(Optional).into())
    }

    fn af_print_mem_info(message: *const c_char, device: c_int) {
        // SAFETY: the caller vouches that a pointer that is not null leads to a terminated string.
        let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
        let device = numbered_or_active(device)?;
        let arrayfuse::Memory { in_use, blocks, cached, peak, .. } = device.memory();
        host::print(&format!(
            "{}\n{device}: {in_use} bytes in use in {blocks} blocks, {cached} cached, {peak} at the peak\n",
            message.to_string_lossy()
        ));
        Ok(())
    }

    fn af_device_gc() {
        Device::current().release_cached();
        Ok(())
    }

    fn af_set_mem_step_size(bytes: usize) {
        STEP_BYTES.store(bytes, Relaxed);
        Ok(())
    }

    fn af_get_mem_step_size() -> (bytes: usize) {
        Ok(STEP_BYTES.load(Relaxed))
    }
}

fn pinned() -> ForkSafeGuard<'static, BTreeMap<usize, Storage>> {
    static PINNED: ForkSafeMutex<BTreeMap<usize, Storage>> = ForkSafeMutex::new(BTreeMap::new());
    PINNED.lock()
}

/// The block that the array's [`Arrangement`] describes. It is lent to this handle alone, unless it
/// is shared between a window and its family, whose common memory is the point of asking.
pub(super) fn expose(input: Held) -> Result<Storage> {
    let is_window = Arrangement::of_window(input.array()).is_some();
    if !is_window && !has_windows(&input)? {
        return lend_dense(input);
    }
    if input.entry().loan.is_none() {
        input.read().array.eval()?;
        match input.other_users() {
            0 => loans::begin(input.handle, input.read())?,
            _ => loans::share(input.entry())?,
        }
    }
    evaluated(Held::new(input.handle)?.array())
}

/// Whether the array is dense, and some handle of its family is a window on its memory.
fn has_windows(input: &Held) -> Result<bool> {
    if !is_dense(input.array()) || input.other_users() == 0 {
        return Ok(false);
    }
    input.array().eval()?;
    let window = |entry: &Entry| {
        input.entry().is_kin(entry).then(|| Arrangement::of_window(&entry.stored.array))?
    };
    Ok(ARRAYS.find(window).is_some())
}

/// Gives the handle dense memory of its own, copying only if it must, and lends that out. Dense
/// memory that is lent to this handle alone stays where C knows it to be.
fn lend_dense(input: Held) -> Result<Storage> {
    let is_dense = is_dense(input.array());
    if is_dense && input.entry().loan == Some(Loan::Sole) {
        return evaluated(input.array());
    }
    let own = match is_dense && input.other_users() == 0 {
        true => input.read().clone(),
        false => input.read().clone().map(|shared| loans::snapshot(&shared))?,
    };
    own.array.eval()?;
    loans::begin(input.handle, &own)?;
    evaluated(Held::new(input.handle)?.array())
}

/// Whether the array is all of its block, in ArrayFire's order.
fn is_dense(array: &Array) -> bool {
    array.has_order(Order::RowMajor) && raw::placement(array).capacity == array.len()
}

fn evaluated(array: &Array) -> Result<Storage> {
    array.eval()?;
    Ok(Storage::of(array).expect("it has just been evaluated"))
}
