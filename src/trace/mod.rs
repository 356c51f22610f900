//! The history that tracked arrays keep, so that they can be differentiated.
//!
//! A trace stands for a whole node, and every view of that node shares it. So views record
//! nothing: an operand's layout says which of the node's elements it used.

mod needs;

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use needs::Needs;

use crate::{
    device::Device,
    dtype::DType,
    graph::{Node, Primitive, View},
    layout::Layout,
    origin::Origin,
};

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// How one node came to be. Unlike the node, it remembers that after evaluation.
pub(crate) struct Trace {
    /// Greater than the id of every operand's trace.
    pub id: u64,
    pub dtype: DType,
    pub device: Device,
    /// The node's layout.
    pub layout: Layout,
    pub origin: Origin,
    pub cause: Cause,
    pub operands: Vec<Operand>,
    /// The node, if the derivative needs its values.
    pub result: Option<Arc<Node>>,
}

pub(crate) enum Cause {
    /// `require_grad`.
    Leaf,
    /// A copy of the one operand from another device.
    Transfer,
    /// A copy of a small view of the one operand, which stands in for that view.
    Sliver,
    Primitive(Primitive),
    /// The derivative of an elementwise primitive by its first operand.
    Slope(Primitive),
    /// The product of a sparse matrix with this pattern, whose values are the first operand, and the second.
    SparseMatmul(Arc<dyn Any + Send + Sync>),
    /// A call of a checkpoint's function, with whatever `autodiff` needs to call it again. This *joint* trace
    /// has the inputs for its operands, and stands for no node of its own.
    Checkpoint(Arc<dyn Any + Send + Sync>),
    /// An output of the checkpoint that is the one operand.
    Output,
}

pub(crate) struct Operand {
    pub layout: Layout,
    /// `None` if it is not tracked.
    pub trace: Option<Arc<Trace>>,
    /// Its node, if a derivative needs its values.
    pub node: Option<Arc<Node>>,
}

impl Trace {
    /// The trace of `node`, unless it is of a dtype that has no derivatives.
    pub(crate) fn new<'a>(
        node: &Arc<Node>,
        cause: Cause,
        inputs: impl Iterator<Item = (&'a View, Option<&'a Arc<Self>>)> + Clone,
    ) -> Option<Arc<Self>> {
        if node.dtype != node.dtype.inexact() {
            return None;
        }
        let tracked = inputs.clone().enumerate().filter(|(_, (_, trace))| trace.is_some());
        let needs = match &cause {
            Cause::Primitive(primitive) => {
                Needs::of(primitive, tracked.map(|(position, _)| position))
            }
            Cause::SparseMatmul(_) => {
                Needs::of(&Primitive::Matmul, tracked.map(|(position, _)| position))
            }
            Cause::Slope(_) => needs::OF_SLOPE,
            Cause::Leaf | Cause::Transfer | Cause::Sliver => needs::NOTHING,
            Cause::Checkpoint(_) | Cause::Output => unreachable!("`of_checkpoint` makes these"),
        };
        let save = |node: &Arc<Node>| {
            node.note_saved();
            node.clone()
        };
        let operand = |(position, (view, trace)): (usize, (&View, Option<&Arc<Self>>))| Operand {
            layout: *view.layout(),
            trace: trace.cloned(),
            node: needs.input(position).then(|| save(&view.node)),
        };
        Some(Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            dtype: node.dtype,
            device: node.device.clone(),
            layout: *node.layout,
            origin: node.origin,
            cause,
            operands: inputs.enumerate().map(operand).collect(),
            result: needs.result().then(|| save(node)),
        }))
    }

    /// The traces that take the place of `results`, which a checkpoint's function made from `operands`.
    pub(crate) fn of_checkpoint(
        checkpoint: Arc<dyn Any + Send + Sync>,
        operands: impl Iterator<Item = Operand>,
        results: &[Arc<Self>],
    ) -> Vec<Arc<Self>> {
        let Some(first) = results.first() else { return Vec::new() };
        let like = |model: &Self, id, cause, operands| {
            let &Self { dtype, layout, origin, .. } = model;
            let device = model.device.clone();
            Arc::new(Self { id, dtype, device, layout, origin, cause, operands, result: None })
        };
        let id = NEXT_ID.fetch_add(1 + results.len() as u64, Relaxed);
        let joint = like(first, id, Cause::Checkpoint(checkpoint), operands.collect());
        let output = |(position, result): (usize, &Arc<Self>)| {
            let operand = Operand { layout: joint.layout, trace: Some(joint.clone()), node: None };
            like(result, joint.output_id(position), Cause::Output, vec![operand])
        };
        results.iter().enumerate().map(output).collect()
    }

    /// The least id that a trace made from now on can have.
    pub(crate) fn next_id() -> u64 {
        NEXT_ID.load(Relaxed)
    }

    /// The traces of the operands that are tracked.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<Self>> {
        self.operands.iter().filter_map(|operand| operand.trace.as_ref())
    }

    /// The joint trace of the checkpoint, if this is one's output.
    pub(crate) fn checkpoint(&self) -> Option<&Arc<Self>> {
        self.sources().next().filter(|_| matches!(self.cause, Cause::Output))
    }

    /// The ids of a checkpoint's outputs follow that of its joint trace, with none between.
    pub(crate) fn output_id(&self, position: usize) -> u64 {
        self.id + 1 + position as u64
    }

    fn release_operands(&mut self, list: &mut Vec<Arc<Self>>) {
        list.extend(self.operands.drain(..).filter_map(|operand| operand.trace));
    }
}

/// Unlinks the history with a work list, as a recursive drop would overflow on a long chain.
impl Drop for Trace {
    fn drop(&mut self) {
        let mut earlier = Vec::new();
        self.release_operands(&mut earlier);
        while let Some(trace) = earlier.pop() {
            if let Some(mut last_handle) = Arc::into_inner(trace) {
                last_handle.release_operands(&mut earlier);
            }
        }
    }
}
