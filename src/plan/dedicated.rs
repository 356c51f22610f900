//! Groups for the primitives that never fuse into their users, since their kernels do not run over
//! the positions of their results.

use std::{cmp::Reverse, sync::Arc};

use super::{
    check::IndexCheck,
    group::{Group, Head, Need},
};
use crate::{
    graph::{AxisSet, Node, Op, Origin, Primitive, View},
    kernel::{Access, LINE_AXIS, ReduceOp, ScatterOp, Skeleton},
    layout::{Layout, PerAxis},
};

/// The groups that store `node`, if its primitive is one of those.
pub(super) fn groups(node: &Arc<Node>, op: &Op, level: usize) -> Option<Vec<Group>> {
    let (open, inputs) = (Opener { node, level }, &op.inputs);
    let group = match op.primitive {
        Primitive::Reduce { op, axes } => open.reduce(op, &inputs[0], axes),
        Primitive::Scan(op) => {
            open.group(Head::Lines(Skeleton::Scan(op)), inputs[0].clone(), Need::Memory)
        }
        Primitive::Sort(sort) => {
            open.group(Head::Lines(Skeleton::Sort(sort)), inputs[0].clone(), Need::Memory)
        }
        Primitive::Scatter(scatter) => open.scatter(scatter, op),
        Primitive::Assign(ref part) => open.assign(part, &inputs[0], &inputs[1]),
        Primitive::Assemble(ref parts) => {
            return Some(
                parts
                    .iter()
                    .zip(inputs)
                    .map(|(part, values)| open.part(part, values, Need::Value))
                    .collect(),
            );
        }
        _ => return None,
    };
    Some(vec![group])
}

struct Opener<'a> {
    node: &'a Arc<Node>,
    level: usize,
}

impl Opener<'_> {
    /// A group that walks `values`, and hands them to its head.
    fn group(&self, head: Head, values: View, need: Need) -> Group {
        let mut group =
            Group::new(self.node.device.clone(), values.layout().shape, self.level, head);
        let id = group.use_of(values, need, true);
        group.words += Access::WORDS;
        group.outputs.push((self.node.clone(), id));
        group
    }

    /// Walks `input` in its stride order, with the reduced axes side by side.
    fn reduce(&self, op: ReduceOp, input: &View, reduced: AxisSet) -> Group {
        let is_long = |axis: &usize| input.layout().shape[*axis] != 1;
        let order: PerAxis<usize> =
            input.layout().stride_order().into_iter().rev().filter(is_long).collect();
        let split =
            order.iter().rposition(|&axis| reduced.contains(axis)).map_or(0, |last| last + 1);
        let (folded, outer): (PerAxis<usize>, PerAxis<usize>) =
            order[..split].iter().copied().partition(|&axis| reduced.contains(axis));
        let mut layout =
            input.layout().select(outer.iter().chain(&folded).chain(&order[split..]).copied());
        if folded.is_empty() {
            layout = layout.unsqueezed(0);
            layout.strides[0] = 0;
        }
        let axes = outer.len()..outer.len() + folded.len().max(1);
        self.group(Head::Reduce { op, axes }, input.with_layout(layout), Need::Value)
    }

    /// Walks `values` in the order in which `part` lies in memory.
    fn part(&self, part: &Layout, values: &View, need: Need) -> Group {
        let mut order: PerAxis<usize> =
            (0..part.rank()).filter(|&axis| part.shape[axis] != 1).collect();
        order.sort_by_key(|&axis| Reverse(part.strides[axis].abs()));
        self.group(
            Head::Part(Box::new(part.select(order))),
            values.with_layout(values.layout().select(order)),
            need,
        )
    }

    fn assign(&self, part: &Layout, base: &View, values: &View) -> Group {
        // Computed values may read the base. Once they are stored, it is free to be updated in place.
        let need = if values.node.origin == Origin::Other { Need::Memory } else { Need::Value };
        let mut group = self.part(part, values, need);
        group.base = Some(group.use_of(base.clone(), Need::Memory, true));
        group
    }

    fn scatter(&self, scatter: ScatterOp, op: &Op) -> Group {
        let (values, indices) = (&op.inputs[0], &op.inputs[1]);
        let mut group = self.group(Head::None, values.clone(), Need::Memory);
        let mut along_lines =
            Layout { offset: indices.layout().offset, ..Layout::constant(group.shape) };
        along_lines.strides[LINE_AXIS] = indices.layout().strides[0];
        let indices = group.use_of(indices.with_layout(along_lines), Need::Memory, true);
        group.head = Head::Scatter { op: scatter, indices };
        group.base = op.inputs.get(3).map(|base| group.use_of(base.clone(), Need::Memory, true));
        if let Some(check) = IndexCheck::of(op) {
            group.use_of(check.indices.clone(), Need::Memory, true);
            group.checks.push(check);
        }
        group
    }
}
