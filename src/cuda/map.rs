//! The map and the gather: cutting the space into the tiles of `map.cuh`.

use super::{
    Machine,
    bindings::MapParams,
    generate::{Call, Template, Walk, embed, index_type, pack_width, packs_in_flight},
    launch::Plan,
};
use crate::{
    error::Result,
    kernel::{Instr, Kernel},
};

static MAP: Template =
    Template { name: "map", params: "MapParams", has_heads: false, code: embed!("map.cuh") };

const THREADS: usize = 256;
const SECTOR_BYTES: usize = 32;

pub(super) fn plan(kernel: &Kernel, machine: &Machine) -> Result<Plan> {
    let len: usize = kernel.shape.iter().product();
    let index = index_type(kernel, machine);
    let width = pack_width(kernel);
    // A gather waits for its index before it can ask for its data, so it asks for more at once.
    let gathers = kernel.expr.instrs.iter().any(|(instr, _)| matches!(instr, Instr::Gather(..)));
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
