//! An exact count of what one op keeps alive.

use std::{
    collections::BinaryHeap,
    sync::{
        Arc,
        atomic::{Ordering, fence},
    },
};

use super::{Node, Op};

/// The graph below an op, with each node counted once.
#[derive(Default)]
pub(crate) struct Survey {
    /// Unevaluated operations, the op's own included and sources aside.
    pub steps: usize,
    /// Bytes of evaluated inputs.
    pub pinned_bytes: usize,
    /// Bytes of the unevaluated [temporaries](super::Primitive::is_temporary).
    pub temporary_bytes: usize,
    /// The size of the largest input or temporary.
    pub largest_bytes: usize,
    /// Bytes of the evaluated inputs that only nodes of this graph refer to.
    pub orphan_bytes: usize,
    /// The ids of the evaluated inputs that can be reached through this op alone.
    pub private_inputs: Vec<u64>,
}

/// The references that have been found but not yet followed.
#[derive(Default)]
struct Frontier {
    /// Each one's node id, whether it can be reached through the surveyed op alone, and its place in `nodes`.
    queue: BinaryHeap<(u64, bool, usize)>,
    nodes: Vec<Option<Arc<Node>>>,
}

impl Frontier {
    fn push(&mut self, node: &Arc<Node>, is_private: bool) {
        self.queue.push((node.id, is_private, self.nodes.len()));
        self.nodes.push(Some(node.clone()));
    }

    /// The node with the highest id, and so with all its users behind it; how many references lead
    /// to it; and whether all of them are private.
    fn pop(&mut self) -> Option<(Arc<Node>, usize, bool)> {
        let (id, mut are_all_private, place) = self.queue.pop()?;
        let mut references = 1;
        while let Some(&(_, is_private, place)) = self.queue.peek().filter(|next| next.0 == id) {
            self.queue.pop();
            self.nodes[place] = None;
            references += 1;
            are_all_private &= is_private;
        }
        Some((self.nodes[place].take()?, references, are_all_private))
    }
}

impl Survey {
    /// The caller holds the lock on `op`, so private inputs stay out of everyone else's reach
    /// until it lets go.
    pub(crate) fn of(op: &Op) -> Self {
        let mut survey = Self::default();
        let mut frontier = Frontier::default();
        survey.visit(op, true, &mut frontier);
        while let Some((node, references, are_all_private)) = frontier.pop() {
            // Any thread may evaluate a lazy node through a weak handle. It takes a strong one
            // before it lets go of that, so the weak ones are counted first.
            let is_watched = Arc::weak_count(&node) > 0 && node.buffer().is_none();
            fence(Ordering::Acquire);
            let is_orphan = Arc::strong_count(&node) == references + 1;
            let is_private = is_orphan && are_all_private && !is_watched;
            if let Some(op) = &*node.lock_op() {
                survey.visit(op, is_private, &mut frontier);
                if op.primitive.is_temporary() {
                    survey.temporary_bytes = survey.temporary_bytes.saturating_add(node.bytes());
                    survey.largest_bytes = survey.largest_bytes.max(node.bytes());
                }
                continue;
            }
            survey.pinned_bytes += node.bytes();
            survey.largest_bytes = survey.largest_bytes.max(node.bytes());
            survey.orphan_bytes += if is_orphan { node.bytes() } else { 0 };
            survey.private_inputs.extend(is_private.then_some(node.id));
        }
        survey
    }

    fn visit(&mut self, op: &Op, is_private: bool, frontier: &mut Frontier) {
        self.steps += op.steps();
        for input in op.inputs.iter().filter(|input| !input.node.is_lazy_source()) {
            frontier.push(&input.node, is_private);
        }
    }
}
