//! Trains a small network with Adam: `cargo run --release --example train_network [-- STEPS]`.
//!
//! The forward pass, the backward pass and the update are one program, whose batch size varies.

mod common;
#[path = "models/network.rs"]
mod network;

use std::process::ExitCode;

use arrayfuse::{Array, DType, Device, Dim, Program, Result, Rng};

const RATE: f64 = 0.02;
const DECAYS: (f64, f64) = (0.9, 0.999);
const BATCHES: [usize; 2] = [32, 64];

/// The state is the weights, then their running means of gradients, then of squared gradients.
/// The program returns the next state, and then the loss.
fn training_step(names: &[String], state: &[Array]) -> Result<Program> {
    let batch = Dim::range(1, 1024).optimals(BATCHES).named("batch");
    let mut builder = Program::builder()
        .parameter("points", DType::F32, [batch.clone(), Dim::fixed(2)])
        .parameter("labels", DType::F32, [batch])
        .parameter("step", DType::F32, []);
    for (name, array) in names.iter().zip(state) {
        builder =
            builder.parameter(name, DType::F32, array.shape().iter().map(|&len| Dim::fixed(len)));
    }
    let names = names.to_vec();
    builder.build(move |p| {
        let mut state: Vec<Array> = names.iter().map(|name| p[name].clone()).collect();
        let count = state.len() / 3;
        let weights: Vec<Array> = state[..count].iter().map(Array::require_grad).collect();
        let loss = network::loss(&weights, &p["points"], &p["labels"])?;
        let grads = loss.backward()?;
        let warmth = |decay: f64| 1.0 - (&p["step"] * decay.ln()).exp();
        for (n, weight) in weights.iter().enumerate() {
            let grad = weight.grad(&grads).expect("the loss depends on every weight");
            let mean = DECAYS.0 * &state[count + n] + (1.0 - DECAYS.0) * &grad;
            let power = DECAYS.1 * &state[2 * count + n] + (1.0 - DECAYS.1) * grad.square();
            state[n] -=
                RATE * &mean / warmth(DECAYS.0) / ((&power / warmth(DECAYS.1)).sqrt() + 1e-8);
            (state[count + n], state[2 * count + n]) = (mean, power);
        }
        Ok([state, vec![loss]].concat())
    })
}

fn train_network() -> common::Outcome {
    let (steps, mut rng) = (common::size("a number of steps", 1000)?, Rng::new(9));
    let weights = network::initial_weights(&mut rng)?;
    let zeros: Vec<Array> = weights.iter().map(Array::zeros_like).collect();
    let mut state = [&weights[..], &zeros, &zeros].concat();
    let names: Vec<String> = (0..state.len()).map(|n| format!("state {n}")).collect();
    let program = training_step(&names, &state)?.compile(&Device::current())?;

    for step in 1..=steps {
        let (points, labels) = network::spirals(&mut rng, BATCHES[usize::from(2 * step > steps)])?;
        let step_number = Array::scalar(step as f32);
        let mut arguments = vec![("points", &points), ("labels", &labels), ("step", &step_number)];
        arguments.extend(names.iter().map(String::as_str).zip(&state));
        state = program.eval(&arguments)?;
        let loss = state.remove(names.len());
        if step.is_multiple_of(steps.div_ceil(10)) {
            println!("step {step}: loss {loss:.4} on a batch of {}", labels.len());
        }
    }

    let (points, labels) = network::spirals(&mut rng, 2000)?;
    let is_right = (network::scores(&state[..weights.len()], &points)? * labels).greater(0);
    let accuracy = is_right.mean(..)?.item::<f64>()?;
    println!("{:.1}% of new points are labelled rightly", 100.0 * accuracy);
    common::check(accuracy > 0.97, "the network has learnt the spirals")
}

fn main() -> ExitCode {
    common::run(train_network)
}
