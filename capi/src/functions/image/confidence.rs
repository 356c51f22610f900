//! A region that grows from seeds, over the pixels within a confidence interval of its mean.

use arrayfuse::s;

use super::regions::seeded_regions;
use crate::functions::prelude::*;

/// A range of values, or a variance, below this counts as none.
const NEGLIGIBLE: f64 = 1e-6;

export! {
    /// As in ArrayFire, a negative count of iterations stands for a vast one.
    fn af_confidence_cc(
        input: Array,
        seed_x: Array,
        seed_y: Array,
        radius: c_uint,
        multiplier: c_uint,
        iterations: c_int,
        segmented_value: f64,
    ) -> (out: Array) {
        use DType::*;
        let (dims, x, y) = (input.dims(), seed_x.dims(), seed_y.dims());
        ensure!((1..=2).contains(&dims.ndims()), AF_ERR_ARG, "{dims} is not one image");
        ensure!(x.ndims() == 1 && x == y, AF_ERR_ARG, "the seeds {x} and {y} are not equal columns");
        dtypes::allow(&input, &[F32, U32, U16, U8])?;
        let seeds = Seeds::within(dims, [&seed_x, &seed_y])?;
        let growth = Growth::new(&input, seeds.cover(0)?.cast(Bool), multiplier.into())?;
        let region = growth.region(seeds.cover(radius)?, iterations as c_uint as usize)?;
        Ok((region.cast(F32) * segmented_value as f32).cast(input.dtype()))
    }
}

/// The seeds that lie in an image.
struct Seeds {
    dims: Dims,
    /// Their positions along dims 0 and 1.
    positions: [Array; 2],
}

impl Seeds {
    fn within(dims: Dims, positions: [&Array; 2]) -> Result<Self> {
        let [x, y] = positions.map(|it| dtypes::convert(it, DType::I64).flatten());
        let is_below = |it: &Array, len: usize| it.greater_equal(0) & it.less(len);
        let is_inside = is_below(&x, dims.0[0]) & is_below(&y, dims.0[1]);
        Ok(Self { dims, positions: [x.filter(&is_inside)?, y.filter(&is_inside)?] })
    }

    /// For each pixel, the number of seeds that are at most `radius` away along both dims.
    fn cover(&self, radius: c_uint) -> Result<Array> {
        let Dims([rows, columns, ..]) = self.dims;
        let ends = |dim: usize| {
            let (centre, len) = (&self.positions[dim], self.dims.0[dim]);
            [((centre - radius).maximum(0), 1), ((centre + radius + 1).minimum(len), -1)]
        };
        // Running sums along both dims turn four marks at the corners into a square.
        let mut marks = Array::zeros([(columns + 1) * (rows + 1)], DType::I64)?;
        for (x, x_sign) in ends(0) {
            for (y, y_sign) in ends(1) {
                marks = marks.scatter_add(&(y * (rows + 1) + &x), x_sign * y_sign, 0)?;
            }
        }
        let counts = marks.reshape([columns + 1, rows + 1])?.cumsum(0)?.cumsum(1)?;
        counts.slice(s![..columns, ..rows])?.with_dims(self.dims)
    }
}

/// Grows a region from seeds, over the pixels that are like those of a sample.
struct Growth {
    /// The image, scaled to lie from 1 to 2.
    image: Array,
    is_seed: Array,
    /// The least and the greatest value at a seed.
    at_seeds: [f32; 2],
    multiplier: f64,
}

impl Growth {
    fn new(input: &Array, is_seed: Array, multiplier: f64) -> Result<Self> {
        let values = input.cast(DType::F32);
        let (low, high) = (values.min(..)?.item::<f32>()?, values.max(..)?.item::<f32>()?);
        let scale = if f64::from(high - low) < NEGLIGIBLE { 0.0 } else { (high - low).recip() };
        let image = (values - low) * scale + 1.0;
        let at_seeds = [
            is_seed.select(&image, f32::INFINITY).min(..)?.item()?,
            is_seed.select(&image, f32::NEG_INFINITY).max(..)?.item()?,
        ];
        Ok(Self { image, is_seed, at_seeds, multiplier })
    }

    /// The first sample has these `weights`, and each further one is the last region.
    fn region(&self, mut weights: Array, iterations: usize) -> Result<Array> {
        let mut intervals = Vec::new();
        loop {
            let (interval, is_uniform) = self.interval(&weights)?;
            if is_uniform || intervals.len() == iterations {
                return self.flood(interval);
            }
            // An interval decides the next, so once one returns, the last is known.
            if let Some(earlier) = intervals.iter().position(|&it| it == interval) {
                let period = intervals.len() - earlier;
                return self.flood(intervals[earlier + (iterations - earlier) % period]);
            }
            intervals.push(interval);
            weights = self.flood(interval)?;
        }
    }

    /// The values that are like a sample's or a seed's, and whether the sample is all one value.
    fn interval(&self, weights: &Array) -> Result<([f32; 2], bool)> {
        let (weights, image) = (weights.cast(DType::F64), self.image.cast(DType::F64));
        let sums =
            [weights.sum(..)?, (&weights * &image).sum(..)?, (weights * image.square()).sum(..)?];
        let [count, sum, squares] = Array::stack(&sums, 0)?.to_vec::<f64>()?[..] else {
            unreachable!("there are three sums")
        };
        let mean = sum / count;
        let variance =
            if count > 1.0 { ((squares - sum * mean) / (count - 1.0)).max(0.0) } else { 0.0 };
        let (reach, [least, greatest]) = (self.multiplier * variance.sqrt(), self.at_seeds);
        let interval = [((mean - reach) as f32).min(least), ((mean + reach) as f32).max(greatest)];
        Ok((interval, variance < NEGLIGIBLE))
    }

    fn flood(&self, [low, high]: [f32; 2]) -> Result<Array> {
        let is_alike = self.image.greater_equal(low) & self.image.less_equal(high);
        seeded_regions(&(is_alike | &self.is_seed), &self.is_seed)
    }
}
