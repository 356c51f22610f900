//! Counting values, and adding up their weights, in bins.

use std::ops::Range;

use crate::{
    array::{Array, Input, checked_shape},
    dtype::{DType, Kind, Number, Scalar},
    error::{Error, Result},
    graph::Primitive,
    origin, s,
};

/// # Histograms
/// These take in all the elements of an array, whatever its shape. Weights are added as
/// [`scatter_add`](Self::scatter_add) adds them, each bin by itself, and the result has their dtype.
impl Array {
    /// How often each of the integers `0..len` occurs, as `I64`.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// assert_eq!(Array::from([2, 0, 2]).bincount(4)?.to_vec::<i64>()?, [1, 0, 2, 0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DType`] unless this array has integers or `Bool`s. One outside `0..len` is an
    /// [`Error::Index`] when the result, or any array made from it, is evaluated or read.
    #[track_caller]
    pub fn bincount(&self, len: usize) -> Result<Self> {
        let _origin = origin::enter();
        self.totals("bincount", &Self::scalar(1i64), len)
    }

    /// The sum of the weights of each of the integers `0..len`.
    ///
    /// # Errors
    /// As [`bincount`](Self::bincount), [`Error::Shape`] unless the weights have this array's shape, or
    /// [`Error::Device`].
    #[track_caller]
    pub fn bincount_weighted(&self, weights: impl AsRef<Self>, len: usize) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "bincount_weighted";
        self.totals(OP, &self.accept_weights(OP, weights.as_ref())?, len)
    }

    /// How many values fall in each of `bins` equal parts of `range`, as `I64`.
    ///
    /// A bin includes its lower edge, and the last one its upper edge too. The edges are those of
    /// [`linspace`](Self::linspace) in this array's dtype, or in `F64` for integers. NaN and values outside
    /// the range are not counted. A range whose ends are equal is widened by a half on each side.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([0.0f32, 0.5, 1.0, 7.0]);
    /// assert_eq!(x.histogram(2, 0.0..1.0)?.to_vec::<i64>()?, [1, 2]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DType`] if this array is complex. [`Error::Shape`] if there are no bins, if the range falls
    /// or is not finite, or if the dtype cannot tell the edges apart. More than 2^28 bins must each be over four floats wide.
    #[track_caller]
    pub fn histogram(&self, bins: usize, range: Range<impl Into<f64>>) -> Result<Self> {
        let _origin = origin::enter();
        self.binned("histogram", &Self::scalar(1i64), bins, range.start.into()..range.end.into())
    }

    /// The sum of the weights of the values in each bin of [`histogram`](Self::histogram).
    ///
    /// # Errors
    /// As [`histogram`](Self::histogram), [`Error::Shape`] unless the weights have this array's shape, or
    /// [`Error::Device`].
    #[track_caller]
    pub fn histogram_weighted(
        &self,
        weights: impl AsRef<Self>,
        bins: usize,
        range: Range<impl Into<f64>>,
    ) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "histogram_weighted";
        let weights = self.accept_weights(OP, weights.as_ref())?;
        self.binned(OP, &weights, bins, range.start.into()..range.end.into())
    }

    fn accept_weights(&self, op: &'static str, weights: &Self) -> Result<Self> {
        if weights.shape() != self.shape() {
            let reason = format!(
                "weights of shape {:?} do not match shape {:?}",
                weights.shape(),
                self.shape()
            );
            return Err(Error::shape(op, reason));
        }
        self.accept(op, Input::of(weights), weights.dtype())
    }

    fn binned(
        &self,
        op: &'static str,
        weights: &Self,
        bins: usize,
        range: Range<f64>,
    ) -> Result<Self> {
        let numbers = Bins::new(op, bins, range, self.dtype())?.numbers(self);
        numbers.totals(op, weights, bins + 1)?.slice(s![..bins])
    }

    fn totals(&self, op: &'static str, weights: &Self, len: usize) -> Result<Self> {
        checked_shape(op, &[len])?;
        let dtype = if self.dtype() == DType::Bool { DType::U8 } else { self.dtype() };
        let indices = weights.accept(op, Input::of(self), dtype)?;
        let zeros = indices.device().scope(|| Self::zeros([len], weights.dtype()))?;
        zeros.scattered(op, Primitive::Bincount, &indices, Input::of(weights), 0)
    }
}

