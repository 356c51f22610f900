//! Which windows of a signal hold values that are not finite.

use crate::{array::Array, dtype::DType};

/// The bits that stand for the two infinities. A NaN has both, as has any complex number that is not finite.
pub(super) const RISING: u8 = 1;
pub(super) const FALLING: u8 = 2;

/// So many shifted copies are joined in one pass.
const FAN: usize = 4;

/// The bits of each element, as `U8`.
pub(super) fn specials(signal: &Array) -> Array {
    if signal.dtype().is_complex() {
        return (!signal.is_finite()).cast(DType::U8) * (RISING | FALLING);
    }
    let [may_rise, may_fall] = [!signal.less(f32::INFINITY), !signal.greater(f32::NEG_INFINITY)];
    (may_rise.cast(DType::U8) * RISING) | (may_fall.cast(DType::U8) * FALLING)
}

/// All the bits in each window that has these lengths along the axes after the first. Windows grow severalfold at each
/// step, and may overlap at the last.
pub(super) fn held_in_windows(bits: &Array, lengths: &[usize]) -> Array {
    let mut held = bits.clone();
    for (axis, &len) in lengths.iter().enumerate().skip(1) {
        let mut width = 1;
        while width < len {
            let growth = (len - width).min((FAN - 1) * width);
            let count = held.shape()[axis] - growth;
            let shifted = |shift| held.with_layout(held.layout().narrowed(axis, shift, count, 1));
            held =
                (0..growth).step_by(width).map(shifted).fold(shifted(growth), |all, one| all | one);
            width += growth;
        }
    }
    held
}
