//! The lazy nodes that each thread has made, and when it is time to inspect them.
//!
//! The lists hold weak references, so they keep no array alive. An inspection takes time in proportion
//! to what waits, so the more is left waiting, the longer it is until the next.

use std::{
    cell::RefCell,
    mem,
    sync::{Arc, Weak},
};

use super::Flush;
use crate::{
    device::{Device, allocated_by_thread},
    graph::Node,
    process::ForkSafeMutex,
};

/// The fewest new nodes between two inspections for long graphs.
const MIN_NODES: usize = 1024;
/// Pinned memory is looked for when a device's memory in use has grown by a quarter. But the growth is never
/// less than this.
const MIN_GROWTH: usize = 16 << 10;
/// An inspection visits each waiting node, and so that it costs little, the growth is this much more for each.
const MIN_GROWTH_PER_NODE: usize = 256;
/// No more than this is needed for each, so that a large unrelated array does not put inspections off.
const MAX_GROWTH_PER_NODE: usize = 8 << 10;
/// Where memory is only being reused, it is looked for once the thread has allocated this much for each node.
const TURNOVER_PER_NODE: usize = 256 << 10;

struct Waiting {
    /// In the order of the program. A graph can only have grown long through one of these.
    recent: Vec<Weak<Node>>,
    /// Those that have been inspected for long graphs often enough. They may still pin memory.
    old: Vec<Weak<Node>>,
    /// The length of `recent` at which the next inspection for long graphs is due.
    shorten_at: usize,
    last_release: LastRelease,
}

/// How things stood after the last inspection for pinned memory.
struct LastRelease {
    nodes: usize,
    allocated_by_thread: usize,
    /// The bytes in use on each device that the thread has used.
    levels: Vec<(Device, usize)>,
}

/// What the threads that have ended left waiting. Whichever thread next looks for pinned memory adopts it.
struct Orphans {
    nodes: Vec<Weak<Node>>,
    /// What has been allocated since they were last adopted.
    allocated: usize,
}

thread_local! {
    /// It is gone once the thread is ending, and what is made after that waits for its read.
    static WAITING: RefCell<Waiting> = const {
        let last_release = LastRelease { nodes: 0, allocated_by_thread: 0, levels: Vec::new() };
        RefCell::new(Waiting { recent: Vec::new(), old: Vec::new(), shorten_at: MIN_NODES, last_release })
    };
}

static ORPHANS: ForkSafeMutex<Orphans> =
    ForkSafeMutex::new(Orphans { nodes: Vec::new(), allocated: 0 });

/// Notes a new node, if there is one, and says which inspections are due.
pub(super) fn add(device: &Device, node: Option<&Arc<Node>>) -> Flush {
    with(|waiting| {
        waiting.recent.extend(node.map(Arc::downgrade));
        Flush {
            shorten: waiting.recent.len() >= waiting.shorten_at,
            release: waiting.last_release.is_stale(device),
        }
    })
}

/// Forgets the latest nodes that wait no longer, as most do after an evaluation. Their memory can then
/// be reused while it is in the cache.
pub(crate) fn trim() {
    with(|Waiting { recent, shorten_at, .. }| {
        while recent.pop_if(|node| lazy(node).is_none()).is_some() {}
        *shorten_at = (recent.len() + recent.len().max(MIN_NODES)).min(*shorten_at);
    });
}

/// Those among the latest `count` that were made after node `id`, latest first.
pub(super) fn latest(count: usize, id: u64) -> Vec<Arc<Node>> {
    with(|waiting| {
        let nodes = waiting.recent.iter().rev().take(count).filter_map(lazy);
        nodes.take_while(|node| node.id > id).collect()
    })
}

pub(super) fn start_shortening() -> Vec<Arc<Node>> {
    with(|waiting| waiting.recent.iter().filter_map(lazy).collect())
}

