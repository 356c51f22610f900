//! NumPy's arrays.

use std::slice;

use arrayfuse::raw;
use pyo3::{buffer::PyUntypedBuffer, intern, prelude::*};

use crate::{
    cell::check_untracked,
    dtypes::{self, numpy},
    error::Result,
    operand::Value,
    work::waiting,
};

/// A row-major NumPy array with a copy of the values.
#[pyfunction]
pub fn to_numpy(py: Python<'_>, value: Value) -> Result<Bound<'_, PyAny>> {
    let arguments = (value.len(), dtypes::to_python(py, value.dtype())?);
    let flat = numpy(py)?.call_method1(intern!(py, "zeros"), arguments)?;
    let buffer = PyUntypedBuffer::get(&flat)?;
    // SAFETY: the array is new, so nothing else uses its memory, which the buffer keeps alive.
    let bytes = unsafe { slice::from_raw_parts_mut(buffer.buf_ptr().cast(), buffer.len_bytes()) };
    waiting(py, || raw::read_bytes(&value, bytes))?;
    Ok(flat.call_method1(intern!(py, "reshape"), (value.shape(),))?)
}

/// As [`to_numpy`], for another library to compute with. A derivative that it would lose is an error.
#[pyfunction]
pub fn export_copy(py: Python<'_>, value: Value) -> Result<Bound<'_, PyAny>> {
    check_untracked(&value)?;
    to_numpy(py, value)
}
