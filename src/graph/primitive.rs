//! The operations that nodes are made of. Everything else is composed from these.

use std::sync::Arc;

use smallvec::SmallVec;

use super::View;
use crate::{
    dtype::Scalar,
    error::Error,
    kernel::{BinaryOp, Edge, ReduceOp, ScatterOp, Sort, UnaryOp},
    layout::Layout,
};

/// How a node's elements are computed.
pub(crate) struct Op {
    pub primitive: Primitive,
    pub inputs: SmallVec<[View; 2]>,
}

impl Op {
    /// The array that the result starts as, if this only updates one.
    pub(crate) fn base(&self) -> Option<&View> {
        match self.primitive {
            Primitive::Assign(_) => self.inputs.first(),
            Primitive::Scatter(_) => self.inputs.get(3),
            _ => None,
        }
    }

    /// How many operations this counts as. Each piece of an assembly is a launch of its own.
    pub(super) fn steps(&self) -> usize {
        match &self.primitive {
            Primitive::Assemble(parts) => parts.len(),
            primitive => usize::from(!primitive.is_source()),
        }
    }

    pub(super) fn follows_updates(&self) -> bool {
        self.base().is_some_and(|base| base.node.readers.is_some())
            || (self.inputs.iter())
                .any(|input| input.node.follows_updates && input.node.buffer().is_none())
    }

    pub(super) fn generation(&self) -> usize {
        let latest = self.inputs.iter().map(|input| input.node.generation).max().unwrap_or(0);
        latest + usize::from(matches!(self.primitive, Primitive::Window(_)))
    }

    pub(super) fn follows_gradient(&self) -> bool {
        let carries_one = |input: &View| {
            input.node.follows_gradient && input.node.buffer().is_none() && input.covers_node()
        };
        match self.primitive {
            Primitive::Gradient { .. } => true,
            Primitive::Copy | Primitive::Unary(_) | Primitive::Binary(_) | Primitive::Select => {
                self.inputs.iter().any(carries_one)
            }
            _ => false,
        }
    }
}

/// Unless a variant says otherwise, its inputs have the node's shape.
#[derive(Clone)]
pub(crate) enum Primitive {
    /// An array that could not be made. Whatever needs it gets the error.
    Failed(Box<Error>),
    /// A program's parameter, which has a name and a shape but no values.
    Parameter(Arc<str>),
    /// One value everywhere.
    Constant(Scalar),
    /// Each element's own offset.
    Iota,
    /// The input, converted to the node's dtype and laid out as the node is.
    Copy,
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Inputs: the condition, the value where it holds, the value elsewhere.
    Select,
    /// One half of a block of random bits. The inputs are those of [`Instr::Philox`](crate::kernel::Instr).
    Philox(u8),
    /// The input, shifted along the edges' axes and continued past its ends. Only along those
    /// axes may the node's shape differ from the input's.
    Window(Vec<Edge>),
    /// Inputs: the source, and integer indices whose shape takes the place of `axis`.
    Gather {
        axis: usize,
    },
    /// Inputs: the source, and integer indices of the same rank. Along `axis` the node has the
    /// indices' length, and along the others both broadcast to it.
    GatherAlong {
        axis: usize,
    },
    /// The axis has a length of at least 2.
    Gradient {
        axis: usize,
    },
    /// The node keeps the reduced axes, with length 1, and the input's stride order.
    Reduce {
        op: ReduceOp,
        axes: AxisSet,
    },
    /// Inputs: `[batches.., m, k]` and `[batches.., k, n]`. The node is row-major.
    Matmul,
    /// Each input fills the part of the node at the same position in this list.
    Assemble(Vec<Layout>),
    /// Inputs: a whole node with this one's layout, and the values that replace this part of it.
    Assign(Box<Layout>),
    /// The input and the row-major node are `[outer, len, inner]`.
    Scan(ReduceOp),
    /// The input and the row-major node are `[outer, len, inner]`.
    Sort(Sort),
    /// Inputs: `[outer, count, inner]` values; `count` indices as `I32` or `I64`; and, unless the op
    /// is `Place`, the indices as they were given and a whole node laid out as this one is:
    /// row-major `[outer, n, inner]`.
    Scatter(ScatterOp),
}

impl Primitive {
    /// Whether any view of the result can be computed from nothing, at no cost worth storing.
    pub(crate) fn is_source(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Iota)
    }

    /// Whether the result takes new memory even when it is only a step on the way: it fuses into
    /// no user, or only one of its kind does.
    pub(crate) fn is_temporary(&self) -> bool {
        use Primitive::{Assemble, Gradient, Matmul, Reduce, Scan, Sort};
        matches!(self, Gradient { .. } | Matmul | Reduce { .. } | Scan(_) | Sort(_) | Assemble(_))
    }
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AxisSet(u8);

impl AxisSet {
    pub(crate) fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}
