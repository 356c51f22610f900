//! Time loops as people write them, each beside the same loop with an `eval` after every step:
//! `cargo bench --bench stencils -- [--profile] [NAME...]`. The difference is temporal blocking.

use std::{env, time::Instant};

use arrayfuse::{
    Array,
    DType::{self, F32, F64},
    Device, Pad, Result, Rng, eval, profile, s,
};

const STEPS: usize = 50;
const ROUNDS: usize = 3;
/// The speed-up that `heat` is to reach on 4096².
const TARGET: f64 = 2.0;

/// Takes two fields a step on. Most loops change only the first.
type Step = fn(Array, Array) -> Result<[Array; 2]>;

const LOOPS: &[(&str, Step, &[usize], DType)] = &[
    ("heat", heat, &[4096, 4096], F32),
    ("heat", heat, &[1024, 1024], F32),
    ("heat", heat, &[1999, 3001], F64),
    ("diffusion", diffusion, &[1 << 24], F32),
    ("diffusion", diffusion, &[256, 256, 256], F32),
    ("diffusion", diffusion, &[600, 150, 200], F64),
    ("diffusion", diffusion, &[2000, 80, 100], F32),
    ("poisson", poisson, &[3000, 3000], F64),
    ("blur", blur, &[2160, 3840, 3], F32),
    ("gray_scott", gray_scott, &[3000, 3000], F32),
    ("wave", wave, &[4000, 3000], F32),
    ("advection", advection, &[4096, 4096], F32),
];

fn heat(u: Array, other: Array) -> Result<[Array; 2]> {
    let around = u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)?;
    Ok([&u + 0.2 * (around - 4.0 * &u), other])
}

fn laplacian(u: &Array) -> Result<Array> {
    let ring = |sum: Array, axis| Ok(sum + u.roll(1, axis)? + u.roll(-1, axis)?);
    (0..u.ndim()).try_fold(u * (-2.0 * u.ndim() as f64), ring)
}

fn diffusion(u: Array, other: Array) -> Result<[Array; 2]> {
    Ok([laplacian(&u)? * 0.1 + u, other])
}

/// A Jacobi sweep between four walls.
fn poisson(mut p: Array, source: Array) -> Result<[Array; 2]> {
    let vertical = p.slice(s![..-2, 1..-1])? + p.slice(s![2.., 1..-1])?;
    let around = vertical + p.slice(s![1..-1, ..-2])? + p.slice(s![1..-1, 2..])?;
    p.assign(s![1..-1, 1..-1], 0.25 * (around - source.slice(s![1..-1, 1..-1])?))?;
    p.assign(s![.., -1], p.slice(s![.., -2])?)?;
    p.assign(s![0], p.slice(s![1])?)?;
    p.assign(s![.., 0], p.slice(s![.., 1])?)?;
    p.assign(s![-1], 0.0)?;
    Ok([p, source])
}

fn blur(image: Array, other: Array) -> Result<[Array; 2]> {
    let wide = image.pad(&[(1, 1), (1, 1), (0, 0)], Pad::Edge)?;
    let vertical = wide.slice(s![..-2, 1..-1])? + wide.slice(s![2.., 1..-1])?;
    Ok([0.25 * (vertical + wide.slice(s![1..-1, ..-2])? + wide.slice(s![1..-1, 2..])?), other])
}

fn gray_scott(u: Array, v: Array) -> Result<[Array; 2]> {
    let reaction = &u * &v * &v;
    let growth = 0.16 * laplacian(&u)? - &reaction + 0.035 * (1.0 - &u);
    Ok([u + 0.5 * growth, &v + 0.5 * (0.08 * laplacian(&v)? + reaction - 0.1 * &v)])
}

/// Leapfrog steps, with a source at one point.
fn wave(u: Array, earlier: Array) -> Result<[Array; 2]> {
    let mut next = 2.0 * &u - earlier + 0.2 * laplacian(&u)?;
    next.assign(s![700, 900], next.slice(s![700, 900])? + 0.01)?;
    Ok([next, u])
}

fn advection(u: Array, other: Array) -> Result<[Array; 2]> {
    Ok([&u - 0.1 * u.gradient(0)? - 0.05 * u.gradient(1)?, other])
}

fn run(start: &[Array; 2], step: Step, evaluates_each: bool) -> Result<[Array; 2]> {
    let mut fields = start.clone();
    for number in 1..=STEPS {
        let [first, second] = fields;
        fields = step(first, second)?;
        if evaluates_each || number == STEPS {
            eval(&fields)?;
        }
    }
    Device::current().sync().map(|()| fields)
}

fn main() -> Result<()> {
    let (options, names): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|it| it.starts_with("--"));
    let (mut rng, mut verdict) = (Rng::new(1), None);
    println!(
        "| Loop | Grid | With `eval`, ms | Without, ms | Launches | Speed-up |\n|---|---|--:|--:|--:|--:|"
    );
    for &(name, step, shape, dtype) in LOOPS {
        if !names.is_empty() && !names.iter().any(|wanted| wanted == name) {
            continue;
        }
        let start = [rng.uniform(shape, dtype)?, rng.uniform(shape, dtype)? * 0.25];
        eval(&start)?;
        let (blocked, counts) = profile(|| run(&start, step, false))?;
        assert!(blocked == run(&start, step, true)?, "{name} has other values without `eval`");
        drop(blocked);

        let mut best = [f64::MAX; 2];
        for _ in 0..ROUNDS {
            for (best, evaluates_each) in best.iter_mut().zip([true, false]) {
                let began = Instant::now();
                drop(run(&start, step, evaluates_each)?);
                *best = best.min(began.elapsed().as_secs_f64() * 1e3);
            }
        }
        let ([stepped, lazy], speed_up) = (best, best[0] / best[1]);
        let grid = Vec::from_iter(shape.iter().map(usize::to_string)).join(" × ");
        println!(
            "| `{name}` | {grid}, `{dtype}` | {stepped:.1} | {lazy:.1} | {} | {speed_up:.2} |",
            counts.launches
        );
        if options.iter().any(|option| option == "--profile") {
            println!("{counts}");
        }
        if (name, shape) == ("heat", &[4096; 2]) {
            verdict = Some(if speed_up >= TARGET { "met" } else { "missed" });
        }
    }
    let device = Device::current();
    println!("\n{device}: {}. {STEPS} steps.", device.description());
    if let Some(verdict) = verdict {
        println!("\n- A speed-up of {TARGET} for `heat` on 4096²: **{verdict}**.");
    }
    Ok(())
}
