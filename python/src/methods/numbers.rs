//! Reading a single element as one of Python's numbers.

use arrayfuse::{Array, Complex32, Complex64, DType, Element, f16};
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyComplex, PyFloat, PyInt},
};

use crate::{
    array::Handle,
    error::{Result, fail},
    work::waiting,
};

#[pymethods]
impl Handle {
    /// The only element, as a Python number.
    pub fn _item<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        fn read<T: Element>(py: Python<'_>, value: &Array) -> Result<T> {
            waiting(py, || value.item())
        }

        if self.window().len() != 1 {
            fail!(PyValueError, "can only convert an array of size 1 to a Python scalar");
        }
        let x = &self.read(py)?;
        let complex = |re, im| Ok(PyComplex::from_doubles(py, re, im).into_any());
        Ok(match x.dtype() {
            DType::Bool => read::<bool>(py, x)?.into_bound_py_any(py),
            DType::I8 => read::<i8>(py, x)?.into_bound_py_any(py),
            DType::I16 => read::<i16>(py, x)?.into_bound_py_any(py),
            DType::I32 => read::<i32>(py, x)?.into_bound_py_any(py),
            DType::I64 => read::<i64>(py, x)?.into_bound_py_any(py),
            DType::U8 => read::<u8>(py, x)?.into_bound_py_any(py),
            DType::U16 => read::<u16>(py, x)?.into_bound_py_any(py),
            DType::U32 => read::<u32>(py, x)?.into_bound_py_any(py),
            DType::U64 => read::<u64>(py, x)?.into_bound_py_any(py),
            DType::F16 => read::<f16>(py, x)?.to_f64().into_bound_py_any(py),
            DType::F32 => read::<f32>(py, x)?.into_bound_py_any(py),
            DType::F64 => read::<f64>(py, x)?.into_bound_py_any(py),
            DType::C32 => read(py, x).map(|z: Complex32| complex(z.re.into(), z.im.into()))?,
            DType::C64 => read(py, x).map(|z: Complex64| complex(z.re, z.im))?,
            other => unreachable!("Python makes no {other}"),
        }?)
    }

    fn __bool__(&self, py: Python<'_>) -> Result<bool> {
        match self.window().len() {
            0 => fail!(
                PyValueError,
                "The truth value of an empty array is ambiguous. Use `array.size > 0`."
            ),
            1 => Ok(self._item(py)?.is_truthy()?),
            _ => fail!(
                PyValueError,
                "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()"
            ),
        }
    }

    fn __int__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(py.get_type::<PyInt>().call1((self.number(py)?,))?)
    }

    fn __float__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(py.get_type::<PyFloat>().call1((self.untracked_number(py)?,))?)
    }

    fn __complex__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(py.get_type::<PyComplex>().call1((self.untracked_number(py)?,))?)
    }

    fn __index__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        if !self.dtype().is_integer() || !self.window().shape.is_empty() {
            fail!(PyTypeError, "only integer scalar arrays can be converted to a scalar index");
        }
        self._item(py)
    }
}

impl Handle {
    /// `math.sin(x)` would otherwise count as a constant.
    fn untracked_number<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        if crate::watch::depth() > 0 && self.read(py)?.is_tracked() {
            fail!(PyTypeError, "a Python number would lose this derivative; use stop_gradient");
        }
        self.number(py)
    }

    fn number<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        if !self.window().shape.is_empty() {
            fail!(PyTypeError, "only 0-dimensional arrays can be converted to Python scalars");
        }
        self._item(py)
    }
}
