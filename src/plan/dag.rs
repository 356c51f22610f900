//! The planner's own graph. It starts as a copy of the snapshot, to which the passes may add nodes.

use super::{
    ScalarSource,
    region::{Form, Region},
};
use crate::{
    dtype::DType,
    graph::{Argument, Hold, Primitive},
    layout::Layout,
};

/// A position in [`Dag::nodes`]. Inputs come before their users.
pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Dag {
    pub nodes: Vec<DagNode>,
    /// In the order of the program.
    pub checks: Vec<IndexCheck>,
}

pub(super) struct DagNode {
    pub op: DagOp,
    pub dtype: DType,
    /// Dense.
    pub layout: Layout,
    pub inputs: Vec<DagView>,
    /// The snapshot's entry that has these values, unless the planner made the node.
    pub entry: Option<usize>,
    /// This and the next two are the entry's.
    pub dynamic_offset: Option<Argument>,
    pub hold: Hold,
    pub computations: u8,
    /// If the node is a root, it has a loop for each position of this short axis. [`rewrite`](super::rewrite)
    /// sets it next to a fold that it unrolls.
    pub unrolled_axis: Option<usize>,
    /// Which [segment](super::segments) it lies in. No kernel spans two.
    pub segment: usize,
}

pub(super) enum DagOp {
    Input,
    /// The memory of the one input, from the node's dynamic offset on.
    DynamicSlice,
    Scalar(ScalarSource),
    /// An assign or a concat. Region `i` has the values of input `i`. If there is one input more, that is the
    /// *base*, and fills the rest. All the inputs have the node's shape, but only their own part may be read.
    Piecewise(Vec<Region>),
    Primitive(Primitive),
}

/// A node under a layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DagView {
    pub node: Id,
    pub layout: Layout,
}

/// The claim that some indices are in `-len..len`. No node after `after` may be computed until it holds.
pub(super) struct IndexCheck {
    pub name: &'static str,
    pub len: usize,
    pub wraps: bool,
    pub indices: DagView,
    /// The node that holds the least index and the greatest.
    pub range: Id,
    pub after: Id,
}

impl Dag {
    /// Adds a node that stands for no entry.
    pub(super) fn push(
        &mut self,
        op: DagOp,
        dtype: DType,
        layout: Layout,
        inputs: Vec<DagView>,
    ) -> DagView {
        let segment = self.nodes.last().map_or(0, |last| last.segment);
        self.nodes.push(DagNode {
            op,
            dtype,
            layout,
            inputs,
            entry: None,
            dynamic_offset: None,
            hold: Hold::None,
            computations: 0,
            unrolled_axis: None,
            segment,
        });
        DagView { node: self.nodes.len() - 1, layout }
    }

    /// The node whose buffer a load of `id` reads.
    pub(super) fn buffer_owner(&self, id: Id) -> Id {
        match self.nodes[id].op {
            DagOp::DynamicSlice => self.nodes[id].inputs[0].node,
            _ => id,
        }
    }

    /// The entry of node `id`, or that for whose sake the planner made it. A rewrite puts its nodes just before
    /// their entry's. Those of later passes come after all the entries, and go by what they read.
    pub(super) fn entry_served(&self, id: Id) -> Option<usize> {
        let of_inputs = || self.nodes[id].inputs.iter().find_map(|it| self.entry_served(it.node));
        self.nodes[id..].iter().find_map(|node| node.entry).or_else(of_inputs)
    }

    pub(super) fn total_bytes(&self, ids: impl IntoIterator<Item = Id>) -> usize {
        ids.into_iter().map(|id| self.nodes[id].bytes()).fold(0, usize::saturating_add)
    }
}

impl DagNode {
    pub(super) fn len(&self) -> usize {
        self.layout.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }

    pub(super) fn primitive(&self) -> Option<&Primitive> {
        if let DagOp::Primitive(primitive) = &self.op { Some(primitive) } else { None }
    }

    /// Whether its values lie in memory with no loop of its own.
    pub(super) fn is_input(&self) -> bool {
        matches!(self.op, DagOp::Input | DagOp::DynamicSlice)
    }

    /// Whether any view of it can be computed from nothing.
    pub(super) fn is_generated(&self) -> bool {
        matches!(self.op, DagOp::Scalar(_) | DagOp::Primitive(Primitive::Iota))
    }

    /// Whether it is generated, and has been since it was made. It then keeps nothing alive.
    pub(super) fn has_no_history(&self) -> bool {
        self.is_generated() && !matches!(self.op, DagOp::Scalar(ScalarSource::Literal(_)))
    }

    pub(super) fn is_elementwise(&self) -> bool {
        use Primitive::{Binary, Copy, Select, Unary};
        matches!(self.op, DagOp::Primitive(Copy | Unary(_) | Binary(_) | Select))
    }

    /// Whether it cannot be computed inside a user's loop. An assign only stays a primitive if its part is no
    /// fixed box, and then it cannot.
    pub(super) fn needs_own_loop(&self) -> bool {
        use Primitive::{
            Assign, Call, Gradient, Matmul, Reduce, Scan, Scatter, SparseMatmul, Transform,
        };
        let DagOp::Primitive(primitive) = &self.op else { return false };
        matches!(
            primitive,
            Gradient { .. }
                | Reduce { .. }
                | Matmul
                | SparseMatmul(_)
                | Scan(_)
                | Scatter(_)
                | Transform { .. }
                | Call { .. }
                | Assign(_)
        )
    }

    /// The array that this one is an update of.
    pub(super) fn base(&self) -> Option<&DagView> {
        match &self.op {
            DagOp::Piecewise(regions) => self.inputs.get(regions.len()),
            DagOp::Primitive(primitive) => primitive.base().map(|base| &self.inputs[base]),
            _ => None,
        }
    }

    /// The inputs that it can only read from memory.
    pub(super) fn inputs_in_memory(&self) -> &[DagView] {
        use Primitive::{Call, Gather, GatherAlong, Gradient, Matmul, SparseMatmul, Window};
        match self.op {
            DagOp::Primitive(Gradient { .. } | Matmul | Call { .. } | Window(_)) => &self.inputs,
            DagOp::Primitive(SparseMatmul(_)) => &self.inputs,
            DagOp::Primitive(Gather { .. } | GatherAlong { .. }) => &self.inputs[..1],
            _ => &[],
        }
    }

    /// Whether it is an assign to a region of this form.
    pub(super) fn assigns(&self, form: Form) -> bool {
        self.base().is_some() && self.is_made_of(form)
    }

    /// Whether it is piecewise, and all its regions have this form.
    pub(super) fn is_made_of(&self, form: Form) -> bool {
        let has_form = |region: &Region| region.form(&self.layout.shape) == form;
        matches!(&self.op, DagOp::Piecewise(regions) if regions.iter().all(has_form))
    }

    /// The view that walks the node's memory in order.
    pub(super) fn in_order(&self) -> Layout {
        Layout::row_major(self.layout.in_memory_order().shape)
    }
}

impl DagView {
    pub(super) fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }
}
