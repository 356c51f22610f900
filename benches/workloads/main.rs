//! Times the workloads on the current device, beside a copy, and beside `ndarray` or cuBLAS.

mod awkward;
mod catalogue;
mod clock;
mod convolutions;
mod cublas;
mod everyday;
mod functions;
mod fused;
mod host;
mod inputs;
mod profiles;
mod programs;
mod searches;
mod serve;
mod solvers;
mod sparse;
mod sweeps;
mod table;
mod transforms;
mod workload;

use std::{env, path::PathBuf, process::ExitCode};

use inputs::Scale;
use workload::Outcome;

const USAGE: &str = "\
cargo bench --bench workloads -- [OPTION...] [NAME...]

  NAME            a workload; a group (fused, gemm, programs, more_programs, everyday, awkward,
                  transforms, convolutions, searches, functions, small_solvers, more_solvers,
                  large_solvers, sparse, shapes, sizes); or part of a
                  workload's path, with a slash (matmul/thin, gather/, /c64). Default: all
  --list          show the workloads
  --profile       show each workload's time by kernel, in place of the table
  --scale FACTOR  on the element counts. Default: 1, or on a GPU 16, but 4 for `sparse`
                  and 1 for `small` and `sizes`
  --seconds TIME  to spend on each workload. Default: 0.3; with 0, each is timed once
  --cublas FILE   the cuBLAS library, in place of the installed one
  --serve         take requests from scripts/compare";

fn run() -> Outcome {
    let (mut scale, mut seconds, mut cublas, mut is_serving) = (None, 0.3, None, false);
    let mut is_profiling = false;
    let (mut names, mut arguments) = (Vec::new(), env::args().skip(1));
    let number = |text: Option<String>| text?.parse().ok().filter(|n: &f64| n.is_finite());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--serve" => is_serving = true,
            "--profile" => is_profiling = true,
            "--list" => {
                catalogue::list();
                return Ok(());
            }
            "--help" => {
                println!("{USAGE}");
                return Ok(());
            }
            "--scale" => {
                let factor = number(arguments.next()).filter(|&factor| factor > 0.0);
                scale = Some(Scale(factor.ok_or("--scale needs a positive number")?));
            }
            "--seconds" => seconds = number(arguments.next()).ok_or("--seconds needs a number")?,
            "--cublas" => {
                cublas = Some(PathBuf::from(arguments.next().ok_or("--cublas needs a file")?))
            }
            option if option.starts_with('-') => {
                Err(format!("{option} is not an option\n{USAGE}"))?
            }
            _ => names.push(argument),
        }
    }
    if is_serving {
        serve::serve(scale)
    } else if is_profiling {
        profiles::print(&catalogue::find(&names)?, scale)
    } else {
        table::print(&catalogue::find(&names)?, scale, seconds, cublas.as_deref())
    }
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("workloads: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
