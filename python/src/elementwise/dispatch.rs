//! The call of a ufunc. The usual one, with operands alone, runs no Python code.

use pyo3::{
    intern,
    prelude::*,
    types::{PyComplex, PyDict, PyFloat, PyInt, PyTuple},
};

use super::Elementwise;
use crate::array::Handle;

/// The base class of `ufunc`. A call with keywords or with unusual operands goes to that one's `_call`.
#[pyclass(module = "arrayfuse._core", frozen, subclass)]
pub struct Dispatcher {
    /// NumPy's ufunc. Given only numbers, it is far quicker than a kernel and a read.
    #[pyo3(get, name = "_twin")]
    twin: Py<PyAny>,
    /// Computes the same from the operands alone.
    #[pyo3(get, name = "_plain")]
    plain: Py<PyAny>,
    /// The number of operands, which is one or two.
    #[pyo3(get)]
    nin: usize,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(twin: Bound<'_, PyAny>, plain: Py<PyAny>) -> PyResult<Self> {
        Ok(Self { nin: twin.getattr("nin")?.extract()?, twin: twin.unbind(), plain })
    }

    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, Self { twin, plain, nin }) = (this.py(), this.get());
        let (mut operands, mut arrays, mut others) = ([None, None], 0, 0);
        for (place, argument) in operands.iter_mut().zip(arguments.iter_borrowed()) {
            match Handle::of(&argument) {
                Some(_) => arrays += 1,
                None => others += usize::from(!is_number(&argument)),
            }
            *place = Some(argument);
        }
        if keywords.is_some() || arguments.len() != *nin || others > 0 {
            return this.call_method(intern!(py, "_call"), arguments, keywords);
        }
        match (plain.bind(py).cast_exact::<Elementwise>(), operands) {
            _ if arrays == 0 => twin.bind(py).call1(arguments),
            (Ok(native), [Some(a), b]) => Ok(native.get().__call__(&a, b.as_deref())?),
            _ => plain.bind(py).call1(arguments),
        }
    }
}

/// Whether it is one of Python's numbers, or of a subclass such as `bool` or `numpy.float64`.
#[inline]
pub fn is_number(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyComplex>()
}
