//! The ways to cut a grid into tiles that fit on chip.

use super::schedule::Schedule;
use crate::{
    kernel::{Blocking, GridAxis, Hardware, ROW_ALIGNMENT, Wavefront},
    layout::PerAxis,
};

/// The lengths that are tried for a tile's later axes. The long ones are whole warps and whole cache lines, but
/// no power of two, whose rows would compete for the same places in a cache.
const ROOMS: [usize; 19] =
    [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 160, 224, 288, 416, 544, 800, 1056, 1568, 2080];

/// Swept tiles are only as short as it takes to give each worker this many, so that all end at about the same time.
const TILES_PER_WORKER: usize = 4;

/// A slab is this share of the buffers. Thinner ones would suit a nearer cache, but starting a loop costs more than that saves.
const SLABS_PER_BUFFER: usize = 3;

/// The first axis takes the room that the later ones leave.
pub(super) fn candidates(schedule: &Schedule, hardware: &Hardware) -> Vec<Blocking> {
    let position_bytes: usize = schedule.buffers.iter().sum();
    let Some(positions) = hardware.tile_bytes.checked_div(position_bytes) else {
        return Vec::new();
    };
    let mut sections = vec![(PerAxis::new(), positions)];
    for axis in (1..schedule.grid.len()).rev() {
        let extend = |(later, left): (PerAxis<GridAxis>, usize)| {
            let cuts = cuts(schedule, axis, left, hardware).into_iter();
            cuts.map(move |cut| (prepend(cut, later), left / cut.room))
        };
        sections = sections.into_iter().flat_map(extend).collect();
    }
    let of_section = |(later, rows): (PerAxis<GridAxis>, usize)| {
        let (first, wavefront) = match swept(schedule, &later, rows, hardware) {
            Some((first, wavefront)) => (first, Some(wavefront)),
            None => (cut(schedule, 0, rows)?, None),
        };
        Some(Blocking { axes: prepend(first, later), buffers: schedule.buffers.clone(), wavefront })
    };
    sections.into_iter().filter_map(of_section).collect()
}

/// The ways to cut one of the later axes into tiles that are at most `most` long.
fn cuts(schedule: &Schedule, axis: usize, most: usize, hardware: &Hardware) -> Vec<GridAxis> {
    let is_cached_row = hardware.has_caches && axis + 1 == schedule.grid.len();
    let rooms = ROOMS.into_iter().filter(|&room| room < most.min(schedule.grid[axis]));
    let mut cuts = Vec::from_iter(cut(schedule, axis, most));
    for room in rooms.chain([most]) {
        let even = is_cached_row.then(|| even_row(schedule, room)).flatten();
        cuts.extend(even.filter(|even| even.room <= most).or_else(|| cut(schedule, axis, room)));
    }
    cuts
}

fn prepend(first: GridAxis, later: PerAxis<GridAxis>) -> PerAxis<GridAxis> {
    [first].into_iter().chain(later).collect()
}

/// An axis whose tiles are at most `room` long, if that leaves them a core.
fn cut(schedule: &Schedule, axis: usize, room: usize) -> Option<GridAxis> {
    let len = schedule.grid[axis];
    if room >= len {
        return Some(GridAxis { len, core: len, before: 0, room: len, is_periodic: false });
    }
    let [before, after] = schedule.halo(axis);
    let core = room.checked_sub(before + after).filter(|&core| core > 0)?;
    Some(GridAxis { len, core, before, room, is_periodic: schedule.is_periodic[axis] })
}

/// The last axis in equal cores of about `length`, which start at whole cache lines. If it is periodic, even a
/// single core gets a halo, which spares every load its edge.
fn even_row(schedule: &Schedule, length: usize) -> Option<GridAxis> {
    let axis = schedule.grid.len() - 1;
    let (len, [before, after]) = (schedule.grid[axis], schedule.halo(axis));
    let tiles = ((len + length / 2) / length.max(1)).max(1);
    let core = len.div_ceil(tiles).next_multiple_of(ROW_ALIGNMENT / 2).min(len);
    let before = before.next_multiple_of(ROW_ALIGNMENT / 4);
    let room = (before + core + after).next_multiple_of(ROW_ALIGNMENT);
    let row = GridAxis { len, core, before, room, is_periodic: schedule.is_periodic[axis] };
    (row.is_cut() && room <= 2 * core).then_some(row)
}

/// The first axis of a swept tile whose buffers hold so many rows. `None` where a tile would be one slab anyway.
fn swept(
    schedule: &Schedule,
    later: &[GridAxis],
    rows: usize,
    hardware: &Hardware,
) -> Option<(GridAxis, Wavefront)> {
    if !hardware.has_caches || later.is_empty() {
        return None;
    }
    let (len, trail) = (schedule.grid[0], schedule.trail);
    let slab = (rows.checked_sub(trail)? / SLABS_PER_BUFFER).max(1);
    let across: usize = later.iter().map(GridAxis::tiles).product();
    let parts = (TILES_PER_WORKER * hardware.workers).div_ceil(across).max(2);
    let whole = cut(schedule, 0, len.div_ceil(parts) + schedule.halo(0).iter().sum::<usize>())?;
    (whole.core < len && slab < whole.room && slab + trail <= rows).then(|| {
        (GridAxis { room: rows.min(whole.room + slab + trail), ..whole }, Wavefront { slab, trail })
    })
}
