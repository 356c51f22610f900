//! Evaluates unasked, before a graph grows too long or keeps too much memory alive.

use std::{
    cell::RefCell,
    mem,
    sync::{Arc, Weak},
};

use super::{
    Step,
    allowance::{MAX_RATIO, allowance},
    evaluate, plan, tracing,
    updates::clear_the_way,
};
use crate::{
    error::Result,
    graph::{Burden, Count, Node, Op, Primitive, Survey},
};

/// With this many operations waiting, a graph is cut at its next landmark. A loop is then cut at
/// the same place each time, and the same kernel serves.
const ENOUGH_STEPS: usize = 120;
/// With this many, it is cut wherever it is.
const MAX_STEPS: usize = 2 * ENOUGH_STEPS;
/// The most that a node may refer to, as a multiple of the largest array involved. This catches inputs
/// that several lazy nodes keep alive together.
const MAX_SHARED_RATIO: usize = 32;

thread_local! {
    /// The latest reductions of large arrays, oldest first.
    static LARGE_REDUCTIONS: RefCell<[Weak<Node>; 2]> = RefCell::default();
}

/// Called on every new node. If evaluating fails the node stays lazy, and a read reports why.
pub(crate) fn keep_bounded(node: &Arc<Node>) {
    let estimate = node.burden();
    let max_steps = if estimate.landmark == node.signature { ENOUGH_STEPS } else { MAX_STEPS };
    let is_heavy = estimate.bytes > allowance(node.bytes(), MAX_RATIO);
    if estimate.steps < max_steps && !is_heavy || estimate.respite > 0 || tracing::is_active() {
        return;
    }
    if !is_over(node, max_steps) {
        if is_heavy
            && matches!(*node.lock_op(), Some(Op { primitive: Primitive::Reduce { .. }, .. }))
        {
            queue_reduction(node);
        }
    } else if shorten(node).is_err() {
        grant_respite(node);
    }
}

/// Evaluates a node that nothing will fuse with. If that fails it stays lazy, and a read reports why.
pub(crate) fn hasten(node: &Arc<Node>) {
    if node.burden().respite == 0 && evaluate([node]).is_err() {
        grant_respite(node);
    }
}

/// Trying again at every operation would make a long failing chain quadratic.
fn grant_respite(node: &Node) {
    let burden = node.burden();
    node.set_burden(Burden { respite: burden.steps, ..burden });
}

/// Lets only the latest reductions wait, or a list of statistics would keep every frame alive.
/// Nothing fuses after a reduction, so running it early costs nothing.
fn queue_reduction(node: &Arc<Node>) {
    let oldest = LARGE_REDUCTIONS.try_with(|queue| {
        let [older, newer] = &mut *queue.borrow_mut();
        mem::replace(older, mem::replace(newer, Arc::downgrade(node)))
    });
    if let Some(oldest) = oldest.ok().and_then(|oldest| oldest.upgrade()) {
        hasten(&oldest);
    }
}

/// Evaluates as little as will do, so that the cut falls between kernels that would run anyway.
fn shorten(node: &Arc<Node>) -> Result<()> {
    if clear_the_way([node]) && !is_over(node, ENOUGH_STEPS / 2) {
        return Ok(());
    }
    // The node may be only half of a loop's round, and need only some of the round before. Earlier
    // rounds are whole, and so run as the same kernels each time.
    for (lowest_level, max_steps) in [(2, ENOUGH_STEPS), (1, ENOUGH_STEPS / 2)] {
        let mut steps = plan([node])?;
        if let [_] = steps[..] {
            return steps.remove(0).run();
        }
        steps.retain(|step| step.level >= lowest_level);
        steps.into_iter().try_for_each(Step::run)?;
        if !is_over(node, max_steps) {
            return Ok(());
        }
    }
    evaluate([node])
}

/// Counts exactly, and replaces the node's estimate.
fn is_over(node: &Node, max_steps: usize) -> bool {
    let Some(survey) = node.lock_op().as_ref().map(Survey::of) else { return false };
    let bytes = survey.pinned_bytes.saturating_add(survey.temporary_bytes);
    let counted = Count { node_id: node.id, steps: survey.steps, bytes };
    node.set_burden(Burden { steps: survey.steps, bytes, counted, ..node.burden() });
    let largest = node.bytes().max(survey.largest_bytes);
    survey.steps >= max_steps
        || survey.orphan_bytes > allowance(node.bytes(), MAX_RATIO)
        || survey.temporary_bytes.saturating_add(survey.orphan_bytes)
            > allowance(largest, MAX_RATIO)
        || survey.pinned_bytes > allowance(largest, MAX_SHARED_RATIO)
}
