//! Indexing by arrays.

use crate::{
    array::{Array, Axis, Input, checked_shape, common_device, resolve_axis},
    error::{Error, Result},
    graph::Primitive,
    layout::Layout,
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
    pub fn gather(&self, indices: &Self, axis: impl Axis) -> Result<Self> {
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

    /// `indices` on this array's device, if they are integers.
    fn accept_indices(&self, op: &'static str, indices: &Self) -> Result<Self> {
        let dtype = indices.dtype();
        if !dtype.is_integer() {
            return Err(Error::dtype(
                op,
                format!("indices must be integers, not {dtype}; cast them first"),
            ));
        }
        let indices = Input::of(indices);
        let device = common_device(op, [&Input::of(self), &indices])?;
        indices.into_array(op, dtype, &device)
    }
}
