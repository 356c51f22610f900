//! The second pass: which nodes are [roots](super::roots).
//!
//! It starts from the [`certain_roots`], and those that a [cut](Materialiser::store_at_cut) calls for. At the
//! end it [takes back](Materialiser::inline_if_cheap_after_all) a few that have turned out cheap.
//!
//! In between, nodes are visited from the last to the first. So when a node's turn comes, all the views of it that the
//! roots after it need are known. Unless it has a [`Reason`] to be a root, it passes those [`demands`] on to
//! its inputs. [`Materialiser::decide`] tries the reasons in turn:
//!
//! 1. It serves a [`future`] evaluation.
//! 2. It cannot be computed where it is needed.
//! 3. Storing it saves [`memory`].
//! 4. Storing it saves [`time`].

mod cost;
mod demands;
mod facts;
mod future;
mod memory;
mod time;

use std::mem;

use cost::Cone;
use demands::{Demand, Demands, MAX_DEMANDS};
use facts::Facts;
use future::Future;

use super::{
    dag::{Dag, DagOp, Id},
    region::{Form, MAX_PIECES},
    roots::{Reason, Roots},
};
use crate::graph::{Hold, Primitive};

/// The most assigns and concats that one root is split by.
const MAX_SPLITS: usize = 32;
/// A patch counts as this many, since it leaves the rest of its array in several boxes.
const SPLITS_OF_PATCH: usize = 4;

struct Materialiser<'a> {
    dag: &'a Dag,
    facts: Facts,
    roots: Roots,
    /// One for each node.
    states: Vec<State>,
}

/// What the nodes visited so far mean for one node.
#[derive(Clone, Default)]
struct State {
    /// They are taken when its turn comes.
    demands: Vec<Demand>,
    future: Future,
    /// The root that updates it, perhaps in place.
    overwritten_by: Option<Id>,
    /// If it is costly to repeat, and each of its users needs all of it: how many those are.
    sharers: Option<usize>,
    /// If it is a root: how many assigns and concats it is split by, and the bytes of the roots that it loads.
    splits: usize,
    loaded_bytes: usize,
}

enum Decision {
    Root(Reason),
    /// With these demands on its inputs.
    Inline(Demands),
}

pub(super) fn materialise(dag: &Dag) -> Roots {
    let (ids, roots) = (0..dag.nodes.len(), certain_roots(dag));
    let mut pass = Materialiser {
        dag,
        facts: Facts::of(dag, &roots),
        roots,
        states: vec![State::default(); ids.len()],
    };
    // From the first on, so that each of these decisions knows of the earlier ones.
    ids.clone().for_each(|id| pass.store_at_cut(id));
    ids.clone().rev().filter(|&id| !dag.nodes[id].is_input()).for_each(|id| pass.visit(id));
    // A node seemed to cost all the steps that lead to it. Some of those are roots by now.
    ids.for_each(|id| pass.inline_if_cheap_after_all(id));
    pass.roots
}

fn certain_roots(dag: &Dag) -> Roots {
    let mut roots = Roots::new(dag.nodes.len());
    let targets = (0..dag.nodes.len()).filter(|&id| dag.nodes[id].hold == Hold::Target);
    for id in targets.chain(dag.checks.iter().map(|check| check.range)) {
        roots.insert(id, Reason::Requested);
        roots.keep_in_memory(id);
    }
    for (id, node) in dag.nodes.iter().enumerate() {
        if node.is_input() {
            roots.insert(id, Reason::Input);
        } else if node.needs_own_loop() {
            roots.insert(id, Reason::OwnLoop);
        }
    }
    roots
}

