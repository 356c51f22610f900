//! Bytes, pointers and streams: for language bindings, and for running your own kernels on arrays.
//!
//! `examples/custom_kernel.rs` launches a hand-written CUDA kernel through this module.

mod storage;
mod views;

use std::{ffi::c_void, marker::PhantomData, path::PathBuf, ptr};

pub use storage::{Placement, Storage, placement, reread, row_major};
pub use views::{assign_strided, check_indices, known_range, shares_memory, slice, strided};

use crate::{
    array::{Array, IntoShape, checked_shape},
    cuda,
    device::{self, Buffer, Device},
    dtype::DType,
    error::{Error, Result},
    kernel::Address,
    layout::Layout,
    ops::Blocks,
    origin, process,
};
pub use crate::{
    device::Profiler,
    exec::{
        flush::{Flush, postpone_flush},
        interrupt::interruptible,
    },
    process::{ForkSafeGuard, ForkSafeMutex},
};

/// Copies row-major, native-endian elements to the current device. For `Bool`, any byte but 0 is true.
///
/// # Errors
/// [`Error::Shape`] if the number of bytes does not fit, or [`Error::OutOfMemory`].
pub fn from_bytes(bytes: &[u8], shape: impl IntoShape, dtype: DType) -> Result<Array> {
    let layout = Layout::row_major(checked_shape("from_bytes", shape.lengths())?);
    check_size("from_bytes", bytes.len(), &layout, dtype)?;
    let stored_as = if dtype == DType::Bool { DType::U8 } else { dtype };
    let array = Array::from_buffer(Device::current(), stored_as, layout, |device| {
        Buffer::from_bytes(device, bytes)
    })?;
    Ok(array.into_dtype(dtype))
}

/// The elements as row-major, native-endian bytes.
///
/// # Errors
/// Any failure found while evaluating the array.
#[track_caller]
pub fn to_bytes(array: &Array) -> Result<Vec<u8>> {
    let _origin = origin::enter();
    array.host_copy()
}

/// As [`to_bytes`], into memory of exactly the right size.
///
/// # Errors
/// [`Error::Shape`] for any other size, and any failure found while evaluating the array.
#[track_caller]
pub fn read_bytes(array: &Array, bytes: &mut [u8]) -> Result<()> {
    let _origin = origin::enter();
    check_size("read_bytes", bytes.len(), array.layout(), array.dtype())?;
    let (buffer, range) = array.row_major_bytes()?;
    buffer.read(range.start, bytes)
}

/// An array over row-major elements that someone else allocated on `device`. Nothing is copied, and
/// the memory is never written.
///
/// `release` is called once, on any thread, when no array or kernel needs the memory any more. A GPU's
/// context is current meanwhile. If this function fails it is not called, and the memory stays the
/// caller's.
///
/// # Safety
/// Until then, `pointer` must point to that many initialised elements in the device's memory, and
/// they must not change. Work that writes them must have finished, or be queued on [`stream`].
/// A `Bool` must be 0 or 1.
///
/// # Errors
/// [`Error::Device`] if the device cannot be used, or if `pointer` is null or is not aligned: to a
/// real element or a complex number's part on the CPU, and to 16 bytes on a GPU.
pub unsafe fn from_foreign(
    device: &Device,
    pointer: *const c_void,
    shape: impl IntoShape,
    dtype: DType,
    release: impl FnOnce() + Send + 'static,
) -> Result<Array> {
    const OP: &str = "from_foreign";
    let layout = Layout::row_major(checked_shape(OP, shape.lengths())?);
    if !layout.is_empty() {
        check_alignment(OP, device, pointer, dtype)?;
    }
    device.backend()?;
    let (address, bytes) = (Address(pointer.expose_provenance()), layout.len() * dtype.size());
    Array::from_buffer(device.clone(), dtype, layout, |device| {
        // SAFETY: the alignment is checked, and the caller vouches for the rest.
        Ok(unsafe { Buffer::foreign(device, address, bytes, Box::new(release)) })
    })
}

/// The sole use of an array's memory, from [`lock`].
#[derive(Debug)]
pub struct Lock<'a> {
    pointer: *mut c_void,
    _array: PhantomData<&'a mut Array>,
}

impl Lock<'_> {
    /// The first of the array's row-major elements, in its device's memory. It may be read and
    /// written while the lock lives, and afterwards by work already queued on [`stream`].
    /// A `Bool` must be left as 0 or 1.
    pub fn as_ptr(&self) -> *mut c_void {
        self.pointer
    }
}

