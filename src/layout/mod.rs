//! Shapes, strides and offsets: pure index arithmetic, in elements.

mod compose;
mod order;
mod reshape;

use std::hash::{Hash, Hasher};

pub(crate) use order::channels_last;
use tinyvec::ArrayVec;

/// The most axes that an array can have.
pub const MAX_RANK: usize = 8;

/// One item for each axis.
pub(crate) type PerAxis<T> = ArrayVec<[T; MAX_RANK]>;
pub(crate) type Shape = PerAxis<usize>;
pub(crate) type Strides = PerAxis<isize>;

/// Where each element of an array lies: `offset + Σ index[axis] * strides[axis]`.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: isize,
}

/// One short loop, where the derived comparison would call `memcmp` twice.
impl PartialEq for Layout {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.rank(), self.offset) == (other.rank(), other.offset)
            && self.axes().zip(other.axes()).all(|(ours, theirs)| ours == theirs)
    }
}

impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_isize(self.offset);
        self.axes().for_each(|axis| axis.hash(state));
    }
}

impl Layout {
    /// The dense layout whose last axis is fastest.
    pub(crate) fn row_major(shape: Shape) -> Self {
        Self::dense(shape, (0..shape.len()).rev())
    }

    /// The dense layout whose axes, fastest first, are `order`.
    pub(crate) fn dense(shape: Shape, order: impl IntoIterator<Item = usize>) -> Self {
        let mut layout = Self::constant(shape);
        let mut stride = 1;
        for axis in order {
            layout.strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        layout
    }

    /// The layout that finds every element at offset 0.
    pub(crate) fn constant(shape: Shape) -> Self {
        let strides = Strides::from_array_len([0; MAX_RANK], shape.len());
        Self { shape, strides, offset: 0 }
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Each axis's length and stride.
    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + Clone + '_ {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements follow each other in memory in row-major order.
    #[inline]
    pub(crate) fn is_row_major(&self) -> bool {
        self.is_dense_in((0..self.rank()).rev())
    }

    /// Whether the elements follow each other in memory with axes, fastest first, in `order`.
    #[inline]
    pub(crate) fn is_dense_in(&self, order: impl IntoIterator<Item = usize>) -> bool {
        let mut expected = 1;
        let mut continues = |axis: usize| {
            let fits = self.shape[axis] == 1 || self.strides[axis] == expected;
            expected *= self.shape[axis] as isize;
            fits
        };
        self.is_empty() || order.into_iter().all(&mut continues)
    }

    /// Whether this view of an array laid out as `dense` shows each element exactly once, with no axis
    /// reversed.
    pub(crate) fn covers(&self, dense: &Self) -> bool {
        self.len() == dense.len() && self.in_memory_order().is_row_major()
    }

    /// The least offset and the greatest.
    pub(crate) fn range(&self) -> (isize, isize) {
        let travels = self.axes().map(|(len, stride)| (len as isize - 1) * stride);
        travels
            .fold((self.offset, self.offset), |(low, high), by| (low + by.min(0), high + by.max(0)))
    }

    /// Without what it repeats by broadcasting.
    pub(crate) fn unbroadcast(&self) -> Self {
        let once =
            |(len, stride): (usize, isize)| (if stride == 0 { len.min(1) } else { len }, stride);
        self.with_axes(self.axes().map(once))
    }

    /// The layout with the given lengths and strides, at this one's offset.
    pub(crate) fn with_axes(&self, axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self { shape, strides, offset: self.offset }
    }

    /// Keeps the given axes, in the given order.
    pub(crate) fn select(&self, axes: impl IntoIterator<Item = usize>) -> Self {
        self.with_axes(axes.into_iter().map(|axis| (self.shape[axis], self.strides[axis])))
    }

    /// Drops every axis of length 1.
    pub(crate) fn squeezed(&self) -> Self {
        self.with_axes(self.axes().filter(|&(len, _)| len != 1))
    }

    /// Adds an axis of length 1 before `axis`. The rank must be below [`MAX_RANK`].
    pub(crate) fn unsqueezed(mut self, axis: usize) -> Self {
        let next = self.axes().nth(axis);
        self.shape.insert(axis, 1);
        self.strides.insert(axis, next.map_or(1, |(len, stride)| len.max(1) as isize * stride));
        self
    }

    /// Keeps `len` positions of `axis`: `first`, `first + step` and so on.
    pub(crate) fn narrowed(mut self, axis: usize, first: usize, len: usize, step: isize) -> Self {
        if len > 0 {
            self.offset += first as isize * self.strides[axis];
        }
        if len > 1 {
            self.strides[axis] *= step;
        }
        self.shape[axis] = len;
        self
    }

    /// Stretches axes of length 1, and adds leading ones, to reach `shape`.
    pub(crate) fn broadcast_to(&self, shape: Shape) -> Option<Self> {
        let added = shape.len().checked_sub(self.rank())?;
        let mut stretched = Self { offset: self.offset, ..Self::constant(shape) };
        for (axis, (len, stride)) in (added..).zip(self.axes()) {
            if len == shape[axis] {
                stretched.strides[axis] = stride;
            } else if len != 1 {
                return None;
            }
        }
        Some(stretched)
    }
}

/// The shape that both `a` and `b` stretch to, by NumPy's rule.
pub(crate) fn broadcast_shapes(a: Shape, b: Shape) -> Option<Shape> {
    let (mut common, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    for (len, &other) in common.iter_mut().rev().zip(shorter.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return None;
        }
    }
    Some(common)
}

/// The order of axes that undoes `order`.
pub(crate) fn inverse_permutation(order: &[usize]) -> PerAxis<usize> {
    let mut inverse: PerAxis<usize> = order.iter().copied().collect();
    order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
    inverse
}
