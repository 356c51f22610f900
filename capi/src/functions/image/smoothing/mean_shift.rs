//! Mean shift: from each pixel, a walker moves to the mean place and colour of the pixels around it
//! that are like it, until it comes to rest. The pixel takes the walker's last colour.

use arrayfuse::{raw, s};

use crate::{
    functions::prelude::*,
    rules::{
        borders::padded,
        filters::{check_image, numbers, sum_over, window, working_dtype},
    },
};

/// A walker that has not come to rest after this many steps is going in circles.
const MAX_STEPS: c_uint = 1000;

export! {
    fn af_mean_shift(stored: Stored, spatial_sigma: f32, chromatic_sigma: f32, iterations: c_uint, is_color: bool) -> (out: Stored) {
        ensure!(spatial_sigma >= 0.0, AF_ERR_ARG, "the spatial sigma {spatial_sigma} is not 0 or more");
        ensure!(chromatic_sigma >= 0.0, AF_ERR_ARG, "the chromatic sigma {chromatic_sigma} is not 0 or more");
        ensure!(iterations > 0, AF_ERR_ARG, "there must be at least one iteration");
        let input = numbers(&stored);
        check_image(&input)?;
        let dims = input.dims();
        ensure!(!is_color || dims[Dim(2)] == 3, AF_ERR_SIZE, "{dims} does not have three channels");
        dtypes::refuse(&input, &[DType::F16, DType::C32, DType::C64])?;

        let channels = if is_color { 3 } else { 1 };
        let [len0, len1, ..] = dims.0;
        let dims = Dims([len0, len1, channels, input.len() / (len0 * len1 * channels)]);
        let images = input.cast(working_dtype(&input)).with_dims(dims)?;
        let terrain = Terrain::new(&images, spatial_sigma, chromatic_sigma)?;

        let mut walkers = Walkers::on_each_pixel(&images)?;
        let mut results = walkers.colour.clone();
        for _ in 0..iterations.min(MAX_STEPS) {
            let (moved, goes_on) = terrain.step(walkers)?;
            for (result, colour) in results.iter_mut().zip(&moved.colour) {
                *result = result.scatter(&moved.origin, colour, 0)?;
            }
            arrayfuse::eval(&Vec::from_iter(results.iter().chain([&goes_on])))?;
            walkers = moved.only(&goes_on.nonzero()?)?;
            if walkers.origin.is_empty() {
                break;
            }
        }
        let planes = results.iter().map(|result| result.with_dims(dims.with(Dim(2), 1)));
        let planes = planes.collect::<Result<Vec<_>>>()?;
        let shifted = Array::concat(&planes, Dim(2).axis())?.cast(input.dtype());
        stored.map(|given| shifted.cast(given.dtype()).with_dims(given.dims()))
    }
}

/// Each array is a vector with an element for each walker.
struct Walkers {
    /// The pixel that it started from, counted through all the images.
    origin: Array,
    /// Its position along dims 0 and 1.
    place: [Array; 2],
    colour: Vec<Array>,
}

impl Walkers {
    fn on_each_pixel(images: &Array) -> Result<Self> {
        let [len0, len1, channels, _] = images.dims().0;
        let origin = Array::arange(images.len() / channels, DType::I64)?;
        let colour = (0..channels).map(|channel| Ok(images.slice(s![.., channel])?.flatten()));
        let place = [&origin % len0, &origin / len0 % len1];
        Ok(Self { origin, place, colour: colour.collect::<Result<_>>()? })
    }

    fn only(&self, chosen: &Array) -> Result<Self> {
        let pick = |values: &Array| -> Result<Array> { Ok(values.gather(chosen, 0)?) };
        Ok(Self {
            origin: pick(&self.origin)?,
            place: [pick(&self.place[0])?, pick(&self.place[1])?],
            colour: self.colour.iter().map(pick).collect::<Result<_>>()?,
        })
    }
}

struct Terrain {
    /// The images with a margin of NaN, which is like no colour.
    padded: Array,
    lengths: [usize; 2],
    radius: [usize; 2],
    /// The greatest squared distance between colours that are alike.
    tolerance: f32,
}

