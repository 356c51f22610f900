//! Short sequences as arguments: axes, shapes, and lists of arrays.

use std::ops::Deref;

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyList, PyTuple},
};
use smallvec::SmallVec;

use crate::error::{AxisError, Result, add_functions, fail};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, axis_of, axes_of, shape_of);
    Ok(())
}

/// The items of a sequence. For a tuple or a list it is several times quicker than a `Vec`, which takes an iterator.
pub struct Items<T>(SmallVec<[T; 4]>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Items<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut items = SmallVec::new();
        let mut add = |item: Bound<'py, PyAny>| -> PyResult<()> {
            items.push(item.extract::<T>().map_err(Into::into)?);
            Ok(())
        };
        if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            tuple.iter().try_for_each(add)?;
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            list.iter().try_for_each(add)?;
        } else {
            object.try_iter()?.try_for_each(|item| add(item?))?;
        }
        Ok(Self(items))
    }
}

impl<T> Deref for Items<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// One integer, or a sequence of them.
pub fn integers(object: &Bound<'_, PyAny>) -> PyResult<Items<isize>> {
    if object.is_exact_instance_of::<PyTuple>() || object.is_exact_instance_of::<PyList>() {
        return object.extract();
    }
    match object.extract() {
        Ok(lone) => Ok(Items([lone].into_iter().collect())),
        Err(error)
            if error.is_instance_of::<PyTypeError>(object.py()) && object.try_iter().is_ok() =>
        {
            object.extract()
        }
        Err(error) => Err(error),
    }
}

/// An axis as counted from the first. A negative one counts from the end.
#[pyfunction]
pub fn axis_of(axis: isize, ndim: isize) -> Result<usize> {
    if !(-ndim..ndim).contains(&axis) {
        return Err(AxisError::new_err((axis, ndim)).into());
    }
    Ok(if axis < 0 { axis + ndim } else { axis } as usize)
}

/// As `axis_of`, for one axis or several that differ. None stands for all.
#[pyfunction]
fn axes_of<'py>(axes: &Bound<'py, PyAny>, ndim: isize) -> Result<Bound<'py, PyTuple>> {
    if axes.is_none() {
        return Ok(PyTuple::new(axes.py(), 0..ndim)?);
    }
    let resolved: SmallVec<[_; 4]> =
        integers(axes)?.iter().map(|&axis| axis_of(axis, ndim)).collect::<Result<_>>()?;
    if (1..resolved.len()).any(|later| resolved[..later].contains(&resolved[later])) {
        fail!(PyValueError, "repeated axis");
    }
    Ok(PyTuple::new(axes.py(), &resolved)?)
}

/// One length or several, as a tuple.
#[pyfunction]
fn shape_of<'py>(shape: &Bound<'py, PyAny>) -> Result<Bound<'py, PyTuple>> {
    let lengths = integers(shape)?;
    if lengths.iter().any(|&len| len < 0) {
        fail!(PyValueError, "negative dimensions are not allowed");
    }
    Ok(PyTuple::new(shape.py(), &*lengths)?)
}
