//! A Python function as one of the library's closures.

use arrayfuse::Array;
use pyo3::prelude::*;

use crate::{array::Handle, error::Result, operand::Value, work::stop_with};

/// Calls a function from a list of arrays to a list of arrays, from within [`waiting`](crate::work::waiting).
/// That raises whatever the function does.
pub fn call(function: &Py<PyAny>, inputs: &[Array]) -> arrayfuse::Result<Vec<Array>> {
    Python::attach(|py| {
        let attempt = || -> Result<Vec<Value>> {
            Ok(function.bind(py).call1((arrays(py, inputs)?,))?.extract()?)
        };
        let outputs = attempt().map_err(stop_with)?;
        Ok(outputs.into_iter().map(|output| output.0).collect())
    })
}

/// A new `ndarray` for each value.
pub fn arrays<'py>(py: Python<'py>, values: &[Array]) -> Result<Vec<Bound<'py, PyAny>>> {
    values.iter().map(|value| Ok(Handle::as_laid(value.clone())?.into_array(py)?)).collect()
}
