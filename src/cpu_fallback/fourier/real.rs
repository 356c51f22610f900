//! Transforms between real lines and half spectra, made of complex ones.

use std::array;

use num_complex::{Complex, Complex64};

use super::{
    complex::{Plan, Precision, in_pieces, items, items_mut},
    lines::{Lines, Rows},
};
use crate::{
    cpu_fallback::{pointer, threads::Threads},
    kernel::{Address, root_of_unity},
};

/// A real line of even length is read as a complex one of half the length, whose transform mixes those of the even
/// and the odd points. Each frequency is *untangled* from its mirror image. The inverse does the same step first.
pub(super) struct EvenReal<T> {
    half: usize,
    is_inverse: bool,
    plan: Plan<T>,
    /// The factor of the sum of a frequency and its image's conjugate, and that of their difference at each frequency.
    of_sum: T,
    of_difference: Vec<Complex<T>>,
}

impl<T: Precision> EvenReal<T> {
    pub(super) fn new(len: usize, is_inverse: bool) -> Self {
        let scale = if is_inverse { (len as f64).recip() } else { 0.5 };
        let twiddle =
            |k| T::twiddle(root_of_unity(k, len) * Complex64::new(0.0, -scale), is_inverse);
        Self {
            half: len / 2,
            is_inverse,
            plan: Plan::new(len / 2, is_inverse),
            of_sum: T::of(scale),
            of_difference: (0..=len / 4).map(twiddle).collect(),
        }
    }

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
        let twiddles = &self.of_difference[k..k + N];
        let sums: [_; N] = array::from_fn(|lane| (low[lane] + image(lane)).scale(self.of_sum));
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

impl<T: Precision> Lines for EvenReal<T> {
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads) {
        let (half, as_complex) = (self.half, |real: Rows| Rows { pitch: real.pitch / 2, ..real });
        // SAFETY: passed on. Real lines have even pitches, and the inverse's scratch starts with one more line.
        unsafe {
            if !self.is_inverse {
                self.plan.run(as_complex(from), to, count, scratch, threads);
                for line in (0..count).map(|line| to.line::<Complex<T>>(line)) {
                    self.untangle(line, line, threads);
                    let line = items_mut::<Complex<T>>(line, 0..half + 1);
                    let Complex { re, im } = line[0];
                    [line[0], line[half]] = [re + im, re - im].map(Complex::from);
                }
                return;
            }
            let tangled = Rows { start: scratch, pitch: half };
            for line in 0..count {
                let (from, to) = (
                    from.line::<Complex<T>>(line),
                    Rows { start: to.line::<T>(line), pitch: half },
                );
                self.untangle(from, scratch, threads);
                let [first, last] = [0, half].map(|k| items::<Complex<T>>(from, k..k + 1)[0].re);
                items_mut(scratch, 0..1)[0] =
                    Complex::new(first + last, first - last).scale(self.of_sum);
                self.plan.run(tangled, to, 1, tangled.line::<Complex<T>>(1), threads);
            }
        }
    }
}

/// A real line of odd length takes a whole complex transform. Two lines could share one, but then also their NaNs.
pub(super) struct OddReal<T> {
    len: usize,
    is_inverse: bool,
    plan: Plan<T>,
}

impl<T: Precision> OddReal<T> {
    pub(super) fn new(len: usize, is_inverse: bool) -> Self {
        Self { len, is_inverse, plan: Plan::new(len, is_inverse) }
    }
}

impl<T: Precision> Lines for OddReal<T> {
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads) {
        let (len, kept, scale) = (self.len, self.len / 2 + 1, T::of((self.len as f64).recip()));
        let [operand, result, rest] =
            [0, 1, 2].map(|it| Rows { start: scratch, pitch: len }.line::<Complex<T>>(it));
        for line in 0..count {
            // SAFETY: passed on, and the scratch starts with two complex lines.
            unsafe {
                let whole = items_mut::<Complex<T>>(operand, 0..len);
                if self.is_inverse {
                    let given = items::<Complex<T>>(from.line::<Complex<T>>(line), 0..kept);
                    let (low, high) = whole.split_at_mut(kept);
                    low.copy_from_slice(given);
                    low[0].im = T::zero();
                    high.iter_mut()
                        .zip(given.iter().rev())
                        .for_each(|(image, value)| *image = value.conj());
                } else {
                    let given = items::<T>(from.line::<T>(line), 0..len);
                    whole.iter_mut().zip(given).for_each(|(value, &real)| *value = real.into());
                }
                let [from, whole] = [operand, result].map(|start| Rows { start, pitch: len });
                self.plan.run(from, whole, 1, rest, threads);
                let whole = items::<Complex<T>>(result, 0..len);
                if self.is_inverse {
                    let points = items_mut::<T>(to.line::<T>(line), 0..len);
                    points
                        .iter_mut()
                        .zip(whole)
                        .for_each(|(point, value)| *point = value.re * scale);
                } else {
                    let spectrum = items_mut::<Complex<T>>(to.line::<Complex<T>>(line), 0..kept);
                    spectrum.copy_from_slice(&whole[..kept]);
                    spectrum[0].im = T::zero();
                }
            }
        }
    }
}
