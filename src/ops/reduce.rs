//! Reductions over axes.

use crate::{
    array::{Array, Axes, Axis, resolve_axes},
    dtype::{DType, Kind},
    error::{Error, Result},
    graph::{AxisSet, Primitive},
    kernel::ReduceOp,
    layout::Layout,
};

/// # Reductions
/// Elementwise work before a reduction fuses into it, so `(a * b).sum(..)` writes no temporary.
/// On one device the result's bits depend only on the shape, the axes and the stride order.
/// A bad or repeated axis is an [`Error::Axis`].
impl Array {
    /// The sum over `axes`, as accurate as pairwise summation.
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
    pub fn sum(&self, axes: impl Axes) -> Result<Self> {
        self.reduce(ReduceOp::Sum, Reduction::new("sum", &axes, self)?)
    }

    /// The product over `axes`, with the dtypes of [`sum`](Self::sum).
    pub fn prod(&self, axes: impl Axes) -> Result<Self> {
        self.reduce(ReduceOp::Prod, Reduction::new("prod", &axes, self)?)
    }

    /// The least value over `axes`; NaN if any is. An empty axis is an [`Error::Shape`].
    pub fn min(&self, axes: impl Axes) -> Result<Self> {
        self.reduce(ReduceOp::Min, Reduction::new("min", &axes, self)?)
    }

    /// The greatest value over `axes`; NaN if any is. An empty axis is an [`Error::Shape`].
    pub fn max(&self, axes: impl Axes) -> Result<Self> {
        self.reduce(ReduceOp::Max, Reduction::new("max", &axes, self)?)
    }

    /// The position along `axis` of the first NaN, or else of the first least value, as `I64`.
    pub fn argmin(&self, axis: impl Axis) -> Result<Self> {
        self.reduce(ReduceOp::ArgMin, Reduction::new("argmin", &axis, self)?)
    }

    /// The position along `axis` of the first NaN, or else of the first greatest value, as `I64`.
    pub fn argmax(&self, axis: impl Axis) -> Result<Self> {
        self.reduce(ReduceOp::ArgMax, Reduction::new("argmax", &axis, self)?)
    }

    pub(super) fn reduce(&self, op: ReduceOp, over: Reduction) -> Result<Self> {
        let accumulates = matches!(op, ReduceOp::Sum | ReduceOp::Prod);
        if !accumulates && over.count == 0 {
            let reason = format!(
                "a reduced axis of shape {:?} is empty, so there is no value to choose",
                self.shape()
            );
            return Err(Error::shape(over.name, reason));
        }
        let dtype = if accumulates { total_dtype(self.dtype()) } else { self.dtype() };
        let input = self.cast(dtype.widened());
        let shape = (0..self.ndim())
            .map(|axis| if over.axes.contains(axis) { 1 } else { self.shape()[axis] })
            .collect();
        let layout = Layout::dense(shape, input.layout().stride_order());
        let folded = Self::from_primitive(
            Primitive::Reduce { op, axes: over.axes },
            [input],
            op.result_dtype(dtype.widened()),
            layout,
        );
        let kept = (0..self.ndim()).filter(|&axis| over.keeps || !over.axes.contains(axis));
        Ok(folded.with_layout(layout.select(kept)).into_dtype(op.result_dtype(dtype)))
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
}

/// The dtype of a sum or product of values of `dtype`.
pub(super) fn total_dtype(dtype: DType) -> DType {
    if dtype.kind() <= Kind::Integer && dtype != DType::U64 { DType::I64 } else { dtype }
}
