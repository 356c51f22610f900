//! The fifth pass: which steps run together on overlapping tiles, as one [blocked](crate::kernel::Stage) launch.
//!
//! A [`Step`] is a group of maps that write a grid. Consecutive steps can be blocked if each reads what the
//! earlier ones wrote only near the position that it writes. From the first step of such a run, one depth after
//! another is tried: [`Schedule`] writes that many steps as stages, and [`cost`] finds their best tile. More
//! steps save more passes over memory, but need a wider halo, which is computed twice.

mod cost;
mod gradient;
mod schedule;
mod step;
mod tiles;

use std::collections::VecDeque;

use schedule::Schedule;
use step::Step;

use super::{
    LARGE_BYTES,
    dag::{Dag, Id},
    group::Group,
    roots::Roots,
};
use crate::kernel::Hardware;

/// The most steps in one launch.
const MAX_DEPTH: usize = 32;
/// Blocking must be expected to take less than this share of the time of single steps.
const MAX_SHARE: f64 = 0.85;
/// A deeper launch is preferred unless it costs this much more for each step, since fewer steps are then left over.
const TOLERANCE: f64 = 1.02;

struct Blocker<'a> {
    dag: &'a Dag,
    hardware: &'a Hardware,
    /// For each array, the number of the last group that reads it. The caller counts as a group after all others.
    last_reader: Vec<usize>,
    /// The consecutive steps that wait for a decision, each with the group that it was made from.
    run: VecDeque<(Step, Group)>,
    done: Vec<Group>,
}

pub(super) fn block(
    dag: &Dag,
    roots: &Roots,
    groups: Vec<Group>,
    hardware: &Hardware,
) -> Vec<Group> {
    if !groups.iter().any(|group| is_past_cache(dag, group, hardware)) {
        return groups;
    }
    let read_by_caller = |id: Id| if roots.must_reach_memory(id) { usize::MAX } else { 0 };
    let mut last_reader = Vec::from_iter((0..dag.nodes.len()).map(read_by_caller));
    for (number, group) in groups.iter().enumerate() {
        group.inputs(dag).into_iter().for_each(|it| last_reader[it] = last_reader[it].max(number));
    }
    let mut blocker =
        Blocker { dag, hardware, last_reader, run: VecDeque::new(), done: Vec::new() };
    groups.into_iter().enumerate().for_each(|(number, group)| blocker.add(number, group));
    blocker.end_run();
    blocker.done
}

fn is_past_cache(dag: &Dag, group: &Group, hardware: &Hardware) -> bool {
    let outputs = group.outputs.iter().map(|output| output.array);
    dag.total_bytes(group.inputs(dag).into_iter().chain(outputs)) > hardware.cache_bytes
}

impl Blocker<'_> {
    fn add(&mut self, number: usize, group: Group) {
        let is_past_cache = is_past_cache(self.dag, &group, self.hardware);
        match is_past_cache.then(|| Step::of(self.dag, &group, number)).flatten() {
            Some(step) => {
                self.run.push_back((step, group));
                if self.run.len() == MAX_DEPTH {
                    self.decide();
                }
            }
            None if self.can_go_first(&group) => self.done.push(group),
            None => {
                self.end_run();
                self.done.push(group);
            }
        }
    }

    /// Whether it is small work that need not interrupt the run, such as the strength of a source at this time.
    fn can_go_first(&self, group: &Group) -> bool {
        let is_of_run = |&array: &Id| self.run.iter().any(|(step, _)| step.writes(array));
        self.dag.total_bytes(group.outputs.iter().map(|output| output.array)) < LARGE_BYTES
            && group.check.is_none()
            && group.bases().next().is_none()
            && !group.inputs(self.dag).iter().any(is_of_run)
    }

    fn end_run(&mut self) {
        while !self.run.is_empty() {
            self.decide();
        }
    }

    /// Makes one group of the run's first steps, or leaves the very first as it was.
    fn decide(&mut self) {
        let (depth, blocked) = self.best_launch().unzip();
        let mut taken = self.run.drain(..depth.unwrap_or(1)).map(|(_, group)| group);
        self.done.extend(blocked.or_else(|| taken.next()));
    }

    /// How many steps to block, and their group.
    fn best_launch(&self) -> Option<(usize, Group)> {
        let Self { dag, hardware, .. } = *self;
        let steps = Vec::from_iter(self.run.iter().map(|(step, _)| step));
        let (mut best, mut least_share, mut best_depth) = (None, f64::INFINITY, 0);
        let mut alone = cost::alone(dag, steps[0], hardware);
        let mut shorter_cost = alone;
        for depth in 2..=steps.len() {
            // A time step may be several of these steps, so the cost does not fall evenly.
            if depth > 2 * best_depth + 8 {
                break;
            }
            let Some(schedule) = Schedule::of(dag, &steps[..depth], &self.last_reader, hardware)
            else {
                break;
            };
            let Some((blocking, cost)) = cost::best_tile(dag, &schedule, hardware) else { break };
            let last_alone = cost::alone(dag, steps[depth - 1], hardware);
            alone += last_alone;
            // The last step of a run has none to share a launch with, if it is left over.
            let ends_run = depth == steps.len() && depth < MAX_DEPTH && best_depth + 1 == depth;
            let spares_a_pass = ends_run && cost < shorter_cost + last_alone;
            shorter_cost = cost;
            let share = cost / alone;
            least_share = least_share.min(share);
            if hardware.always_blocks || spares_a_pass || share <= least_share * TOLERANCE {
                best_depth = depth;
                if hardware.always_blocks || share < MAX_SHARE {
                    best = Some((depth, schedule, blocking));
                }
            }
        }
        best.map(|(depth, schedule, blocking)| (depth, schedule.into_group(blocking)))
    }
}
