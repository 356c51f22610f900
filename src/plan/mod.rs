//! Cuts a graph into kernels and runs them. This is the only place that decides what fuses.
//!
//! [`cut`] assigns nodes to groups, [`fuse`] says whether one node fits one group, [`schedule`]
//! orders the groups, [`emit`] writes each as a kernel, and [`run`] launches it. [`laziness`] decides
//! when not to wait for a read, and [`updates`] what must run ahead of an update in place.
//! For programs, [`tracing`] holds evaluation back, and [`replay`] keeps a plan to run again.

mod allowance;
mod check;
mod cut;
mod dedicated;
mod emit;
mod explain;
mod fuse;
mod group;
mod laziness;
mod replay;
mod run;
mod schedule;
pub(crate) mod tracing;
mod updates;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use allowance::dwarfs_its_inputs;
pub use explain::Explanation;
pub(crate) use explain::explain;
pub(crate) use laziness::{hasten, keep_bounded};
pub(crate) use replay::{Recording, evaluate_captured};

use crate::{device::Device, error::Result, graph::Node, kernel::Kernel, process::fork};

/// The launches that evaluate some nodes.
struct Step {
    device: Device,
    /// How many steps, at most, lie between this one and a target.
    level: usize,
    outputs: SmallVec<[Arc<Node>; 2]>,
    /// The array that the one output starts as, if the launch only updates it.
    base: Option<Arc<Node>>,
    /// One, or one for each part of an assembled array. Work on no elements has none.
    launches: SmallVec<[Launch; 1]>,
    /// The nodes that they compute on the way, and do not store.
    fused: SmallVec<[Arc<Node>; 4]>,
    /// What must hold before they run.
    checks: Vec<check::IndexCheck>,
}

/// A kernel whose first accesses are its step's outputs.
struct Launch {
    kernel: Box<Kernel>,
    /// The nodes behind its other accesses; `None` for a position.
    inputs: SmallVec<[Option<Arc<Node>>; 4]>,
}

/// The steps that evaluate `targets`, in the order in which they must run.
fn plan<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<Vec<Step>> {
    steps(targets, &FxHashSet::default())
}

/// As [`plan`], as if the nodes whose ids are `given` were evaluated.
fn steps<'a>(
    targets: impl IntoIterator<Item = &'a Arc<Node>>,
    given: &FxHashSet<u64>,
) -> Result<Vec<Step>> {
    // Planning locks every node, and this one deferral makes each lock cheaper.
    let _deferral = fork::defer();
    let groups = schedule::schedule(cut::cut(targets, given)?);
    let mut steps: Vec<Step> = Vec::with_capacity(groups.len());
    for step in groups.into_iter().map(emit::emit) {
        match steps.last_mut() {
            Some(whole) if Arc::ptr_eq(&whole.outputs[0], &step.outputs[0]) => {
                whole.launches.extend(step.launches);
                whole.fused.extend(step.fused);
                whole.checks.extend(step.checks);
            }
            _ => steps.push(step),
        }
    }
    Ok(steps)
}

/// Evaluates `targets` together. After an error, what was not reached is still lazy and intact.
pub(crate) fn evaluate<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>> + Clone) -> Result<()> {
    if tracing::is_active() {
        // A program's plan decides for itself what to store.
        return Ok(());
    }
    updates::clear_the_way(targets.clone());
    plan(targets)?.into_iter().try_for_each(Step::run)
}

/// An error if this thread is tracing, and so may not read `node`.
pub(crate) fn permit_read(node: &Arc<Node>) -> Result<()> {
    if !tracing::is_active() {
        return Ok(());
    }
    // Planning stops at the first parameter that it meets, and names it.
    Err(tracing::refuse(plan([node]).err().unwrap_or_else(|| tracing::unreadable("an array"))))
}
