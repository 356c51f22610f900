//! Copying an array's elements from and to bytes.

use crate::{
    array::{Array, IntoShape, checked_shape},
    device::{Buffer, Device},
    dtype::DType,
    error::{Error, Result},
    layout::Layout,
    origin,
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

fn check_size(op: &'static str, bytes: usize, layout: &Layout, dtype: DType) -> Result<()> {
    match layout.len() * dtype.size() {
        needed if needed == bytes => Ok(()),
        needed => Err(Error::shape(
            op,
            format!("{dtype} of shape {:?} takes {needed} bytes, not {bytes}", layout.shape),
        )),
    }
}
