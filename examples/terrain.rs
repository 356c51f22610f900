//! Draws a shaded relief map: `cargo run --release --example terrain [-- HEIGHTS.npy]`.

mod common;

use std::{env, process::ExitCode};

use arrayfuse::{Array, DType, Device, Result, npy, profile};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/jacksboro_dem.npy");
/// The sample's spacing in metres, north-south and east-west.
const SPACING: (f64, f64) = (92.0, 74.0);
const ZOOM: usize = 3;
/// Colours from the lowest ground to the highest.
const COLOURS: [[f32; 3]; 5] = [
    [70., 130., 95.],
    [140., 180., 110.],
    [230., 215., 150.],
    [190., 135., 95.],
    [255., 250., 245.],
];

/// The matrix that resamples `from` points to `to` points with a Gaussian blur.
fn resampler(from: usize, to: usize) -> Result<Array> {
    let targets = Array::linspace(0.0, from as f64 - 1.0, to, DType::F32)?.unsqueeze(1)?;
    let distance = targets - Array::arange(from, DType::F32)?;
    let weights = distance.abs().less(4.0).select((-distance.square()).exp(), 0.0);
    Ok(&weights / weights.sum(1)?.unsqueeze(1)?)
}

/// `[rows, columns]` heights in metres to `[ZOOM * rows, ZOOM * columns, 3]` bytes of colour.
fn render(heights: &Array, rows: usize, columns: usize) -> Result<Array> {
    // Smooth and enlarge: one matrix product for each axis.
    let (down, across) = (resampler(rows, ZOOM * rows)?, resampler(columns, ZOOM * columns)?);
    let height = down.matmul(&heights.cast(DType::F32))?.matmul(&across.t())?;

    // Light it from the north-west. Both gradients and all of this arithmetic are one kernel.
    let dy = height.gradient(0)? * (ZOOM as f64 / SPACING.0);
    let dx = height.gradient(1)? * (ZOOM as f64 / SPACING.1);
    let light = (0.5 * (&dx + &dy) + 0.7) / (dx.square() + dy.square() + 1.0).sqrt();
    let shade = (1.3 * light).clamp(0.15, 1.1);

    // Colour it by height, with a gather from a palette of 256 colours.
    let palette = resampler(COLOURS.len(), 256)?.matmul(&Array::from(COLOURS))?;
    let (low, high) = (height.min(..)?, height.max(..)?);
    let level = ((height - &low) / (high - &low) * 255.0).cast(DType::U8);
    Ok((palette.gather(&level, 0)? * shade.unsqueeze(2)?).round().cast(DType::U8))
}

fn terrain() -> common::Outcome {
    let heights = npy::load(env::args_os().nth(1).unwrap_or(SAMPLE.into()))?;
    let &[rows @ (1..), columns @ (1..)] = heights.shape() else {
        return Err(format!("expected a matrix of heights, not shape {:?}", heights.shape()).into());
    };
    let (pixels, profile) = profile(|| {
        let pixels = render(&heights, rows, columns)?;
        pixels.eval().map(|()| pixels)
    })?;
    let device = Device::current();
    println!("{device}: {}\n{profile}", device.description());
    common::save_png("terrain.png", &pixels)
}

fn main() -> ExitCode {
    common::run(terrain)
}
