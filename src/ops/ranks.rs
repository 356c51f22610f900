//! The values that a sort would put at certain places, which are called their *ranks*.

use std::ops::Range;

use super::{lines::Lines, long_integers::wide_difference, reduce::Reduction};
use crate::{
    array::{Array, Axes, Axis, checked_shape, resolve_axis},
    dtype::{DType, Element, Scalar},
    error::{Error, Result},
    graph::Call,
    kernel::{LINE_AXIS, Selection},
    layout::Layout,
    origin, s,
};

/// A line this short is sorted as quickly as anything is selected from it.
const SHORT_LINE: usize = 256;

impl Array {
    /// The `k` greatest values along `axis`, greatest first, and their positions as `I64`.
    ///
    /// Equal values keep their order. As for [`sort`](Self::sort), NaN is greater than any number.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let (values, positions) = Array::from([3, 9, 4, 9]).top_k(3, 0)?;
    /// assert_eq!(values.to_vec::<i32>()?, [9, 9, 4]);
    /// assert_eq!(positions.to_vec::<i64>()?, [1, 3, 2]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, and [`Error::Shape`] if it is shorter than `k`.
    #[track_caller]
    pub fn top_k(&self, k: usize, axis: impl Axis) -> Result<(Self, Self)> {
        let _origin = origin::enter();
        let axis = resolve_axis("top_k", axis, self.ndim())?;
        let len = self.shape()[axis];
        if k > len {
            return Err(Error::shape(
                "top_k",
                format!("k is {k}, but axis {axis} has length {len}"),
            ));
        }
        let positions = if self.repays_selections(1, axis) && k <= len / 2 {
            let chosen = self.select_ranks(0..k, true, axis);
            let order = self.detach().take_along_axis(&chosen, axis)?.falling_order(k, axis)?;
            chosen.take_along_axis(&order, axis)?
        } else {
            self.falling_order(k, axis)?
        };
        Ok((self.take_along_axis(&positions, axis)?, positions))
    }

