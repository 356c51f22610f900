//! Lazy nodes over a small closed set of primitives.
//!
//! A [`Node`] is a dense array that is either evaluated or described by an [`Op`]. Everything that
//! refers to one does so through a [`View`]. No walk or drop of a graph recurses.

mod bounds;
mod burden;
mod node;
mod primitive;
mod survey;

use std::sync::Arc;

pub(crate) use bounds::Bounds;
pub(crate) use burden::Burden;
pub(crate) use node::{Node, Origin};
pub(crate) use primitive::{AxisSet, Op, Primitive};
pub(crate) use survey::Survey;

use crate::{dtype::DType, layout::Layout};

/// A strided window on a node. The layout counts in the node's own dense memory.
#[derive(Clone)]
pub(crate) struct View {
    pub node: Arc<Node>,
    pub layout: Layout,
}

impl View {
    pub(crate) fn whole(node: Arc<Node>) -> Self {
        Self { layout: node.layout, node }
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { node: self.node.clone(), layout }
    }

    pub(crate) fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Whether this shows each of the node's elements exactly once, with no axis reversed.
    pub(crate) fn covers_node(&self) -> bool {
        self.layout.len() == self.node.layout.len() && self.layout.in_memory_order().is_row_major()
    }
}
