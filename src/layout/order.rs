//! The order of a layout's axes in memory, by PyTorch's rules.

use std::cmp::{Ordering, Reverse};

use super::{Layout, PerAxis};

impl Layout {
    /// The axes, fastest first.
    pub(crate) fn stride_order(&self) -> PerAxis<usize> {
        let mut order: PerAxis<usize> = (0..self.rank()).rev().collect();
        if let Some(order) = channels_last(self.rank()).filter(|order| self.is_channels_last(order))
        {
            return order;
        }
        if self.is_row_major() {
            return order;
        }
        // An insertion sort, since it can step over the axes that have no order.
        for end in 1..order.len() {
            let mut moving = end;
            for earlier in (0..end).rev() {
                match self.compare_axes(order[earlier], order[moving]) {
                    Ordering::Greater => {
                        order.swap(earlier, moving);
                        moving = earlier;
                    }
                    Ordering::Less => break,
                    Ordering::Equal => {}
                }
            }
        }
        order
    }

    /// The dense layout with this one's shape and stride order.
    pub(crate) fn compacted(&self) -> Self {
        Self::dense(self.shape, self.stride_order())
    }

    /// The axes longer than 1, slowest first. For a dense layout the result is row-major.
    pub(crate) fn in_memory_order(&self) -> Self {
        let mut axes: PerAxis<(usize, isize)> = self.axes().filter(|&(len, _)| len != 1).collect();
        axes.sort_by_key(|&(_, stride)| Reverse(stride));
        self.with_axes(axes)
    }

    /// Orders by stride, with a stride of 0 equal to any other.
    fn compare_axes(&self, a: usize, b: usize) -> Ordering {
        match (self.strides[a].abs(), self.strides[b].abs()) {
            (0, _) | (_, 0) => Ordering::Equal,
            (x, y) if x == y && self.shape[a] > self.shape[b] => Ordering::Greater,
            (x, y) => x.cmp(&y),
        }
    }

    /// Whether the strides grow along `order`, and row-major order would not explain them too.
    fn is_channels_last(&self, order: &[usize]) -> bool {
        let mut floor = 1;
        let grows = order.iter().all(|&axis| {
            let stride = self.strides[axis].abs();
            let clears = stride >= floor;
            floor = stride * self.shape[axis] as isize;
            clears
        });
        let only_batches = self.shape[1..].iter().all(|&len| len == 1);
        grows && !only_batches && !self.is_empty()
    }
}

/// The axes, fastest first, of a channels-last batch of images (rank 4) or volumes (rank 5).
pub(crate) fn channels_last(rank: usize) -> Option<PerAxis<usize>> {
    matches!(rank, 4 | 5).then(|| [1].into_iter().chain((2..rank).rev()).chain([0]).collect())
}
