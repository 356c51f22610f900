//! Lets the process exit quietly while other threads are using NVRTC or the driver.
//!
//! Both tear themselves down in `atexit` handlers, and a compilation or a load that is under way may
//! then crash. So a handler of ours waits for those. Handlers run latest first, so ours must be
//! registered after theirs, which come while they start, and all through NVRTC's first compilation.

use std::{
    cell::Cell,
    process,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

/// What an error says of work that came too late.
pub(super) const REASON: &str = "the process is exiting";

// Neither side waits for ever, since each may be what the other is waiting for.
/// Far longer than any kernel takes to compile.
const EXITS_PATIENCE: Duration = Duration::from_secs(300);
const THREADS_PATIENCE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(1);

static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);
/// The process whose threads are counted. A forked child inherits the count, but not the threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static IS_RUNNING_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// Calls `body`, unless another thread is ending the process. `is_starting` says that `body` may
/// register handlers.
pub(super) fn delayed_by<T>(is_starting: bool, body: impl FnOnce() -> T) -> Option<T> {
    PROCESS.store(process::id(), SeqCst);
    THREADS_INSIDE.fetch_add(1, SeqCst);
    IS_INSIDE.set(true);
    let is_in_time = !IS_EXITING.load(SeqCst) || IS_RUNNING_EXIT.get();
    let outcome = is_in_time.then(|| if is_starting { staying_first(body) } else { body() });
    IS_INSIDE.set(false);
    THREADS_INSIDE.fetch_sub(1, SeqCst);
    outcome
}

/// Called before an error is reported. If another thread is ending the process, that is the likely
/// cause, so this one waits to end with it, rather than alarm anyone.
pub(super) fn await_if_begun() {
    static DEADLINE: OnceLock<Instant> = OnceLock::new();
    if IS_EXITING.load(SeqCst) && !IS_RUNNING_EXIT.get() {
        let deadline = DEADLINE.get_or_init(|| Instant::now() + THREADS_PATIENCE);
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
    }
}

/// Registers the handler again and again while `body` runs, and once more after it.
fn staying_first<T>(body: impl FnOnce() -> T) -> T {
    let (running, done) = mpsc::channel::<()>();
    let renew = move || {
        while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) && !IS_EXITING.load(SeqCst)
        {
            register();
        }
    };
    register();
    // With no thread to spare, only an exit during this one call goes unguarded.
    let renewer = thread::Builder::new().spawn(renew);
    let outcome = body();
    drop(running);
    let _ = renewer.map(thread::JoinHandle::join);
    register();
    outcome
}

fn register() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // Windows stops the other threads before it tears a library down.
    if cfg!(unix) {
        atexit(wait_for_threads_inside);
    }
}

extern "C" fn wait_for_threads_inside() {
    if !IS_EXITING.swap(true, SeqCst) {
        IS_RUNNING_EXIT.set(true);
        // A signal's handler may call `exit` on a thread that is itself inside.
        let are_others_inside = || THREADS_INSIDE.load(SeqCst) > usize::from(IS_INSIDE.get());
        let (is_same_process, since) = (PROCESS.load(SeqCst) == process::id(), Instant::now());
        while is_same_process && are_others_inside() && since.elapsed() < EXITS_PATIENCE {
            thread::sleep(TICK);
        }
    }
}
