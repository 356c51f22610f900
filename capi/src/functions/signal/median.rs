//! Median filters.

use arrayfuse::Pad;

use crate::{
    functions::prelude::*,
    rules::borders::{FILTERED_DTYPES, square_window},
};

export! {
    fn af_medfilt(input: Stored, length: dim_t, width: dim_t, border: af_border_type) -> (out: Stored) {
        in_squares(input, square_window(length, width)?, border)
    }

    fn af_medfilt2(input: Stored, length: dim_t, width: dim_t, border: af_border_type) -> (out: Stored) {
        in_squares(input, square_window(length, width)?, border)
    }

    fn af_medfilt1(input: Stored, width: dim_t, border: af_border_type) -> (out: Stored) {
        medians(input, square_window(width, width)?, 1, border)
    }
}

/// A single column takes a window of one dim.
fn in_squares(input: Stored, side: usize, border: af_border_type) -> Result<Stored> {
    let dims = input.array.dims();
    let is_column = dims.is_vector() && dims.ndims() == 1;
    medians(input, side, if is_column { 1 } else { 2 }, border)
}

/// The window has `side` places along each of the first `ndims` dims.
fn medians(input: Stored, side: usize, ndims: usize, border: af_border_type) -> Result<Stored> {
    let mode = match border {
        AF_PAD_ZERO => Pad::Zero,
        // Here, unlike elsewhere, ArrayFire does not repeat the element at the edge.
        AF_PAD_SYM => Pad::Reflect,
        _ => fail!(AF_ERR_ARG, "the border must be AF_PAD_ZERO or AF_PAD_SYM"),
    };
    let dims = input.array.dims();
    ensure!(dims.ndims() >= ndims, AF_ERR_SIZE, "the input {dims} has fewer than {ndims} dims");
    if side == 1 {
        return Ok(input);
    }
    dtypes::allow(&input.array, FILTERED_DTYPES)?;
    // The elements of b8 are ordered as signed bytes, which they keep.
    let dtype = if input.dtype() == DType::Bool { DType::I8 } else { input.dtype() };
    let medians = of_windows(&input.array.cast(dtype), &[side; 2][..ndims], mode)?;
    Ok(input.with(medians.cast(input.array.dtype())))
}

/// The median of an even count is the mean of the middle two, which is truncated for integers.
fn of_windows(input: &Array, size: &[usize], mode: Pad) -> Result<Array> {
    let upper = input.median_filter(size, mode)?;
    let count: usize = size.iter().product();
    if count % 2 == 1 {
        return Ok(upper);
    }
    let lower = input.rank_filter(count / 2 - 1, size, mode)?;
    // The sum of two integers must not wrap.
    let wide = match input.dtype() {
        float if float.is_float() => float,
        DType::I32 | DType::U32 => DType::I64,
        _ => DType::I32,
    };
    Ok(((lower.cast(wide) + upper.cast(wide)) / 2).cast(input.dtype()))
}
