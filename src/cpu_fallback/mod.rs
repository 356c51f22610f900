//! The CPU back end: kernels run block by block, as a list of SIMD loops, on a few threads.
//!
//! The [`evaluator`] computes an expression over one [`block`] of the iteration space, with loops
//! that the [`jit`] generates and those of the library, which are in [`loops`] and [`folds`]. The
//! skeletons ([`map`], [`gradient`], [`reduce`], [`matmul`], [`sparse`], [`scan`], [`sort`], [`scatter`], [`fourier`],
//! [`filters`], [`linalg`]) choose the blocks and share them out among the [`threads`].

mod block;
mod copy;
mod epilogue;
mod evaluator;
mod filters;
mod folds;
mod fourier;
mod gradient;
mod hardware;
mod jit;
mod linalg;
mod loops;
mod map;
mod maps;
mod matmul;
mod memory;
mod pages;
mod reduce;
mod routine;
mod scaled;
mod scan;
mod scatter;
mod scratch;
mod simd;
mod sort;
mod sparse;
mod stages;
#[cfg(test)]
mod tests;
mod threads;

use std::{
    ffi::c_void,
    mem::MaybeUninit,
    ptr,
    sync::Arc,
    time::{Duration, Instant},
};

use self::{
    evaluator::{Compiler, Program, Programs, Signature},
    memory::Memory,
    routine::Routine,
    threads::Threads,
};
use crate::{
    error::{Error, Result},
    kernel::{
        Address, Backend, Executable, Hardware, Kernel, KernelInfo, Operation, Prepared, Registry,
        Skeleton, Target,
    },
    process::MemoryLimit,
};

/// A registry entry: fits a skeleton to a kernel, and says how many bytes of scratch it needs.
type Build = fn(&Kernel, &Compiler<'_>, &'static Threads) -> (Box<dyn Routine>, usize);

/// The host's processors and memory.
pub(crate) struct Cpu {
    registry: Registry<Build>,
    programs: Programs,
    threads: Threads,
    memory: Memory,
    hardware: Hardware,
}

impl Cpu {
    /// Starts no thread until a kernel is large enough to need one.
    pub(crate) fn new() -> Self {
        Self::with(Threads::from_environment(), Programs::new(jit::Target::best()))
    }

    fn with(threads: Threads, programs: Programs) -> Self {
        let registry = Registry::new(Target::Cpu, |operation, _, _| -> Build {
            match operation {
                Operation::Map | Operation::Gather => map::build,
                Operation::Gradient => gradient::build,
                Operation::Reduce => reduce::build,
                Operation::Matmul => matmul::build,
                Operation::SparseMatmul => sparse::build,
                Operation::Transform => fourier::build,
                Operation::Linalg => |kernel, _, threads| linalg::build(kernel, threads),
                Operation::RankFilter | Operation::Recurrence | Operation::Label => {
                    |kernel, _, threads| filters::build(kernel, threads)
                }
                Operation::Scan => |kernel, compiler, threads| {
                    scan::build(kernel, prologue(kernel, compiler), threads)
                },
                Operation::Sort => |kernel, compiler, threads| {
                    sort::build(kernel, prologue(kernel, compiler), threads)
                },
                Operation::Search => |kernel, _, threads| sort::search::build(kernel, threads),
                Operation::Selection => {
                    |kernel, _, threads| sort::selection::build(kernel, threads)
                }
                Operation::Scatter => |kernel, compiler, threads| {
                    scatter::build(kernel, prologue(kernel, compiler), threads)
                },
            }
        });
        let memory = Memory::new(threads.count(), MemoryLimit::under("/"));
        let hardware = hardware::figures(threads.count());
        Self { registry, programs, threads, memory, hardware }
    }

