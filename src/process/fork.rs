//! Makes `fork` wait for a moment at which no other thread holds one of the library's locks.
//!
//! A child has only the thread that forked. A lock that another thread held would stay held for
//! ever, around data that may be half changed. So threads [`defer`] forks while they hold a lock,
//! and a `pthread_atfork` handler waits until none does.

use std::{
    cell::Cell,
    ptr,
    sync::atomic::{
        AtomicUsize,
        Ordering::{Relaxed, Release, SeqCst},
    },
    thread,
    time::Duration,
};

const TICK: Duration = Duration::from_micros(100);

/// A share of the count of threads that are deferring forks. Each has a cache line of its own, so
/// that threads do not slow one another.
#[repr(align(128))]
struct Shard(AtomicUsize);

static SHARDS: [Shard; 64] = [const { Shard(AtomicUsize::new(0)) }; 64];
/// While this is not 0, no thread begins to defer.
static FORKS_WAITING: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// It has no destructor, so it is still there while its thread ends.
struct ThreadState {
    shard: Cell<Option<&'static Shard>>,
    /// How many of the thread's [`Deferral`]s are alive.
    depth: Cell<usize>,
    is_forking: Cell<bool>,
}

thread_local! {
    static THREAD: ThreadState = const {
        ThreadState { shard: Cell::new(None), depth: Cell::new(0), is_forking: Cell::new(false) }
    };
}

/// A number that is greater in a forked child than it was in the parent.
pub(crate) fn generation() -> usize {
    handlers::register();
    GENERATION.load(Relaxed)
}

/// Until it is dropped, a `fork` on another thread waits.
///
/// It points to its thread's state, since finding that again is a call in a shared library.
pub(crate) struct Deferral(*const ThreadState);

/// Only a thread's outermost deferral costs atomic operations.
#[inline]
pub(crate) fn defer() -> Deferral {
    THREAD.with(|thread| {
        if thread.depth.replace(thread.depth.get() + 1) == 0 {
            thread.begin_deferring();
        }
        Deferral(ptr::from_ref(thread))
    })
}

impl Drop for Deferral {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a deferral cannot leave its thread, and the state lasts as long as the thread does.
        let thread = unsafe { &*self.0 };
        if thread.depth.replace(thread.depth.get() - 1) == 1 {
            thread.shard().fetch_sub(1, Release);
        }
    }
}

impl ThreadState {
    #[inline]
    fn shard(&self) -> &'static AtomicUsize {
        &self.shard.get().unwrap_or_else(|| self.take_shard()).0
    }

    #[cold]
    fn take_shard(&self) -> &'static Shard {
        static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
        handlers::register();
        let shard = &SHARDS[THREADS_SEEN.fetch_add(1, Relaxed) % SHARDS.len()];
        self.shard.set(Some(shard));
        shard
    }

    /// Each side announces itself before it looks for the other, so at least one sees the other.
    #[inline]
    fn begin_deferring(&self) {
        self.shard().fetch_add(1, SeqCst);
        if FORKS_WAITING.load(SeqCst) > 0 {
            self.make_way();
        }
    }

    #[cold]
    fn make_way(&self) {
        let shard = self.shard();
        // Other fork handlers may call the library.
        while FORKS_WAITING.load(SeqCst) > 0 && !self.is_forking.get() {
            shard.fetch_sub(1, Relaxed);
            thread::sleep(TICK);
            shard.fetch_add(1, SeqCst);
        }
    }
}

#[cfg(unix)]
mod handlers {
    use std::{
        sync::atomic::{AtomicBool, Ordering::Acquire},
        thread,
        time::Instant,
    };

    use super::{FORKS_WAITING, GENERATION, Relaxed, Release, SHARDS, SeqCst, THREAD, TICK};

    /// A `Once` could itself be inherited half run. So threads that race all register, and the
    /// handlers bear being called several times for one fork.
    #[inline]
    pub(super) fn register() {
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        if !IS_REGISTERED.load(Acquire) {
            // SAFETY: the handlers are plain functions.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
            IS_REGISTERED.store(true, Release);
        }
    }

    /// A thread that is held back may own something that a deferring thread needs. So all are let
    /// through now and then, and each wait is twice as long as the last. After about a minute the
    /// deferring thread must be waiting for this one, and the fork goes ahead.
    extern "C" fn before() {
        THREAD.with(|thread| thread.is_forking.set(true));
        FORKS_WAITING.fetch_add(1, SeqCst);
        for doublings in 4..19 {
            let deadline = Instant::now() + TICK * (1 << doublings);
            while Instant::now() < deadline {
                if !is_deferred_by_others() {
                    return;
                }
                thread::sleep(TICK);
            }
            FORKS_WAITING.fetch_sub(1, SeqCst);
            thread::sleep(4 * TICK);
            FORKS_WAITING.fetch_add(1, SeqCst);
        }
    }

    fn is_deferred_by_others() -> bool {
        let deferring: usize = SHARDS.iter().map(|shard| shard.0.load(SeqCst)).sum();
        deferring > THREAD.with(|thread| usize::from(thread.depth.get() > 0))
    }

    extern "C" fn in_parent() {
        FORKS_WAITING.fetch_sub(1, SeqCst);
        THREAD.with(|thread| thread.is_forking.set(false));
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        FORKS_WAITING.store(0, Relaxed);
        // Threads that were about to step back have left their counts behind.
        SHARDS.iter().for_each(|shard| shard.0.store(0, Relaxed));
        THREAD.with(|thread| {
            thread.is_forking.set(false);
            if thread.depth.get() > 0 {
                thread.shard().store(1, Relaxed);
            }
        });
    }
}

#[cfg(not(unix))]
mod handlers {
    /// There is no `fork` here.
    pub(super) fn register() {}
}
