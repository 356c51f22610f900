//! The backward pass through a checkpoint: its function is called again, and a second sweep goes over that history.
//!
//! The second sweep takes over the totals of the outputs and the inputs just as they stand, and hands those of the
//! inputs back unfinished. So every share is added in the order that it would have with no checkpoint.
//!
//! If the derivatives are tracked, their history would keep all that was computed again. So the second sweep is then
//! a checkpoint itself, whose inputs and outputs are the arrays in the totals.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    checkpoint::{self, Checkpoint, Run},
    sweep::{Goal, Sweep},
    total::{Share, Shares, Total},
    unview,
};
use crate::{
    array::Array,
    error::Result,
    trace::{Cause, Trace},
};

/// The second sweep, as a function from one list of arrays to another. The first starts with the checkpoint's inputs.
struct Recomputation {
    checkpoint: Arc<Checkpoint>,
    inputs: usize,
    /// By position in [`Run::results`].
    of_results: Listed,
    /// By position, for each input that the sweep follows, unless an earlier one has its trace.
    of_inputs: Listed,
    /// If the derivatives are tracked: the positions of the results whose own cotangents are wanted.
    wanted: Option<Vec<usize>>,
}

/// Some totals, in which each array is given by its place in a list.
type Listed = Vec<(usize, Shares<usize>)>;

/// What the arrays that a [`Recomputation`] returns are.
#[derive(Default)]
struct Outcome {
    of_inputs: Listed,
    /// The position of each wanted result that has a cotangent, and the place of that.
    found: Vec<(usize, usize)>,
}

/// Visits all the outputs of the checkpoint whose trace is `joint`. They are the latest that are pending.
pub(super) fn pull_back(sweep: &mut Sweep<'_>, joint: &Trace) -> Result<()> {
    let (recomputation, arrays) = Recomputation::take(sweep, joint);
    let (arrays, outcome) = match &recomputation.wanted {
        None => recomputation.run(&checkpoint::stand_ins(&arrays))?,
        Some(_) => {
            let kept = recomputation.kept(&arrays);
            checkpoint::record(move |arrays| recomputation.run(arrays), &arrays, &kept)?
        }
    };
    for (position, shares) in outcome.of_inputs {
        let source = joint.operands[position].trace.as_ref().expect("it was followed");
        resume(&mut sweep.pending, source, &shares, &arrays);
    }
    for (position, place) in outcome.found {
        sweep.found.insert(joint.output_id(position), arrays[place].clone());
    }
    Ok(())
}

impl Recomputation {
    /// Takes the totals of a checkpoint's outputs and inputs out of `sweep`.
    fn take(sweep: &mut Sweep<'_>, joint: &Trace) -> (Self, Vec<Array>) {
        let Cause::Checkpoint(checkpoint) = &joint.cause else {
            unreachable!("an output's one operand is its checkpoint")
        };
        let checkpoint: Arc<Checkpoint> =
            checkpoint.clone().downcast().expect("no other type is put there");
        let mut arrays: Vec<Array> = joint.operands.iter().map(Array::of_saved_operand).collect();

        let ids = joint.output_id(0)..joint.output_id(checkpoint.results);
        let position_of = |id: u64| (id - ids.start) as usize;
        let of_results = (sweep.pending.split_off(&ids.start).into_iter())
            .map(|(id, total)| (position_of(id), listed(&total.shares, &mut arrays)))
            .collect();
        let (mut of_inputs, mut seen) = (Vec::new(), BTreeSet::new());
        for (position, operand) in joint.operands.iter().enumerate() {
            let Some(source) = &operand.trace else { continue };
            if (sweep.follows)(source) && seen.insert(source.id) {
                let total = sweep.pending.remove(&source.id).unwrap_or_else(|| Total::new(source));
                of_inputs.push((position, listed(&total.shares, &mut arrays)));
            }
        }
        let wanted = match sweep.goal {
            Goal::Leaves => None,
            Goal::Inputs(goal) => {
                Some(goal.range(ids.clone()).map(|&id| position_of(id)).collect())
            }
        };
        (Self { checkpoint, inputs: joint.operands.len(), of_results, of_inputs, wanted }, arrays)
    }

