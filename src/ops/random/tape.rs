//! Noting the draws that a closure makes, so that a second call of it makes the same.
//!
//! That matters for a generator which outlives the call, behind a `Mutex` for example, and has moved on since.

use std::{cell::RefCell, mem::ManuallyDrop};

use super::state::Seed;
use crate::error::Result;

/// The state of a generator at one draw: its seed, and the number of earlier draws.
pub(super) type Draw = (Seed, u64);

/// The draws of one call, in order.
#[derive(Clone, Default)]
pub(crate) struct Tape(Vec<Draw>);

/// A call in progress.
struct Call {
    tape: Tape,
    /// If it is a second call, how many draws it has made.
    replayed: Option<usize>,
}

thread_local! {
    /// Outermost first. It holds no memory between calls, and with no destructor it is still there while
    /// the thread ends.
    static CALLS: ManuallyDrop<RefCell<Vec<Call>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

impl Tape {
    /// Calls `body`, and notes its draws.
    pub(crate) fn record<T>(body: impl FnOnce() -> T) -> (T, Self) {
        let (value, call) = Call { tape: Self::default(), replayed: None }.run(body);
        (value, call.tape)
    }

    /// Calls `body`, which gets these draws from whichever generator it asks. Returns how many it made.
    pub(crate) fn replay<T>(&self, body: impl FnOnce() -> T) -> (T, usize) {
        let (value, call) = Call { tape: self.clone(), replayed: Some(0) }.run(body);
        (value, call.replayed.unwrap_or(0))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Call {
    fn run<T>(self, body: impl FnOnce() -> T) -> (T, Self) {
        /// Ends the call even if `body` panics.
        struct End<'a>(&'a mut Option<Call>);

        impl Drop for End<'_> {
            fn drop(&mut self) {
                *self.0 = with_calls(|calls| {
                    let call = calls.pop();
                    calls.shrink_to_fit();
                    call
                });
            }
        }

        let mut ended = None;
        with_calls(|calls| calls.push(self));
        let value = {
            let _end = End(&mut ended);
            body()
        };
        (value, ended.expect("calls end in the reverse of the order in which they start"))
    }
}

/// The draw to make now: that of the innermost second call if there is one, and otherwise a `fresh` one.
/// The first calls inside that take note.
pub(super) fn next(fresh: impl FnOnce() -> Result<Draw>) -> Result<Draw> {
    let replayed = with_calls(|calls| {
        let (tape, count) =
            calls.iter_mut().rev().find_map(|call| Some((&call.tape, call.replayed.as_mut()?)))?;
        *count += 1;
        tape.0.get(*count - 1).cloned()
    });
    let draw = replayed.map_or_else(fresh, Ok)?;
    with_calls(|calls| {
        let first_calls = calls.iter_mut().rev().take_while(|call| call.replayed.is_none());
        first_calls.for_each(|call| call.tape.0.push(draw.clone()));
    });
    Ok(draw)
}

fn with_calls<T>(visit: impl FnOnce(&mut Vec<Call>) -> T) -> T {
    CALLS.with(|calls| visit(&mut calls.borrow_mut()))
}
