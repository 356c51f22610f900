//! The projective map between two sets of points, some of which are paired wrongly.
//!
//! Four random pairs fix a map. Many such maps are made at once, and each is judged by all the pairs.

use arrayfuse::{Keep, linalg, s};

use crate::functions::{prelude::*, random::default_engine};

/// ArrayFire draws samples in multiples of this, and here so many are tried at once.
const BATCH: usize = 256;
/// No more samples than this are tried.
const MAX_SAMPLES: usize = 1 << 20;
/// How sure RANSAC must be of having drawn four right pairs, before it stops.
const CONFIDENCE: f32 = 0.99;
/// The least median of squares takes this many samples, which give that confidence if 60% of the pairs are right.
const LMEDS_SAMPLES: usize = 33;

export! {
    fn af_homography(x_src: Array, y_src: Array, x_dst: Array, y_dst: Array, method: af_homography_type, inlier_threshold: f32, iterations: c_uint, dtype: af_dtype) -> (map: Array, inliers: c_int) {
        let coordinates = [x_src, y_src, x_dst, y_dst];
        coordinates.iter().try_for_each(|values| dtypes::allow(values, &[DType::F32]))?;
        let lengths = coordinates.each_ref().map(|values| if values.is_empty() { 0 } else { values.dims()[Dim(0)] });
        let [count, ..] = lengths;
        ensure!(
            count > 0 && lengths[1] == count && lengths[2] >= count && lengths[3] == lengths[2],
            AF_ERR_ARG,
            "the numbers of coordinates, {lengths:?}, differ or are 0"
        );
        ensure!(inlier_threshold >= 0.1, AF_ERR_ARG, "the inlier threshold {inlier_threshold} is not 0.1 or more");
        ensure!(iterations > 0, AF_ERR_ARG, "there must be at least one iteration");
        ensure!(method <= AF_HOMOGRAPHY_LMEDS, AF_ERR_ARG, "{method} is no af_homography_type");
        let dtype = dtypes::from_code(dtype)?;
        if !matches!(dtype, DType::F32 | DType::F64) {
            return Err(dtypes::unsupported(dtype));
        }

        let iterations = iterations as usize;
        let dims = Dims([4, iterations.next_multiple_of(BATCH), 1, 1]);
        let draws = default_engine()?.uniform(dims, DType::F32)?;
        let samples = (draws.slice(s![0, 0])? * count as f32).cast(DType::I64).clamp(0, count - 1);
        let [x_src, y_src, x_dst, y_dst] = &coordinates;
        let pairs = Pairs { from: points(x_src, y_src, count)?, to: points(x_dst, y_dst, count)?, count };
        let best = match method {
            _ if count < 4 => None,
            AF_HOMOGRAPHY_RANSAC => pairs.ransac(&samples, iterations.min(MAX_SAMPLES), inlier_threshold)?,
            _ => pairs.least_median(&samples.slice(s![..iterations.min(LMEDS_SAMPLES)])?)?,
        };
        let Some((map, inliers)) = best else { return Ok((Array::zeros([1, 1, 3, 3], dtype)?, 0)) };
        let (last, norm) = (map.slice(s![2, 2])?, map.norm(..)?);
        let unit = last.abs().greater(&norm * 1e-12).select(last, norm);
        Ok(((map / unit).cast(dtype).with_dims(Dims([3, 3, 1, 1]))?, inliers as c_int))
    }
}

/// The rows `(x, y, 1)`.
fn points(x: &Array, y: &Array, count: usize) -> Result<Array> {
    let (x, y) = (x.flatten().slice(s![..count])?, y.flatten().slice(s![..count])?);
    let ones = x.ones_like();
    Ok(Array::stack(&[x, y, ones], 1)?.cast(DType::F64))
}

struct Pairs {
    from: Array,
    to: Array,
    count: usize,
}

