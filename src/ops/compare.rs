//! Comparing whole arrays.

use super::long_integers::wide_difference;
use crate::{
    array::{Array, Input, Operand, common_device},
    dtype::DType,
    error::Result,
    kernel::BinaryOp,
    origin,
};

impl Array {
    /// Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose` decides it.
    ///
    /// The operands broadcast. NaN is close to nothing, and an infinity only to itself. Integers
    /// are subtracted before they are rounded.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([0.5f32, 2.0]);
    /// assert!(x.ln().exp().allclose(&x, 1e-6, 0.0)?);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`try_binary`](Self::try_binary), and any failure found while running.
    #[track_caller]
    pub fn allclose(&self, operand: impl Operand, rtol: f64, atol: f64) -> Result<bool> {
        let _origin = origin::enter();
        self.is_within("allclose", operand, |_, b, scale| b * rtol + atol * scale)
    }

    /// Whether each pair is equal, or finite and no further apart than `tolerance` allows. That is
    /// given the magnitudes of both sides times a scale, and the scale.
    pub(crate) fn is_within(
        &self,
        op: &'static str,
        operand: impl Operand,
        tolerance: impl Fn(&Self, &Self, f64) -> Self,
    ) -> Result<bool> {
        /// Brings every distance between finite numbers into range.
        const SHRINK: f64 = 0.25;
        let [a, b, gap] = sides_and_gap(op, Input::of(self), Input::of(operand))?;
        let sizes = [&a, &b, &gap].map(Self::abs);
        let (small_a, small_b) = (&a * SHRINK, &b * SHRINK);
        let small_sizes = [small_a.abs(), small_b.abs(), (small_a - small_b).abs()];
        let is_near = |[a, b, gap]: &[Self; 3], scale| gap.less_equal(tolerance(a, b, scale));
        let overflows = sizes[0].is_infinite() | sizes[1].is_infinite() | sizes[2].is_infinite();
        let is_near = overflows.select(is_near(&small_sizes, SHRINK), is_near(&sizes, 1.0));
        let are_finite = a.is_finite() & b.is_finite();
        are_finite.select(is_near | gap.equal(0), a.equal(&b)).all(..)?.item()
    }
}

/// Two operands and their difference, in dtypes that are wide enough to hold a tolerance.
fn sides_and_gap(op: &'static str, a: Input, b: Input) -> Result<[Array; 3]> {
    let device = common_device(op, [&a, &b])?;
    let is_exact = |side: &Input| side.as_array().is_some_and(|x| x.dtype() != x.dtype().inexact());
    if is_exact(&a) || is_exact(&b) {
        // A common dtype might round the integers, so each side keeps its own.
        let own = |side: Input| {
            let dtype = side.misfit(side.dtype()).map_or(side.dtype(), |_| DType::U64);
            side.into_array(op, dtype, &device)
        };
        let (a, b) = (own(a)?, own(b)?);
        return Ok([a.widest(), b.widest(), wide_difference(&a, &b)?]);
    }
    let dtype = a.promote(op, &b)?;
    let [a, b] = [a.into_array(op, dtype, &device)?, b.into_array(op, dtype, &device)?]
        .map(Array::into_widened);
    let gap = a.try_binary(BinaryOp::Sub, &b)?;
    Ok([a, b, gap])
}

/// Whether the shapes and all the values are equal, as `numpy.array_equal` decides it: dtypes are
/// promoted, and NaN equals nothing. An array that cannot be read equals nothing either.
impl PartialEq for Array {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        let _origin = origin::enter();
        let values_match = || {
            let other = other.to(&self.device())?;
            let matches = match self.dtype().promote(other.dtype()) {
                Some(_) => self.equal(other),
                // `U64` and a signed dtype agree where their bits do and neither is negative.
                None => {
                    self.cast(DType::I64).equal(other.cast(DType::I64))
                        & other.cast(DType::I64).greater_equal(0)
                }
            };
            matches.all(..)?.item()
        };
        self.shape() == other.shape() && values_match().unwrap_or(false)
    }
}
