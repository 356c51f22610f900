//! Makes a failing script small, by trying simpler ones for as long as one still fails.

use std::iter::successors;

use arrayfuse::Device;

use super::{
    grid::Grid,
    number::Number,
    run,
    script::{Arg, Op, Script, Step},
};

type Candidates<'a> = Box<dyn Iterator<Item = Script> + 'a>;

/// The ways to simplify a script at one step, the boldest first.
const PASSES: [fn(&Script, usize) -> Candidates<'_>; 7] =
    [alone, removed, frozen, unread, shortened, halved, zeroed];

/// Stops after `tries` scripts at the latest.
pub fn shrink(mut script: Script, mut tries: usize, fails: impl Fn(&Script) -> bool) -> Script {
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for pass in PASSES {
            for step in (0..script.steps.len()).rev() {
                while step < script.steps.len() && tries > 0 {
                    let smaller =
                        pass(&script, step).take(tries).inspect(|_| tries -= 1).find(&fails);
                    let Some(smaller) = smaller else { break };
                    (script, has_shrunk) = (smaller, true);
                }
            }
        }
    }
    script
}

fn edited(script: &Script, step: usize, edit: impl FnOnce(&mut Step)) -> Script {
    let mut script = script.clone();
    edit(&mut script.steps[step]);
    script
}

/// Only the step, as the last output, and what it is made from.
fn ancestry(script: &Script, last: usize) -> Script {
    let mut script = edited(script, last, |step| step.is_output = true);
    script.steps.truncate(last + 1);
    for step in (0..last).rev() {
        if !script.is_used(step) {
            remove(&mut script, step, step);
        }
    }
    script
}

fn alone(script: &Script, step: usize) -> Candidates<'_> {
    let smaller = Some(ancestry(script, step)).filter(|rest| rest.steps.len() < script.steps.len());
    Box::new(smaller.into_iter())
}

/// The step's users take the result of `substitute` instead.
fn remove(script: &mut Script, step: usize, substitute: usize) {
    script.steps[substitute].is_output |= script.steps[step].is_output;
    script.steps.remove(step);
    for arg in script.steps[step..].iter_mut().flat_map(|step| &mut step.args) {
        match arg {
            Arg::Array(input) if *input == step => *input = substitute,
            Arg::Array(input) if *input > step => *input -= 1,
            _ => {}
        }
    }
}

/// Drops the step if nothing uses it, or puts one of its inputs in its place.
fn removed(script: &Script, step: usize) -> Candidates<'_> {
    let nothing = (!script.is_used(step) && script.steps.len() > 1).then_some(step);
    Box::new(nothing.into_iter().chain(script.steps[step].inputs()).map(move |substitute| {
        let mut script = script.clone();
        remove(&mut script, step, substitute);
        script
    }))
}

fn data(script: &Script, step: usize) -> Option<&Grid> {
    match &script.steps[step].op {
        Op::FromVec(grid) => Some(grid),
        _ => None,
    }
}

/// Replaces the step by the data that it gives.
fn frozen(script: &Script, step: usize) -> Candidates<'_> {
    let value = || {
        let handles = Device::cpu().scope(|| run::step_by_step(&ancestry(script, step)));
        run::read(handles.last()?).ok()
    };
    let seen = data(script, step).is_none().then(value).flatten();
    Box::new(seen.into_iter().map(move |seen| {
        edited(script, step, |step| (step.op, step.args) = (Op::FromVec(seen.grid), Vec::new()))
    }))
}

fn unread(script: &Script, step: usize) -> Candidates<'_> {
    let is_one_of_many = script.steps[step].is_output && script.outputs().count() > 1;
    Box::new(
        is_one_of_many.then(|| edited(script, step, |step| step.is_output = false)).into_iter(),
    )
}

/// Cuts an axis of the step's data, and every other of that length, so that shapes go on fitting.
fn shortened(script: &Script, step: usize) -> Candidates<'_> {
    let cuts = data(script, step).into_iter().flat_map(|grid| &grid.shape).flat_map(|&len| {
        halvings(len / 2).flat_map(move |cut| [(len, 0..len - cut), (len, cut..len)])
    });
    Box::new(cuts.map(|(len, kept)| {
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
    }))
}

/// Keeps either half of one axis of the step's data alone, as a square array needs.
fn halved(script: &Script, step: usize) -> Candidates<'_> {
    Box::new(data(script, step).into_iter().flat_map(move |grid| {
        let axes = grid.shape.iter().enumerate().filter(|(_, len)| **len > 1);
        let halves = axes.flat_map(|(axis, &len)| [(axis, 0..len / 2), (axis, len / 2..len)]);
        halves.map(move |(axis, kept)| {
            edited(script, step, |step| {
                step.op = Op::FromVec(grid.take(axis, &Vec::from_iter(kept)))
            })
        })
    }))
}

/// Sets all, a half, a quarter and so on of the step's data to zero.
fn zeroed(script: &Script, step: usize) -> Candidates<'_> {
    Box::new(data(script, step).into_iter().flat_map(move |grid| {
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
    }))
}

fn halvings(from: usize) -> impl Iterator<Item = usize> {
    successors(Some(from), |n| Some(n / 2)).take_while(|&n| n > 0)
}
