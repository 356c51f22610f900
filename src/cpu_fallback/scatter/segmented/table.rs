//! Folding one part of a line into a table of totals, in one pass and with no sort of the values.
//!
//! A key's row of the table holds its open leaf. When that is full it is closed: set aside, so that
//! the row can start again. At the end, each key's closed leaves are joined with its open one.

use std::{iter, mem, num::NonZero, ops::Range, slice};

use super::fold::Fold;
use crate::{
    cpu_fallback::{
        copy::prefetch,
        loops::vectorized,
        scatter::{
            BYTES_AHEAD, CACHED_BYTES, ITEMS_AHEAD,
            indices::{Indices, MOVES, Move},
            prologue::{Batch, Share},
        },
    },
    kernel::{
        LINE_AXIS,
        segments::{LEAF, pairs},
    },
};

/// A byte that goes up by this for each value comes round to 0 when a leaf is full.
const TICK: u8 = (256 / LEAF) as u8;

/// Single totals are fetched ahead only past this size. Up to it, the last level of the cache answers
/// in less time than two prefetches take.
const NEAR_BYTES: usize = 8 << 20;

/// The single values that are taken in one step.
const UNROLLED: usize = 4;

/// Counts one more value in a leaf, and says whether that fills it.
#[inline(always)]
fn fills(count: &mut u8) -> bool {
    *count = count.wrapping_add(TICK);
    *count == 0
}

/// A thread's record of leaves, whose memory serves one table after another.
pub(super) struct Leaves<T> {
    /// How full each key's open leaf is, in [`TICK`]s.
    counts: Vec<u8>,
    /// Each key's latest closed leaf. This is made when the first leaf closes, and a join empties it.
    latest: Vec<Link>,
    /// The key of each closed leaf, and that key's previous one.
    closed: Vec<(usize, Link)>,
    /// A row for each closed leaf.
    totals: Vec<T>,
}

/// A closed leaf's number, counting from 1.
type Link = Option<NonZero<usize>>;

impl<T> Default for Leaves<T> {
    fn default() -> Self {
        Self { counts: Vec::new(), latest: Vec::new(), closed: Vec::new(), totals: Vec::new() }
    }
}

/// One share of a table that has a row of totals for every key.
pub(super) struct Table<'a, F: Fold> {
    /// The share's first column, in the row of key 0.
    totals: *mut F::Total,
    /// From each row to the next.
    stride: usize,
    /// The number of columns in the share.
    width: usize,
    owned: Range<usize>,
    leaves: &'a mut Leaves<F::Total>,
}

impl<'a, F: Fold> Table<'a, F> {
    pub(super) fn new(
        totals: *mut F::Total,
        inner: usize,
        Share { rows, columns }: &Share,
        leaves: &'a mut Leaves<F::Total>,
    ) -> Self {
        leaves.counts.clear();
        leaves.counts.resize(rows.len(), 0);
        leaves.closed.clear();
        leaves.totals.clear();
        let totals = totals.wrapping_add(columns.start);
        Self { totals, stride: inner, width: columns.len(), owned: rows.clone(), leaves }
    }

    /// Folds in those of a batch's values that have an owned key.
    ///
    /// # Safety
    /// The share is initialised, and nothing else uses it. The batch has its columns, in one line,
    /// and a key for each position. `owns_all` says whether the share has every key.
    pub(super) unsafe fn fold(&mut self, batch: &Batch, keys: Indices, owns_all: bool) {
        // SAFETY: passed on.
        unsafe {
            match (self.stride, keys.are_wide) {
                (1, true) if owns_all => self.take_items::<i64>(batch, keys),
                (1, false) if owns_all => self.take_items::<i32>(batch, keys),
                _ => {
                    let owned = self.owned.clone();
                    let take = &mut |moves: &[Move]| self.take_rows(batch, moves);
                    keys.each_list(batch.extent[LINE_AXIS], &owned, take);
                }
            }
        }
    }

    fn bytes(&self) -> usize {
        self.owned.len() * self.width * size_of::<F::Total>()
    }

    unsafe fn take_items<I: Copy + Into<i64>>(&mut self, batch: &Batch, indices: Indices) {
        let first = batch.values.cast::<F::Item>();
        let (stride, end) = (batch.strides[LINE_AXIS], batch.extent[LINE_AXIS]);
        let (totals, counts) = (self.totals, self.leaves.counts.as_mut_ptr());
        let announced = if self.bytes() > NEAR_BYTES { end.saturating_sub(ITEMS_AHEAD) } else { 0 };
        // SAFETY: the caller vouches for each key and value, and each key has a count.
        unsafe {
            let mut take = |indices: Indices, stride: isize, at: usize| {
                let key = indices.row::<I>(at);
                let total = totals.offset(key);
                *total = F::join(*total, F::widen(*first.offset(at as isize * stride)));
                if F::ROUNDS && fills(&mut *counts.offset(key)) {
                    self.close(key as usize);
                }
            };
            for at in 0..announced {
                let later = indices.row::<I>(at + ITEMS_AHEAD);
                prefetch(totals.offset(later).cast(), 1);
                prefetch(counts.offset(later), 1);
                take(indices, stride, at);
            }
            // With constant strides, a few values share the work of one step of the loop.
            let mut done = announced;
            while (indices.stride, stride) == (1, 1) && done + UNROLLED <= end {
                for at in 0..UNROLLED {
                    take(Indices { stride: 1, ..indices }, 1, done + at);
                }
                done += UNROLLED;
            }
            (done..end).for_each(|at| take(indices, stride, at));
        }
    }

