//! Scalars that stand for Python floats, where a function is differentiated or recorded.
//!
//! Like those floats they are [weak](Weak), so `0.5 * dt * x` keeps the precision of `x`.

use std::sync::atomic::Ordering::Relaxed;

use arrayfuse::DType;
use pyo3::prelude::*;

use crate::{
    array::Handle,
    error::{Result, add_functions},
    operand::{Value, Weak},
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, to_weak, is_weak);
    Ok(())
}

/// A weak scalar with the value of a `float64` that has no axes.
#[pyfunction]
fn to_weak(py: Python<'_>, value: Value) -> Result<Bound<'_, PyAny>> {
    let handle = Handle::row_major(value.0)?;
    handle.cell.is_weak.store(true, Relaxed);
    Ok(handle.into_result(py)?)
}

#[pyfunction]
#[inline]
pub fn is_weak(object: &Bound<'_, PyAny>) -> bool {
    object.cast::<Handle>().is_ok_and(|handle| handle.get().cell.is_weak.load(Relaxed))
}

/// An operator's result, which is weak if Python would have made it a float.
#[inline]
pub fn inherit<'py>(
    result: Bound<'py, PyAny>,
    operands: &[&Bound<'py, PyAny>],
) -> Bound<'py, PyAny> {
    if let Ok(handle) = result.cast::<Handle>().map(Bound::get)
        && handle.window.shape.is_empty()
        && handle.dtype() == DType::F64
        && operands.iter().all(|it| is_weak(it) || matches!(Weak::of(it), Ok(Some(_))))
    {
        handle.cell.is_weak.store(true, Relaxed);
    }
    result
}
