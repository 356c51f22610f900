//! What an array says about itself, which evaluates nothing.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use pyo3::{
    prelude::*,
    types::{PyEllipsis, PyTuple},
};

use crate::{
    array::{Handle, NdArray, Part, Scalar},
    device::PyDevice,
    dtypes,
    error::{Result, fail},
    sequences::integers,
    views::reshaped,
    watch,
};

#[pymethods]
impl Handle {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.window().shape)
    }

    #[setter]
    fn set_shape(this: &Bound<'_, Self>, shape: &Bound<'_, PyAny>) -> Result<()> {
        let (array, view) = (this.get(), reshaped(this, &integers(shape)?)?);
        if !Arc::ptr_eq(&array.cell, &view.cell) {
            fail!(PyAttributeError, "that shape needs a copy, which `reshape` would make");
        }
        if watch::is_recording() {
            fail!(PyTypeError, "a compiled function cannot set an array's shape; use `reshape`");
        }
        watch::note_write(&array.cell)?;
        array.window.set(view.window().into_owned());
        Ok(())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.window().shape.len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.window().len()
    }

    /// The type of the elements, as a `numpy.dtype`.
    #[getter(dtype)]
    fn numpy_dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        dtypes::to_python(py, self.dtype()).cloned()
    }

    /// The bytes in one element.
    #[getter]
    fn itemsize(&self) -> usize {
        self.dtype().size()
    }

    /// The bytes in all the elements.
    #[getter]
    fn nbytes(&self) -> usize {
        self.size() * self.itemsize()
    }

    /// Where the elements live.
    #[getter]
    fn device(&self) -> PyDevice {
        PyDevice(self.cell.device.clone())
    }

    /// The bytes from each element to its neighbour along each axis.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let size = self.cell.dtype.size() as isize;
        PyTuple::new(py, self.window().strides.iter().map(|stride| stride * size))
    }

    /// A view with the axes reversed.
    #[getter(T)]
    fn transposed<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let window = this.get().window();
        if Scalar::is(this) {
            return Ok(this.clone().into_any());
        }
        let reversed = Vec::from_iter((0..window.shape.len()).rev());
        this.get().view(window.permuted(&reversed)).into_array(this.py())
    }

    /// A view of the real parts.
    #[getter]
    fn real<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        part_of(this, Part::Real)
    }

    /// A view of the imaginary parts, or read-only zeros for a real array.
    #[getter]
    fn imag<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        part_of(this, Part::Imaginary)
    }

    #[setter]
    fn set_real(this: &Bound<'_, Self>, values: &Bound<'_, PyAny>) -> Result<()> {
        Ok(Self::real(this)?.set_item(PyEllipsis::get(this.py()), values)?)
    }

    #[setter]
    fn set_imag(this: &Bound<'_, Self>, values: &Bound<'_, PyAny>) -> Result<()> {
        if !this.get().dtype().is_complex() {
            fail!(PyTypeError, "array does not have imaginary part to set");
        }
        Ok(Self::imag(this)?.set_item(PyEllipsis::get(this.py()), values)?)
    }

    /// Whether the elements lie side by side in row-major order, and whether in column-major order.
    #[getter]
    fn _contiguity(&self) -> (bool, bool) {
        let window = self.window();
        let is_packed = self.part == Part::Whole || window.len() <= 1;
        (is_packed && window.is_row_major(), is_packed && window.is_column_major())
    }

    #[getter(_writeable)]
    fn writeable(&self) -> bool {
        self.is_writeable.load(Relaxed)
    }

    #[setter(_writeable)]
    fn set_writeable(&self, is_writeable: bool) -> Result<()> {
        if is_writeable && self.cell.is_read_only {
            fail!(PyValueError, "cannot set WRITEABLE flag to True of this array");
        }
        self.is_writeable.store(is_writeable, Relaxed);
        Ok(())
    }
}

#[pymethods]
impl NdArray {
    fn __len__(this: &Bound<'_, Self>) -> Result<usize> {
        match this.as_super().get().window().shape.first() {
            Some(&len) => Ok(len),
            None => fail!(PyTypeError, "len() of unsized object"),
        }
    }
}

fn part_of<'py>(this: &Bound<'py, Handle>, part: Part) -> Result<Bound<'py, PyAny>> {
    let (py, array) = (this.py(), this.get());
    let view = match (array.dtype().is_complex(), part) {
        (true, _) => Handle { part, ..array.view(array.window().into_owned()) },
        (false, Part::Real) => return Ok(this.clone().into_any()),
        (false, _) => {
            let zeros = Handle::as_laid(array.read(py)?.zeros_like())?;
            Handle { is_writeable: false.into(), ..zeros }
        }
    };
    match Scalar::is(this) {
        true => Ok(Handle::row_major(view.read(py)?)?.into_result(py)?),
        false => Ok(view.into_array(py)?),
    }
}
