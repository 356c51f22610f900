//! The map after a product, which runs once all the sums are in memory.

use super::{
    address,
    evaluator::{Compiler, StoredHeads},
    map::Map,
    routine::Invocation,
    threads::Threads,
};
use crate::{
    dtype::DType,
    kernel::{Instr, Kernel},
};

pub(super) struct Epilogue {
    /// The size of a sum.
    size: usize,
    /// The output in which the sums wait.
    home: Option<usize>,
    /// `None` if the sums are all that is stored.
    map: Option<Map>,
}

impl Epilogue {
    pub(super) fn new(
        kernel: &Kernel,
        dtype: DType,
        compiler: &Compiler<'_>,
        threads: &'static Threads,
    ) -> Self {
        let (results, size) = (&kernel.expr.results, dtype.size());
        let has_work =
            results.len() > 1 || kernel.expr.instrs[results[0].index()].0 != Instr::Head(0);
        Self {
            size,
            home: kernel.output_dtypes().position(|output| output.size() == size),
            map: has_work.then(|| Map::new(kernel, compiler, threads)),
        }
    }

    /// Whether the sums must wait in the scratch, as no output has their size.
    pub(super) fn needs_scratch(&self) -> bool {
        self.home.is_none()
    }

    /// Where the sums go: to an output, or else to `scratch`.
    pub(super) fn sums(&self, invocation: Invocation<'_>, scratch: *mut u8) -> *mut u8 {
        self.home.map_or(scratch, |output| invocation.start(output, self.size))
    }

    /// # Safety
    /// The invocation is of the kernel that this was made for, and the [`sums`](Self::sums) are complete.
    pub(super) unsafe fn run(&self, invocation: Invocation<'_>, sums: *mut u8) {
        let Some(map) = &self.map else { return };
        let heads = &[(address(sums), self.size)];
        let stored = StoredHeads { heads, strides: &invocation.kernel.accesses[0].strides };
        // SAFETY: passed on.
        unsafe { map.store(invocation, &stored, self.home.is_some()) };
    }
}
