//! Building a graph that must not run: a program's closure, called on placeholders.

use std::{
    cell::{Cell, RefCell},
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use super::{evaluate, laziness::dwarfs_its_inputs, plan};
use crate::{
    error::{Error, Result},
    graph::{Node, walk},
};

thread_local! {
    static IS_ACTIVE: Cell<bool> = const { Cell::new(false) };
    /// The first read that was refused. `==` and printing would otherwise hide it.
    static REFUSAL: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Whether this thread is tracing. Nothing is then evaluated.
pub(crate) fn is_active() -> bool {
    IS_ACTIVE.get()
}

/// Calls `body` with tracing on.
pub(crate) fn trace<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (was_active, outer_refusal) = (IS_ACTIVE.replace(true), REFUSAL.take());
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_ACTIVE.set(was_active);
    match (REFUSAL.replace(outer_refusal), outcome) {
        (Some(refusal), _) => Err(refusal),
        (None, Ok(result)) => result,
        (None, Err(payload)) => payload
            .downcast()
            .map_or_else(|other| panic::resume_unwind(other), |error: Box<Error>| Err(*error)),
    }
}

/// Reports an error from a call that cannot return one: as the result of the trace if there is one,
/// since the closure may be right for other lengths, and otherwise as a panic.
#[track_caller]
pub(crate) fn fail(error: Error) -> ! {
    if is_active() {
        panic::resume_unwind(Box::new(error));
    }
    panic!("{error}")
}

/// An error if this thread is tracing, and so may not read `node`.
pub(crate) fn permit_read(node: &Arc<Node>) -> Result<()> {
    if !is_active() {
        return Ok(());
    }
    // Planning stops at the first parameter that it meets, and names it.
    let error = plan([node]).err().unwrap_or_else(|| unreadable("an array"));
    REFUSAL.with_borrow_mut(|refusal| Err(refusal.get_or_insert(error).clone()))
}

/// Evaluates the lazy arrays from before `first_id` that a trace captured, or each replay would
/// compute them again. One that fails, or would be vast, stays part of the plan.
pub(crate) fn evaluate_captured(targets: &[Arc<Node>], first_id: u64) {
    let mut captured = Vec::new();
    walk(targets, |node, op| {
        if node.id < first_id && !op.primitive.is_source() && !dwarfs_its_inputs(node) {
            captured.push(node.clone());
        }
        node.id >= first_id
    });
    let _ = evaluate(&captured);
}

pub(super) fn unreadable(what: &str) -> Error {
    Error::program(format!(
        "{what} cannot be read inside a program, nor decide a shape as in `filter`, `nonzero` and `unique`; return it as an output"
    ))
}