    /// The middle value over `axes`, or the mean of the middle two; NaN if any value is, or if
    /// there are none. Integers give `F64`.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn median(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("median", &axes, self)?;
        if over.count == 0 {
            return self.mean(axes);
        }
        let (first, width) = ((over.count - 1) / 2, 2 - over.count % 2);
        let middle = self.rows(over)?.statistics(&[first], width, |values| values.mean(2))?;
        Ok(middle.reshaped(over.result_shape(self)))
    }

    /// The value below which the fraction `q` of the values over `axes` lies; NaN if any value is, or if
    /// there are none. Integers give `F64`.
    ///
    /// Of `n` sorted values, it is the one at `q * (n - 1)`. Between two of them it is interpolated linearly,
    /// as by NumPy's default method.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([40.0f32, 10.0, 30.0, 20.0]);
    /// assert_eq!(x.quantile(0.25, ..)?.item::<f32>()?, 17.5);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`sum`](Self::sum), [`Error::Shape`] unless `q` is in `0..=1`, and [`Error::DType`] if this
    /// array is complex.
    #[track_caller]
    pub fn quantile(&self, q: impl Into<f64>, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("quantile", &axes, self)?;
        Ok(self.quantiles_of_rows(&[q.into()], over)?.reshaped(over.result_shape(self)))
    }

    /// The [`quantile`](Self::quantile) for each of several fractions, along a new first axis.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([[1, 2, 3], [10, 30, 20]]);
    /// assert_eq!(x.quantiles([0.25, 1.0], 1)?, Array::from([[1.5, 15.0], [3.0, 30.0]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`quantile`](Self::quantile).
    #[track_caller]
    pub fn quantiles(&self, fractions: impl AsRef<[f64]>, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "quantiles";
        let (fractions, over) = (fractions.as_ref(), Reduction::new(OP, &axes, self)?);
        let shape =
            checked_shape(OP, &[&[fractions.len()], &over.result_shape(self)[..]].concat())?;
        Ok(self.quantiles_of_rows(fractions, over)?.t().reshaped(shape))
    }

    /// The result is `[rows, fractions]`.
    fn quantiles_of_rows(&self, fractions: &[f64], over: Reduction) -> Result<Self> {
        if self.dtype().is_complex() {
            let reason = format!("only real numbers have quantiles, not {}", self.dtype());
            return Err(Error::dtype(over.name, reason));
        }
        if let Some(q) = fractions.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(Error::shape(over.name, format!("the fraction {q} is not in 0..=1")));
        }
        let rows = self.rows(over)?;
        if over.count == 0 || fractions.is_empty() {
            return rows.mean(1)?.unsqueeze(1)?.broadcast_to([rows.shape()[0], fractions.len()]);
        }
        let width = over.count.min(2);
        let locate = |q: &f64| {
            let rank = q * (over.count - 1) as f64;
            let first = (rank as usize).min(over.count - width);
            (first, rank - first as f64)
        };
        let (firsts, weights): (Vec<_>, Vec<_>) = fractions.iter().map(locate).unzip();
        rows.statistics(&firsts, width, |values| {
            let (below, above) = (values.slice(s![.., .., 0])?, values.slice(s![.., .., -1])?);
            Ok(lerp(&below, &above, &self.vector_of(&weights)?)?.into_dtype(self.dtype().inexact()))
        })
    }

    /// This array with a row for each result of a reduction.
    fn rows(&self, over: Reduction) -> Result<Self> {
        let (reduced, kept): (Vec<_>, Vec<_>) =
            (0..self.ndim()).partition(|&axis| over.axes.contains(axis));
        let results = over.kept_shape(self).iter().product();
        self.permute([kept, reduced].concat())?.reshape([results, over.count])
    }

    /// Statistics of each row, as `[rows, firsts]`. They are NaN for a row that has one.
    ///
    /// `combine` is given `[rows, firsts, width]` values, of consecutive ranks from each of `firsts`.
    fn statistics(
        &self,
        firsts: &[usize],
        width: usize,
        combine: impl FnOnce(&Self) -> Result<Self>,
    ) -> Result<Self> {
        let (values, greatest) = if self.repays_selections(firsts.len(), 1) {
            let select = |&first: &usize| self.select_ranks(first..first + width, false, 1);
            let positions = Self::stack(&Vec::from_iter(firsts.iter().map(select)), 1)?;
            (self.unsqueeze(1)?.take_along_axis(&positions, 2)?.sort(2)?, self.detach().max(1)?)
        } else {
            let (sorted, firsts) = (self.sort(1)?, self.vector_of(firsts)?);
            let ranks = firsts.unsqueeze(1)? + Self::positions(&self.device(), width)?;
            (sorted.gather(&ranks, 1)?, sorted.slice(s![.., -1])?)
        };
        let combined = combine(&values)?;
        if self.dtype() != combined.dtype() {
            // Integers have no NaN to look for.
            return Ok(combined);
        }
        let greatest = greatest.unsqueeze(1)?;
        Ok(greatest.is_nan().select(&greatest, combined))
    }

    /// `items` on this array's device. A single one is a constant, which needs no transfer.
    fn vector_of<T: Element>(&self, items: &[T]) -> Result<Self> {
        match *items {
            [item] => Ok(Self::constant(
                Scalar::new(item),
                self.device(),
                Layout::row_major([1].into_iter().collect()),
            )),
            _ => self.device().scope(|| Self::from_slice(items, [items.len()])),
        }
    }

    /// Whether so many selections along `axis` are quicker than one sort. The longer the lines, the more they gain.
    fn repays_selections(&self, count: usize, axis: usize) -> bool {
        let len = self.shape()[axis];
        !self.dtype().is_complex()
            && len > SHORT_LINE
            && count <= (len / SHORT_LINE).ilog(4) as usize + 1
    }

    /// The positions along `axis` of the real values that have these ranks, in the order of a [`Selection`].
    fn select_ranks(&self, ranks: Range<usize>, falling: bool, axis: usize) -> Self {
        let input = self.detach().into_widened();
        let lines = Lines::of(&input, axis);
        let folded = lines.fold(&input);
        let (mut shape, mut folded_shape) = (self.layout().shape, folded.layout().shape);
        (shape[axis], folded_shape[LINE_AXIS]) = (ranks.len(), ranks.len());
        let call = Call::Selection(Selection { first: ranks.start, falling });
        let [positions] =
            Self::from_call(call, &[&folded], [(DType::I64, Layout::row_major(folded_shape))]);
        lines.unfold(&positions, shape)
    }

    /// The first `k` positions of a stable sort that falls. That is the mirror image of one that rises.
    fn falling_order(&self, k: usize, axis: usize) -> Result<Self> {
        let mirrored = self.detach().flip(axis)?.argsort(axis)?.flip(axis)?;
        let first = mirrored.with_layout(mirrored.layout().narrowed(axis, 0, k, 1));
        Ok(Self::scalar(self.shape()[axis] as i64 - 1) - first)
    }
}

/// `a + t * (b - a)` in `F64`. It starts from the nearer end, so it gives `a` and `b` exactly, and rises with `t`.
fn lerp(a: &Array, b: &Array, t: &Array) -> Result<Array> {
    let (gap, a, b) = (wide_difference(b, a)?, a.widest(), b.widest());
    let is_near_b = t.greater_equal(0.5);
    let (nearer, offset) = (is_near_b.select(&b, &a), is_near_b.select(t - 1, t));
    // A weighted mean is less exact, but has a value where an end is infinite or the gap overflows.
    let between = gap.is_finite().select(&nearer + &gap * &offset, a * (1.0 - t) + b * t);
    Ok(offset.equal(0).select(nearer, between))
}
