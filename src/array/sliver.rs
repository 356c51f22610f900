//! Copying a sliver of a large array, so that holding on to it does not hold the rest.

use std::sync::Arc;

use super::Array;
use crate::{
    graph::{Op, Primitive, is_sliver},
    layout::Layout,
    trace::{Cause, Needs, Trace},
};

impl Array {
    /// If this shows only a sliver of its node, a lazy copy, which is stored as soon as it is computed.
    /// Its axes keep their order in memory, which reductions and new layouts follow, and if the
    /// sliver is packed they keep their very strides.
    pub(crate) fn set_apart(self) -> Self {
        let (layout, shown) = (*self.layout(), shown_once(self.layout()));
        if !is_sliver(shown.len(), self.node().layout.len()) {
            return self;
        }
        let dense = shown.compacted();
        let seen = match is_packed(&layout) {
            true => Layout { offset: 0, ..layout },
            false => dense.broadcast_to(layout.shape).expect("only repeated axes were shortened"),
        };
        if seen.compacted().squeezed() != layout.compacted().squeezed() {
            return self;
        }
        let original = [self.with_layout(shown)];
        let copy = Self::from_primitive(Primitive::Copy, original, self.dtype(), dense);
        copy.node().store_when_computed();
        copy.with_layout(seen)
    }

    /// This array as a trace should keep it: set apart, unless it is a view of data or of a leaf,
    /// which live on anyway.
    pub(crate) fn ready_to_save(self) -> Self {
        let is_passing = || match self.trace() {
            Some(trace) => !matches!(trace.cause, Cause::Leaf),
            None => self.node().burden().steps > 0,
        };
        if !self.view.is_whole() && is_passing() { self.set_apart() } else { self }
    }
}

/// `layout` without what it repeats by broadcasting.
fn shown_once(layout: &Layout) -> Layout {
    let once = |(len, stride): (usize, isize)| (if stride == 0 { len.min(1) } else { len }, stride);
    layout.with_axes(layout.axes().map(once))
}

/// Whether the elements that `layout` shows lie forwards in memory, with no gaps.
fn is_packed(layout: &Layout) -> bool {
    let shown = shown_once(layout);
    shown.compacted().squeezed() == Layout { offset: 0, ..shown.squeezed() }
}

/// Readies the inputs that the trace of `op` will keep. `traces` has each input's.
pub(super) fn set_apart_saved(op: &mut Op, traces: &mut [Option<Arc<Trace>>]) {
    let tracked = (0..traces.len()).filter(|&position| traces[position].is_some());
    let needs = Needs::of(&op.primitive, tracked);
    for (position, (view, trace)) in op.inputs.iter_mut().zip(traces).enumerate() {
        // The order in which a product is summed follows its factors' strides.
        let keeps_bits = || !matches!(op.primitive, Primitive::Matmul) || is_packed(view.layout());
        if needs.input(position) && !view.is_whole() && keeps_bits() {
            Array { view: *view, trace: *trace } =
                Array { view: view.clone(), trace: trace.take() }.ready_to_save();
        }
    }
}
