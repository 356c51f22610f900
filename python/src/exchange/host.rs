//! Copies on the host: NumPy's arrays, and bytes.

use std::{ffi::c_int, slice};

use arrayfuse::raw;
use pyo3::{buffer::PyUntypedBuffer, ffi, intern, prelude::*};

use crate::{
    array::NdArray,
    dtypes::{self, numpy},
    error::{Result, fail},
    loan::check_untracked,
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

#[pymethods]
impl NdArray {
    /// Gives a copy of the bytes to whoever asks for nothing more, as `hashlib`, `zlib` and a file's `write` do.
    ///
    /// A request for strides is refused. NumPy makes one before it tries `__array__`, and ignores any error from
    /// it, so Ctrl-C would be lost if the array were computed here.
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> Result<()> {
        // SAFETY: Python passes a view to be filled, which must have no owner after an error.
        unsafe { (*view).obj = std::ptr::null_mut() };
        if flags & !ffi::PyBUF_ND != 0 {
            fail!(PyBufferError, "an array gives only its bytes to read; use numpy.asarray(array)");
        }
        let bytes = this.call_method0(intern!(this.py(), "tobytes"))?;
        // SAFETY: as above. The view gets a reference to the bytes.
        match unsafe { ffi::PyObject_GetBuffer(bytes.as_ptr(), view, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py()).into()),
        }
    }

    /// A view has nothing of ours to free. But without this, callers take its memory to last as long as the array.
    unsafe fn __releasebuffer__(&self, _view: *mut ffi::Py_buffer) {}
}
