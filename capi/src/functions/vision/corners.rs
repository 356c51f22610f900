//! Corner detectors. Each gives every pixel a score, and lists some of the pixels.

use arrayfuse::s;

use crate::{
    functions::{features::Features, prelude::*},
    rules::{
        borders::Neighbours,
        filters::{
            blurred, check_pixels, gaussian, inside, numbers, sum_over, window, working_dtype,
        },
        order::ranking,
    },
};

/// The steps to the pixels of FAST's circle, in order around it.
#[rustfmt::skip]
const CIRCLE: [[isize; 2]; 16] = [
    [-3, 0], [-3, 1], [-2, 2], [-1, 3], [0, 3], [1, 3], [2, 2], [3, 1],
    [3, 0], [3, -1], [2, -2], [1, -3], [0, -3], [-1, -3], [-2, -2], [-3, -1],
];
const CIRCLE_RADIUS: usize = 3;

export! {
    fn af_fast(input: Stored, threshold: f32, arc_length: c_uint, non_max: bool, feature_ratio: f32, edge: c_uint) -> (out: Features) {
        let input = numbers(&input);
        let (dims, edge) = (input.dims(), edge as usize);
        check_margin(dims, edge)?;
        ensure!(threshold > 0.0, AF_ERR_ARG, "the threshold {threshold} is not positive");
        ensure!((9..=16).contains(&arc_length), AF_ERR_ARG, "the arc length {arc_length} is not between 9 and 16");
        let most = share_of_pixels(dims, feature_ratio)?.ceil() as usize;
        check_matrix(dims, AF_ERR_SIZE)?;
        check_pixels(&input)?;

        let (has_arc, scores) = arcs(&input.cast(DType::F32), threshold, arc_length)?;
        let margin = edge.max(CIRCLE_RADIUS);
        let is_corner = has_arc & inside(dims, margin, margin)?;
        let scores = is_corner.select(scores, 0);
        arrayfuse::eval(&[&is_corner, &scores])?;
        // These are listed row by row, and the limit applies before any is suppressed.
        let mut found = first(&is_corner.t(), most)?;
        if non_max && !found.is_empty() {
            let order = Array::arange(input.len(), DType::I64)?.reshape(scores.t().shape())?.t();
            let scores = order.less_equal(found.slice(s![-1])?).select(&scores, 0);
            let is_peak = peaks(&scores)? & inside(dims, edge + 2, edge + 1)?;
            found = first(&is_peak.t(), most)?;
        }
        let cols = dims[Dim(1)];
        let (x, y) = (&found % cols, &found / cols);
        Features::of_pixels(&x, &y, &scores.flatten().gather(&(&x * dims[Dim(0)] + &y), 0)?)
    }

    fn af_harris(input: Array, max_corners: c_uint, min_response: f32, sigma: f32, block_size: c_uint, k: f32) -> (out: Features) {
        let (dims, max_corners) = (input.dims(), max_corners as usize);
        check_matrix(dims, AF_ERR_SIZE)?;
        ensure!(max_corners > 0 || min_response > 0.0, AF_ERR_ARG, "max_corners or min_response must be positive");
        ensure!(k >= 0.01, AF_ERR_ARG, "k is {k}, not 0.01 or more");
        ensure!(block_size > 2 || (0.5..=5.0).contains(&sigma), AF_ERR_ARG, "sigma is {sigma}, not between 0.5 and 5");
        ensure!(block_size <= 32, AF_ERR_ARG, "the block size {block_size} is over 32");
        let len = if block_size > 0 { block_size as usize } else { ((6.0 * sigma) as usize - 1) | 1 };
        check_margin(dims, len / 2)?;
        dtypes::allow(&input, &[DType::F32, DType::F64])?;

        let weights = match sigma < 0.5 {
            true => Array::full([len], 1.0 / len as f64)?,
            false => gaussian(len, ((len - 1) / 2) as f64, sigma.into())?,
        };
        let weights = weights.cast(input.dtype());
        weights.eval()?;
        let scores = harris_responses(&input, &weights, k)?;
        let least = if max_corners > 0 { 0.0 } else { min_response };
        let margin = len / 2 + 2;
        let is_corner = peaks(&scores)? & scores.greater_equal(least) & inside(dims, margin, margin)?;
        let mut found = first(&is_corner, share_of_pixels(dims, 0.2)? as usize)?;
        let scores_of = |found: &Array| scores.flatten().gather(found, 0);
        if (1..found.len()).contains(&max_corners) {
            let order = ranking(&scores_of(&found)?.cast(DType::F32).as_column()?, Dim(0), false)?;
            found = found.gather(&order.flatten().slice(s![..max_corners])?, 0)?;
        }
        let rows = dims[Dim(0)];
        Features::of_pixels(&(&found / rows), &(&found % rows), &scores_of(&found)?)
    }

    /// Unlike the other detectors, this one has x along dim 0.
    fn af_susan(input: Stored, radius: c_uint, diff_threshold: f32, geom_threshold: f32, feature_ratio: f32, edge: c_uint) -> (out: Features) {
        let input = numbers(&input);
        let (dims, radius, edge) = (input.dims(), radius as usize, edge as usize);
        check_matrix(dims, AF_ERR_ARG)?;
        ensure!(radius <= edge.min(9), AF_ERR_ARG, "the radius {radius} is over 9, or over the edge {edge}");
        ensure!(diff_threshold > 0.0 && geom_threshold > 0.0, AF_ERR_ARG, "both thresholds must be positive");
        let most = share_of_pixels(dims, feature_ratio)? as usize;
        check_margin(dims, edge)?;
        check_pixels(&input)?;

        let area = similar_area(&input.cast(working_dtype(&input)), radius, diff_threshold)?;
        let mut scores = area.less(geom_threshold).select(f64::from(geom_threshold) - &area, 0);
        if !input.dtype().is_float() {
            scores = scores.trunc();
        }
        scores.eval()?;
        let found = first(&(peaks(&scores)? & inside(dims, edge + 1, edge + 1)?), most)?;
        let rows = dims[Dim(0)];
        Features::of_pixels(&(&found % rows), &(&found / rows), &scores.flatten().gather(&found, 0)?)
    }
}

