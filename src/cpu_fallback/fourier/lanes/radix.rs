//! The Cooley–Tukey algorithm, for lengths whose primes all have [butterflies](super::butterflies).
//!
//! The first pass takes the points in a scrambled order, and makes short transforms of them. Each later pass
//! works in place. It multiplies several neighbouring transforms by *twiddles*, which are roots of unity, and
//! joins them into one. Their number is the pass's *radix*.

use std::{iter, ops::Range};

use num_complex::Complex;

use super::{
    butterflies::{self, MAX_RADIX},
    transfer::Ahead,
};
use crate::{
    cpu_fallback::simd::{Points, Precision, Vector},
    kernel::root_of_unity,
};

/// A part of at most this size goes through all its passes while it is in the first-level cache.
const CACHED_BYTES: usize = 16 << 10;

pub(super) struct MixedRadix<T> {
    /// Which point the first pass takes at each place. Taking them backwards gives the inverse transform.
    order: Vec<u32>,
    passes: Vec<Pass<T>>,
    scale: T,
}

struct Pass<T> {
    radix: usize,
    /// The length of the transforms that it joins.
    span: usize,
    /// For each position in those, one for each but the first.
    twiddles: Vec<Complex<T>>,
    /// Those of an [odd](butterflies::odd) butterfly.
    roots: Vec<Complex<T>>,
}

/// The radix of each pass, if the length has no prime that is too large. The large ones come first, where they need
/// no twiddles.
pub(super) fn radices(mut len: usize) -> Option<Vec<usize>> {
    let twos = len.trailing_zeros() as usize;
    let mut radices = match (twos / 3, twos % 3) {
        (eights, 0) => vec![8; eights],
        (0, 1) => vec![2],
        (eights, 1) => iter::repeat_n(8, eights - 1).chain([4, 4]).collect(),
        (eights, _) => iter::repeat_n(8, eights).chain([4]).collect(),
    };
    len >>= twos;
    for odd in (3..=MAX_RADIX).step_by(2) {
        while len.is_multiple_of(odd) {
            radices.push(odd);
            len /= odd;
        }
    }
    radices.sort_unstable_by(|a, b| b.cmp(a));
    (len == 1).then_some(radices)
}

/// Calls a method of a pass whose last generic argument is its radix, if that is a common one, and else 0.
macro_rules! with_radix {
    ($pass:expr, $method:ident $arguments:tt) => {
        match $pass.radix {
            2 => $pass.$method::<V, 2> $arguments,
            3 => $pass.$method::<V, 3> $arguments,
            4 => $pass.$method::<V, 4> $arguments,
            5 => $pass.$method::<V, 5> $arguments,
            7 => $pass.$method::<V, 7> $arguments,
            8 => $pass.$method::<V, 8> $arguments,
            _ => $pass.$method::<V, 0> $arguments,
        }
    };
}

impl<T: Precision> MixedRadix<T> {
    /// The transform is multiplied by `scale`.
    pub(super) fn new(radices: &[usize], is_inverse: bool, scale: f64) -> Self {
        let (mut order, mut passes) = (vec![0], Vec::new());
        for &radix in radices {
            let (span, half) = (order.len(), 1..=radix / 2);
            let twiddles =
                (0..span).flat_map(|j| (1..radix).map(move |t| root_of_unity(j * t, span * radix)));
            let roots =
                half.clone().flat_map(|k| half.clone().map(move |j| root_of_unity(j * k, radix)));
            passes.push(Pass {
                radix,
                span,
                twiddles: twiddles.map(|root| T::twiddle(root, false)).collect(),
                roots: roots.map(|root| T::twiddle(root, true)).collect(),
            });
            order =
                (0..radix).flat_map(|t| order.iter().map(move |point| point * radix + t)).collect();
        }
        let len = order.len();
        let order = order
            .into_iter()
            .map(|point| if is_inverse { (len - point) % len } else { point } as u32);
        Self { order: order.collect(), passes, scale: T::of(scale) }
    }

