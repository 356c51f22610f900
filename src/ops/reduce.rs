//! Reductions over axes.

use crate::{
    array::{Array, Axes, resolve_axes},
    dtype::{DType, Kind},
    error::{Error, Result},
    graph::{AxisSet, Primitive},
    kernel::ReduceOp,
    layout::{Layout, Shape},
    origin,
};

/// # Reductions
/// Elementwise work before a reduction fuses into it, so `(a * b).sum(..)` writes no temporary.
/// On one device the result's bits depend only on the shape, the axes and the stride order.
impl Array {
    /// The sum over `axes`, as accurate as pairwise summation. A float sum overflows only if the
    /// result itself is out of range.
    ///
    /// `Bool` and integers give `I64` (`U64` stays). Half types are added in `F32` and rounded once.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[1.0f32, 2.0], [3.0, 4.0]]);
    /// assert_eq!(x.sum(0)?.to_vec::<f32>()?, [4.0, 6.0]);
    /// assert_eq!(x.sum(..)?.item::<f32>()?, 10.0);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if an axis is missing or is named twice.
    #[track_caller]
    pub fn sum(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.reduce(sum_of(self.dtype()), Reduction::new("sum", &axes, self)?)
    }

    /// The product over `axes`, with the dtypes of [`sum`](Self::sum). A float product overflows or
    /// underflows only if the result itself is out of range.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// assert_eq!(Array::from([1e30f32, 1e30, 0.0]).prod(..)?.item::<f32>()?, 0.0);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn prod(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.reduce(ReduceOp::Prod, Reduction::new("prod", &axes, self)?)
    }

    /// The least value over `axes`; NaN if any is.
    ///
    /// # Errors
    /// As [`sum`](Self::sum), and [`Error::Shape`] if one of the axes is empty.
    #[track_caller]
    pub fn min(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.extreme(ReduceOp::Min, Reduction::new("min", &axes, self)?)
    }

    /// The greatest value over `axes`; NaN if any is.
    ///
    /// # Errors
    /// As [`min`](Self::min).
    #[track_caller]
    pub fn max(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.extreme(ReduceOp::Max, Reduction::new("max", &axes, self)?)
    }

    /// Whether no value over `axes` is zero, as `Bool`.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn all(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let (over, truths) = (Reduction::new("all", &axes, self)?, self.cast(DType::Bool));
        Ok(truths
            .reduce(if over.count == 0 { ReduceOp::Prod } else { ReduceOp::Min }, over)?
            .into_dtype(DType::Bool))
    }

    /// Whether some value over `axes` is not zero, as `Bool`.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn any(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let (over, truths) = (Reduction::new("any", &axes, self)?, self.cast(DType::Bool));
        Ok(truths
            .reduce(if over.count == 0 { ReduceOp::Sum } else { ReduceOp::Max }, over)?
            .into_dtype(DType::Bool))
    }

    /// How many values over `axes` are not zero, as `I64`.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.cast(DType::Bool).reduce(ReduceOp::Sum, Reduction::new("count_nonzero", &axes, self)?)
    }

    /// The position of the first NaN, or else of the first least value, as `I64`.
    ///
    /// Several `axes` count as one, in row-major order however they are listed. So `argmin(..)` is a
    /// position in the [flattened](Self::flatten) array.
    ///
    /// # Errors
    /// As [`min`](Self::min).
    #[track_caller]
    pub fn argmin(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.search(ReduceOp::ArgMin, Reduction::new("argmin", &axes, self)?)
    }

    /// As [`argmin`](Self::argmin), for the greatest value.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[3, 1, 4], [1, 5, 2]]);
    /// assert_eq!(x.argmax(1)?.to_vec::<i64>()?, [2, 1]);
    /// assert_eq!(x.argmax(..)?.item::<i64>()?, 4);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`min`](Self::min).
    #[track_caller]
    pub fn argmax(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.search(ReduceOp::ArgMax, Reduction::new("argmax", &axes, self)?)
    }

    /// The planner orders a fold's axes by their strides, which would show in a position. So several
    /// are first made one.
    fn search(&self, op: ReduceOp, over: Reduction) -> Result<Self> {
        let (searched, kept): (Vec<usize>, Vec<usize>) =
            (0..self.ndim()).partition(|&axis| over.axes.contains(axis));
        if searched.len() == 1 || over.count == 0 {
            return self.reduce(op, over);
        }
        let shape = over.kept_shape(self);
        let lines = self
            .permute([kept, searched].concat())?
            .reshaped(Shape::from_iter([shape.iter().product(), over.count]));
        let positions = lines.reduce(op, Reduction::new(over.name, &1, &lines)?)?;
        Ok(over.finish(&positions.reshaped(shape)))
    }

    /// Complex numbers with a NaN part differ in their other part, and the first one is wanted. A
    /// fold keeps whichever it meets first, so that one is looked for apart.
    fn extreme(&self, op: ReduceOp, over: Reduction) -> Result<Self> {
        let folded = self.reduce(op, over)?;
        if !self.dtype().is_complex() {
            return Ok(folded);
        }
        let mut first_nan = self.clone();
        for axis in (0..self.ndim()).rev().filter(|&axis| over.axes.contains(axis)) {
            let positions = first_nan.is_nan().argmax(axis)?.unsqueeze(axis)?;
            first_nan = first_nan.take_along_axis(&positions, axis)?;
        }
        Ok(folded.is_nan().select(over.finish(&first_nan), &folded))
    }

    pub(super) fn reduce(&self, op: ReduceOp, over: Reduction) -> Result<Self> {
        let accumulates = matches!(op, ReduceOp::Sum | ReduceOp::WideSum | ReduceOp::Prod);
        if !accumulates && over.count == 0 {
            let reason = format!(
                "a reduced axis of shape {:?} is empty, so there is no value to choose",
                self.shape()
            );
            return Err(Error::shape(over.name, reason));
        }
        let dtype = if accumulates { total_dtype(self.dtype()) } else { self.dtype() };
        if over.axes == AxisSet::default() {
            return Ok(self.cast(dtype));
        }
        let input = self.cast(dtype.widened());
        let layout = Layout::dense(over.kept_shape(self), input.layout().stride_order());
        let folded = Self::from_primitive(
            Primitive::Reduce { op, axes: over.axes },
            [input],
            op.result_dtype(dtype.widened()),
            layout,
        );
        Ok(over.finish(&folded).into_dtype(op.result_dtype(dtype)))
    }
}

