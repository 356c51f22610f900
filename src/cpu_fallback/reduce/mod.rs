//! The reduce skeleton.
//!
//! The input is taken as `[outer, len, inner]` and folded along `len`. It is read in slabs: whole
//! rows of `inner`, or one strip of a row that is too long. Where slabs begin and end follows from
//! the three counts alone, so no thread count, layout or fused expression can change a result.

mod extremum;
mod pairwise;

use std::{ops::Range, sync::Arc};

use super::{
    block::{Block, take_digit},
    copy,
    evaluator::{Launch, Machine, NoHeads, Program},
    loops::{self, Loop, Uniform},
    pointer,
    scratch::Scratch,
    threads::Threads,
};
use crate::{
    error::Result,
    kernel::{Address, BinaryOp, Executable, Kernel, ReduceOp, Skeleton},
};

/// The most elements in a slab.
const SLAB: usize = 1024;

/// A `[len, inner]` this small is folded side by side with others, to keep the loops long.
const SMALL_GROUP: usize = SLAB / 4;

/// A long fold is cut into parts until there are about this many tasks for the threads.
const TASKS: usize = 256;

const MIN_SLABS_PER_PART: usize = 32;

pub(super) fn build(
    kernel: &Kernel,
    program: Arc<Program>,
    threads: &'static Threads,
) -> (Box<dyn Executable>, usize) {
    let Skeleton::Reduce(reduce) = &kernel.skeleton else {
        unreachable!("the registry sends only reductions here")
    };
    let dtype = kernel.expr.dtype(kernel.expr.results[0]);
    let pairwise = |op| Fold::Pairwise(loops::binary(op, dtype, Uniform::Neither));
    let fold = match reduce.op {
        ReduceOp::Sum => pairwise(BinaryOp::Add),
        ReduceOp::Prod => pairwise(BinaryOp::Mul),
        ReduceOp::Min => pairwise(BinaryOp::Minimum),
        ReduceOp::Max => pairwise(BinaryOp::Maximum),
        ReduceOp::ArgMin => Fold::Extremum(extremum::scan_for::<false>(dtype)),
        ReduceOp::ArgMax => Fold::Extremum(extremum::scan_for::<true>(dtype)),
    };
    let count = |axes: Range<usize>| kernel.shape[axes].iter().product();
    let Range { start, end } = reduce.axes;
    let plan = Plan::new(count(0..start), count(start..end), count(end..kernel.shape.len()));
    let size = dtype.size();
    let scratch_bytes = plan.partials() * (size + size_of::<i64>());
    (Box::new(Reduce { program, threads, fold, size, plan }), scratch_bytes)
}

/// How `[outer, len, inner]` is cut up.
#[derive(Clone, Copy)]
struct Plan {
    outer: usize,
    len: usize,
    inner: usize,
    /// The width of each strip of `inner` but the last.
    width: usize,
    strips: usize,
    rows_per_slab: usize,
    /// The length of each part of `len` but the last.
    part_len: usize,
    parts: usize,
}

impl Plan {
    fn new(outer: usize, len: usize, inner: usize) -> Self {
        let (width, strips) = (inner.min(SLAB), inner.div_ceil(SLAB));
        let rows_per_slab = SLAB / width;
        let slabs = len.div_ceil(rows_per_slab);
        let parts = TASKS.div_ceil(outer * strips).min(slabs / MIN_SLABS_PER_PART).max(1);
        let part_len = slabs.div_ceil(parts) * rows_per_slab;
        let parts = len.div_ceil(part_len);
        Self { outer, len, inner, width, strips, rows_per_slab, part_len, parts }
    }

    /// The number of results of parts, which wait in `[outer, parts, inner]` to be folded again.
    fn partials(&self) -> usize {
        if self.parts > 1 { self.outer * self.parts * self.inner } else { 0 }
    }

    /// The slabs of one strip over `rows`, and where its first column lies in a row.
    fn strip(&self, strip: usize, rows: Range<usize>) -> (Slabs, usize) {
        let column = strip * self.width;
        let width = self.width.min(self.inner - column);
        (Slabs { rows, rows_per_slab: self.rows_per_slab, width }, column)
    }
}

/// A matrix whose columns are to be folded, a few rows at a time.
struct Slabs {
    rows: Range<usize>,
    rows_per_slab: usize,
    width: usize,
}

