//! Makes a failing script small, by trying simpler ones for as long as one still fails.

use std::iter::successors;

use arrayfuse::Device;

use super::{
    grid::Grid,
    number::Number,
    run,
    script::{Arg, Op, Script, Step},
};

/// Stops after `tries` scripts at the latest.
pub fn shrink(
    mut script: Script,
    mut tries: usize,
    mut fails: impl FnMut(&Script) -> bool,
) -> Script {
    loop {
        let mut candidates = simpler(&script).take(tries).inspect(|_| tries -= 1);
        let Some(smaller) = candidates.find(&mut fails) else {
            drop(candidates);
            return script;
        };
        drop(candidates);
        script = smaller;
    }
}

fn simpler(script: &Script) -> impl Iterator<Item = Script> {
    let steps = || (0..script.steps.len()).rev();
    let cut = (0..script.steps.len() - 1).map(|last| ending_at(script, last));
    let removed = steps().filter_map(|step| without(script, step, None));
    let bypassed = steps().flat_map(move |step| {
        script.steps[step].inputs().filter_map(move |input| without(script, step, Some(input)))
    });
    let frozen = steps().filter_map(|step| frozen(script, step));
    let unread = script
        .outputs()
        .filter(|_| script.outputs().count() > 1)
        .map(|step| edited(script, step, |step| step.is_output = false));
    let zeroed = steps().flat_map(|step| with_zeros(script, step));
    cut.chain(removed)
        .chain(bypassed)
        .chain(frozen)
        .chain(unread)
        .chain(shortened(script))
        .chain(zeroed)
}

fn edited(script: &Script, step: usize, edit: impl FnOnce(&mut Step)) -> Script {
    let mut script = script.clone();
    edit(&mut script.steps[step]);
    script
}

fn ending_at(script: &Script, last: usize) -> Script {
    let mut script = edited(script, last, |step| step.is_output = true);
    script.steps.truncate(last + 1);
    script
}

/// Removes a step. Its users, if it has any, take the result of `substitute` instead.
fn without(script: &Script, removed: usize, substitute: Option<usize>) -> Option<Script> {
    let mut script = script.clone();
    let step = script.steps.remove(removed);
    if let Some(substitute) = substitute {
        script.steps[substitute].is_output |= step.is_output;
    }
    for arg in script.steps.iter_mut().flat_map(|step| &mut step.args) {
        match arg {
            Arg::Array(input) if *input == removed => *input = substitute?,
            Arg::Array(input) if *input > removed => *input -= 1,
            _ => {}
        }
    }
    Some(script).filter(|script| !script.steps.is_empty())
}

/// Replaces a step by the data that it gives.
fn frozen(script: &Script, step: usize) -> Option<Script> {
    if matches!(script.steps[step].op, Op::FromVec(_)) {
        return None;
    }
    let seen = Device::cpu()
        .scope(|| run::read(&run::step_by_step(&ending_at(script, step))[step]))
        .ok()?;
    Some(edited(script, step, |step| (step.op, step.args) = (Op::FromVec(seen.grid), Vec::new())))
}

/// Cuts every axis of one length in the data at once, so that shapes go on fitting.
fn shortened(script: &Script) -> impl Iterator<Item = Script> {
    let shapes = script.steps.iter().flat_map(|step| match &step.op {
        Op::FromVec(grid) => &grid.shape[..],
        _ => &[],
    });
    let mut lengths: Vec<usize> = shapes.copied().filter(|&len| len > 1).collect();
    lengths.sort_unstable();
    lengths.dedup();
    let cuts = lengths.into_iter().rev().flat_map(|len| {
        halvings(len / 2).flat_map(move |cut| [(len, 0..len - cut), (len, cut..len)])
    });
    cuts.map(|(len, kept)| {
        let (mut script, kept) = (script.clone(), Vec::from_iter(kept));
        for step in &mut script.steps {
            let Op::FromVec(grid) = &mut step.op else { continue };
            for axis in 0..grid.rank() {
                if grid.shape[axis] == len {
                    *grid = grid.take(axis, &kept);
                }
            }
        }
        script
    })
}

/// Sets all, a half, a quarter and so on of a step's data to zero.
fn with_zeros(script: &Script, step: usize) -> impl Iterator<Item = Script> {
    let grid = match &script.steps[step].op {
        Op::FromVec(grid) => Some(grid),
        _ => None,
    };
    grid.into_iter().flat_map(move |grid: &Grid| {
        let (len, zero) = (grid.items.len(), Number::zero(grid.dtype));
        let runs = halvings(len).take(6).flat_map(move |run| {
            (0..len).step_by(run).map(move |start| start..len.min(start + run))
        });
        runs.filter(move |run| !grid.items[run.clone()].iter().all(|x| x.is_identical(zero))).map(
            move |run| {
                let mut grid = grid.clone();
                grid.items[run].fill(zero);
                edited(script, step, |step| step.op = Op::FromVec(grid))
            },
        )
    })
}

fn halvings(from: usize) -> impl Iterator<Item = usize> {
    successors(Some(from), |n| Some(n / 2)).take_while(|&n| n > 0)
}
