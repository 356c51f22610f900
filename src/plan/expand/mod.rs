//! The third pass: the loops that compute each root from other roots.
//!
//! A root either has a [`skeleton`], such as a fold or a product, or is a [`map`]. Either way each of its
//! loops holds an [`expression`]. Where that turns out too large for a kernel, a node in it becomes a
//! root too. Roots are taken from the last to the first, so that node's own turn is still to come.

mod expression;
mod map;
mod skeleton;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{
    dag::{Dag, DagOp, DagView, Id},
    group::Group,
    roots::{Reason, Roots},
};
use crate::{
    graph::{Call, Primitive},
    layout::Layout,
};

struct Expander<'a> {
    dag: &'a mut Dag,
    roots: &'a mut Roots,
    /// Latest first.
    groups: Vec<Group>,
}

/// The groups that store what must reach memory and what they read themselves, in the order of the program.
pub(super) fn expand(dag: &mut Dag, roots: &mut Roots) -> Vec<Group> {
    let mut is_needed: Vec<bool> =
        (0..dag.nodes.len()).map(|id| roots.must_reach_memory(id)).collect();
    let mut calls = outputs_of_calls(dag);
    let mut checks: Vec<(usize, Id)> =
        dag.checks.iter().map(|check| check.after).enumerate().collect();
    let mut expander = Expander { dag, roots, groups: Vec::new() };
    for id in (0..is_needed.len()).rev() {
        while let Some((check, _)) = checks.pop_if(|(_, after)| *after == id) {
            expander.groups.push(Group { check: Some(check), ..Group::default() });
        }
        let (first_new, node) = (expander.groups.len(), &expander.dag.nodes[id]);
        let segment = node.segment;
        match node.op {
            DagOp::Primitive(Primitive::Call { call, .. }) => {
                let mut outputs = calls.remove(&id).unwrap_or_default();
                // A solver stores all of its outputs, if it runs at all.
                let stores_all = matches!(call, Call::Linalg(_))
                    && outputs.iter().any(|&output| is_needed[output]);
                outputs.retain(|&mut output| stores_all || is_needed[output]);
                expander.add_call(call, &outputs);
            }
            _ if is_needed[id] && !node.is_input() => expander.add_root(id),
            _ => {}
        }
        for group in &mut expander.groups[first_new..] {
            group.segment = segment;
            // A later node is a temporary, which has its group already.
            group
                .inputs(expander.dag)
                .into_iter()
                .filter(|&input| input < id)
                .for_each(|input| is_needed[input] = true);
        }
    }
    expander.groups.reverse();
    expander.groups
}

/// The outputs of each call, by the first of them. If the same call is made twice, and the snapshot has
/// not merged the two, each has a list of its own.
fn outputs_of_calls(dag: &Dag) -> FxHashMap<Id, SmallVec<[Id; 2]>> {
    let mut by_first = FxHashMap::<Id, SmallVec<[Id; 2]>>::default();
    let mut latest_first = FxHashMap::default();
    for (id, node) in dag.nodes.iter().enumerate() {
        let DagOp::Primitive(primitive @ Primitive::Call { call, .. }) = &node.op else { continue };
        let first = latest_first.entry((call, &node.inputs)).or_insert(id);
        let is_same_output = |&other: &Id| matches!(&dag.nodes[other].op, DagOp::Primitive(other) if other == primitive);
        if by_first.get(first).is_some_and(|outputs| outputs.iter().any(is_same_output)) {
            *first = id;
        }
        by_first.entry(*first).or_default().push(id);
    }
    by_first
}

impl Expander<'_> {
    fn add_root(&mut self, id: Id) {
        // Its place is taken first, as the temporaries that it adds must run before it.
        let position = self.groups.len();
        self.groups.push(Group::default());
        let (bodies, written) =
            if self.dag.nodes[id].needs_own_loop() { self.skeleton(id) } else { self.map(id) };
        self.groups[position] = Group { bodies, outputs: smallvec![written], ..Group::default() };
    }

    /// The same values in a temporary, which is stored before the group that is being expanded.
    fn via_temporary(&mut self, view: DagView) -> DagView {
        let (values, dtype) = (view.layout.unbroadcast(), self.dag.nodes[view.node].dtype);
        // If they are all of a node, that is the temporary. Once stored, it lets go of what it was made from.
        if !self.roots.contains(view.node) && values.covers(&self.dag.nodes[view.node].layout) {
            self.roots.insert(view.node, Reason::OverlapsUpdate);
            return view;
        }
        let (copy, dense) = (DagOp::Primitive(Primitive::Copy), Layout::row_major(values.shape));
        let temporary = self.dag.push(copy, dtype, dense, vec![view.with_layout(values)]);
        self.roots.insert(temporary.node, Reason::OverlapsUpdate);
        self.add_root(temporary.node);
        temporary
            .with_layout(dense.broadcast_to(view.layout.shape).expect("only repeats were dropped"))
    }
}
