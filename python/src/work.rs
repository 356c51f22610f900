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

/// What a thread knows about the work that it does without the GIL.
struct Work {
    keeps_the_gil: Cell<bool>,
    /// Whether the work has come to its first kernel.
    has_begun: Cell<bool>,
    last_look: Cell<Option<Instant>>,
    /// What a signal's handler or a callback has raised.
    raised: RefCell<Option<Failure>>,
}

thread_local! {
    static WORK: Work = const {
        Work {
            keeps_the_gil: Cell::new(false),
            has_begun: Cell::new(false),
            last_look: Cell::new(None),
            raised: RefCell::new(None),
        }
    };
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
    WORK.with(|work| {
        if work.keeps_the_gil.get() {
            return body().map_err(Into::into);
        }
        work.has_begun.set(false);
        let outcome = py.detach(|| raw::interruptible(is_interrupted, body));
        work.raised.take().map_or_else(|| outcome.map_err(Into::into), Err)
    })
}

/// Runs `body` with no pause for other threads or for signals, even in [`waiting`].
pub fn keeping_the_gil<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            WORK.with(|work| work.keeps_the_gil.set(self.0));
        }
    }

    let _restore = Restore(WORK.with(|work| work.keeps_the_gil.replace(true)));
    body()
}

/// The error with which a callback ends the work around it, so that [`waiting`] raises its exception.
pub fn stop_with(raised: impl Into<Failure>) -> arrayfuse::Error {
    WORK.with(|work| work.raised.replace(Some(raised.into())));
    arrayfuse::Error::Interrupted
}

/// Python itself has only just looked for signals when work begins, so one kernel alone does not even read the clock.
fn is_interrupted() -> bool {
    WORK.with(|work| {
        let is_due = || work.last_look.get().is_none_or(|last| last.elapsed() >= SIGNAL_INTERVAL);
        if work.has_begun.replace(true) && work.raised.borrow().is_none() && is_due() {
            let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
            work.raised.replace(raised.map(Failure::from));
            work.last_look.set(Some(Instant::now()));
        }
        work.raised.borrow().is_some()
    })
}
