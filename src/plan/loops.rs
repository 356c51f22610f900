//! Over which positions a root's loops run, and what they read there.

use std::{cmp::Reverse, ops::Range};

use smallvec::SmallVec;

use super::{
    dag::{Dag, DagNode, DagOp, DagView, Id},
    push_down::{Need, without_conjugate},
    region::Region,
};
use crate::{
    graph::{AxisSet, Call, Primitive},
    kernel::LINE_AXIS,
    layout::{Layout, PerAxis},
};

/// A part of a root, and the view that has its values. Both walk the root's memory in order.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub part: Layout,
    pub values: DagView,
}

/// The pieces of a root that has no skeleton, before any is split.
pub(super) fn first_pieces(dag: &Dag, id: Id) -> Vec<Piece> {
    let node = &dag.nodes[id];
    let own_piece = |part| Piece { part, values: DagView { node: id, layout: part } };
    match (&node.op, node.unrolled_axis) {
        _ if node.needs_own_loop() || node.layout.is_empty() => Vec::new(),
        (DagOp::Piecewise(regions), _) if node.base().is_none() => {
            let piece = |(region, values): (&Region, &DagView)| {
                let part = region.slice_of(&node.layout);
                let order = part_order(&part);
                let values = values.with_layout(region.slice_of(&values.layout).select(order));
                Piece { part: part.select(order), values }
            };
            regions.iter().zip(&node.inputs).map(piece).collect()
        }
        (_, Some(axis)) => {
            let slices =
                (0..node.layout.shape[axis]).map(|at| node.layout.narrowed(axis, at, 1, 1));
            slices.map(|slice| own_piece(slice.select(part_order(&slice)))).collect()
        }
        _ => vec![own_piece(node.in_order())],
    }
}

/// What the loop around a node reads, if it [has one](DagNode::needs_own_loop). Values have the loop's shape.
pub(super) fn skeleton_inputs(dag: &Dag, id: Id) -> SmallVec<[(DagView, Need); 3]> {
    let DagNode { op: DagOp::Primitive(primitive), inputs, layout, .. } = &dag.nodes[id] else {
        unreachable!("only primitives have skeletons")
    };
    let value = |input: DagView, layout| (input.with_layout(layout), Need::Value);
    let mut needs: SmallVec<[(DagView, Need); 3]> = match *primitive {
        Primitive::Reduce { axes, .. } => {
            [value(inputs[0], fold_order(&inputs[0].layout, axes).0)].into_iter().collect()
        }
        Primitive::Scan(_) => [(inputs[0], Need::Value)].into_iter().collect(),
        Primitive::Transform { .. } => {
            [value(inputs[0], inputs[0].layout.select(part_order(layout)))].into_iter().collect()
        }
        Primitive::Assign(ref part) => {
            [value(inputs[1], inputs[1].layout.select(part_order(part)))].into_iter().collect()
        }
        Primitive::Scatter(_) => {
            let (values, indices) = (inputs[0], inputs[1]);
            let mut along = Layout::constant(values.layout.shape);
            (along.offset, along.strides[LINE_AXIS]) =
                (indices.layout.offset, indices.layout.strides[0]);
            [(values, Need::Value), value(indices, along)].into_iter().collect()
        }
        Primitive::Matmul => {
            inputs.iter().map(|&factor| (without_conjugate(dag, factor).0, Need::Strides)).collect()
        }
        Primitive::SparseMatmul(_) => inputs.iter().map(|&input| (input, Need::Strides)).collect(),
        Primitive::Call { call: Call::Linalg(linalg), .. } if linalg.on_host => {
            inputs.iter().map(|&input| (input, Need::Strides)).collect()
        }
        _ => inputs.iter().map(|&input| (input, Need::Memory)).collect(),
    };
    needs.retain(|(view, _)| !view.layout.is_empty());
    needs
}

/// `input` in its stride order with the reduced axes side by side, and where those then are.
pub(super) fn fold_order(input: &Layout, reduced: AxisSet) -> (Layout, Range<usize>) {
    let is_long = |axis: &usize| input.shape[*axis] != 1;
    let order: PerAxis<usize> = input.stride_order().into_iter().rev().filter(is_long).collect();
    let split = order.iter().rposition(|&axis| reduced.contains(axis)).map_or(0, |last| last + 1);
    let (folded, outer): (PerAxis<usize>, PerAxis<usize>) =
        order[..split].iter().copied().partition(|&axis| reduced.contains(axis));
    let layout = input.select(outer.iter().chain(&folded).chain(&order[split..]).copied());
    (layout, outer.len()..outer.len() + folded.len())
}

/// The long axes of `part`, in the order in which it lies in memory.
pub(super) fn part_order(part: &Layout) -> PerAxis<usize> {
    let mut order: PerAxis<usize> =
        (0..part.rank()).filter(|&axis| part.shape[axis] != 1).collect();
    order.sort_by_key(|&axis| Reverse(part.strides[axis].abs()));
    order
}
