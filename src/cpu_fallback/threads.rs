//! Sharing a launch's items between the calling thread and a private pool.
//!
//! Callers hold locks, so they must never run a job that is not theirs, as they would inside
//! rayon's `join` or `scope`. The pool's threads are only invited: the caller starts at once, and
//! at the end waits for none but those that came in time.

use std::{
    any::Any,
    env, fmt, hint,
    io::{self, Write},
    mem,
    num::NonZero,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::pages;
use crate::process::{ForkSafeMutex, fork};

/// Work, in bytes that pass through a cheap SIMD loop: about 64 to the nanosecond.
pub(super) type Cost = usize;

/// The least work that repays waking a thread.
const COST_PER_THREAD: Cost = 1 << 20;

/// The least work that is claimed at once.
const COST_PER_CLAIM: Cost = 1 << 17;

/// How long the caller spins for the last claims, which is about what it costs to be woken.
const SPIN: Duration = Duration::from_micros(30);

/// How long a new thread is given to start.
const START: Duration = Duration::from_secs(1);

const VARIABLE: &str = "ARRAYFUSE_THREADS";

/// More threads than this are taken for a mistake.
const MAX_THREADS: usize = 4096;

/// What a thread may take from Rust's allocator for a kernel: its blocks, counts and panels.
pub(super) const WORKING_BYTES: usize = 2 << 20;
pub(super) const STACK_BYTES: usize = 2 << 20;

pub(super) struct Threads {
    count: usize,
    helpers: ForkSafeMutex<Option<Helpers>>,
}

/// All the threads but the caller.
#[derive(Clone, Copy)]
struct Helpers {
    /// `None` if the system would not start them. A forked child must not drop its parent's pool,
    /// whose threads it lacks.
    pool: Option<&'static ThreadPool>,
    /// The [`fork::generation`] in which they were started.
    generation: usize,
}

impl Threads {
    pub(super) const fn new(count: usize) -> Self {
        Self { count, helpers: ForkSafeMutex::new(None) }
    }

    pub(super) fn from_environment() -> Self {
        let available = || thread::available_parallelism().map_or(1, NonZero::get);
        let setting = env::var_os(VARIABLE).unwrap_or_default();
        if setting.is_empty() {
            return Self::new(available());
        }
        Self::new(setting.to_str().and_then(parse_count).unwrap_or_else(|| {
            let count = available();
            warn(format_args!(
                "{VARIABLE} is {setting:?}, but must be a number from 1 to {MAX_THREADS}; using {count}"
            ));
            count
        }))
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` on as many threads as `len` items of `item_cost` deserve. Between them the
    /// calls are given each of `0..len` once.
    pub(super) fn share(&self, len: usize, item_cost: Cost, work: impl Fn(Items<'_>) + Sync) {
        let threads = (len.saturating_mul(item_cost) / COST_PER_THREAD).min(len).min(self.count);
        let Some(helpers) = (threads > 1).then(|| self.helpers()).flatten() else {
            return work(Items { claimed: 0..len, queue: None });
        };
        let least = COST_PER_CLAIM.div_ceil(item_cost);
        let queue = Queue { next: AtomicUsize::new(0), len, least, threads };
        invite(helpers, threads - 1, &|| work(Items { claimed: 0..0, queue: Some(&queue) }));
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

    fn helpers(&self) -> Option<&ThreadPool> {
        let (mut helpers, generation) = (self.helpers.lock(), fork::generation());
        if let Some(started) = helpers.filter(|started| started.generation == generation) {
            return started.pool;
        }
        // A thread that starts with no memory left aborts the process. There may be some next time.
        if !pages::has_room(self.count * (STACK_BYTES + WORKING_BYTES)) {
            return None;
        }
        let builder = ThreadPoolBuilder::new().num_threads(self.count - 1).stack_size(STACK_BYTES);
        let pool = (builder.thread_name(|index| format!("arrayfuse-{index}")).build())
            .inspect_err(|error| {
                warn(format_args!("using one thread, as no more would start: {error}"));
            })
            .ok()
            .map(|pool| &*Box::leak(Box::new(pool)))
            .inspect(|pool| await_start(pool));
        helpers.insert(Helpers { pool, generation }).pool
    }
}

/// A starting thread takes locks inside the standard library and rayon, which a fork must not find
/// held. Threads that are slow to start are not waited for, since the caller can do without them.
fn await_start(pool: &ThreadPool) {
    let (sender, started) = mpsc::channel();
    pool.spawn_broadcast(move |_| _ = sender.send(()));
    let _ = (0..pool.current_num_threads()).try_for_each(|_| started.recv_timeout(START));
}

/// A warning that cannot be written is no reason to stop.
fn warn(message: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "arrayfuse: {message}");
}

fn parse_count(setting: &str) -> Option<usize> {
    setting.trim().parse().ok().filter(|count| (1..=MAX_THREADS).contains(count))
}

/// The items that fall to one thread, in rising order.
pub(super) struct Items<'a> {
    claimed: Range<usize>,
    queue: Option<&'a Queue>,
}

impl Iterator for Items<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        if self.claimed.is_empty() {
            self.claimed = self.queue?.claim()?;
        }
        self.claimed.next()
    }
}

struct Queue {
    next: AtomicUsize,
    len: usize,
    least: usize,
    threads: usize,
}

impl Queue {
    /// Claims shrink as the work runs out: long ones stream well, short ones end together.
    fn claim(&self) -> Option<Range<usize>> {
        let end = |start: usize| {
            let share = (self.len - start) / (2 * self.threads);
            self.len.min(start + share.max(self.least))
        };
        let advance = |start| (start < self.len).then(|| end(start));
        let start = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..end(start))
    }
}

/// Runs `work` here, and on each of `guests` threads that arrives before this one is done.
fn invite(pool: &ThreadPool, guests: usize, work: &(dyn Fn() + Sync + '_)) {
    // SAFETY: only the lifetime changes. A guest follows the pointer only between entering and
    // leaving, and `close` shuts the door and waits for those inside, even after a panic.
    let shared = unsafe { mem::transmute::<&(dyn Fn() + Sync + '_), Work>(work) };
    let room = Arc::new(Room {
        work: shared,
        state: AtomicUsize::new(0),
        emptied: Condvar::new(),
        panic: Mutex::new(None),
    });
    for _ in 0..guests {
        let room = Arc::clone(&room);
        pool.spawn(move || room.visit());
    }
    room.attempt(work);
    room.close();
}

type Work = *const (dyn Fn() + Sync + 'static);

/// Lends a borrowed closure to other threads for as long as its owner waits.
struct Room {
    work: Work,
    /// The number of guests inside, and [`Room::CLOSED`].
    state: AtomicUsize,
    /// Wakes the host. Parking would need `thread::current`, which panics late in a thread's end.
    emptied: Condvar,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `work` points to a closure that is `Sync`, and the other fields are `Send`.
unsafe impl Send for Room {}
// SAFETY: likewise, and the other fields are `Sync`.
unsafe impl Sync for Room {}

impl Room {
    const CLOSED: usize = 1 << (usize::BITS - 1);

    fn visit(&self) {
        let enter = |state| (state & Self::CLOSED == 0).then_some(state + 1);
        if self.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, enter).is_ok() {
            // SAFETY: the host stays in `invite` until this guest has left.
            self.attempt(unsafe { &*self.work });
            if self.state.fetch_sub(1, Ordering::Release) == Self::CLOSED + 1 {
                // With the lock, this cannot fall between the host's check and its wait.
                let _panic = self.panic();
                self.emptied.notify_one();
            }
        }
    }

    fn attempt(&self, work: &dyn Fn()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            *self.panic() = Some(payload);
        }
    }

    /// Turns late guests away, waits for the rest, and passes on any panic.
    fn close(&self) {
        self.state.fetch_or(Self::CLOSED, Ordering::Relaxed);
        let is_occupied = || self.state.load(Ordering::Acquire) != Self::CLOSED;
        let since = Instant::now();
        while is_occupied() && since.elapsed() < SPIN {
            hint::spin_loop();
        }
        let panic = self.emptied.wait_while(self.panic(), |_| is_occupied());
        let payload = panic.unwrap_or_else(PoisonError::into_inner).take();
        if let Some(payload) = payload {
            panic::resume_unwind(payload);
        }
    }

    fn panic(&self) -> MutexGuard<'_, Option<Box<dyn Any + Send>>> {
        self.panic.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, sync::Barrier};

    use rayon::prelude::*;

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
