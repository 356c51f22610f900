//! Reading a block through indices.

use std::{ops::BitOr, slice};

use super::{Source, Values};
use crate::{
    cpu_fallback::{
        block::{Axes, Block},
        copy,
        loops::vectorized,
    },
    kernel::Extent,
};

/// An indexed axis that spans this little stays in the cache.
const CACHED_BYTES: usize = 128 << 10;

/// One that spans this little is copied a column at a time, if the block has this many rows.
const NARROW_BYTES: usize = 512;
const MIN_COLUMN: usize = 32;

/// With this many indices, which all the rows of a source share, the source is read a row at a time.
const MIN_ROW: usize = 8;
/// Each row then asks for a later one, if they span no more than this.
const FETCHED_ROW_BYTES: usize = 4096;

/// Whether the elements of `size` bytes along an indexed axis stay in the cache.
pub(in crate::cpu_fallback) fn is_cached(along: Extent, size: usize) -> bool {
    along.len.saturating_mul(along.stride.unsigned_abs() * size) <= CACHED_BYTES
}

/// `i32` or `i64`.
trait Index: Copy + Default + Into<i64> + BitOr<Output = Self> {}

impl Index for i32 {}
impl Index for i64 {}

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

    unsafe fn gather_by<I: Index>(
        &self,
        source: Source<'_>,
        block: &Block,
        room: *mut u8,
        [offsets, spare, _]: [*mut u8; 3],
    ) -> *const u8 {
        let varying = source.varying(block);
        let axes = varying | self.values.axes;
        // The axes after the indices' last form a row, which moves as one if it is contiguous.
        let last_indexed = self.values.axes.last();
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
            let offset = move |indices: *const u8, at: usize| {
                let index = indices.cast::<I>().add(at).read().into() as isize;
                (index + if index < 0 { len } else { 0 }) * pitch
            };
            // As in `x[:, chosen]`, where each row of the source takes the same indices.
            let shared = last_indexed.filter(|&axis| {
                self.values.axes == Axes::just(axis) && varying.last() < Some(axis)
            });
            let span = (len * pitch).unsigned_abs();
            if let Some((axis, down)) = shared.zip(varying.last())
                && block.extent[axis] >= MIN_ROW
                && self.along.stride.abs() < source.strides[down].abs()
            {
                let (columns, starts) = (spare.cast::<isize>(), offsets.cast::<isize>());
                let width = block.extent[axis];
                (0..width).for_each(|at| columns.add(at).write(offset(self.values.data, at)));
                positions(block, varying, 0, source.strides, starts);
                let first = source.first(block);
                let ahead =
                    source.strides[down] * size * FETCHED_ROW_BYTES.div_ceil(span.max(1)) as isize;
                for row in 0..block.count(varying) {
                    let start = first.wrapping_offset(*starts.add(row) * size);
                    if span <= FETCHED_ROW_BYTES {
                        copy::prefetch(start.wrapping_offset(ahead), span);
                    }
                    let to = room.add(row * width * source.size);
                    let at = move |column| start.wrapping_offset(*columns.add(column));
                    copy::indexed(source.size, width, to, is_cached(self.along, source.size), at);
                }
                return room;
            }
            if let Some(axis) = shared
                && block.count(varying) >= MIN_COLUMN
                && span <= NARROW_BYTES
            {
                let (extent, strides) = (block.extent_over(varying), block.packed_strides(axes));
                for column in 0..block.extent[axis] {
                    let from =
                        source.first(block).wrapping_offset(offset(self.values.data, column));
                    let to = room.add(column * source.size);
                    copy::strided(source.size, &extent, (to, &strides), (from, source.strides));
                }
                return room;
            }
            let indices = self.values.spread(block, self.size, rows, spare);
            let picked = move |row: usize| offset(indices, row);
            if count == 1 {
                let start = source.start.wrapping_offset(picked(0));
                return Source { start, ..source }.read(block, axes, room);
            }
            let first = source.first(block);
            if varying == row {
                let are_cached = is_cached(self.along, source.size);
                let indices = indices.cast::<I>();
                // Allowing for a negative index takes almost as long as the copy of an element.
                if any_is_negative(slice::from_raw_parts(indices, count)) {
                    let at = move |row| first.wrapping_offset(picked(row));
                    copy::indexed(row_bytes, count, room, are_cached, at);
                } else {
                    let index = move |row| indices.add(row).read().into() as isize;
                    let at = move |row| first.wrapping_offset(index(row) * pitch);
                    copy::indexed(row_bytes, count, room, are_cached, at);
                }
            } else {
                let offsets = offsets.cast::<isize>();
                positions(block, rows, 0, source.strides, offsets);
                let at = move |row| first.wrapping_offset(*offsets.add(row) * size + picked(row));
                copy::indexed(row_bytes, count, room, false, at);
            }
        }
        room
    }
}

fn any_is_negative<I: Index>(indices: &[I]) -> bool {
    let bits = vectorized(
        #[inline(always)]
        || indices.iter().fold(I::default(), |bits, &index| bits | index),
    );
    bits.into() < 0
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
