//! Makes the process's exit wait for threads that are inside NVRTC.
//!
//! NVRTC frees its globals in `atexit` handlers, and a compilation that is under way then crashes.
//! Handlers run latest first, so ours must be registered after all of NVRTC's, which come while it
//! loads and all through its first compilation.

use std::{
    cell::Cell,
    sync::{
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

/// Neither side waits for ever: each may be what the other is waiting for.
const PATIENCE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(1);

static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_RUNNING_EXIT: Cell<bool> = const { Cell::new(false) });

/// Calls `body`, unless the process is exiting. `is_starting` says that NVRTC may register handlers.
pub(super) fn delayed_by<T>(
    is_starting: bool,
    body: impl FnOnce() -> Result<T, String>,
) -> Result<T, String> {
    THREADS_INSIDE.fetch_add(1, SeqCst);
    let outcome =
        (!IS_EXITING.load(SeqCst)).then(|| if is_starting { staying_first(body) } else { body() });
    THREADS_INSIDE.fetch_sub(1, SeqCst);
    outcome.unwrap_or_else(|| {
        // The process normally ends meanwhile, and this thread with it, quietly.
        if !IS_RUNNING_EXIT.get() {
            thread::sleep(PATIENCE);
        }
        Err("the process is exiting".into())
    })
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
        let since = Instant::now();
        while THREADS_INSIDE.load(SeqCst) > 0 && since.elapsed() < PATIENCE {
            thread::sleep(TICK);
        }
    }
}
