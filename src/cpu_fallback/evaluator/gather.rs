//! Reading a block through indices.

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
        spares: [*mut u8; 3],
    ) -> *const u8 {
        // SAFETY: passed on, and the indices have this type.
        unsafe {
            if self.size == size_of::<i32>() {
                self.gather_by::<i32>(source, block, room, spares)
            } else {
                self.gather_by::<i64>(source, block, room, spares)
            }
        }
    }

    unsafe fn gather_by<I: Copy + Into<i64>>(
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
        let (count, row_bytes) = (block.count(rows), block.count(row) * source.size);
        let (size, len) = (source.size as isize, self.along.len as isize);
        let pitch = self.along.stride * size;

        // SAFETY: the spares hold as many offsets and indices as there are rows, `positions`
        // initialises the offsets, and each one then finds a row of the source.
        unsafe {
            let indices = self.values.spread(block, self.size, rows, spare).cast::<I>();
            let picked = move |row: usize| {
                let index = indices.add(row).read().into() as isize;
                (index + if index < 0 { len } else { 0 }) * pitch
            };
            if count == 1 {
                let start = source.start.wrapping_offset(picked(0));
                return Source { start, ..source }.read(block, axes, room);
            }
            let first = source.first(block);
            if varying == row {
                copy::indexed(row_bytes, count, room, move |row| {
                    first.wrapping_offset(picked(row))
                });
            } else {
                let offsets = offsets.cast::<isize>();
                positions(block, rows, 0, source.strides, offsets);
                let at = move |row| first.wrapping_offset(*offsets.add(row) * size + picked(row));
                copy::indexed(row_bytes, count, room, at);
            }
        }
        room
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
