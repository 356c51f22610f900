//! k-means clustering: `cargo run --release --example kmeans [-- POINTS]`.

mod common;

use std::process::ExitCode;

use arrayfuse::{Array, DType, Result, Rng, s};

const CLUSTERS: usize = 8;
const DIMENSIONS: usize = 16;
const MAX_ROUNDS: usize = 50;

/// `[points, centres]`. The differences are never stored: they fuse into the sum.
fn squared_distances(points: &Array, centres: &Array) -> Result<Array> {
    (points.unsqueeze(1)? - centres).square().sum(-1)
}

/// Starts from one point, and keeps adding the point that is farthest from those so far.
fn spread_out(points: &Array) -> Result<Array> {
    let mut centres = points.slice(s![..1])?;
    for _ in 1..CLUSTERS {
        let farthest = squared_distances(points, &centres)?.min(1)?.argmax(0)?;
        centres = Array::concat(&[centres, points.gather(&farthest.unsqueeze(0)?, 0)?], 0)?;
    }
    Ok(centres)
}

fn kmeans() -> common::Outcome {
    let count = common::size("a number of points", 1_000_000)?;
    let mut rng = Rng::new(5);
    let truth = 20.0 * rng.uniform([CLUSTERS, DIMENSIONS], DType::F32)?;
    let points = truth.gather(&rng.integers(0..CLUSTERS, [count])?, 0)?
        + rng.normal([count, DIMENSIONS], DType::F32)?;

    let mut centres = spread_out(&points)?;
    for round in 1..=MAX_ROUNDS {
        let nearest = squared_distances(&points, &centres)?.argmin(1)?;
        let members = Array::zeros([CLUSTERS, 1], DType::I64)?.scatter_add(&nearest, 1, 0)?;
        let moved = centres.zeros_like().scatter_add(&nearest, &points, 0)? / members.maximum(1);
        let shift = (&moved - &centres).norm(..)?.item::<f32>()?;
        println!("round {round}: the centres moved {shift:.4}");
        centres = moved;
        if shift == 0.0 {
            break;
        }
    }

    // The mean of n unit deviates is off by about 1 / sqrt(n) in each dimension.
    let expected = (DIMENSIONS as f32 * CLUSTERS as f32 / count as f32).sqrt();
    let worst = squared_distances(&truth, &centres)?.min(1)?.max(0)?.sqrt().item::<f32>()?;
    println!("the worst centre is off by {worst:.4}; sampling alone explains {expected:.4}");
    common::check(worst < 2.0 * expected, "every true centre was found")
}

fn main() -> ExitCode {
    common::run(kmeans)
}
