//! What steps cost alone and blocked, and the tile with which they cost least.
//!
//! Costs are in bytes that move on chip, as in [`Hardware`]. Take a five-point stencil in `F32`, where a byte from
//! memory costs 11. A position costs 31 on chip, for six accesses and seven operations, and 88 in memory. A step
//! alone does both at once, and so costs 88. Ten blocked steps whose halo adds a fifth cost 1.2 × (88 + 10 × 31).

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    schedule::{Schedule, StageLoop},
    step::Step,
    tiles,
};
use crate::{
    kernel::{Blocking, Hardware, ROW_ALIGNMENT, Wavefront},
    plan::{
        arithmetic::arithmetic,
        body::Body,
        dag::{Dag, Id},
    },
};

/// An operation's cost here, as a multiple of its [`arithmetic`].
const ARITHMETIC: f64 = 2.0;

/// How much longer loops take on rows past [`Hardware::row_bytes`].
const LONG_ROWS: f64 = 1.07;

/// The cost of a byte that is moved within a tile buffer, and so is no longer in the nearest caches.
const SLIDING: f64 = 8.0;

/// The cost of a step as a launch of its own.
pub(super) fn alone(dag: &Dag, step: &Step, hardware: &Hardware) -> f64 {
    let (mut moved, mut on_chip) = (FxHashMap::<Id, f64>::default(), 0.0);
    for body in step.loops.iter().map(|it| &it.body) {
        let last = body.shape.len() - 1;
        let row_ends =
            body.len() as f64 / body.shape[last] as f64 * edge_cost(body, last, hardware);
        on_chip += (body.len() as f64 + row_ends) * position_cost(dag, body);
        for array in arrays(body).flatten() {
            let (bytes, node) = (moved.entry(array).or_default(), &dag.nodes[array]);
            *bytes =
                (*bytes + body.len() as f64 * node.dtype.size() as f64).min(node.bytes() as f64);
        }
    }
    on_chip.max(hardware.memory_cost * moved.values().sum::<f64>())
}

/// The best way to cut the grid, and the cost of the launch with it. `None` if no tile has room for the halo.
pub(super) fn best_tile(
    dag: &Dag,
    schedule: &Schedule,
    hardware: &Hardware,
) -> Option<(Blocking, f64)> {
    let weights = Vec::from_iter(schedule.loops.iter().map(|it| weight(dag, it, hardware)));
    let position_bytes: usize = schedule.buffers.iter().sum();
    let with_cost = |blocking: Blocking| {
        let loops = schedule.loops.iter().zip(&weights);
        let work: f64 = loops.map(|(it, &weight)| loop_cost(it, weight, &blocking, hardware)).sum();
        let row = row_axis(&blocking, hardware);
        let row_len: usize = blocking.axes[row..].iter().map(|axis| axis.room).product();
        let is_long = row > 0 && row_len * position_bytes > hardware.row_bytes;
        let idling = (hardware.workers as f64 / blocking.tiles() as f64).max(1.0);
        let cost = (work * if is_long { LONG_ROWS } else { 1.0 } + sliding(&blocking)) * idling;
        (blocking, cost)
    };
    tiles::candidates(schedule, hardware)
        .into_iter()
        .map(with_cost)
        .min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The cost of moving a wavefront's trail back to the top of its buffers, whenever they are full.
fn sliding(blocking: &Blocking) -> f64 {
    let Some(Wavefront { trail, .. }) = blocking.wavefront else { return 0.0 };
    let (first, position_bytes) = (blocking.axes[0], blocking.buffers.iter().sum::<usize>());
    let slides = blocking.tiles() * (first.core / (first.room - trail));
    SLIDING * slides as f64 * (trail * blocking.tile_len() / first.room * position_bytes) as f64
}

/// The cost of one loop on all the tiles, if each of its positions costs `weight`.
fn loop_cost(it: &StageLoop, weight: f64, blocking: &Blocking, hardware: &Hardware) -> f64 {
    let (axes, body, row) = (&blocking.axes, &it.grid_loop.body, row_axis(blocking, hardware));
    let (mut positions, mut starts) = (1.0, 1.0);
    for (number, (axis, [before, after])) in axes.iter().zip(it.margins).enumerate() {
        let (len, tiles) = (body.shape[number] as f64, axis.tiles() as f64);
        let overlap = if axis.is_cut() { (before + after) as f64 * tiles } else { 0.0 };
        let share = len / axis.len as f64;
        let parts = (share * tiles).ceil();
        // Rows that fill their buffers run on into one another.
        let runs_on = axis.is_periodic && axis.core == axis.len;
        let row_cost = if runs_on { ROW_ALIGNMENT as f64 } else { hardware.row_cost };
        let mut row_ends = if number == row { parts * row_cost } else { 0.0 };
        if number + 1 == axes.len() && !(axis.is_periodic && it.reads.iter().any(Option::is_some)) {
            row_ends += edge_cost(body, number, hardware);
        }
        let covered = len + share * overlap;
        let wavefront = blocking.wavefront.filter(|_| number == 0);
        positions *= covered + row_ends;
        starts *= wavefront.map_or(parts, |wavefront| parts.max(covered / wavefront.slab as f64));
    }
    positions * weight + starts * hardware.loop_cost
}

/// The axis along which loops run. A short last axis, such as an image's colours, may run on along the one before.
fn row_axis(blocking: &Blocking, hardware: &Hardware) -> usize {
    let last = blocking.axes.len() - 1;
    last - usize::from(last > 0 && blocking.axes[last].len < hardware.short_row)
}

/// What each of a loop's rows costs beyond its positions, if a load crosses an edge at its ends.
fn edge_cost(body: &Body, row: usize, hardware: &Hardware) -> f64 {
    let mut edges = body.reads.iter().flat_map(|read| &read.access.edges);
    if edges.any(|edge| edge.axis == row) { hardware.edge_cost } else { 0.0 }
}

/// The cost of a position of a loop, with its accesses to memory. A broadcast array stays in the cache.
fn weight(dag: &Dag, it: &StageLoop, hardware: &Hardware) -> f64 {
    let body = &it.grid_loop.body;
    let in_memory =
        arrays(body).zip(it.reads.iter().chain(&it.stores)).filter(|(_, field)| field.is_none());
    let in_memory = FxHashSet::from_iter(in_memory.filter_map(|(array, _)| array));
    let nodes = in_memory.into_iter().map(|array| &dag.nodes[array]);
    let bytes: usize =
        nodes.filter(|node| node.len() >= body.len() / 2).map(|node| node.dtype.size()).sum();
    position_cost(dag, body) + hardware.memory_cost * bytes as f64
}

fn position_cost(dag: &Dag, body: &Body) -> f64 {
    let operations = body.terms.iter().filter(|term| term.instr.operands().next().is_some());
    let arithmetic: f32 = operations.map(|term| arithmetic(dag, &dag.nodes[term.origin])).sum();
    let bytes: usize = arrays(body).flatten().map(|array| dag.nodes[array].dtype.size()).sum();
    ARITHMETIC * f64::from(arithmetic) + bytes as f64
}

/// The array behind each read, and then behind each store.
fn arrays(body: &Body) -> impl Iterator<Item = Option<Id>> {
    body.reads
        .iter()
        .map(|read| read.array)
        .chain(body.stores.iter().map(|store| Some(store.array)))
}
