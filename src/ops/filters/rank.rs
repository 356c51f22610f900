//! The median of each window, or its value of any other rank.

use std::iter::successors;

use super::{call, planes};
use crate::{
    array::{Array, IntoShape},
    dtype::DType,
    error::{Error, Result},
    kernel::FilterKind,
    layout::Shape,
    ops::Pad,
    origin,
};

/// The most elements in a window.
const MAX_WINDOW: usize = 1 << 20;
/// A window of up to this many goes through a sorting network, which is a stencil.
const MAX_NETWORK: usize = 25;

impl Array {
    /// The median of the window around each element, as `scipy.ndimage.median_filter` gives it. Of an even number
    /// of values, that is the greater of the middle two. All else is as for [`rank_filter`](Self::rank_filter).
    ///
    /// ```
    /// use arrayfuse::{Array, Pad};
    ///
    /// let spiky = Array::from([1, 2, 90, 4, 5]);
    /// assert_eq!(spiky.median_filter(3, Pad::Edge)?, Array::from([1, 2, 4, 5, 5]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`rank_filter`](Self::rank_filter).
    #[track_caller]
    pub fn median_filter(&self, size: impl IntoShape, mode: Pad) -> Result<Self> {
        let _origin = origin::enter();
        self.ranked("median_filter", |count| count / 2, size.lengths(), mode)
    }

    /// The value that a sort of the window around each element would put at `rank`, as `scipy.ndimage.rank_filter`
    /// gives it. Rank 0 is the least.
    ///
    /// `size` has the window's lengths along the last axis or the last two, and the other axes are a batch. A window
    /// of length `n` starts `n / 2` places before its element, and `mode` says what lies beyond the ends.
    /// [`Pad::Reflect`] is SciPy's `"mirror"`. A window with a NaN gives NaN. The derivative goes to the value that
    /// was chosen, which in a small window shares it with any that are equal.
    ///
    /// A window of up to 25 elements makes a stencil, which fuses as any other.
    ///
    /// # Errors
    /// [`Error::Shape`] unless `size` has one or two lengths, no more than this array has axes, and from 1 to 2^20
    /// elements. [`Error::Index`] if the window has no such rank, and [`Error::DType`] for complex numbers.
    #[track_caller]
    pub fn rank_filter(&self, rank: usize, size: impl IntoShape, mode: Pad) -> Result<Self> {
        let _origin = origin::enter();
        self.ranked("rank_filter", |_| rank, size.lengths(), mode)
    }

    fn ranked(
        &self,
        op: &'static str,
        rank_among: impl Fn(usize) -> usize,
        size: &[usize],
        mode: Pad,
    ) -> Result<Self> {
        let count = size.iter().fold(1, |count: usize, &len| count.saturating_mul(len));
        if !(1..=self.ndim().min(2)).contains(&size.len()) || !(1..=MAX_WINDOW).contains(&count) {
            let reason = format!(
                "a window of {size:?} on shape {:?}: it must have one or two axes, no more than the array, and 1 \
                 to {MAX_WINDOW} elements",
                self.shape()
            );
            return Err(Error::shape(op, reason));
        }
        let rank = rank_among(count);
        if rank >= count {
            return Err(Error::Index { op, index: rank as i128, len: count });
        }
        if self.dtype().is_complex() {
            return Err(Error::dtype(op, format!("{} numbers have no ranks", self.dtype())));
        }
        if self.is_empty() {
            return Ok(self.clone());
        }

        let mut widths = vec![(0, 0); self.ndim() - size.len()];
        widths.extend(size.iter().map(|len| (len / 2, (len - 1) / 2)));
        let (padded, shape) = (self.pad(&widths, mode)?.into_widened(), self.layout().shape);
        let chosen = match count {
            ..=MAX_NETWORK => by_network(&padded, shape, size, rank),
            _ => by_kernel(&padded, shape, size, rank)?,
        };
        Ok(chosen.into_dtype(self.dtype()))
    }
}

/// Sorts the shifted views of `padded` by minima and maxima, of which it makes only those that lead to `rank`.
fn by_network(padded: &Array, shape: Shape, size: &[usize], rank: usize) -> Array {
    let shifted = |mut tap: usize| {
        let mut layout = *padded.layout();
        for (axis, &len) in (0..shape.len()).rev().zip(size.iter().rev()) {
            layout = layout.narrowed(axis, tap % len, shape[axis], 1);
            tap /= len;
        }
        padded.with_layout(layout)
    };
    let mut values = Vec::from_iter((0..size.iter().product()).map(shifted));

    let mut is_needed = Vec::from_iter((0..values.len()).map(|place| place == rank));
    let mut steps = Vec::new();
    for [low, high] in merge_exchange(values.len()).into_iter().rev() {
        if is_needed[low] || is_needed[high] {
            steps.push((low, high, is_needed[low], is_needed[high]));
            (is_needed[low], is_needed[high]) = (true, true);
        }
    }
    for (low, high, needs_low, needs_high) in steps.into_iter().rev() {
        let (a, b) = (values[low].clone(), values[high].clone());
        if needs_low {
            values[low] = a.minimum(&b);
        }
        if needs_high {
            values[high] = a.maximum(&b);
        }
    }
    values.swap_remove(rank)
}

/// Batcher's sorting network for `len` values: the pairs of places to put in order, one after another.
fn merge_exchange(len: usize) -> Vec<[usize; 2]> {
    let powers = || successors(Some(len.next_power_of_two() / 2), |it| Some(it / 2));
    let mut pairs = Vec::new();
    for bit in powers().take_while(|&bit| bit > 0) {
        let mut join = |distance: usize, with_bit: usize| {
            let lows = (0..len - distance).filter(|low| low & bit == with_bit);
            pairs.extend(lows.map(|low| [low, low + distance]));
        };
        join(bit, 0);
        powers().take_while(|&power| power > bit).for_each(|power| join(power - bit, bit));
    }
    pairs
}

/// The kernel finds positions, so that the gather has the derivative.
fn by_kernel(padded: &Array, shape: Shape, size: &[usize], rank: usize) -> Result<Array> {
    let input = planes(padded, size.len());
    let window = [size[..size.len() - 1].iter().product(), size[size.len() - 1]];
    let [count, rows, columns] = [0, 1, 2].map(|axis| input.shape()[axis]);
    let results = [count, rows + 1 - window[0], columns + 1 - window[1]];
    let kind = FilterKind::Rank { rank: rank as u32, window: window.map(|len| len as u32) };
    let positions = call(kind, &[&input], DType::I64, Shape::from_iter(results));
    let flat = |array: &Array| array.reshaped(Shape::from_iter([count, array.len() / count]));
    Ok(flat(&input).take_along_axis(&flat(&positions), 1)?.reshaped(shape))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts every list of zeros and ones sorts every list.
    #[test]
    fn the_network_sorts() {
        for len in 1..=16 {
            let pairs = merge_exchange(len);
            for bits in 0..1u32 << len {
                let exchange = |bits: u32, &[low, high]: &[usize; 2]| {
                    let is_falling = bits >> low & !(bits >> high) & 1;
                    bits ^ (is_falling << low | is_falling << high)
                };
                let sorted = (1 << len) - (1 << (len as u32 - bits.count_ones()));
                assert_eq!(pairs.iter().fold(bits, exchange), sorted);
            }
        }
    }
}
