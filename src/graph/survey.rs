//! An exact count of what one op keeps alive.

use std::{collections::BTreeMap, sync::Arc};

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

/// A node that has been reached, but not yet visited.
struct Reached {
    node: Arc<Node>,
    references: usize,
    /// Whether each of those references can be reached through the surveyed op alone.
    are_all_private: bool,
}

impl Survey {
    /// The caller holds the lock on `op`, so private inputs stay out of everyone else's reach
    /// until it lets go.
    pub(crate) fn of(op: &Op) -> Self {
        let mut survey = Self::default();
        let mut reached = BTreeMap::new();
        survey.visit(op, true, &mut reached);
        // Highest id first, so all of a node's users come before it.
        while let Some((id, Reached { node, references, are_all_private })) = reached.pop_last() {
            let is_orphan = Arc::strong_count(&node) == references + 1;
            let is_private = is_orphan && are_all_private;
            if let Some(op) = &*node.lock_op() {
                survey.visit(op, is_private, &mut reached);
                if op.primitive.is_temporary() {
                    survey.temporary_bytes = survey.temporary_bytes.saturating_add(node.bytes());
                    survey.largest_bytes = survey.largest_bytes.max(node.bytes());
                }
                continue;
            }
            survey.pinned_bytes += node.bytes();
            survey.largest_bytes = survey.largest_bytes.max(node.bytes());
            survey.orphan_bytes += if is_orphan { node.bytes() } else { 0 };
            survey.private_inputs.extend(is_private.then_some(id));
        }
        survey
    }

    fn visit(&mut self, op: &Op, is_private: bool, reached: &mut BTreeMap<u64, Reached>) {
        self.steps += usize::from(!op.primitive.is_source());
        for input in &op.inputs {
            let unseen =
                || Reached { node: input.node.clone(), references: 0, are_all_private: true };
            let seen = reached.entry(input.node.id).or_insert_with(unseen);
            seen.references += 1;
            seen.are_all_private &= is_private;
        }
    }
}
