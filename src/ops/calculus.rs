//! Finite differences.

use super::long_integers::wide_difference;
use crate::{
    array::{Array, Axis, resolve_axis},
    dtype::{DType, Scalar},
    error::Result,
    graph::Primitive,
    kernel::{Boundary, Edge},
    origin,
};

impl Array {
    /// The differences between neighbours along `axis`, which gets one shorter: `x[i+1] - x[i]`.
    ///
    /// The dtype stays. For `Bool` the result says whether the neighbours differ.
    ///
    /// # Errors
    /// [`Error::Axis`](crate::Error::Axis) if there is no such axis.
    #[track_caller]
    pub fn diff(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("diff", axis, self.ndim())?;
        let len = self.shape()[axis].saturating_sub(1);
        let [earlier, later] =
            [0, 1].map(|first| self.with_layout(self.layout().narrowed(axis, first, len, 1)));
        Ok(if self.dtype() == DType::Bool { later.not_equal(earlier) } else { later - earlier })
    }

    /// The derivative along `axis` at unit spacing, as `numpy.gradient` gives it.
    ///
    /// That is `0.5 * (x[i+1] - x[i-1])` inside and one-sided at both ends, and zeros along an
    /// axis of length 1. Integers give `F64`, and are subtracted before they are rounded.
    /// Gradients along two axes that are evaluated together come from one read of the array.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let squares = Array::from([0.0f32, 1.0, 4.0, 9.0]);
    /// assert_eq!(squares.gradient(0)?.to_vec::<f32>()?, [1.0, 2.0, 4.0, 5.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`](crate::Error::Axis) if there is no such axis.
    #[track_caller]
    pub fn gradient(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("gradient", axis, self.ndim())?;
        let dtype = self.dtype().inexact();
        if self.shape()[axis] < 2 {
            return Ok(self.replaced_by(Scalar::integer(0, dtype)));
        }
        if self.has_long_integers() {
            return self.gradient_of_long_integers(axis);
        }
        Ok(Self::from_primitive(
            Primitive::Gradient { axis },
            [self.clone()],
            dtype,
            self.dense_layout(),
        ))
    }

    /// The gradient kernel converts before it subtracts, so these go through a stencil.
    fn gradient_of_long_integers(&self, axis: usize) -> Result<Self> {
        let (shape, len) = (self.layout().shape, self.shape()[axis]);
        let [before, after] = [-1, 1].map(|start| {
            self.window(shape, vec![Edge { axis, start, len, boundary: Boundary::Clamp }])
        });
        let at = Self::positions_along(&self.device(), &shape, axis)?;
        let is_end = at.equal(0) | at.equal(len - 1);
        Ok(wide_difference(&after, &before)? * is_end.select(1.0, 0.5))
    }
}
