//! Transforms of several lines at once, one in each lane of a vector.
//!
//! The arithmetic is then that of a single line, with no shuffles, whatever its length. Lines are moved to lanes and
//! back by [`transfer`]. In between they are complex, and [`radix`] transforms them. A length with a large prime is first made
//! into a convolution, and a real line into a complex one, with the [`tables`](super::tables) for that.

mod butterflies;
mod radix;
mod transfer;

use std::{slice, sync::Arc};

use self::{
    radix::{MixedRadix, radices},
    transfer::{Ahead, Strip},
};
use super::{
    Precision, STRIP_BYTES,
    lines::{Lines, Rows},
    tables::{Chirp, Untangling},
};
use crate::{
    cpu_fallback::{
        scratch::Scratch,
        simd::{ForVector, Points, Vector},
        threads::Threads,
    },
    dtype::DType,
    kernel::{Address, Fourier},
};

/// A transform of lines of `len` points, times `scale`. It needs no scratch and no threads, and may work in place.
pub(super) fn plan(fourier: Fourier, dtype: DType, len: usize, scale: f64) -> Arc<dyn Lines> {
    Request { fourier, len, scale }.best(dtype)
}

struct Request {
    fourier: Fourier,
    len: usize,
    scale: f64,
}

impl ForVector for Request {
    type Output = Arc<dyn Lines>;

    fn make<V: Vector>(self) -> Self::Output {
        Arc::new(Batched::<V>::new(self.fourier, self.len, self.scale))
    }
}

/// Whether a length needs no convolution.
pub(super) fn has_radices(len: usize) -> bool {
    radices(len).is_some()
}

struct Batched<V: Vector> {
    fourier: Fourier,
    len: usize,
    /// For real lines of even length.
    untangling: Option<Untangling<V::Real>>,
    chirp: Option<Chirp<V::Real>>,
    /// With a chirp, it is the forward transform of the convolution's length.
    radix: MixedRadix<V::Real>,
    /// The points in a buffer, which can hold a group at any step.
    room: usize,
}

impl<V: Vector> Batched<V> {
    fn new(fourier: Fourier, len: usize, scale: f64) -> Self {
        let is_inverse = fourier.is_inverse();
        let untangling = Untangling::of(fourier, len);
        let inner = fourier.complex_len(len);
        let (radix, chirp) = match radices(inner) {
            Some(radices) => (MixedRadix::new(&radices, is_inverse, scale), None),
            None => {
                let padded = Chirp::<V::Real>::padded_len(inner);
                let chirp = Chirp::new(
                    inner,
                    is_inverse,
                    scale,
                    &*plan(Fourier::Forward, DType::C64, padded, 1.0),
                );
                (MixedRadix::new(&radices(padded).expect("it is smooth"), false, 1.0), Some(chirp))
            }
        };
        // An odd count keeps the buffers from competing for the same places in the cache.
        let room = (chirp.as_ref().map_or(inner, |chirp| chirp.filter.len()) + 1) | 1;
        Self { fourier, len, untangling, chirp, radix, room }
    }

    /// Transforms the group in `from` to `to`. Both buffers, and `spare`, are overwritten.
    ///
    /// # Safety
    /// The three are buffers that lie apart.
    unsafe fn transform(&self, [from, to, spare]: [*mut Points<V>; 3], ahead: &mut Ahead) {
        let (len, half) = (self.len, self.len / 2);
        // SAFETY: each step stays in the buffers, and reads what the one before has written.
        V::enter(
            #[inline(always)]
            move || unsafe {
                match (self.fourier, &self.untangling) {
                    (Fourier::Forward | Fourier::Inverse, _) => self.complex([from, to], ahead),
                    (Fourier::RealForward, Some(untangling)) => {
                        self.complex([from, to], ahead);
                        let Points { re, im } = *to;
                        (*to, *to.add(half)) = (Points::real(re + im), Points::real(re - im));
                        untangle(untangling, slice::from_raw_parts_mut(to, half));
                    }
                    (Fourier::RealInverse, Some(untangling)) => {
                        let (first, last) = ((*from).re, (*from.add(half)).re);
                        *from = Points { re: first + last, im: first - last };
                        untangle(untangling, slice::from_raw_parts_mut(from, half));
                        self.complex([from, to], ahead);
                    }
                    (Fourier::RealForward, None) => {
                        for point in 0..len {
                            *spare.add(point) = Points::real(*from.cast::<V>().add(point));
                        }
                        self.complex([spare, to], ahead);
                        *to = Points::real((*to).re);
                    }
                    (Fourier::RealInverse, None) => {
                        *from = Points::real((*from).re);
                        for k in 1..=half {
                            *from.add(len - k) = (*from.add(k)).conj();
                        }
                        self.complex([from, spare], ahead);
                        for point in 0..len {
                            *to.cast::<V>().add(point) = (*spare.add(point)).re;
                        }
                    }
                }
            },
        );
    }

