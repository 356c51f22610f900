//! Evaluates unasked, before a graph grows too long or keeps too much memory alive.

use std::sync::Arc;

use super::{Step, evaluate, plan};
use crate::{
    error::Result,
    graph::{Burden, Node, Survey},
};

/// The most operations left waiting. Most short loop bodies divide it, so a loop is cut at the
/// same place each time, and the same kernel serves.
const MAX_STEPS: usize = 120;
/// Inputs this small in all are not worth a launch to release.
const NEGLIGIBLE_BYTES: usize = 4 << 20;
/// The most that a node may keep alive by itself, as a multiple of its own size.
const MAX_ORPHAN_RATIO: usize = 8;
/// The most that it may refer to, as a multiple of the largest array involved. This catches inputs
/// that several lazy nodes keep alive together.
const MAX_PINNED_RATIO: usize = 32;

/// Called on every new node. If evaluating fails the node stays lazy, and a read reports why.
pub(crate) fn keep_bounded(node: &Arc<Node>) {
    let estimate = node.burden();
    let may_be_over = estimate.steps >= MAX_STEPS
        || estimate.pinned_bytes > allowance(node.bytes(), MAX_ORPHAN_RATIO);
    if may_be_over && estimate.respite == 0 && is_over(node, MAX_STEPS) && shorten(node).is_err() {
        // Trying again at every operation would make a long failing chain quadratic.
        let burden = node.burden();
        node.set_burden(Burden { respite: burden.steps, ..burden });
    }
}

/// First stores what would be stored anyway, such as a stencil's earlier steps, so that the cut
/// falls where it costs nothing. Evaluates the node itself only if that is not enough.
fn shorten(node: &Arc<Node>) -> Result<()> {
    let mut steps = plan([node])?;
    let last = steps.pop();
    if steps.is_empty() {
        return last.map_or(Ok(()), Step::run);
    }
    drop(last);
    steps.into_iter().try_for_each(Step::run)?;
    if is_over(node, MAX_STEPS / 2) { evaluate([node]) } else { Ok(()) }
}

/// Counts exactly, and replaces the node's estimate.
fn is_over(node: &Node, max_steps: usize) -> bool {
    let Some(survey) = node.lock_op().as_ref().map(Survey::of) else { return false };
    node.set_burden(Burden { steps: survey.steps, pinned_bytes: survey.pinned_bytes, respite: 0 });
    survey.steps >= max_steps
        || survey.orphan_bytes > allowance(node.bytes(), MAX_ORPHAN_RATIO)
        || survey.pinned_bytes
            > allowance(node.bytes().max(survey.largest_input_bytes), MAX_PINNED_RATIO)
}

fn allowance(bytes: usize, ratio: usize) -> usize {
    bytes.saturating_mul(ratio).max(NEGLIGIBLE_BYTES)
}