impl Slabs {
    fn len(&self) -> usize {
        self.rows.len().div_ceil(self.rows_per_slab)
    }

    /// The rows of one slab.
    fn get(&self, slab: usize) -> Range<usize> {
        let start = self.rows.start + slab * self.rows_per_slab;
        start..self.rows.end.min(start + self.rows_per_slab)
    }
}

/// Gives a slab's rows, packed. They last until the next call.
type Read<'a> = &'a mut dyn FnMut(Range<usize>) -> *const u8;

#[derive(Clone, Copy)]
enum Fold {
    Pairwise(Loop),
    Extremum(extremum::Scan),
}

/// A result for each column. Only an extremum has `rows`, in which it was found.
struct Folded {
    values: *const u8,
    rows: Option<*mut i64>,
    width: usize,
}

struct Reduce {
    program: Arc<Program>,
    threads: &'static Threads,
    fold: Fold,
    /// The size of the elements that are folded.
    size: usize,
    plan: Plan,
}

impl Executable for Reduce {
    unsafe fn run(&self, kernel: &Kernel, addresses: &[Address], scratch: Address) -> Result<()> {
        // SAFETY: these are the arguments of `run`, and the scratch has room for the partials.
        unsafe {
            let launch = Launch::new(kernel, addresses);
            if self.plan.len * self.plan.inner <= SMALL_GROUP {
                self.fold_small_groups(launch);
            } else {
                self.fold_parts(launch, scratch);
                if self.plan.parts > 1 {
                    self.fold_partials(launch, scratch);
                }
            }
        }
        Ok(())
    }
}

impl Reduce {
    /// Reads a slab of many groups, and transposes it so that each is a few columns.
    unsafe fn fold_small_groups(&self, launch: Launch<'_>) {
        let Plan { outer, len, inner, .. } = self.plan;
        let (group, per_slab) = (len * inner, SLAB / (len * inner));
        self.threads.share(outer.div_ceil(per_slab), 2 * SLAB * self.program.cost, |tasks| {
            let mut input = Input::new(launch, self);
            let (mut work, mut transposed) = (self.work(), Scratch::new(SLAB * self.size));
            let transposed = transposed.start();
            for first in tasks.map(|task| task * per_slab) {
                let groups = per_slab.min(outer - first);
                let width = groups * inner;
                let slabs = Slabs { rows: 0..len, rows_per_slab: len, width };
                let to = (transposed, &[width as isize, inner as isize, 1][..]);
                // SAFETY: the groups lie in the input and fit a slab, and are this task's alone.
                unsafe {
                    let slab = input.read(first * group, groups * group);
                    let from = (slab, &[inner as isize, group as isize, 1][..]);
                    copy::strided(self.size, &[len, groups, inner], to, from);
                    let folded = self.fold(&slabs, &mut |_| transposed, &mut work);
                    self.finish(launch, first * inner, &folded);
                }
            }
        });
    }

    /// Folds each part of each strip: into the output if it is the only part, else the partials.
    unsafe fn fold_parts(&self, launch: Launch<'_>, scratch: Address) {
        let Plan { outer, len, inner, width, strips, part_len, parts, .. } = self.plan;
        let cost = part_len.min(len) * width * self.program.cost;
        self.threads.share(outer * parts * strips, cost, |tasks| {
            let (mut input, mut work) = (Input::new(launch, self), self.work());
            for mut task in tasks {
                let (strip, part) = (take_digit(&mut task, strips), take_digit(&mut task, parts));
                let rows = part * part_len..len.min((part + 1) * part_len);
                let (slabs, column) = self.plan.strip(strip, rows);
                let at = (task * parts + part) * inner + column;
                // SAFETY: the slabs lie in the input, and the results at `at` are this task's.
                unsafe {
                    let mut read = |rows: Range<usize>| {
                        let start = (task * len + rows.start) * inner + column;
                        input.read(start, rows.len() * slabs.width)
                    };
                    let folded = self.fold(&slabs, &mut read, &mut work);
                    if parts == 1 {
                        self.finish(launch, at, &folded);
                        continue;
                    }
                    let (values, rows) = self.partial(scratch, at);
                    values.copy_from(folded.values, folded.width * self.size);
                    if let Some(found) = folded.rows {
                        rows.copy_from(found, folded.width);
                    }
                }
            }
        });
    }

