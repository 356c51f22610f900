//! Work that ArrayFire does at once, and that `af_sync` must therefore find done.
//!
//! ArrayFire puts off only elementwise work. Here the rest waits too, so that it can fuse, but its
//! result is *owed*. A call that uses an owed operand passes the debt on to its own result, and
//! reading an array pays it. What is still owed after that is [pending](super::pending).

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arrayfuse::{Array, raw::Storage};

use super::work::{Work, is_vast};

/// The debt of an array. Its retained handles and its windows share this.
#[derive(Clone)]
pub struct Due(Arc<Debt>);

struct Debt {
    work: Work,
    /// The work has not been done, and no other array has taken it on.
    is_owed: AtomicBool,
}

#[derive(Default)]
struct Calls {
    /// The debts of the running call's operands, each with the operand's length.
    operands: Vec<(Due, usize)>,
    has_made_arrays: bool,
}

thread_local! {
    /// It is gone once the thread or the process is ending, and so is absent from static destructors.
    static CALLS: RefCell<Calls> = RefCell::default();
}

fn with_calls<T: Default>(visit: impl FnOnce(&mut Calls) -> T) -> T {
    CALLS.try_with(|calls| visit(&mut calls.borrow_mut())).unwrap_or_default()
}

impl Due {
    /// What is due for a result of the running call, which ArrayFire computes at once if `is_eager`.
    /// Any other result takes on a debt only from an operand that is at least as long, so that
    /// paying never costs more memory than ArrayFire would have used.
    pub fn of_result(result: &Array, is_eager: bool) -> Option<Self> {
        let can_owe = || !result.is_empty() && !is_vast(result);
        let has_inherited = with_calls(|calls| {
            calls.has_made_arrays = true;
            let is_taken = |&(_, len): &(_, usize)| (is_eager || result.len() <= len) && can_owe();
            calls.operands.drain(..).filter(is_taken).fold(false, |any, (due, _)| any | due.pay())
        });
        let work = ((is_eager || has_inherited) && can_owe()).then(|| Work::of(result))??;
        Some(Self(Arc::new(Debt { work, is_owed: true.into() })))
    }

    /// Notes that the running call reads `array`, or computes with it. One that is in memory has no
    /// work to pass on.
    pub fn note_use(&self, array: &Array) {
        if self.owed().is_none() {
            return;
        }
        if Storage::of(array).is_some() {
            self.pay();
        } else {
            with_calls(|calls| calls.operands.push((self.clone(), array.len())));
        }
    }

    pub fn owed(&self) -> Option<Work> {
        self.0.is_owed.load(Relaxed).then_some(self.0.work)
    }

    /// What is owed, if no other handle shares the debt.
    pub fn into_owed(self) -> Option<Work> {
        Arc::into_inner(self.0).and_then(|debt| debt.is_owed.into_inner().then_some(debt.work))
    }

    /// Ends the debt, and returns whether it was still owed.
    pub fn pay(&self) -> bool {
        self.0.is_owed.swap(false, Relaxed)
    }
}

/// Whether this thread is known not to be running the process's exit handlers, among which the
/// compiler and the driver may be half destroyed. A thread that has made no arrays cannot tell.
pub fn is_running() -> bool {
    with_calls(|calls| calls.has_made_arrays)
}

/// Ends the running call. If it has succeeded with no array for a result, it has read its operands.
pub(super) fn end_call(has_succeeded: bool) {
    with_calls(|calls| {
        for (due, _) in calls.operands.drain(..) {
            if has_succeeded {
                due.pay();
            }
        }
    });
}
