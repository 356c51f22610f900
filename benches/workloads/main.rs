//! Times the workloads on the current device.
//!
//! `cargo bench --bench workloads -- [--scale FACTOR] [NAME...]`. A name is a workload's or
//! a group's: `fused`, the default, or `everyday`. The factor multiplies the number of elements; it
//! is 1 on the CPU, and 16 on a GPU so that arrays outgrow its cache.

mod catalogue;
mod everyday;
mod fused;
mod inputs;
mod serve;

use std::{
    env,
    error::Error,
    process::ExitCode,
    time::{Duration, Instant},
};

use arrayfuse::{Device, Result, eval};
use catalogue::{Maker, Work, Workload};
use inputs::Scale;

const MIN_RUNS: usize = 3;
const MIN_TIME: Duration = Duration::from_millis(700);

struct Options {
    scale: Option<Scale>,
    /// Take requests from `scripts/compare`.
    serve: bool,
    workloads: Vec<(&'static str, Maker)>,
}

fn options() -> Result<Options, Box<dyn Error>> {
    let mut options = Options { scale: None, serve: false, workloads: Vec::new() };
    let mut arguments = env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--serve" => options.serve = true,
            "--scale" => {
                let factor = arguments
                    .next()
                    .and_then(|text| text.parse().ok())
                    .filter(|&factor| factor > 0.0);
                options.scale = Some(Scale(factor.ok_or("--scale needs a positive number")?));
            }
            name => options.workloads.extend(catalogue::find(name)?),
        }
    }
    if options.workloads.is_empty() {
        options.workloads.extend(catalogue::DEFAULT);
    }
    Ok(options)
}

/// The best time to build, evaluate and wait for fresh results.
/// A first run, which compiles, is not timed.
fn measure(workload: &Workload) -> Result<Duration> {
    let run = || {
        let results = (workload.run)()?;
        eval(&results)?;
        Device::current().sync().map(|()| results)
    };
    run()?;
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.len() < MIN_RUNS || began.elapsed() < MIN_TIME {
        let start = Instant::now();
        drop(run()?);
        times.push(start.elapsed());
    }
    Ok(times.into_iter().min().unwrap_or_default())
}

fn run() -> Result<(), Box<dyn Error>> {
    let Options { scale, serve, workloads } = options()?;
    if serve {
        return serve::serve(scale);
    }
    let device = Device::current();
    println!("# {device}: {}", device.description());
    for (name, make) in workloads {
        let workload = make(scale.unwrap_or_else(|| Scale::usual(name)))?;
        let time = measure(&workload)?;
        let (milliseconds, nanoseconds) = (time.as_secs_f64() * 1e3, time.as_secs_f64() * 1e9);
        let (rate, unit) = match workload.work {
            Work::Bytes(bytes) => (bytes as f64 / nanoseconds, "GB/s"),
            Work::Flops(flops) => (flops as f64 / nanoseconds, "GFLOP/s"),
        };
        println!("{name:<20}{milliseconds:>10.3} ms{rate:>10.1} {unit}");
        drop(workload);
        device.release_cached();
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("workloads: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
