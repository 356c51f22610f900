//! The scatter skeleton.
//!
//! Indices are turned into [`Move`]s a batch at a time, and each move carries one row of `inner`
//! values. Threads take different lines, or else different rows of the array, so every element
//! meets its values in the order of the indices. Single values go straight to their places.

use std::{
    mem::MaybeUninit,
    num::Wrapping,
    ops::{Add, Range},
    sync::Arc,
};

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::{
    block::take_digit,
    copy::prefetch,
    evaluator::{Launch, Program},
    loops::vectorized,
    threads::{Cost, Threads},
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{self, Address, Executable, Kernel, LINE_AXIS, ScatterOp, Skeleton},
};

/// The most moves in a batch.
const BATCH: usize = 1024;

/// Rows this long repay each thread's reading all the indices to find its own.
const OWNED_ROW_BYTES: usize = 64;

/// An array this small stays in the cache, and needs no prefetching.
const CACHED_BYTES: usize = 256 << 10;

const MOVE_COST: Cost = 64;

pub(super) fn build(
    kernel: &Kernel,
    _: Arc<Program>,
    threads: &'static Threads,
) -> (Box<dyn Executable>, usize) {
    let Skeleton::Scatter(scatter) = kernel.skeleton else {
        unreachable!("the registry sends only scatters here")
    };
    let dtype = kernel.expr.result_dtype();
    let loops = Loops::new(scatter.op, dtype);
    (Box::new(Scatter { threads, scatter, size: dtype.size(), loops }), 0)
}

struct Scatter {
    threads: &'static Threads,
    scatter: kernel::Scatter,
    size: usize,
    loops: Loops,
}

/// Where a row goes and where it comes from, in elements from the start of a line.
#[derive(Clone, Copy)]
struct Move {
    to: isize,
    from: isize,
}

/// The lines to which moves apply.
struct Lines {
    to: *mut u8,
    from: *const u8,
    count: usize,
    /// From each line to the next.
    step: Move,
    row_len: usize,
    /// Between the values of a row. In the array, rows are contiguous.
    row_stride: isize,
    prefetches: bool,
}

/// A whole line's indices into `rows` single values, and the stride of the values that they move.
struct Items {
    indices: *const u8,
    index_stride: isize,
    len: isize,
    rows: isize,
    value_stride: isize,
}

struct Loops {
    rows: unsafe fn(&Lines, &[Move]),
    /// For `I32` and `I64` indices.
    items: [unsafe fn(&Lines, &Items); 2],
}

impl Executable for Scatter {
    unsafe fn run(&self, kernel: &Kernel, addresses: &[Address], _: Address) -> Result<()> {
        // SAFETY: these are the arguments of `run`.
        let launch = unsafe { Launch::new(kernel, addresses) };
        let [outer, len, inner] = [0, 1, 2].map(|axis| kernel.shape[axis]);
        let (store, load, size) = (&kernel.accesses[0], &kernel.accesses[1], self.size);
        let rows = store.extra.expect("a scattered axis").len;
        let step = Move { to: store.strides[0], from: load.strides[0] };
        let lines_per_task = (BATCH / len).clamp(1, outer);
        let groups = outer.div_ceil(lines_per_task);
        let owners = match inner * size {
            ..OWNED_ROW_BYTES => 1,
            _ => (self.threads.count() / groups).clamp(1, rows),
        };
        let cost = lines_per_task * len * (MOVE_COST + 4 * inner * size) / owners;
        self.threads.share(groups * owners, cost.max(1), |tasks| {
            let mut room = [MaybeUninit::uninit(); BATCH];
            for mut task in tasks {
                let first_row = take_digit(&mut task, owners) * rows.div_ceil(owners);
                let owned = first_row..rows.min(first_row + rows.div_ceil(owners));
                let first = task * lines_per_task;
                let line = |access, step| {
                    launch.start(access, size).wrapping_offset((first * size) as isize * step)
                };
                let lines = Lines {
                    to: line(0, step.to),
                    from: line(1, step.from),
                    count: lines_per_task.min(outer - first),
                    step,
                    row_len: inner,
                    row_stride: load.strides[2],
                    prefetches: outer * rows * inner * size > CACHED_BYTES,
                };
                if inner == 1 && self.scatter.op != ScatterOp::Place {
                    let kernel::Scatter { indices, index_dtype, .. } = self.scatter;
                    let items = Items {
                        indices: launch.start(indices, index_dtype.size()),
                        index_stride: kernel.accesses[indices].strides[LINE_AXIS],
                        len: len as isize,
                        rows: rows as isize,
                        value_stride: load.strides[LINE_AXIS],
                    };
                    // SAFETY: the indices have been checked, and no other task has these lines.
                    unsafe {
                        self.loops.items[usize::from(index_dtype == DType::I64)](&lines, &items)
                    };
                    continue;
                }
                for batch in (0..len).step_by(BATCH).map(|start| start..len.min(start + BATCH)) {
                    // SAFETY: the indices have been checked, and no other task has these rows
                    // of these lines.
                    unsafe {
                        let moves = match self.scatter.index_dtype {
                            DType::I32 => self.moves::<i32>(launch, batch, &owned, &mut room),
                            _ => self.moves::<i64>(launch, batch, &owned, &mut room),
                        };
                        (self.loops.rows)(&lines, moves);
                    }
                }
            }
        });
        Ok(())
    }
}

