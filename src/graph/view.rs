//! A node under a layout.

use std::sync::Arc;

use super::Node;
use crate::{dtype::DType, layout::Layout};

/// A strided window on a node. It is two words, since building and planning a graph move many.
#[derive(Clone)]
pub(crate) struct View {
    pub node: Arc<Node>,
    /// `None` exactly when the layout is the node's own.
    other_layout: Option<Arc<Layout>>,
}

impl View {
    /// `layout` counts in the node's own dense memory.
    pub(crate) fn new(node: Arc<Node>, layout: Layout) -> Self {
        Self { other_layout: (layout != node.layout).then(|| Arc::new(layout)), node }
    }

    pub(crate) fn whole(node: Arc<Node>) -> Self {
        Self { node, other_layout: None }
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self::new(self.node.clone(), layout)
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.other_layout.as_deref().unwrap_or(&self.node.layout)
    }

    pub(crate) fn dtype(&self) -> DType {
        self.node.dtype
    }

    /// Whether the layout is the node's own.
    pub(crate) fn is_whole(&self) -> bool {
        self.other_layout.is_none()
    }

    /// Whether this shows each of the node's elements exactly once, with no axis reversed.
    pub(crate) fn covers_node(&self) -> bool {
        let layout = self.layout();
        self.is_whole()
            || layout.len() == self.node.layout.len() && layout.in_memory_order().is_row_major()
    }

    /// The view of `input`, which has the node's shape, that lines up with this one. `None` when no
    /// strides can express it.
    pub(crate) fn push_down(&self, input: &Self) -> Option<Self> {
        if input.is_whole() && input.node.layout == self.node.layout {
            return Some(Self {
                node: input.node.clone(),
                other_layout: self.other_layout.clone(),
            });
        }
        Some(input.with_layout(self.layout().compose(&self.node.layout, input.layout())?))
    }
}

/// Whether they show the same elements of the same node.
impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.node, &other.node) && self.other_layout == other.other_layout
    }
}
