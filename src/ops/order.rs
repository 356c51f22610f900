//! The order of an array's axes in memory.

use crate::{
    array::Array,
    error::{Error, Result},
    layout::{Layout, PerAxis, channels_last},
    origin,
};

/// A dense order of elements in memory. It never changes what an array's indices mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// The last axis is fastest, as in C.
    RowMajor,
    /// The first axis is fastest, as in Fortran.
    ColumnMajor,
    /// For `[batch, channel, ..]` images of rank 4 and volumes of rank 5: the channel is fastest,
    /// and the rest are row-major.
    ChannelsLast,
}

impl Order {
    /// The axes, fastest first, if arrays of this rank can have this order.
    fn axes(self, rank: usize) -> Option<PerAxis<usize>> {
        match self {
            Self::RowMajor => Some((0..rank).rev().collect()),
            Self::ColumnMajor => Some((0..rank).collect()),
            Self::ChannelsLast => channels_last(rank),
        }
    }
}

impl Array {
    /// The same array with exactly the strides of `order`, axes of length 1 included. It is a view
    /// if the elements already lie that way, and otherwise a lazy copy.
    ///
    /// ```
    /// use arrayfuse::{Array, Order};
    ///
    /// let x = Array::from([[1, 2, 3], [4, 5, 6]]);
    /// let columns = x.to_order(Order::ColumnMajor)?;
    /// assert_eq!((columns.strides(), &columns), (&[1, 2][..], &x));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] for [`Order::ChannelsLast`] unless the rank is 4 or 5.
    #[track_caller]
    pub fn to_order(&self, order: Order) -> Result<Self> {
        let _origin = origin::enter();
        let wrong_rank = || {
            Error::shape(
                "to_order",
                format!("{order:?} needs rank 4 or 5, not shape {:?}", self.shape()),
            )
        };
        let dense =
            Layout::dense(self.layout().shape, order.axes(self.ndim()).ok_or_else(wrong_rank)?);
        if self.has_order(order) {
            return Ok(self.with_layout(Layout { offset: self.layout().offset, ..dense }));
        }
        Ok(self.copied_to(dense))
    }

    /// Whether the elements lie side by side in `order`. Axes of length 1 do not count, so an
    /// array can have several orders at once.
    #[inline]
    pub fn has_order(&self, order: Order) -> bool {
        match order {
            Order::RowMajor => self.layout().is_row_major(),
            _ => order.axes(self.ndim()).is_some_and(|axes| self.layout().is_dense_in(axes)),
        }
    }

    /// The axes from fastest to slowest in memory, with ties broken as PyTorch breaks them.
    pub fn stride_order(&self) -> Vec<usize> {
        self.layout().stride_order().to_vec()
    }
}
