//! Scatters in which each value goes straight to its place.
//!
//! Indices are turned into lists of [`Move`]s, and each move carries one row of values. Threads take
//! different lines, or else different shares of the array, so every element meets its values in the
//! order of the indices. Single values need no moves, unless threads share their line.

use std::{num::Wrapping, ops::Add};

use num_complex::{Complex32, Complex64};

use super::{
    BYTES_AHEAD, CACHED_BYTES, ITEMS_AHEAD,
    indices::{Indices, MOVES, Move},
    prologue::{Batch, Prologue},
};
use crate::{
    cpu_fallback::{
        block::take_digit,
        copy::prefetch,
        loops::vectorized,
        routine::{Invocation, Routine},
        threads::Threads,
    },
    dtype::DType,
    error::Result,
    kernel::{Address, LINE_AXIS, ScatterOp},
};

pub(super) struct Direct {
    threads: &'static Threads,
    prologue: Prologue,
    op: ScatterOp,
    loops: Loops,
}

/// The lines to which moves apply.
struct Lines {
    to: *mut u8,
    from: *const u8,
    count: usize,
    /// Of the array: between lines, and between rows, which are contiguous.
    array_strides: [isize; 2],
    /// Of the values: between lines, between positions, and along a row.
    strides: [isize; 3],
    row_len: usize,
    prefetches: bool,
}

struct Loops {
    rows: unsafe fn(&Lines, &[Move]),
    /// For lines of `len` single values, with `I32` and with `I64` indices.
    items: [unsafe fn(&Lines, Indices, len: usize); 2],
}

impl Direct {
    pub(super) fn new(
        prologue: Prologue,
        op: ScatterOp,
        dtype: DType,
        threads: &'static Threads,
    ) -> Self {
        Self { threads, prologue, op, loops: Loops::new(op, dtype) }
    }

    fn lines(&self, invocation: Invocation<'_>, batch: &Batch) -> Lines {
        let Prologue { shape: [outer, _, inner], rows, size, .. } = self.prologue;
        let ([line, _, column], [count, _, row_len]) = (batch.origin, batch.extent);
        Lines {
            to: invocation.start(0, size).wrapping_add((line * rows * inner + column) * size),
            from: batch.values,
            count,
            array_strides: [(rows * inner) as isize, inner as isize],
            strides: batch.strides,
            row_len,
            prefetches: outer * rows * inner * size > CACHED_BYTES,
        }
    }
}

impl Routine for Direct {
    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        let prologue @ &Prologue { shape: [outer, len, inner], rows, .. } = &self.prologue;
        let lines_per_task = (MOVES / len).clamp(1, outer);
        let groups = outer.div_ceil(lines_per_task);
        let shares = prologue.shares(self.threads, groups, rows);
        let cost = prologue.cost(lines_per_task * len).div_ceil(shares);
        self.threads.share(groups * shares, cost, |tasks| {
            let mut reader = prologue.reader(invocation);
            for mut task in tasks {
                let share = prologue.share(take_digit(&mut task, shares), shares, rows);
                let lines = task * lines_per_task..outer.min((task + 1) * lines_per_task);
                // SAFETY: the indices have been checked, and no other task has this share of these
                // lines.
                unsafe {
                    reader.each_batch([lines, 0..len, share.columns], &mut |batch| {
                        let (lines, indices) = (self.lines(invocation, batch), batch.indices);
                        let len = batch.extent[LINE_AXIS];
                        if inner == 1 && shares == 1 && self.op != ScatterOp::Place {
                            self.loops.items[usize::from(indices.are_wide)](&lines, indices, len);
                        } else {
                            let visit = &mut |moves: &[Move]| (self.loops.rows)(&lines, moves);
                            indices.each_list(len, &share.rows, visit);
                        }
                    });
                }
            }
        });
        Ok(())
    }
}

