//! The map skeleton. It is also the epilogue of gradients, matrix products and reductions, and takes
//! the folds of a reduction whose groups fit a block.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    block::{Block, Tiling, transposed_axis},
    evaluator::{
        Compiler, Halo, Heads, Lookahead, Machine, NoHeads, Program, Route, Signature, Target,
        is_cached,
    },
    loops::finish_streaming,
    routine::{Invocation, Routine},
    threads::{Cost, Threads, WORKING_BYTES},
};
use crate::{
    error::Result,
    kernel::{Address, Instr, Kernel, Skeleton},
    layout::Shape,
};

/// A block of the widest value. Half a dozen of them share the first-level cache.
const BLOCK_BYTES: usize = 4096;

/// A block that is transposed or gathered, and so must ask for many cache lines at once.
const SCATTERED_BYTES: usize = 16384;

/// A block whose rows are folded where they lie. The steps on their results need many rows to repay their start.
/// Inputs that are past the cache keep smaller blocks, since the memory stands idle while a block is computed.
const FOLDED_BYTES: usize = 32 << 10;

/// A block that goes from its inputs to its outputs in [one pass](Program::is_one_pass), or a region
/// of many blocks whose [`Halo`] is split off at once.
const REGION_BYTES: usize = 128 << 10;

/// Regions are made smaller, down to a scattered block, until the threads have this many to share.
const MIN_REGIONS: usize = 8;

/// A transposed load uses its cache lines whole in a block of this many rows.
const TRANSPOSED_ROWS: usize = 16;

/// Outputs this large would leave the last-level cache before anything read them.
pub(super) const STREAMED_BYTES: usize = 24 << 20;

pub(super) fn build(
    kernel: &Kernel,
    compiler: &Compiler<'_>,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    (Box::new(Map::new(kernel, compiler, threads)), 0)
}

pub(super) struct Map {
    program: Arc<Program>,
    /// The access of each of the program's results, and the size of its elements.
    stores: SmallVec<[(usize, usize); 4]>,
    /// What the threads share out. Without a halo, each region is one block.
    regions: Tiling,
    halo: Halo,
    block_len: usize,
    /// A launch in place allocates no buffer, and so may start with hardly any memory left. A thread that has
    /// no room for its usual blocks takes this many positions at a time.
    least_block_len: usize,
    is_large: bool,
    threads: &'static Threads,
}

impl Map {
    /// For all of a kernel's results. Each block has whole groups of any folds.
    pub(super) fn new(kernel: &Kernel, compiler: &Compiler<'_>, threads: &'static Threads) -> Self {
        let mut signature = Signature::new(kernel, &kernel.shape);
        signature.take_folds(kernel);
        let group = match &kernel.skeleton {
            Skeleton::Reduce(reduce) => kernel.shape[reduce.axes.start..].iter().product(),
            _ => 1,
        };
        let stores = Vec::from_iter(0..kernel.expr.results.len());
        Self::fit(kernel, (kernel.shape, group), &stores, signature, compiler, threads)
    }

    /// For some of a reduction's results, which follow from its folds. Those are the map's heads.
    pub(super) fn epilogue(
        kernel: &Kernel,
        kept: Shape,
        stores: &[usize],
        compiler: &Compiler<'_>,
        threads: &'static Threads,
    ) -> Self {
        Self::fit(kernel, (kept, 1), stores, Signature::new(kernel, &kept), compiler, threads)
    }