    unsafe fn fold_partials(&self, launch: Launch<'_>, scratch: Address) {
        let Plan { outer, inner, width, strips, parts, .. } = self.plan;
        self.threads.share(outer * strips, 2 * parts * width * self.size, |tasks| {
            let mut work = self.work();
            for mut task in tasks {
                let (slabs, column) = self.plan.strip(take_digit(&mut task, strips), 0..parts);
                let partial = |part| self.partial(scratch, (task * parts + part) * inner + column);
                // SAFETY: `fold_parts` wrote every partial, and these results are this task's.
                unsafe {
                    let folded = self.fold(&slabs, &mut |rows| partial(rows.start).0, &mut work);
                    // An extremum names the part that won, and that part names the row.
                    if let Some(found) = folded.rows {
                        for column in 0..folded.width {
                            let winner = found.add(column);
                            *winner = *partial(*winner as usize).1.add(column);
                        }
                    }
                    self.finish(launch, task * inner + column, &folded);
                }
            }
        });
    }

    /// Where the scratch keeps a partial's value and its row.
    fn partial(&self, scratch: Address, at: usize) -> (*mut u8, *mut i64) {
        let rows = pointer(scratch).cast::<i64>();
        let values = rows.wrapping_add(self.plan.partials()).cast::<u8>();
        (values.wrapping_add(at * self.size), rows.wrapping_add(at))
    }

    /// Working memory for [`Self::fold`].
    fn work(&self) -> Scratch {
        Scratch::new(match self.fold {
            Fold::Pairwise(_) => pairwise::buffers(self.plan.len) * SLAB * self.size,
            Fold::Extremum(_) => SLAB * (size_of::<i64>() + self.size),
        })
    }

    /// # Safety
    /// `read` gives each of the slabs, and `work` came from [`Self::work`].
    unsafe fn fold(&self, slabs: &Slabs, read: Read<'_>, work: &mut Scratch) -> Folded {
        let (work, width, size) = (work.start(), slabs.width, self.size);
        // SAFETY: `work` has the room that either fold asks for.
        unsafe {
            match self.fold {
                Fold::Pairwise(combine) => {
                    let values = pairwise::Pairwise { combine, size, slabs }.fold(read, work);
                    Folded { values, rows: None, width }
                }
                Fold::Extremum(scan) => {
                    let (rows, values) = (work.cast(), work.add(SLAB * size_of::<i64>()));
                    for slab in (0..slabs.len()).map(|slab| slabs.get(slab)) {
                        let leaders = extremum::Leaders { values, rows, width };
                        scan(leaders, read(slab.clone()), slab.start == slabs.rows.start, slab);
                    }
                    Folded { values, rows: Some(rows), width }
                }
            }
        }
    }

    /// # Safety
    /// The output has room for the results from `at` on, and no other thread writes them.
    unsafe fn finish(&self, launch: Launch<'_>, at: usize, folded: &Folded) {
        let (from, size) = match folded.rows {
            Some(rows) => (rows.cast_const().cast(), size_of::<i64>()),
            None => (folded.values, self.size),
        };
        // SAFETY: passed on.
        unsafe { launch.start(0, size).add(at * size).copy_from(from, folded.width * size) }
    }
}

/// The expression's values, by their row-major positions.
struct Input<'a> {
    kernel: &'a Kernel,
    machine: Machine<'a>,
    size: usize,
    slab: Scratch,
}

impl<'a> Input<'a> {
    fn new(launch: Launch<'a>, reduce: &'a Reduce) -> Self {
        let machine = Machine::new(launch, &reduce.program, &NoHeads, SLAB);
        let size = reduce.size;
        Self { kernel: launch.kernel, machine, size, slab: Scratch::new(SLAB * size) }
    }

    /// # Safety
    /// The `len` positions from `start` lie in the kernel's shape, and fit a slab.
    unsafe fn read(&mut self, start: usize, len: usize) -> *const u8 {
        let (slab, mut done) = (self.slab.start(), 0);
        while done < len {
            let block = Block::starting_at(&self.kernel.shape, start + done, len - done);
            // SAFETY: the block is some of those positions, and has its own part of the slab.
            unsafe {
                self.machine.evaluate(&block, None);
                let values = self.machine.result(0);
                if block.len == len {
                    return values.spread(&block, self.size, block.axes, slab);
                }
                let to = (slab.add(done * self.size), &block.packed_strides(block.axes)[..]);
                values.store(&block, self.size, block.axes, to);
            }
            done += block.len;
        }
        slab
    }
}
