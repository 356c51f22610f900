//! Arithmetic in `F64` on 64-bit integers, which a plain cast would rob of their low bits.

use crate::{array::Array, dtype::DType, error::Result, kernel::BinaryOp};

/// Without these a 64-bit integer has 48 bits, so an `F64` holds it and the sum of a few more.
const LOW_BITS: u16 = u16::MAX;

impl Array {
    /// Whether the dtype has integers that `F64` lacks.
    pub(super) fn has_long_integers(&self) -> bool {
        matches!(self.dtype(), DType::I64 | DType::U64)
    }

    /// The high bits and the low bits of 64-bit integers, each exactly as an `F64`.
    pub(super) fn split_bits(&self) -> [Self; 2] {
        let low = self & LOW_BITS;
        [self ^ &low, low].map(|bits| bits.into_dtype(DType::F64))
    }
}

/// `a - b` as `F64` or `C64`, for any dtypes. Integers are rounded only after they are subtracted.
pub(super) fn wide_difference(a: &Array, b: &Array) -> Result<Array> {
    let minus = |a: Array, b: Array| a.try_binary(BinaryOp::Sub, b);
    Ok(match (a.has_long_integers(), b.has_long_integers()) {
        (true, true) => {
            let ([a_high, a_low], [b_high, b_low]) = (a.split_bits(), b.split_bits());
            minus(a_high, b_high)? + (a_low - b_low)
        }
        (true, false) => minus(a.widest(), b.widest())? + lost_by_cast(a),
        (false, true) => minus(a.widest(), b.widest())? - lost_by_cast(b),
        (false, false) => minus(a.widest(), b.widest())?,
    })
}

/// What must be added to the `F64` nearest to each integer to give that integer.
fn lost_by_cast(integers: &Array) -> Array {
    let [high, low] = integers.split_bits();
    (high - integers.widest()) + low
}
