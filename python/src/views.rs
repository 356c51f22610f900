//! Other windows on an array's cell.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use arrayfuse::{Array, raw};
use pyo3::prelude::*;

use crate::{
    array::{Handle, Scalar},
    error::{Result, add_functions, fail},
    sequences::{Items, axis_of},
    window::{PerAxis, Window},
    work::lazily,
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(
        module,
        reshape,
        permute,
        broadcast_to,
        diagonal,
        strided,
        placement,
        cell_itemsize,
        same_cell
    );
    Ok(())
}

/// An array of the cell's length that takes no memory. The library's view of it says what the window must be.
fn stand_in(array: &Handle) -> arrayfuse::Result<Array> {
    Array::zeros([array.cell.len], array.cell.dtype)
}

/// The view that `operation` makes, or a copy where the library's would be one.
pub fn viewed<'py>(
    this: &Bound<'py, Handle>,
    operation: impl Fn(&Array) -> arrayfuse::Result<Array>,
) -> Result<Handle> {
    let (py, array) = (this.py(), this.get());
    let (window, whole) = (array.window(), stand_in(array)?);
    let Window { shape, strides, offset } = &*window;
    lazily(py, || {
        let seen = operation(&raw::strided(&whole, &shape[..], strides, *offset)?)?;
        if Scalar::is(this) || !raw::shares_memory(&seen, &whole) {
            return Handle::row_major(operation(&array.read(py)?)?);
        }
        let offset = raw::placement(&seen).offset;
        Ok(array.view(Window {
            shape: seen.shape().into(),
            strides: seen.strides().into(),
            offset,
        }))
    })
}

/// A length of -1 is inferred.
#[pyfunction]
fn reshape<'py>(array: &Bound<'py, Handle>, shape: Items<isize>) -> Result<Bound<'py, PyAny>> {
    Ok(reshaped(array, &shape)?.into_array(array.py())?)
}

pub fn reshaped(array: &Bound<'_, Handle>, shape: &[isize]) -> Result<Handle> {
    let lengths = shape.iter().map(|&len| len.try_into().unwrap_or(arrayfuse::INFER));
    let shape = PerAxis::from_iter(lengths);
    let result = viewed(array, |it| it.reshape(&*shape))?;
    result.cell.adopt_shape(&result.window())?;
    Ok(result)
}

#[pyfunction]
fn permute<'py>(array: &Bound<'py, Handle>, axes: Items<isize>) -> Result<Bound<'py, PyAny>> {
    Ok(viewed(array, |it| it.permute(&*axes))?.into_array(array.py())?)
}

/// The result is read-only.
#[pyfunction]
fn broadcast_to<'py>(array: &Bound<'py, Handle>, shape: Items<usize>) -> Result<Bound<'py, PyAny>> {
    let result = viewed(array, |it| it.broadcast_to(&*shape))?;
    result.is_writeable.store(false, Relaxed);
    Ok(result.into_array(array.py())?)
}

/// A view whose last axis runs along a diagonal of two of the array's, `above` the main one.
#[pyfunction]
fn diagonal<'py>(
    array: &Bound<'py, Handle>,
    above: isize,
    axis1: isize,
    axis2: isize,
) -> Result<Bound<'py, PyAny>> {
    let whole = array.get().window();
    let ndim = whole.shape.len() as isize;
    if ndim < 2 {
        fail!(PyValueError, "diag requires an array of at least two dimensions");
    }
    let (down, across) = (axis_of(axis1, ndim)?, axis_of(axis2, ndim)?);
    if down == across {
        fail!(PyValueError, "axis1 and axis2 cannot be the same");
    }
    let (shifted, other) = if above < 0 { (down, across) } else { (across, down) };
    let len = whole.shape[shifted].saturating_sub(above.unsigned_abs()).min(whole.shape[other]);
    let mut window = Window::default();
    let rest = whole.axes().enumerate().filter(|&(axis, _)| axis != down && axis != across);
    rest.for_each(|(_, (len, stride))| window.push(len, stride));
    window.push(len, whole.strides[down] + whole.strides[across]);
    if window.len() > 0 {
        window.offset = whole.offset.wrapping_add_signed(above.abs() * whole.strides[shifted]);
    }
    Ok(array.get().view(window).into_array(array.py())?)
}

/// Any window that stays inside the cell. `strides` and `offset` are in the cell's elements.
#[pyfunction]
fn strided<'py>(
    array: &Bound<'py, Handle>,
    shape: Items<usize>,
    strides: Items<isize>,
    offset: usize,
) -> Result<Bound<'py, PyAny>> {
    let seen = raw::strided(&stand_in(array.get())?, &*shape, &strides, offset)?;
    let offset = raw::placement(&seen).offset;
    let window = Window { shape: seen.shape().into(), strides: seen.strides().into(), offset };
    Ok(array.get().view(window).into_array(array.py())?)
}

/// The strides and the offset, as [`strided`] takes them.
#[pyfunction]
fn placement(array: &Handle) -> (Vec<isize>, usize) {
    (array.window().strides.to_vec(), array.window().offset)
}

/// The bytes in one of the cell's elements, which is two of the array's if that shows a part of each.
#[pyfunction]
fn cell_itemsize(array: &Handle) -> usize {
    array.cell.dtype.size()
}

/// Whether the two are windows on one cell.
#[pyfunction]
fn same_cell(a: &Handle, b: &Handle) -> bool {
    Arc::ptr_eq(&a.cell, &b.cell)
}
