//! Shifting, padding, repeating and masking: ways to load an array, so all of them fuse.

use std::iter::repeat_n;

use crate::{
    array::{Array, Axis, IntoShape, checked_shape, resolve_axis},
    error::{Error, Result},
    graph::Primitive,
    kernel::{BinaryOp, Boundary, Edge},
    layout::{Layout, MAX_RANK, Shape},
    origin,
};

/// What [`Array::pad`] puts beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pad {
    /// Zeros: `0 0 | 1 2 3 | 0 0`.
    Zero,
    /// The element at the end: `1 1 | 1 2 3 | 3 3`.
    Edge,
    /// The axis mirrored about its end: `3 2 | 1 2 3 | 2 1`.
    Reflect,
    /// The axis again: `2 3 | 1 2 3 | 1 2`.
    Wrap,
}

impl Array {
    /// Moves the elements `shift` places along `axis`; those that fall off one end return at the other.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let u = Array::from([0.0f32, 0.0, 1.0, 0.0]);
    /// let laplacian = u.roll(1, 0)? + u.roll(-1, 0)? - 2.0 * &u; // one kernel
    /// assert_eq!(laplacian.to_vec::<f32>()?, [0.0, 1.0, -2.0, 1.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis.
    #[track_caller]
    pub fn roll(&self, shift: impl Axis, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        Ok(self.rolled([(resolve_axis("roll", axis, self.ndim())?, shift.widen())]))
    }

    /// Rolls each of some axes, which differ, by its own shift.
    pub(super) fn rolled(&self, shifts: impl IntoIterator<Item = (usize, i128)>) -> Self {
        let edge = |(axis, shift): (usize, i128)| {
            let len = self.shape()[axis];
            // The shortest way round, so that most positions need no folding.
            let half = len as i128 / 2;
            let start = ((half - shift).rem_euclid(len as i128) - half) as isize;
            Edge { axis, start, len, boundary: Boundary::Wrap }
        };
        let mut edges = Vec::from_iter(shifts.into_iter().filter(|_| !self.is_empty()).map(edge));
        edges.sort_by_key(|edge| edge.axis);
        if edges.is_empty() { self.clone() } else { self.window(self.layout().shape, edges) }
    }

    /// Adds `(before, after)` elements to each axis.
    ///
    /// # Errors
    /// [`Error::Shape`] unless there is one pair for each axis, or if an axis of length 0 would
    /// have to be continued by anything but zeros.
    #[track_caller]
    pub fn pad(&self, widths: &[(usize, usize)], mode: Pad) -> Result<Self> {
        let _origin = origin::enter();
        if widths.len() != self.ndim() {
            return Err(Error::shape(
                "pad",
                format!("{} pairs of widths were given for shape {:?}", widths.len(), self.shape()),
            ));
        }
        let padded = |(&len, &(before, after)): (&usize, &(usize, usize))| {
            len.saturating_add(before).saturating_add(after)
        };
        let shape =
            checked_shape("pad", &self.shape().iter().zip(widths).map(padded).collect::<Shape>())?;
        let boundary = match mode {
            Pad::Zero => Boundary::Zero,
            Pad::Edge => Boundary::Clamp,
            Pad::Reflect => Boundary::Reflect,
            Pad::Wrap => Boundary::Wrap,
        };
        let edge = |axis: usize| Edge {
            axis,
            start: -(widths[axis].0 as isize),
            len: self.shape()[axis],
            boundary,
        };
        let edges: Vec<Edge> =
            (0..self.ndim()).filter(|&axis| widths[axis] != (0, 0)).map(edge).collect();
        match edges.iter().find(|edge| edge.len == 0) {
            None if edges.is_empty() => Ok(self.clone()),
            None => Ok(self.window(shape, edges)),
            // The sum of nothing is zero, and unlike a constant it keeps this array's errors and history.
            Some(_) if mode == Pad::Zero => Ok(self
                .sum(..)?
                .into_dtype(self.dtype())
                .stretched(&shape)
                .copied_to(Layout::row_major(shape))),
            Some(empty) => Err(Error::shape(
                "pad",
                format!("axis {} is empty, so it can only be padded with Pad::Zero", empty.axis),
            )),
        }
    }