impl Loops {
    fn new(op: ScatterOp, dtype: DType) -> Self {
        use DType::*;
        match (op, dtype, dtype.size()) {
            (ScatterOp::Add, Bool, _) => Self::of::<Or>(),
            (ScatterOp::Add, I8 | U8, _) => Self::of::<Addend<Wrapping<u8>>>(),
            (ScatterOp::Add, I16 | U16, _) => Self::of::<Addend<Wrapping<u16>>>(),
            (ScatterOp::Add, I32 | U32, _) => Self::of::<Addend<Wrapping<u32>>>(),
            (ScatterOp::Add, I64 | U64, _) => Self::of::<Addend<Wrapping<u64>>>(),
            (ScatterOp::Add, F16 | BF16, _) => unreachable!("a sum of {dtype} needs wider totals"),
            (ScatterOp::Add, F32, _) => Self::of::<Addend<f32>>(),
            (ScatterOp::Add, F64, _) => Self::of::<Addend<f64>>(),
            (ScatterOp::Add, C32, _) => Self::of::<Addend<Complex32>>(),
            (ScatterOp::Add, C64, _) => Self::of::<Addend<Complex64>>(),
            (_, _, 1) => Self::of::<[u8; 1]>(),
            (_, _, 2) => Self::of::<[u8; 2]>(),
            (_, _, 4) => Self::of::<[u8; 4]>(),
            (_, _, 8) => Self::of::<[u8; 8]>(),
            _ => Self::of::<[u8; 16]>(),
        }
    }

    fn of<T: Update>() -> Self {
        Self { rows: move_rows::<T>, items: [move_items::<T, i32>, move_items::<T, i64>] }
    }
}

/// A value that knows what to do at its place.
trait Update: Copy {
    /// # Safety
    /// The place is writable, and initialised unless it is only replaced.
    unsafe fn update(self, place: *mut Self);
}

impl<const SIZE: usize> Update for [u8; SIZE] {
    #[inline(always)]
    unsafe fn update(self, place: *mut Self) {
        // SAFETY: passed on.
        unsafe { place.write(self) }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Addend<T>(T);

impl<T: Copy + Add<Output = T>> Update for Addend<T> {
    #[inline(always)]
    unsafe fn update(self, place: *mut Self) {
        // SAFETY: passed on.
        unsafe { (*place).0 = (*place).0 + self.0 }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Or(u8);

impl Update for Or {
    #[inline(always)]
    unsafe fn update(self, place: *mut Self) {
        // SAFETY: passed on.
        unsafe { (*place).0 |= self.0 }
    }
}

/// # Safety
/// Each index is an `I` that finds a `T` in each line, and no other thread uses the lines.
unsafe fn move_items<T: Update, I: Copy + Into<i64>>(lines: &Lines, indices: Indices, len: usize) {
    let [line_stride, stride, _] = lines.strides;
    let announced = if lines.prefetches { len.saturating_sub(ITEMS_AHEAD) } else { 0 };
    for line in 0..lines.count as isize {
        // SAFETY: the caller vouches for each index and value.
        unsafe {
            let to = lines.to.cast::<T>().offset(line * lines.array_strides[0]);
            let from = lines.from.cast::<T>().offset(line * line_stride);
            let place = |at: usize| to.offset(indices.row::<I>(at));
            let update = |at: usize| from.offset(at as isize * stride).read().update(place(at));
            for at in 0..announced {
                prefetch(place(at + ITEMS_AHEAD).cast(), 1);
                update(at);
            }
            (announced..len).for_each(update);
        }
    }
}

/// # Safety
/// Each move finds a row of `T`s on both sides of each line, and no other thread uses its place.
unsafe fn move_rows<T: Update>(lines: &Lines, moves: &[Move]) {
    let &Lines { to, from, count, array_strides, strides, row_len, prefetches } = lines;
    let [line_stride, stride, row_stride] = strides;
    let announced = (row_len * size_of::<T>()).min(BYTES_AHEAD);
    let ahead = if prefetches { BYTES_AHEAD / announced.max(64) } else { MOVES };
    // SAFETY: the caller vouches for each row.
    vectorized(
        #[inline(always)]
        move || unsafe {
            for line in 0..count as isize {
                let to = to.cast::<T>().wrapping_offset(line * array_strides[0]);
                let from = from.cast::<T>().wrapping_offset(line * line_stride);
                let place = |next: &Move| to.offset(next.row * array_strides[1]);
                let rows = |announced| {
                    moves.iter().enumerate().map(move |(number, next)| {
                        if let Some(later) = moves.get(number + ahead) {
                            prefetch(place(later).cast(), announced);
                        }
                        (place(next), from.offset(next.position * stride))
                    })
                };
                if row_len == 1 {
                    for (to, from) in rows(1) {
                        from.read().update(to);
                    }
                    continue;
                }
                for (to, from) in rows(announced) {
                    // A constant stride lets the compiler vectorise.
                    if row_stride == 1 {
                        for at in 0..row_len {
                            from.add(at).read().update(to.add(at));
                        }
                    } else {
                        for at in 0..row_len {
                            from.offset(at as isize * row_stride).read().update(to.add(at));
                        }
                    }
                }
            }
        },
    );
}
