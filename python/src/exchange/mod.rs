//! Handing values and memory to other libraries, and taking theirs.

mod host;

use pyo3::prelude::*;

use crate::error::add_functions;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, host::to_numpy);
    Ok(())
}
