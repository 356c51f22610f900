//! Where a scatter's values and indices come from.
//!
//! Those that are plain loads are read where they lie. Others are computed a [`Batch`] at a time.

use std::{ops::Range, sync::Arc};

use super::indices::Indices;
use crate::{
    cpu_fallback::{
        block::Block,
        evaluator::{Machine, NoHeads, Program, Route},
        routine::Invocation,
        threads::{Cost, Threads},
    },
    dtype::DType,
    kernel::{Instr, Kernel, LINE_AXIS, ScatterOp},
};

/// The most single values that are computed at once.
const ITEMS: usize = 1024;

/// The most values in rows that are computed at once. Places are fetched ahead only within a batch.
const ROW_ITEMS: usize = 4096;

/// The fewest bytes of a row that repay a thread's reading all the indices.
const OWNED_ROW_BYTES: usize = 64;
const OWNED_STRIP_BYTES: usize = 256;
/// Each update of a larger array waits for memory, which repays that reading however short the rows are.
const FAR_BYTES: usize = 4 << 20;

/// The values and indices of a box of positions.
pub(super) struct Batch {
    pub origin: [usize; 3],
    pub extent: [usize; 3],
    /// The value at the origin.
    pub values: *const u8,
    pub strides: [isize; 3],
    /// The first is that of the origin.
    pub indices: Indices,
}

/// One thread's part of the array, in each line.
pub(super) struct Share {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

pub(super) struct Prologue {
    program: Arc<Program>,
    /// The accesses through which the values and the indices are read, if they are plain loads.
    stored_values: Option<usize>,
    stored_indices: Option<usize>,
    /// Of the values: `[outer, len, inner]`.
    pub shape: [usize; 3],
    /// The length of the array's middle axis.
    pub rows: usize,
    /// The size of a value.
    pub size: usize,
    index_dtype: DType,
    /// What is added to a negative index.
    wrap: isize,
    /// The most positions that are computed at once.
    capacity: usize,
}

impl Prologue {
    pub(super) fn new(kernel: &Kernel, op: ScatterOp, program: Arc<Program>) -> Self {
        let expr = &kernel.expr;
        let stored = |result: usize| match expr.instrs[expr.results[result].index()].0 {
            Instr::Load(access) => {
                Some(usize::from(access)).filter(|&it| kernel.accesses[it].edges.is_empty())
            }
            _ => None,
        };
        let shape @ [outer, len, inner] = [0, 1, 2].map(|axis| kernel.shape[axis]);
        let rows = kernel.accesses[0].extra.expect("a scattered axis").len;
        let most = if inner == 1 { ITEMS } else { ROW_ITEMS };
        Self {
            program,
            stored_values: stored(0),
            stored_indices: stored(1),
            shape,
            rows,
            size: expr.result_dtype().size(),
            index_dtype: expr.dtype(expr.results[1]),
            wrap: if op == ScatterOp::Place { 0 } else { rows as isize },
            capacity: most.min(outer * len * inner),
        }
    }

    /// The cost of computing and moving `count` rows.
    pub(super) fn cost(&self, count: usize) -> Cost {
        count * (64 + self.shape[2] * (self.size + self.program.cost))
    }

    /// Into how many [shares](Self::share) to cut the array, in each of `tasks` other tasks.
    pub(super) fn shares(&self, threads: &Threads, tasks: usize, rows: usize) -> usize {
        let (inner, idle) = (self.shape[2], threads.count() / tasks);
        let is_far = self.stored_indices.is_some() && rows * inner * self.size > FAR_BYTES;
        match self.stored_values {
            Some(_) if inner * self.size < OWNED_ROW_BYTES && !is_far => 1,
            Some(_) => idle.clamp(1, rows),
            None => {
                idle.min(inner * self.size / OWNED_STRIP_BYTES).max(inner.div_ceil(self.capacity))
            }
        }
    }

    /// One of `count` shares of an array with `rows`. Stored values are shared by their places, so
    /// that their rows stay whole. Others are shared by columns, so that each is computed once.
    pub(super) fn share(&self, index: usize, count: usize, rows: usize) -> Share {
        let part = |len: usize| index * len / count..(index + 1) * len / count;
        match self.stored_values {
            Some(_) => Share { rows: part(rows), columns: 0..self.shape[2] },
            None => Share { rows: 0..rows, columns: part(self.shape[2]) },
        }
    }

    pub(super) fn reader<'a>(&'a self, invocation: Invocation<'a>) -> Reader<'a> {
        let computes = self.stored_values.is_none() || self.stored_indices.is_none();
        let machine =
            computes.then(|| Machine::new(invocation, &self.program, &NoHeads, self.capacity));
        Reader { prologue: self, invocation, machine }
    }
}

/// One thread's means to read batches.
pub(super) struct Reader<'a> {
    prologue: &'a Prologue,
    invocation: Invocation<'a>,
    machine: Option<Machine<'a>>,
}

impl Reader<'_> {
    /// Shows `visit` batches that make up a box. Each has all the columns, and those of one line
    /// come in order.
    ///
    /// # Safety
    /// The box lies in the kernel's shape, and its columns lie in one share.
    pub(super) unsafe fn each_batch(
        &mut self,
        [lines, positions, columns]: [Range<usize>; 3],
        visit: &mut dyn FnMut(&Batch),
    ) {
        let Prologue { stored_values, stored_indices, capacity, .. } = *self.prologue;
        let (most_lines, most_positions) = match (stored_values, stored_indices) {
            (Some(_), Some(_)) => (lines.len(), positions.len()),
            (Some(_), None) => (lines.len(), capacity),
            (None, _) => {
                let rows = capacity / columns.len();
                ((rows / positions.len()).max(1), rows)
            }
        };
        for line in lines.clone().step_by(most_lines) {
            for position in positions.clone().step_by(most_positions) {
                let extent = [
                    most_lines.min(lines.end - line),
                    most_positions.min(positions.end - position),
                    columns.len(),
                ];
                // SAFETY: the batch lies in the box, and what is computed of it fits the machine.
                visit(&unsafe { self.read([line, position, columns.start], extent) });
            }
        }
    }

    /// The batch lasts until the next is read.
    unsafe fn read(&mut self, origin: [usize; 3], extent: [usize; 3]) -> Batch {
        let Prologue { stored_values, stored_indices, size, index_dtype, wrap, .. } =
            *self.prologue;
        // Indices vary only along the lines, so one column of one line has them all.
        let computed = if stored_values.is_some() { [1, extent[LINE_AXIS], 1] } else { extent };
        let block = Block::new(&origin, &computed);
        if let Some(machine) = &mut self.machine {
            // SAFETY: passed on.
            unsafe { machine.evaluate(&block, Route::default()) };
        }
        let find = |stored: Option<usize>, result: usize, size: usize| match stored {
            Some(access) => {
                let source = self.invocation.source(access, size);
                (source.first(&block), [0, 1, 2].map(|axis| source.strides[axis]))
            }
            None => {
                let values = self.machine.as_ref().expect("a result is computed").result(result);
                let [lines, positions, columns, ..] = block.packed_strides(values.axes);
                (values.data, [lines, positions, columns])
            }
        };
        let (values, strides) = find(stored_values, 0, size);
        let (first, steps) = find(stored_indices, 1, index_dtype.size());
        let are_wide = index_dtype == DType::I64;
        let indices = Indices { first, stride: steps[LINE_AXIS], are_wide, wrap };
        Batch { origin, extent, values, strides, indices }
    }
}
