//! Random programs over the whole API, run in several ways that must agree.
//!
//! A seed gives a [`script`]. The [`judge`] holds its steps to the [`reference`] and, on a GPU, to the
//! CPU, and holds its fused and compiled runs to the bits of its steps. A script that fails is shrunk
//! and printed as Rust.
//!
//! `DIFFERENTIAL_COUNT` sets how many scripts are drawn, and `DIFFERENTIAL_SEED` the first seed.

mod claim;
mod draw;
mod grid;
mod judge;
mod library;
mod number;
mod print;
mod reference;
mod run;
mod script;
mod self_checks;
mod shrink;

use std::io::{Write, stderr};

use draw::draw;
use judge::{Disagreement, judge};
use shrink::shrink;

use crate::support::sized;

/// Failures after this many are only listed.
const MOST_SHRUNK: usize = 5;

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
    let (first, count) =
        (setting("DIFFERENTIAL_SEED", 0), setting("DIFFERENTIAL_COUNT", sized(20, 4000)));
    let mut failures = Vec::new();
    for (done, seed) in (1..=count).zip(first..) {
        if let Err(Disagreement { comparison, step, detail }) = judge(&draw(seed)) {
            let name = draw(seed).steps[step].op.name();
            log(&format!("seed {seed}: {comparison:?} at x{step} ({name}): {detail}"));
            failures.push((seed, comparison));
        }
        if done % sized(100, 10_000) == 0 {
            log(&format!("{done} of {count} programs run, {} failed", failures.len()));
        }
    }
    for &(seed, comparison) in failures.iter().take(MOST_SHRUNK) {
        let script = shrink(draw(seed), sized(200, 5000), |script| {
            judge(script).is_err_and(|other| other.comparison == comparison)
        });
        log(&format!("\n// Seed {seed}, shrunk: {:?}\n{script}", judge(&script)));
    }
    assert!(failures.is_empty(), "{} of {count} programs failed", failures.len());
}
