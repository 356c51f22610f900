//! The history that tracked arrays keep, so that they can be differentiated.
//!
//! A trace stands for a whole node, and every view of that node shares it. So views record
//! nothing: an operand's layout says which of the node's elements it used.

mod needs;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

pub(crate) use needs::Needs;

use crate::{
    device::Device,
    dtype::DType,
    graph::{Node, Primitive, View},
    kernel::UnaryOp,
    layout::Layout,
};

/// How many elementwise steps, such as a cast and a bias, are searched back for a matrix product.
const MAX_PRODUCT_TAIL: usize = 4;

/// How one node came to be. Unlike the node, it remembers that after evaluation.
pub(crate) struct Trace {
    /// Greater than the id of every operand's trace.
    pub id: u64,
    pub dtype: DType,
    pub device: Device,
    /// The node's layout.
    pub layout: Layout,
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
    Primitive(Primitive),
    /// The derivative of an elementwise primitive by its first operand.
    Slope(Primitive),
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
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        if node.dtype != node.dtype.inexact() {
            return None;
        }
        let tracked = inputs.clone().enumerate().filter(|(_, (_, trace))| trace.is_some());
        let needs = match &cause {
            Cause::Primitive(primitive) => {
                Needs::of(primitive, tracked.map(|(position, _)| position))
            }
            Cause::Slope(_) => needs::OF_SLOPE,
            Cause::Leaf | Cause::Transfer => needs::NOTHING,
        };
        if let Cause::Primitive(Primitive::Unary(UnaryOp::Tanh | UnaryOp::Sigmoid)) = cause {
            // An activation usually follows a layer's product, which is too costly to repeat.
            let inputs = inputs.clone().filter(|(view, _)| ends_a_product(view, MAX_PRODUCT_TAIL));
            inputs.for_each(|(view, _)| view.node.store_when_computed());
        }
        let save = |node: &Arc<Node>| {
            node.expect_derivative();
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
            layout: node.layout,
            cause,
            operands: inputs.enumerate().map(operand).collect(),
            result: needs.result().then(|| save(node)),
        }))
    }

    fn release_operands(&mut self, list: &mut Vec<Arc<Self>>) {
        list.extend(self.operands.drain(..).filter_map(|operand| operand.trace));
    }
}

/// Whether `view` is all of a lazy matrix product, or follows one by at most `steps` elementwise steps.
fn ends_a_product(view: &View, steps: usize) -> bool {
    let op = view.node.lock_op();
    op.as_ref().filter(|_| view.covers_node()).is_some_and(|op| match op.primitive {
        Primitive::Matmul => true,
        Primitive::Copy | Primitive::Unary(_) | Primitive::Binary(_) if steps > 0 => {
            op.inputs.iter().any(|input| ends_a_product(input, steps - 1))
        }
        _ => false,
    })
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
