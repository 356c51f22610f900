//! The sort skeleton.
//!
//! Values become unsigned [`keys`] with the same order, a [`radix`] sort puts those in order, and
//! they are turned back. Threads take batches of short lines, and share the work on a long one.
//! The short lines of a batch go through a sorting [`network`] side by side, and narrow integers,
//! where a line has enough of them, are sorted by [`counting`] instead.
//!
//! The skeletons of a [`search`] and of a [`selection`] go by the same keys.

mod counting;
pub(super) mod keys;
mod network;
pub(super) mod radix;
pub(super) mod search;
pub(super) mod selection;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use self::keys::{Batch, Sorter};
use super::{
    block::{Block, Tiling},
    evaluator::{Program, Source, Values},
    pointer,
    routine::{Invocation, Routine},
    threads::Threads,
};
use crate::{
    error::Result,
    kernel::{self, Address, Kernel, Skeleton},
};

/// Short lines are taken together, up to this many values.
const BATCH: usize = 2048;

/// Lines that lie side by side are taken this many at a time, to use whole cache lines.
const NEIGHBOURS: usize = 16;

/// The kernel's axes with the lines' last, which is how a batch is packed.
const LINES_LAST: [usize; 3] = [0, 2, 1];

/// For work on a batch, when each thread has its own.
static ALONE: Threads = Threads::new(1);

pub(super) fn build(
    kernel: &Kernel,
    _: Arc<Program>,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let Skeleton::Sort(sort) = kernel.skeleton else {
        unreachable!("the registry sends only sorts here")
    };
    let shape @ [_, inner, len] = LINES_LAST.map(|axis| kernel.shape[axis]);
    let dtype = kernel.expr.result_dtype();
    let sorter = Sorter::new(dtype, sort.positions, len);
    let is_long = len > radix::SHARED_LEN;
    let lines = match is_long {
        true => 1,
        // Twice the lanes, since a tiling may round the count of lines down by nearly half.
        false if network::suits(len, sorter.key_size) => 2 * network::LANES,
        false => inner.min(NEIGHBOURS),
    };
    let tiling = Tiling::new(shape.into_iter().collect(), BATCH.max(lines * len), None);
    let (first, size) = (tiling.block(0), dtype.size());
    let load = kernel.output_dtypes().len();
    let is_packed = first.is_packed(first.axes, &strides(kernel, load));
    let room = |size: usize| (first.len * size).next_multiple_of(64);
    let (key_bytes, value_bytes) = (room(sorter.key_size), if is_packed { 0 } else { room(size) });
    let workers = if is_long { 1 } else { threads.count().min(tiling.len()) };
    let sort = Sort { threads, sort, sorter, tiling, is_long, size, key_bytes, value_bytes };
    let scratch_bytes = workers.saturating_mul(sort.worker_bytes());
    (Box::new(sort), scratch_bytes)
}

fn strides(kernel: &Kernel, access: usize) -> [isize; 3] {
    LINES_LAST.map(|axis| kernel.accesses[access].strides[axis])
}

struct Sort {
    threads: &'static Threads,
    sort: kernel::Sort,
    sorter: Sorter,
    /// The batches, each of whole lines.
    tiling: Tiling,
    is_long: bool,
    size: usize,
    /// Room for a batch's keys.
    key_bytes: usize,
    /// Room for its values, unless they lie packed already.
    value_bytes: usize,
}

impl Routine for Sort {
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let (across, within) =
            if self.is_long { (&ALONE, self.threads) } else { (self.threads, &ALONE) };
        let workers = AtomicUsize::new(0);
        across.share(self.tiling.len(), self.tiling.block_len() * radix::KEY_COST, |batches| {
            let worker = workers.fetch_add(1, Ordering::Relaxed);
            let room = pointer(scratch).wrapping_add(worker * self.worker_bytes());
            for block in batches.map(|index| self.tiling.block(index)) {
                // SAFETY: there are no more workers than threads or batches, so each has its room.
                unsafe { self.sort(invocation, &block, room, within) };
            }
        });
        Ok(())
    }
}

impl Sort {
    fn worker_bytes(&self) -> usize {
        2 * self.key_bytes + self.value_bytes
    }

    /// # Safety
    /// The block is one of the tiling's. It and the room are this thread's alone.
    unsafe fn sort(
        &self,
        invocation: Invocation<'_>,
        block: &Block,
        room: *mut u8,
        threads: &Threads,
    ) {
        let (stores, size) = (invocation.kernel.output_dtypes().len(), self.size);
        let load = strides(invocation.kernel, stores);
        let source = Source { strides: &load, ..invocation.source(stores, size) };
        let output = |store, size| Output::new(invocation, block, store, size);
        let (len, line_len) = (block.len, block.extent[2]);
        // SAFETY: the room has three parts, and a key is no smaller than a result. The keys are
        // not needed once the positions are known.
        unsafe {
            let [keys, spare, values] = [0, 1, 2].map(|part| room.add(part * self.key_bytes));
            let values = source.read(block, block.axes, values);
            let last =
                output(stores - 1, if self.sort.positions { size_of::<i64>() } else { size });
            let results = last.room(spare);
            let batch = Batch { values, keys, spare, results, len, line_len };
            (self.sorter.sort)(batch, threads);
            last.store(results);
            if self.sort.values && self.sort.positions {
                let first = output(0, size);
                (self.sorter.permute)(batch, first.room(keys), threads);
                first.store(first.room(keys));
            }
        }
    }
}

/// Where one store takes a block.
struct Output<'a> {
    block: &'a Block,
    first: *mut u8,
    strides: [isize; 3],
    size: usize,
}

impl<'a> Output<'a> {
    fn new(invocation: Invocation<'_>, block: &'a Block, store: usize, size: usize) -> Self {
        let strides = strides(invocation.kernel, store);
        let offset = block.offset(&strides) * size as isize;
        Self { block, first: invocation.start(store, size).wrapping_offset(offset), strides, size }
    }

    /// Where to make the block's results: in place if they lie packed there, or else `elsewhere`.
    fn room(&self, elsewhere: *mut u8) -> *mut u8 {
        if self.block.is_packed(self.block.axes, &self.strides) { self.first } else { elsewhere }
    }

    /// # Safety
    /// The results fill the [`room`](Self::room), and no other thread has the block.
    unsafe fn store(&self, results: *const u8) {
        let Self { block, first, ref strides, size } = *self;
        if results != first {
            let values = Values { data: results, axes: block.axes };
            // SAFETY: passed on.
            unsafe { values.store(block, size, block.axes, (first, strides)) };
        }
    }
}