    /// Chooses blocks of `shape`, which keep its last `group` positions together.
    fn fit(
        kernel: &Kernel,
        (shape, group): (Shape, usize),
        stores: &[usize],
        mut signature: Signature,
        compiler: &Compiler<'_>,
        threads: &'static Threads,
    ) -> Self {
        let (expr, len) = (&kernel.expr, shape.iter().product::<usize>());
        stores.iter().for_each(|&store| signature.add_store(kernel, store));
        let stores: SmallVec<_> =
            stores.iter().map(|&store| (store, expr.dtype(expr.results[store]).size())).collect();
        let bytes = |&(store, size): &(usize, usize)| {
            let stored =
                shape.iter().zip(kernel.accesses[store].strides).filter(|&(_, by)| by != 0);
            stored.fold(size, |bytes, (&len, _)| bytes.saturating_mul(len))
        };
        let is_large = kernel.accesses[0].tile.is_none()
            && stores.iter().map(bytes).fold(0, usize::saturating_add) >= STREAMED_BYTES;
        if is_large {
            signature.allow_streaming();
        }
        let program = compiler.compile(expr, signature);

        let is_factor = |access| match &kernel.skeleton {
            Skeleton::Matmul(matmul) => access == matmul.lhs.access || access == matmul.rhs.access,
            _ => false,
        };
        let across = (1..kernel.accesses.len())
            .filter(|&access| !is_factor(access))
            .find_map(|access| transposed_axis(&shape, &kernel.accesses[access].strides));
        let gathers = expr.instrs.iter().filter_map(|&(instr, dtype)| match instr {
            Instr::Gather(access, _) => {
                Some((kernel.accesses[usize::from(access)].extra?, dtype.size()))
            }
            _ => None,
        });
        let gathered = gathers.clone().next().map(|(_, size)| size);
        let is_scattered =
            across.is_some() || !gathers.into_iter().all(|(along, size)| is_cached(along, size));
        // Wider values are mostly the indices, of which a row has one.
        let size = gathered.unwrap_or(program.widest).max(program.widest / 2);
        let region_len = match kernel.skeleton {
            // Its tile is one thread's share already.
            Skeleton::Stage(_) => len,
            _ => (len / MIN_REGIONS).clamp(SCATTERED_BYTES / size, REGION_BYTES / size),
        };

        let mut halo = Halo::find(kernel);
        if (group > 1 || across.is_some() || len <= BLOCK_BYTES / size) && !halo.is_empty() {
            halo = Halo::default();
            halo.is_partial = true;
        }
        let block_len = match across {
            Some(_) if group > 1 => (TRANSPOSED_ROWS * group).min(2 * REGION_BYTES / size),
            _ if is_scattered => SCATTERED_BYTES / size,
            _ if program.is_one_pass && !halo.is_partial => region_len,
            _ if program.folds_lines_of(group) && !Lookahead::pays(&program, len) => {
                FOLDED_BYTES / size
            }
            _ if group > 1 || gathered.is_some() && program.has_few_registers() => {
                2 * BLOCK_BYTES / size
            }
            _ => BLOCK_BYTES / size,
        };
        let affordable = (WORKING_BYTES / 2 / program.position_bytes()).max(1);
        let block_len = block_len.min(affordable).max(group);
        let regions = match halo.is_empty() {
            true => Tiling::new(shape, block_len, across.filter(|_| group == 1)),
            false => Tiling::new(shape, region_len, None),
        };
        let block_len = block_len.min(regions.block_len());
        let least_block_len =
            if group == 1 { block_len.min(BLOCK_BYTES / size) } else { block_len };
        Self { program, stores, regions, halo, block_len, least_block_len, is_large, threads }
    }

    pub(super) fn regions(&self) -> usize {
        self.regions.len()
    }

    pub(super) fn region_cost(&self) -> Cost {
        self.regions.block_len() * self.program.cost
    }

    /// Stores the results. `is_in_place` says that a load or a head may read an output, at the
    /// position being written.
    ///
    /// # Safety
    /// The invocation is of the kernel that this was made for, and `heads` are its skeleton's.
    pub(super) unsafe fn store(
        &self,
        invocation: Invocation<'_>,
        heads: &dyn Heads,
        is_in_place: bool,
    ) {
        self.threads.share(self.regions.len(), self.region_cost(), |regions| {
            // SAFETY: passed on, and each region is given to one thread.
            unsafe { self.store_regions(regions, invocation, heads, is_in_place) }
        });
    }

    /// As [`store`](Self::store), for some regions that no other thread has.
    pub(super) unsafe fn store_regions(
        &self,
        regions: impl Iterator<Item = usize>,
        invocation: Invocation<'_>,
        heads: &dyn Heads,
        is_in_place: bool,
    ) {
        let regions = regions.map(|index| self.regions.block(index));
        // SAFETY: passed on.
        unsafe { self.store_boxes(regions, invocation, heads, is_in_place) }
    }

    /// As [`store`](Self::store), for boxes of any size that no other thread has. They have whole groups of any folds.
    #[inline(always)]
    pub(super) unsafe fn store_boxes(
        &self,
        boxes: impl Iterator<Item = Block>,
        invocation: Invocation<'_>,
        heads: &dyn Heads,
        is_in_place: bool,
    ) {
        let target = |&(store, size): &(usize, usize)| Target {
            start: invocation.start(store, size),
            strides: &invocation.kernel.accesses[store].strides,
        };
        let targets: SmallVec<[_; 4]> = self.stores.iter().map(target).collect();
        // An output that is also read is in the cache already. In a stencil with several outputs, the loads of
        // neighbours wait for the streamed stores before them: on Zen 3 that took five times as long.
        let streams = self.is_large
            && !is_in_place
            && !(targets.len() > 1 && invocation.rereads(targets.len()));
        let route = Route { targets: &targets, streams, is_in_place };
        let is_cramped = self.block_len > self.least_block_len
            && !Machine::has_room(&self.program, self.block_len);
        let block_len = if is_cramped { self.least_block_len } else { self.block_len };
        let mut machine = Machine::new(invocation, &self.program, heads, block_len);
        // SAFETY: each block suits the machine, and is this thread's alone.
        let mut store = |block: &Block| unsafe { machine.evaluate(block, route) };
        for region in boxes {
            if self.halo.is_empty() && region.len <= block_len {
                store(&region);
            } else {
                self.halo.split(&region, &mut |part| part.each_tile(block_len, None, &mut store));
            }
        }
        if route.streams {
            finish_streaming();
        }
    }
}

impl Routine for Map {
    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.store(invocation, &NoHeads, invocation.is_in_place(self.stores.len())) };
        Ok(())
    }
}
