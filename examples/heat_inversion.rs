//! Recovers a diffusion coefficient from a final state, by differentiating through the time steps:
//! `cargo run --release --example heat_inversion [-- SIDE]`.

mod common;
#[path = "models/heat.rs"]
mod heat;

use std::process::ExitCode;

use arrayfuse::Array;

const TRUE_COEFFICIENT: f32 = 0.173;
const MAX_ROUNDS: usize = 30;

fn heat_inversion() -> common::Outcome {
    let start = heat::hot_spots(common::size("the side of the grid", 512)?)?;
    let observed = heat::diffuse(&start, &Array::scalar(TRUE_COEFFICIENT))?;
    let slope_at = |coefficient: f32| -> common::Outcome<f32> {
        let guess = Array::scalar(coefficient).require_grad();
        let misfit = heat::misfit(&start, &guess, &observed)?;
        let slope =
            guess.grad(&misfit.backward()?).ok_or("the misfit ignores the guess")?.item()?;
        println!("coefficient {coefficient:.6}: misfit {:.3e}", misfit.item::<f32>()?);
        Ok(slope)
    };

    // The secant method finds where the slope is zero. Above 0.25 the time steps are unstable.
    let (mut earlier, mut earlier_slope, mut guess) = (0.02, slope_at(0.02)?, 0.03);
    for _ in 0..MAX_ROUNDS {
        let slope = slope_at(guess)?;
        let step = slope * (guess - earlier) / (slope - earlier_slope);
        (earlier, earlier_slope, guess) = (guess, slope, (guess - step).clamp(0.0, 0.25));
        if step.abs() < 1e-5 {
            break;
        }
    }
    println!("found {guess:.6}; the truth is {TRUE_COEFFICIENT}");
    common::check((guess - TRUE_COEFFICIENT).abs() < 1e-4, "the coefficient was recovered")
}

fn main() -> ExitCode {
    common::run(heat_inversion)
}
