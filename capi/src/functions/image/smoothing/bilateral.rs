//! The bilateral filter: a mean that weights each neighbour by its distance and by its likeness.

use crate::{
    functions::prelude::*,
    rules::{
        borders::Neighbours,
        filters::{check_image, check_pixels, numbers, sum_over, window, working_dtype},
    },
};

/// ArrayFire takes any greater spatial sigma as this.
const MAX_SIGMA: f32 = 11.5;

export! {
    /// As in ArrayFire, each channel is filtered alone, whatever `is_color` says.
    fn af_bilateral(input: Stored, spatial_sigma: f32, chromatic_sigma: f32, _is_color: bool) -> (out: Array) {
        let input = numbers(&input);
        check_image(&input)?;
        check_pixels(&input)?;
        let spatial_sigma = spatial_sigma.clamp(0.0, MAX_SIGMA);
        let radius = ((spatial_sigma * 1.5) as usize).max(1);
        let (by_distance, by_contrast) = (decay(spatial_sigma), decay(chromatic_sigma));

        let image = input.cast(working_dtype(&input));
        let around = Neighbours::new(&image, radius, AF_PAD_CLAMP_TO_EDGE)?;
        let sums = sum_over(window([radius; 2]), vec![image.zeros_like(); 2], |[step0, step1]| {
            let neighbour = around.at(step0, step1)?;
            let of_distance = (step0 * step0 + step1 * step1) as f64 * by_distance;
            let weight = ((&image - &neighbour).square() * by_contrast + of_distance).exp();
            Ok(vec![neighbour * &weight, weight])
        })?;
        Ok(&sums[0] / &sums[1])
    }
}

/// The factor of a squared difference in a Gaussian's exponent. It is finite even if `sigma` is not
/// positive, so that a pixel still has a weight of 1 in its own mean.
fn decay(sigma: f32) -> f64 {
    (-0.5 / f64::from(sigma.max(0.0).powi(2))).max(f32::MIN.into())
}
