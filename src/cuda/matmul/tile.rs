//! The tiles of `gemm.cuh`, and which of them suits a shape and a device.

use crate::{cuda::driver::Limits, dtype::DType};

/// The part of a product that one block computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cuda) struct Tile {
    pub rows: usize,
    pub columns: usize,
    /// The part of the contracted axis that one step covers.
    pub depth: usize,
    pub threads: usize,
    /// The rows in which each thread has sums.
    pub own_rows: usize,
    /// How many blocks must fit a multiprocessor.
    pub resident: usize,
    /// The time that a multiplication takes, in quarters of the least, as estimated from the loads
    /// that go with it.
    cost: usize,
}

const fn tile(size: [usize; 3], [threads, own_rows, resident, cost]: [usize; 4]) -> Tile {
    let [rows, columns, depth] = size;
    Tile { rows, columns, depth, threads, own_rows, resident, cost }
}

// In each list the largest tile leaves a thread all 255 registers. A small tile has little
// arithmetic to hide its loads behind, so it takes deep steps.
const FOUR_BYTES: &[Tile] = &[
    tile([128, 128, 8], [128, 16, 2, 4]),
    tile([64, 64, 16], [128, 8, 3, 5]),
    tile([32, 32, 32], [64, 4, 6, 7]),
];
const EIGHT_BYTES: &[Tile] = &[
    tile([128, 64, 4], [128, 8, 2, 4]),
    tile([64, 32, 8], [128, 4, 3, 5]),
    tile([16, 16, 16], [64, 2, 6, 7]),
];
const SIXTEEN_BYTES: &[Tile] = &[
    tile([64, 32, 4], [128, 4, 2, 4]),
    tile([32, 32, 8], [128, 4, 3, 5]),
    tile([16, 16, 8], [64, 2, 6, 7]),
];

// On tensor cores a step takes a cache line of each row. They need about four warps for each
// scheduler to stay busy, so the largest `f64` tile has 512 threads.
const TENSOR_F64: &[Tile] = &[
    tile([128, 128, 16], [512, 4, 1, 4]),
    tile([64, 64, 16], [128, 4, 3, 5]),
    tile([32, 32, 16], [128, 2, 4, 9]),
    tile([16, 16, 16], [64, 2, 8, 16]),
];
const TENSOR_C64: &[Tile] = &[
    tile([64, 64, 8], [128, 4, 2, 4]),
    tile([32, 32, 8], [128, 2, 4, 5]),
    tile([16, 16, 8], [64, 2, 8, 9]),
];

/// Whether products of this dtype go to the tensor cores.
///
/// Only the A100, H100 and B200 and their kin have tensor cores for `f64`. Other cards from sm_80
/// take the instruction, but run it on their few `f64` units, which plain arithmetic fills too.
pub(super) fn uses_tensor_cores(dtype: DType, limits: &Limits) -> bool {
    matches!(dtype, DType::F64 | DType::C64) && matches!(limits.compute_capability, (8..=10, 0))
}

impl Tile {
    /// From the largest to the smallest.
    pub(in crate::cuda) fn all(dtype: DType, limits: &Limits) -> &'static [Self] {
        match (uses_tensor_cores(dtype, limits), dtype.size()) {
            (true, 8) => TENSOR_F64,
            (true, _) => TENSOR_C64,
            (false, 4) => FOUR_BYTES,
            (false, 8) => EIGHT_BYTES,
            (false, _) => SIXTEEN_BYTES,
        }
    }
}

/// How a product is shared among blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub tile: Tile,
    /// A whole number of steps, or the whole contracted axis.
    pub segment_depth: usize,
}

impl Tiling {
    /// The least depth that is worth a second kernel, and that is worth a block's start and finish.
    const LONG: usize = 1024;
    const SHORTEST_SEGMENT: usize = 128;
    /// A block's start and finish, as the depth that takes as long. Its neighbours hide a part.
    const BLOCK_OVERHEAD: usize = 64;
    /// The pass that adds up segments, as the cost of real multiplications: about 2 µs of them.
    const TOTAL_OVERHEAD: usize = 1 << 21;
    /// It takes a warp for each scheduler to use a whole multiprocessor.
    const BUSY_THREADS: usize = 128;

    /// The tiling with which the busiest multiprocessor finishes first.
    pub(super) fn choose(dtype: DType, lens: [usize; 4], limits: &Limits) -> Self {
        let [batches, m, n, depth] = lens;
        let multiprocessors = limits.multiprocessors as usize;
        let blocks = |tile: Tile| batches * m.div_ceil(tile.rows) * n.div_ceil(tile.columns);
        // The segments' sums may take half the memory of the factors. No square product is cut.
        let most_segments =
            (depth / Self::SHORTEST_SEGMENT).min(depth.saturating_mul(m + n) / (2 * m * n));
        let most_segments = if depth < Self::LONG { 1 } else { most_segments };

        let whole_and_cut = |&tile: &Tile| {
            let segments = (tile.resident * multiprocessors / blocks(tile)).min(most_segments);
            let cut = depth.div_ceil(segments.max(1)).next_multiple_of(tile.depth).min(depth);
            [depth, cut].map(|segment_depth| Self { tile, segment_depth })
        };
        let time = |&Self { tile, segment_depth }: &Self| {
            let segments = depth.div_ceil(segment_depth);
            let turns = (blocks(tile) * segments).div_ceil(multiprocessors);
            let turns = turns.max(Self::BUSY_THREADS / tile.threads);
            let parts = if dtype.is_complex() { 4 } else { 1 };
            let work = (turns * tile.rows * tile.columns * tile.cost * parts)
                .saturating_mul(segment_depth + Self::BLOCK_OVERHEAD / tile.resident.min(2));
            work.saturating_add(if segments > 1 { Self::TOTAL_OVERHEAD } else { 0 })
        };
        let tilings = Tile::all(dtype, limits).iter().flat_map(whole_and_cut);
        tilings.min_by_key(time).expect("every dtype has tiles")
    }
}
