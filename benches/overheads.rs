//! What derivatives and programs cost, each beside its baseline: `cargo bench --bench overheads`.

#[path = "../examples/models/heat.rs"]
mod heat;
#[path = "../examples/models/network.rs"]
mod network;

use std::time::{Duration, Instant};

use arrayfuse::{Array, DType, Device, Dim, Program, Result, Rng, eval};

const MIN_ROUNDS: usize = 5;
const MIN_TIME: Duration = Duration::from_secs(1);

/// Builds fresh results.
type Run<'a> = &'a dyn Fn() -> Result<Vec<Array>>;

/// Times the two in turn, and prints the best time of each.
fn compare(name: &str, baseline: Run, subject: Run) -> Result<()> {
    let time = |run: Run| {
        let start = Instant::now();
        eval(&run()?)?;
        Device::current().sync().map(|()| start.elapsed().as_secs_f64() * 1e6)
    };
    let (mut best, mut rounds, began) = ([f64::MAX; 2], 0, Instant::now());
    while rounds < MIN_ROUNDS || began.elapsed() < MIN_TIME {
        best = [best[0].min(time(baseline)?), best[1].min(time(subject)?)];
        rounds += 1;
    }
    println!("| {name} | {:.1} | {:.1} | {:.2} |", best[0], best[1], best[1] / best[0]);
    Ok(())
}

/// Compares the loss alone, untracked, with the loss and its derivative by every weight.
fn compare_derivative(
    name: &str,
    weights: &[Array],
    loss: impl Fn(&[Array]) -> Result<Array>,
) -> Result<()> {
    compare(name, &|| Ok(vec![loss(weights)?]), &|| {
        let leaves: Vec<Array> = weights.iter().map(Array::require_grad).collect();
        let loss = loss(&leaves)?;
        let grads = loss.backward()?;
        Ok(leaves.iter().filter_map(|leaf| leaf.grad(&grads)).chain([loss]).collect())
    })
}

/// Five rounds of ten operations, one of them a reduction.
fn fifty_operations(x: &Array, y: &Array) -> Result<Vec<Array>> {
    let round = |x: Array, _| {
        let mixed = (&x * y + 0.5).tanh() - x.square() * 0.1;
        Ok::<_, arrayfuse::Error>((&mixed / (mixed.max(..)? + 2.0)).abs())
    };
    Ok(vec![(0..5).try_fold(x.clone(), round)?])
}

fn main() -> Result<()> {
    let (device, mut rng) = (Device::current(), Rng::new(1));
    println!("| Model | Forward, µs | Forward and backward, µs | Ratio |\n|---|--:|--:|--:|");
    let start = heat::hot_spots(512)?;
    let observed = heat::diffuse(&start, &Array::scalar(0.17f32))?;
    eval(&[&start, &observed])?;
    compare_derivative("Heat, 50 steps on 512²", &[Array::scalar(0.1f32)], |guess| {
        heat::misfit(&start, &guess[0], &observed)
    })?;
    let weights = network::initial_weights(&mut rng)?;
    for batch in [64, 1024] {
        let (points, labels) = network::spirals(&mut rng, batch)?;
        eval(&[&weights[..], &[points.clone(), labels.clone()]].concat())?;
        compare_derivative(&format!("Network, batch of {batch}"), &weights, |weights| {
            network::loss(weights, &points, &labels)
        })?;
    }

    println!("\n| Program | Replayed, µs | Built anew, µs | Ratio |\n|---|--:|--:|--:|");
    let len = Dim::range(1, 1000).named("len");
    let builder = Program::builder().parameter("x", DType::F32, [len.clone()]).parameter(
        "y",
        DType::F32,
        [len],
    );
    let program = builder.build(|p| fifty_operations(&p["x"], &p["y"]))?.compile(&device)?;
    for len in [100, 1000] {
        let (x, y) = (rng.uniform([len], DType::F32)?, rng.uniform([len], DType::F32)?);
        eval(&[&x, &y])?;
        let replay = || program.eval(&[("x", &x), ("y", &y)]);
        compare(&format!("50 operations on {len} items"), &replay, &|| fifty_operations(&x, &y))?;
    }
    println!("\n{device}: {}.", device.description());
    Ok(())
}
