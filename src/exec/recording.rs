//! Recording: building a graph that must not run: a program's closure, called on placeholders.

use std::{
    cell::{Cell, RefCell},
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::error::{Error, Result};

/// Tells one call of a closure from every other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordingId(u64);

thread_local! {
    static CURRENT: Cell<Option<RecordingId>> = const { Cell::new(None) };
    /// The first read or draw that was refused. `==` and printing would otherwise hide it. It is
    /// empty between recordings, and with no destructor it is still there while the thread ends.
    static REFUSAL: ManuallyDrop<RefCell<Option<Error>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Whether this thread is recording. Nothing is then evaluated.
#[inline]
pub(crate) fn is_active() -> bool {
    current().is_some()
}

/// The call that this thread is recording, if any.
#[inline]
pub(crate) fn current() -> Option<RecordingId> {
    CURRENT.get()
}

/// Calls `body` with recording on.
pub(crate) fn record<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = RecordingId(CALLS.fetch_add(1, Relaxed));
    let (outer_call, outer_refusal) = (CURRENT.replace(Some(call)), REFUSAL.with(|it| it.take()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    CURRENT.set(outer_call);
    match (REFUSAL.with(|it| it.replace(outer_refusal)), outcome) {
        (Some(refusal), _) => Err(refusal),
        (None, Ok(result)) => result,
        (None, Err(payload)) => payload
            .downcast()
            .map_or_else(|other| panic::resume_unwind(other), |error: Box<Error>| Err(*error)),
    }
}

/// Reports an error from a call that cannot return one: as the result of the recording if there is one,
/// since the closure may be right for other lengths, and otherwise as a panic.
#[track_caller]
pub(crate) fn fail(error: Error) -> ! {
    if is_active() {
        panic::resume_unwind(Box::new(error));
    }
    panic!("{error}")
}

/// Makes the recording end in `error` unless it has met an earlier one, and returns the first.
pub(crate) fn refuse(error: Error) -> Error {
    REFUSAL.with(|refusal| refusal.borrow_mut().get_or_insert(error).clone())
}

pub(super) fn unreadable(what: &str) -> Error {
    Error::program(format!(
        "{what} cannot be read inside a program, nor decide a shape as in `filter`, `nonzero` and `unique`; return it as an output"
    ))
}
