//! Work that ArrayFire does at once, and that `af_sync` must therefore find done.
//!
//! ArrayFire puts off only elementwise work. Here the rest waits too, so that it can fuse, but its
//! result is *owed*. A call that uses an owed operand passes the debt on to its own results, and
//! reading an array pays it. Otherwise `af_sync` computes the array, or the release of its last
//! handle does.

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arrayfuse::{
    Array,
    raw::{self, Storage},
};

/// A discarded array is not worth more memory than this. Programs make vast ones to skip random numbers.
const MAX_DISCARDED_BYTES: usize = 8 << 30;

/// What is still to be done for an array. Its retained handles and its parts share this.
#[derive(Clone)]
pub struct Due(Arc<Flags>);

struct Flags {
    /// ArrayFire would have the array in memory by now.
    is_eager: AtomicBool,
    /// The work behind it has not been done, and no other array has taken that on.
    is_owed: AtomicBool,
}

#[derive(Default)]
struct Calls {
    /// Those of the running call's operands.
    operands: Vec<Due>,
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
    /// What is due for a result of the running call. It takes on the debts of the operands.
    pub fn of_result(is_eager: bool) -> Option<Self> {
        let has_inherited = with_calls(|calls| {
            calls.has_made_arrays = true;
            calls.pay()
        });
        let flags = || Flags { is_eager: is_eager.into(), is_owed: true.into() };
        (is_eager || has_inherited).then(|| Self(Arc::new(flags())))
    }

    /// Notes that the running call reads the array, or computes with it.
    pub fn note_use(&self) {
        if self.0.is_owed.load(Relaxed) {
            with_calls(|calls| calls.operands.push(self.clone()));
        }
    }

    /// Whether `af_sync` must compute the array.
    pub fn is_pending(&self) -> bool {
        self.0.is_eager.load(Relaxed) || self.0.is_owed.load(Relaxed)
    }

    pub fn clear(&self) {
        self.0.is_eager.store(false, Relaxed);
        self.0.is_owed.store(false, Relaxed);
    }

    /// Computes an array whose handle has gone, if it is still owed and has no other.
    pub fn discard(self, array: &Array) {
        let is_owed = Arc::into_inner(self.0).is_some_and(|flags| flags.is_owed.into_inner());
        let is_affordable =
            || raw::placement(array).capacity * array.dtype().size() <= MAX_DISCARDED_BYTES;
        // While the process ends, the compiler and the driver may be half destroyed.
        let is_running = || with_calls(|calls| calls.has_made_arrays);
        if is_owed && Storage::of(array).is_none() && is_affordable() && is_running() {
            // Nothing can read the array, so its failure concerns no one.
            let _ = array.eval();
        }
    }
}

impl Calls {
    /// Returns whether any operand was owed.
    fn pay(&mut self) -> bool {
        let was_owed = |due: Due| due.0.is_owed.swap(false, Relaxed);
        self.operands.drain(..).map(was_owed).fold(false, |any, each| any | each)
    }
}

/// Ends the running call. If it has succeeded with no array for a result, it has read its operands.
pub(super) fn end_call(has_succeeded: bool) {
    with_calls(|calls| {
        if has_succeeded {
            calls.pay();
        }
        calls.operands.clear();
    });
}
