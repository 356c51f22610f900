//! Indexing by arrays.

use crate::{
    array::{Array, Axis, Input, checked_shape, resolve_axis},
    dtype::DType,
    error::{Error, Result},
    graph::Primitive,
    layout::{Layout, broadcast_shapes},
    origin,
};

impl Array {
    /// Takes the given positions along `axis`, as `numpy.take` does.
    ///
    /// The shape of `indices` takes the place of `axis`, so an index of rank 0 drops it. Indices
    /// have any integer dtype, and negative ones count from the end.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[1, 2], [3, 4], [5, 6]]);
    /// assert_eq!(x.gather(&Array::from([-1, 0]), 0)?, Array::from([[5, 6], [1, 2]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`], [`Error::DType`] for indices that are not integers, or [`Error::Device`].
    /// An index outside `-n..n` is an [`Error::Index`] when the result, or any array made from
    /// it, is evaluated or read.
    #[track_caller]
    pub fn gather(&self, indices: &Self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("gather", axis, self.ndim())?;
        let indices = self.accept_indices("gather", indices)?;
        let lengths = [&self.shape()[..axis], indices.shape(), &self.shape()[axis + 1..]].concat();
        let layout = Layout::row_major(checked_shape("gather", &lengths)?);
        Ok(Self::from_primitive(
            Primitive::Gather { axis },
            [self.clone(), indices],
            self.dtype(),
            layout,
        ))
    }

    /// Takes one position along `axis` for each element of `indices`, as `numpy.take_along_axis` does.
    ///
    /// `indices` has this array's rank, and the two broadcast along the other axes.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[3, 9, 4], [8, 1, 2]]);
    /// let best = x.argmax(1)?.unsqueeze(1)?;
    /// assert_eq!(x.take_along_axis(&best, 1)?, Array::from([[9], [8]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`gather`](Self::gather), and [`Error::Shape`] if the shapes do not fit.
    #[track_caller]
    pub fn take_along_axis(&self, indices: &Self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "take_along_axis";
        let axis = resolve_axis(OP, axis, self.ndim())?;
        let indices = self.accept_indices(OP, indices)?;
        let mut others = self.layout().shape;
        others[axis] = 1;
        let Some(shape) = broadcast_shapes(others, indices.layout().shape)
            .filter(|_| indices.ndim() == self.ndim())
        else {
            let reason = format!(
                "indices of shape {:?} do not line up with shape {:?} beside axis {axis}",
                indices.shape(),
                self.shape()
            );
            return Err(Error::shape(OP, reason));
        };
        let layout = Layout::row_major(checked_shape(OP, &shape)?);
        Ok(Self::from_primitive(
            Primitive::GatherAlong { axis },
            [self.clone(), indices],
            self.dtype(),
            layout,
        ))
    }

    /// The elements where `mask` is true, in row-major order: NumPy's `x[mask]`.
    ///
    /// The mask has the shape of this array or of its leading axes, which become one axis. It is
    /// evaluated at once, since the result's length depends on it.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[1, -2], [-3, 4]]);
    /// assert_eq!(x.filter(&x.greater(0))?, Array::from([1, 4]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DType`] unless the mask is `Bool`, [`Error::Shape`] or [`Error::Device`] if it does
    /// not fit, and any failure found while evaluating it.
    #[track_caller]
    pub fn filter(&self, mask: &Self) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "filter";
        if mask.dtype() != DType::Bool {
            return Err(Error::dtype(
                OP,
                format!("the mask is {}, not Bool; use `gather` for indices", mask.dtype()),
            ));
        }
        let Some(rest) = self.shape().strip_prefix(mask.shape()) else {
            return Err(Error::shape(
                OP,
                format!("a mask of shape {:?} does not fit shape {:?}", mask.shape(), self.shape()),
            ));
        };
        let rows = self.reshaped(checked_shape(OP, &[&[mask.len()], rest].concat())?);
        rows.gather(&self.accept(OP, Input::of(mask), DType::Bool)?.nonzero()?, 0)
    }

    /// `indices` on this array's device, if they are integers.
    pub(crate) fn accept_indices(&self, op: &'static str, indices: &Self) -> Result<Self> {
        let dtype = indices.dtype();
        if !dtype.is_integer() {
            return Err(Error::dtype(
                op,
                format!("indices must be integers, not {dtype}; cast them first"),
            ));
        }
        self.accept(op, Input::of(indices), dtype)
    }
}
