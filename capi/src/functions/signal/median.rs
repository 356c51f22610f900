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
    let (input, size) = (input.into_operand(), &[side; 2][..ndims]);
    dtypes::allow(&input, FILTERED_DTYPES)?;
    let upper = input.median_filter(size, mode)?;
    if side % 2 == 1 {
        return Ok(upper.into());
    }
    let lower = input.rank_filter(size.iter().product::<usize>() / 2 - 1, size, mode)?;
    // The mean of two integers is truncated, and their sum must not wrap.
    let wide = match input.dtype() {
        float if float.is_float() => float,
        DType::I32 | DType::U32 => DType::I64,
        _ => DType::I32,
    };
    Ok(((lower.cast(wide) + upper.cast(wide)) / 2).cast(input.dtype()).into())
}
