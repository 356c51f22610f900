//! Scaling by powers of two, which rounds nothing, so that a result in range is not lost on the way.

use arrayfuse::{Array, DType};

use super::{dtypes, folds::Over};
use crate::abi::failure::Result;

/// A sum of products of three numbers within 2^±this is still an `F64`.
const SAFE_EXPONENT: f64 = 300.0;
/// Scaling by this much takes any finite `F64` to infinity, or to 0.
const MAX_SHIFT: f64 = 2200.0;

/// A new lazy cast each time, so that two passes share the narrow array and not a wide copy.
pub fn widest(values: &Array) -> Array {
    values.cast(dtypes::promote(values.dtype(), DType::F64))
}

/// `log2 |values|` as `F64`. It is finite for zeros and infinities too, which no scaling changes.
pub fn exponents(values: &Array) -> Array {
    widest(values).abs().clamp(f64::from_bits(1), f64::MAX).log2()
}

/// `values * 2^exponent` in double precision, for a whole `exponent` of any size.
pub fn shifted(values: &Array, exponent: &Array) -> Array {
    // The power itself may be out of range, but a third of it is not.
    let exponent = exponent.clamp(-MAX_SHIFT, MAX_SHIFT);
    let third = (&exponent / 3).trunc();
    let (factor, rest) = (third.exp2(), (exponent - &third * 2).exp2());
    by_parts(&widest(values), |part| part * &factor * &factor * &rest)
}

/// Scales complex numbers part by part, since their product makes NaN of an infinity.
fn by_parts(values: &Array, scale: impl Fn(&Array) -> Array) -> Array {
    match values.dtype().is_complex() {
        true => Array::complex(scale(&values.real()), scale(&values.imag())),
        false => scale(values),
    }
}

/// The power of two by which each line of an array is divided, to bring it into a safe range. It is
/// 1 for all but extreme values, and narrower dtypes than `F64` have none of those.
pub struct Scale {
    exponent: Option<Array>,
}

impl Scale {
    pub fn of(values: &Array, over: Over) -> Result<Self> {
        if values.is_empty() || !matches!(values.dtype(), DType::F64 | DType::C64) {
            return Ok(Self { exponent: None });
        }
        let largest = exponents(&values.abs().max(over.axes())?).round();
        Ok(Self { exponent: Some(&largest - largest.clamp(-SAFE_EXPONENT, SAFE_EXPONENT)) })
    }

    /// `values` divided by the scale, in double precision. Like [`widest`], it is new each time.
    pub fn apply(&self, values: &Array) -> Array {
        let Some(exponent) = &self.exponent else { return widest(values) };
        let factor = (-exponent).exp2();
        by_parts(&widest(values), |part| part * &factor)
    }

    /// `result` times this scale.
    pub fn undo(&self, result: Array) -> Array {
        self.exponent.as_ref().map(|exponent| shifted(&result, exponent)).unwrap_or(result)
    }

    /// The scale of a product of values with these two scales.
    pub fn times(&self, other: &Self) -> Self {
        Self { exponent: self.exponent.iter().chain(&other.exponent).cloned().reduce(|a, b| a + b) }
    }
}
