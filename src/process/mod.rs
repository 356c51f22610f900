//! Living inside someone else's process: its forks, its threads, its memory limit and its share of the host.

pub(crate) mod fork;
pub(crate) mod host;
mod limit;
mod locks;

use std::{io, panic, thread};

pub(crate) use limit::MemoryLimit;
#[cfg(test)]
pub(crate) use limit::tests::container;
pub(crate) use locks::ForkSafeLazy;
pub use locks::{ForkSafeGuard, ForkSafeMutex};

/// Runs `body` on a new thread and waits for it. This is for other people's code that the caller's
/// thread may not suit, because its stack is small or its thread-locals are gone.
pub(crate) fn on_new_thread<T: Send>(
    stack_bytes: usize,
    body: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("arrayfuse".into()).stack_size(stack_bytes);
        let outcome = builder.spawn_scoped(scope, body)?.join();
        Ok(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}