impl Terrain {
    fn new(images: &Array, spatial_sigma: f32, chromatic_sigma: f32) -> Result<Self> {
        let [len0, len1, ..] = images.dims().0;
        let radius = [len0, len1].map(|len| ((spatial_sigma * 1.5) as usize).max(1).min(len - 1));
        let margin = [radius[0], radius[1], 0, 0];
        let with_margin = |array: &Array| padded(array, margin, margin, AF_PAD_ZERO);
        let is_inside = with_margin(&Array::full([1, 1, len1, len0], true)?)?;
        let padded = is_inside.select(with_margin(images)?, f32::NAN);
        Ok(Self { padded, lengths: [len0, len1], radius, tolerance: chromatic_sigma.powi(2) })
    }

    /// The walkers after one step, and which of them take another.
    fn step(&self, walkers: Walkers) -> Result<(Walkers, Array)> {
        let sums = self.sums_of_like_pixels(&walkers)?;
        let (count, steps, colours) = (&sums[0], &sums[1..3], &sums[3..]);
        let (has_company, dtype) = (count.greater(0), self.padded.dtype());
        // ArrayFire multiplies by the rounded reciprocal, which decides where whole means are cut.
        let mean = |sum: &Array| (sum.cast(dtype) * count.cast(dtype).recip()).trunc();

        let place = [0, 1].map(|dim| {
            let sum = &walkers.place[dim] * count + &steps[dim];
            mean(&sum).cast(DType::I64).clamp(0, self.lengths[dim] - 1)
        });
        let colour = colours.iter().zip(&walkers.colour);
        let colour = Vec::from_iter(colour.map(|(sum, old)| has_company.select(mean(sum), old)));

        let travel = (&place[0] - &walkers.place[0]).abs() + (&place[1] - &walkers.place[1]).abs();
        let change = travel.cast(dtype) + squared_distance(&colour, &walkers.colour);
        let rests = travel.equal(0) | change.less_equal(1);
        Ok((Walkers { origin: walkers.origin, place, colour }, has_company & !rests))
    }

    /// Over the pixels of each walker's window that are like it: their count, the sums of the steps
    /// to them along dims 0 and 1, and the sum of each channel.
    fn sums_of_like_pixels(&self, walkers: &Walkers) -> Result<Vec<Array>> {
        let ([pitch, height, channels, _], [radius0, radius1]) =
            (self.padded.dims().0, self.radius);
        let (plane, pixels) = (pitch * height, self.padded.flatten());
        // One index, that of the window's first corner, serves each tap: the array is shifted instead.
        let span = pixels.len() - (channels - 1) * plane - 2 * (radius1 * pitch + radius0);
        let image = &walkers.origin / (self.lengths[0] * self.lengths[1]);
        let corner = image * (channels * plane) + &walkers.place[1] * pitch + &walkers.place[0];
        let narrowest = if i32::try_from(span).is_ok() { DType::I32 } else { DType::I64 };
        let corner = corner.cast(narrowest).clamp(0, span - 1);
        arrayfuse::eval(&Vec::from_iter(walkers.colour.iter().chain([&corner, &self.padded])))?;

        let mut zeros = vec![Array::zeros([corner.len()], DType::I32)?; 3];
        zeros.extend(walkers.colour.iter().map(Array::zeros_like));
        sum_over(window(self.radius), zeros, |[step0, step1]| {
            let tap =
                radius1.wrapping_add_signed(step1) * pitch + radius0.wrapping_add_signed(step0);
            let colour = (0..channels).map(|channel| {
                let start = channel * plane + tap;
                Ok(raw::slice(&pixels, s![start..start + span])?.gather(&corner, 0)?)
            });
            let colour = colour.collect::<Result<Vec<_>>>()?;
            let is_like = squared_distance(&walkers.colour, &colour).less_equal(self.tolerance);
            let one = is_like.cast(DType::I32);
            let mut terms = vec![one.clone(), &one * step0 as i32, one * step1 as i32];
            terms.extend(colour.iter().map(|channel| is_like.select(channel, 0)));
            Ok(terms)
        })
    }
}

fn squared_distance(a: &[Array], b: &[Array]) -> Array {
    a.iter().zip(b).map(|(a, b)| (a - b).square()).sum()
}
