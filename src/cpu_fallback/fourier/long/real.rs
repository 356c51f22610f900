//! Transforms between real lines and half spectra, made of complex ones.

use std::{array, marker::PhantomData};

use num_complex::Complex;

use super::{Line, after, in_pieces, items, items_mut};
use crate::{
    cpu_fallback::{
        fourier::{Precision, tables::Untangling},
        pointer,
        threads::Threads,
    },
    kernel::Address,
};

/// A real line of even length, as [`Untangling`] describes.
pub(super) struct EvenReal<T> {
    pub half: usize,
    pub is_inverse: bool,
    pub complex: Box<dyn Line>,
    pub untangling: Untangling<T>,
}

impl<T: Precision> EvenReal<T> {
    /// Untangles all the frequencies between the first and the last.
    ///
    /// # Safety
    /// Each address starts at least `half` elements. They are the same ones or lie apart, and only `from` is shared.
    unsafe fn untangle(&self, from: Address, to: Address, threads: &Threads) {
        const LANES: usize = 8;
        in_pieces(
            threads,
            self.half / 2,
            #[inline(always)]
            |piece| {
                let (first, end) = (piece.start + 1, piece.end + 1);
                let rest = end - piece.len() % LANES;
                // SAFETY: these frequencies and their images lie in the lines, and are this thread's.
                unsafe {
                    (first..rest).step_by(LANES).for_each(
                        #[inline(always)]
                        |k| self.untangle_at::<LANES>(from, to, k),
                    );
                    (rest..end).for_each(
                        #[inline(always)]
                        |k| self.untangle_at::<1>(from, to, k),
                    );
                }
            },
        );
    }

    /// Takes `N` frequencies from `k` on, and their images. The one in the middle is its own.
    #[inline(always)]
    unsafe fn untangle_at<const N: usize>(&self, from: Address, to: Address, k: usize) {
        let places = |start: Address| {
            [k, self.half + 1 - k - N].map(|at| {
                pointer(start).cast::<Complex<T>>().wrapping_add(at).cast::<[Complex<T>; N]>()
            })
        };
        // SAFETY: passed on.
        let [low, high] = places(from).map(|place| unsafe { place.read() });
        let image = |lane: usize| high[N - 1 - lane].conj();
        let twiddles = &self.untangling.of_difference[k..k + N];
        let sums: [_; N] =
            array::from_fn(|lane| (low[lane] + image(lane)).scale(self.untangling.of_sum));
        let differences: [_; N] = array::from_fn(|lane| (low[lane] - image(lane)) * twiddles[lane]);
        let [low, high] = places(to);
        // SAFETY: passed on.
        unsafe {
            high.write(array::from_fn(|lane| {
                (sums[N - 1 - lane] - differences[N - 1 - lane]).conj()
            }));
            low.write(array::from_fn(|lane| sums[lane] + differences[lane]));
        }
    }
}

impl<T: Precision> Line for EvenReal<T> {
    unsafe fn run(&self, from: Address, to: Address, scratch: Address, threads: &Threads) {
        let half = self.half;
        // SAFETY: passed on, and the inverse's scratch starts with a line.
        unsafe {
            if self.is_inverse {
                self.untangle(from, scratch, threads);
                let [first, last] = [0, half].map(|k| items::<Complex<T>>(from, k..k + 1)[0].re);
                items_mut(scratch, 0..1)[0] = Complex::new(first + last, first - last);
                return self.complex.run(scratch, to, after::<T>(scratch, half), threads);
            }
            self.complex.run(from, to, scratch, threads);
            self.untangle(to, to, threads);
            let line = items_mut::<Complex<T>>(to, 0..half + 1);
            let Complex { re, im } = line[0];
            [line[0], line[half]] = [re + im, re - im].map(Complex::from);
        }
    }
}

/// A real line of odd length takes a whole complex transform. Two lines could share one, but then also their NaNs.
pub(super) struct OddReal<T> {
    len: usize,
    is_inverse: bool,
    complex: Box<dyn Line>,
    precision: PhantomData<T>,
}

impl<T> OddReal<T> {
    pub(super) fn new(len: usize, is_inverse: bool, complex: Box<dyn Line>) -> Self {
        Self { len, is_inverse, complex, precision: PhantomData }
    }
}

impl<T: Precision> Line for OddReal<T> {
    unsafe fn run(&self, from: Address, to: Address, scratch: Address, threads: &Threads) {
        let (len, kept) = (self.len, self.len / 2 + 1);
        let [operand, result, rest] = [0, 1, 2].map(|lines| after::<T>(scratch, lines * len));
        // SAFETY: passed on, and the scratch starts with two complex lines.
        unsafe {
            let whole = items_mut::<Complex<T>>(operand, 0..len);
            if self.is_inverse {
                let (given, (low, high)) =
                    (items::<Complex<T>>(from, 0..kept), whole.split_at_mut(kept));
                low.copy_from_slice(given);
                low[0].im = T::zero();
                high.iter_mut()
                    .zip(given.iter().rev())
                    .for_each(|(image, value)| *image = value.conj());
            } else {
                whole
                    .iter_mut()
                    .zip(items::<T>(from, 0..len))
                    .for_each(|(value, &real)| *value = real.into());
            }
            self.complex.run(operand, result, rest, threads);
            let whole = items::<Complex<T>>(result, 0..len);
            if self.is_inverse {
                items_mut::<T>(to, 0..len)
                    .iter_mut()
                    .zip(whole)
                    .for_each(|(point, value)| *point = value.re);
            } else {
                let spectrum = items_mut::<Complex<T>>(to, 0..kept);
                spectrum.copy_from_slice(&whole[..kept]);
                spectrum[0].im = T::zero();
            }
        }
    }
}
