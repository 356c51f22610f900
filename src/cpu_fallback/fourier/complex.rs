//! Complex transforms with no scaling. `rustfft` takes lines that fit the cache. A longer one is made of those, by
//! [`FourStep`] if its length has large enough factors, and else by [`Bluestein`].

use std::{ops::Range, slice, sync::Arc};

use num_complex::{Complex, Complex64};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::{
    bluestein::{self, Bluestein},
    four_step::{self, FourStep},
    lines::Rows,
};
use crate::{
    cpu_fallback::{
        copy::LINE,
        loops::vectorized,
        pointer,
        scratch::Scratch,
        threads::{Cost, Threads},
    },
    kernel::Address,
};

/// The longest line that goes to `rustfft` whole.
pub(super) const MAX_DIRECT_LEN: usize = 1 << 15;

/// `f32` or `f64`.
pub(super) trait Precision: FftNum {
    fn of(value: f64) -> Self;

    /// A number from a table of the forward transform, for this precision and either direction.
    fn twiddle(forward: Complex64, is_inverse: bool) -> Complex<Self> {
        Complex::new(
            Self::of(forward.re),
            Self::of(if is_inverse { -forward.im } else { forward.im }),
        )
    }
}

impl Precision for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Precision for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

pub(super) enum Plan<T> {
    Direct(Direct<T>),
    FourStep(FourStep<T>),
    Bluestein(Bluestein<T>),
}

impl<T: Precision> Plan<T> {
    pub(super) fn new(len: usize, is_inverse: bool) -> Self {
        if !is_long(len) {
            return Self::Direct(Direct::new(len, is_inverse));
        }
        match four_step::factors(len) {
            Some(factors) => Self::FourStep(FourStep::new(factors, is_inverse)),
            None => Self::Bluestein(Bluestein::new(len, is_inverse)),
        }
    }

    /// # Safety
    /// As for [`Lines::run`](super::lines::Lines::run), with [`scratch_len`] elements of scratch.
    pub(super) unsafe fn run(
        &self,
        from: Rows,
        to: Rows,
        count: usize,
        scratch: Address,
        threads: &Threads,
    ) {
        let lines = (0..count).map(|line| [from, to].map(|rows| rows.line::<Complex<T>>(line)));
        // SAFETY: passed on.
        unsafe {
            match self {
                Self::Direct(plan) => plan.run(from, to, count),
                Self::FourStep(plan) => lines.for_each(|[from, to]| plan.run(from, to, threads)),
                Self::Bluestein(plan) => {
                    lines.for_each(|[from, to]| plan.run(from, to, scratch, threads))
                }
            }
        }
    }
}

pub(super) struct Direct<T>(Arc<dyn Fft<T>>);

impl<T: Precision> Direct<T> {
    pub(super) fn new(len: usize, is_inverse: bool) -> Self {
        let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
        // A planner that was kept would keep every table that it has made.
        Self(FftPlanner::new().plan_fft(len, direction))
    }

    /// # Safety
    /// Both have `count` lines, which lie apart, and nothing else uses `to`.
    pub(super) unsafe fn run(&self, from: Rows, to: Rows, count: usize) {
        let (len, scratch_len) = (self.0.len(), self.0.get_immutable_scratch_len());
        let mut scratch = Scratch::new(scratch_len * size_of::<Complex<T>>());
        let (count, len) =
            if [from.pitch, to.pitch] == [len; 2] { (1, count * len) } else { (count, len) };
        for line in 0..count {
            // SAFETY: passed on. The results and the scratch are written before they are read.
            unsafe {
                self.0.process_immutable_with_scratch(
                    items(from.line::<Complex<T>>(line), 0..len),
                    items_mut(to.line::<Complex<T>>(line), 0..len),
                    slice::from_raw_parts_mut(scratch.start().cast(), scratch_len),
                );
            }
        }
    }
}

pub(super) fn is_long(len: usize) -> bool {
    len > MAX_DIRECT_LEN
}

fn is_awkward(len: usize) -> bool {
    is_long(len) && four_step::factors(len).is_none()
}

/// The elements of scratch that a plan needs from its caller.
pub(super) fn scratch_len(len: usize) -> usize {
    if is_awkward(len) { 2 * bluestein::padded_len(len) } else { 0 }
}

/// About how many elements a plan's tables have, at most.
pub(super) fn table_len(len: usize) -> usize {
    match is_long(len) {
        false => 8 * len + 256,
        true if is_awkward(len) => {
            len + bluestein::padded_len(len) + table_len(bluestein::padded_len(len))
        }
        true => len / 4 + 8 * MAX_DIRECT_LEN,
    }
}

/// That of one line whose elements have `size` bytes.
pub(super) fn cost(len: usize, size: usize) -> Cost {
    len.saturating_mul(size * (len.ilog2() as usize + 4))
}

/// A pitch for lines that are read or written across. At a power of two they would compete for the same places in
/// a cache.
pub(super) fn padded(len: usize, size: usize) -> usize {
    if len * size < 8 * LINE { len } else { ((len * size).div_ceil(LINE) | 1) * LINE / size }
}

/// Shares `0..len` among the threads, for light work on each position. Mark `work` as [`vectorized`] asks.
#[inline(always)]
pub(super) fn in_pieces(threads: &Threads, len: usize, work: impl Fn(Range<usize>) + Sync) {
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
pub(super) unsafe fn items<'a, E>(start: Address, range: Range<usize>) -> &'a [E] {
    // SAFETY: passed on.
    unsafe { slice::from_raw_parts(pointer(start).cast::<E>().add(range.start), range.len()) }
}

/// # Safety
/// These elements from `start` on are there, and nothing else uses them meanwhile.
pub(super) unsafe fn items_mut<'a, E>(start: Address, range: Range<usize>) -> &'a mut [E] {
    // SAFETY: passed on.
    unsafe { slice::from_raw_parts_mut(pointer(start).cast::<E>().add(range.start), range.len()) }
}
