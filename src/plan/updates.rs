//! Keeps a loop of small updates in place, by computing what reads each state before the next.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::{Step, plan};
use crate::graph::{Node, Readers, walk};

/// What stands between one update and the memory of the array that it updates.
pub(super) struct Obstacle {
    /// The update's values and indices. Computing them often frees all the readers.
    pub operands: SmallVec<[Arc<Node>; 2]>,
    pub readers: Vec<Weak<Node>>,
}

/// The obstacles on the way to `targets`, in order. Each is reported only once.
pub(super) fn obstacles<'a>(
    targets: impl IntoIterator<Item = &'a Arc<Node>>,
) -> impl ExactSizeIterator<Item = Obstacle> {
    let mut found = Vec::new();
    walk(targets.into_iter().filter(|target| target.follows_updates), |node, op| {
        if let Some(base) = op.base()
            && let Some(readers) = base.node.readers.as_deref().map(Readers::take)
            && !readers.is_empty()
        {
            let operands = (op.inputs.iter().map(|input| &input.node))
                .filter(|input| input.id != base.node.id && input.burden().steps > 0)
                .cloned()
                .collect();
            found.push((node.id, Obstacle { operands, readers }));
        }
        node.follows_updates
    });
    found.sort_unstable_by_key(|&(update, _)| update);
    found.into_iter().map(|(_, obstacle)| obstacle)
}

/// Evaluates the obstacles on the way to `targets`, and says whether there were any. One that fails
/// stays lazy, for its own read to report.
pub(super) fn clear_the_way<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> bool {
    let run = |nodes: &[Arc<Node>]| plan(nodes)?.into_iter().try_for_each(Step::run);
    let mut obstacles = obstacles(targets);
    let were_any = obstacles.len() > 0;
    let _ = obstacles.try_for_each(|Obstacle { operands, readers }| {
        run(&operands)?;
        let has_not_failed = |reader: &Arc<Node>| reader.burden().respite == 0;
        run(&Vec::from_iter(readers.iter().filter_map(Weak::upgrade).filter(has_not_failed)))
    });
    were_any
}