    /// # Safety
    /// Each has room for a line, `from` holds one, and they lie apart.
    pub(super) unsafe fn run<V: Vector<Real = T>>(
        &self,
        from: *const Points<V>,
        to: *mut Points<V>,
        ahead: &mut Ahead,
    ) {
        // SAFETY: passed on.
        unsafe {
            match self.passes.len() {
                0 => V::enter(
                    #[inline(always)]
                    || to.write(from.read().scale(self.scale)),
                ),
                passes => self.run_part(passes, 0..self.order.len(), from, to, ahead),
            }
        }
    }

    /// Takes a part of `to` through so many passes, which make it one transform.
    unsafe fn run_part<V: Vector<Real = T>>(
        &self,
        passes: usize,
        part: Range<usize>,
        from: *const Points<V>,
        to: *mut Points<V>,
        ahead: &mut Ahead,
    ) {
        let (first, last) = (&self.passes[0], &self.passes[passes - 1]);
        // SAFETY: passed on.
        unsafe {
            let data = to.add(part.start);
            let left = if passes > 1 && part.len() * size_of::<Points<V>>() > CACHED_BYTES {
                for start in part.clone().step_by(last.span) {
                    self.run_part(passes - 1, start..start + last.span, from, to, ahead);
                }
                passes - 1..passes
            } else {
                with_radix!(first, begin(&self.order[part.clone()], self.scale, from, data, ahead));
                1..passes
            };
            self.passes[left]
                .iter()
                .for_each(|pass| with_radix!(pass, join(data, part.len(), ahead)));
        }
    }
}

impl<T: Precision> Pass<T> {
    /// Runs as the first pass.
    ///
    /// # Safety
    /// `from` has each point of the `order`, and `to` has as many places.
    unsafe fn begin<V: Vector<Real = T>, const RADIX: usize>(
        &self,
        order: &[u32],
        scale: T,
        from: *const Points<V>,
        to: *mut Points<V>,
        ahead: &mut Ahead,
    ) {
        // SAFETY: passed on.
        V::enter(
            #[inline(always)]
            move || unsafe {
                let radix = self.radix::<RADIX>();
                for (number, points) in order.chunks_exact(radix).enumerate() {
                    ahead.advance(radix);
                    self.butterfly::<V, RADIX>(
                        #[inline(always)]
                        |t| from.add(points[t] as usize).read().scale(scale),
                        #[inline(always)]
                        |k, value| to.add(number * radix + k).write(value),
                    );
                }
            },
        );
    }

    /// Runs as a later pass.
    ///
    /// # Safety
    /// `data` starts `len` points, which are whole groups of the transforms that this joins.
    unsafe fn join<V: Vector<Real = T>, const RADIX: usize>(
        &self,
        data: *mut Points<V>,
        len: usize,
        ahead: &mut Ahead,
    ) {
        // SAFETY: passed on.
        V::enter(
            #[inline(always)]
            move || unsafe {
                let (radix, span) = (self.radix::<RADIX>(), self.span);
                for group in (0..len).step_by(radix * span) {
                    for (position, twiddles) in self.twiddles.chunks_exact(radix - 1).enumerate() {
                        let first = data.add(group + position);
                        ahead.advance(radix);
                        self.butterfly::<V, RADIX>(
                            #[inline(always)]
                            |t| {
                                if t == 0 {
                                    first.read()
                                } else {
                                    first.add(t * span).read().times(twiddles[t - 1])
                                }
                            },
                            #[inline(always)]
                            |k, value| first.add(k * span).write(value),
                        );
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn radix<const RADIX: usize>(&self) -> usize {
        if RADIX == 0 { self.radix } else { RADIX }
    }

    #[inline(always)]
    fn butterfly<V: Vector<Real = T>, const RADIX: usize>(
        &self,
        get: impl Fn(usize) -> Points<V>,
        put: impl Fn(usize, Points<V>),
    ) {
        match RADIX {
            2 => butterflies::two(get, put),
            4 => butterflies::four(get, put),
            8 => butterflies::eight(get, put),
            0 => butterflies::odd::<V, { MAX_RADIX / 2 }>(self.radix, &self.roots, get, put),
            _ => butterflies::odd::<V, RADIX>(RADIX, &self.roots, get, put),
        }
    }
}