fn check_matrix(dims: Dims, code: af_err) -> Result<()> {
    ensure!(dims.ndims() == 2, code, "{dims} is not one grey image");
    Ok(())
}

fn check_margin(dims: Dims, margin: usize) -> Result<()> {
    let longest = dims[Dim(0)].max(dims[Dim(1)]);
    ensure!(longest > 2 * margin, AF_ERR_ARG, "{dims} has no pixel within a margin of {margin}");
    Ok(())
}

fn share_of_pixels(dims: Dims, ratio: f32) -> Result<f32> {
    ensure!(ratio > 0.0 && ratio <= 1.0, AF_ERR_ARG, "the feature ratio {ratio} is not in (0, 1]");
    Ok(dims.elements() as f32 * ratio)
}

/// Where a score is greater than all eight around it.
fn peaks(scores: &Array) -> Result<Array> {
    let around = Neighbours::new(scores, 1, AF_PAD_ZERO)?;
    let mut greatest = around.at(1, 1)?;
    for [step0, step1] in window([1, 1]).filter(|steps| !matches!(steps, [0, 0] | [1, 1])) {
        greatest = greatest.maximum(around.at(step0, step1)?);
    }
    Ok(scores.greater(greatest))
}

/// The positions of up to `most` true elements.
fn first(mask: &Array, most: usize) -> Result<Array> {
    let all = mask.nonzero()?;
    Ok(all.slice(s![..most.min(all.len())])?)
}

/// Whether `length` pixels in a row on the circle are all brighter than its centre by `threshold`, or
/// all darker; and the greater of the two kinds' total excesses.
fn arcs(image: &Array, threshold: f32, length: c_uint) -> Result<(Array, Array)> {
    let around = Neighbours::new(image, CIRCLE_RADIUS, AF_PAD_ZERO)?;
    let of_kind = |stands_out: &dyn Fn(&Array) -> Array| -> Result<(Array, Array)> {
        let (mut bits, mut score) = (Array::zeros(image.shape(), DType::U32)?, image.zeros_like());
        for (place, [step0, step1]) in CIRCLE.into_iter().enumerate() {
            let pixel = around.at(step0, step1)?;
            let counts = stands_out(&pixel);
            // The word holds the circle twice, so that any arc is a run of bits.
            bits |= counts.select(0x1_0001u32 << place, 0u32);
            score += counts.select((pixel - image).abs() - threshold, 0);
        }
        let runs =
            [1, 2, 4, length - 8].into_iter().fold(bits, |runs, more| &runs & (&runs >> more));
        Ok((runs.not_equal(0), score))
    };
    let bright = of_kind(&|pixel| pixel.greater(image + threshold))?;
    let dark = of_kind(&|pixel| pixel.less(image - threshold))?;
    Ok((bright.0 | dark.0, bright.1.maximum(dark.1)))
}

/// The determinant of the structure tensor, less `k` times its squared trace.
fn harris_responses(image: &Array, weights: &Array, k: f32) -> Result<Array> {
    let (along0, along1) = (image.gradient(Dim(0).axis())?, image.gradient(Dim(1).axis())?);
    let mean = |a: &Array, b: &Array| blurred(&(a * b), weights);
    let (first, second) = (mean(&along0, &along0)?, mean(&along1, &along1)?);
    let determinant = &first * &second - mean(&along0, &along1)?.square();
    let responses = determinant - (first + second).square() * k;
    responses.eval()?;
    Ok(responses)
}

/// How many pixels of the disc around each are like it. One that differs by `threshold` counts 1/e.
fn similar_area(image: &Array, radius: usize, threshold: f32) -> Result<Array> {
    let around = Neighbours::new(image, radius, AF_PAD_ZERO)?;
    let disc = window([radius; 2]).filter(|[a, b]| ((a * a + b * b) as usize) < radius * radius);
    // ArrayFire adds them row by row, and rounding decides between equal scores.
    let mut sums =
        sum_over(disc, vec![Array::zeros(image.shape(), DType::F32)?], |[step1, step0]| {
            let squared =
                ((around.at(step0, step1)? - image) / threshold).cast(DType::F32).square();
            Ok(vec![(-(squared.square() * squared)).exp()])
        })?;
    Ok(sums.remove(0))
}
