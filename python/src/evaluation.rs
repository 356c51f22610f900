//! Computing arrays without reading them, and asking what that would run.

use arrayfuse::raw::Storage;
use pyo3::{
    prelude::*,
    types::{PyDict, PyList, PyTuple},
};
use smallvec::SmallVec;

use crate::{
    array::Handle,
    error::{Result, add_functions, fail},
    work::{lazily, waiting},
};

/// Lists are followed no deeper than this, since one may hold itself.
const MAX_DEPTH: usize = 500;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, eval, explain);
    Ok(())
}

/// Computes the arrays now, together. They may be in nested lists, tuples and dicts.
///
/// A GPU may still be at work when this returns. `array.device.sync()` waits for it.
#[pyfunction]
#[pyo3(signature = (*arrays))]
fn eval(arrays: &Bound<'_, PyTuple>) -> Result<()> {
    let (py, mut values) = (arrays.py(), SmallVec::<[_; 2]>::new());
    let mut add = |array: &Handle| {
        match array.cell.own()?.filter(|base| Storage::of(base).is_none()) {
            Some(base) if base.len() == array.window().len() => values.push(base),
            // A small part of a lazy array is computed without the rest.
            Some(_) => values.push(lazily(py, || array.read(py))?),
            None => {}
        }
        Ok(())
    };
    for_each_array(arrays, MAX_DEPTH, &mut add)?;
    if values.is_empty() { Ok(()) } else { waiting(py, || arrayfuse::eval(&values)) }
}

/// The kernels that would run to compute these arrays, with their source.
#[pyfunction]
#[pyo3(signature = (*arrays))]
fn explain(arrays: &Bound<'_, PyTuple>) -> Result<String> {
    let (py, mut values) = (arrays.py(), Vec::new());
    let mut add = |array: &Handle| array.read(py).map(|value| values.push(value));
    lazily(py, || for_each_array(arrays, MAX_DEPTH, &mut add))?;
    waiting(py, || arrayfuse::explain(&values).map(|it| it.to_string()))
}

/// Shows `visit` our arrays in nested lists, tuples and dicts, and passes over anything else.
fn for_each_array(
    tree: &Bound<'_, PyAny>,
    depth: usize,
    visit: &mut impl FnMut(&Handle) -> Result<()>,
) -> Result<()> {
    let Some(depth) = depth.checked_sub(1) else {
        fail!(PyRecursionError, "the arrays are nested more than {MAX_DEPTH} deep")
    };
    let mut follow = |item: &Bound<'_, PyAny>| match Handle::of(item) {
        Some(array) => visit(array),
        None => for_each_array(item, depth, visit),
    };
    if let Ok(tuple) = tree.cast::<PyTuple>() {
        tuple.iter_borrowed().try_for_each(|item| follow(&item))
    } else if let Ok(list) = tree.cast::<PyList>() {
        list.iter().try_for_each(|item| follow(&item))
    } else if let Ok(dict) = tree.cast::<PyDict>() {
        follow(&dict.values())
    } else {
        Ok(())
    }
}