    /// Repeats the array `reps[i]` times along axis `i`, as `numpy.tile` does: whichever of `reps`
    /// and the shape is shorter gains leading ones.
    ///
    /// # Errors
    /// [`Error::Shape`] past [`MAX_RANK`](crate::MAX_RANK) or [`MAX_LEN`](crate::MAX_LEN).
    #[track_caller]
    pub fn tile(&self, reps: impl IntoShape) -> Result<Self> {
        let _origin = origin::enter();
        let reps = checked_shape("tile", reps.lengths())?;
        let rank = reps.len().max(self.ndim());
        let widen = |lengths: &[usize]| {
            repeat_n(1, rank - lengths.len()).chain(lengths.iter().copied()).collect::<Shape>()
        };
        let (piece, reps) = (widen(self.shape()), widen(&reps));
        let shape = checked_shape(
            "tile",
            &piece.iter().zip(reps).map(|(len, reps)| len.saturating_mul(reps)).collect::<Shape>(),
        )?;
        if shape.contains(&0) {
            return Ok(self.with_layout(Layout::row_major(shape)));
        }
        // Repeating one element is a broadcast, which costs nothing.
        let source = self.clone().stretched(
            &(0..rank)
                .map(|axis| if piece[axis] == 1 { shape[axis] } else { piece[axis] })
                .collect(),
        );
        let edge =
            |axis: usize| Edge { axis, start: 0, len: piece[axis], boundary: Boundary::Wrap };
        let edges: Vec<Edge> =
            (0..rank).filter(|&axis| source.shape()[axis] != shape[axis]).map(edge).collect();
        Ok(if edges.is_empty() { source } else { source.window(shape, edges) })
    }

    /// Repeats each element `count` times in a row along `axis`, as `numpy.repeat` does.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([1, 2]);
    /// assert_eq!(x.repeat(2, 0)?, Array::from([1, 1, 2, 2]));
    /// assert_eq!(x.tile(2)?, Array::from([1, 2, 1, 2]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, and [`Error::Shape`] past [`MAX_LEN`](crate::MAX_LEN).
    #[track_caller]
    pub fn repeat(&self, count: usize, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("repeat", axis, self.ndim())?;
        let mut shape = self.layout().shape;
        shape[axis] = shape[axis].saturating_mul(count);
        checked_shape("repeat", &shape)?;
        if shape.contains(&0) {
            return Ok(self.with_layout(Layout::row_major(shape)));
        }
        // The copies lie along a new axis. Where the rank leaves no room for one, the others are merged.
        let (source, copies) = if self.ndim() < MAX_RANK {
            (self.clone(), axis + 1)
        } else {
            let inner: usize = shape[axis + 1..].iter().product();
            (self.reshaped(Shape::from_iter([self.len() / inner, inner])), 1)
        };
        let mut layout = source.layout().unsqueezed(copies);
        (layout.shape[copies], layout.strides[copies]) = (count, 0);
        Ok(source.with_layout(layout).reshaped(shape))
    }

    /// Zeroes what lies above diagonal `k` of the last two axes. The main diagonal is 0, and
    /// higher ones are positive.
    ///
    /// # Errors
    /// [`Error::Shape`] for an array of rank 0.
    #[track_caller]
    pub fn tril(&self, k: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.triangle("tril", BinaryOp::LessEqual, k)
    }

    /// Zeroes what lies below diagonal `k` of the last two axes. The main diagonal is 0, and
    /// higher ones are positive.
    ///
    /// # Errors
    /// As [`tril`](Self::tril).
    #[track_caller]
    pub fn triu(&self, k: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.triangle("triu", BinaryOp::GreaterEqual, k)
    }

    /// As in NumPy, a vector stands for each row of a square.
    fn triangle(&self, op: &'static str, keeps: BinaryOp, k: impl Axis) -> Result<Self> {
        let (&[.., rows, columns] | &[rows @ columns]) = self.shape() else {
            return Err(Error::shape(op, "an array of rank 0 has no diagonals"));
        };
        let count = |len| Self::positions(&self.device(), len);
        let diagonal = count(columns)?.try_binary(BinaryOp::Sub, count(rows)?.unsqueeze(1)?)?;
        diagonal
            .try_binary(keeps, i64::try_from(k.widen()).unwrap_or(i64::MAX))?
            .try_select(self, false)
    }

    pub(crate) fn window(&self, shape: Shape, edges: Vec<Edge>) -> Self {
        let layout = Layout::dense(shape, self.layout().stride_order());
        Self::from_primitive(Primitive::Window(edges.into()), [self.clone()], self.dtype(), layout)
    }
}