impl Materialiser<'_> {
    fn visit(&mut self, id: Id) {
        let demands = mem::take(&mut self.states[id].demands);
        self.states[id].future.add_hold(self.dag.nodes[id].hold);
        let computed_by = match self.decide(id, &demands) {
            Decision::Root(reason) => {
                self.make_root(id, reason, &demands);
                Some(id)
            }
            Decision::Inline(passed_on) => {
                let splits = self.splits_of(id);
                passed_on.split_roots.iter().for_each(|&root| self.states[root].splits += splits);
                self.add(passed_on);
                demands::roots(&demands).max()
            }
        };
        self.pass_future_on(id);
        self.facts.pass_size_on(self.dag, id, self.roots.contains(id));
        self.note_update(id, computed_by);
    }

    fn decide(&mut self, id: Id, demands: &[Demand]) -> Decision {
        if let Some(reason) = self.reason_to_keep(id, demands) {
            self.roots.keep_in_memory(id);
            return Decision::Root(reason);
        }
        if let Some(reason) = self.roots.reason(id) {
            return Decision::Root(reason);
        }
        let Some(passed_on) = Demands::through(self.dag, id, demands) else {
            return Decision::Root(Reason::ReadFromMemory);
        };
        if !passed_on.split_roots.iter().all(|&root| self.may_split(root, id, demands)) {
            return Decision::Root(Reason::ReadAcrossPieces);
        }
        let reason = self
            .reason_to_save_memory(id, demands)
            .or_else(|| self.reason_to_save_time(id, demands));
        reason.map_or(Decision::Inline(passed_on), Decision::Root)
    }

    fn make_root(&mut self, id: Id, reason: Reason, demands: &[Demand]) {
        let node = &self.dag.nodes[id];
        self.insert_root(id, reason);
        if self.states[id].future.wants_in_memory(node) {
            self.roots.keep_in_memory(id);
        }
        let is_repeated = matches!(
            reason,
            Reason::CostlyToRepeat | Reason::CostlyToBroadcast | Reason::TooMuchCode
        );
        if is_repeated && demands.iter().all(|demand| demand.layout.covers(&node.layout)) {
            self.states[id].sharers = Some(demands.len());
        }
        for root in demands::roots(demands) {
            self.states[root].loaded_bytes =
                self.states[root].loaded_bytes.saturating_add(node.bytes());
        }
        let is_used = !demands.is_empty() || self.states[id].overwritten_by.is_some();
        if is_used || self.roots.must_reach_memory(id) {
            self.add(Demands::of_root(self.dag, id));
        }
    }

    fn insert_root(&mut self, id: Id, reason: Reason) {
        self.roots.insert(id, reason);
        self.facts.ends_cones[id] = true;
    }

    fn add(&mut self, new: Demands) {
        for (id, demand) in new.list {
            let known = &mut self.states[id].demands;
            if known.len() <= MAX_DEMANDS && !known.contains(&demand) {
                known.push(demand);
            }
        }
    }

    /// If node `id` is an update, tells its base which root computes it.
    fn note_update(&mut self, id: Id, computed_by: Option<Id>) {
        let node = &self.dag.nodes[id];
        let Some(base) = node.base().map(|base| base.node) else { return };
        self.states[base].overwritten_by = computed_by;
        // A run of small assigns is one kernel, so only the base of the first has to be in memory.
        let follows_small_assign =
            self.dag.nodes[base].assigns(Form::Patch) || self.dag.nodes[base].assigns(Form::Border);
        if node.needs_own_loop() || (node.assigns(Form::Patch) && !follows_small_assign) {
            self.insert_root(base, Reason::UpdatedInPlace);
        }
    }

    /// Whether `root` may be split along the pieces of node `id`, rather than load it.
    fn may_split(&self, root: Id, id: Id, demands: &[Demand]) -> bool {
        let (user, node) = (&self.dag.nodes[root], &self.dag.nodes[id]);
        let has_room = self.states[root].splits + self.splits_of(id) < MAX_SPLITS;
        // A grid with borders that a stencil reads again and again is stored whole, unless it lies in
        // memory already, as a block with its halo does. Of a vector's components, each is stored or not on
        // its own merits.
        let can_stay_apart =
            || self.facts.only_joins[id] && demands::pieces(demands, &node.layout) <= MAX_PIECES;
        let is_reread = 2 * demands::volume(demands) > 3 * node.len()
            && !node.is_made_of(Form::Component)
            && !can_stay_apart();
        // Only a root that has pieces of its own is worth cutting up around a patch.
        let suits_form = !node.assigns(Form::Patch) || matches!(user.op, DagOp::Piecewise(_));
        has_room && !is_reread && suits_form && !user.needs_own_loop()
    }

    fn splits_of(&self, id: Id) -> usize {
        if self.dag.nodes[id].assigns(Form::Patch) { SPLITS_OF_PATCH } else { 1 }
    }

    /// The cone of a node, as far as it is known by now.
    fn cone(&self, id: Id) -> Cone {
        Cone::of(self.dag, id, |earlier| self.facts.ends_cones[earlier])
    }

    /// Whether a node computes nothing. If anything is worth storing, that is its input.
    fn only_chooses_loads(&self, id: Id) -> bool {
        matches!(
            self.dag.nodes[id].op,
            DagOp::Primitive(Primitive::Window(_)) | DagOp::Piecewise(_)
        )
    }
}
