//! The derivative of `ln_gamma`. It is composed of tracked operations, so differentiating it gives
//! the higher polygamma functions.

use std::f64::consts::PI;

use crate::{array::Array, dtype::DType};

/// The positive root of the function: the nearest `f64`, and what that misses.
const ROOT: f64 = 1.461_632_144_968_362_2;
const ROOT_REST: f64 = 9.549_995_429_965_697e-17;
/// How far the argument is raised before the series is used, whose error is then under 1e-16.
const SHIFT: i32 = 10;
/// From here on, only the logarithm still changes.
const SETTLED: f64 = 1e30;
/// `B(2n) / 2n` for `n = 1..=7`, where `B` are the Bernoulli numbers.
const SERIES: [f64; 7] = [
    1.0 / 12.0,
    -1.0 / 120.0,
    1.0 / 252.0,
    -1.0 / 240.0,
    1.0 / 132.0,
    -691.0 / 32760.0,
    1.0 / 12.0,
];

pub(super) fn digamma(argument: &Array) -> Array {
    let x = argument.cast(DType::F64);
    // ψ(x) = ψ(1 - x) - π cot(πx). Elsewhere the angle is a harmless stand-in.
    let is_reflected = x.less_equal(0);
    let angle = is_reflected.select(&x - x.round(), 0.5) * PI;
    let reflection = is_reflected.select(PI * angle.cos() / angle.sin(), 0);
    (of_positive(&is_reflected.select(1 - &x, &x)) - reflection).into_dtype(argument.dtype())
}

/// ψ(x) = ψ(x + 1) - 1 / x, and for large x, ψ(x) ~ ln x - 1 / 2x - Σ B(2n) / (2n x^2n).
///
/// Those terms cancel near the root. So from each is taken its value at the root, which leaves the
/// distance from the root times a positive factor.
fn of_positive(x: &Array) -> Array {
    let from_root = |x: &Array| x - ROOT - ROOT_REST;
    let large_root = ROOT + f64::from(SHIFT);
    let logarithm = (from_root(x) / large_root).ln_1p();

    let x = x.minimum(SETTLED);
    let steps: Array = (0..SHIFT).map(|step| (ROOT + f64::from(step)).recip() / (&x + step)).sum();
    let large = &x + SHIFT;
    // The series is a polynomial in `t`, which Horner's rule divides by `t - t_at_root`.
    let (t, t_at_root) = (large.square().recip(), large_root.powi(-2));
    let (mut coefficient, mut quotient) = (0.0, large.zeros_like());
    for term in SERIES.iter().rev() {
        coefficient = coefficient * t_at_root + term;
        quotient = quotient * &t + coefficient;
    }
    let series = quotient * (&large + large_root) * t * t_at_root;
    logarithm + from_root(&x) * (steps + 0.5 / large_root / large + series)
}
