//! What it costs to compute a node again.
//!
//! Costs are in bytes moved to or from memory. So is [`arithmetic`].
//!
//! For `F32`, `x.exp()` costs 16 for the function and 4 for the load. Storing it costs 12, and 4 for each further
//! use. So it is stored if each element would be computed 1.75 times or more. `2 * x` costs 0.5 and 4, and would
//! have to be computed 25 times.

use smallvec::SmallVec;

use crate::plan::{
    arithmetic::arithmetic,
    dag::{Dag, DagNode, Id},
};

/// A cone is followed until it has this many steps, or this many leaves.
const MAX_STEPS: usize = 64;
const MAX_LEAVES: usize = 2 * MAX_STEPS;

/// The steps between a node and its *leaves*: the arrays in memory that it is computed from.
#[derive(Default)]
pub(super) struct Cone {
    pub steps: SmallVec<[Id; 16]>,
    pub leaves: SmallVec<[Id; 8]>,
    /// For each of the node's elements.
    pub arithmetic: f32,
    loaded_bytes: f32,
}

impl Cone {
    pub(super) fn of(dag: &Dag, id: Id, is_leaf: impl Fn(Id) -> bool) -> Self {
        let mut cone = Self::default();
        let share = |node: &DagNode| (node.len() as f32 / dag.nodes[id].len() as f32).min(1.0);
        cone.steps.push(id);
        let mut next = 0;
        while next < cone.steps.len() && !cone.is_deep() {
            let node = &dag.nodes[cone.steps[next]];
            cone.arithmetic += share(node) * arithmetic(dag, node);
            for input in node.inputs.iter().map(|input| input.node) {
                if cone.is_deep() {
                    break;
                } else if dag.nodes[input].is_generated() || cone.leaves.contains(&input) {
                    continue;
                } else if is_leaf(input) {
                    cone.loaded_bytes +=
                        share(&dag.nodes[input]) * dag.nodes[input].dtype.size() as f32;
                    cone.leaves.push(input);
                } else if !cone.steps.contains(&input) {
                    cone.steps.push(input);
                }
            }
            next += 1;
        }
        cone
    }

    /// Whether it goes on past what was followed.
    pub(super) fn is_deep(&self) -> bool {
        self.steps.len() >= MAX_STEPS || self.leaves.len() >= MAX_LEAVES
    }

    /// Whether the arithmetic for an element of `size` bytes takes no longer than a load of it.
    pub(super) fn is_cheap(&self, size: usize) -> bool {
        self.arithmetic <= size as f32
    }

    /// Whether computing an element of `size` bytes so many more times costs more than storing it and
    /// loading it each time.
    pub(super) fn costs_more_than_storing(&self, repeats: f32, size: usize) -> bool {
        // A write also reads its cache line, and the first use needs a load too.
        const STORE: f32 = 3.0;
        let (recomputed, load) = (self.arithmetic + self.loaded_bytes, size as f32);
        self.is_deep() || repeats * recomputed > (STORE + repeats) * load
    }
}
