//! Sharing memory with code outside the library: its pointers, ours, and the stream that orders the work on them.

use std::{ffi::c_void, marker::PhantomData, ptr};

use crate::{
    array::{Array, IntoShape, checked_shape},
    device::{Buffer, Device},
    dtype::DType,
    error::{Error, Result},
    kernel::Address,
    layout::Layout,
    origin,
};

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

pub(super) fn check_alignment(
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
