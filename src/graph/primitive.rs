//! The operations that nodes are made of. Everything else is composed from these.

use std::sync::Arc;

use crate::{
    dtype::Scalar,
    kernel::{
        BinaryOp, Edge, FilterKind, Fourier, LINE_AXIS, Linalg, Pieces, ReduceOp, ScatterOp,
        Search, Selection, UnaryOp,
    },
    layout::Layout,
};

/// Unless a variant says otherwise, its inputs have the node's shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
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
    Window(Arc<[Edge]>),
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
    /// Inputs: `[batches.., m, k]` and `[batches.., k, n]`, of one dtype. The node is row-major. It has
    /// that dtype too, or `F32` for a product of halves that is not to be rounded.
    Matmul,
    /// Inputs: those that [`SparseInput`](crate::kernel::SparseInput) lists, with any strides. The dense factor is a
    /// vector or a matrix, and the row-major node has its rank.
    SparseMatmul(Pieces),
    /// Each input fills the part of the node at the same position in this list.
    Assemble(Arc<[Layout]>),
    /// Inputs: a whole node with this one's layout, and the values that replace this part of it.
    Assign(Arc<Layout>),
    /// The input and the row-major node are `[outer, len, inner]`.
    Scan(ReduceOp),
    /// The longer of the input's axis and the node's has the points, at least 2 of them. The node is dense in the
    /// input's stride order.
    Transform {
        fourier: Fourier,
        axis: usize,
    },
    /// One of the outputs of a call. Its other outputs are nodes with the same inputs.
    Call {
        call: Call,
        output: u8,
    },
    /// Inputs: `[outer, count, inner]` values; `count` indices as `I32` or `I64`; and, unless the op
    /// is `Place`, the indices as they were given and a whole node laid out as this one is:
    /// row-major `[outer, n, inner]`.
    Scatter(ScatterOp),
    /// A scatter that adds, in which a negative index is out of range.
    Bincount,
}

/// An operation that has a kernel of its own, reads its inputs from memory, and may have several outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Call {
    /// Of an `[outer, len, inner]` input: the sorted lines, and where each value came from. Both are
    /// row-major.
    Sort,
    /// Of `[1, len, 1]` values and a sorted vector of their dtype that is not empty: the place of each value.
    Search(Search),
    /// Of an `[outer, len, inner]` input: row-major `[outer, count, inner]` positions.
    Selection(Selection),
    /// The inputs and the row-major output are those of a [`Filter`](crate::kernel::Filter), and none is empty.
    Filter(FilterKind),
    /// The inputs and the outputs are those of [`Linalg`], and none is empty.
    Linalg(Linalg),
}

impl Call {
    pub(crate) const SORTED_VALUES: u8 = 0;
    pub(crate) const SORTED_POSITIONS: u8 = 1;
}

impl Primitive {
    /// Which input the result starts as, if this only updates one.
    pub(crate) fn base(&self) -> Option<usize> {
        match self {
            Self::Assign(_) => Some(0),
            Self::Scatter(ScatterOp::Replace | ScatterOp::Add) | Self::Bincount => Some(3),
            _ => None,
        }
    }

    /// The indices that must be in range, if there are any.
    pub(crate) fn indexing(&self) -> Option<Indexing> {
        let (name, indices, source, axis) = match *self {
            Self::Gather { axis } => ("gather", 1, 0, axis),
            Self::GatherAlong { axis } => ("take_along_axis", 1, 0, axis),
            Self::Scatter(ScatterOp::Replace) => ("scatter", 2, 3, LINE_AXIS),
            Self::Scatter(ScatterOp::Add) => ("scatter_add", 2, 3, LINE_AXIS),
            Self::Bincount => ("bincount", 2, 3, LINE_AXIS),
            _ => return None,
        };
        Some(Indexing { name, indices, source, axis, wraps: !matches!(self, Self::Bincount) })
    }
}

/// One input of a primitive holds indices into an axis of another.
pub(crate) struct Indexing {
    /// The operation, as an error names it.
    pub name: &'static str,
    pub indices: usize,
    pub source: usize,
    pub axis: usize,
    /// Whether a negative index counts from the end.
    pub wraps: bool,
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
