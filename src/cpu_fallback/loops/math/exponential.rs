//! `exp`, and the functions that are built on it.

use std::f64::consts::{LN_2, LOG2_E};

use super::polynomial::{ERF, EXP, LN_ERFC, SCALED_ERFC};
use super::{Float, exact_product, ln_2, ordered_sum, rounder};

/// A number as `k * ln(2) + rest`, for an integer `k` and `|rest| ≤ ln(2) / 2`.
struct Reduced<T: Float> {
    /// Has `k` plus twice the exponent bias in its low bits.
    twice_biased: T::Bits,
    rest: T,
}

impl<T: Float> Reduced<T> {
    /// The nearest integer to `x * factor`, and its `twice_biased` bits.
    #[inline(always)]
    fn nearest(x: T, factor: T) -> (T, T::Bits) {
        let shift = rounder::<T>() + T::of((2 * T::BIAS).into());
        let shifted = x.mul_add(factor, shift);
        (shifted - shift, shifted.bits())
    }

    #[inline(always)]
    fn new(x: T) -> Self {
        let (k, twice_biased) = Self::nearest(x, T::of(LOG2_E));
        let (high, low) = ln_2::<T>();
        Self { twice_biased, rest: k.mul_add(-low, k.mul_add(-high, x)) }
    }

    /// `exp(rest) - 1`.
    #[inline(always)]
    fn growth(&self) -> T {
        (self.rest * self.rest).mul_add(EXP.at(self.rest), self.rest)
    }

    /// `2^k`, which must be a normal number.
    #[inline(always)]
    fn scale(&self) -> T {
        T::from_bits((self.twice_biased << T::FRACTION_BITS) - T::ONE.bits())
    }

    /// The exponential, with `2^k` in two factors so that it may overflow or be subnormal.
    #[inline(always)]
    fn exp(&self) -> T {
        let half = self.twice_biased >> 1;
        let first = T::from_bits(half << T::FRACTION_BITS);
        let second = T::from_bits((self.twice_biased - half) << T::FRACTION_BITS);
        self.growth().mul_add(first, first) * second
    }
}

/// Below this magnitude, `2^k` is a normal number.
#[inline(always)]
fn normal_limit<T: Float>() -> T {
    T::pick(87.0, 708.0)
}

/// An exponent of the base whose logarithm to base 2 is `log2_base`, raised to where both factors in
/// [`Reduced::exp`] are exactly 0. A processor takes many times as long over a product that
/// underflows, which every masked score of a softmax would.
#[inline(always)]
fn floored<T: Float>(x: T, log2_base: f64) -> T {
    x.at_least(T::of(-2.0 * f64::from(T::BIAS) / log2_base))
}

/// As [`floored`], and also lowered to where `exp` and `exp2` are still infinite.
#[inline(always)]
fn saturated<T: Float>(x: T, log2_base: f64) -> T {
    floored(x.at_most(T::pick(160.0, 1100.0)), log2_base)
}

/// For `|x|` below [`normal_limit`].
#[inline(always)]
fn normal_exp<T: Float>(x: T) -> T {
    let reduced = Reduced::new(x);
    reduced.growth().mul_add(reduced.scale(), reduced.scale())
}

/// For `|x|` below [`normal_limit`].
#[inline(always)]
fn normal_expm1<T: Float>(x: T) -> T {
    let reduced = Reduced::new(x);
    reduced.growth().mul_add(reduced.scale(), reduced.scale() - T::ONE)
}

/// `exp(high + low)` for a tiny `low`, so nearly rounded once that an exact result comes out
/// exact. Partial: the result must be a normal number.
#[inline(always)]
pub(super) fn exp_of_sum<T: Float>(high: T, low: T) -> T {
    let (k, twice_biased) = Reduced::nearest(high, T::of(LOG2_E));
    let (ln_2_high, ln_2_low) = ln_2::<T>();
    let (rest_high, rest_low) = (k.mul_add(-ln_2_high, high), k.mul_add(-ln_2_low, low));
    let rest = rest_high + rest_low;
    let (lead, lost) = ordered_sum(T::ONE, rest_high);
    let unscaled = lead + (rest * rest).mul_add(EXP.at(rest), rest_low + lost);
    (unscaled * Reduced { twice_biased, rest }.scale()).only_if(high.abs() < normal_limit())
}

#[inline(always)]
pub(in super::super) fn exp<T: Float>(x: T) -> T {
    Reduced::new(saturated(x, LOG2_E)).exp()
}

#[inline(always)]
pub(in super::super) fn exp2<T: Float>(x: T) -> T {
    let x = saturated(x, 1.0);
    let (k, twice_biased) = Reduced::nearest(x, T::ONE);
    Reduced { twice_biased, rest: (x - k) * T::of(LN_2) }.exp()
}

/// Partial: not near overflow.
#[inline(always)]
pub(in super::super) fn expm1<T: Float>(x: T) -> T {
    normal_expm1(x.at_least(-normal_limit::<T>())).copysign(x).only_if(x < normal_limit())
}

#[inline(always)]
pub(in super::super) fn sigmoid<T: Float>(x: T) -> T {
    let decay = Reduced::new(floored(-x.abs(), LOG2_E)).exp();
    (if x < T::ZERO { decay } else { T::ONE }) / (T::ONE + decay)
}

/// Partial: not near overflow.
#[inline(always)]
pub(in super::super) fn sinh_cosh<T: Float>(x: T) -> (T, T) {
    let growth = normal_expm1(x.abs()).only_if(x.abs() < normal_limit());
    let (half, ratio) = (T::of(0.5), growth / (growth + T::ONE));
    ((half * (growth + ratio)).copysign(x), (half * growth).mul_add(ratio, T::ONE))
}

/// Partial: not near overflow.
#[inline(always)]
pub(in super::super) fn sinh<T: Float>(x: T) -> T {
    sinh_cosh(x).0
}

/// Partial: not near overflow.
#[inline(always)]
pub(in super::super) fn cosh<T: Float>(x: T) -> T {
    sinh_cosh(x).1
}

#[inline(always)]
pub(in super::super) fn tanh<T: Float>(x: T) -> T {
    let magnitude = x.abs().at_most(T::pick(10.0, 20.0));
    let growth = normal_expm1(magnitude + magnitude);
    (growth / (growth + T::of(2.0))).copysign(x)
}

#[inline(always)]
pub(in super::super) fn erf<T: Float>(x: T) -> T {
    let magnitude = x.abs().at_most(T::pick(4.0, 6.0));
    let near = magnitude.mul_add(ERF.at(magnitude * magnitude), magnitude);
    let far = T::ONE - normal_exp(LN_ERFC.at(magnitude - T::ONE));
    (if magnitude >= T::ONE { far } else { near }).copysign(x)
}

#[inline(always)]
pub(in super::super) fn erfc<T: Float>(x: T) -> T {
    // Beyond this the result rounds to 0.
    let size = x.abs().at_most(T::pick(10.1, 27.3));
    let twice = size + size;
    let one_plus_t = twice / (size + T::pick(2.0, 4.0));
    let scaled = one_plus_t.mul_add(SCALED_ERFC.at(one_plus_t - T::ONE), T::ONE) / (T::ONE + twice);
    // The exponential would magnify the rounding of the square.
    let (square, lost) = exact_product(size, size);
    let tail = exp(-square) * scaled.mul_add(-lost, scaled);
    if x < T::ZERO { T::of(2.0) - tail } else { tail }
}