    /// The complex transform inside. It overwrites `from`.
    unsafe fn complex(&self, [from, to]: [*mut Points<V>; 2], ahead: &mut Ahead) {
        // SAFETY: a buffer has room for the convolution.
        V::enter(
            #[inline(always)]
            move || unsafe {
                let Some(Chirp { points, filter }) = &self.chirp else {
                    return self.radix.run(from, to, ahead);
                };
                for (j, &point) in points.iter().enumerate() {
                    *from.add(j) = (*from.add(j)).times(point);
                }
                from.add(points.len()).write_bytes(0, filter.len() - points.len());
                self.radix.run(from, to, ahead);
                for (k, &by) in filter.iter().enumerate() {
                    *from.add(k) = (*to.add(k)).times(by).conj();
                }
                self.radix.run(from, to, ahead);
                for (k, &point) in points.iter().enumerate() {
                    *to.add(k) = (*to.add(k)).conj().times(point);
                }
            },
        );
    }
}

/// Untangles all the frequencies but the first.
#[inline(always)]
fn untangle<V: Vector>(
    Untangling { of_sum, of_difference }: &Untangling<V::Real>,
    line: &mut [Points<V>],
) {
    for (k, &twiddle) in of_difference.iter().enumerate().skip(1) {
        let (value, image) = (line[k], line[line.len() - k].conj());
        let (sum, difference) = ((value + image).scale(*of_sum), (value - image).times(twiddle));
        (line[line.len() - k], line[k]) = ((sum - difference).conj(), sum + difference);
    }
}

impl<V: Vector> Lines for Batched<V> {
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, _: Address, _: &Threads) {
        let (lengths, dtypes) =
            (self.fourier.lengths(self.len), self.fourier.dtypes(V::Real::COMPLEX));
        // Columns are moved a strip at a time, as wide as makes good use of memory.
        let groups =
            if [from.step, to.step] == [1; 2] { 1 } else { STRIP_BYTES / size_of::<Points<V>>() };
        let mut memory = Scratch::new((groups + 2) * self.room * size_of::<Points<V>>());
        let start = memory.start().cast::<Points<V>>();
        let buffer = |number: usize| start.wrapping_add(number * self.room);
        let mut done = 0;
        while done < count {
            let (mut first, mut lines) = (done, (count - done).min(groups * V::LANES));
            if lines >= V::LANES {
                lines -= lines % V::LANES;
            } else if count >= V::LANES && from.start != to.start {
                // Doing some lines again costs less than moving the last few one by one.
                (first, lines) = (count - V::LANES, V::LANES);
            }
            done = first + lines;
            let strip = |rows, side: usize| {
                Strip::<V>::new(
                    rows,
                    first,
                    lines,
                    lengths[side],
                    1 + usize::from(dtypes[side].is_complex()),
                )
            };
            let (from, to) = (strip(from, 0), strip(to, 1));
            let mut ahead = Ahead::of([to, from.next()]);
            // SAFETY: passed on. Each group is transformed into the buffer before its own, and the last buffer is the spare.
            unsafe {
                from.transfer::<true>(buffer(1).cast(), 2 * self.room);
                for group in 0..lines.div_ceil(V::LANES) {
                    self.transform([group + 1, group, groups + 1].map(buffer), &mut ahead);
                }
                to.transfer::<false>(buffer(0).cast(), 2 * self.room);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu_fallback::{address, fourier::ALONE};

    #[test]
    fn every_kind_of_vector_gives_the_same_bits() {
        const LINES: usize = 11;
        fn portable_plan(fourier: Fourier, dtype: DType, len: usize, scale: f64) -> Arc<dyn Lines> {
            Request { fourier, len, scale }.portable::<4>(dtype)
        }
        let kinds =
            [Fourier::Forward, Fourier::Inverse, Fourier::RealForward, Fourier::RealInverse];
        for (fourier, len) in
            kinds.into_iter().flat_map(|kind| [3, 56, 165, 346].map(|len| (kind, len)))
        {
            let input = Vec::from_iter((0..2 * len * LINES).map(|at| (at as f32).sin()));
            for (pitch, step) in [(len, 1), (1, LINES)] {
                let [ours, portable] = [plan, portable_plan].map(|plan| {
                    let mut output = vec![0f32; input.len()];
                    let [from, to] = [input.as_ptr(), output.as_mut_ptr()].map(|it| Rows {
                        start: address(it.cast()),
                        pitch,
                        step,
                    });
                    // SAFETY: each has room for as many complex lines.
                    unsafe {
                        plan(fourier, DType::C32, len, 0.5).run(from, to, LINES, Address(0), &ALONE)
                    };
                    output
                });
                assert!(
                    ours == portable && ours[0] != 0.0,
                    "{fourier:?} of {len} with a step of {step}"
                );
            }
        }
    }
}
