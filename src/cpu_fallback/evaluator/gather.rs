//! Reading a block through indices.

use std::slice;

use super::{Source, Values};
use crate::{
    cpu_fallback::{
        block::{Axes, Block},
        copy,
        loops::vectorized,
    },
    kernel::Extent,
};

/// A block's `I32` or `I64` indices into one axis of a buffer.
pub(super) struct Indices {
    pub values: Values,
    pub size: usize,
    pub along: Extent,
}

impl Indices {
    /// The elements that they pick, packed over their own axes and the source's.
    ///
    /// # Safety
    /// As for [`Source::read`] with each index applied, and each spare holds a block of offsets.
    pub(super) unsafe fn gather(
        &self,
        source: Source<'_>,
        block: &Block,
        room: *mut u8,
        [offsets, spare, _]: [*mut u8; 3],
    ) -> *const u8 {
        let varying = source.varying(block);
        let axes = varying | self.values.axes;
        // The axes after the indices' last form a row, which moves as one if it is contiguous.
        let last_indexed = self.values.axes.fastest_first().next();
        let mut row = varying.filter(|axis| Some(axis) > last_indexed);
        if last_indexed.is_some() && !block.is_packed(row, source.strides) {
            row = Axes::NONE;
        }
        let rows = axes.filter(|axis| !row.contains(axis));

        // SAFETY: the spares hold as many offsets and indices as there are rows, `positions`
        // initialises the offsets, and each one then finds a row of the source.
        unsafe {
            positions(block, rows, 0, source.strides, offsets.cast());
            let offsets = slice::from_raw_parts_mut(offsets.cast::<isize>(), block.count(rows));
            let indices = self.values.spread(block, self.size, rows, spare);
            if self.size == size_of::<i32>() {
                self.apply::<i32>(indices, offsets, source.size);
            } else {
                self.apply::<i64>(indices, offsets, source.size);
            }
            if let [offset] = *offsets {
                let start = source.start.wrapping_offset(offset);
                return Source { start, ..source }.read(block, axes, room);
            }
            copy::indexed(block.count(row) * source.size, room, source.first(block), offsets);
        }
        room
    }

    /// Moves each offset along the axis by its index, and turns it from elements into bytes.
    unsafe fn apply<I: Copy + Into<i64>>(
        &self,
        indices: *const u8,
        offsets: &mut [isize],
        size: usize,
    ) {
        // SAFETY: the caller has an index for each offset.
        let indices = unsafe { slice::from_raw_parts(indices.cast::<I>(), offsets.len()) };
        let (len, stride, shift) = (self.along.len as isize, self.along.stride, size.ilog2());
        vectorized(
            #[inline(always)]
            || {
                for (offset, &index) in offsets.iter_mut().zip(indices) {
                    let index = index.into() as isize;
                    let index = index.wrapping_add(if index < 0 { len } else { 0 });
                    *offset = offset.wrapping_add(index.wrapping_mul(stride)) << shift;
                }
            },
        );
    }
}

/// Writes `first + Σ step[axis] * strides[axis]`, packed over the block's `axes`.
///
/// # Safety
/// `to` has room for that.
pub(super) unsafe fn positions(
    block: &Block,
    axes: Axes,
    first: isize,
    strides: &[isize],
    to: *mut isize,
) {
    // SAFETY: the writes end at the product of the extents, and reads trail the writes.
    vectorized(
        #[inline(always)]
        || unsafe {
            to.write(first);
            let mut done = 1;
            for axis in axes.fastest_first() {
                // Doubling keeps the loops long, however short the rows.
                let (end, mut shift) = (done * block.extent[axis], strides[axis]);
                while done < end {
                    let count = done.min(end - done);
                    for index in 0..count {
                        to.add(done + index).write(to.add(index).read().wrapping_add(shift));
                    }
                    (done, shift) = (done + count, shift.wrapping_mul(2));
                }
            }
        },
    );
}
