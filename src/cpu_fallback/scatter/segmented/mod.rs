//! The segmented reduction, in the order that [`kernel::segments`](crate::kernel::segments) defines.
//!
//! Each part of each line is folded into a [`Table`], which has a row of totals for each key. Threads
//! take different tables, or else different shares of one. The tables of a line are then joined.
//!
//! The array itself is the first part's table where it can be. Otherwise that table is *staged*: it
//! starts as a copy of the array's rows, and is copied back at the end. That serves half types, whose
//! totals are wider than they are, and arrays with far more rows than there are values, where only
//! the rows that are named get a key.

mod fold;
mod table;

use std::{marker::PhantomData, num::Wrapping, ops::Range, slice};

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use rustc_hash::FxHashMap;

use self::{
    fold::{Fold, Sum},
    table::{Leaves, Table},
};
use super::{
    indices::{Indices, Move},
    prologue::{Prologue, Share},
};
use crate::{
    cpu_fallback::{
        block::take_digit,
        pointer,
        routine::{Invocation, Routine},
        threads::Threads,
    },
    dtype::DType,
    error::Result,
    kernel::{
        Address, LINE_AXIS,
        segments::{LEAF, Parts, pairs},
    },
};

/// With more rows than this for each value, it is quicker to give keys to the rows that are named
/// than to clear a count for every row.
const MOST_ROWS_PER_VALUE: usize = 64;

/// The tables of parts lie this far apart, so that two threads never write to one cache line.
const GAP_BYTES: usize = 128;

/// The totals that one task joins.
const TOTALS_PER_TASK: usize = 4096;

pub(super) fn build(
    prologue: Prologue,
    dtype: DType,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let build = match dtype {
        DType::F16 => Segmented::<Sum<f16>>::build,
        DType::BF16 => Segmented::<Sum<bf16>>::build,
        DType::F32 => Segmented::<Sum<f32>>::build,
        DType::F64 => Segmented::<Sum<f64>>::build,
        DType::C32 => Segmented::<Sum<Complex32>>::build,
        DType::C64 => Segmented::<Sum<Complex64>>::build,
        DType::I32 | DType::U32 => Segmented::<Sum<Wrapping<u32>>>::build,
        DType::I64 | DType::U64 => Segmented::<Sum<Wrapping<u64>>>::build,
        dtype => unreachable!("a sum of {dtype} goes directly to its place"),
    };
    build(prologue, threads)
}

struct Segmented<F> {
    threads: &'static Threads,
    prologue: Prologue,
    parts: Parts,
    /// Whether only the rows that are named get a key.
    is_sparse: bool,
    is_staged: bool,
    /// From each table in the scratch to the next, in totals.
    table_stride: usize,
    fold: PhantomData<F>,
}

/// Where the tables are in one run.
struct Tables<'a> {
    invocation: Invocation<'a>,
    scratch: Address,
    keys: usize,
    /// The keys, if they are not the array's own rows.
    named: Option<&'a Named>,
}

/// The rows that a run's indices name, numbered in the order in which they are first named.
struct Named {
    /// For each position.
    keys: Vec<i64>,
    /// For each key.
    rows: Vec<usize>,
}

impl<F: Fold> Segmented<F> {
    fn build(prologue: Prologue, threads: &'static Threads) -> (Box<dyn Routine>, usize) {
        let Prologue { shape: [outer, len, inner], rows, .. } = prologue;
        let widens = size_of::<F::Total>() > size_of::<F::Item>();
        let is_sparse = rows / len >= if widens { 2 } else { MOST_ROWS_PER_VALUE };
        let (parts, is_staged) = (Parts::new(len, rows), widens || is_sparse);
        let tables = outer * (parts.count - usize::from(!is_staged));
        let gap = if parts.count > 1 { GAP_BYTES / size_of::<F::Total>() } else { 0 };
        let table_stride = if is_sparse { len } else { rows } * inner + gap;
        let segmented = Self {
            threads,
            prologue,
            parts,
            is_sparse,
            is_staged,
            table_stride,
            fold: PhantomData,
        };
        (Box::new(segmented), tables * table_stride * size_of::<F::Total>())
    }

    /// The first total of a table.
    fn table(&self, tables: &Tables<'_>, line: usize, part: usize) -> *mut F::Total {
        let in_array = usize::from(!self.is_staged);
        let Some(part) = part.checked_sub(in_array) else {
            return self.array_row(tables, line, 0).cast();
        };
        let table = line * (self.parts.count - in_array) + part;
        pointer(tables.scratch).cast::<F::Total>().wrapping_add(table * self.table_stride)
    }

    fn array_row(&self, tables: &Tables<'_>, line: usize, key: usize) -> *mut F::Item {
        let row = line * self.prologue.rows + tables.named.map_or(key, |named| named.rows[key]);
        let array = tables.invocation.start(0, size_of::<F::Item>()).cast::<F::Item>();
        array.wrapping_add(row * self.prologue.shape[2])
    }

    /// Shows `visit` each of the array's elements in a share of the keys, and its staged total.
    fn each_staged(
        &self,
        tables: &Tables<'_>,
        line: usize,
        share: &Share,
        visit: impl Fn(*mut F::Item, *mut F::Total),
    ) {
        let (table, inner) = (self.table(tables, line, 0), self.prologue.shape[2]);
        for key in share.rows.clone() {
            let row = self.array_row(tables, line, key);
            for column in share.columns.clone() {
                visit(row.wrapping_add(column), table.wrapping_add(key * inner + column));
            }
        }
    }

