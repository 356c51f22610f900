//! Tests of whole kernels, written as the planner would hand them over.

mod assembly;
mod folds;
mod launches;
mod lines;
mod products;
mod stages;
mod values;
mod variants;
mod wide;

use std::{slice, sync::LazyLock};

use super::{Cuda, Machine, driver::Limits, pipeline::Pipeline};
use crate::kernel::{Kernel, testing::Rig};

impl Rig for Cuda {
    const GUARD_BYTES: usize = 0;

    /// Only in fresh memory can the simulator tell what a kernel has left unwritten.
    fn forget_freed_memory(&self) {
        self.gpu.retire_spares();
    }
}

/// The device, which kernels take to be another machine.
fn adjusted(adjust: impl FnOnce(&mut Machine)) -> Cuda {
    let mut cuda = Cuda::open(0).unwrap();
    adjust(&mut cuda.machine);
    cuda
}

/// The device as it is.
static PLAIN: LazyLock<Cuda> = LazyLock::new(|| adjusted(|_| ()));

/// The device as huge arrays find it: with 64-bit indices, and with too small a grid. It also has
/// the least shared memory of any card.
static STRAINED: LazyLock<Cuda> = LazyLock::new(|| {
    adjusted(|machine| {
        machine.narrow_limit = 0;
        machine.limits.max_grid[0] = 3;
        machine.limits.max_shared_bytes = 64 << 10;
    })
});

/// With one multiprocessor, which small kernels keep busy, so that a block takes many rounds of values.
static TINY: LazyLock<Cuda> =
    LazyLock::new(|| adjusted(|machine| machine.limits.multiprocessors = 1));

/// Shapes whose middle axis is folded or scanned: short and long rows and columns, and several segments.
const LINES: [[usize; 3]; 11] = [
    [1, 1, 1],
    [1, 1001, 1],
    [1, 70_001, 1],
    [700, 3, 1],
    [33, 70, 1],
    [3, 16_390, 1],
    [1, 2, 1001],
    [1, 300, 132],
    [3, 300, 67],
    [2, 4500, 3],
    [50, 9, 10],
];

/// An H100, for planning only.
fn machine() -> Machine {
    Machine::new(Limits {
        compute_capability: (9, 0),
        multiprocessors: 132,
        max_grid: [i32::MAX as u32, 65_535, 65_535],
        max_shared_bytes: 227 << 10,
    })
}

fn lower_for(kernel: &Kernel, machine: &Machine) -> Pipeline {
    super::lower(slice::from_ref(kernel), machine).unwrap()
}

fn lower(kernel: &Kernel) -> Pipeline {
    lower_for(kernel, &machine())
}
