//! Parts of arrays, for bindings that have rules of their own for views and indices.

use std::{ops::RangeInclusive, sync::Arc};

use super::bytes::to_bytes;
use crate::{
    array::{Array, Input, IntoShape, Operand, SliceItem, checked_shape},
    error::{Error, Result},
    exec::recording,
    graph::Bounds,
    layout::{Layout, PerAxis},
    ops::sliced,
    origin,
};

/// As [`Array::slice`], but always a view of the same memory, however small a part it shows.
///
/// # Errors
/// As [`Array::slice`].
#[track_caller]
pub fn slice(array: &Array, items: impl AsRef<[SliceItem]>) -> Result<Array> {
    let _origin = origin::enter();
    Ok(array.with_layout(sliced("slice", array.layout(), items.as_ref())?))
}

/// A view whose element at `index` is `array.flatten()[offset + Σ index[i] * strides[i]]`.
/// Strides may be zero or negative, and elements may overlap.
///
/// ```
/// use arrayfuse::{Array, raw};
///
/// let windows = raw::strided(&Array::from([1, 2, 3, 4]), [3, 2], &[1, 1], 0)?;
/// assert_eq!(windows, Array::from([[1, 2], [2, 3], [3, 4]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`] unless there is one stride for each axis, and [`Error::Index`] if the view
/// would reach outside the array.
#[track_caller]
pub fn strided(
    array: &Array,
    shape: impl IntoShape,
    strides: &[isize],
    offset: usize,
) -> Result<Array> {
    let _origin = origin::enter();
    let part = part_of("strided", array, shape.lengths(), strides, offset)?;
    if part.is_empty() {
        return Ok(array.with_layout(part));
    }
    if array.layout().is_row_major() {
        return Ok(
            array.with_layout(Layout { offset: array.layout().offset + part.offset, ..part })
        );
    }
    let flat = array.flatten();
    let (first, step) = (flat.layout().offset, flat.strides()[0]);
    let strides = part.strides.iter().map(|stride| stride * step).collect();
    Ok(flat.with_layout(Layout { shape: part.shape, strides, offset: first + part.offset * step }))
}

/// The same values. If they are only a sliver of a large array, they no longer hold on to the rest of it.
///
/// [`Array::slice`] does this by itself, and [`slice()`] and [`strided`] do not.
#[track_caller]
pub fn set_apart(view: Array) -> Array {
    let _origin = origin::enter();
    view.set_apart()
}

/// As [`Array::assign`], to the elements that [`strided`] would show. The array becomes row-major.
///
/// ```
/// use arrayfuse::{Array, raw};
///
/// let mut x = Array::from([[1, 2], [3, 4]]);
/// raw::assign_strided(&mut x, [2], &[3], 0, 0)?;
/// assert_eq!(x, Array::from([[0, 2], [3, 0]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// As [`strided`] and [`Array::assign`]. So that no element is written twice, it is also an [`Error::Shape`]
/// unless each axis steps past all that the axes with shorter strides span.
#[track_caller]
pub fn assign_strided(
    array: &mut Array,
    shape: impl IntoShape,
    strides: &[isize],
    offset: usize,
    values: impl Operand,
) -> Result<()> {
    let _origin = origin::enter();
    const OP: &str = "assign_strided";
    let part = part_of(OP, array, shape.lengths(), strides, offset)?;
    let mut moves: PerAxis<_> = part.axes().filter(|&(len, _)| len > 1).collect();
    moves.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
    let spanned = moves.iter().try_fold(0, |span, &(len, stride)| {
        (stride.unsigned_abs() > span).then_some(span + (len - 1) * stride.unsigned_abs())
    });
    if spanned.is_none() && !part.is_empty() {
        let reason = format!("strides {strides:?} may reach an element of {:?} twice", part.shape);
        return Err(Error::shape(OP, reason));
    }
    array.replace_part(OP, Layout::row_major(array.layout().shape), part, Input::of(values))
}

/// Whether the two are views of the same memory, or will be once they are evaluated.
pub fn shares_memory(a: &Array, b: &Array) -> bool {
    Arc::ptr_eq(a.node(), b.node())
}

/// A range that holds each of some integers, as far as is known from how they were made. It evaluates nothing.
///
/// ```
/// use arrayfuse::{Array, raw};
///
/// assert_eq!(raw::known_range(&(Array::from([7, -2]) * 1000).rem_floor(10)), 0..=9);
/// ```
pub fn known_range(integers: &Array) -> RangeInclusive<i128> {
    let Bounds { low, high } = integers.node().bounds();
    low..=high
}

/// Checks now what [`Array::gather`] and the scatters would check when they run: that each of some integers is in
/// `-len..len`. That evaluates nothing if it follows from how they were made, nor in a program's closure.
///
/// # Errors
/// [`Error::Index`], [`Error::DType`] for other than integers, and any failure found while evaluating them.
#[track_caller]
pub fn check_indices(indices: &Array, len: usize) -> Result<()> {
    let _origin = origin::enter();
    const OP: &str = "check_indices";
    let (indices, valid) = (indices.accept_indices(OP, indices)?, Bounds::of_indices(len, true));
    if indices.is_empty() || valid.contains(indices.node().bounds()) || recording::is_active() {
        return Ok(());
    }
    let ends = to_bytes(&Array::stack(&[indices.min(..)?, indices.max(..)?], 0)?)?;
    let found = Bounds::from_bytes(indices.dtype(), &ends);
    if indices.covers_node() {
        indices.node().narrow_bounds(found);
    }
    valid.farthest_outside(found).map_or(Ok(()), |index| Err(Error::Index { op: OP, index, len }))
}

/// The layout of a part of `array`, were that row-major.
fn part_of(
    op: &'static str,
    array: &Array,
    shape: &[usize],
    strides: &[isize],
    offset: usize,
) -> Result<Layout> {
    let shape = checked_shape(op, shape)?;
    if strides.len() != shape.len() {
        return Err(Error::shape(op, format!("strides {strides:?} do not fit shape {shape:?}")));
    }
    if shape.contains(&0) {
        return Ok(Layout::row_major(shape));
    }
    let axes = || shape.iter().zip(strides);
    let travels = || axes().map(|(&len, &stride)| (len as i128 - 1) * stride as i128);
    for reach in [
        travels().filter(|&travel| travel < 0).sum::<i128>(),
        travels().filter(|&travel| travel > 0).sum(),
    ] {
        let index = offset as i128 + reach;
        if !(0..array.len() as i128).contains(&index) {
            return Err(Error::Index { op, index, len: array.len() });
        }
    }
    // Only an axis of length 1 can have a stride that is too long, and it is never taken.
    let taken = |&stride: &isize| if stride.unsigned_abs() > array.len() { 0 } else { stride };
    Ok(Layout { shape, strides: strides.iter().map(taken).collect(), offset: offset as isize })
}
