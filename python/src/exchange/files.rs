//! Files, which are read in pieces and replaced only once the new contents are whole.

use std::path::PathBuf;

use arrayfuse::npy;
use pyo3::prelude::*;

use crate::{array::Handle, error::Result, operand::Value, work::waiting};

/// The array in a `.npy` file, on the default device.
#[pyfunction]
pub fn load_npy(py: Python<'_>, path: PathBuf) -> Result<Bound<'_, PyAny>> {
    Ok(Handle::as_laid(waiting(py, || npy::load(path))?)?.into_array(py)?)
}

/// Writes a `.npy` file, in row-major order.
#[pyfunction]
pub fn save_npy(py: Python<'_>, path: PathBuf, value: Value) -> Result<()> {
    waiting(py, || npy::save(path, &value))
}

/// Writes a file of any kind.
#[pyfunction]
pub fn save_bytes(py: Python<'_>, path: PathBuf, contents: &[u8]) -> Result<()> {
    waiting(py, || arrayfuse::save_bytes(path, &[contents]))
}
