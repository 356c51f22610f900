//! Comparing whole arrays.

use crate::{
    array::{Array, Input, Operand, common_device},
    dtype::DType,
    error::Result,
    kernel::BinaryOp,
};

impl Array {
    /// Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose` decides it.
    ///
    /// The operands broadcast. NaN is close to nothing, and an infinity only to itself.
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
    pub fn allclose(&self, operand: impl Operand, rtol: f64, atol: f64) -> Result<bool> {
        self.is_within("allclose", operand, |_, b| b.abs() * rtol + atol)
    }

    /// Whether each pair is equal, or finite and no further apart than `tolerance` allows.
    pub(crate) fn is_within(
        &self,
        op: &'static str,
        operand: impl Operand,
        tolerance: impl FnOnce(&Self, &Self) -> Self,
    ) -> Result<bool> {
        let (a, b) = (Input::of(self), Input::of(operand));
        let device = common_device(op, [&a, &b])?;
        // Integers may differ by more than their dtype holds, and half types would round the tolerances.
        let dtype = a.promote(op, &b).map_or(DType::F64, DType::inexact);
        let [a, b] = [a.into_array(op, dtype, &device)?, b.into_array(op, dtype, &device)?]
            .map(|side| side.into_dtype(dtype.widened()));
        let is_near = a.try_binary(BinaryOp::Sub, &b)?.abs().less_equal(tolerance(&a, &b));
        (is_near & a.is_finite() & b.is_finite() | a.equal(&b)).all(..)?.item()
    }
}

/// Whether the shapes and all the values are equal, as `numpy.array_equal` decides it: dtypes are
/// promoted, and NaN equals nothing. An array that cannot be read equals nothing either.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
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
