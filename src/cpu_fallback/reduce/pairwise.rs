//! Folding columns as a tree.
//!
//! Slabs are combined element by element, which leaves one slab; its rows are then combined half
//! with half. So every loop but the last few is long, however narrow the matrix. A slab of a single
//! column is first folded to one value.

use std::{ops::Range, ptr};

use super::{Read, Slabs, folds::Folds};

/// The most slabs that are combined one after another, as in NumPy's pairwise sum.
const LEAF: usize = 16;

/// How many slabs of working memory it takes to fold `rows`.
pub(super) fn buffers(rows: usize) -> usize {
    rows.div_ceil(LEAF).next_power_of_two().ilog2() as usize + 1
}

pub(super) struct Pairwise<'a> {
    /// For the totals.
    pub folds: Folds,
    pub size: usize,
    pub slabs: &'a Slabs,
    pub slab_bytes: usize,
}

impl Pairwise<'_> {
    /// Leaves the fold of each column at the start of `work`.
    ///
    /// # Safety
    /// `read` gives each slab, and `work` holds enough [`buffers`].
    pub(super) unsafe fn fold(&self, read: &mut Read<'_>, work: *mut u8) {
        let width = self.slabs.width;
        // SAFETY: the tree leaves these rows, and the upper half lies apart from the lower.
        unsafe {
            let mut rows = self.tree(0..self.slabs.len(), read, work) / width;
            while rows > 1 {
                let kept = rows.div_ceil(2);
                let upper = work.add(kept * width * self.size);
                (self.folds.absorb)(work, &[upper], (rows - kept) * width, false);
                rows = kept;
            }
        }
    }

    /// Combines `slabs` into the buffer `to`, using those after it, and returns its length.
    unsafe fn tree(&self, slabs: Range<usize>, read: &mut Read<'_>, to: *mut u8) -> usize {
        // SAFETY: each level takes one buffer, as `buffers` counts, and the left is the longer.
        unsafe {
            if slabs.len() <= LEAF {
                return self.leaf(slabs, read, to);
            }
            let middle = slabs.start + slabs.len().div_ceil(2).next_multiple_of(LEAF);
            let (len, right) = (self.tree(slabs.start..middle, read, to), to.add(self.slab_bytes));
            let right_len = self.tree(middle..slabs.end, read, right);
            (self.folds.absorb)(to, &[right], right_len, false);
            len
        }
    }

    unsafe fn leaf(&self, slabs: Range<usize>, read: &mut Read<'_>, to: *mut u8) -> usize {
        let (width, count) = (self.slabs.width, slabs.len());
        let rows = |index| self.slabs.get(slabs.start + index);
        if self.slabs.is_line {
            for index in 0..count {
                let (values, len) = ((read.slab)(rows(index)), rows(index).len());
                // SAFETY: the buffer has room for a value for each slab.
                unsafe { (read.folds.lines)(to.add(index * self.size), values, 1, len) };
            }
            return count;
        }
        // Only the last slab can be shorter than the first.
        let whole = count - usize::from(rows(count - 1).len() < rows(0).len());
        let (mut runs, mut done) = ([ptr::null(); LEAF], 0);
        while done < count {
            let end = if read.lasts && done < whole { whole } else { done + 1 };
            (done..end).for_each(|index| runs[index] = (read.slab)(rows(index)));
            // SAFETY: these slabs have one length, which fits the buffer.
            unsafe {
                (read.folds.absorb)(to, &runs[done..end], rows(done).len() * width, done == 0)
            };
            done = end;
        }
        rows(0).len() * width
    }
}
