//! What every algorithm is given: lines in memory.

use crate::{cpu_fallback::threads::Threads, kernel::Address};

/// Lines that start `pitch` elements apart, and whose own elements are `step` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: Address,
    pub pitch: usize,
    pub step: usize,
}

pub(super) trait Lines: Send + Sync {
    /// Transforms `count` lines. The bits do not depend on the threads.
    ///
    /// # Safety
    /// The lines have the lengths and dtypes of the plan, and `scratch` is as
    /// large as it needs. Nothing else uses that or `to`, and the three lie apart.
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads);
}
