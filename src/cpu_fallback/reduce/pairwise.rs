//! Folding columns as a tree, with the elementwise loops.
//!
//! Slabs are combined element by element, which leaves one slab; its rows are then combined half
//! with half. So every loop but the last few is long, however narrow the matrix.

use std::{mem, ops::Range};

use super::{Read, SLAB, Slabs};
use crate::cpu_fallback::loops::Loop;

/// The most slabs that are combined one after another, as in NumPy's pairwise sum.
const LEAF: usize = 16;

/// How many slabs of working memory it takes to fold `rows`.
pub(super) fn buffers(rows: usize) -> usize {
    2 * rows.div_ceil(LEAF).next_power_of_two().ilog2() as usize + 2
}

pub(super) struct Pairwise<'a> {
    pub combine: Loop,
    pub size: usize,
    pub slabs: &'a Slabs,
}

impl Pairwise<'_> {
    /// The fold of each column.
    ///
    /// # Safety
    /// `read` gives each slab, of the loop's dtype, and `work` holds enough [`buffers`].
    pub(super) unsafe fn fold(&self, read: Read<'_>, work: *mut u8) -> *const u8 {
        let (first, width) = (self.slabs.get(0), self.slabs.width);
        let mut rows = first.len();
        let (mut to, mut spare) = (self.after(work), work);
        // SAFETY: each buffer holds a slab, and no step writes the buffer that it reads.
        unsafe {
            let mut from = if self.slabs.len() == 1 {
                read(first)
            } else {
                self.tree(0..self.slabs.len(), read, work, self.after(work));
                work
            };
            while rows > 1 {
                let kept = rows.div_ceil(2);
                let upper = from.add(kept * width * self.size);
                self.merge(to, (from, kept * width), (upper, (rows - kept) * width));
                (from, rows) = (to, kept);
                mem::swap(&mut to, &mut spare);
            }
            from
        }
    }

    /// Combines `slabs` into `to`, using the buffers from `work` on, and returns its length.
    unsafe fn tree(
        &self,
        slabs: Range<usize>,
        read: Read<'_>,
        to: *mut u8,
        work: *mut u8,
    ) -> usize {
        // SAFETY: each level takes two buffers and a leaf one, as `buffers` counts.
        unsafe {
            if slabs.len() <= LEAF {
                return self.leaf(slabs, read, to, work);
            }
            let middle = slabs.start + slabs.len().div_ceil(2).next_multiple_of(LEAF);
            let (left, right) = (work, self.after(work));
            let left_len = self.tree(slabs.start..middle, read, left, right);
            let right_len = self.tree(middle..slabs.end, read, right, self.after(right));
            self.merge(to, (left, left_len), (right, right_len));
            left_len
        }
    }

    unsafe fn leaf(
        &self,
        slabs: Range<usize>,
        read: Read<'_>,
        to: *mut u8,
        work: *mut u8,
    ) -> usize {
        // The total moves between two buffers, starting so that it ends in `to`.
        let (mut total, mut next) = if slabs.len() % 2 == 1 { (to, work) } else { (work, to) };
        let mut slab = |slab| {
            let rows = self.slabs.get(slab);
            (read(rows.clone()), rows.len() * self.slabs.width)
        };
        let (first, len) = slab(slabs.start);
        // SAFETY: both buffers hold a slab, and only the last slab can be shorter than the first.
        unsafe {
            total.copy_from_nonoverlapping(first, len * self.size);
            for index in slabs.skip(1) {
                self.merge(next, (total, len), slab(index));
                mem::swap(&mut total, &mut next);
            }
        }
        len
    }

    /// Combines two runs of elements. What the first has beyond the second passes through.
    unsafe fn merge(
        &self,
        to: *mut u8,
        (a, a_len): (*const u8, usize),
        (b, len): (*const u8, usize),
    ) {
        let (done, left) = (len * self.size, (a_len - len) * self.size);
        // SAFETY: `to` has room for the first run, and overlaps neither.
        unsafe {
            (self.combine)(to, [a, b, b], len);
            if left > 0 {
                to.add(done).copy_from_nonoverlapping(a.add(done), left);
            }
        }
    }

    fn after(&self, buffer: *mut u8) -> *mut u8 {
        buffer.wrapping_add(SLAB * self.size)
    }
}
