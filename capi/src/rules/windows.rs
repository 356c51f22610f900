//! How an array lies in memory, as ArrayFire would have it.
//!
//! There an array is dense, or is a window on a larger one. Any other view here (transposed,
//! flipped, tiled) stands for a dense copy, and becomes one when C asks for its memory.

use arrayfuse::{Array, raw};

use crate::abi::dims::{ColumnMajor, Dim, Dims, RANK};

/// In elements.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub strides: [usize; RANK],
    pub offset: usize,
    /// What the whole block holds.
    pub capacity: usize,
}

impl Arrangement {
    pub fn of(array: &Array) -> Self {
        Self::of_window(array).unwrap_or_else(|| Self::dense(array.dims()))
    }

    /// `None` unless the array is a window: part of a block, walked forwards, with unbroken columns.
    pub fn of_window(array: &Array) -> Option<Self> {
        let (dims, raw::Placement { offset, capacity, .. }) = (array.dims(), raw::placement(array));
        let mut strides = [1; RANK];
        for dim in Dim::ALL {
            strides[dim.0] = match (array.strides()[dim.axis()], dim.0.checked_sub(1)) {
                (stride @ 1.., _) => stride as usize,
                _ if dims[dim] > 1 => return None,
                (_, Some(before)) => strides[before].saturating_mul(dims.0[before]),
                (_, None) => 1,
            };
        }
        (strides[0] == 1 && !array.is_empty() && array.len() != capacity).then_some(Self {
            strides,
            offset,
            capacity,
        })
    }

    fn dense(dims: Dims) -> Self {
        let strides = Dim::ALL.map(|dim| dims.0[..dim.0].iter().product());
        Self { strides, offset: 0, capacity: dims.elements() }
    }

    /// Whether the strides, up to the last dim that counts, are those of a dense array.
    pub fn is_linear(self, dims: Dims) -> bool {
        self.strides[..dims.ndims()] == Self::dense(dims).strides[..dims.ndims()]
    }
}
