//! Sharing a launch's items between the calling thread and a private pool.

mod items;
mod pool;
mod stealing;

use std::{
    env, fmt,
    io::{self, Write},
    num::NonZero,
    sync::{Mutex, PoisonError},
    thread,
};

use self::{
    items::{Deal, Items},
    pool::Pool,
    stealing::Stealing,
};
use super::pages;
use crate::{
    error::Result,
    process::{ForkSafeMutex, fork, host},
};

/// Work, in bytes that pass through a cheap SIMD loop: about 64 to the nanosecond.
pub(super) type Cost = usize;

/// The least work that repays waking a thread.
const COST_PER_THREAD: Cost = 1 << 20;

/// The least work that is claimed at once.
const COST_PER_CLAIM: Cost = 1 << 17;

const VARIABLE: &str = "ARRAYFUSE_THREADS";

/// More threads than this are taken for a mistake.
const MAX_THREADS: usize = 4096;

/// What a thread may take from Rust's allocator for a kernel: its blocks, counts and panels.
pub(super) const WORKING_BYTES: usize = 2 << 20;
pub(super) const STACK_BYTES: usize = 2 << 20;

pub(super) struct Threads {
    count: usize,
    /// Whether the user chose the count, which then holds on a shared host too.
    is_chosen: bool,
    helpers: ForkSafeMutex<Option<Helpers>>,
    stealing: Stealing,
}

/// All the threads but the caller.
#[derive(Clone, Copy)]
struct Helpers {
    /// A forked child leaves its parent's pool alone, whose threads it lacks.
    pool: &'static Pool,
    /// The [`fork::generation`] in which they were started.
    generation: usize,
}

impl Threads {
    pub(super) const fn new(count: usize) -> Self {
        Self {
            count,
            is_chosen: true,
            helpers: ForkSafeMutex::new(None),
            stealing: Stealing::new(),
        }
    }

    pub(super) fn from_environment() -> Self {
        let setting = env::var_os(VARIABLE).unwrap_or_default();
        if let Some(count) = setting.to_str().and_then(parse_count) {
            return Self::new(count);
        }
        let count =
            thread::available_parallelism().map_or(1, NonZero::get).min(host::max_threads());
        if !setting.is_empty() {
            warn(format_args!(
                "{VARIABLE} is {setting:?}, but must be a number from 1 to {MAX_THREADS}; using {count}"
            ));
        }
        Self { is_chosen: false, ..Self::new(count) }
    }

    /// The most threads that a launch can have. It never changes, so memory is planned by it.
    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// How many of those are used, given the process's share of the host.
    pub(super) fn in_use(&self) -> usize {
        if self.is_chosen { self.count } else { self.count.min(host::max_threads()) }
    }

    /// Calls `work` on as many threads as `len` items of `item_cost` deserve. Between them the
    /// calls are given each of `0..len` once.
    pub(super) fn share(&self, len: usize, item_cost: Cost, work: impl Fn(Items<'_>) + Sync) {
        let threads = (len.saturating_mul(item_cost) / COST_PER_THREAD).min(len).min(self.in_use());
        let Some(helpers) = (threads > 1).then(|| self.helpers()).flatten() else {
            return work(Items::all(len));
        };
        let deal = Deal::new(len, threads, COST_PER_CLAIM.div_ceil(item_cost));
        helpers.run(threads - 1, &|thread| work(deal.items(thread)));
    }

    /// Calls `work` on each of `pieces`, which take `cost` between them.
    pub(super) fn each<T: Send>(
        &self,
        pieces: impl IntoIterator<Item = T>,
        cost: Cost,
        work: impl Fn(T) + Sync,
    ) {
        if self.count == 1 || cost < 2 * COST_PER_THREAD {
            return pieces.into_iter().for_each(work);
        }
        let pieces: Vec<_> = pieces.into_iter().map(|piece| Mutex::new(Some(piece))).collect();
        let take = |item: usize| pieces[item].lock().unwrap_or_else(PoisonError::into_inner).take();
        let item_cost = cost.div_ceil(pieces.len().max(1));
        self.share(pieces.len(), item_cost, |items| items.filter_map(take).for_each(&work));
    }

    /// Runs `body`, which may use Rayon, in a pool with as many threads as this has. When the pool starts, each of
    /// its threads calls `prepare`.
    pub(super) fn in_rayon<T: Send>(
        &self,
        prepare: fn() -> Result<()>,
        body: impl FnOnce() -> T + Send,
    ) -> Result<T> {
        self.stealing.run(self.in_use(), prepare, body)
    }

    fn helpers(&self) -> Option<&Pool> {
        let (mut helpers, generation) = (self.helpers.lock(), fork::generation());
        if let Some(started) = helpers.filter(|started| started.generation == generation) {
            return Some(started.pool);
        }
        // A thread that starts with no memory left aborts the process. There may be some next time.
        if !pages::has_room(self.count * (STACK_BYTES + WORKING_BYTES)) {
            return None;
        }
        let pool: &Pool = Box::leak(Box::default());
        if let Err((started, error)) = pool.start(self.count - 1) {
            let threads =
                if started == 0 { "one thread".into() } else { format!("{} threads", started + 1) };
            warn(format_args!("using {threads}, as no more would start: {error}"));
        }
        Some(helpers.insert(Helpers { pool, generation }).pool)
    }
}

/// A warning that cannot be written is no reason to stop.
fn warn(message: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "arrayfuse: {message}");
}

fn parse_count(setting: &str) -> Option<usize> {
    setting.trim().parse().ok().filter(|count| (1..=MAX_THREADS).contains(count))
}

#[cfg(test)]
mod tests {
    use std::{
        cell::Cell,
        panic::{self, AssertUnwindSafe},
        sync::{
            Barrier,
            atomic::{AtomicUsize, Ordering},
        },
    };

    use rayon::{ThreadPoolBuilder, prelude::*};

    use super::*;

    #[test]
    fn every_item_is_given_once() {
        let threads = Threads::new(5);
        for (len, cost) in [(1, usize::MAX), (7, COST_PER_THREAD), (100_003, 100), (1000, 1)] {
            let visits: Vec<_> = (0..len).map(|_| AtomicUsize::new(0)).collect();
            threads.share(len, cost, |items| {
                items.for_each(|item| _ = visits[item].fetch_add(1, Ordering::Relaxed));
            });
            assert!(visits.into_iter().all(|count| count.into_inner() == 1));
        }
    }

    #[test]
    fn small_work_starts_no_thread() {
        let threads = Threads::new(4);
        threads.share(1000, 100, |items| assert_eq!(items.count(), 1000));
        assert!(threads.helpers.lock().is_none());
    }

    #[test]
    fn a_caller_inside_rayon_runs_no_other_job() {
        thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
        let threads = Threads::new(3);
        let users = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        users.install(|| {
            (0..64).into_par_iter().with_max_len(1).for_each(|_| {
                assert!(!INSIDE.replace(true), "a job began inside another's launch");
                threads.share(8, COST_PER_THREAD, |items| items.for_each(|_| thread::yield_now()));
                INSIDE.set(false);
            });
        });
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (threads, both, caller) = (Threads::new(2), Barrier::new(2), thread::current().id());
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            threads.share(2, COST_PER_THREAD, |_| {
                both.wait();
                assert_eq!(thread::current().id(), caller);
            });
        }));
        assert!(outcome.is_err());
    }

    #[test]
    fn only_sensible_counts_parse() {
        assert_eq!(parse_count(" 12 "), Some(12));
        for setting in ["0", "-1", "two", "1.5", "1000000"] {
            assert_eq!(parse_count(setting), None);
        }
    }
}
