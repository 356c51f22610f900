//! The map skeleton, which is also the tail of gradients and matrix products.

use std::sync::Arc;

use super::{
    block::{Tiling, transposed_axis},
    copy,
    evaluator::{Heads, Launch, Machine, NoHeads, Program},
    threads::Threads,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Address, Executable, Instr, Kernel, Skeleton},
};

/// A block of the widest value. Half a dozen of them share the first-level cache.
const BLOCK_BYTES: usize = 4096;

/// A block that is transposed or gathers rows, and so must ask for many cache lines at once.
const SCATTERED_BYTES: usize = 16384;

/// Outputs this large would leave the last-level cache before anything read them.
pub(super) const STREAMED_BYTES: usize = 24 << 20;

pub(super) fn build(
    kernel: &Kernel,
    program: Arc<Program>,
    threads: &'static Threads,
) -> (Box<dyn Executable>, usize) {
    (Box::new(Map::new(kernel, program, threads)), 0)
}

pub(super) struct Map {
    program: Arc<Program>,
    tiling: Tiling,
    is_large: bool,
    pub threads: &'static Threads,
}

impl Map {
    pub(super) fn new(kernel: &Kernel, program: Arc<Program>, threads: &'static Threads) -> Self {
        let is_factor = |access| match &kernel.skeleton {
            Skeleton::Matmul(matmul) => access == matmul.lhs.access || access == matmul.rhs.access,
            _ => false,
        };
        let across = (kernel.expr.results.len()..kernel.accesses.len())
            .filter(|&access| !is_factor(access))
            .find_map(|access| transposed_axis(&kernel.shape, &kernel.accesses[access].strides));
        let gathers = |(instr, _): &(Instr, DType)| matches!(instr, Instr::Gather(..));
        let gathers_rows = kernel.shape.len() > 1 && kernel.expr.instrs.iter().any(gathers);
        let bytes = if across.is_some() || gathers_rows { SCATTERED_BYTES } else { BLOCK_BYTES };
        let tiling = Tiling::new(kernel.shape, bytes / program.widest, across);
        let position_bytes: usize = kernel.output_dtypes().map(DType::size).sum();
        let len: usize = kernel.shape.iter().product();
        let is_large = len.saturating_mul(position_bytes) >= STREAMED_BYTES;
        Self { program, tiling, is_large, threads }
    }

    /// Stores the results. `reads_outputs` says that a load or a head reads an output, at the
    /// position being written.
    ///
    /// # Safety
    /// The launch is of the kernel that this was made for, and `heads` are its skeleton's.
    pub(super) unsafe fn store(&self, launch: Launch<'_>, heads: &dyn Heads, reads_outputs: bool) {
        let kernel = launch.kernel;
        let (strides, block_len) = (&kernel.accesses[0].strides[..], self.tiling.block_len());
        // An output that is also read is in the cache already.
        let streams = self.is_large && !reads_outputs;
        self.threads.share(self.tiling.len(), block_len * self.program.cost, |blocks| {
            let mut machine = Machine::new(launch, &self.program, heads, block_len);
            for block in blocks.map(|index| self.tiling.block(index)) {
                let offset = block.offset(strides);
                let is_packed = block.is_packed(block.axes, strides);
                let direct = is_packed && !reads_outputs && !streams;
                // SAFETY: the block is of this shape and capacity, and this thread's alone.
                unsafe { machine.evaluate(&block, direct.then_some(offset)) };
                for (output, dtype) in kernel.output_dtypes().enumerate() {
                    let (values, size) = (machine.result(output), dtype.size());
                    let to = launch.start(output, size).wrapping_offset(offset * size as isize);
                    // SAFETY: as above, and values that are not in place lie apart.
                    unsafe {
                        if streams && is_packed && values.axes == block.axes {
                            copy::stream(to, values.data, block.len * size);
                        } else if values.data != to {
                            values.store(&block, size, block.axes, (to, strides));
                        }
                    }
                }
            }
            if streams {
                copy::finish_streaming();
            }
        });
    }
}

impl Executable for Map {
    unsafe fn run(&self, kernel: &Kernel, addresses: &[Address], _: Address) -> Result<()> {
        // SAFETY: these are the arguments of `run`.
        unsafe {
            let launch = Launch::new(kernel, addresses);
            self.store(launch, &NoHeads, launch.is_in_place());
        }
        Ok(())
    }
}
