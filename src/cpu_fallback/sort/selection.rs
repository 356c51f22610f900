//! The selection skeleton, after Floyd and Rivest.
//!
//! A sample of a line gives two *pivots* that are very likely to enclose the wanted ranks. One vector pass counts
//! the values before the first pivot, and lists the few between the two. Only those *candidates* go to an exact
//! selection. Where a pivot turns out to be on the wrong side, the pass is repeated without it.
//!
//! Values are handled as *entries*, which have the key in their high half and the position in their low half. So
//! no two are equal, and a line that is full of ties has as few candidates as any other.

use std::{
    marker::PhantomData,
    ops::Range,
    slice,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{
    ALONE, BATCH, LINES_LAST, NEIGHBOURS,
    keys::{Sortable, with_sortable},
    radix::{Key, SHARED_LEN},
    strides,
};
use crate::{
    cpu_fallback::{
        block::Tiling,
        evaluator::Source,
        loops::vectorized,
        out_of_memory, pointer,
        routine::{Invocation, Routine},
        threads::{Cost, Threads},
    },
    error::{Error, Result},
    kernel::{Address, Kernel, LINE_AXIS, Selection, Skeleton},
};

/// The access of the load, which follows the only store.
const LOAD: usize = 1;

/// The values that are compared with the pivots together. Each has a bit in a mask.
const CHUNK: usize = u32::BITS as usize;

/// Threads take a long line in pieces of this many values.
const PIECE: usize = 1 << 16;

/// The work for each value of a line.
const VALUE_COST: Cost = 32;

pub(in crate::cpu_fallback) fn build(
    kernel: &Kernel,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let fits_half_a_word = u32::try_from(kernel.shape[LINE_AXIS]).is_ok();
    with_sortable!(kernel.expr.result_dtype(), T => {
        if const { size_of::<T>() <= 4 } && fits_half_a_word {
            Selector::<T, u64>::build(kernel, threads)
        } else {
            Selector::<T, u128>::build(kernel, threads)
        }
    })
}

/// For values of type `T`, with entries of type `E`.
struct Selector<T, E> {
    /// The threads that take different batches, and those that share a line.
    across: &'static Threads,
    within: &'static Threads,
    ranks: Range<usize>,
    /// The bits in which a key differs from that of a rising sort.
    inverted: u128,
    /// The batches, each of whole lines.
    tiling: Tiling,
    /// Room for a batch's values, unless they lie packed already.
    room_bytes: usize,
    types: PhantomData<(T, E)>,
}

/// What a pass over part of a line finds.
struct Piece<E> {
    /// How many values come before the candidates.
    before: usize,
    /// In the order of their positions.
    candidates: Vec<E>,
    failure: Option<Error>,
}

impl<T: Sortable, E: Key + 'static> Routine for Selector<T, E> {
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let [_, inner, len] = LINES_LAST.map(|axis| invocation.kernel.shape[axis]);
        let load = strides(invocation.kernel, LOAD);
        let (workers, failure) = (AtomicUsize::new(0), OnceLock::new());
        self.across.share(self.tiling.len(), self.tiling.block_len() * VALUE_COST, |batches| {
            let worker = workers.fetch_add(1, Ordering::Relaxed);
            let room = pointer(scratch).wrapping_add(worker * self.room_bytes);
            let source = Source { strides: &load, ..invocation.source(LOAD, size_of::<T>()) };
            let results = invocation.start(0, size_of::<i64>()).cast::<i64>();
            let empty = |_| Piece { before: 0, candidates: Vec::new(), failure: None };
            let (mut pieces, mut spare) =
                (Vec::from_iter((0..len).step_by(PIECE).map(empty)), Vec::new());
            for block in batches.map(|index| self.tiling.block(index)) {
                // SAFETY: there are no more workers than threads or batches, so each has its room.
                let values = unsafe {
                    slice::from_raw_parts(source.read(&block, block.axes, room).cast(), block.len)
                };
                for (number, line) in values.chunks(len).enumerate() {
                    let outer = block.origin[0] + number / block.extent[1];
                    let column = block.origin[1] + number % block.extent[1];
                    let [first, last] = match self.select(line, &mut pieces, &mut spare) {
                        Ok(ends) => ends,
                        Err(error) => return drop(failure.set(error)),
                    };
                    let candidates = pieces.iter().flat_map(|piece| &piece.candidates);
                    let chosen = candidates.filter(|&&entry| (first <= entry) & (entry <= last));
                    let mut place = outer * self.ranks.len() * inner + column;
                    chosen.for_each(|&entry| {
                        // SAFETY: entries differ, so one is chosen for each rank. No other thread has the line.
                        unsafe { results.add(place).write(Self::unpack(entry).1 as i64) };
                        place += inner;
                    });
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

impl<T: Sortable, E: Key + 'static> Selector<T, E> {
    const HALF_BITS: usize = 4 * size_of::<E>();

    fn build(kernel: &Kernel, threads: &'static Threads) -> (Box<dyn Routine>, usize) {
        let Skeleton::Selection(Selection { first, falling }) = kernel.skeleton else {
            unreachable!("the registry sends only selections here")
        };
        let shape @ [outer, inner, len] = LINES_LAST.map(|axis| kernel.shape[axis]);
        let is_long = len > SHARED_LEN;
        let shares_lines = is_long && outer * inner < 2 * threads.count();
        let (across, within) = if shares_lines { (&ALONE, threads) } else { (threads, &ALONE) };
        let lines = if is_long { 1 } else { inner.min(NEIGHBOURS) };
        let tiling = Tiling::new(shape.into_iter().collect(), BATCH.max(lines * len), None);
        let batch = tiling.block(0);
        let room_bytes = match batch.is_packed(batch.axes, &strides(kernel, LOAD)) {
            true => 0,
            false => (batch.len * size_of::<T>()).next_multiple_of(64),
        };
        let scratch_bytes = across.count().min(tiling.len()).saturating_mul(room_bytes);
        let ranks = first..first + kernel.accesses[0].extra.expect("an axis of ranks").len;
        let inverted = if falling { u128::MAX } else { 0 };
        let types = PhantomData;
        (
            Box::new(Self { across, within, ranks, inverted, tiling, room_bytes, types }),
            scratch_bytes,
        )
    }

    #[inline(always)]
    fn key(value: T, inverted: u128) -> T::Key {
        Key::low_bits(value.key().into() ^ inverted)
    }

    #[inline(always)]
    fn pack(key: T::Key, position: usize) -> E {
        E::low_bits(key.into() << Self::HALF_BITS | position as u128)
    }

    #[inline(always)]
    fn unpack(entry: E) -> (T::Key, usize) {
        let bits: u128 = entry.into();
        (Key::low_bits(bits >> Self::HALF_BITS), (bits & ((1 << Self::HALF_BITS) - 1)) as usize)
    }

    /// The entries of the first rank and of the last. All between them are among the pieces' candidates.
    fn select(&self, line: &[T], pieces: &mut [Piece<E>], spare: &mut Vec<E>) -> Result<[E; 2]> {
        spare.clear();
        reserve(spare, sample_len(line.len()))?;
        let entry =
            |position: usize| Self::pack(Self::key(line[position], self.inverted), position);
        spare.extend(sample_positions(line.len()).map(entry));
        let mut pivots = choose_pivots(spare, &self.ranks, line.len());
        let (before, count) = loop {
            let parts = pieces.iter_mut().zip(line.chunks(PIECE)).enumerate();
            self.within.each(parts, line.len() * VALUE_COST, |(number, (piece, values))| {
                piece.failure = self.sift(values, number * PIECE, pivots, piece).err();
            });
            pieces.iter_mut().find_map(|piece| piece.failure.take()).map_or(Ok(()), Err)?;
            let before: usize = pieces.iter().map(|piece| piece.before).sum();
            let count: usize = pieces.iter().map(|piece| piece.candidates.len()).sum();
            let misses = [before > self.ranks.start, before + count < self.ranks.end];
            if misses == [false; 2] {
                break (before, count);
            }
            pivots = [0, 1].map(|side| if misses[side] { no_pivots()[side] } else { pivots[side] });
        };
        spare.clear();
        reserve(spare, count)?;
        pieces.iter().for_each(|piece| spare.extend_from_slice(&piece.candidates));
        Ok(select_ends(spare, self.ranks.start - before..self.ranks.end - before))
    }

    /// Fills in the piece whose `values` begin at the position `start`.
    fn sift(&self, values: &[T], start: usize, pivots: [E; 2], piece: &mut Piece<E>) -> Result<()> {
        // A chunk's values are compared by key alone. That moves each pivot outwards, to the end of its chunk.
        let [(low, low_position), (high, high_position)] = pivots.map(Self::unpack);
        let greatest: u128 = <T::Key>::low_bits(u128::MAX).into();
        let above_low = <T::Key>::low_bits((Into::<u128>::into(low) + 1).min(greatest));
        let below_high = <T::Key>::low_bits(Into::<u128>::into(high).saturating_sub(1));
        let (inverted, candidates) = (self.inverted, &mut piece.candidates);
        candidates.clear();
        piece.before = vectorized(
            #[inline(always)]
            move || {
                let mut before = 0;
                for (chunk, start) in values.chunks(CHUNK).zip((start..).step_by(CHUNK)) {
                    let low = if start + CHUNK <= low_position { above_low } else { low };
                    let high = if start > high_position { below_high } else { high };
                    let (mut lesser, mut mask) = (0u32, 0u32);
                    for (&value, bit) in chunk.iter().zip(0..) {
                        let key = Self::key(value, inverted);
                        lesser += u32::from(key < low);
                        mask |= u32::from((low <= key) & (key <= high)).wrapping_shl(bit);
                    }
                    before += lesser as usize;
                    reserve(candidates, CHUNK)?;
                    while mask != 0 {
                        let at = mask.trailing_zeros() as usize;
                        candidates.push(Self::pack(Self::key(chunk[at], inverted), start + at));
                        mask &= mask - 1;
                    }
                }
                Ok::<_, Error>(before)
            },
        )?;
        Ok(())
    }
}

/// How many candidates a line has depends on its values, so their memory cannot be set aside beforehand.
#[inline(always)]
fn reserve<E>(entries: &mut Vec<E>, more: usize) -> Result<()> {
    entries.try_reserve(more).map_err(|_| out_of_memory((entries.len() + more) * size_of::<E>()))
}

/// This balances the work on the sample against that on the candidates.
fn sample_len(len: usize) -> usize {
    ((len as f64).cbrt().powi(2) / 2.0) as usize
}

/// One position in each of several equal stretches of a line. Its place there moves by the golden ratio, so that
/// the sample follows no period of the values.
fn sample_positions(len: usize) -> impl Iterator<Item = usize> {
    let count = sample_len(len);
    let stretch = len as f64 / count as f64;
    (0..count).map(move |number| {
        let fraction = f64::from((number as u32).wrapping_mul(0x9e37_79b9)) / (1u64 << 32) as f64;
        (((number as f64 + fraction) * stretch) as usize).min(len - 1)
    })
}

/// The pivots that make every entry a candidate.
fn no_pivots<E: Key>() -> [E; 2] {
    [0, u128::MAX].map(E::low_bits)
}

/// The entries of the sample that lie a few standard deviations outside the `ranks` of a line of `len`.
fn choose_pivots<E: Key>(sample: &mut [E], ranks: &Range<usize>, len: usize) -> [E; 2] {
    let (count, [mut low, mut high]) = (sample.len() as f64, no_pivots());
    let beyond = |rank: usize, direction: f64| {
        let share = rank as f64 / len as f64;
        // A longer line has more to lose by a miss, and so takes more deviations.
        let margin = (f64::from(len.ilog2()) * 0.7 * count * share * (1.0 - share)).sqrt() + 1.0;
        count * share + direction * margin
    };
    let (first, last) = (beyond(ranks.start, -1.0), beyond(ranks.end, 1.0));
    let mut lesser = sample;
    if last < count {
        let (below, &mut pivot, _) = lesser.select_nth_unstable(last as usize);
        (lesser, high) = (below, pivot);
    }
    if first >= 0.0 {
        low = *lesser.select_nth_unstable(first as usize).1;
    }
    [low, high]
}

/// The entries with the first of these ranks and with the last.
fn select_ends<E: Key>(entries: &mut [E], ranks: Range<usize>) -> [E; 2] {
    let (lesser, &mut last, _) = entries.select_nth_unstable(ranks.end - 1);
    [if ranks.len() == 1 { last } else { *lesser.select_nth_unstable(ranks.start).1 }, last]
}
