//! This process's share of a host on which others of the same job run.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static MAX_THREADS: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The most threads that may compute at once, unless `ARRAYFUSE_THREADS` says otherwise.
pub(crate) fn max_threads() -> usize {
    MAX_THREADS.load(Relaxed)
}

pub(crate) fn set_max_threads(threads: usize) {
    MAX_THREADS.store(threads.max(1), Relaxed);
}
