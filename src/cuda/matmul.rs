//! The matrix product: choosing the tile and the loaders of `gemm.cuh`.

use std::mem::offset_of;

use super::{
    Machine,
    arguments::{Buffer, Index},
    bindings::{GemmFactor, GemmParams},
    generate::{
        Call, Constant, Template, WIDEST, Walk, embed, index_type, pack_width, packs_in_flight,
    },
    launch::Plan,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Factor, Kernel, Skeleton},
};

static GEMM: Template =
    Template { name: "gemm", params: "GemmParams", has_heads: true, code: embed!("gemm.cuh") };

/// The rows of tiles that blocks go down before they go across.
const STRIPE_HEIGHT: usize = 8;

/// The part of a product that one block computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Tile {
    rows: usize,
    columns: usize,
    /// The part of the contracted axis that one step covers.
    depth: usize,
    threads: usize,
    /// The rows in which each thread has sums.
    own_rows: usize,
}

impl Tile {
    /// The time that a sum takes in each of a dtype's tiles, relative to the others, as estimated
    /// from their loads per multiplication.
    const COSTS: [usize; 3] = [4, 5, 7];

    /// How many blocks of each tile must fit a multiprocessor. Two of the large one leave a thread
    /// all 255 registers, and let one block compute while the other waits at its barrier.
    const RESIDENT: [u32; 3] = [2, 3, 6];

    /// The large, medium and small tiles. A small tile has little arithmetic to hide its loads
    /// behind, so it takes deep steps.
    fn all(dtype: DType) -> [Self; 3] {
        let tiles = match dtype.size() {
            4 => [[128, 128, 8, 128, 16], [64, 64, 16, 128, 8], [32, 32, 32, 64, 4]],
            8 => [[128, 64, 4, 128, 8], [64, 32, 8, 128, 4], [16, 16, 16, 64, 2]],
            _ => [[64, 32, 4, 128, 4], [32, 32, 8, 128, 4], [16, 16, 8, 64, 2]],
        };
        tiles.map(|[rows, columns, depth, threads, own_rows]| Self {
            rows,
            columns,
            depth,
            threads,
            own_rows,
        })
    }

    /// The tile with which the busiest multiprocessor finishes first, and its resident blocks.
    fn choose(dtype: DType, [batches, m, n]: [usize; 3], machine: &Machine) -> (Self, u32) {
        let tiles = Self::all(dtype);
        let time = |&class: &usize| {
            let Self { rows, columns, .. } = tiles[class];
            let blocks = batches * m.div_ceil(rows) * n.div_ceil(columns);
            let turns = blocks.div_ceil(machine.limits.multiprocessors as usize);
            turns * rows * columns * Self::COSTS[class]
        };
        let class = (0..tiles.len()).min_by_key(time).unwrap_or_default();
        (tiles[class], Self::RESIDENT[class])
    }
}

/// One axis of a factor. Where it has one element its stride says nothing, and is taken to be 0.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    stride: isize,
}

impl Axis {
    fn new(len: usize, stride: isize) -> Self {
        Self { len, stride: if len == 1 { 0 } else { stride } }
    }
}

/// How a factor is read.
struct Loader {
    /// The `Along` of `gemm.cuh`.
    along: &'static str,
    width: usize,
    depth: usize,
    /// With an offset in place of the address.
    params: GemmFactor,
}

