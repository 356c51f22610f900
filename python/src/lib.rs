//! `arrayfuse._core`, the part of the Python package that is in Rust.
//!
//! It has the array classes, and the operations that NumPy's functions are composed of. Those functions are in
//! Python, under `python/arrayfuse`. Neither part holds any numerics: they translate NumPy's conventions.

mod array;
mod callback;
mod cell;
mod derivatives;
mod device;
mod dtypes;
mod elementwise;
mod error;
mod evaluation;
mod exchange;
mod index;
mod loan;
mod methods;
mod nvrtc;
mod operand;
mod primitives;
mod profiles;
mod programs;
mod sequences;
mod sparse;
mod views;
mod watch;
mod weak;
mod window;
mod work;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    nvrtc::search_import_path(module.py())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<array::Handle>()?;
    module.add_class::<array::NdArray>()?;
    module.add_class::<array::Scalar>()?;
    derivatives::register(module)?;
    device::register(module)?;
    elementwise::register(module)?;
    evaluation::register(module)?;
    exchange::register(module)?;
    index::register(module)?;
    operand::register(module)?;
    primitives::register(module)?;
    profiles::register(module)?;
    programs::register(module)?;
    sequences::register(module)?;
    sparse::register(module)?;
    weak::register(module)?;
    views::register(module)
}
