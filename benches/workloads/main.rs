//! Times the workloads on the current device.
//!
//! `cargo bench --bench workloads -- [--scale FACTOR] [--tsv] [NAME...]`. A name is a workload's or
//! a group's: `fused`, the default, or `everyday`. The factor multiplies the number of elements; it
//! is 1 on the CPU, and 16 on a GPU so that arrays outgrow its cache.

mod catalogue;
mod everyday;
mod fused;
mod inputs;

use std::{
    env,
    error::Error,
    process::ExitCode,
    time::{Duration, Instant},
};

use arrayfuse::{Array, DType, Device, Result, eval};
use catalogue::{Maker, Work, Workload};
use inputs::Scale;

const MIN_RUNS: usize = 3;
const MIN_TIME: Duration = Duration::from_millis(700);

struct Options {
    scale: Scale,
    /// Print `name`, milliseconds and checksum, for `scripts/compare`.
    tsv: bool,
    workloads: Vec<(&'static str, Maker)>,
}

fn options() -> Result<Options, Box<dyn Error>> {
    let scale = Scale(if Device::current().is_cuda() { 16.0 } else { 1.0 });
    let mut options = Options { scale, tsv: false, workloads: Vec::new() };
    let mut arguments = env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--tsv" => options.tsv = true,
            "--scale" => {
                let factor = arguments
                    .next()
                    .and_then(|text| text.parse().ok())
                    .filter(|&factor| factor > 0.0);
                options.scale = Scale(factor.ok_or("--scale needs a positive number")?);
            }
            name => options.workloads.extend(catalogue::find(name)?),
        }
    }
    if options.workloads.is_empty() {
        options.workloads.extend(catalogue::DEFAULT);
    }
    Ok(options)
}

/// The sum of the magnitudes, weighted by position so that their order counts.
fn checksum(result: &Array) -> Result<f64> {
    let weights = Array::arange(result.len(), DType::I64)? % 7 + 1;
    (result.flatten().abs().cast(DType::F64) * weights).sum(..)?.item()
}

/// The best time to build, evaluate and wait for fresh results, and their checksum.
/// A first run, which compiles, is not timed.
fn measure(workload: &Workload) -> Result<(Duration, f64)> {
    let run = || {
        let results = (workload.run)()?;
        eval(&results)?;
        Device::current().sync().map(|()| results)
    };
    let checksum = run()?.iter().map(checksum).sum::<Result<f64>>()?;
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.len() < MIN_RUNS || began.elapsed() < MIN_TIME {
        let start = Instant::now();
        drop(run()?);
        times.push(start.elapsed());
    }
    Ok((times.into_iter().min().unwrap_or_default(), checksum))
}

fn run() -> Result<(), Box<dyn Error>> {
    let Options { scale, tsv, workloads } = options()?;
    let device = Device::current();
    println!("# {device}: {}; scale {}", device.description(), scale.0);
    for (name, make) in workloads {
        let workload = make(scale)?;
        let (time, checksum) = measure(&workload)?;
        let (milliseconds, nanoseconds) = (time.as_secs_f64() * 1e3, time.as_secs_f64() * 1e9);
        let (rate, unit) = match workload.work {
            Work::Bytes(bytes) => (bytes as f64 / nanoseconds, "GB/s"),
            Work::Flops(flops) => (flops as f64 / nanoseconds, "GFLOP/s"),
        };
        if tsv {
            println!("{name}\t{milliseconds}\t{checksum}");
        } else {
            println!("{name:<20}{milliseconds:>10.3} ms{rate:>10.1} {unit}");
        }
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
