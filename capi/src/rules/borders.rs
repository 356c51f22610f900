//! The windows of filters: what lies beyond the edges of an image, and each pixel's neighbours.

use arrayfuse::{Array, DType, Pad, s};

use super::indices::mirrored;
use crate::abi::{
    dims::{ColumnMajor, Dim, Dims, RANK},
    enums::{
        AF_ERR_ARG, AF_PAD_CLAMP_TO_EDGE, AF_PAD_PERIODIC, AF_PAD_SYM, AF_PAD_ZERO, af_border_type,
    },
    failure::{Result, ensure, fail},
    types::dim_t,
};

/// The dtypes that the filters by rank take.
pub const FILTERED_DTYPES: &[DType] = {
    use DType::*;
    &[F32, F64, Bool, I8, U8, I16, U16, I32, U32]
};

/// The side of a window whose two lengths must be equal.
pub fn square_window(length: dim_t, width: dim_t) -> Result<usize> {
    ensure!(length == width, AF_ERR_ARG, "the window of {length} by {width} is not square");
    ensure!(length > 0, AF_ERR_ARG, "the window's length {length} is not positive");
    Ok(length as usize)
}

/// Adds `before[dim]` and `after[dim]` elements to each dim. `AF_PAD_SYM` repeats the element at
/// the edge, unlike [`Pad::Reflect`].
pub fn padded(
    image: &Array,
    before: [usize; RANK],
    after: [usize; RANK],
    border: af_border_type,
) -> Result<Array> {
    let widths = Dim::ALL.map(|dim| (before[dim.axis()], after[dim.axis()]));
    let mode = match border {
        AF_PAD_ZERO => Some(Pad::Zero),
        AF_PAD_CLAMP_TO_EDGE => Some(Pad::Edge),
        AF_PAD_PERIODIC => Some(Pad::Wrap),
        AF_PAD_SYM => None,
        _ => fail!(AF_ERR_ARG, "{border} is no af_border_type"),
    };
    match mode {
        _ if image.is_empty() => Ok(image.clone()),
        Some(mode) => Ok(image.pad(&widths, mode)?),
        None => widths.into_iter().enumerate().try_fold(image.clone(), padded_symmetrically),
    }
}

fn padded_symmetrically(
    array: Array,
    (axis, (before, after)): (usize, (usize, usize)),
) -> Result<Array> {
    if (before, after) == (0, 0) {
        return Ok(array);
    }
    let len = array.shape()[axis];
    let places =
        Array::arange(len.saturating_add(before).saturating_add(after), DType::I64)? - before;
    Ok(array.gather(&mirrored(&places, len)?, axis)?)
}

/// A view of the box of `dims` that begins at `start`.
pub fn part(array: &Array, start: [usize; RANK], dims: Dims) -> Result<Array> {
    let [d0, d1, d2, d3] = Dim::ALL.map(|dim| start[dim.0]..start[dim.0] + dims[dim]);
    Ok(array.slice(s![d3, d2, d1, d0])?)
}

/// Shifted views of an image along dims 0 and 1. Elementwise work on them fuses into one stencil.
pub struct Neighbours {
    padded: Array,
    dims: Dims,
    radius: usize,
}

impl Neighbours {
    /// Those up to `radius` pixels away.
    pub fn new(image: &Array, radius: usize, border: af_border_type) -> Result<Self> {
        let margin = [radius, radius, 0, 0];
        Ok(Self { padded: padded(image, margin, margin, border)?, dims: image.dims(), radius })
    }

    /// For each pixel, the one that lies `step0` further along dim 0 and `step1` along dim 1.
    pub fn at(&self, step0: isize, step1: isize) -> Result<Array> {
        let start = |step| self.radius.checked_add_signed(step).expect("it is within the radius");
        part(&self.padded, [start(step0), start(step1), 0, 0], self.dims)
    }
}
