//! The map and the gather: cutting the space into the tiles of `map.cuh` or `tiles.cuh`.

use super::{
    Machine,
    bindings::{MapParams, TilesParams},
    generate::{
        Call, Constant, Template, Tile, Walk, embed, index_type, pack_width, packs_in_flight,
    },
    plan::Plan,
};
use crate::{
    error::Result,
    kernel::{Instr, Kernel},
};

static MAP: Template =
    Template { name: "map", params: "MapParams", has_heads: false, code: embed!("map.cuh") };
static TILES: Template =
    Template { name: "tiles", params: "TilesParams", has_heads: false, code: embed!("tiles.cuh") };

const THREADS: usize = 256;
const SECTOR_BYTES: usize = 32;
/// The sides of square tiles, whose areas thin ones have too. The large one keeps enough bytes of
/// small elements in flight.
const SMALL_SIDE: usize = 32;
const LARGE_SIDE: usize = 64;
const THINNEST: usize = 4;

pub(super) fn plan(kernel: &Kernel, machine: &Machine) -> Result<Plan> {
    if let Some(plan) = ragged_transposed_axis(kernel).and_then(|axis| tiles(kernel, axis, machine))
    {
        return Ok(plan);
    }
    let len: usize = kernel.shape.iter().product();
    let index = index_type(kernel, machine);
    let width = pack_width(kernel);
    // A gather waits for its index before it can ask for its data, so it asks for more at once.
    let gathers = kernel.expr.gathers();
    let packs = packs_in_flight(kernel, width, if gathers { 64 } else { 32 });

    let (line_len, lines_in_sector) = transposed_lines(kernel, width).unwrap_or((len, 1));
    let lines = len / line_len;
    let block_bits = lines.next_power_of_two().min(4 * lines_in_sector).min(32).ilog2();
    let tiles_across = line_len.div_ceil(width * packs * (THREADS >> block_bits));
    let params = MapParams {
        lines: lines as i64,
        line_len: line_len as i64,
        tiles_across: index.divisor(tiles_across),
        block_bits,
        warp_bits: lines_in_sector.ilog2().min(block_bits),
    };
    let call = Call {
        template: &MAP,
        constants: &[],
        params,
        walk: Walk::new(kernel, index, len, width, packs),
        blocks: lines.div_ceil(1 << block_bits) * tiles_across,
        threads: THREADS as u32,
        resident_blocks: None,
    };
    Ok(call.around(kernel).into())
}

/// If a load is contiguous along an outer axis and not along the row: the positions between two
/// steps of that axis, and how many such steps a warp should span.
fn transposed_lines(kernel: &Kernel, width: usize) -> Option<(usize, usize)> {
    kernel.expr.instrs.iter().find_map(|&(instr, dtype)| {
        let (Instr::Load(access) | Instr::Gather(access, _)) = instr else { return None };
        let (row_stride, outer) = kernel.accesses[usize::from(access)].strides.split_last()?;
        let axis = outer.iter().position(|stride| stride.abs() == 1)?;
        let line_len: usize = kernel.shape[axis + 1..].iter().product();
        // A warp spans several short lines as it is.
        (row_stride.abs() > 1 && line_len >= 8 * width)
            .then_some((line_len, (SECTOR_BYTES / dtype.size()).min(16)))
    })
}

/// The outer axis along which a load is contiguous, if warps could not fill whole sectors both
/// along it and along the row.
fn ragged_transposed_axis(kernel: &Kernel) -> Option<usize> {
    let &row = kernel.shape.last()?;
    kernel.expr.instrs.iter().find_map(|&(instr, dtype)| {
        let Instr::Load(access) = instr else { return None };
        let access = &kernel.accesses[usize::from(access)];
        let (row_stride, outer) = access.strides.split_last()?;
        let axis = outer.iter().position(|stride| stride.abs() == 1)?;
        let steps = access.strides.iter().copied().filter(|stride| stride.abs() != 1);
        let sector = (SECTOR_BYTES / dtype.size()) as isize;
        let is_ragged = steps.chain([access.offset, row as isize]).any(|step| step % sector != 0);
        (row_stride.abs() > 1 && access.edges.is_empty() && is_ragged).then_some(axis)
    })
}

/// Cuts `axis` and the last axis into tiles, unless those would be mostly empty.
fn tiles(kernel: &Kernel, axis: usize, machine: &Machine) -> Option<Plan> {
    let last = kernel.shape.len() - 1;
    let (height, width) = (kernel.shape[axis], kernel.shape[last]);
    let loads = kernel.expr.instrs.iter().filter(|(instr, _)| matches!(instr, Instr::Load(_)));
    let load_bytes: usize = loads.map(|(_, dtype)| dtype.size()).sum();
    let is_light = load_bytes <= 4 && kernel.expr.instrs.len() <= 16;
    let side = if is_light { LARGE_SIDE } else { SMALL_SIDE };
    let (area, short) = (side * side, height.min(width).next_power_of_two().clamp(THINNEST, side));
    let rows = if height <= width { short } else { area / short };
    let (down, across) = (height.div_ceil(rows), width.div_ceil(area / rows));
    // Short rows of the result fill sectors only where one follows another.
    let are_stores_whole = width >= SMALL_SIDE || axis + 1 == last;
    if !are_stores_whole || down * across * area > 4 * height * width {
        return None;
    }

    let index = index_type(kernel, machine);
    let call = Call {
        template: &TILES,
        constants: &[Constant::Number(axis), Constant::Number(rows)],
        params: TilesParams { across: index.divisor(across), down: index.divisor(down) },
        walk: Walk::elements(kernel, index, area / THREADS).in_tiles(Tile { axis, rows }),
        blocks: kernel.shape.iter().product::<usize>() / (height * width) * down * across,
        threads: THREADS as u32,
        resident_blocks: None,
    };
    Some(call.around(kernel).into())
}
