//! Reading shifted rows where they lie.
//!
//! A stencil's row is its source's row moved along by a few elements, but for the columns at each
//! end that cross the edge: the seams. Rather than copy each row to get those right, a map or a
//! reduction reads straight on into the next row, and afterwards computes the seams again, many
//! rows at a time.

use std::ops::Range;

use crate::{
    cpu_fallback::block::Block,
    kernel::{Access, Kernel},
};

/// Seams are computed an element at a time, so they pay in rows this many times as long.
const MIN_ROW_RATIO: usize = 32;

/// Enough rows to repay setting a seam up, and few enough to be in the cache still.
const ROWS_AT_ONCE: usize = 64;

/// Where a kernel's loads cross an edge of its last axis.
pub(in crate::cpu_fallback) struct Seams {
    axis: usize,
    columns: [Range<usize>; 2],
    /// For each access that crosses, offsets from its start that are surely inside its buffer.
    reaches: Vec<Option<Range<isize>>>,
}

impl Seams {
    /// The seams, if there are any and they are narrow.
    pub(crate) fn find(kernel: &Kernel) -> Option<Self> {
        let axis = kernel.shape.len().checked_sub(1).filter(|&axis| axis > 0)?;
        let len = kernel.shape[axis];
        let edge = |access: &Access| access.edges.iter().copied().find(|edge| edge.axis == axis);
        let [left, right] = (kernel.accesses.iter().filter_map(edge))
            .map(|edge| [-edge.start, edge.start + len as isize - edge.len as isize])
            .fold([0, 0], |widest, widths| [0, 1].map(|side| widest[side].max(widths[side])))
            .map(isize::unsigned_abs);
        // A stray element must not be taken for an index.
        let gathers = kernel.expr.gathers();
        ((1..=len / MIN_ROW_RATIO).contains(&(left + right)) && !gathers).then(|| Self {
            axis,
            columns: [0..left, len - right..len],
            reaches: (kernel.accesses.iter())
                .map(|access| edge(access).and_then(|_| reach(access, &kernel.shape)))
                .collect(),
        })
    }

    pub(super) fn reach(&self, access: usize) -> Option<(usize, &Range<isize>)> {
        Some((self.axis, self.reaches[access].as_ref()?))
    }
}

/// From the least to the greatest offset that an access reads without crossing an edge.
fn reach(access: &Access, shape: &[usize]) -> Option<Range<isize>> {
    let mut reach = 0..1;
    for (axis, (&len, stride)) in shape.iter().zip(access.strides).enumerate() {
        let inside = match access.edges.iter().find(|edge| edge.axis == axis) {
            Some(edge) => edge.start.max(0)..(edge.start + len as isize).min(edge.len as isize),
            None => 0..len as isize,
        };
        if inside.is_empty() {
            return None;
        }
        let (first, last) = (inside.start * stride, (inside.end - 1) * stride);
        reach = reach.start + first.min(last)..reach.end + first.max(last);
    }
    Some(reach)
}

/// The seams of the blocks that one thread has stored, gathered into taller blocks.
pub(in crate::cpu_fallback) struct Unmended<'a> {
    seams: &'a Seams,
    capacity: usize,
    sides: [Option<Block>; 2],
}

impl<'a> Unmended<'a> {
    /// Gives blocks of up to `capacity` positions.
    pub(crate) fn new(seams: &'a Seams, capacity: usize) -> Self {
        Self { seams, capacity, sides: [None; 2] }
    }

    /// Takes in a block's seams, and has any that must make way mended.
    pub(crate) fn add(&mut self, block: &Block, mut mend: impl FnMut(&Block)) {
        let (axis, down) = (self.seams.axis, self.seams.axis - 1);
        for (side, columns) in self.sides.iter_mut().zip(&self.seams.columns) {
            let Some(seam) = block.within(axis, columns.clone()) else { continue };
            let joined = side.and_then(|above| above.joined(&seam, down));
            let fits =
                |tall: &Block| tall.extent[down] <= ROWS_AT_ONCE && tall.len <= self.capacity;
            match joined.filter(fits) {
                Some(tall) => *side = Some(tall),
                None => side.replace(seam).iter().for_each(&mut mend),
            }
        }
    }

    pub(crate) fn finish(self, mend: impl FnMut(&Block)) {
        self.sides.iter().flatten().for_each(mend);
    }
}
