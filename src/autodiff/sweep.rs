//! The backward pass: one visit to each trace, latest first.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    joint, recompute, rules,
    site::Site,
    sparse::Gathered,
    total::{Share, Total},
};
use crate::{
    array::Array,
    error::Result,
    graph::Primitive,
    origin,
    trace::{Cause, Hold, Trace},
};

/// The traces whose cotangents are wanted.
pub(super) enum Goal {
    Leaves,
    /// These ids. The cotangents are then tracked themselves.
    Inputs(BTreeSet<u64>),
}

/// A backward pass under way. All its keys are the ids of traces.
pub(super) struct Sweep<'a> {
    pub goal: &'a Goal,
    /// Whether a trace may lead to the goal. No other is sent a share.
    pub follows: &'a dyn Fn(&Trace) -> bool,
    /// The traces that have been sent a share, and are still to be visited.
    pub pending: BTreeMap<u64, Total>,
    pub found: BTreeMap<u64, Array>,
    /// The shares that have entered each [window](super::window), unless this pass goes over one.
    pub windows: Option<BTreeMap<u64, Entering>>,
}

/// Some shares, each with the trace that it was sent to.
pub(super) type Entering = Vec<(Arc<Trace>, Share)>;

/// The cotangents of the goal's nodes, by trace id, from some outputs and the cotangent of each. Those
/// that no output depends on are absent.
pub(super) fn sweep<'a>(
    seeds: impl IntoIterator<Item = (&'a Array, Array)>,
    goal: &Goal,
) -> Result<BTreeMap<u64, Array>> {
    // Nothing older than the oldest input can depend on one.
    let oldest = match goal {
        Goal::Leaves => 0,
        Goal::Inputs(ids) => ids.first().copied().unwrap_or(u64::MAX),
    };
    let follows = |trace: &Trace| trace.id >= oldest;
    let mut sweep = Sweep::new(goal, &follows);
    for (output, seed) in seeds {
        if let Some(trace) = output.trace().filter(|trace| follows(trace)) {
            sweep.send(None, trace, Share::Viewed(*output.layout(), seed))?;
        }
    }
    sweep.visit_down_to(0)?;
    Ok(sweep.found)
}

impl<'a> Sweep<'a> {
    pub(super) fn new(goal: &'a Goal, follows: &'a dyn Fn(&Trace) -> bool) -> Self {
        let windows = Some(BTreeMap::new());
        Self { goal, follows, pending: BTreeMap::new(), found: BTreeMap::new(), windows }
    }

    /// Goes on until only traces older than `first_id` are pending.
    pub(super) fn visit_down_to(&mut self, first_id: u64) -> Result<()> {
        while let Some(latest) = self.pending.last_entry().filter(|it| *it.key() >= first_id) {
            let trace = &latest.get().trace;
            let _origin = origin::enter_derivative(trace.origin);
            let _hold = Hold::at(trace.id);
            match trace.joint().cloned() {
                Some(joint) if matches!(joint.cause, Cause::Rule(_)) => {
                    joint::pull_back(self, &joint)?
                }
                Some(joint) => recompute::pull_back(self, &joint)?,
                None => {
                    let total = latest.remove();
                    self.visit(total)?;
                }
            }
        }
        Ok(())
    }

    fn visit(&mut self, total: Total) -> Result<()> {
        let (trace, cotangent) = total.finish()?;
        let site =
            Site { trace: &trace, cotangent, keeps_history: matches!(self.goal, Goal::Inputs(_)) };
        // The share of an assign's base is an update of the cotangent. It comes last, so that it can be in place.
        let first = usize::from(matches!(trace.cause, Cause::Primitive(Primitive::Assign(_))));
        for position in (first..trace.operands.len()).chain(0..first) {
            let operand = &trace.operands[position];
            let Some(source) = operand.trace.as_ref().filter(|it| (self.follows)(it)) else {
                continue;
            };
            let share = match Gathered::at(&site) {
                Some(gathered) => Share::Gathered(gathered),
                None => Share::Viewed(operand.layout, rules::pull_back(&site, position, source)?),
            };
            self.send(Some(&trace), source, share)?;
        }
        self.note(&trace, &site.cotangent);
        Ok(())
    }

    /// Keeps a trace's whole cotangent, if the goal wants it.
    pub(super) fn note(&mut self, trace: &Trace, cotangent: &Array) {
        let is_wanted = match self.goal {
            Goal::Leaves => matches!(trace.cause, Cause::Leaf),
            Goal::Inputs(ids) => ids.contains(&trace.id),
        };
        if is_wanted {
            self.found.insert(trace.id, cotangent.clone());
        }
    }

    /// Keeps a share for each window that `trace` lies in, and its `sender` does not.
    pub(super) fn note_entering(
        &mut self,
        sender: Option<&Trace>,
        trace: &Arc<Trace>,
        share: &Share,
    ) {
        let Some(windows) = &mut self.windows else { return };
        for joint in
            trace.windows.joints().filter(|&it| sender.is_none_or(|from| !from.windows.has(it)))
        {
            windows.entry(joint).or_default().push((trace.clone(), share.clone()));
        }
    }

    pub(super) fn send(
        &mut self,
        sender: Option<&Trace>,
        trace: &Arc<Trace>,
        share: Share,
    ) -> Result<()> {
        self.note_entering(sender, trace, &share);
        self.pending.entry(trace.id).or_insert_with(|| Total::new(trace)).add(share)
    }
}
