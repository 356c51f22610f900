//! The heat equation on a periodic square. The benchmarks time this too.

use arrayfuse::{Array, DType, Result, Rng};

const STEPS: usize = 50;

/// A cold square with hot cells here and there.
pub fn hot_spots(side: usize) -> Result<Array> {
    Ok(Rng::new(8).uniform([side, side], DType::F32)?.less(0.02).cast(DType::F32))
}

pub fn diffuse(start: &Array, coefficient: &Array) -> Result<Array> {
    let mut u = start.clone();
    for _ in 0..STEPS {
        let laplacian = u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)? - 4.0 * &u;
        u += coefficient * laplacian;
    }
    Ok(u)
}

pub fn misfit(start: &Array, coefficient: &Array, observed: &Array) -> Result<Array> {
    (diffuse(start, coefficient)? - observed).square().sum(..)
}