    unsafe fn take_rows(&mut self, batch: &Batch, moves: &[Move]) {
        let (first, [_, stride, row_stride]) = (batch.values.cast::<F::Item>(), batch.strides);
        let (totals, table_stride, width) = (self.totals, self.stride, self.width);
        let announced = (width * size_of::<F::Total>()).min(BYTES_AHEAD);
        let ahead =
            if self.bytes() > CACHED_BYTES { BYTES_AHEAD / announced.max(64) } else { MOVES };
        let rows = move |to: &Move| {
            let key = to.row as usize;
            (
                key,
                totals.wrapping_add(key * table_stride),
                first.wrapping_offset(to.position * stride),
            )
        };
        if width == 1 {
            let counts = self.leaves.counts.as_mut_ptr().wrapping_sub(self.owned.start);
            for (number, next) in moves.iter().enumerate() {
                if let Some((key, to, _)) = moves.get(number + ahead).map(rows) {
                    prefetch(to.cast(), 1);
                    prefetch(counts.wrapping_add(key), 1);
                }
                let (key, to, from) = rows(next);
                // SAFETY: the caller vouches for each row, and each owned key has a count.
                unsafe {
                    *to = F::join(*to, F::widen(*from));
                    if F::ROUNDS && fills(&mut *counts.wrapping_add(key)) {
                        self.close(key);
                    }
                }
            }
            return;
        }
        // SAFETY: the caller vouches for each row.
        vectorized(
            #[inline(always)]
            move || unsafe {
                for (number, next) in moves.iter().enumerate() {
                    if let Some((_, to, from)) = moves.get(number + ahead).map(rows) {
                        prefetch(to.cast(), announced);
                        prefetch(from.cast(), announced);
                    }
                    let (key, to, from) = rows(next);
                    let to = slice::from_raw_parts_mut(to, width);
                    // A constant stride lets the compiler vectorise.
                    if row_stride == 1 {
                        for (total, &item) in to.iter_mut().zip(slice::from_raw_parts(from, width))
                        {
                            *total = F::join(*total, F::widen(item));
                        }
                    } else {
                        for (at, total) in (0..).zip(to) {
                            *total = F::join(*total, F::widen(*from.offset(at * row_stride)));
                        }
                    }
                    if F::ROUNDS && fills(&mut self.leaves.counts[key - self.owned.start]) {
                        self.close(key);
                    }
                }
            },
        );
    }

    /// # Safety
    /// The key is owned.
    #[cold]
    #[inline(never)]
    unsafe fn close(&mut self, key: usize) {
        // SAFETY: passed on.
        let row =
            unsafe { slice::from_raw_parts_mut(self.totals.add(key * self.stride), self.width) };
        let Leaves { latest, closed, totals, .. } = self.leaves;
        if latest.len() < self.owned.len() {
            // Zeroed afresh, it takes no memory where no key is used.
            *latest = vec![None; self.owned.len()];
        }
        let link = NonZero::new(closed.len() + 1);
        closed.push((key, mem::replace(&mut latest[key - self.owned.start], link)));
        totals.extend(row.iter_mut().map(|total| mem::replace(total, F::NOTHING)));
    }

    /// Leaves each key's total in its row.
    ///
    /// # Safety
    /// The share is initialised, and nothing else uses it.
    pub(super) unsafe fn join_leaves(self) {
        let Leaves { latest, closed, totals, .. } = self.leaves;
        let (width, set_aside, mut rows) = (self.width, totals.as_mut_ptr(), Vec::new());
        for &(key, _) in closed.iter() {
            let Some(last) = latest[key - self.owned.start].take() else { continue };
            // Most keys that close a leaf close only one, and need no tree.
            if closed[last.get() - 1].1.is_none() {
                // SAFETY: the key is owned, and its only closed leaf lies apart from its open one.
                unsafe {
                    let open = self.totals.add(key * self.stride);
                    let earlier = set_aside.add((last.get() - 1) * width);
                    for column in 0..width {
                        *open.add(column) = F::join(*earlier.add(column), *open.add(column));
                    }
                }
                continue;
            }
            let numbers = iter::successors(Some(last), |number| closed[number.get() - 1].1);
            // SAFETY: the key is owned, and the rows of its leaves lie apart.
            unsafe {
                let open = self.totals.add(key * self.stride);
                rows.clear();
                rows.push(open);
                rows.extend(numbers.map(|number| set_aside.add((number.get() - 1) * width)));
                rows.reverse();
                let leaf = |number: usize| slice::from_raw_parts_mut(rows[number], width);
                pairs(rows.len()).for_each(|(to, from)| F::join_rows(leaf(to), leaf(from)));
                open.copy_from_nonoverlapping(rows[0], width);
            }
        }
    }
}
