//! Reshaping without moving data.

use super::{Layout, Shape};

impl Layout {
    /// The same elements in the same row-major order under `shape`, if strides can express that.
    /// `shape` must hold as many elements.
    pub(crate) fn reshaped(&self, shape: Shape) -> Option<Self> {
        if shape == self.shape {
            return Some(*self);
        }
        let mut reshaped = Self { offset: self.offset, ..Self::row_major(shape) };
        if self.is_row_major() {
            return Some(reshaped);
        }
        // From the fastest axis up, each new axis takes its elements from a run of old axes
        // that step evenly through memory.
        let mut old_axes = self.axes().rev().filter(|&(len, _)| len != 1);
        let (mut left_in_run, mut stride) = (1, 1);
        for (axis, &len) in shape.iter().enumerate().rev() {
            while left_in_run % len != 0 {
                let (old_len, old_stride) = old_axes.next()?;
                if left_in_run == 1 {
                    stride = old_stride;
                } else if old_stride != stride * left_in_run as isize {
                    return None;
                }
                left_in_run *= old_len;
            }
            reshaped.strides[axis] = stride;
            left_in_run /= len;
            stride *= len as isize;
        }
        Some(reshaped)
    }
}
