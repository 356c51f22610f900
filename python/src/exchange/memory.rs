//! Lending an array's memory, and borrowing another library's. Every protocol comes down to these two.

use std::ptr;

use arrayfuse::{
    Array, DType, MAX_RANK,
    raw::{self, Storage},
};
use pyo3::prelude::*;

use crate::{
    array::{Handle, Part},
    cell::Cell,
    device::Place,
    dtypes::{self, Kind},
    error::{Result, fail},
    loan::Loan,
    window::Window,
};

/// The library's kernels need this of a block's start on a GPU.
const GPU_ALIGNMENT: usize = 16;

/// An array's memory, which stays where it is while this object lives.
#[pyclass(module = "arrayfuse._core", frozen)]
pub struct Export {
    _loan: Loan,
    /// Where the element at index 0 is, or 0 if there are no elements.
    #[pyo3(get)]
    pub address: usize,
}

/// Evaluates the array, and lends its memory.
#[pyfunction]
pub fn lend(py: Python<'_>, array: &Handle) -> Result<Export> {
    let (loan, size) = (array.cell.lend(py)?, array.cell.dtype.size());
    let within = if array.part == Part::Imaginary { size / 2 } else { 0 };
    let address = match array.window().len() {
        0 => 0,
        _ => loan.as_ptr().expose_provenance() + array.window().offset * size + within,
    };
    Ok(Export { _loan: loan, address })
}

/// An array over memory that `owner` keeps alive. `address` is that of the element at index 0, and `strides` are
/// in bytes, or `None` for row-major order. The caller vouches for them, as one of `ctypes` would.
#[pyfunction]
pub fn borrow(
    owner: Bound<'_, PyAny>,
    address: usize,
    device: Place,
    dtype: Kind,
    shape: Vec<usize>,
    strides: Option<Vec<isize>>,
    is_read_only: bool,
) -> Result<Bound<'_, PyAny>> {
    let (py, device, dtype, size) = (owner.py(), device.0, dtype.0, dtype.0.size());
    // This checks the rank and the number of elements, and takes no memory.
    let zeros = device.scope(|| Array::zeros(&shape, dtype))?;
    if zeros.is_empty() {
        return Ok(Handle::row_major(zeros)?.into_array(py)?);
    }
    let mut window = Window::row_major(&shape);
    if let Some(strides) = strides {
        window.strides = in_elements(&shape, &strides, size)?.into();
    }
    let alignment = if device.is_cuda() { size } else { dtypes::real(dtype).size() };
    if address == 0 || !address.is_multiple_of(alignment) {
        fail!(PyBufferError, "the address {address:#x} is null or not a multiple of {alignment}");
    }
    let back = |(len, stride): (usize, isize)| (len - 1) * stride.min(0).unsigned_abs();
    let Some(lowest) = address.checked_sub(window.axes().map(back).sum::<usize>() * size) else {
        fail!(PyBufferError, "the strides lead below address 0")
    };
    // A GPU's allocations are better aligned than that, so the bytes that this adds belong to the same one.
    let start = if device.is_cuda() { lowest - lowest % GPU_ALIGNMENT } else { lowest };
    window.offset = (address - start) / size;
    let (pointer, owner) = (ptr::with_exposed_provenance(start), owner.unbind());
    let bytes = [window.span().end * size];
    // SAFETY: the owner keeps the memory until it is dropped. The array serves only to make the storage, and a lent
    // cell copies what it reads at once, so no array sees the memory change.
    let whole = unsafe { raw::from_foreign(&device, pointer, bytes, DType::U8, || drop(owner)) }?;
    let storage = Storage::of(&whole).expect("it is not lazy");
    Ok(Handle::new(Cell::foreign(storage, dtype, is_read_only), window).into_array(py)?)
}

fn in_elements(shape: &[usize], strides: &[isize], size: usize) -> Result<Vec<isize>> {
    /// No sum of the axes' lengths in bytes overflows.
    const FARTHEST: usize = isize::MAX as usize / (2 * MAX_RANK);
    let of_axis = |(&len, &stride): (&usize, &isize)| {
        let bytes = stride.unsigned_abs();
        let is_usable = bytes.is_multiple_of(size) && bytes <= FARTHEST / len;
        if is_usable { Some(stride / size as isize) } else { (len == 1).then_some(0) }
    };
    match shape.iter().zip(strides).map(of_axis).collect() {
        Some(elements) if strides.len() == shape.len() => Ok(elements),
        _ => fail!(
            PyBufferError,
            "strides {strides:?} do not suit {shape:?} elements of {size} bytes"
        ),
    }
}

/// Makes a GPU's context current on this thread, for a call of the driver.
#[pyfunction]
pub fn enter_context(device: Place) -> Result<()> {
    Ok(raw::stream(&device.0).map(drop)?)
}