/// The checked `axes` argument of a reduction.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub name: &'static str,
    pub axes: AxisSet,
    pub keeps: bool,
    /// How many elements go into each result.
    pub count: usize,
}

impl Reduction {
    pub(super) fn new(name: &'static str, axes: &impl Axes, array: &Array) -> Result<Self> {
        let resolved = resolve_axes(name, axes, array.ndim())?;
        let count = resolved.iter().map(|&axis| array.shape()[axis]).product();
        Ok(Self { name, axes: resolved.into_iter().collect(), keeps: axes.keeps(), count })
    }

    /// The same axes, left in place.
    pub(super) fn keeping(self) -> Self {
        Self { keeps: true, ..self }
    }

    /// The shape of `array` with length 1 along the reduced axes.
    pub(super) fn kept_shape(self, array: &Array) -> Shape {
        (0..array.ndim())
            .map(|axis| if self.axes.contains(axis) { 1 } else { array.shape()[axis] })
            .collect()
    }

    /// The shape of the reduction of `array`.
    pub(super) fn result_shape(self, array: &Array) -> Shape {
        self.finished(&Layout::constant(self.kept_shape(array))).shape
    }

    /// Drops the reduced axes of a result that has them with length 1, unless they are to be kept.
    pub(super) fn finish(self, result: &Array) -> Array {
        result.with_layout(self.finished(result.layout()))
    }

    fn finished(self, layout: &Layout) -> Layout {
        layout.select((0..layout.rank()).filter(|&axis| self.keeps || !self.axes.contains(axis)))
    }
}

/// The dtype of a sum or product of values of `dtype`.
pub(super) fn total_dtype(dtype: DType) -> DType {
    if dtype.kind() <= Kind::Integer && dtype != DType::U64 { DType::I64 } else { dtype }
}

/// The fold that adds values of `dtype` and does not overflow on the way.
pub(super) fn sum_of(dtype: DType) -> ReduceOp {
    // `F16` is added in `F32`, which has room to spare.
    if dtype.kind() <= Kind::Integer || dtype == DType::F16 {
        ReduceOp::Sum
    } else {
        ReduceOp::WideSum
    }
}
