//! Handing values and memory to other libraries, and taking theirs.

mod dlpack;
mod files;
mod host;
mod memory;

use pyo3::prelude::*;

use crate::error::add_functions;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, dlpack::to_capsule, dlpack::from_capsule);
    add_functions!(module, files::load_npy, files::save_npy, files::save_bytes);
    add_functions!(module, host::to_numpy, host::export_copy);
    add_functions!(module, memory::lend, memory::borrow, memory::enter_context);
    module.add_class::<memory::Export>()
}