impl Pairs {
    /// The first map with the most inliers, and their number. The more of them a map has, the fewer
    /// samples are tried after it.
    fn ransac(
        &self,
        samples: &Array,
        mut needed: usize,
        threshold: f32,
    ) -> Result<Option<(Array, i64)>> {
        let (mut best, mut most, mut tried) = (None, 0, 0);
        while tried < needed {
            let maps = self.maps(&samples.slice(s![tried..tried + BATCH])?)?;
            let is_inlier = self.squared_errors(&maps)?.less(threshold * threshold);
            for inliers in is_inlier.count_nonzero(1)?.to_vec::<i64>()? {
                if inliers > most && tried < needed {
                    (best, most) = (Some(maps.slice(s![tried % BATCH])?), inliers);
                    needed = needed.min(samples_needed(inliers as f32 / self.count as f32));
                }
                tried += 1;
            }
        }
        Ok(best.map(|map| (map, most)))
    }

    /// The map with the least median error, and the number of pairs that are no outliers beside that.
    fn least_median(&self, samples: &Array) -> Result<Option<(Array, i64)>> {
        let maps = self.maps(samples)?;
        let squared = self.squared_errors(&maps)?;
        let medians = squared.is_nan().select(f64::INFINITY, &squared).sqrt().median(1)?;
        let medians = medians.to_vec::<f64>()?.into_iter().enumerate();
        let least =
            medians.filter(|(_, median)| median.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((best, median)) = least else { return Ok(None) };
        // This is ArrayFire's form of Rousseeuw's estimate of the noise.
        let noise = (1.4826 * (1.0 + 5.0 / (self.count - 4) as f64) * median.sqrt()).max(1e-6);
        let is_inlier = squared.slice(s![best])?.less_equal((2.5 * noise).powi(2));
        Ok(Some((maps.slice(s![best])?, is_inlier.count_nonzero(..)?.item()?)))
    }

    /// For each row of four indices, the matrix that maps those points to their partners. It is NaN
    /// if one is repeated, or if three lie on a line.
    fn maps(&self, samples: &Array) -> Result<Array> {
        let (from, to) = (Frame::new(&self.from, samples)?, Frame::new(&self.to, samples)?);
        let scales = &to.fourth / &from.fourth;
        let terms = (to.corners * scales).unsqueeze(3)? * from.sides.unsqueeze(2)?;
        let maps = (from.is_sound & to.is_sound).select(terms.sum(1)?, f64::NAN);
        maps.eval()?;
        Ok(maps)
    }

    /// For each map and pair, the squared distance from the mapped point to its partner.
    fn squared_errors(&self, maps: &Array) -> Result<Array> {
        let mapped = |row: usize| maps.slice(s![.., row])?.matmul(&self.from.t());
        let depth = mapped(2)?;
        let miss = |axis: usize| -> Result<Array> {
            Ok((mapped(axis)? / &depth - self.to.slice(s![.., axis])?).square())
        };
        Ok(miss(0)? + miss(1)?)
    }
}

/// Four points for each sample, of which the first three are taken as a basis.
struct Frame {
    corners: Array,
    /// The line that is opposite each corner. These are the rows of the basis's inverse, up to a factor.
    sides: Array,
    /// The fourth point's coordinates in the basis, up to the same factor.
    fourth: Array,
    /// Whether no three of the points lie on a line.
    is_sound: Array,
}

impl Frame {
    fn new(points: &Array, samples: &Array) -> Result<Self> {
        let points = points.gather(samples, 0)?;
        let corners = points.slice(s![.., ..3])?;
        let sides = linalg::cross(corners.roll(-1, 1)?, corners.roll(-2, 1)?)?;
        // Measured from a point of the side itself, a repeated point's distance is exactly 0.
        let distances = |point: Array| -> Result<Array> {
            Ok(((point - corners.roll(-1, 1)?) * &sides).sum(Keep(2))?)
        };
        let fourth = distances(points.slice(s![.., 3..])?)?;
        let is_sound = (&fourth * distances(corners.clone())?).not_equal(0).all(Keep(1))?;
        Ok(Self { corners, sides, fourth, is_sound })
    }
}

/// How many samples it takes to have drawn four right pairs, if this share of the pairs is right.
fn samples_needed(share: f32) -> usize {
    ((1.0 - CONFIDENCE).ln() / (-share.powi(4)).ln_1p()).round() as usize
}