    /// What a derivative of this sweep needs of `arrays`. The inputs' sums are only added to, so no rule reads them.
    /// Zeros take their place, or a large parameter's sum would be kept once for each checkpoint.
    fn kept(&self, arrays: &[Array]) -> Vec<Array> {
        let mut kept = arrays.to_vec();
        for place in self.of_inputs.iter().filter_map(|(_, shares)| shares.sum) {
            let (sum, dense) = (&arrays[place], *arrays[place].node().layout);
            // A constant has no say in the layout of a result, so the zeros are one only if the sum is.
            if sum.node().constant.is_none() {
                let zeros = unview::zeros(sum, &dense).copied_to(dense);
                kept[place] =
                    Array::from_parts(zeros.node().clone(), *sum.layout(), sum.trace().cloned());
            }
        }
        kept
    }

    /// The traces of `arrays` are stand-ins.
    fn run(&self, arrays: &[Array]) -> Result<(Vec<Array>, Outcome)> {
        let Run { first_id, history, results, .. } =
            self.checkpoint.run_again(&arrays[..self.inputs])?;
        let stand_in = |position: usize| arrays[position].trace().expect("it was followed");
        let wanted: BTreeMap<u64, usize> = self
            .wanted
            .iter()
            .flatten()
            .map(|&position| (results[position].id, position))
            .collect();

        // Only what depends on a followed input, or may on a wanted result, is given a cotangent.
        let mut followed =
            BTreeSet::from_iter(self.of_inputs.iter().map(|&(position, _)| stand_in(position).id));
        for (id, trace) in history {
            let may_use_wanted = wanted.range(..=id).next().is_some();
            if may_use_wanted || trace.sources().any(|source| followed.contains(&source.id)) {
                followed.insert(id);
            }
        }
        let goal = match self.wanted {
            None => Goal::Leaves,
            Some(_) => Goal::Inputs(wanted.keys().copied().collect()),
        };
        let follows = |trace: &Trace| followed.contains(&trace.id);
        let mut sweep = Sweep::new(&goal, &follows);
        for (position, shares) in &self.of_inputs {
            resume(&mut sweep.pending, stand_in(*position), shares, arrays);
        }
        for (position, shares) in self.of_results.iter().filter(|(at, _)| follows(&results[*at])) {
            let trace = &results[*position];
            resume(&mut sweep.pending, trace, shares, arrays);
            if trace.windows.joints().next().is_some() && !shares.is_empty() {
                let shares = shares.map(|&place| arrays[place].clone());
                let (_, cotangent) = Total { trace: trace.clone(), shares }.finish()?;
                sweep.note_entering(None, trace, &Share::Viewed(trace.layout, cotangent));
            }
        }
        // From here on, each saved value is let go as soon as the sweep has passed it.
        drop(results);
        sweep.visit_down_to(first_id)?;

        let (mut returned, mut outcome) = (Vec::new(), Outcome::default());
        for &(position, _) in &self.of_inputs {
            if let Some(total) = sweep.pending.remove(&stand_in(position).id) {
                outcome.of_inputs.push((position, listed(&total.shares, &mut returned)));
            }
        }
        for (id, position) in wanted {
            if let Some(cotangent) = sweep.found.remove(&id) {
                outcome.found.push((position, returned.len()));
                returned.push(cotangent);
            }
        }
        Ok((returned, outcome))
    }
}

/// Adds the arrays of `shares` to `list`.
fn listed(shares: &Shares, list: &mut Vec<Array>) -> Shares<usize> {
    shares.map(|array| {
        list.push(array.clone());
        list.len() - 1
    })
}

/// Makes `shares`, whose arrays are in `list`, the total of `trace` so far.
fn resume(
    pending: &mut BTreeMap<u64, Total>,
    trace: &Arc<Trace>,
    shares: &Shares<usize>,
    list: &[Array],
) {
    if !shares.is_empty() {
        let shares = shares.map(|&place| list[place].clone());
        pending.insert(trace.id, Total { trace: trace.clone(), shares });
    }
}
