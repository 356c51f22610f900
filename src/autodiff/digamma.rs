//! The derivative of `ln_gamma`. It is composed of tracked operations, so differentiating it gives
//! the higher polygamma functions.

use std::f64::consts::PI;

use crate::{array::Array, dtype::DType};

/// How far the argument is raised before the series is used, whose error is then under 1e-16.
const SHIFT: i32 = 10;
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
    let x = is_reflected.select(1 - &x, &x);

    // ψ(x) = ψ(x + 1) - 1 / x, and for large x, ψ(x) ~ ln x - 1 / 2x - Σ B(2n) / (2n x^2n).
    let steps: Array = (0..SHIFT).map(|step| (&x + step).recip()).sum();
    let large = x + SHIFT;
    let inverse_square = large.square().recip();
    let series =
        SERIES.iter().rev().fold(large.zeros_like(), |sum, &term| (sum + term) * &inverse_square);
    (large.ln() - 0.5 / &large - series - steps - reflection).into_dtype(argument.dtype())
}
