//! The backward pass: one visit to each trace, latest first.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{rules, site::Site, unview};
use crate::{
    array::Array,
    error::Result,
    layout::Layout,
    trace::{Cause, Trace},
};

/// The traces whose cotangents are wanted.
pub(super) enum Goal {
    Leaves,
    /// These ids. The cotangents are then tracked themselves.
    Inputs(BTreeSet<u64>),
}

/// The cotangents that have been summed so far, by trace id.
#[derive(Default)]
struct Pending(BTreeMap<u64, (Arc<Trace>, Array)>);

impl Pending {
    /// Adds the cotangent of one view of a trace's node.
    fn add(&mut self, trace: &Arc<Trace>, view: &Layout, cotangent: Array) -> Result<()> {
        let so_far = self.0.remove(&trace.id).map(|(_, total)| total);
        let total = unview::accumulate(so_far, cotangent, view, &trace.layout)?;
        self.0.insert(trace.id, (trace.clone(), total));
        Ok(())
    }
}

/// The cotangents of the goal's nodes, by trace id. Those that `output` does not depend on are absent.
pub(super) fn sweep(output: &Array, seed: Array, goal: Goal) -> Result<BTreeMap<u64, Array>> {
    let (mut pending, mut found) = (Pending::default(), BTreeMap::new());
    // Nothing older than the oldest input can depend on one.
    let oldest = match &goal {
        Goal::Leaves => 0,
        Goal::Inputs(ids) => ids.first().copied().unwrap_or(u64::MAX),
    };
    if let Some(trace) = output.trace() {
        pending.add(trace, output.layout(), seed)?;
    }
    while let Some((id, (trace, cotangent))) = pending.0.pop_last() {
        let site =
            Site { trace: &trace, cotangent, keeps_history: matches!(goal, Goal::Inputs(_)) };
        for (position, operand) in trace.operands.iter().enumerate() {
            let Some(source) = operand.trace.as_ref().filter(|source| source.id >= oldest) else {
                continue;
            };
            pending.add(source, &operand.layout, rules::pull_back(&site, position, source)?)?;
        }
        let is_wanted = match &goal {
            Goal::Leaves => matches!(trace.cause, Cause::Leaf),
            Goal::Inputs(ids) => ids.contains(&id),
        };
        if is_wanted {
            found.insert(id, site.cotangent);
        }
    }
    Ok(found)
}
