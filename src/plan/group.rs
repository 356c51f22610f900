//! A kernel in the making.

use std::{ops::Range, sync::Arc};

use smallvec::SmallVec;

use super::check::IndexCheck;
use crate::{
    device::Device,
    dtype::DType,
    graph::{Node, Origin, View},
    kernel::{Access, BinaryOp, Edge, Extent, MAX_WORDS, ReduceOp, ScatterOp, Skeleton, UnaryOp},
    layout::{Layout, Shape},
};

/// The most operations in one kernel, which bounds its compile time.
const MAX_OPERATIONS: usize = 256;
/// The most operations after a matrix product, whose registers are mostly taken.
const MAX_MATMUL_TAIL: usize = 16;
/// The most arrays that one kernel writes.
const MAX_OUTPUTS: usize = 8;

/// A position in [`Group::uses`].
pub(super) type UseId = usize;

/// Nodes that one launch computes. It grows from its outputs towards its inputs.
pub(super) struct Group {
    pub device: Device,
    /// The iteration space, slowest axis first. The outputs are row-major over it.
    pub shape: Shape,
    /// A group reads only what groups of a higher level write. Level 0 has no reader.
    pub level: usize,
    /// The group for which it was opened, if any.
    pub reader: Option<usize>,
    pub head: Head,
    pub uses: Vec<Use>,
    /// The uses that are computed here, each after all of its users.
    pub members: Vec<(UseId, Work)>,
    /// Each node to store, with the use that gives its values.
    pub outputs: SmallVec<[(Arc<Node>, UseId); 2]>,
    /// The array that the output starts as, if the group only updates it.
    pub base: Option<UseId>,
    pub checks: Vec<IndexCheck>,
    /// An upper bound on the kernel's parameters.
    pub words: usize,
}

/// One view of one node that a group needs. Unless it becomes a member, it is loaded.
pub(super) struct Use {
    /// Has the group's shape, except for a factor of a product.
    pub view: View,
    pub need: Need,
    /// Whether a user of it is being computed for the first time.
    pub has_new_user: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// The value at each position, computed here or loaded.
    Value,
    /// The node in memory.
    Memory,
    /// A constant or an iota, which is always computed in place.
    Source,
}

/// The part of a group that decides its skeleton.
pub(super) enum Head {
    None,
    Gradient {
        source: UseId,
        axes: SmallVec<[usize; 2]>,
    },
    Reduce {
        op: ReduceOp,
        axes: Range<usize>,
    },
    Matmul(Box<Product>),
    /// A map that stores through this layout, into part of its output.
    Part(Box<Layout>),
    /// A scan or a sort.
    Lines(Skeleton),
    Scatter {
        op: ScatterOp,
        indices: UseId,
    },
}

impl Head {
    /// Whether the group's values are its outputs' own, position by position.
    pub(super) fn stores_values(&self) -> bool {
        matches!(self, Self::None | Self::Gradient { .. } | Self::Matmul(_))
    }
}

pub(super) struct Product {
    /// `[batches.., m, n]`: the group's shape, with `m` and `n` kept even if they are 1.
    pub shape: Shape,
    pub dtype: DType,
    /// Each factor, with its contracted axis and whether it is conjugated.
    pub factors: [(UseId, Extent, bool); 2],
}

/// How a member is computed from other uses.
pub(super) enum Work {
    Zero,
    Cast(UseId),
    Unary(UnaryOp, UseId),
    Binary(BinaryOp, UseId, UseId),
    Select(UseId, UseId, UseId),
    Philox(u8, [UseId; 3]),
    Window(UseId, Vec<Edge>),
    Gather { source: UseId, axis: Extent, index: UseId },
    Head(usize),
}

impl Group {
    pub(super) fn new(device: Device, shape: Shape, level: usize, head: Head) -> Self {
        let (uses, members) = (Vec::with_capacity(8), Vec::with_capacity(8));
        Self {
            device,
            shape,
            level,
            reader: None,
            head,
            uses,
            members,
            outputs: SmallVec::new(),
            base: None,
            checks: Vec::new(),
            words: 0,
        }
    }

    /// Whether there is nothing to compute. Such a group is still walked, for its index checks.
    pub(super) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Finds or adds the use of `view`.
    pub(super) fn use_of(&mut self, view: View, need: Need, has_new_user: bool) -> UseId {
        let is_source = view.node.is_lazy_source();
        let need = if need == Need::Value && is_source { Need::Source } else { need };
        let known = self.find(&view, need);
        // A value is shared by its users, but each user of memory makes an access of its own.
        if known.is_none() || need == Need::Memory {
            self.words += match (need, view.node.origin) {
                (Need::Source, Origin::Constant(scalar)) => scalar.dtype().size().div_ceil(8),
                _ => Access::WORDS,
            };
        }
        let id = known.unwrap_or_else(|| {
            self.uses.push(Use { view, need, has_new_user });
            self.uses.len() - 1
        });
        self.uses[id].has_new_user |= has_new_user;
        id
    }

    pub(super) fn find(&self, view: &View, need: Need) -> Option<UseId> {
        self.uses.iter().position(|known| known.view == *view && known.need == need)
    }

    /// Whether one more member fits, if it needs `words` more parameter words.
    pub(super) fn has_room(&self, words: usize) -> bool {
        let fits = self.words + words <= MAX_WORDS && self.members.len() < MAX_OPERATIONS;
        fits && (!matches!(self.head, Head::Matmul(_)) || self.is_short_tail())
    }

    pub(super) fn is_short_tail(&self) -> bool {
        self.members.len() <= MAX_MATMUL_TAIL
    }

    /// Whether storing the values of `view` at each position would fill its node exactly.
    pub(super) fn can_store(&self, view: &View) -> bool {
        let fills = *view.layout() == Layout::row_major(self.shape)
            && view.layout().len() == view.node.layout.len();
        fills && self.outputs.len() < MAX_OUTPUTS && self.head.stores_values()
    }
}
