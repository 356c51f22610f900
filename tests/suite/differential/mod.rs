//! Random programs over the whole API, run in several ways that must agree.
//!
//! A seed gives a [`script`]. The [`judge`] holds its steps to the [`reference`] or to a [`plain_call`]
//! and, on a GPU, to the CPU. It holds its [`derivative`]s to differences, and its fused, untracked,
//! checkpointed and compiled runs to the bits of its steps. A script that fails is shrunk and printed as Rust.
//!
//! | variable | meaning |
//! |---|---|
//! | `DIFFERENTIAL_COUNT` | how many scripts are drawn |
//! | `DIFFERENTIAL_SEED` | the first seed; on the simulator a seed gives a shorter script |
//! | `DIFFERENTIAL_PROGRESS` | the scripts between two lines of progress; 1 finds one that crashes |

mod claim;
mod derivative;
mod draw;
mod grid;
mod judge;
mod library;
mod number;
mod plain_call;
mod print;
mod reference;
mod routine;
mod run;
mod script;
mod self_checks;
mod shrink;
mod simulations;
mod stencils;

use std::io::{Write, stderr};

use draw::draw;
use judge::{Disagreement, judge};
use shrink::shrink;

use crate::support::{counted, is_sampled};

/// Failures after this many are only listed.
const MOST_SHRUNK: usize = 3;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
    })
}

/// Past the harness's capture, so that a long run can be watched.
fn log(line: &str) {
    writeln!(stderr(), "{line}").expect("the standard error is open");
}

#[test]
fn random_programs_agree() {
    let first = setting("DIFFERENTIAL_SEED", 0);
    let count = setting("DIFFERENTIAL_COUNT", counted(if is_sampled() { 12 } else { 40 }, 4000));
    let progress = setting("DIFFERENTIAL_PROGRESS", counted(100, 10_000));
    let mut failures = 0;
    for (done, seed) in (1..=count).zip(first..) {
        let mut script = draw(seed);
        if let Err(Disagreement { comparison, step, detail }) = judge(&script) {
            let name = script.steps[step].op.name();
            log(&format!("seed {seed}: {comparison:?} at x{step} ({name}): {detail}"));
            failures += 1;
            if failures <= MOST_SHRUNK {
                // As an output, the step at fault is one that the printed program shows.
                script.steps[step].is_output = true;
                let script = shrink(script, counted(200, 5000), |script| {
                    judge(script).is_err_and(|other| {
                        other.comparison == comparison && script.steps[other.step].is_output
                    })
                });
                log(&format!("\n// Shrunk: {:?}\n{script}", judge(&script)));
            }
        }
        if done.is_multiple_of(progress) {
            log(&format!("seeds {first} to {seed}: {failures} failed"));
        }
    }
    assert!(failures == 0, "{failures} of {count} programs failed");
}
