//! The history that tracked arrays keep, so that they can be differentiated.
//!
//! A trace stands for a whole node, and every view of that node shares it. So views record
//! nothing: an operand's layout says which of the node's elements it used.

mod needs;
mod windows;

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use needs::Needs;
pub(crate) use windows::{Hold, Windows};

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
    pub windows: Windows,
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
    /// The joint trace of an operation with a closed-form derivative, which `autodiff` has put here.
    Rule(Arc<dyn Any + Send + Sync>),
    /// An output of the joint trace that is the one operand.
    Output,
}

impl Cause {
    /// What the derivatives by the operands at these positions read.
    fn needs(&self, positions: impl Iterator<Item = usize>) -> Needs {
        match self {
            Self::Primitive(primitive) => Needs::of(primitive, positions),
            Self::SparseMatmul(_) => Needs::of(&Primitive::Matmul, positions),
            Self::Slope(_) => needs::OF_SLOPE,
            Self::Leaf | Self::Transfer | Self::Sliver => needs::NOTHING,
            Self::Checkpoint(_) | Self::Rule(_) | Self::Output => {
                unreachable!("joint traces are made apart")
            }
        }
    }
}

/// What an output of a [rule](Cause::Rule) is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// Eigenvalues or singular values.
    Values,
    /// Their vectors, which open a [window](Windows).
    Vectors,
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
        let tracked = inputs.clone().enumerate().filter_map(|(at, (_, trace))| Some((at, trace?)));
        let needs = cause.needs(tracked.clone().map(|(position, _)| position));
        let windows =
            Windows::after(tracked.map(|(at, trace)| (at, &trace.windows)), |positions| {
                cause.needs(positions.iter().copied()).is_constant_in(positions)
            });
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
            windows,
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
            let (device, windows) = (model.device.clone(), Windows::default());
            Arc::new(Self {
                id,
                dtype,
                device,
                layout,
                origin,
                cause,
                operands,
                result: None,
                windows,
            })
        };
        let id = NEXT_ID.fetch_add(1 + results.len() as u64, Relaxed);
        let joint = like(first, id, Cause::Checkpoint(checkpoint), operands.collect());
        let output = |(position, result): (usize, &Arc<Self>)| {
            like(result, joint.output_id(position), Cause::Output, vec![joint.as_operand()])
        };
        results.iter().enumerate().map(output).collect()
    }

    /// The joint trace of an operation that makes `outputs` from `operands`.
    pub(crate) fn of_rule(
        rule: Arc<dyn Any + Send + Sync>,
        operands: impl Iterator<Item = Operand>,
        outputs: &[(Arc<Node>, Role)],
    ) -> Arc<Self> {
        let (operands, (first, role)) = (Vec::from_iter(operands), &outputs[0]);
        let sources = (operands.iter().enumerate().filter(|_| *role == Role::Plain))
            .filter_map(|(position, operand)| Some((position, &operand.trace.as_ref()?.windows)));
        // As a solve is in its right-hand side. Taking more for linear than is only widens a window.
        let windows = Windows::after(sources, |positions| positions.len() == 1);
        let id = NEXT_ID.fetch_add(1 + outputs.len() as u64, Relaxed);
        Self::like(first, id, Cause::Rule(rule), operands, windows)
    }

    /// The trace of `node`, which is this rule's output at `position`. It has the same id each time.
    pub(crate) fn output(self: &Arc<Self>, position: usize, node: &Node, role: Role) -> Arc<Self> {
        let windows = match role {
            Role::Vectors => Windows::opened_by(self.id),
            Role::Plain | Role::Values => self.windows.clone(),
        };
        Self::like(node, self.output_id(position), Cause::Output, vec![self.as_operand()], windows)
    }

    fn like(
        node: &Node,
        id: u64,
        cause: Cause,
        operands: Vec<Operand>,
        windows: Windows,
    ) -> Arc<Self> {
        let (dtype, device, layout, origin) =
            (node.dtype, node.device.clone(), *node.layout, node.origin);
        Arc::new(Self { id, dtype, device, layout, origin, cause, operands, result: None, windows })
    }

    fn as_operand(self: &Arc<Self>) -> Operand {
        Operand { layout: self.layout, trace: Some(self.clone()), node: None }
    }

    /// The least id that a trace made from now on can have.
    pub(crate) fn next_id() -> u64 {
        NEXT_ID.load(Relaxed)
    }

    /// The traces of the operands that are tracked.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<Self>> {
        self.operands.iter().filter_map(|operand| operand.trace.as_ref())
    }

    /// The joint trace, if this is one's output.
    pub(crate) fn joint(&self) -> Option<&Arc<Self>> {
        self.sources().next().filter(|_| matches!(self.cause, Cause::Output))
    }

    /// The ids of a joint trace's outputs follow its own, with none between.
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
