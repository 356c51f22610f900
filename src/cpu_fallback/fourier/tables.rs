//! The tables that turn other transforms into complex ones of a convenient length. Batches and long lines share them.

use num_complex::{Complex, Complex64};

use super::{
    ALONE, Precision,
    lines::{Lines, Rows},
};
use crate::{
    cpu_fallback::address,
    kernel::{Address, Fourier, chirp, root_of_unity, smooth_len},
};

/// Bluestein's algorithm. Since `2jk = j² + k² - (k - j)²`, a transform of any length is: multiply by a *chirp*,
/// convolve with its conjugate, and multiply by it again. The convolution is padded to a smooth length, and takes two
/// transforms. With a conjugate on each side, the forward one also serves as the inverse.
pub(super) struct Chirp<T> {
    pub points: Vec<Complex<T>>,
    /// The transform of the chirp's conjugate, with all the scaling.
    pub filter: Vec<Complex<T>>,
}

impl<T: Precision> Chirp<T> {
    pub(super) fn padded_len(len: usize) -> usize {
        smooth_len(2 * len - 1)
    }

    /// `forward` is a transform of the padded length in `C64`, whatever `T` is, that needs no scratch.
    pub(super) fn new(len: usize, is_inverse: bool, scale: f64, forward: &dyn Lines) -> Self {
        let padded = Self::padded_len(len);
        let (mut kernel, mut spectrum) =
            (vec![Complex64::ZERO; padded], vec![Complex64::ZERO; padded]);
        let point = |j: usize| {
            let exact = chirp(j, len);
            (kernel[j], kernel[(padded - j) % padded]) = (exact.conj(), exact.conj());
            T::twiddle(exact, is_inverse)
        };
        let points = (0..len).map(point).collect();
        let [from, to] = [kernel.as_mut_ptr(), spectrum.as_mut_ptr()].map(|start| Rows {
            start: address(start.cast()),
            pitch: padded,
            step: 1,
        });
        // SAFETY: they are two lines of the plan's length.
        unsafe { forward.run(from, to, 1, Address(0), &ALONE) };
        drop(kernel);
        // The spectrum is symmetric but for its rounding errors, of which the mean has less.
        let mean = |k: usize| {
            (spectrum[k] + spectrum[(padded - k) % padded]) * scale / (2 * padded) as f64
        };
        Self { points, filter: (0..padded).map(|k| T::twiddle(mean(k), is_inverse)).collect() }
    }
}

/// A real line of even length is read as a complex one of half the length, whose transform mixes those of the even
/// and the odd points. Each frequency is then *untangled* from its mirror image. The inverse does the same first.
pub(super) struct Untangling<T> {
    /// The factor of the sum of a frequency and its image's conjugate, and that of their difference, for each
    /// frequency up to the middle.
    pub of_sum: T,
    pub of_difference: Vec<Complex<T>>,
}

impl<T: Precision> Untangling<T> {
    /// `None` unless the lines are real and of even length.
    pub(super) fn of(fourier: Fourier, len: usize) -> Option<Self> {
        let scale = if fourier.is_inverse() { 1.0 } else { 0.5 };
        let twiddle = |k| {
            T::twiddle(root_of_unity(k, len) * Complex64::new(0.0, -scale), fourier.is_inverse())
        };
        (fourier.is_real() && len.is_multiple_of(2)).then(|| Self {
            of_sum: T::of(scale),
            of_difference: (0..=len / 4).map(twiddle).collect(),
        })
    }
}
