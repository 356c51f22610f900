//! Real functions without branches or tables, so that a loop over them vectorises.
//!
//! All but [`hypot`] need a fused multiply-add. Those that are documented as partial give NaN for
//! rare arguments, and leave them to a [`special`] or a general function. [`any_angle`] and the gamma
//! functions are general ones, and do branch.

mod algebraic;
pub(super) mod any_angle;
mod circular;
mod exponential;
mod gamma;
mod logarithm;
mod polynomial;
pub(super) mod special;

pub(super) use algebraic::{cbrt, hypot, is_hypot_right, not_negative, rem, rem_euclid};
pub(super) use circular::{
    acos, asin, atan, atan2, cos, is_reducible, sin, sin_cos, tan, wide_sin_cos,
};
pub(super) use exponential::{cosh, erf, erfc, exp, exp2, expm1, sigmoid, sinh, sinh_cosh, tanh};
pub(super) use gamma::{gamma, ln_gamma};
pub(super) use logarithm::{acosh, asinh, atanh, is_positive_normal, ln, ln_1p, log2, log10, pow};
pub(super) use special::Special;

use super::float::Float;

/// Adding this to a small number rounds it to an integer, and leaves that in the low bits.
#[inline(always)]
pub(super) fn rounder<T: Float>() -> T {
    T::of((3u64 << (T::FRACTION_BITS - 1)) as f64)
}

/// `ln(2)` as the nearest float and what that misses.
#[inline(always)]
fn ln_2<T: Float>() -> (T, T) {
    (T::of(std::f64::consts::LN_2), T::pick(-1.9046542e-9, 2.3190468138462996e-17))
}

/// `a + b` and its rounding error, where `a` is zero or has no lower an exponent than `b`.
#[inline(always)]
pub(super) fn ordered_sum<T: Float>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a * b` and its rounding error.
#[inline(always)]
pub(super) fn exact_product<T: Float>(a: T, b: T) -> (T, T) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}
