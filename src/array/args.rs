//! The ways to pass a shape, an axis or a list of axes.

use std::ops::{Range, RangeFull, RangeInclusive};

use crate::{
    error::{Error, Result},
    layout::{MAX_RANK, PerAxis, Shape},
};

/// The most elements that an array can have. Axes of length 0 count as 1 here.
pub const MAX_LEN: usize = 1 << 58;

/// Stands for the one length that [`Array::reshape`](crate::Array::reshape) should work out.
pub const INFER: usize = usize::MAX;

/// A shape: an array, slice or `Vec` of `usize`, a lone `usize` for a vector, or a reference to any of
/// these. The trait is sealed.
pub trait IntoShape: sealed::Shape {}

/// An axis or a shift: an `i32`, `isize` or `usize`. A negative axis counts from the end.
/// The trait is sealed.
pub trait Axis: Copy + sealed::Axis {}

/// Several axes: one [`Axis`]; an array, slice, `Vec` or range of them; `..` for all; or any of
/// these inside [`Keep`]. The trait is sealed.
pub trait Axes: sealed::Axes {}

/// Makes a reduction leave its axes in place, with length 1, so that the result broadcasts
/// against the input.
///
/// ```
/// use arrayfuse::{Array, Keep};
///
/// let x = Array::from([[1.0f32, 3.0], [2.0, 6.0]]);
/// let shares = &x / x.sum(Keep(1))?;
/// assert_eq!(shares.to_vec::<f32>()?, [0.25, 0.75, 0.25, 0.75]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_structs, reason = "users construct it")]
pub struct Keep<A>(pub A);

mod sealed {
    pub trait Shape {
        fn lengths(&self) -> &[usize];
    }

    pub trait Axis {
        fn widen(self) -> i128;
    }

    pub trait Axes {
        /// The axes as given, for an array of this rank.
        fn listed(&self, rank: usize) -> impl Iterator<Item = i128>;

        fn keeps(&self) -> bool {
            false
        }
    }
}

impl<T: sealed::Shape + ?Sized> IntoShape for T {}

// With a second integer type here, that of a literal could not be inferred.
impl sealed::Shape for usize {
    fn lengths(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

impl sealed::Shape for [usize] {
    fn lengths(&self) -> &[usize] {
        self
    }
}

impl<const N: usize> sealed::Shape for [usize; N] {
    fn lengths(&self) -> &[usize] {
        self
    }
}

impl sealed::Shape for Vec<usize> {
    fn lengths(&self) -> &[usize] {
        self
    }
}

impl<T: sealed::Shape + ?Sized> sealed::Shape for &T {
    fn lengths(&self) -> &[usize] {
        (**self).lengths()
    }
}

macro_rules! axis_types {
    ($($ty:ty),*) => {$(
        impl Axis for $ty {}

        impl sealed::Axis for $ty {
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}

axis_types!(i32, isize, usize);

macro_rules! axes_types {
    ($([$($generics:tt)*] $ty:ty, |$axes:ident, $rank:pat_param| $listed:expr;)*) => {$(
        impl<$($generics)*> Axes for $ty {}

        impl<$($generics)*> sealed::Axes for $ty {
            fn listed(&self, $rank: usize) -> impl Iterator<Item = i128> {
                let $axes = self;
                $listed
            }
        }
    )*};
}

axes_types! {
    [A: Axis] A, |axis, _| std::iter::once(axis.widen());
    [A: Axis, const N: usize] [A; N], |axes, _| widened(axes);
    [A: Axis, const N: usize] &[A; N], |axes, _| widened(*axes);
    [A: Axis] &[A], |axes, _| widened(axes);
    [A: Axis] Vec<A>, |axes, _| widened(axes);
    [A: Axis] &Vec<A>, |axes, _| widened(axes);
    [A: Axis] Range<A>, |axes, _| axes.start.widen()..axes.end.widen();
    [A: Axis] RangeInclusive<A>, |axes, _| axes.start().widen()..=axes.end().widen();
    [] RangeFull, |_all, rank| 0..rank as i128;
}

fn widened<A: Axis>(axes: &[A]) -> impl Iterator<Item = i128> {
    axes.iter().map(|axis| axis.widen())
}

impl<A: Axes> Axes for Keep<A> {}

impl<A: Axes> sealed::Axes for Keep<A> {
    fn listed(&self, rank: usize) -> impl Iterator<Item = i128> {
        self.0.listed(rank)
    }

    fn keeps(&self) -> bool {
        true
    }
}

/// `lengths` as a shape, if it is within [`MAX_RANK`] and [`MAX_LEN`].
pub(crate) fn checked_shape(op: &'static str, lengths: &[usize]) -> Result<Shape> {
    let shape = Shape::try_from(lengths).map_err(|_| {
        Error::shape(op, format!("rank {} is above the limit of {MAX_RANK}", lengths.len()))
    })?;
    match lengths.iter().try_fold(1usize, |count, &len| count.checked_mul(len.max(1))) {
        Some(..=MAX_LEN) => Ok(shape),
        _ => {
            Err(Error::shape(op, format!("shape {lengths:?} is above the limit of 2^58 elements")))
        }
    }
}

pub(crate) fn resolve_axis(op: &'static str, axis: impl Axis, rank: usize) -> Result<usize> {
    resolve(op, axis.widen(), rank)
}

/// The axes in the order given, each at most once.
pub(crate) fn resolve_axes(
    op: &'static str,
    axes: &impl Axes,
    rank: usize,
) -> Result<PerAxis<usize>> {
    let mut resolved = PerAxis::new();
    for axis in axes.listed(rank) {
        let axis = resolve(op, axis, rank)?;
        if resolved.contains(&axis) {
            return Err(Error::axis(op, format!("axis {axis} is named twice")));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

fn resolve(op: &'static str, axis: i128, rank: usize) -> Result<usize> {
    let from_start = if axis < 0 { axis + rank as i128 } else { axis };
    let in_range = usize::try_from(from_start).ok().filter(|&axis| axis < rank);
    in_range.ok_or_else(|| Error::axis(op, format!("axis {axis} is out of range for rank {rank}")))
}
