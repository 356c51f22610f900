//! The difference of Gaussians, which brings out blobs of some size.

use arrayfuse::{Mode, s};

use crate::{
    functions::prelude::*,
    rules::filters::{check_pixels, gaussian, numbers, working_dtype},
};

const MAX_RADIUS: c_int = 1 << 20;

export! {
    fn af_dog(input: Stored, radius1: c_int, radius2: c_int) -> (out: Array) {
        let input = numbers(&input);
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
    let radius = radius as usize;
    let weights = gaussian(2 * radius + 1, radius as f64, 0.0)?.cast(image.dtype());
    // The weights that lie further out than the image is long meet only zeros.
    let along = |dim| {
        let reach = radius.min(image.dims()[dim] - 1);
        weights.slice(s![radius - reach..=radius + reach])
    };
    let down = image.convolve(along(Dim(0))?, Mode::Same)?;
    Ok(down.convolve(along(Dim(1))?.unsqueeze(1)?, Mode::Same)?)
}
