//! The one policy for evaluating unasked, which is called a *flush*. It has three reasons to:
//!
//! - **A graph has grown long.** [`shorten`] evaluates its earlier segments.
//! - **Waiting costs memory.** [`release`] evaluates nodes that keep more alive than their own values take.
//! - **Waiting is about to cost memory.** [`companions()`] adds such nodes to an evaluation that is due anyway.
//!
//! All three find the lazy nodes in the lists of [`waiting`]. If evaluating fails, the nodes stay lazy, and
//! a read reports why.

mod companions;
mod postpone;
mod release;
mod shorten;
mod waiting;

use std::sync::Arc;

pub(super) use companions::companions;
pub use postpone::{Flush, postpone_flush};
pub(super) use waiting::trim;

use super::recording;
use crate::{
    device::Device,
    graph::{Bindings, Hold, Node, Purpose, Snapshot},
};

/// Called with each new lazy node, and with none after an upload.
pub(crate) fn keep_bounded(device: &Device, node: Option<&Arc<Node>>) {
    if recording::is_active() {
        return;
    }
    let flush = waiting::add(device, node);
    if flush.is_due() {
        flush.run();
    }
}

fn inspect(nodes: Vec<Arc<Node>>) -> Option<(Snapshot, Bindings)> {
    Snapshot::take(nodes.iter().map(|node| (node, Hold::None)), Purpose::Inspect)
}

/// The connected graphs that the entries which are `is_member` make up, each in the order of the program.
fn connected(snapshot: &Snapshot, is_member: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    // Union-find: each entry leads to the first of its graph.
    let mut leaders: Vec<usize> = (0..snapshot.entries.len()).collect();
    let first = |leaders: &mut [usize], mut entry: usize| {
        while leaders[entry] != entry {
            leaders[entry] = leaders[leaders[entry]];
            entry = leaders[entry];
        }
        entry
    };
    let members = (0..leaders.len()).filter(|&entry| is_member(entry));
    for entry in members.clone() {
        for (operand, _) in snapshot.operands(entry).filter(|&(operand, _)| is_member(operand)) {
            let (a, b) = (first(&mut leaders, entry), first(&mut leaders, operand));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let (mut graphs, mut numbers) = (Vec::<Vec<usize>>::new(), vec![0; leaders.len()]);
    for entry in members {
        let leader = first(&mut leaders, entry);
        if leader == entry {
            numbers[entry] = graphs.len();
            graphs.push(Vec::new());
        }
        graphs[numbers[leader]].push(entry);
    }
    graphs
}
