//! Which views of a node the expressions above it need.
//!
//! If `y[1:] - y[:-1]` is a root, it makes two *demands* on `y`. Unless `y` is stored, each becomes a demand
//! on the inputs of `y`.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::{
    layout::Layout,
    plan::{
        dag::{Dag, DagView, Id},
        loops::{Piece, first_pieces, skeleton_inputs},
        push_down::{Lowering, Need, alias, lower},
    },
};

/// No more demands on one node are followed than this.
pub(super) const MAX_DEMANDS: usize = 96;

/// One root's need for one view of a node.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Demand {
    pub root: Id,
    pub layout: Layout,
    need: Need,
}

/// What computing some views of a node demands of its inputs.
#[derive(Default)]
pub(super) struct Demands {
    pub list: Vec<(Id, Demand)>,
    /// The roots whose views cross from one piece of the node to another.
    pub split_roots: SmallVec<[Id; 2]>,
}

impl Demand {
    /// Whether it shows some element at several positions.
    pub(super) fn is_broadcast(&self) -> bool {
        self.layout.axes().any(|(len, stride)| len > 1 && stride == 0)
    }
}

impl Demands {
    /// Those of the expression that stores node `id`.
    pub(super) fn of_root(dag: &Dag, id: Id) -> Self {
        let mut demands = Self::default();
        if dag.nodes[id].needs_own_loop() {
            skeleton_inputs(dag, id)
                .into_iter()
                .for_each(|(view, need)| demands.add(dag, view, id, need));
        }
        for Piece { values: view, .. } in first_pieces(dag, id) {
            match view.node == id {
                true => demands.route(dag, view, id).expect("a root can walk its own node"),
                false => demands.add(dag, view, id, Need::Value),
            }
        }
        demands
    }

    /// Those that pass through node `id` if it is not stored, or `None` if some can only be met from memory.
    pub(super) fn through(dag: &Dag, id: Id, demands: &[Demand]) -> Option<Self> {
        let mut passed_on = Self::default();
        for &Demand { root, layout, need } in demands {
            let view = DagView { node: id, layout };
            match need {
                Need::Value => passed_on.route(dag, view, root)?,
                _ => passed_on.add(dag, alias(dag, &view, need)?, root, need),
            }
        }
        Some(passed_on)
    }

    /// Follows a view one step down, as [`expand`](crate::plan::expand) later will.
    fn route(&mut self, dag: &Dag, view: DagView, root: Id) -> Option<()> {
        let source = || dag.nodes[view.node].inputs[0];
        match lower(dag, &view)? {
            Lowering::Scalar(_) | Lowering::Position => {}
            Lowering::Apply(operands) => {
                operands.into_iter().for_each(|operand| self.add(dag, operand, root, Need::Value))
            }
            Lowering::Forward(other) => self.add(dag, other, root, Need::Value),
            Lowering::Window(..) => self.add(dag, source(), root, Need::Memory),
            Lowering::Gather { index, .. } => {
                self.add(dag, source(), root, Need::Memory);
                self.add(dag, index, root, Need::Value);
            }
            Lowering::Split(split) => {
                if !self.split_roots.contains(&root) {
                    self.split_roots.push(root);
                }
                for half in split.halves(&view.layout) {
                    self.route(dag, view.with_layout(half), root)?;
                }
            }
        }
        Some(())
    }

    fn add(&mut self, dag: &Dag, DagView { node: id, layout }: DagView, root: Id, need: Need) {
        let node = &dag.nodes[id];
        match need {
            // A dynamic slice may be of an update, which has to be in memory for it.
            _ if dag.buffer_owner(id) != id => self.add(dag, node.inputs[0], root, Need::Memory),
            _ if node.is_input() => {}
            Need::Value if node.is_generated() => {}
            Need::Value => self.list.push((id, Demand { root, layout: layout.squeezed(), need })),
            _ => self.list.push((id, Demand { root, layout, need })),
        }
    }
}

/// How many elements the demands need, not counting what one of them repeats by broadcasting.
pub(super) fn volume(demands: &[Demand]) -> usize {
    demands.iter().map(|demand| demand.layout.unbroadcast().len()).fold(0, usize::saturating_add)
}

/// About how many pieces a root is split into, if the demands are a stencil's on a node that has borders and is laid out
/// as `dense`. Each shift along an axis crosses a border at another place.
pub(super) fn pieces(demands: &[Demand], dense: &Layout) -> usize {
    let shifts = |(len, stride): (usize, isize)| {
        let shift = |demand: &Demand| demand.layout.offset / stride.max(1) % len.max(1) as isize;
        BTreeSet::from_iter(demands.iter().map(shift)).len()
    };
    dense.axes().map(shifts).fold(1, usize::saturating_mul)
}

/// Each root once.
pub(super) fn roots(demands: &[Demand]) -> impl Iterator<Item = Id> {
    let is_first = |&(number, demand): &(usize, &Demand)| {
        demands[..number].iter().all(|earlier| earlier.root != demand.root)
    };
    demands.iter().enumerate().filter(is_first).map(|(_, demand)| demand.root)
}
