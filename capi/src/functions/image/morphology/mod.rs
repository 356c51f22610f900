//! Erosion and dilation: the least or the greatest pixel under a mask.
//!
//! The mask is cut into boxes. The extreme over a box is that over two overlapping boxes of about
//! half its length, so a side of `n` takes `log2(n)` steps, which all the boxes share.

mod mask;

use std::collections::HashMap;

use arrayfuse::s;
use mask::{Cuboid, Mask};

use crate::{
    functions::prelude::*,
    rules::borders::{FILTERED_DTYPES, padded, part, square_window},
};

/// For a `b8` image and a longer mask, ArrayFire convolves. That turns the mask around.
const MAX_UNTURNED_MASK: usize = 27;

export! {
    fn af_dilate(input: Array, mask: Array) -> (out: Array) {
        in_planes(Extreme::Greatest, &input, &mask)
    }

    fn af_erode(input: Array, mask: Array) -> (out: Array) {
        in_planes(Extreme::Least, &input, &mask)
    }

    fn af_dilate3(input: Array, mask: Array) -> (out: Array) {
        check(&input, mask.dims(), 3)?;
        Extreme::Greatest.under(&input, &Mask::read(&mask, input.dtype())?, None)
    }

    fn af_erode3(input: Array, mask: Array) -> (out: Array) {
        check(&input, mask.dims(), 3)?;
        Extreme::Least.under(&input, &Mask::read(&mask, input.dtype())?, None)
    }

    fn af_minfilt(input: Array, length: dim_t, width: dim_t, border: af_border_type) -> (out: Array) {
        in_squares(Extreme::Least, &input, square_window(length, width)?, border)
    }

    fn af_maxfilt(input: Array, length: dim_t, width: dim_t, border: af_border_type) -> (out: Array) {
        in_squares(Extreme::Greatest, &input, square_window(length, width)?, border)
    }
}

fn check(input: &Array, mask: Dims, ndims: usize) -> Result<()> {
    let dims = input.dims();
    ensure!(dims.ndims() >= ndims, AF_ERR_SIZE, "the input {dims} has fewer than {ndims} dims");
    ensure!(mask.ndims() == ndims, AF_ERR_SIZE, "the window {mask} does not have {ndims} dims");
    dtypes::allow(input, FILTERED_DTYPES)
}

fn in_planes(extreme: Extreme, input: &Array, mask: &Array) -> Result<Array> {
    let dims @ Dims([rows, columns, ..]) = mask.dims();
    check(input, dims, 2)?;
    if input.dtype() == DType::Bool && rows > MAX_UNTURNED_MASK {
        ensure!(rows == columns, AF_ERR_SIZE, "for b8, a mask as long as {dims} must be square");
        let turned = mask.flip(Dim(0).axis())?.flip(Dim(1).axis())?;
        return extreme.under(input, &Mask::read(&turned, DType::Bool)?, None);
    }
    extreme.under(input, &Mask::read(mask, input.dtype())?, Some(extreme.border_in_planes()))
}

fn in_squares(
    extreme: Extreme,
    input: &Array,
    side: usize,
    border: af_border_type,
) -> Result<Array> {
    ensure!(border == AF_PAD_ZERO, AF_ERR_ARG, "the border must be AF_PAD_ZERO");
    check(input, Dims([1, side, 1, 1]), 2)?;
    // A window that passes both edges from every pixel gains nothing by growing.
    let [rows, columns, ..] = input.dims().0.map(|len| side.min(2 * len + 1));
    let mask = Mask::full(Dims([rows, columns, 1, 1]));
    extreme.under(input, &mask, Some(extreme.border_in_planes()))
}

#[derive(Clone, Copy, PartialEq)]
enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    fn border_in_planes(self) -> af_border_type {
        if self == Self::Least { AF_PAD_CLAMP_TO_EDGE } else { AF_PAD_ZERO }
    }

    fn of(self, a: Array, b: Array) -> Array {
        if self == Self::Least { a.minimum(b) } else { a.maximum(b) }
    }

    /// The value that changes no extreme.
    fn neutral(self, dtype: DType) -> Array {
        match (self, dtype) {
            (_, DType::Bool) => Array::scalar(self == Self::Least),
            (Self::Least, _) => Array::scalar(f32::INFINITY).cast(dtype),
            (Self::Greatest, _) => Array::scalar(f32::NEG_INFINITY).cast(dtype),
        }
    }

    /// NaN is skipped. With no `border`, so is all that lies outside the image.
    fn under(self, image: &Array, mask: &Mask, border: Option<af_border_type>) -> Result<Array> {
        let (dims, neutral) = (image.dims(), self.neutral(image.dtype()));
        let (before, after) =
            (mask.dims.0.map(|len| len / 2), mask.dims.0.map(|len| (len - 1) / 2));
        let mut wide = padded(image, before, after, border.unwrap_or(AF_PAD_ZERO))?;
        if border.is_none() {
            let [d0, d1, d2, d3] = Dim::ALL.map(|dim| before[dim.0]..before[dim.0] + dims[dim]);
            wide = neutral.broadcast_to(wide.shape())?;
            wide.assign(s![d3, d2, d1, d0], image)?;
        }
        if image.dtype().is_float() {
            wide = wide.is_nan().select(&neutral, &wide);
        }

        let (mut known, mut result) = (HashMap::from([([1; RANK], wide)]), None);
        for &Cuboid { start, lengths } in &mask.boxes {
            let of_box = part(&self.over_boxes(lengths, &mut known)?, start, dims)?;
            result = result.into_iter().chain([of_box]).reduce(|a, b| self.of(a, b));
        }
        result.map_or_else(|| Ok(neutral.broadcast_to(dims.shape())?), Ok)
    }

    /// The extreme over each box of these lengths that fits the padded image. Some are `known`, by their lengths.
    fn over_boxes(
        self,
        lengths: [usize; RANK],
        known: &mut HashMap<[usize; RANK], Array>,
    ) -> Result<Array> {
        if let Some(extremes) = known.get(&lengths) {
            return Ok(extremes.clone());
        }
        // Lengths that are powers of two are the likeliest to be shared, so they are halved last.
        let is_odd_size = |dim: &usize| !lengths[*dim].is_power_of_two();
        let dim = (0..RANK).rfind(is_odd_size).or((0..RANK).rfind(|&dim| lengths[dim] > 1));
        let dim = dim.expect("single pixels are known");
        let (mut half, mut shift) = (lengths, [0; RANK]);
        half[dim] = lengths[dim].next_power_of_two() / 2;
        shift[dim] = lengths[dim] - half[dim];

        let halves = self.over_boxes(half, known)?;
        let dims = halves.dims().with(Dim(dim), halves.dims().0[dim] - shift[dim]);
        let extremes = self.of(part(&halves, [0; RANK], dims)?, part(&halves, shift, dims)?);
        known.insert(lengths, extremes.clone());
        Ok(extremes)
    }
}
