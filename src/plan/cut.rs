//! Assigns each lazy node to a group, in one pass from the targets down.
//!
//! Nodes are taken in order of falling id, so all of a node's uses are known when its turn comes.
//! It is then computed inside the group that uses it, or stored for its users to load.

use std::{collections::BinaryHeap, sync::Arc};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    dedicated,
    group::{Group, Head, Need, UseId},
    tracing::unreadable,
};
use crate::{
    error::Result,
    graph::{Node, Op, Primitive, View},
    layout::Layout,
};

/// Who wants a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    /// The caller, as its n-th target.
    Target(usize),
    Use {
        group: usize,
        id: UseId,
    },
}

/// How many of the latest groups a stored node tries to join. The limit keeps planning linear.
const JOIN_WINDOW: usize = 16;

#[derive(Default)]
struct Cutter {
    groups: Vec<Group>,
    /// Demands on nodes that have not had their turn, by node id.
    pending: BinaryHeap<(u64, Demand)>,
}

/// The nodes whose ids are `given` count as evaluated.
pub(super) fn cut<'a>(
    targets: impl IntoIterator<Item = &'a Arc<Node>>,
    given: &FxHashSet<u64>,
) -> Result<Vec<Group>> {
    let targets: SmallVec<[_; 4]> =
        targets.into_iter().filter(|node| node.buffer().is_none()).collect();
    let mut cutter = Cutter::default();
    cutter.pending.extend(targets.iter().enumerate().map(|(n, node)| (node.id, Demand::Target(n))));
    while let Some(&(node_id, first)) = cutter.pending.peek() {
        let node = match first {
            Demand::Target(n) => targets[n].clone(),
            Demand::Use { group, id } => cutter.groups[group].uses[id].view.node.clone(),
        };
        let (mut is_target, mut uses) = (false, SmallVec::<[_; 4]>::new());
        while let Some(&(_, demand)) = cutter.pending.peek().filter(|&&(id, _)| id == node_id) {
            cutter.pending.pop();
            match demand {
                Demand::Target(_) => is_target = true,
                Demand::Use { group, id } => uses.push((group, id)),
            }
        }
        if !given.contains(&node_id)
            && let Some(op) = &*node.lock_op()
        {
            match &op.primitive {
                Primitive::Failed(error) => return Err((**error).clone()),
                Primitive::Parameter(name) => {
                    return Err(unreadable(&format!("a value that depends on parameter {name:?}")));
                }
                // A window costs no more than a load of it would, so each user has its own.
                Primitive::Window(_) => {
                    uses.retain(|&mut (group, id)| !cutter.fuse(group, id, op, false))
                }
                _ => {}
            }
            if is_target || !uses.is_empty() {
                cutter.place(&node, op, is_target, &uses);
            }
        }
    }
    Ok(cutter.groups)
}

impl Cutter {
    fn place(&mut self, node: &Arc<Node>, op: &Op, is_target: bool, uses: &[(usize, UseId)]) {
        let level_of = |&(group, _): &(usize, UseId)| self.groups[group].level;
        let Some(&(host, id)) = uses.iter().max_by_key(|&user| level_of(user)) else {
            return self.store(node, op, None);
        };
        let level = self.groups[host].level;
        let needed_again = node.is_due()
            && uses.iter().any(|&(group, id)| self.groups[group].uses[id].has_new_user);
        let must_store = is_target || needed_again || uses.len() > 1;
        // The user of the highest level can compute the node, and store it for the others.
        let runs_first = uses.iter().filter(|&user| level_of(user) == level).count() == 1;
        // Of coupled stencils, one round is stored together. Fusing part of it into the next round
        // would skew every kernel, and each would read two rounds.
        let is_earlier_round =
            node.is_windowed() && node.generation < self.groups[host].outputs[0].0.generation;
        if !(runs_first && !is_earlier_round && self.fuse(host, id, op, must_store)) {
            self.store(node, op, Some(host));
        }
    }

    fn fuse(&mut self, group: usize, id: UseId, op: &Op, store: bool) -> bool {
        self.grow(group, |group| group.fuse(id, op, store))
    }

    /// Makes `node` an output, ahead of `reader`. It shares a group only with other inputs of that
    /// reader, which must be in memory together anyway.
    fn store(&mut self, node: &Arc<Node>, op: &Op, reader: Option<usize>) {
        let level = reader.map_or(0, |reader| self.groups[reader].level + 1);
        if let Some(groups) = dedicated::groups(node, op, level) {
            for group in groups {
                self.groups.push(group);
                self.queue_uses(self.groups.len() - 1, 0);
            }
            return;
        }
        let whole = View::new(node.clone(), Layout::row_major(node.layout.in_memory_order().shape));
        let add_output = |group: &mut Group| group.fuse_output(&whole, op);
        for candidate in (0..self.groups.len()).rev().take(JOIN_WINDOW) {
            let group = &self.groups[candidate];
            let is_peer =
                group.reader == reader && group.device == node.device && group.can_store(&whole);
            // A product is too heavy a loop to share with unrelated work.
            let has_product =
                matches!(group.head, Head::Matmul(_)) || matches!(op.primitive, Primitive::Matmul);
            if is_peer && !has_product && self.grow(candidate, add_output) {
                return;
            }
        }
        self.groups.push(Group {
            reader,
            ..Group::new(node.device.clone(), whole.layout().shape, level, Head::None)
        });
        let fits = self.grow(self.groups.len() - 1, add_output);
        assert!(fits, "a whole node always fits a group of its own");
    }

    /// Applies `change` to a group, and queues the lazy nodes that it newly uses.
    fn grow(&mut self, group: usize, change: impl FnOnce(&mut Group) -> bool) -> bool {
        let known = self.groups[group].uses.len();
        let changed = change(&mut self.groups[group]);
        self.queue_uses(group, known);
        changed
    }

    fn queue_uses(&mut self, group: usize, first: UseId) {
        let Group { uses, members, .. } = &self.groups[group];
        for (id, added) in uses.iter().enumerate().skip(first) {
            let is_placed = added.need == Need::Source
                || members.last().is_some_and(|&(member, _)| member == id);
            if !is_placed && added.view.node.buffer().is_none() {
                self.pending.push((added.view.node.id, Demand::Use { group, id }));
            }
        }
    }
}
