//! Solves Poisson's equation on the unit square by conjugate gradients, with no matrix:
//! `cargo run --release --example conjugate_gradient [-- SIDE]`.

mod common;

use std::process::ExitCode;

use arrayfuse::{Array, DType, Pad, Result, s};

const TOLERANCE: f64 = 1e-9;

/// `-h²Δu`, with `u` zero on the boundary. The padding is never stored.
fn stiffness(u: &Array) -> Result<Array> {
    let p = u.pad(&[(1, 1), (1, 1)], Pad::Zero)?;
    let vertical = p.slice(s![..-2, 1..-1])? + p.slice(s![2.., 1..-1])?;
    let horizontal = p.slice(s![1..-1, ..-2])? + p.slice(s![1..-1, 2..])?;
    Ok(4.0 * u - vertical - horizontal)
}

fn solve(load: &Array) -> common::Outcome<Array> {
    let (mut u, mut residual, mut direction) = (load.zeros_like(), load.clone(), load.clone());
    let initial = residual.square().sum(..)?.item::<f64>()?;
    let mut squared = initial;
    for step in 1..=load.len() {
        let response = stiffness(&direction)?;
        let length = squared / (&direction * &response).sum(..)?;
        u += &length * &direction;
        residual -= length * response;
        let previous = std::mem::replace(&mut squared, residual.square().sum(..)?.item()?);
        direction = &residual + squared / previous * direction;

        let relative = (squared / initial).sqrt();
        if step.is_multiple_of(200) || relative < TOLERANCE {
            println!("step {step}: the residual is {relative:.1e} of the load");
        }
        if relative < TOLERANCE {
            return Ok(u);
        }
    }
    Err("the iteration did not converge".into())
}

fn conjugate_gradient() -> common::Outcome {
    let side = common::size("the side of the grid", 512)?;
    let h = 1.0 / (side + 1) as f64;
    let x = (Array::arange(side, DType::F64)? + 1.0) * h;

    // The solution is f(x) f(y), with f = x (1 - x) eˣ and so -f'' = x (3 + x) eˣ.
    let (f, bend) = (&x * (1.0 - &x) * x.exp(), &x * (3.0 + &x) * x.exp());
    let exact = f.unsqueeze(1)? * &f;
    let load = (f.unsqueeze(1)? * &bend + bend.unsqueeze(1)? * &f) * (h * h);

    let error = (solve(&load)? - exact).abs().max(..)?.item::<f64>()?;
    println!("the largest error is {error:.2e}, and h² is {:.2e}", h * h);
    common::check(error < h * h, "the solution is accurate to second order")
}

fn main() -> ExitCode {
    common::run(conjugate_gradient)
}
