//! Copies to and from `ndarray`.

use ndarray::{ArrayBase, ArrayD, Data, Dimension};

use crate::{
    array::Array,
    device::host,
    dtype::Element,
    error::{Error, Result},
    origin,
};

/// Copies an ndarray or a view of one, with any strides, to the current device.
impl<T: Element, S: Data<Elem = T>, D: Dimension> TryFrom<&ArrayBase<S, D>> for Array {
    type Error = Error;

    fn try_from(array: &ArrayBase<S, D>) -> Result<Self> {
        if let Some(items) = array.as_slice() {
            return Self::from_slice(items, array.shape());
        }
        let mut items = Vec::new();
        host::reserve(&mut items, array.len())?;
        array.iter().for_each(|&item| items.push(item));
        Self::from_vec(items, array.shape())
    }
}

/// Copies an ndarray or a view of one, with any strides, to the current device.
impl<T: Element, S: Data<Elem = T>, D: Dimension> TryFrom<ArrayBase<S, D>> for Array {
    type Error = Error;

    fn try_from(array: ArrayBase<S, D>) -> Result<Self> {
        Self::try_from(&array)
    }
}

impl Array {
    /// A row-major copy on the host. Needs the `ndarray` feature.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let original = ndarray::array![[1.0f32, 2.0], [3.0, 4.0]];
    /// let doubled = Array::try_from(original.t())? * 2.0;
    /// assert_eq!(doubled.to_ndarray::<f32>()?, ndarray::array![[2.0, 6.0], [4.0, 8.0]].into_dyn());
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    #[track_caller]
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        let _origin = origin::enter();
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|error| Error::shape("to_ndarray", error.to_string()))
    }
}
