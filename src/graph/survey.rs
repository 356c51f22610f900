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
    pub largest_input_bytes: usize,
    /// The ids and sizes of the evaluated inputs that nothing but this op keeps alive.
    pub orphans: Vec<(u64, usize)>,
}

/// A node that has been reached, but not yet visited.
struct Reached {
    node: Arc<Node>,
    /// References from nodes that only the surveyed op keeps alive.
    private_references: usize,
}

impl Survey {
    /// The caller holds the lock on `op`, so the orphans stay out of everyone else's reach until
    /// it lets go.
    pub(crate) fn of(op: &Op) -> Self {
        let mut survey = Self::default();
        let mut reached = BTreeMap::new();
        survey.visit(op, true, &mut reached);
        // Highest id first, so all of a node's users come before it.
        while let Some((id, Reached { node, private_references })) = reached.pop_last() {
            let is_private = Arc::strong_count(&node) == private_references + 1;
            if let Some(op) = &*node.lock_op() {
                survey.visit(op, is_private, &mut reached);
                continue;
            }
            survey.pinned_bytes += node.bytes();
            survey.largest_input_bytes = survey.largest_input_bytes.max(node.bytes());
            if is_private {
                survey.orphans.push((id, node.bytes()));
            }
        }
        survey
    }

    fn visit(&mut self, op: &Op, is_private: bool, reached: &mut BTreeMap<u64, Reached>) {
        self.steps += usize::from(!op.primitive.is_source());
        for input in &op.inputs {
            let first_sight = || Reached { node: input.node.clone(), private_references: 0 };
            reached.entry(input.node.id).or_insert_with(first_sight).private_references +=
                usize::from(is_private);
        }
    }

    pub(crate) fn orphan_bytes(&self) -> usize {
        self.orphans.iter().map(|&(_, bytes)| bytes).sum()
    }
}