impl Scatter {
    /// The moves of those positions in `batch` whose indices name one of the `owned` rows.
    ///
    /// # Safety
    /// The batch lies in a line, and the indices are `I`s.
    unsafe fn moves<'a, I: Copy + Into<i64>>(
        &self,
        launch: Launch<'_>,
        batch: Range<usize>,
        owned: &Range<usize>,
        room: &'a mut [MaybeUninit<Move>; BATCH],
    ) -> &'a [Move] {
        let accesses = &launch.kernel.accesses;
        let along = accesses[0].extra.expect("a scattered axis");
        let [value_stride, index_stride] =
            [1, self.scatter.indices].map(|access| accesses[access].strides[LINE_AXIS]);
        let indices = launch.start(self.scatter.indices, size_of::<I>()).cast::<I>();
        // An index that stays negative is no one's.
        let wrap = if self.scatter.op == ScatterOp::Place { 0 } else { along.len as isize };
        let (first, owned, mut count) = (owned.start, owned.len(), 0);
        for position in batch.start as isize..batch.end as isize {
            // SAFETY: each position has an index.
            let index = unsafe { *indices.offset(position * index_stride) }.into() as isize;
            let row = index + if index < 0 { wrap } else { 0 };
            room[count]
                .write(Move { to: row.wrapping_mul(along.stride), from: position * value_stride });
            // Which moves are kept may be random, so there is no branch on it.
            count += usize::from((row as usize).wrapping_sub(first) < owned);
        }
        // SAFETY: these were written.
        unsafe { room[..count].assume_init_ref() }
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
            (ScatterOp::Add, F16, _) => Self::of::<Addend<f16>>(),
            (ScatterOp::Add, BF16, _) => Self::of::<Addend<bf16>>(),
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
unsafe fn move_items<T: Update, I: Copy + Into<i64>>(lines: &Lines, items: &Items) {
    const AHEAD: isize = 32;
    let &Items { indices, index_stride, len, rows, value_stride } = items;
    let announced = if lines.prefetches { (len - AHEAD).max(0) } else { 0 };
    for line in 0..lines.count as isize {
        // SAFETY: the caller vouches for each index and value.
        unsafe {
            let to = lines.to.cast::<T>().offset(line * lines.step.to);
            let from = lines.from.cast::<T>().offset(line * lines.step.from);
            let place = |at: isize| {
                let index = indices.cast::<I>().offset(at * index_stride).read().into() as isize;
                to.offset(if index < 0 { index + rows } else { index })
            };
            let update = |at: isize| from.offset(at * value_stride).read().update(place(at));
            for at in 0..announced {
                prefetch(place(at + AHEAD).cast(), 1);
                update(at);
            }
            (announced..len).for_each(update);
        }
    }
}

/// # Safety
/// Each move finds a row of `T`s on both sides of each line, and no other thread uses its place.
unsafe fn move_rows<T: Update>(lines: &Lines, moves: &[Move]) {
    /// Enough cache misses in flight to hide the memory's latency.
    const BYTES_AHEAD: usize = 2048;
    let &Lines { to, from, count, step, row_len, row_stride, prefetches } = lines;
    let announced = (row_len * size_of::<T>()).min(BYTES_AHEAD);
    let ahead = if prefetches { BYTES_AHEAD / announced.max(64) } else { BATCH };
    // SAFETY: the caller vouches for each row.
    vectorized(
        #[inline(always)]
        move || unsafe {
            for line in 0..count as isize {
                let to = to.cast::<T>().wrapping_offset(line * step.to);
                let from = from.cast::<T>().wrapping_offset(line * step.from);
                let rows = |announced| {
                    moves.iter().enumerate().map(move |(position, row)| {
                        if let Some(later) = moves.get(position + ahead) {
                            prefetch(to.wrapping_offset(later.to).cast(), announced);
                        }
                        (to.offset(row.to), from.offset(row.from))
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
