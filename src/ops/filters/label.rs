//! Connected regions.

use super::{call, planes};
use crate::{
    array::Array,
    dtype::{DType, Scalar},
    error::{Error, Result},
    kernel::{Connectivity, FilterKind},
    origin,
};

impl Array {
    /// Numbers the connected regions of nonzero elements over the last two axes, as `scipy.ndimage.label` does.
    /// The other axes are a batch.
    ///
    /// The result is `I32`, and 0 where this array is zero. The regions of each image count from 1, in the
    /// row-major order of their first elements, so its greatest label is their number.
    ///
    /// ```
    /// use arrayfuse::{Array, Connectivity};
    ///
    /// let image = Array::from([[1, 0, 1], [0, 0, 1], [0, 1, 0]]);
    /// assert_eq!(image.label(Connectivity::Four)?, Array::from([[1, 0, 2], [0, 0, 2], [0, 3, 0]]));
    /// assert_eq!(image.label(Connectivity::Eight)?.max(..)?.item::<i32>()?, 2);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] below rank 2, or if an image has more than `i32::MAX` elements.
    #[track_caller]
    pub fn label(&self, connectivity: Connectivity) -> Result<Self> {
        let _origin = origin::enter();
        let refusal = |why| Err(Error::shape("label", format!("shape {:?} {why}", self.shape())));
        let &[.., rows, columns] = self.shape() else {
            return refusal("has fewer than two axes");
        };
        if i32::try_from(rows * columns).is_err() {
            return refusal("has images of more than 2^31 - 1 elements");
        }
        if self.is_empty() {
            return Ok(self.replaced_by(Scalar::integer(0, DType::I32)));
        }
        let mask = planes(&self.cast(DType::Bool), 2);
        let labels =
            call(FilterKind::Label(connectivity), &[&mask], DType::I32, mask.layout().shape);
        Ok(labels.reshaped(self.layout().shape))
    }
}
