//! Anisotropic diffusion: brightness flows between neighbours, but hardly across an edge.

use arrayfuse::s;

use crate::{
    functions::prelude::*,
    rules::{
        borders::part,
        filters::{check_image, check_pixels, working_dtype},
    },
};

const MAX_ITERATIONS: c_uint = 100_000;
/// The passes of one [step](Diffusion::step) are checked in groups, of which there are only so many.
const PASSES_PER_CHECK: usize = 4;
const MAX_CHECKS: usize = 8;
/// A pass that changes no pixel by more than this share of the brightest is the last.
const TOLERANCE: f32 = 1e-6;

export! {
    fn af_anisotropic_diffusion(input: Array, timestep: f32, conductance: f32, iterations: c_uint, flux: af_flux_function, equation: af_diffusion_eq) -> (out: Array) {
        check_image(&input)?;
        ensure!(conductance.abs() > 0.0, AF_ERR_ARG, "the conductance is {conductance}");
        ensure!(
            (1..=MAX_ITERATIONS).contains(&iterations),
            AF_ERR_ARG,
            "there are {iterations} iterations, not between 1 and {MAX_ITERATIONS}"
        );
        check_pixels(&input)?;
        dtypes::refuse(&input, &[DType::Bool])?;
        let is_quadratic = match flux {
            AF_FLUX_QUADRATIC => true,
            AF_FLUX_EXPONENTIAL | AF_FLUX_DEFAULT => false,
            _ => fail!(AF_ERR_ARG, "{flux} is no af_flux_function"),
        };
        let law = match equation {
            AF_DIFFUSION_GRAD | AF_DIFFUSION_DEFAULT if is_quadratic => Law::Quadratic,
            AF_DIFFUSION_GRAD | AF_DIFFUSION_DEFAULT => Law::Exponential,
            AF_DIFFUSION_MCDE => Law::Curvature,
            _ => fail!(AF_ERR_ARG, "{equation} is no af_diffusion_eq"),
        };

        let (diffusion, dims) = (Diffusion { timestep, conductance, law }, input.dims());
        let mut image = input.cast(DType::F32);
        if dims[Dim(0)] > 2 && dims[Dim(1)] > 2 {
            image = (0..iterations).try_fold(image, |image, _| diffusion.step(&image))?;
        }
        Ok(image.cast(working_dtype(&input)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Law {
    /// Perona and Malik's equation, with either of their conductances.
    Exponential,
    Quadratic,
    /// The modified curvature diffusion equation of Whitaker and Xue. Its conductance is exponential.
    Curvature,
}

struct Diffusion {
    timestep: f32,
    conductance: f32,
    law: Law,
}

impl Diffusion {
    /// One step in time. The outermost pixels keep their values.
    ///
    /// ArrayFire updates the pixels in place, so each sees the new values of those before it in
    /// memory. Here all are updated at once, from a guess at those values, and the result is the next
    /// guess. With a stable time step, each such pass shrinks the error several times over.
    fn step(&self, old: &Array) -> Result<Array> {
        let slopes = old.gradient(Dim(0).axis())?.square() + old.gradient(Dim(1).axis())?.square();
        let mean_slope = slopes.is_nan().select(0, &slopes).mean(..)?;
        let edge = mean_slope * (2.0 * self.conductance * self.conductance);
        let sensitivity = edge.recip().minimum(f32::MAX).item::<f32>()?;
        let greatest = |values: Array| values.is_finite().select(values.abs(), 0).max(..);
        let tolerance = TOLERANCE * greatest(old.clone())?.item::<f32>()?;

        let mut new = old.clone();
        for _ in 0..MAX_CHECKS {
            let mut guess = new.clone();
            for _ in 0..PASSES_PER_CHECK {
                (guess, new) = (new, old.clone());
                new.assign(s![.., .., 1..-1, 1..-1], self.pass(old, &guess, sensitivity)?)?;
                new.eval()?;
            }
            if greatest(&new - guess)?.item::<f32>()? <= tolerance {
                break;
            }
        }
        Ok(new)
    }

    /// The new inner pixels. `sensitivity` is 1 over the squared slope that counts as an edge.
    fn pass(&self, old: &Array, guess: &Array, sensitivity: f32) -> Result<Array> {
        let [len0, len1, channels, images] = old.dims().0;
        let at = |[step0, step1]: [isize; 2]| {
            let source = if (step1, step0) < (0, 0) { guess } else { old };
            let start = [(1 + step0) as usize, (1 + step1) as usize, 0, 0];
            part(source, start, Dims([len0 - 2, len1 - 2, channels, images]))
        };
        let centre = at([0, 0])?;
        // Through each side of the pixel: how much brighter it is there, and what flows in.
        let (mut rises, mut inflows) = (Vec::new(), Vec::new());
        for (dim, side) in [(0, 1), (0, -1), (1, 1), (1, -1)] {
            let near = |out, aside| at(if dim == 0 { [out, aside] } else { [aside, out] });
            let sideways = |out| -> Result<Array> { Ok((near(out, 1)? - near(out, -1)?) * 0.5) };
            let rise = near(side, 0)? - &centre;
            let squared_slope = rise.square() + (sideways(0)? + sideways(side)?).square() * 0.25;
            let exponential = || (&squared_slope * -sensitivity).exp();
            inflows.push(match self.law {
                Law::Exponential => &rise * exponential(),
                Law::Quadratic => &rise / (&squared_slope * sensitivity + 1),
                Law::Curvature => &rise / (&squared_slope + 1e-10).sqrt() * exponential(),
            });
            rises.push(rise);
        }
        let mut rate: Array = inflows.into_iter().sum();
        if self.law == Law::Curvature {
            // The slope is taken upwind: only towards the sides that the pixel is becoming more like.
            let upwind = |rise: Array| rate.greater(0).select(&rise, -&rise).maximum(0).square();
            rate = rises.into_iter().map(upwind).sum::<Array>().sqrt() * &rate;
        }
        Ok(centre + rate * self.timestep)
    }
}
