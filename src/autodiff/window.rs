//! The limit of a derivative where eigenvalues or singular values repeat.
//!
//! The derivative through eigenvectors is a quotient: a term made of their cotangent, over the gap between two
//! values. For a smooth function of the matrix, such as `V f(Λ) Vᴴ`, both vanish where the values meet. L'Hôpital's
//! rule then gives the limit, from the rate at which the cotangent changes as the values are moved apart.
//!
//! That rate is a derivative of the backward pass. It is needed only as far as the arrays depend on the choice of
//! vectors. Those are the decomposition's [window](crate::trace::Windows). The
//! backward pass notes the shares that enter one, and this module goes over the window again from them.

use std::sync::Arc;

use super::{
    sweep::{Entering, Goal, Sweep},
    total::Share,
};
use crate::{array::Array, error::Result, trace::Trace};

/// See [`Pullback::slopes`](super::Pullback::slopes). `outputs` are those of the `joint` trace.
pub(super) fn slopes(
    joint: u64,
    outputs: &[Array],
    entering: &Entering,
    direction: &Array,
    count: usize,
) -> Result<Vec<Vec<Array>>> {
    let (values, vectors) = outputs.split_at(1);
    let mut found = Vec::new();
    let Some(last_id) = entering.iter().map(|(trace, _)| trace.id).max() else { return Ok(found) };
    let first_new_id = Trace::next_id();
    let mut latest = derivatives(entering.clone(), vectors, &|trace| trace.windows.has(joint))?;
    // The history of the entering shares is newer than the window and older than this call, and is left out.
    let follows =
        |trace: &Trace| (joint + 1..=last_id).contains(&trace.id) || trace.id >= first_new_id;

    while found.len() < count {
        // As in `jvp`, the forward derivative is that of a backward pass by its dummy cotangents.
        let first_dummy_id = Trace::next_id();
        let dummies = Vec::from_iter(vectors.iter().map(|it| it.ones_like().require_grad()));
        let seeds = latest.iter().zip(&dummies).filter_map(|(it, dummy)| seed(it.as_ref()?, dummy));
        let transposed =
            derivatives(seeds.filter(|(trace, _)| follows(trace)).collect(), values, &follows)?;
        let Some(seed) = transposed[0].as_ref().and_then(|it| seed(it, direction)) else { break };
        latest = derivatives(vec![seed], &dummies, &|trace| trace.id >= first_dummy_id)?;
        let or_zeros = |(slope, like): (&Option<Array>, &Array)| {
            slope.clone().unwrap_or_else(|| like.zeros_like())
        };
        found.push(latest.iter().zip(vectors).map(or_zeros).collect());
    }
    Ok(found)
}

fn seed(output: &Array, cotangent: &Array) -> Option<(Arc<Trace>, Share)> {
    Some((output.trace()?.clone(), Share::Viewed(*output.layout(), cotangent.clone())))
}

/// The tracked cotangent of each of `inputs`, which are whole nodes. This pass notes no windows of its own.
fn derivatives(
    seeds: Entering,
    inputs: &[Array],
    follows: &dyn Fn(&Trace) -> bool,
) -> Result<Vec<Option<Array>>> {
    let ids = inputs.iter().filter_map(Array::trace).map(|trace| trace.id);
    let goal = Goal::Inputs(ids.clone().collect());
    let mut sweep = Sweep { windows: None, ..Sweep::new(&goal, follows) };
    seeds.into_iter().try_for_each(|(trace, share)| sweep.send(None, &trace, share))?;
    sweep.visit_down_to(0)?;
    Ok(ids.map(|id| sweep.found.remove(&id)).collect())
}
