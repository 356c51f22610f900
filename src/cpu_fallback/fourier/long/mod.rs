//! Transforms of one long line at a time, which threads can share. A complex one is made of [batches](super::lanes)
//! of short ones: by [`four_step`] if its length has large enough factors, and else by [`bluestein`].

mod bluestein;
mod four_step;
mod real;

use std::{ops::Range, slice, sync::Arc};

use self::{
    bluestein::Bluestein,
    four_step::{FourStep, factors},
    real::{EvenReal, OddReal},
};
use super::{
    Precision,
    lines::{Lines, Rows},
    tables::{Chirp, Untangling},
};
use crate::{
    cpu_fallback::{loops::vectorized, pointer, threads::Threads},
    kernel::{Address, Fourier},
};

/// A transform of one contiguous line.
trait Line: Send + Sync {
    /// # Safety
    /// As for [`Lines::run`].
    unsafe fn run(&self, from: Address, to: Address, scratch: Address, threads: &Threads);
}

/// It takes only lines that are contiguous.
struct OneByOne {
    line: Box<dyn Line>,
    /// Those of the elements of the operand and of the result.
    sizes: [usize; 2],
}

impl Lines for OneByOne {
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads) {
        for line in 0..count {
            let start = |rows: Rows, size: usize| Address(rows.start.0 + line * rows.pitch * size);
            // SAFETY: passed on.
            unsafe {
                self.line.run(
                    start(from, self.sizes[0]),
                    start(to, self.sizes[1]),
                    scratch,
                    threads,
                )
            };
        }
    }
}

/// A transform of contiguous lines of `len` points, times `scale`.
pub(super) fn plan<T: Precision>(fourier: Fourier, len: usize, scale: f64) -> Arc<dyn Lines> {
    let (is_inverse, inner) = (fourier.is_inverse(), fourier.complex_len(len));
    let complex: Box<dyn Line> = match factors(inner) {
        Some(factors) => Box::new(FourStep::<T>::new(factors, is_inverse, scale)),
        None => Box::new(Bluestein::<T>::new(inner, is_inverse, scale)),
    };
    let line: Box<dyn Line> = match Untangling::<T>::of(fourier, len) {
        Some(untangling) => Box::new(EvenReal { half: inner, is_inverse, complex, untangling }),
        None if fourier.is_real() => Box::new(OddReal::<T>::new(len, is_inverse, complex)),
        None => complex,
    };
    Arc::new(OneByOne { line, sizes: fourier.dtypes(T::COMPLEX).map(|dtype| dtype.size()) })
}

/// Whether a complex line of this length needs no convolution.
pub(super) fn has_factors(len: usize) -> bool {
    factors(len).is_some()
}

/// The complex elements of scratch that a plan needs.
pub(super) fn scratch_len(fourier: Fourier, len: usize) -> usize {
    let inner = fourier.complex_len(len);
    let real = match fourier {
        Fourier::RealInverse if inner < len => inner,
        _ if fourier.is_real() && inner == len => 2 * len,
        _ => 0,
    };
    real + if has_factors(inner) { 0 } else { 2 * Chirp::<f32>::padded_len(inner) }
}

/// Shares `0..len` among the threads, for light work on each position. Mark `work` as [`vectorized`] asks.
#[inline(always)]
fn in_pieces(threads: &Threads, len: usize, work: impl Fn(Range<usize>) + Sync) {
    const PIECE: usize = 8 << 10;
    let run = |piece: Range<usize>| {
        vectorized(
            #[inline(always)]
            || work(piece),
        )
    };
    if len <= PIECE {
        return run(0..len);
    }
    threads.share(len.div_ceil(PIECE), 32 * PIECE, |pieces| {
        pieces.for_each(|piece| run(piece * PIECE..len.min((piece + 1) * PIECE)));
    });
}

/// # Safety
/// These elements from `start` on are there, and nothing writes them meanwhile.
unsafe fn items<'a, E>(start: Address, range: Range<usize>) -> &'a [E] {
    // SAFETY: passed on.
    unsafe { slice::from_raw_parts(pointer(start).cast::<E>().add(range.start), range.len()) }
}

/// # Safety
/// These elements from `start` on are there, and nothing else uses them meanwhile.
unsafe fn items_mut<'a, E>(start: Address, range: Range<usize>) -> &'a mut [E] {
    // SAFETY: passed on.
    unsafe { slice::from_raw_parts_mut(pointer(start).cast::<E>().add(range.start), range.len()) }
}

/// The address so many complex elements after `start`.
fn after<T>(start: Address, elements: usize) -> Address {
    Address(start.0 + elements * size_of::<[T; 2]>())
}
