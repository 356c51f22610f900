//! Copying a sliver of a large array, so that holding on to it does not hold the rest.

use std::sync::Arc;

use super::Array;
use crate::{
    graph::{Op, Primitive, is_sliver},
    trace::{Cause, Needs, Trace},
};

impl Array {
    /// If this shows only a sliver of its node, a lazy copy, which is stored as soon as it is computed.
    pub(crate) fn set_apart(self) -> Self {
        let once =
            |(len, stride): (usize, isize)| (if stride == 0 { len.min(1) } else { len }, stride);
        let shown = self.layout().with_axes(self.layout().axes().map(once));
        if !is_sliver(shown.len(), self.node().layout.len()) {
            return self;
        }
        let (original, dense) = ([self.with_layout(shown)], shown.compacted());
        let copy = Self::from_primitive(Primitive::Copy, original, self.dtype(), dense);
        copy.node().store_when_computed();
        copy.stretched(self.layout().shape)
    }
}

/// Sets apart the inputs that the trace of `op` will keep, unless they are views of data or of a
/// leaf, which live on anyway. `traces` has each input's.
pub(super) fn set_apart_saved(op: &mut Op, traces: &mut [Option<Arc<Trace>>]) {
    let tracked = (0..traces.len()).filter(|&position| traces[position].is_some());
    let needs = Needs::of(&op.primitive, tracked);
    for (position, (view, trace)) in op.inputs.iter_mut().zip(traces).enumerate() {
        let is_passing = || match &*trace {
            Some(trace) => !matches!(trace.cause, Cause::Leaf),
            None => view.node.burden().steps > 0,
        };
        if needs.input(position) && !view.is_whole() && is_passing() {
            Array { view: *view, trace: *trace } =
                Array { view: view.clone(), trace: trace.take() }.set_apart();
        }
    }
}
