//! When a node is stored for the sake of what follows: a later segment, or a later read.

use super::{
    Materialiser,
    cost::Cone,
    demands::{Demand, volume},
};
use crate::{
    graph::{Hold, MAX_COMPUTATIONS, Primitive, is_sliver},
    plan::{
        dag::{DagNode, DagOp, Id},
        roots::Reason,
    },
};

/// No vast node that is larger is ever kept unasked, however often it is needed.
const MAX_KEPT_VAST_BYTES: usize = 64 << 20;

/// What may want a node after this evaluation. A held node that stays lazy passes that on to its inputs.
///
/// Take `m = x.mean(); d = m * 2; z = x - d`, where the program holds `d` and evaluates `z`. `d` is inlined and
/// stays lazy, so `m` outlives the evaluation. And it may be loaded, if `d` is ever read.
///
/// | Flag | Starts at a node that is | Stops at | Read by |
/// |---|---|---|---|
/// | `outlives_evaluation` | Held | A root that reaches memory | [`Materialiser::reason_to_keep`] |
/// | `may_be_loaded` | Held | Any root, or a smaller input | That, and [`Future::wants_in_memory`] |
/// | `will_be_loaded` | Saved or needed | Any root | `wants_in_memory` |
#[derive(Clone, Copy, Default)]
pub(super) struct Future {
    /// A held lazy node depends on it, however indirectly.
    outlives_evaluation: bool,
    /// A held node that is no larger is computed from it, with no root in between.
    may_be_loaded: bool,
    /// Likewise for a node of any size that a derivative or a later segment is sure to need.
    will_be_loaded: bool,
}

impl Future {
    pub(super) fn add_hold(&mut self, hold: Hold) {
        self.outlives_evaluation |= hold >= Hold::Handle;
        self.may_be_loaded |= hold >= Hold::Handle;
        self.will_be_loaded |= hold >= Hold::Saved;
    }

    /// Whether a root should reach memory, even if it could be merged with all its users.
    pub(super) fn wants_in_memory(self, root: &DagNode) -> bool {
        // The result of a fold is small, and takes a whole pass to compute again. A held product, gradient
        // or transform is large, and often just a temporary that is still in scope.
        let is_large = matches!(
            root.op,
            DagOp::Primitive(
                Primitive::Matmul
                    | Primitive::SparseMatmul(_)
                    | Primitive::Gradient { .. }
                    | Primitive::Transform { .. }
            )
        );
        let is_worth_a_bet = root.needs_own_loop() && !is_large;
        self.will_be_loaded || (self.may_be_loaded && is_worth_a_bet)
    }
}

impl Materialiser<'_> {
    /// Tells a node's inputs of its future, once its own fate is decided.
    pub(super) fn pass_future_on(&mut self, id: Id) {
        let (node, future) = (&self.dag.nodes[id], self.states[id].future);
        let (is_inlined, stays_lazy) =
            (!self.roots.contains(id), !self.roots.must_reach_memory(id));
        for input in &node.inputs {
            let is_no_larger = node.len() <= self.dag.nodes[input.node].len();
            let theirs = &mut self.states[self.dag.buffer_owner(input.node)].future;
            theirs.outlives_evaluation |= future.outlives_evaluation && stays_lazy;
            theirs.may_be_loaded |= future.may_be_loaded && is_inlined && is_no_larger;
            theirs.will_be_loaded |= future.will_be_loaded && is_inlined;
        }
    }

    /// Makes a root of what a later segment needs, unless that is better computed there.
    pub(super) fn store_at_cut(&mut self, id: Id) {
        let node = &self.dag.nodes[id];
        if !self.facts.crosses_cut[id]
            || node.has_no_history()
            || node.is_input()
            || self.is_left_for_later(id)
        {
            return;
        }
        self.insert_root(id, Reason::CrossesCut);
        if node.hold == Hold::Needed {
            self.roots.keep_in_memory(id);
        }
    }

    /// Whether a node is vast, or follows in a few cheap steps from what is stored anyway, as `2 * u` does.
    fn is_left_for_later(&self, id: Id) -> bool {
        let (node, cone) = (&self.dag.nodes[id], self.cone(id));
        // A chain of lazy nodes would grow with each segment, even if a rewrite has found its value.
        if self.facts.ends_cones[id] || cone.is_deep() || node.is_generated() {
            return false;
        }
        // If it built on a step that is itself left for later, a loop's segments would differ in what they store.
        let follows_crossing = cone.steps[1..].iter().any(|&step| self.facts.crosses_cut[step]);
        let is_cheap = cone.is_cheap(node.dtype.size()) && self.pinned_bytes(&cone) <= node.bytes();
        (is_cheap && !follows_crossing) || self.facts.is_vast(id, node, node.len())
    }

    /// Why a node that outlives this evaluation should be in memory afterwards.
    pub(super) fn reason_to_keep(&self, id: Id, demands: &[Demand]) -> Option<Reason> {
        let (node, volume) = (&self.dag.nodes[id], volume(demands));
        let future = self.states[id].future;
        if !future.outlives_evaluation || node.has_no_history() {
            return None;
        }
        let is_held_and_computed_whole = node.hold >= Hold::Handle && volume >= node.len();
        if self.facts.is_vast(id, node, volume) {
            let is_latest_round = self.facts.repeats_earlier_rounds && node.computations == 0;
            match is_held_and_computed_whole {
                true if is_latest_round => Some(Reason::LoopState),
                true if self.is_table_of_a_loop(id) => Some(Reason::NeededAgain),
                _ => None,
            }
        } else if node.computations > 0 && self.facts.has_new_user[id] {
            Some(Reason::NeededAgain)
        } else if future.may_be_loaded && self.updates_in_the_way(id).next().is_some() {
            Some(Reason::ReadBeforeUpdate)
        } else if is_held_and_computed_whole && self.replaces_its_input(id) {
            Some(Reason::LoopState)
        } else {
            let input_bytes = || self.dag.total_bytes(self.cone(id).leaves);
            (node.hold == Hold::Saved && is_sliver(node.bytes(), input_bytes()))
                .then_some(Reason::SavedForDerivative)
        }
    }

    /// Whether a vast node is needed by read after read, and is costly and small enough to be worth its memory.
    fn is_table_of_a_loop(&self, id: Id) -> bool {
        let node = &self.dag.nodes[id];
        node.computations == MAX_COMPUTATIONS
            && self.facts.has_new_user[id]
            && node.bytes() <= MAX_KEPT_VAST_BYTES
            && !self.cone(id).is_cheap(node.dtype.size())
    }

    /// Whether a held node is all that keeps as much memory alive as it would take itself, as after `u = f(u)`.
    fn replaces_its_input(&self, id: Id) -> bool {
        // Such a node keeps alive no more than its own pieces.
        if self.facts.only_joins[id] {
            return false;
        }
        let nodes = &self.dag.nodes;
        let cone = Cone::of(self.dag, id, |earlier| {
            nodes[earlier].is_input() || nodes[earlier].hold != Hold::None
        });
        cone.leaves.iter().map(|&leaf| &nodes[leaf]).any(|leaf| {
            matches!(leaf.op, DagOp::Input)
                && leaf.hold == Hold::None
                && leaf.bytes() >= nodes[id].bytes()
        })
    }
}
