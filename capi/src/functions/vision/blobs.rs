//! The difference of Gaussians, which brings out blobs of some size.

use arrayfuse::Mode;

use crate::functions::{
    image::filters::{check_pixels, gaussian, working_dtype},
    prelude::*,
};

const MAX_RADIUS: c_int = 1 << 20;

export! {
    fn af_dog(input: Array, radius1: c_int, radius2: c_int) -> (out: Array) {
        let dims = input.dims();
        ensure!(matches!(dims.ndims(), 2 | 3), AF_ERR_ARG, "{dims} does not have two or three dims");
        check_pixels(&input)?;
        let image = input.cast(working_dtype(&input));
        Ok(smoothed(&image, radius1)? - smoothed(&image, radius2)?)
    }
}

fn smoothed(image: &Array, radius: c_int) -> Result<Array> {
    ensure!(
        (0..=MAX_RADIUS).contains(&radius),
        AF_ERR_SIZE,
        "the radius {radius} is not between 0 and {MAX_RADIUS}"
    );
    let weights = gaussian(2 * radius as usize + 1, radius.into(), 0.0)?.cast(image.dtype());
    Ok(image.convolve(&weights, Mode::Same)?.convolve(weights.unsqueeze(1)?, Mode::Same)?)
}