/// Evaluates `array` into row-major memory that no other array shares, copying only if it must,
/// and lends that memory out. What is written there becomes the array's value, so it loses any
/// history.
///
/// ```
/// use arrayfuse::{Array, Device, raw};
///
/// let mut x = Device::cpu().scope(|| Array::from([1.0f32, 2.0]));
/// let before = x.clone();
/// // SAFETY: the lock lends out two `f32`s in host memory.
/// unsafe { raw::lock(&mut x)?.as_ptr().cast::<f32>().write(9.0) };
/// assert_eq!((x.to_vec::<f32>()?, before.to_vec::<f32>()?), (vec![9.0, 2.0], vec![1.0, 2.0]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// Any failure found while evaluating or copying. The array is then unchanged.
#[track_caller]
pub fn lock(array: &mut Array) -> Result<Lock<'_>> {
    let _origin = origin::enter();
    let layout = Layout::row_major(array.layout().shape);
    *array = array.whole_in(layout);
    array.eval()?;
    if !array.is_sole_owner() {
        let copy = array.copied_to(layout);
        copy.eval()?;
        *array = copy;
    }
    let (buffer, _) = array.row_major_bytes()?;
    let pointer = ptr::with_exposed_provenance_mut(buffer.address().0);
    // A new node, since what was known of the old values no longer holds.
    *array = Array::from_buffer(array.device(), array.dtype(), layout, |_| Ok::<_, Error>(buffer))?;
    Ok(Lock { pointer, _array: PhantomData })
}

/// The `CUstream` on which the library queues all of a GPU's work, or null for the CPU. Kernels
/// that you launch on it, or on CUDA's legacy default stream, are in order with the library's own.
/// Before you use an array's memory on any other, call [`Device::sync`]: an upload, too, may still
/// be on its way. The library's own launches must not be captured in a CUDA graph.
///
/// The stream belongs to the device's primary context, which this call makes current on the thread.
/// It stays current, since every other call leaves the thread's context as it found it.
///
/// # Errors
/// [`Error::Device`] if the device cannot be used.
pub fn stream(device: &Device) -> Result<*mut c_void> {
    device.backend()?.stream()
}

/// Blocks of Philox4x32-10, for reproducing another library's random numbers. They are lazy, and
/// fuse like any elementwise operation.
///
/// Each block's 128-bit counter has an element of `counters` as its lower half, and `upper` as the
/// rest. The first result holds words 0 and 1 of the blocks, and the second words 2 and 3.
/// Everywhere the earlier word is the lower half of a `u64`.
///
/// ```
/// use arrayfuse::{Array, raw};
///
/// let [first, second] = raw::philox(&Array::from([0u64]), 0, 0)?;
/// assert_eq!(first.item::<u64>()?, 0xe169c58d_6627e8d5);
/// assert_eq!(second.item::<u64>()?, 0x9b00dbd8_bc57ac4c);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::DType`] unless `counters` is `U64`.
#[track_caller]
pub fn philox(counters: &Array, upper: u64, key: u64) -> Result<[Array; 2]> {
    let _origin = origin::enter();
    if counters.dtype() != DType::U64 {
        let reason = format!("the counters are {}, not U64; cast them first", counters.dtype());
        return Err(Error::dtype("philox", reason));
    }
    let blocks = Blocks::new(counters.clone(), upper, key)?;
    Ok([0, 1].map(|half| blocks.half(half)))
}

/// The folder in which compiled GPU kernels are kept: the last one given to [`set_cache_folder`],
/// else `ARRAYFUSE_CACHE_DIR`, else one in the user's cache folder, if there is any.
pub fn cache_folder() -> Option<PathBuf> {
    cuda::cache_folder()
}

/// Keeps the GPU kernels that this process compiles from now on in `folder`, and looks for them there.
pub fn set_cache_folder(folder: impl Into<PathBuf>) {
    cuda::set_cache_folder(folder.into());
}

/// Has the search for NVRTC look in `folder` before the usual places. It may hold the library, or be a toolkit
/// or a `site-packages` folder. Call this before a GPU is first used. `ARRAYFUSE_NVRTC` still replaces the search.
pub fn add_nvrtc_folder(folder: impl Into<PathBuf>) {
    cuda::add_nvrtc_folder(folder.into());
}

/// Gives this process its share of a host on which others of the same job run, and returns its default device.
///
/// `turn` is its number among them, from 0. Its default GPU becomes that number modulo the count of GPUs, and at most
/// `threads` threads compute on the CPU. `ARRAYFUSE_THREADS` overrules that, as does an `ARRAYFUSE_DEVICE` of `cpu` or
/// `cuda:N`. Arrays that were made earlier stay where they are.
pub fn share_host(turn: usize, threads: usize) -> Device {
    process::host::set_max_threads(threads);
    device::take_turn(turn)
}

fn check_alignment(
    op: &'static str,
    device: &Device,
    pointer: *const c_void,
    dtype: DType,
) -> Result<()> {
    let alignment = if device.is_cuda() { device.alignment() } else { dtype.real().size() };
    if pointer.is_null() || !pointer.addr().is_multiple_of(alignment) {
        let reason = format!("{pointer:p} is null or not aligned to {alignment} bytes");
        return Err(Error::device(op, reason));
    }
    Ok(())
}

fn check_size(op: &'static str, bytes: usize, layout: &Layout, dtype: DType) -> Result<()> {
    match layout.len() * dtype.size() {
        needed if needed == bytes => Ok(()),
        needed => Err(Error::shape(
            op,
            format!("{dtype} of shape {:?} takes {needed} bytes, not {bytes}", layout.shape),
        )),
    }
}
