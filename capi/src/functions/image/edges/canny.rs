//! Canny's edge detector: the ridges of a smoothed image's slope, followed from where they are high.

use arrayfuse::{Keep, s};

use super::sobel;
use crate::{
    functions::{image::regions::seeded_regions, prelude::*},
    rules::{
        borders::Neighbours,
        filters::{blurred, check_image, check_pixels, inside},
    },
};

/// ArrayFire's smoothing weights.
const WEIGHTS: [f32; 5] = [0.11021, 0.23691, 0.30576, 0.23691, 0.11021];
/// Otsu's method has a bin for each whole slope, unless that makes fewer than 2 or more than this.
const MAX_BINS: f32 = 1_048_576.0;
/// It then has this many.
const OTHER_BINS: f32 = 256.0;

export! {
    fn af_canny(input: Array, method: af_canny_threshold, low: f32, high: f32, sobel_size: c_uint, is_fast: bool) -> (out: Array) {
        check_image(&input)?;
        let dims = input.dims();
        ensure!(dims[Dim(0)] >= 5 && dims[Dim(1)] >= 5, AF_ERR_SIZE, "{dims} is smaller than 5 by 5");
        sobel::check_size(sobel_size)?;
        check_pixels(&input)?;
        dtypes::refuse(&input, &[DType::Bool])?;
        ensure!(method <= AF_CANNY_THRESHOLD_AUTO_OTSU, AF_ERR_ARG, "{method} is no af_canny_threshold");

        let ridges = ridges(&blurred(&input.cast(DType::F32), &Array::from(WEIGHTS))?, is_fast)?;
        let (is_weak, is_strong) = if method == AF_CANNY_THRESHOLD_MANUAL {
            let shares = &ridges / ridges.max(..)?;
            (shares.greater_equal(low), shares.greater_equal(high))
        } else {
            let high = otsu_thresholds(&ridges)?;
            (ridges.greater_equal(&high * low), ridges.greater_equal(high))
        };
        // Every pixel reaches a threshold of 0, which is Otsu's for an image with no noise.
        seeded_regions(&(ridges.greater(0) & (is_weak | &is_strong)), &is_strong)
    }
}

/// The slope where it is greater than one pixel uphill and one downhill, and elsewhere 0. The slope
/// at those two places is interpolated between a neighbour at a side and one at a corner.
fn ridges(image: &Array, is_fast: bool) -> Result<Array> {
    let (along0, along1) = sobel::derivatives(image)?;
    let (size0, size1) = (along0.abs(), along1.abs());
    let slope = if is_fast { &size0 + &size1 } else { (along0.square() + along1.square()).sqrt() };

    let follows_dim0 = size0.greater_equal(&size1);
    let signs_agree = along0.greater_equal(0).equal(along1.greater_equal(0));
    let lean = size0.minimum(&size1) / size0.maximum(&size1);
    let around = Neighbours::new(&slope, 1, AF_PAD_ZERO)?;
    let mut is_ridge = inside(image.dims(), 1, 1)?.broadcast_to(image.shape())?;
    for way in [1, -1] {
        let way1 = signs_agree.select(around.at(0, way)?, around.at(0, -way)?);
        let side = follows_dim0.select(around.at(way, 0)?, way1);
        let corner = signs_agree.select(around.at(way, way)?, around.at(way, -way)?);
        is_ridge &= slope.greater((1 - &lean) * side + &lean * corner);
    }
    Ok(is_ridge.select(slope, 0))
}

/// For each image, the value that splits its histogram into the two most different classes. The
/// bins are the same for the whole batch.
fn otsu_thresholds(values: &Array) -> Result<Array> {
    let greatest = values.max(..)?.item::<f32>()?;
    let [len0, len1, len2, len3] = values.dims().0;
    let has_whole_bins = (2.0..=MAX_BINS).contains(&greatest);
    let bins = if has_whole_bins { greatest.floor() } else { OTHER_BINS };
    let (width, bins, images) = (greatest / bins, bins as usize, len2 * len3);

    let bin =
        (values / width).cast(DType::I64).clamp(0, bins - 1).reshape([images, len0 * len1])?;
    let first_bin = Array::arange(images, DType::I64)?.unsqueeze(1)? * bins;
    let all_bins = Dims::limited([bins, images, 1, 1])?.elements();
    let counts = (bin + first_bin).bincount(all_bins)?.reshape([images, bins])?;
    let moments = &counts * Array::arange(bins, DType::I64)?;

    // Exact sums leave the splits within a run of empty bins equal, and the first of those is taken.
    let classes = |terms: &Array| -> Result<[Array; 2]> {
        let below = terms.cumsum(1)?.slice(s![.., ..-1])?;
        Ok([below.cast(DType::F64), (terms.sum(Keep(1))? - below).cast(DType::F64)])
    };
    let ([below, above], [moment_below, moment_above]) = (classes(&counts)?, classes(&moments)?);
    let variance = (moment_below / &below - moment_above / &above).square() * below * above;
    let best = variance.is_nan().select(0, &variance).argmax(1)?.cast(DType::F32);
    (if has_whole_bins { best } else { (best + 1) * width }).with_dims(Dims([1, 1, len2, len3]))
}
