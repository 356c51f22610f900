//! When the GIL is let go, and how Ctrl-C stops work meanwhile.
//!
//! An operation that only adds to a graph keeps the GIL, so threads that write parts of one array lose nothing.
//! Whatever runs kernels does so without it.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use arrayfuse::raw;
use pyo3::prelude::*;

use crate::error::{Failure, Result};

/// Looking for a signal takes the GIL, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    static KEEPS_THE_GIL: Cell<bool> = const { Cell::new(false) };
    /// What a signal's handler or a callback has raised during this thread's work.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs operations that evaluate nothing, and then any flush that has fallen due.
#[inline]
pub fn lazily<T>(py: Python<'_>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (outcome, flush) = raw::postpone_flush(body);
    if let Some(flush) = flush {
        waiting(py, || {
            flush.run();
            Ok::<_, Failure>(())
        })?;
    }
    outcome
}

/// Runs work that may take long, without the GIL.
pub fn waiting<T: Send, E: Into<Failure> + Send>(
    py: Python<'_>,
    body: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T> {
    if KEEPS_THE_GIL.get() {
        return body().map_err(Into::into);
    }
    LAST_LOOK.set(None);
    let outcome = py.detach(|| raw::interruptible(is_interrupted, body));
    match RAISED.take() {
        Some(raised) => Err(raised.into()),
        None => outcome.map_err(Into::into),
    }
}

/// Runs `body` with no pause for other threads or for signals, even in [`waiting`].
pub fn keeping_the_gil<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            KEEPS_THE_GIL.set(self.0);
        }
    }

    let _restore = Restore(KEEPS_THE_GIL.replace(true));
    body()
}

/// The error with which a callback ends the work around it, so that [`waiting`] raises its exception.
pub fn stop_with(raised: PyErr) -> arrayfuse::Error {
    RAISED.set(Some(raised));
    arrayfuse::Error::Interrupted
}

fn is_interrupted() -> bool {
    let now = Instant::now();
    let last = LAST_LOOK.get().unwrap_or(now);
    LAST_LOOK.set(Some(last));
    if now - last >= SIGNAL_INTERVAL && RAISED.with_borrow(Option::is_none) {
        let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
        RAISED.set(raised);
        LAST_LOOK.set(Some(Instant::now()));
    }
    RAISED.with_borrow(Option::is_some)
}
