//! Prices a European call by Monte Carlo: `cargo run --release --example option_pricing [-- PATHS]`.
//!
//! The random numbers, the payoff and the sum are one kernel, so no path is ever stored.

mod common;

use std::{f64::consts::SQRT_2, process::ExitCode};

use arrayfuse::{Array, DType, Result, Rng, profile};

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.5;

/// The discounted payoff of each path. It is lazy, and costs nothing until it is reduced.
fn payoffs(paths: usize) -> Result<Array> {
    let shock = Rng::new(2024).normal([paths], DType::F64)?;
    let growth = (RATE - 0.5 * VOLATILITY.powi(2)) * YEARS + VOLATILITY * YEARS.sqrt() * shock;
    Ok((SPOT * growth.exp() - STRIKE).relu() * (-RATE * YEARS).exp())
}

fn black_scholes() -> Result<f64> {
    let spread = VOLATILITY * YEARS.sqrt();
    let middle = ((SPOT / STRIKE).ln() + RATE * YEARS) / spread;
    let d = Array::from([middle + 0.5 * spread, middle - 0.5 * spread]);
    let probabilities = 0.5 * (-d / SQRT_2).erfc();
    probabilities.dot(&Array::from([SPOT, -STRIKE * (-RATE * YEARS).exp()]))?.item()
}

fn option_pricing() -> common::Outcome {
    let paths = common::size("a number of paths", 100_000_000)?;
    let (price, profile) = profile(|| payoffs(paths)?.mean(..)?.item::<f64>())?;
    let error = payoffs(paths.min(100_000))?.std(.., 1)?.item::<f64>()? / (paths as f64).sqrt();
    let exact = black_scholes()?;
    println!("{profile}\n{paths} paths: {price:.4} ± {error:.4}; the closed form: {exact:.4}");
    common::check((price - exact).abs() < 4.0 * error, "they agree within four standard errors")
}

fn main() -> ExitCode {
    common::run(option_pricing)
}
