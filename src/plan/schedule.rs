//! The order in which groups run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::group::Group;

/// Puts each group right after those that it waits for, and otherwise in the order in which the
/// program made their outputs. Temporaries then live about as briefly as they would without
/// laziness. The parts of one array stay side by side.
pub(super) fn schedule(groups: Vec<Group>) -> Vec<Group> {
    if groups.len() < 2 {
        return groups;
    }
    // A task is the groups that write one set of outputs; they were opened one after another.
    let mut tasks: Vec<SmallVec<[Group; 1]>> = Vec::new();
    let mut producers = FxHashMap::default();
    for group in groups {
        if !producers.contains_key(&group.outputs[0].0.id) {
            producers.extend(group.outputs.iter().map(|(node, _)| (node.id, tasks.len())));
            tasks.push(SmallVec::new());
        }
        tasks.last_mut().expect("a task has just been opened").push(group);
    }

    let levels: Vec<usize> = tasks.iter().map(|task| task[0].level).collect();

    // Later tasks hold earlier nodes, so they go on the stack last.
    let mut stack: Vec<_> =
        (0..tasks.len()).filter(|&task| levels[task] == 0).map(|task| (task, false)).collect();
    let (mut order, mut is_seen) = (Vec::with_capacity(tasks.len()), vec![false; tasks.len()]);
    while let Some((task, is_ready)) = stack.pop() {
        if is_ready {
            order.extend(tasks[task].drain(..));
        } else if !std::mem::replace(&mut is_seen[task], true) {
            stack.push((task, true));
            let first = stack.len();
            let inputs = tasks[task]
                .iter()
                .flat_map(|group| &group.uses)
                .filter_map(|used| producers.get(&used.view.node.id));
            // A group may also compute for itself what another stores. It does not wait for that.
            let awaited = inputs.filter(|&&producer| levels[producer] > levels[task]);
            stack.extend(awaited.map(|&producer| (producer, false)));
            stack[first..].sort_unstable();
        }
    }
    order
}