    /// # Safety
    /// The tables are those of a run.
    unsafe fn fold_parts(&self, tables: &Tables<'_>) {
        let (prologue, parts, keys) = (&self.prologue, self.parts, tables.keys);
        let [outer, len, inner] = prologue.shape;
        let shares = prologue.shares(self.threads, outer * parts.count, keys);
        let cost = prologue.cost(len.min(parts.len)).div_ceil(shares);
        self.threads.share(outer * parts.count * shares, cost, |tasks| {
            let (mut reader, mut leaves) = (prologue.reader(tables.invocation), Leaves::default());
            for mut task in tasks {
                let share = prologue.share(take_digit(&mut task, shares), shares, keys);
                let (part, line) = (take_digit(&mut task, parts.count), task);
                let positions = part * parts.len..len.min((part + 1) * parts.len);
                let totals = self.table(tables, line, part);
                // SAFETY: the indices have been checked, and no other task has this share of this
                // table. It is set before it is folded into.
                unsafe {
                    if part > 0 {
                        clear::<F>(totals, inner, &share);
                    } else if self.is_staged {
                        self.each_staged(tables, line, &share, |item, total| {
                            total.write(F::widen(*item));
                        });
                    }
                    let mut table = Table::<F>::new(totals, inner, &share, &mut leaves);
                    reader.each_batch([line..line + 1, positions, share.columns], &mut |batch| {
                        let listed =
                            |named: &Named| Indices::listed(&named.keys[batch.origin[LINE_AXIS]..]);
                        table.fold(batch, tables.named.map_or(batch.indices, listed), shares == 1);
                    });
                    table.join_leaves();
                }
            }
        });
    }

    /// # Safety
    /// `fold_parts` has filled the tables.
    unsafe fn join_parts(&self, tables: &Tables<'_>) {
        let ([outer, _, inner], parts) = (self.prologue.shape, self.parts.count);
        let keys_per_task = TOTALS_PER_TASK.div_ceil(inner).min(tables.keys);
        let tasks_per_line = tables.keys.div_ceil(keys_per_task);
        let cost = 4 * parts * keys_per_task * inner * size_of::<F::Total>();
        self.threads.share(outer * tasks_per_line, cost, |tasks| {
            for mut task in tasks {
                let (first, line) = (take_digit(&mut task, tasks_per_line) * keys_per_task, task);
                let keys = first..tables.keys.min(first + keys_per_task);
                // SAFETY: these rows of the line's tables and of the array are this task's alone,
                // and a pair is two different tables.
                unsafe {
                    let totals = |part| {
                        let start = self.table(tables, line, part).add(first * inner);
                        slice::from_raw_parts_mut(start, keys.len() * inner)
                    };
                    pairs(parts).for_each(|(to, from)| F::join_rows(totals(to), totals(from)));
                    if self.is_staged {
                        let share = Share { rows: keys, columns: 0..inner };
                        self.each_staged(tables, line, &share, |item, total| {
                            item.write(F::narrow(*total));
                        });
                    }
                }
            }
        });
    }
}

/// Sets a share of a table, whose rows have `inner` totals, to the total of no items.
///
/// # Safety
/// The share is writable.
unsafe fn clear<F: Fold>(totals: *mut F::Total, inner: usize, Share { rows, columns }: &Share) {
    // SAFETY: passed on.
    let clear =
        |places: Range<usize>| places.for_each(|at| unsafe { totals.add(at).write(F::NOTHING) });
    if columns.len() == inner {
        return clear(rows.start * inner..rows.end * inner);
    }
    rows.clone().for_each(|row| clear(row * inner + columns.start..row * inner + columns.end));
}

impl Named {
    /// # Safety
    /// The invocation is of the prologue's kernel.
    unsafe fn find(prologue: &Prologue, invocation: Invocation<'_>) -> Self {
        let len = prologue.shape[LINE_AXIS];
        let mut known = FxHashMap::with_capacity_and_hasher(len, Default::default());
        let (mut keys, mut rows) = (Vec::with_capacity(len), Vec::with_capacity(len));
        let mut number = |moves: &[Move]| {
            keys.extend(moves.iter().map(|to| {
                *known.entry(to.row).or_insert_with(|| {
                    rows.push(to.row as usize);
                    rows.len() as i64 - 1
                })
            }));
        };
        // SAFETY: this is the first column of the first line, which has every index.
        unsafe {
            prologue.reader(invocation).each_batch([0..1, 0..len, 0..1], &mut |batch| {
                batch.indices.each_list(batch.extent[LINE_AXIS], &(0..prologue.rows), &mut number);
            });
        }
        Self { keys, rows }
    }
}

impl<F: Fold> Routine for Segmented<F> {
    fn heap_bytes(&self) -> usize {
        let [outer, len, inner] = self.prologue.shape;
        let tables = self.threads.count().min(outer * self.parts.count);
        // A key takes a count and a link, and in a sparse run a place in two lists and a hash table. The lists
        // of closed leaves double as they grow.
        let keys = if self.is_sparse { 80 * len } else { 9 * self.prologue.rows };
        let leaves = len.min(self.parts.len) / LEAF * (32 + inner * size_of::<F::Total>());
        tables * (keys + 3 * leaves)
    }

    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        // SAFETY: these are the arguments of `run`, and the list of keys outlives its use.
        unsafe {
            let named = self.is_sparse.then(|| Named::find(&self.prologue, invocation));
            let keys = named.as_ref().map_or(self.prologue.rows, |named| named.rows.len());
            let tables = Tables { invocation, scratch, keys, named: named.as_ref() };
            self.fold_parts(&tables);
            if self.parts.count > 1 || self.is_staged {
                self.join_parts(&tables);
            }
        }
        Ok(())
    }
}
