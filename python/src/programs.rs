//! Recording a Python function as a program, and replaying that.

use std::cell::Cell;

use pyo3::prelude::*;

use crate::error::add_functions;

thread_local! {
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, is_recording);
    Ok(())
}

/// Whether this thread is inside a function that `compile` records, where no value can be read.
#[pyfunction]
pub fn is_recording() -> bool {
    IS_RECORDING.get()
}
