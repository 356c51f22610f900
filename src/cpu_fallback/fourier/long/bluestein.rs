//! A long line whose length has a large prime factor, as the convolution that [`Chirp`] describes.

use num_complex::Complex;

use super::{
    Line, after,
    four_step::{FourStep, factors},
    in_pieces, items, items_mut, plan,
};
use crate::{
    cpu_fallback::{
        fourier::{Precision, tables::Chirp},
        threads::Threads,
    },
    kernel::{Address, Fourier},
};

pub(super) struct Bluestein<T> {
    chirp: Chirp<T>,
    forward: FourStep<T>,
}

impl<T: Precision> Bluestein<T> {
    pub(super) fn new(len: usize, is_inverse: bool, scale: f64) -> Self {
        let padded = Chirp::<T>::padded_len(len);
        let chirp =
            Chirp::new(len, is_inverse, scale, &*plan::<f64>(Fourier::Forward, padded, 1.0));
        Self { chirp, forward: FourStep::new(factors(padded).expect("it is smooth"), false, 1.0) }
    }
}

impl<T: Precision> Line for Bluestein<T> {
    unsafe fn run(&self, from: Address, to: Address, scratch: Address, threads: &Threads) {
        let Chirp { points, filter } = &self.chirp;
        let (len, padded) = (points.len(), filter.len());
        let [a, b] = [scratch, after::<T>(scratch, padded)];
        // SAFETY: the scratch holds two padded lines, and each piece is one thread's.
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
                        items::<Complex<T>>(from, given.clone()).iter().zip(&points[given]);
                    values
                        .iter_mut()
                        .zip(factors)
                        .for_each(|(value, (&x, &chirp))| *value = x * chirp);
                    zeros.fill(Complex::new(T::zero(), T::zero()));
                },
            );
            self.forward.run(a, b, Address(0), threads);
            in_pieces(
                threads,
                padded,
                #[inline(always)]
                |piece| {
                    let values = items_mut::<Complex<T>>(b, piece.clone()).iter_mut();
                    values
                        .zip(&filter[piece])
                        .for_each(|(value, &by)| *value = (*value * by).conj());
                },
            );
            self.forward.run(b, a, Address(0), threads);
            in_pieces(
                threads,
                len,
                #[inline(always)]
                |piece| {
                    let factors =
                        items::<Complex<T>>(a, piece.clone()).iter().zip(&points[piece.clone()]);
                    let values = items_mut::<Complex<T>>(to, piece).iter_mut();
                    values.zip(factors).for_each(|(value, (x, &chirp))| *value = x.conj() * chirp);
                },
            );
        }
    }
}
