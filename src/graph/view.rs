//! A node under a layout.

use std::sync::Arc;

use super::Node;
use crate::{dtype::DType, layout::Layout};

/// A strided window on a node. It is two words, since building and planning a graph move many.
#[derive(Clone)]
pub(crate) struct View {
    pub node: Arc<Node>,
    /// `None` exactly when the layout is the node's own.
    pub(super) other_layout: Option<Arc<Layout>>,
}

impl View {
    /// `layout` counts in the node's own dense memory.
    #[inline]
    pub(crate) fn new(node: Arc<Node>, layout: Layout) -> Self {
        Self { other_layout: (layout != *node.layout).then(|| Arc::new(layout)), node }
    }

    #[inline]
    pub(crate) fn whole(node: Arc<Node>) -> Self {
        Self { node, other_layout: None }
    }

    #[inline]
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self::new(self.node.clone(), layout)
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        self.other_layout.as_ref().unwrap_or(&self.node.layout)
    }

    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Whether the layout is the node's own.
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        self.other_layout.is_none()
    }

    /// Whether this shows each of the node's elements exactly once, with no axis reversed.
    pub(crate) fn covers_node(&self) -> bool {
        self.is_whole() || self.layout().covers(&self.node.layout)
    }
}

/// Whether `part` is so small that touching or keeping `whole` for its sake is out of proportion. Both count
/// elements, or both bytes.
pub(crate) fn is_sliver(part: usize, whole: usize) -> bool {
    const RATIO: usize = 16;
    (1..=whole / RATIO).contains(&part)
}
