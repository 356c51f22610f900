//! What the shape of the graph says about each node, given the roots that are known so far.

use crate::{
    graph::{Hold, MAX_COMPUTATIONS, Primitive, is_sliver},
    plan::{
        LARGE_BYTES,
        dag::{Dag, DagNode, DagOp, DagView, Id},
        roots::Roots,
    },
};

/// A node is *vast* if it is this many times as large as the arrays around it.
const VAST_RATIO: usize = 8;
/// A range, such as `linspace`, counts as data of its own size, up to this.
const MAX_RANGE_BYTES: usize = 32 << 20;

/// Each list has an item for each node.
pub(super) struct Facts {
    /// What it costs is not charged to its users: it is a root, surely will be one, or is piecewise.
    pub ends_cones: Vec<bool>,
    /// It is a gradient, or follows from all of one elementwise.
    pub follows_gradient: Vec<bool>,
    /// Likewise for random numbers.
    is_random: Vec<bool>,
    /// It is a concat of arrays that are in memory, but for a sliver. To store it would only copy them.
    pub only_joins: Vec<bool>,
    /// It has a user that no earlier evaluation has computed.
    pub has_new_user: Vec<bool>,
    /// It has a user in a later segment, or after the evaluation.
    pub crosses_cut: Vec<bool>,
    pub repeats_earlier_rounds: bool,
    /// The bytes of the largest array that an expression which contains it would load or store.
    largest_around: Vec<usize>,
}

impl Facts {
    pub(super) fn of(dag: &Dag, roots: &Roots) -> Self {
        let nodes = &dag.nodes;
        let mut is_stored: Vec<bool> = (0..nodes.len()).map(|id| roots.contains(id)).collect();
        let mut has_new_user = vec![false; nodes.len()];
        let mut crosses_cut: Vec<bool> =
            nodes.iter().map(|node| node.hold == Hold::Needed).collect();
        for node in nodes {
            node.inputs_in_memory().iter().for_each(|input| is_stored[input.node] = true);
            for input in &node.inputs {
                has_new_user[input.node] |= node.computations == 0;
                crosses_cut[input.node] |= nodes[input.node].segment < node.segment;
            }
        }
        let ends_cones = |(node, &is_stored): (&DagNode, &bool)| {
            is_stored || matches!(node.op, DagOp::Piecewise(_))
        };
        let mut facts = Self {
            ends_cones: nodes.iter().zip(&is_stored).map(ends_cones).collect(),
            follows_gradient: follows(dag, |op| matches!(op, Primitive::Gradient { .. })),
            is_random: follows(dag, |op| matches!(op, Primitive::Philox(_))),
            only_joins: only_joins(dag, &is_stored),
            has_new_user,
            crosses_cut,
            repeats_earlier_rounds: repeats_earlier_rounds(dag),
            largest_around: largest_loads(dag, &is_stored),
        };
        (0..nodes.len()).rev().for_each(|id| facts.pass_size_on(dag, id, is_stored[id]));
        facts
    }

    /// Tells a node's inputs how large the arrays are around the expression that they become part of.
    pub(super) fn pass_size_on(&mut self, dag: &Dag, id: Id, is_root: bool) {
        let node = &dag.nodes[id];
        let largest = self.largest_around[id].max(if is_root { node.bytes() } else { 0 });
        for input in &node.inputs {
            self.largest_around[input.node] = self.largest_around[input.node].max(largest);
        }
    }

    /// Whether a node is far larger than the arrays around it, as the pairs of an N-body step are. `volume` of
    /// its elements are needed. Random numbers that are read in bulk are data, however cheaply they are made.
    pub(super) fn is_vast(&self, id: Id, node: &DagNode, volume: usize) -> bool {
        let is_data = self.is_random[id] && !is_sliver(volume, node.len());
        !is_data
            && node.bytes() > self.largest_around[id].saturating_mul(VAST_RATIO).max(LARGE_BYTES)
    }
}

/// For each node, the bytes of the largest array that its own expression loads. A concat counts as the sum
/// of its pieces.
fn largest_loads(dag: &Dag, is_stored: &[bool]) -> Vec<usize> {
    let mut largest: Vec<usize> = Vec::with_capacity(dag.nodes.len());
    for node in &dag.nodes {
        let loaded = |view: &DagView| {
            let input = &dag.nodes[view.node];
            let seen = view.layout.unbroadcast().len().saturating_mul(input.dtype.size());
            if is_stored[view.node] { seen } else { largest[view.node] }
        };
        let inputs = node.inputs.iter().map(loaded);
        largest.push(match node.op {
            DagOp::Primitive(Primitive::Iota) => node.bytes().min(MAX_RANGE_BYTES),
            DagOp::Piecewise(_) => inputs.fold(0, usize::saturating_add).min(node.bytes()),
            _ => inputs.max().unwrap_or(0),
        });
    }
    largest
}

fn only_joins(dag: &Dag, is_stored: &[bool]) -> Vec<bool> {
    let mut joins: Vec<bool> = Vec::with_capacity(dag.nodes.len());
    for node in &dag.nodes {
        let is_ready = |id: Id| is_stored[id] || joins[id] || dag.nodes[id].is_generated();
        joins.push(match &node.op {
            DagOp::Piecewise(regions) if node.base().is_none() => {
                let lazy = regions.iter().zip(&node.inputs).filter(|(_, it)| !is_ready(it.node));
                let lazy_len = lazy.map(|(region, _)| region.len()).sum();
                lazy_len == 0 || is_sliver(lazy_len, node.len())
            }
            _ => false,
        });
    }
    joins
}

/// Whether this is a loop that reads in each round, and has stored no state for several.
///
/// Each read then computes all the rounds again. So the steps of the last round have been computed once before,
/// and those of the round before it twice. It is a loop if those two rounds are alike, or if many more precede them.
fn repeats_earlier_rounds(dag: &Dag) -> bool {
    const MANY_STEPS: usize = 16;
    let computed = |times: u8| -> Vec<&Primitive> {
        let nodes = dag.nodes.iter().filter(|node| node.computations == times);
        nodes.filter_map(DagNode::primitive).collect()
    };
    let [last, before, earlier] = [1, 2, MAX_COMPUTATIONS].map(computed);
    [&last, &before, &earlier].iter().all(|steps| !steps.is_empty())
        && (last == before || earlier.len() >= MANY_STEPS)
}

/// Whether each node is such a primitive, or follows elementwise from all of one.
fn follows(dag: &Dag, is_start: fn(&Primitive) -> bool) -> Vec<bool> {
    let mut follows: Vec<bool> = Vec::with_capacity(dag.nodes.len());
    for node in &dag.nodes {
        let leads = |input: &DagView| {
            follows[input.node] && input.layout.covers(&dag.nodes[input.node].layout)
        };
        follows.push(
            node.primitive().is_some_and(is_start)
                || (node.is_elementwise() && node.inputs.iter().any(leads)),
        );
    }
    follows
}
