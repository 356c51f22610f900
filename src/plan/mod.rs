//! Cuts a graph into kernels and runs them. This is the only place that decides what fuses.
//!
//! [`cut`] assigns nodes to groups, [`fuse`] says whether one node fits one group, [`emit`] writes
//! each group as a kernel, and [`run`] launches it. [`laziness`] decides when not to wait for a read.

mod check;
mod cut;
mod emit;
mod explain;
mod fuse;
mod group;
mod laziness;
mod run;

use std::sync::Arc;

use smallvec::SmallVec;

pub use explain::Explanation;
pub(crate) use explain::explain;
pub(crate) use laziness::keep_bounded;

use crate::{device::Device, error::Result, graph::Node, kernel::Kernel};

/// One launch of a plan, with the nodes that it reads and writes.
struct Step {
    device: Device,
    /// `None` if the outputs have no elements.
    kernel: Option<Kernel>,
    /// The nodes behind the kernel's first accesses.
    outputs: SmallVec<[Arc<Node>; 2]>,
    /// The nodes behind its other accesses; `None` for a position.
    inputs: SmallVec<[Option<Arc<Node>>; 4]>,
    /// The nodes that it computes on the way, and does not store.
    fused: SmallVec<[Arc<Node>; 4]>,
    /// What must hold before it runs.
    checks: Vec<check::IndexCheck>,
}

/// The steps that evaluate `targets`, in the order in which they must run.
fn plan<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<Vec<Step>> {
    let mut groups = cut::cut(targets)?;
    groups.sort_by_key(|group| group.level);
    Ok(groups.into_iter().rev().map(emit::emit).collect())
}

/// Evaluates `targets` together. After an error, what was not reached is still lazy and intact.
pub(crate) fn evaluate<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<()> {
    plan(targets)?.into_iter().try_for_each(Step::run)
}