/// The inspection left `work_left` steps waiting, and dealt with the nodes that `is_done`.
pub(super) fn finish_shortening(work_left: usize, is_done: impl Fn(u64) -> bool) {
    with(|Waiting { recent, old, shorten_at, .. }| {
        let interval = work_left.max(MIN_NODES);
        let first_kept = recent.len().saturating_sub(2 * interval);
        let inspected = mem::replace(recent, Vec::with_capacity(2 * interval));
        for (position, weak) in inspected.into_iter().enumerate() {
            match lazy(&weak) {
                Some(node) if position >= first_kept && !is_done(node.id) => recent.push(weak),
                Some(_) => push_pruning(old, weak),
                None => {}
            }
        }
        *shorten_at = recent.len() + interval;
    });
}

/// Every node that waits on this thread, which first adopts the orphans if they are due.
pub(super) fn start_release() -> Vec<Arc<Node>> {
    with(|Waiting { recent, old, last_release, .. }| {
        let mut orphans = ORPHANS.lock();
        orphans.allocated = orphans.allocated.saturating_add(last_release.allocated_since());
        if orphans.allocated >= MIN_GROWTH + orphans.nodes.len() * MIN_GROWTH_PER_NODE {
            orphans.allocated = 0;
            old.append(&mut orphans.nodes);
        }
        drop(orphans);
        old.retain(|node| lazy(node).is_some());
        old.iter().chain(&*recent).filter_map(lazy).collect()
    })
}

/// The nodes that `has_failed` are not tried again. Their read will report why.
pub(super) fn finish_release(has_failed: impl Fn(&Weak<Node>) -> bool) {
    with(|Waiting { recent, old, last_release, .. }| {
        old.retain(|node| !has_failed(node));
        recent.retain(|node| !has_failed(node));
        last_release.nodes =
            old.iter().chain(&*recent).filter(|node| node.strong_count() > 0).count();
        last_release.allocated_by_thread = allocated_by_thread();
        last_release.levels.iter_mut().for_each(|(device, level)| *level = device.bytes_in_use());
    });
}

impl LastRelease {
    fn allocated_since(&self) -> usize {
        allocated_by_thread() - self.allocated_by_thread
    }

    /// Whether it is time for the next inspection.
    #[inline]
    fn is_stale(&mut self, device: &Device) -> bool {
        let Some((_, level)) = self.levels.iter_mut().find(|(known, _)| known == device) else {
            self.levels.push((device.clone(), 0));
            return true;
        };
        let in_use = device.bytes_in_use();
        // Growth is counted from a real fall, but not from the dip in each round of a loop.
        if in_use < *level / 2 {
            *level = in_use;
        }
        let [least, most] =
            [MIN_GROWTH_PER_NODE, MAX_GROWTH_PER_NODE].map(|bytes| MIN_GROWTH + self.nodes * bytes);
        in_use >= *level + (*level / 4).clamp(least, most)
            || self.allocated_since() >= (self.nodes + 1) * TURNOVER_PER_NODE
    }
}

/// Dropping the last reference to a node can call a user's `release`, which may make arrays. Those find
/// the list in use, and are not noted.
#[inline]
fn with<T: Default>(visit: impl FnOnce(&mut Waiting) -> T) -> T {
    let visited = WAITING
        .try_with(|waiting| waiting.try_borrow_mut().map(|mut waiting| visit(&mut waiting)).ok());
    visited.ok().flatten().unwrap_or_default()
}

fn lazy(node: &Weak<Node>) -> Option<Arc<Node>> {
    node.upgrade().filter(|node| node.is_lazy())
}

/// Takes constant time on average, and keeps the list within twice the nodes that are alive.
fn push_pruning(list: &mut Vec<Weak<Node>>, node: Weak<Node>) {
    if list.len() == list.capacity() {
        list.retain(|node| node.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(node);
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let left =
            self.old.drain(..).chain(self.recent.drain(..)).filter(|node| lazy(node).is_some());
        let left: Vec<_> = left.collect();
        let mut orphans = ORPHANS.lock();
        orphans.allocated = orphans.allocated.saturating_add(self.last_release.allocated_since());
        left.into_iter().for_each(|node| push_pruning(&mut orphans.nodes, node));
    }
}
