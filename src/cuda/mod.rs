//! The CUDA back end.
//!
//! A skeleton's module lowers a [`Kernel`] to a [`Pipeline`]: which variants to launch, on how many
//! blocks, with what parameters. That needs no device. [`Functions`] then compiles the variants that
//! are new, and a [`Loaded`] pipeline submits them.

#[expect(unreachable_pub, reason = "bindgen writes it")]
mod bindings;
mod driver;
mod filters;
mod functions;
mod generate;
mod gradient;
mod launch;
mod linalg;
mod map;
mod matmul;
mod order;
mod parameters;
mod pipeline;
mod reduce;
mod scan;
mod scatter;
mod search;
mod segments;
mod selection;
mod sort;
mod source;
mod sparse;
mod stages;
mod tables;
mod tally;
#[cfg(test)]
mod tests;
mod transform;

use std::{any::Any, ffi::c_void, mem::MaybeUninit, sync::Arc, time::Duration};

use driver::{Gpu, Limits};
pub(crate) use driver::{
    add_nvrtc_folder, cache_folder, compute_capability, device_count, driver_present, report,
    set_cache_folder, start_driver,
};
use functions::Functions;
use launch::{Joined, Loaded};
use pipeline::Pipeline;
use tables::Tables;

use crate::{
    error::{Error, Result},
    kernel::{
        Address, Backend, Executable, Hardware, Kernel, KernelInfo, Operation, Part, Prepared,
        Registry, Skeleton, Target,
    },
    process::ForkSafeLazy,
};

/// What a pipeline may depend on, beside its kernel.
#[derive(Clone, Debug)]
struct Machine {
    limits: Limits,
    /// Kernels whose positions and offsets all stay below this count in 32 bits.
    narrow_limit: usize,
}

impl Machine {
    fn new(limits: Limits) -> Self {
        // Half of an `i32`'s range is left for the sums that overshoot: tiles, halos and edges.
        Self { limits, narrow_limit: 1 << 30 }
    }
}

type Lowering = fn(&Kernel, &Machine) -> Result<Pipeline>;

static REGISTRY: ForkSafeLazy<Registry<Lowering>> = ForkSafeLazy::new(|| {
    Registry::new(Target::Cuda, |operation, _, _| -> Lowering {
        match operation {
            Operation::Map | Operation::Gather => map::lower,
            Operation::Gradient => gradient::lower,
            Operation::Reduce => reduce::lower,
            Operation::Matmul => matmul::lower,
            Operation::SparseMatmul => sparse::lower,
            Operation::Transform => transform::lower,
            Operation::Scan => scan::lower,
            Operation::Sort => sort::lower,
            Operation::Search => search::lower,
            Operation::Selection => selection::lower,
            Operation::Scatter => scatter::lower,
            Operation::RankFilter | Operation::Recurrence | Operation::Label => filters::lower,
            Operation::Linalg => linalg::lower,
        }
    })
});

fn lower(launch: &[Kernel], machine: &Machine) -> Result<Pipeline> {
    match launch {
        [Kernel { skeleton: Skeleton::Stage(first), .. }, ..] => {
            Ok(stages::lower(launch, &first.blocking, machine))
        }
        [kernel] => REGISTRY.get().lookup(kernel)?(kernel, machine),
        maps => Ok(map::pieces(maps, machine).into()),
    }
}

/// One GPU.
pub(crate) struct Cuda {
    gpu: Gpu,
    machine: Machine,
    functions: Functions,
    tables: Tables,
}

impl Cuda {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        let gpu = Gpu::open(ordinal)?;
        let machine = Machine::new(gpu.limits().clone());
        Ok(Self { gpu, machine, functions: Functions::default(), tables: Tables::default() })
    }
}

impl Backend for Cuda {
    fn description(&self) -> String {
        self.gpu.description()
    }

