//! Pushing a view of a result down to the inputs that it is computed from.

use super::{Layout, PerAxis};

/// A run of a dense layout's axes that acts as one digit of the offset.
#[derive(Clone, Copy, Default)]
struct Digit {
    radix: isize,
    weight: isize,
    input_stride: isize,
}

impl Layout {
    /// Given that `self` views a result laid out as `dense`, and that `input` has the result's
    /// shape, the view of the input that lines up with `self`.
    ///
    /// `None` when no strides can express it, as for a flattened sum of a row and a column.
    pub(crate) fn compose(&self, dense: &Self, input: &Self) -> Option<Self> {
        if self.is_empty() {
            return Some(Self::constant(self.shape));
        }
        if input.strides == dense.strides {
            return Some(Self { offset: self.offset + input.offset, ..*self });
        }
        let mut composed = Self { offset: input.offset, ..Self::constant(self.shape) };
        for digit in digits(dense, input) {
            let value_at = |offset: isize| offset / digit.weight % digit.radix;
            let first = value_at(self.offset);
            let (mut lowest, mut highest) = (first, first);
            for (axis, (len, stride)) in self.axes().enumerate().filter(|(_, (len, _))| *len > 1) {
                let step = value_at(self.offset + stride) - first;
                let travel = step.checked_mul(len as isize - 1)?;
                lowest = lowest.checked_add(travel.min(0))?;
                highest = highest.checked_add(travel.max(0))?;
                composed.strides[axis] += step * digit.input_stride;
            }
            // A digit that leaves its range carries into the next, and the walk is not linear.
            if lowest < 0 || highest >= digit.radix {
                return None;
            }
            composed.offset += first * digit.input_stride;
        }
        Some(composed)
    }

    /// Given that `self` views a result laid out as `dense`, the result's coordinate along `axis`
    /// at each position of the view.
    pub(crate) fn coordinate(&self, dense: &Self, axis: usize) -> Option<Self> {
        let mut unit = Self::constant(dense.shape);
        unit.strides[axis] = 1;
        self.compose(dense, &unit)
    }
}

/// Splits `dense` into as few digits as `input` allows, fastest first.
fn digits(dense: &Layout, input: &Layout) -> PerAxis<Digit> {
    let mut digits = PerAxis::<Digit>::new();
    if input.strides.iter().all(|&stride| stride == 0) {
        return digits;
    }
    let mut axes: PerAxis<usize> =
        (0..dense.rank()).filter(|&axis| dense.shape[axis] > 1).collect();
    axes.sort_unstable_by_key(|&axis| dense.strides[axis]);
    for axis in axes {
        let (radix, input_stride) = (dense.shape[axis] as isize, input.strides[axis]);
        match digits.last_mut() {
            Some(last) if last.input_stride * last.radix == input_stride => last.radix *= radix,
            _ => digits.push(Digit { radix, weight: dense.strides[axis], input_stride }),
        }
    }
    digits
}
