//! Gray-Scott reaction-diffusion: `cargo run --release --example gray_scott [-- SIDE]`.
//!
//! The loop never calls `eval`. Each step of both fields becomes one kernel, and memory stays flat.

mod common;

use std::process::ExitCode;

use arrayfuse::{Array, DType, Result, Rng};

const FEED: f64 = 0.055;
const KILL: f64 = 0.062;
const STEPS_PER_CELL: usize = 16;

fn laplacian(x: &Array) -> Result<Array> {
    Ok((x.roll(1, 0)? + x.roll(-1, 0)?) + (x.roll(1, 1)? + x.roll(-1, 1)?) - 4.0 * x)
}

fn gray_scott() -> common::Outcome {
    let side = common::size("the side of the grid", 384)?;

    // Seed a noisy disc, mirrored about the diagonal.
    let x = Array::linspace(-1.0, 1.0, side, DType::F32)?;
    let disc = (x.square() + x.unsqueeze(1)?.square()).less(0.2);
    let noise = Rng::new(1).uniform([side, side], DType::F32)?;
    let mut v = disc.select(0.25 * (&noise + noise.t()), 0.0);
    let mut u = 1.0 - 2.0 * &v;

    for _ in common::progress(STEPS_PER_CELL * side) {
        let reaction = &u * v.square();
        u = &u + 0.16 * laplacian(&u)? - &reaction + FEED * (1.0 - &u);
        v = &v + 0.08 * laplacian(&v)? + &reaction - (FEED + KILL) * &v;
    }

    let (ink, paper) = (Array::from([20f32, 60., 110.]), Array::from([250f32, 245., 230.]));
    let cover = (2.8 * &v).clamp(0.0, 1.0).unsqueeze(2)?;
    common::save_png("gray_scott.png", &(&paper + cover * (ink - &paper)).cast(DType::U8))?;
    common::check(v.std(.., 0)?.item::<f32>()? > 0.02, "a pattern has formed")?;
    // Fusing never changes a rounding, so even a chaotic system keeps its symmetry exactly.
    common::check(v == v.t(), "it is still symmetric, bit for bit")
}

fn main() -> ExitCode {
    common::run(gray_scott)
}
