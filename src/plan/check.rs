//! Checks an index array whole, before any kernel follows it.

use std::sync::Arc;

use super::evaluate;
use crate::{
    device::Buffer,
    dtype::Scalar,
    error::{Error, Result},
    graph::{Bounds, Node, Op, Primitive, View},
    kernel::{BinaryOp, LINE_AXIS, ReduceOp, ScatterOp, UnaryOp},
    layout::Layout,
};

/// The claim that every one of `indices` is in `-len..len`.
pub(super) struct IndexCheck {
    pub op: &'static str,
    pub indices: View,
    pub len: usize,
}

impl IndexCheck {
    /// The check that `op` needs, unless the bounds kept on its indices already settle it.
    pub(super) fn of(op: &Op) -> Option<Self> {
        let (name, indices, source, axis) = match op.primitive {
            Primitive::Gather { axis } => ("gather", 1, 0, axis),
            Primitive::GatherAlong { axis } => ("take_along_axis", 1, 0, axis),
            Primitive::Scatter(ScatterOp::Replace) => ("scatter", 2, 3, LINE_AXIS),
            Primitive::Scatter(ScatterOp::Add) => ("scatter_add", 2, 3, LINE_AXIS),
            _ => return None,
        };
        let check = Self {
            op: name,
            indices: op.inputs[indices].clone(),
            len: op.inputs[source].layout().shape[axis],
        };
        (!check.is_known_to_hold()).then_some(check)
    }

    fn is_known_to_hold(&self) -> bool {
        self.indices.layout().is_empty()
            || Bounds::of_indices(self.len).contains(self.indices.node.bounds())
    }

    /// The indices must be evaluated by now.
    pub(super) fn run(self) -> Result<()> {
        if self.is_known_to_hold() {
            return Ok(());
        }
        self.judge(&evaluated(self.reach())?)
    }

    /// A lazy scalar that is below `len` exactly if the claim holds.
    pub(super) fn reach(&self) -> Arc<Node> {
        if self.indices.dtype().is_unsigned() {
            return greatest(&self.indices);
        }
        // `!i` is `-i - 1`, so one reduction finds how far the indices reach in both directions.
        let mirrored = elementwise(Primitive::Unary(UnaryOp::Not), &[&self.indices]);
        greatest(&elementwise(Primitive::Binary(BinaryOp::Maximum), &[&self.indices, &mirrored]))
    }

    /// Decides, given the value of [`reach`](Self::reach).
    pub(super) fn judge(&self, reach: &Buffer) -> Result<()> {
        let reach = self.read(reach)?;
        if self.indices.covers_node() {
            self.indices.node.narrow_bounds(Bounds { low: !reach, high: reach });
        }
        if reach < self.len as i128 {
            return Ok(());
        }
        let is_too_high = self.read(&evaluated(greatest(&self.indices))?)? == reach;
        Err(Error::Index {
            op: self.op,
            index: if is_too_high { reach } else { !reach },
            len: self.len,
        })
    }

    fn read(&self, scalar: &Buffer) -> Result<i128> {
        let dtype = self.indices.dtype();
        let element = &mut [0; 8][..dtype.size()];
        scalar.read(0, element)?;
        Ok(Scalar::from_bytes(dtype, element).to_integer().expect("indices are integers"))
    }
}

fn evaluated(node: Arc<Node>) -> Result<Buffer> {
    evaluate([&node])?;
    Ok(node.buffer().expect("it has just been evaluated").clone())
}

fn elementwise(primitive: Primitive, inputs: &[&View]) -> View {
    like(inputs[0], inputs[0].layout().compacted(), primitive, inputs)
}

fn greatest(values: &View) -> Arc<Node> {
    let axes = 0..values.layout().rank();
    let single = Layout::row_major(axes.clone().map(|_| 1).collect());
    like(values, single, Primitive::Reduce { op: ReduceOp::Max, axes: axes.collect() }, &[values])
        .node
}

/// A new node with the dtype and device of `model`.
fn like(model: &View, layout: Layout, primitive: Primitive, inputs: &[&View]) -> View {
    let op = Op { primitive, inputs: inputs.iter().map(|&input| input.clone()).collect() };
    View::whole(Node::lazy(model.dtype(), model.node.device.clone(), layout, op))
}