    /// The costs are estimates from an H100's published bandwidths, and have not been timed.
    fn hardware(&self) -> Hardware {
        let limits = &self.machine.limits;
        Hardware {
            // What the multiprocessors' own caches hold. The shared one is hardly twice as fast as memory.
            cache_bytes: limits.multiprocessors as usize * (32 << 10),
            // The driver keeps a kibibyte of shared memory for each block.
            tile_bytes: limits.max_shared_bytes / stages::RESIDENT_BLOCKS - (1 << 10),
            has_caches: false,
            short_row: 0,
            row_bytes: usize::MAX,
            workers: limits.multiprocessors as usize,
            memory_cost: 14.0,
            loop_cost: 10e3,
            row_cost: 8.0,
            edge_cost: 0.0,
            always_blocks: false,
        }
    }

    fn kernels(&self) -> Vec<KernelInfo> {
        REGISTRY.get().rows()
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        match self.gpu.allocate(bytes) {
            Err(Error::OutOfMemory { .. }) if self.tables.bytes() > 0 => {
                self.release_tables();
                self.gpu.allocate(bytes)
            }
            outcome => outcome,
        }
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.free(address, bytes) }
    }

    fn allocate_unpooled(&self, bytes: usize) -> Result<Address> {
        self.gpu.allocate_unpooled(bytes)
    }

    unsafe fn free_adopted(&self, address: Address) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.free_adopted(address) }
    }

    fn release_foreign(&self, release: Box<dyn FnOnce() + Send>) {
        self.gpu.release_foreign(release);
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        self.gpu.allocate_pinned(bytes)
    }

    unsafe fn free_pinned(&self, address: Address, _bytes: usize) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.free_pinned(address) }
    }

    fn cached_bytes(&self) -> usize {
        self.gpu.cached_bytes() + self.tables.bytes()
    }

    fn release_cached(&self) {
        self.release_tables();
        self.gpu.release_cached();
    }

    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.upload(from, to) }
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.download(from, to) }
    }

    unsafe fn copy_from_peer(
        &self,
        peer: &dyn Backend,
        from: Address,
        to: Address,
        bytes: usize,
    ) -> Result<()> {
        let peer = (peer as &dyn Any).downcast_ref::<Self>();
        let peer = peer.ok_or_else(|| Error::device("to", "the source is not a GPU"))?;
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.gpu.copy_from_peer(&peer.gpu, from, to, bytes) }
    }

    fn source(&self, launch: &[Kernel]) -> Result<String> {
        Ok(lower(launch, &self.machine)?.source())
    }

    fn prepare(&'static self, launches: &[&[Kernel]]) -> Result<Vec<Prepared>> {
        self.gpu.check_process("compile")?;
        // The work has changed, so the spare blocks may never fit again. A plan's first run thus gets fresh
        // memory, in which a sanitizer can see a read of what was never written.
        self.gpu.retire_spares();
        let (mut variants, mut pipelines) = (Vec::new(), Vec::new());
        for launch in launches {
            let Pipeline { passes, scratch_bytes, table } = lower(launch, &self.machine)?;
            let (own, grids): (Vec<_>, Vec<_>) =
                passes.into_iter().map(|pass| (pass.variant, pass.grid)).unzip();
            variants.extend(own);
            pipelines.push((grids, scratch_bytes, table.map(Arc::new)));
        }

        let mut functions = self.functions.load(&self.gpu, variants)?.into_iter();
        let max_blocks = self.machine.limits.max_grid[0] as usize;
        let prepared = |(grids, scratch_bytes, table): (Vec<_>, usize, _)| {
            let (mut passes, mut compiles) = (Vec::new(), 0);
            for (grid, (function, is_new)) in grids.into_iter().zip(&mut functions) {
                passes.push((function, grid));
                compiles += usize::from(is_new);
            }
            Prepared {
                executable: Box::new(Loaded { cuda: self, table, max_blocks, passes }),
                scratch_bytes,
                compiles,
            }
        };
        Ok(pipelines.into_iter().map(prepared).collect())
    }

    fn join(&'static self, parts: &[Part<'_>]) -> Option<Box<dyn Executable>> {
        Some(Box::new(Joined::new(self, parts)?))
    }

    fn stream(&self) -> Result<*mut c_void> {
        self.gpu.raw_stream()
    }

    fn sync(&self) -> Result<()> {
        self.gpu.sync()
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.gpu.time(work)
    }
}
