//! Visiting the unevaluated part of a graph.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Node, Op};

/// Calls `visit` once on each lazy node among `roots`, and goes on to its inputs if that says to.
pub(crate) fn walk<'a>(
    roots: impl IntoIterator<Item = &'a Arc<Node>>,
    mut visit: impl FnMut(&Arc<Node>, &Op) -> bool,
) {
    let mut unvisited: Vec<_> = roots.into_iter().cloned().collect();
    let mut seen = FxHashSet::default();
    while let Some(node) = unvisited.pop() {
        if seen.insert(node.id)
            && let Some(op) = &*node.lock_op()
            && visit(&node, op)
        {
            unvisited.extend(op.inputs.iter().map(|input| input.node.clone()));
        }
    }
}