impl Loader {
    /// For a factor that spans axis `side` of the kernel's space.
    fn new(kernel: &Kernel, factor: Factor, side: usize, dtype: DType) -> Self {
        let access = &kernel.accesses[factor.access];
        let axis = |axis: usize| Axis::new(kernel.shape[axis], access.strides[axis]);
        let extra = access.extra.expect("a factor has a contracted axis");
        let (side, depth) = (axis(side), Axis::new(extra.len, extra.stride));
        let batch_strides = (0..kernel.shape.len() - 2).map(|batch| axis(batch).stride);

        // Threads read along the shorter stride, unless that axis stands still.
        let distance = |axis: Axis| axis.stride.unsigned_abs().wrapping_sub(1);
        let (along, fast, slow) = match distance(depth) <= distance(side) {
            true => ("Depth", depth, side),
            false => ("Side", side, depth),
        };
        let pack = WIDEST / dtype.size();
        let mut steps =
            batch_strides.clone().chain([access.offset, slow.stride, fast.len as isize]);
        let packed = fast.stride == 1 && steps.all(|step| step % pack as isize == 0);

        let mut params = GemmFactor {
            address: (access.offset * dtype.size() as isize) as u64,
            batch_stride: Default::default(),
            side_stride: side.stride as i64,
            depth_stride: depth.stride as i64,
            conjugate: factor.conjugate.into(),
        };
        params.batch_stride.iter_mut().zip(batch_strides).for_each(|(to, from)| *to = from as i64);
        Self { along, width: if packed { pack } else { 1 }, depth: depth.len, params }
    }
}

/// How the finished tile goes through the expression. Rows that are not whole packs go an element
/// at a time, so that a warp's stores still cover one unbroken stretch.
fn tail_walk(kernel: &Kernel, index: Index, dtype: DType, tile: Tile) -> Walk {
    let n = kernel.shape[kernel.shape.len() - 1];
    let run = WIDEST / dtype.size();
    let width = Some(pack_width(kernel).min(run)).filter(|&width| n.is_multiple_of(width));
    let width = width.unwrap_or(1);
    // A thread has this many of the sums that shared memory holds at once.
    let staged = tile.rows * tile.columns / (tile.threads * tile.own_rows) * run;
    let packs = packs_in_flight(kernel, width, 32).min(staged.min(8) / width);
    Walk::new(kernel, index, n, width, packs)
}

pub(super) fn plan(kernel: &Kernel, machine: &Machine) -> Result<Plan> {
    let Skeleton::Matmul(matmul) = &kernel.skeleton else {
        unreachable!("the registry sends only products here")
    };
    let (dtype, row_axis) = (matmul.dtype, kernel.shape.len() - 2);
    let batches = kernel.shape[..row_axis].iter().product();
    let (m, n) = (kernel.shape[row_axis], kernel.shape[row_axis + 1]);
    let lhs = Loader::new(kernel, matmul.lhs, row_axis, dtype);
    let rhs = Loader::new(kernel, matmul.rhs, row_axis + 1, dtype);

    let index = index_type(kernel, machine);
    let (tile, resident_blocks) = Tile::choose(dtype, [batches, m, n], machine);
    let (down, across) = (m.div_ceil(tile.rows), n.div_ceil(tile.columns));
    let params = GemmParams {
        lhs: lhs.params,
        rhs: rhs.params,
        depth: lhs.depth as i64,
        whole_stripes: (down / STRIPE_HEIGHT) as i64,
        tiles: index.divisor(down * across),
        stripe_tiles: index.divisor(STRIPE_HEIGHT * across),
        stripe_height: index.divisor(STRIPE_HEIGHT),
        last_stripe_height: index.divisor((down % STRIPE_HEIGHT).max(1)),
    };
    let call = Call {
        template: &GEMM,
        constants: &[
            Constant::Type(dtype),
            Constant::Number(tile.rows),
            Constant::Number(tile.columns),
            Constant::Number(tile.depth),
            Constant::Number(tile.own_rows),
            Constant::Name(lhs.along),
            Constant::Number(lhs.width),
            Constant::Name(rhs.along),
            Constant::Number(rhs.width),
        ],
        params,
        walk: tail_walk(kernel, index, dtype, tile),
        blocks: batches * down * across,
        threads: tile.threads as u32,
        resident_blocks: Some(resident_blocks),
    };
    let mut pass = call.around(kernel);
    let arguments = &mut pass.launch.arguments;
    arguments.point(offset_of!(GemmParams, lhs.address), Buffer::Access(matmul.lhs.access));
    arguments.point(offset_of!(GemmParams, rhs.address), Buffer::Access(matmul.rhs.access));
    Ok(pass.into())
}

#[cfg(test)]
mod tests;
