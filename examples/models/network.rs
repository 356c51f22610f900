//! A small network that tells two spirals apart. The benchmarks time this too.

use std::f64::consts::PI;

use arrayfuse::{Array, DType, Result, Rng};

const WIDTHS: [usize; 4] = [2, 64, 64, 1];

/// Each layer's matrix, then its bias.
pub fn initial_weights(rng: &mut Rng) -> Result<Vec<Array>> {
    let mut weights = Vec::new();
    for widths in WIDTHS.windows(2) {
        weights.push(rng.normal(widths, DType::F32)? * (2.0 / widths[0] as f64).sqrt());
        weights.push(rng.normal([widths[1]], DType::F32)? * 0.1);
    }
    Ok(weights)
}

/// `[count, 2]` points, and a label of -1 or 1 for each.
pub fn spirals(rng: &mut Rng, count: usize) -> Result<(Array, Array)> {
    let labels = rng.uniform([count], DType::F32)?.less(0.5).select(-1f32, 1f32);
    let radius = rng.uniform([count], DType::F32)? + 0.2;
    let angle = &radius * (2.0 * PI);
    let arm = Array::stack(&[angle.cos(), angle.sin()], 1)? * (radius * &labels).unsqueeze(1)?;
    Ok((arm + 0.03 * rng.normal([count, 2], DType::F32)?, labels))
}

/// One score for each point, whose sign is the predicted label.
pub fn scores(weights: &[Array], points: &Array) -> Result<Array> {
    let mut signal = points.clone();
    for (layer, pair) in weights.chunks(2).enumerate() {
        let input = if layer == 0 { signal } else { signal.relu() };
        signal = input.matmul(&pair[0])? + &pair[1];
    }
    signal.squeeze(1)
}

pub fn loss(weights: &[Array], points: &Array, labels: &Array) -> Result<Array> {
    (1.0 - scores(weights, points)? * labels).relu().square().mean(..)
}
