//! Sobel's operator.

use arrayfuse::Pad;

use crate::{
    functions::prelude::*,
    rules::{
        borders::part,
        filters::{check_image, check_pixels, numbers},
    },
};

export! {
    fn af_sobel_operator(input: Stored, size: c_uint) -> (along_dim0: Array, along_dim1: Array) {
        check_size(size)?;
        let input = numbers(&input);
        check_image(&input)?;
        check_pixels(&input)?;
        derivatives(&input)
    }
}

pub(super) fn check_size(size: c_uint) -> Result<()> {
    ensure!(size == 3, AF_ERR_ARG, "Sobel's window must have a size of 3, not {size}");
    Ok(())
}

/// Along dims 0 and 1, with the image mirrored about its outermost pixels. Integers give `I32`.
pub(super) fn derivatives(image: &Array) -> Result<(Array, Array)> {
    let dtype = if image.dtype().is_float() { image.dtype() } else { DType::I32 };
    let padded = image.pad(&[(0, 0), (0, 0), (1, 1), (1, 1)], Pad::Reflect)?;
    let derivative = |dim| -> Result<Array> {
        let at = |along, aside| -> Result<Array> {
            let start = if dim == 0 { [along, aside, 0, 0] } else { [aside, along, 0, 0] };
            Ok(part(&padded, start, image.dims())?.cast(dtype))
        };
        Ok(at(2, 0)? + at(2, 2)? - (at(0, 0)? + at(0, 2)?) + (at(2, 1)? - at(0, 1)?) * 2)
    };
    Ok((derivative(0)?, derivative(1)?))
}