/// The most bins whose edges are checked one by one, as they must be if the bins are only a few floats wide.
const MAX_NARROW_BINS: usize = 1 << 28;

/// Equal bins, whose edges rise strictly in `dtype`.
struct Bins {
    count: usize,
    low: f64,
    high: f64,
    width: f64,
    dtype: DType,
}

impl Bins {
    fn new(op: &'static str, count: usize, range: Range<f64>, of_values: DType) -> Result<Self> {
        if of_values.kind() == Kind::Complex {
            return Err(Error::dtype(
                op,
                format!("only real numbers fall in bins, not {of_values}"),
            ));
        }
        checked_shape(op, &[count])?;
        if count == 0 {
            return Err(Error::shape(op, "there must be at least one bin"));
        }
        if range.start > range.end || !(range.end - range.start).is_finite() {
            return Err(Error::shape(
                op,
                format!("the range {range:?} must rise by a finite amount"),
            ));
        }
        let margin = if range.is_empty() { 0.5 } else { 0.0 };
        let (low, high, dtype) = (range.start - margin, range.end + margin, of_values.inexact());
        let bins = Self { count, low, high, width: (high - low) / count as f64, dtype };
        if !bins.has_distinct_edges() {
            let reason =
                format!("{dtype} cannot tell the edges of {count} bins in {range:?} apart");
            return Err(Error::shape(op, reason));
        }
        Ok(bins)
    }

    fn has_distinct_edges(&self) -> bool {
        let rounded = |x: f64| match Scalar::rounded(Number::Float(x), self.dtype).to_number() {
            Number::Float(x) => x,
            _ => unreachable!("edges are floats"),
        };
        // Most bins are several times as wide as the greatest gap between the floats in their range.
        let largest = rounded(self.low.abs().max(self.high.abs()));
        if largest.is_finite()
            && self.width.is_normal()
            && rounded(largest - self.width / 8.0) < largest
        {
            return true;
        }
        let edge = |number: usize| {
            rounded(if number == self.count {
                self.high
            } else {
                number as f64 * self.width + self.low
            })
        };
        // The greatest gaps are at one end or the other, so the bins are tried from both.
        let has_room = |bin: usize| edge(bin) < edge(bin + 1);
        self.count <= MAX_NARROW_BINS
            && (0..self.count.div_ceil(2))
                .all(|bin| has_room(bin) && has_room(self.count - 1 - bin))
    }

    /// The bin of each value. Those that are in none get the number after the last.
    fn numbers(&self, values: &Array) -> Array {
        let &Self { count, low, high, width, dtype } = self;
        let x = values.detach().into_dtype(dtype);
        // Division cannot say on which side of a rounded edge a value lies. So it only finds the one edge
        // that is in doubt, and a comparison decides. An edge may round down onto a value, which then lies
        // in the bin after it, so the search leans upwards.
        let near = ((x.widest() - low) / width + 0.75).floor().minimum((count - 1) as f64);
        let edge = (&near * width + low).into_dtype(dtype);
        let index_dtype = if i32::try_from(count).is_ok() { DType::I32 } else { DType::I64 };
        // The clamp gives the numbers bounds, which spare them a check.
        let number = (near.cast(index_dtype) - x.less(edge).cast(index_dtype)).clamp(0, count - 1);
        // An end of the range may round to an infinity.
        (x.is_finite() & x.greater_equal(low) & x.less_equal(high)).select(number, count)
    }
}
