//! A long line whose length has a large prime factor, as a convolution of a more convenient length.
//!
//! Since `2jk = j² + k² - (k - j)²`, the transform is: multiply by a *chirp* `exp(-πi j² / n)`, convolve with its
//! conjugate, and multiply by it again. The convolution takes two transforms of at least `2n - 1` points.

use num_complex::Complex;

use super::{
    ALONE,
    complex::{Precision, in_pieces, items, items_mut},
    four_step::{FourStep, factors},
};
use crate::{
    cpu_fallback::{address, threads::Threads},
    kernel::{Address, chirp, smooth_len},
};

pub(super) struct Bluestein<T> {
    chirp: Vec<Complex<T>>,
    /// The transform of the chirp's conjugate, divided by its length.
    filter: Vec<Complex<T>>,
    /// With a conjugate on each side, it also serves as its own inverse.
    forward: FourStep<T>,
}

pub(super) fn padded_len(len: usize) -> usize {
    smooth_len(2 * len - 1)
}

impl<T: Precision> Bluestein<T> {
    pub(super) fn new(len: usize, is_inverse: bool) -> Self {
        let (padded, zero) = (padded_len(len), Complex::new(T::zero(), T::zero()));
        let forward =
            FourStep::new(factors(padded).expect("a smooth length has even factors"), false);
        let (mut kernel, mut filter) = (vec![zero; padded], vec![zero; padded]);
        let point = |j: usize| {
            let exact = chirp(j, len);
            kernel[j] = T::twiddle(exact / padded as f64, !is_inverse);
            kernel[(padded - j) % padded] = kernel[j];
            T::twiddle(exact, is_inverse)
        };
        let chirp = (0..len).map(point).collect();
        // SAFETY: they are two lines of the plan's length.
        unsafe {
            forward.run(
                address(kernel.as_ptr().cast()),
                address(filter.as_mut_ptr().cast()),
                &ALONE,
            )
        };
        Self { chirp, filter, forward }
    }

    /// # Safety
    /// `from` and `to` each start a line, and `scratch` two padded ones. They lie apart, and only `from` is shared.
    pub(super) unsafe fn run(
        &self,
        from: Address,
        to: Address,
        scratch: Address,
        threads: &Threads,
    ) {
        let (len, padded) = (self.chirp.len(), self.filter.len());
        let [a, b] = [scratch, Address(scratch.0 + padded * size_of::<Complex<T>>())];
        // SAFETY: passed on, and each piece is one thread's.
        unsafe {
            in_pieces(
                threads,
                padded,
                #[inline(always)]
                |piece| {
                    let given = piece.start.min(len)..piece.end.min(len);
                    let (values, zeros) =
                        items_mut::<Complex<T>>(a, piece).split_at_mut(given.len());
                    let factors =
                        items::<Complex<T>>(from, given.clone()).iter().zip(&self.chirp[given]);
                    values
                        .iter_mut()
                        .zip(factors)
                        .for_each(|(value, (&x, &chirp))| *value = x * chirp);
                    zeros.fill(Complex::new(T::zero(), T::zero()));
                },
            );
            self.forward.run(a, b, threads);
            in_pieces(
                threads,
                padded,
                #[inline(always)]
                |piece| {
                    let values = items_mut::<Complex<T>>(b, piece.clone()).iter_mut();
                    values
                        .zip(&self.filter[piece])
                        .for_each(|(value, &by)| *value = (*value * by).conj());
                },
            );
            self.forward.run(b, a, threads);
            in_pieces(
                threads,
                len,
                #[inline(always)]
                |piece| {
                    let factors = items::<Complex<T>>(a, piece.clone())
                        .iter()
                        .zip(&self.chirp[piece.clone()]);
                    let values = items_mut::<Complex<T>>(to, piece).iter_mut();
                    values.zip(factors).for_each(|(value, (x, &chirp))| *value = x.conj() * chirp);
                },
            );
        }
    }
}
