//! Undoing the blur of a known point spread function.
//!
//! As in ArrayFire, the linear methods end with a transform that is not normalised. So their results
//! are as many times too large as the padded image has pixels.

use std::ops::Range;

use arrayfuse::Pad;

use crate::{
    functions::prelude::*,
    rules::convolution::sections::{leading_axes, section, smooth_len},
};

/// Richardson and Lucy's method takes four transforms for each iteration, so a vast count would never end.
const MAX_RICHARDSON_LUCY_ITERATIONS: c_uint = 100_000;

export! {
    fn af_iterative_deconv(
        input: Array,
        psf: Array,
        iterations: c_uint,
        relaxation: f32,
        algorithm: af_iterative_deconv_algo,
    ) -> (out: Array) {
        require_matrices(&input, &psf)?;
        ensure!(iterations > 0, AF_ERR_ARG, "there must be at least one iteration");
        require_positive("the relaxation factor", relaxation)?;
        ensure!(algorithm <= AF_ITERATIVE_DECONV_RICHARDSONLUCY, AF_ERR_ARG, "{algorithm} is no af_iterative_deconv_algo");
        let blur = Blur::new(&input, &psf)?;
        match algorithm {
            AF_ITERATIVE_DECONV_RICHARDSONLUCY => blur.richardson_lucy(iterations),
            _ => blur.landweber(iterations, relaxation),
        }
    }

    fn af_inverse_deconv(input: Array, psf: Array, gamma: f32, algorithm: af_inverse_deconv_algo) -> (out: Array) {
        require_matrices(&input, &psf)?;
        require_positive("gamma", gamma)?;
        ensure!(algorithm <= AF_INVERSE_DECONV_TIKHONOV, AF_ERR_ARG, "{algorithm} is no af_inverse_deconv_algo");
        let blur = Blur::new(&input, &psf)?;
        let observed = spectrum(&blur.image)?;
        let denominator = match algorithm {
            AF_INVERSE_DECONV_TIKHONOV => power(&blur.transfer) + gamma,
            // A Wiener filter, for noise whose power is gamma.
            _ => power(&blur.transfer) + f64::from(gamma) / (power(&observed) - gamma),
        };
        let gain = denominator.abs().greater_equal(gamma).select(denominator.recip(), 0);
        blur.finish(&(observed * blur.transfer.conj() * gain))
    }
}

/// An image that is taken to be a circular convolution.
struct Blur {
    /// Its edges are continued, to lengths that transform quickly.
    image: Array,
    /// Where the given image lies in that one.
    inner: [Range<i128>; 2],
    /// The spectrum of the point spread function, centred on the origin.
    transfer: Array,
}

impl Blur {
    fn new(input: &Array, psf: &Array) -> Result<Self> {
        dtypes::allow(input, &[DType::F32, DType::I8, DType::U8, DType::I16, DType::U16])?;
        let (given, spread) = (input.dims().0, psf.dims().0);
        let lengths = [0, 1].map(|dim| smooth_len(given[dim] + spread[dim], &[3, 5, 7, 11, 13]));
        let before = [0, 1].map(|dim| (lengths[dim] - given[dim]) / 2);
        let [down, across] =
            [0, 1].map(|dim| (before[dim], lengths[dim] - given[dim] - before[dim]));
        let image = input.pad(&[(0, 0), (0, 0), across, down], Pad::Edge)?.cast(DType::F32);

        let mut psf =
            section(&dtypes::convert(psf, DType::F32), lengths.map(|len| 0..len as i128))?;
        for dim in [Dim(0), Dim(1)] {
            psf = psf.roll(-((spread[dim.0] / 2) as isize), dim.axis())?;
        }
        let inner = [0, 1].map(|dim| before[dim] as i128..(before[dim] + given[dim]) as i128);
        Ok(Self { image, inner, transfer: spectrum(&psf)? })
    }

    fn richardson_lucy(&self, iterations: u32) -> Result<Array> {
        ensure!(
            iterations <= MAX_RICHARDSON_LUCY_ITERATIONS,
            AF_ERR_ARG,
            "{iterations} iterations are past the limit of {MAX_RICHARDSON_LUCY_ITERATIONS}"
        );
        let mut estimate = self.image.clone();
        for _ in 0..iterations {
            let ratio = &self.image / self.pixels(&(spectrum(&estimate)? * &self.transfer))?;
            estimate *= self.pixels(&(spectrum(&ratio)? * self.transfer.conj()))?;
        }
        section(&estimate, self.inner.clone())
    }

    /// Each step takes a spectrum `x` to `decay * x + pull`. So `n` steps take it to
    /// `decay^n * x + (1 + decay + … + decay^(n-1)) * pull`, and both factors come by repeated doubling.
    fn landweber(&self, iterations: u32, relaxation: f32) -> Result<Array> {
        let decay = 1 - power(&self.transfer) * relaxation;
        let (mut kept, mut series) = (decay.clone(), decay.ones_like());
        for bit in (0..iterations.ilog2()).rev() {
            (series, kept) = (series * (&kept + 1), kept.square());
            if iterations >> bit & 1 == 1 {
                (series, kept) = (series + &kept, kept * &decay);
            }
        }
        self.finish(
            &(spectrum(&self.image)? * (kept + self.transfer.conj() * (series * relaxation))),
        )
    }

    fn pixels(&self, spectrum: &Array) -> Result<Array> {
        Ok(spectrum.irfft(self.image.dims().0[0], leading_axes(2))?)
    }

    /// The result of a linear method.
    fn finish(&self, spectrum: &Array) -> Result<Array> {
        section(&(self.pixels(spectrum)? * self.image.len()), self.inner.clone())
    }
}

fn spectrum(image: &Array) -> Result<Array> {
    Ok(image.rfft(leading_axes(2))?)
}

fn power(spectrum: &Array) -> Array {
    spectrum.real().square() + spectrum.imag().square()
}

fn require_matrices(input: &Array, psf: &Array) -> Result<()> {
    for dims in [input.dims(), psf.dims()] {
        ensure!(dims.ndims() == 2, AF_ERR_SIZE, "{dims} does not have 2 dims");
    }
    Ok(())
}

fn require_positive(name: &str, value: f32) -> Result<()> {
    ensure!(
        value.is_finite() && value > 0.0,
        AF_ERR_ARG,
        "{name} is {value}, but must be finite and positive"
    );
    Ok(())
}