    fn prepare_one(&'static self, launch: &[Kernel]) -> Result<Prepared> {
        let compiler = self.programs.compiler();
        let (executable, scratch_bytes): (Box<dyn Executable>, _) = if let [kernel] = launch {
            let (routine, bytes) = self.registry.lookup(kernel)?(kernel, &compiler, &self.threads);
            (Box::new(routine), bytes)
        } else {
            launch.iter().try_for_each(|kernel| self.registry.lookup(kernel).map(drop))?;
            if let Skeleton::Stage(_) = launch[0].skeleton {
                let (stages, bytes) = stages::Stages::new(launch, &compiler, &self.threads);
                (Box::new(stages), bytes)
            } else {
                (Box::new(maps::Maps::new(launch, &compiler, &self.threads)), 0)
            }
        };
        Ok(Prepared { executable, scratch_bytes, compiles: compiler.compiles() })
    }

    /// # Safety
    /// As for [`ptr::copy_nonoverlapping`].
    unsafe fn transfer(&self, from: Address, to: Address, bytes: usize) {
        // A huge page, so that two threads seldom fault on the same one.
        const PIECE: usize = 2 << 20;
        self.threads.share(bytes.div_ceil(PIECE), 4 * PIECE, |pieces| {
            for start in pieces.map(|piece| piece * PIECE) {
                let len = PIECE.min(bytes - start);
                // SAFETY: the pieces are disjoint parts of what the caller vouches for.
                unsafe { pointer(to).add(start).copy_from(pointer(from).add(start), len) };
            }
        });
    }
}

/// The program of a skeleton that reads its results block by block.
fn prologue(kernel: &Kernel, compiler: &Compiler<'_>) -> Arc<Program> {
    compiler.compile(&kernel.expr, Signature::of_prologue(kernel))
}

fn pointer(address: Address) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address.0)
}

fn address(pointer: *const u8) -> Address {
    Address(pointer.expose_provenance())
}

fn out_of_memory(bytes: usize) -> Error {
    Error::OutOfMemory { device: "cpu".into(), bytes }
}

impl Backend for Cpu {
    fn description(&self) -> String {
        let threads = self.threads.in_use();
        let plural = if threads == 1 { "" } else { "s" };
        format!("{threads} thread{plural}, {}", loops::instruction_set())
    }

    fn hardware(&self) -> Hardware {
        self.hardware
    }

    fn kernels(&self) -> Vec<KernelInfo> {
        self.registry.rows()
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let start = self.memory.allocate(bytes).ok_or_else(|| out_of_memory(bytes))?;
        Ok(address(start.as_ptr()))
    }

    fn make_room(&self, bytes: usize) -> Result<()> {
        self.memory.make_room(bytes).then_some(()).ok_or_else(|| out_of_memory(bytes))
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        // SAFETY: the caller gives back what `allocate` gave, and no work outlives its call.
        unsafe { self.memory.free(pointer(address), bytes) }
    }

    unsafe fn free_adopted(&self, address: Address) {
        unsafe extern "C" {
            fn free(pointer: *mut c_void);
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { free(pointer(address).cast()) }
    }

    fn advise_reuse(&self, address: Address, bytes: usize) {
        pages::move_to_huge_pages(pointer(address), bytes);
    }

    fn cached_bytes(&self) -> usize {
        self.memory.cached_bytes()
    }

    fn release_cached(&self) {
        self.memory.release_cached();
        fourier::release_tables();
    }

    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the caller vouches for `to`, which nothing else uses, so `from` lies apart.
        unsafe { self.transfer(address(from.as_ptr()), to, from.len()) };
        Ok(())
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for `from`, and `to` is borrowed exclusively.
        unsafe { self.transfer(from, address(to.as_mut_ptr().cast()), to.len()) };
        Ok(())
    }

    fn source(&self, launch: &[Kernel]) -> Result<String> {
        let source = |kernel| self.registry.lookup(kernel).map(|_| kernel.expr.to_string());
        Ok(launch.iter().map(source).collect::<Result<Vec<_>>>()?.join("\n"))
    }

    fn prepare(&'static self, launches: &[&[Kernel]]) -> Result<Vec<Prepared>> {
        launches.iter().map(|launch| self.prepare_one(launch)).collect()
    }

    fn stream(&self) -> Result<*mut c_void> {
        Ok(ptr::null_mut())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
}
