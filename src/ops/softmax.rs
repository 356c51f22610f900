//! Sums of exponentials. The greatest value is taken out first, so that none of them overflows.

use super::reduce::Reduction;
use crate::{
    array::{Array, Axes, Axis},
    error::Result,
    graph::Primitive,
    kernel::ReduceOp,
    origin,
    trace::Cause,
};

impl Array {
    /// `exp(x)` divided by its sum along `axis`, without overflow.
    ///
    /// A value of -∞ gets the weight 0, which masks it. As in SciPy, a line is all NaN if it has a NaN
    /// or +∞, or nothing but -∞. Integers give `F64`. Half types are computed in `F32` and rounded once.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let scores = Array::from([1000.0f32, f32::NEG_INFINITY, 1000.0]);
    /// assert_eq!(scores.softmax(-1)?.to_vec::<f32>()?, [0.5, 0.0, 0.5]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`](crate::Error::Axis) if there is no such axis.
    #[track_caller]
    pub fn softmax(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("softmax", &axis, self)?.keeping();
        let dtype = self.dtype().inexact();
        if over.count == 0 {
            return Ok(self.cast(dtype));
        }
        let x = self.cast(dtype.widened());
        let powers = (&x - greatest(&x, over)?).exp();
        Ok((&powers / powers.reduce(ReduceOp::Sum, over)?).into_dtype(dtype))
    }

    /// The logarithm of the sum of `exp(x)` over `axes`, without overflow; -∞ if there are no values.
    ///
    /// It has the dtypes of [`softmax`](Self::softmax), which is also its derivative.
    ///
    /// ```
    /// use arrayfuse::{Array, Keep};
    ///
    /// let scores = Array::from([[1000.0f32, 0.0], [-2000.0, -1000.0]]);
    /// let log_softmax = &scores - scores.logsumexp(Keep(1))?;
    /// assert_eq!(log_softmax.to_vec::<f32>()?, [0.0, -1000.0, -1000.0, 0.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn logsumexp(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("logsumexp", &axes, self)?;
        let dtype = self.dtype().inexact();
        let x = self.cast(dtype.widened());
        let sum = |terms: Self| terms.reduce(ReduceOp::Sum, over);
        if over.count == 0 {
            return Ok(sum(x)?.ln().into_dtype(dtype));
        }
        let (peak, real) = (greatest(&x, over.keeping())?, x.detach().real());
        let is_peak = real.equal(&peak);
        // An infinite peak is 0 from itself too. Like any shift, this passes derivatives on as they are.
        let gap = is_peak.select(0, real - &peak);
        let shifted = if dtype.is_complex() { Self::complex(gap, x.detach().imag()) } else { gap };
        let shifted = shifted.with_history(Cause::Primitive(Primitive::Copy), &[&x]);
        // The 1 that each peak adds is counted apart, or it would round the small terms away.
        let peaks = is_peak.into_dtype(x.dtype());
        let excess = sum(shifted.exp() - &peaks)? + (sum(peaks)? - 1);
        Ok((over.finish(&peak) + excess.ln_1p()).into_dtype(dtype))
    }
}

/// The greatest real part. No result depends on what is taken out, so it is not tracked.
fn greatest(x: &Array, over: Reduction) -> Result<Array> {
    x.detach().real().reduce(ReduceOp::Max, over)
}
