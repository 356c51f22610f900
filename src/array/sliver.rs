//! Copying a sliver of a large array, so that holding on to it does not hold the rest.

use std::sync::Arc;

use super::Array;
use crate::{
    device::Buffer,
    graph::{Op, Primitive, is_sliver},
    layout::Layout,
    trace::{Cause, Trace},
};

/// A smaller array takes little more memory than the node that would replace it.
const MIN_BYTES: usize = 16 << 10;

impl Array {
    /// If this shows only a sliver of a large node, a lazy copy. That fuses as the view would, and can
    /// be evaluated to let the rest go. Its axes keep their order in memory, which reductions and new
    /// layouts follow, and if the sliver is packed they keep their very strides.
    pub(crate) fn set_apart(self) -> Self {
        if self.node().bytes() < MIN_BYTES {
            return self;
        }
        let (layout, shown) = (*self.layout(), self.layout().unbroadcast());
        if !is_sliver(shown.len(), self.node().layout.len()) {
            return self;
        }
        let dense = shown.compacted();
        let is_packed = dense.squeezed() == Layout { offset: 0, ..shown.squeezed() };
        let seen = match is_packed {
            true => Layout { offset: 0, ..layout },
            false => dense.broadcast_to(layout.shape).expect("only repeated axes were shortened"),
        };
        if seen.compacted().squeezed() != layout.compacted().squeezed() {
            return self;
        }
        let original = self.with_layout(shown);
        original
            .detach()
            .copied_to(dense)
            .with_history(Cause::Sliver, &[&original])
            .with_layout(seen)
    }

    /// The history of the array that this is a view of, and the view. A sliver counts as one.
    pub(crate) fn viewed_history(&self) -> Option<(&Arc<Trace>, Layout)> {
        let (mut trace, mut view) = (self.trace()?, *self.layout());
        while let (Cause::Sliver, [original]) = (&trace.cause, &trace.operands[..])
            && let Some(in_original) = view.compose(&trace.layout, &original.layout)
        {
            (trace, view) = (original.trace.as_ref()?, in_original);
        }
        Some((trace, view))
    }

    /// A buffer that has the elements, and where they lie in it. A lazy copy is looked through, so that
    /// reading a sliver takes no kernel.
    pub(crate) fn in_memory(&self) -> Option<(Buffer, Layout)> {
        let node = self.node();
        let original = |op: &Op| {
            let input = op.inputs.first().filter(|_| op.primitive == Primitive::Copy)?;
            let layout = self.layout().compose(&node.layout, input.layout())?;
            (input.dtype() == node.dtype).then(|| (input.node.clone(), layout))
        };
        match node.with_op(original) {
            Some(original) => original.and_then(|(node, layout)| Some((node.buffer()?, layout))),
            None => Some((node.buffer()?, *self.layout())),
        }
    }
}
