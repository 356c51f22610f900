//! The matrix product skeleton: the product, tile by tile, and then a map over it.

mod product;

use std::sync::Arc;

use self::product::{Matrix, Multiply, Product};
use super::{
    address,
    block::{Block, take_digit},
    copy,
    evaluator::{Heads, Launch, Program},
    map::Map,
    pointer,
    threads::{Cost, Threads},
};
use crate::{
    error::Result,
    kernel::{self, Address, Executable, Factor, Instr, Kernel, Skeleton},
};

/// A side this long is halved while there are fewer tiles than this. Each tile packs its own
/// factors, so the smaller the tiles, the more the threads must stand to gain.
const CUTS: [(usize, usize); 4] = [(2048, usize::MAX), (1024, 64), (256, 16), (64, 4)];

const MIN_TILE_COST: Cost = 1 << 21;

pub(super) fn build(
    kernel: &Kernel,
    program: Arc<Program>,
    threads: &'static Threads,
) -> (Box<dyn Executable>, usize) {
    let dtype = skeleton(kernel).dtype;
    let results = &kernel.expr.results;
    let is_product =
        |output: usize| kernel.expr.instrs[results[output].index()].0 == Instr::Head(0);
    let fits = |output: usize| kernel.expr.dtype(results[output]).size() == dtype.size();
    let home = (0..results.len()).find(|&output| fits(output));
    let has_tail = results.len() > 1 || !is_product(0);
    let scratch_bytes = match home {
        Some(_) => 0,
        None => kernel.shape.iter().product::<usize>().saturating_mul(dtype.size()),
    };
    let matmul = Matmul {
        multiply: product::multiply_for(dtype),
        tiles: Tiles::new(kernel),
        home,
        tail: has_tail.then(|| Map::new(kernel, program, threads)),
        threads,
    };
    (Box::new(matmul), scratch_bytes)
}

fn skeleton(kernel: &Kernel) -> &kernel::Matmul {
    match &kernel.skeleton {
        Skeleton::Matmul(matmul) => matmul,
        _ => unreachable!("the registry sends only matrix products here"),
    }
}

/// How the products are cut up. It ignores the thread count, since a tile's size can decide the
/// order of its sums.
struct Tiles {
    batches: usize,
    /// The `[m, n]` of a product, and of a whole tile.
    whole: [usize; 2],
    tile: [usize; 2],
    depth: usize,
    /// The cost of a real `F32` multiply-add being 1.
    weight: Cost,
}

impl Tiles {
    fn new(kernel: &Kernel) -> Self {
        let matmul = skeleton(kernel);
        let (batches, &whole) = kernel.shape.split_last_chunk().expect("a product has two axes");
        let mut tiles = Self {
            batches: batches.iter().product(),
            whole,
            tile: whole,
            depth: kernel.accesses[matmul.lhs.access].extra.expect("a contracted axis").len,
            weight: matmul.dtype.size() / if matmul.dtype.is_complex() { 2 } else { 4 },
        };
        loop {
            let axis = usize::from(tiles.tile[1] > tiles.tile[0]);
            let side = tiles.tile[axis];
            let wanted = |&(min_side, max_tiles)| side >= min_side && tiles.len() < max_tiles;
            if !CUTS.iter().any(wanted) || tiles.cost() < 2 * MIN_TILE_COST {
                return tiles;
            }
            tiles.tile[axis] = side.div_ceil(2).next_multiple_of(32);
        }
    }

    fn counts(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.whole[axis].div_ceil(self.tile[axis]))
    }

    fn len(&self) -> usize {
        self.batches * self.counts().iter().product::<usize>()
    }

    /// The arithmetic of a tile, and its traffic.
    fn cost(&self) -> Cost {
        let [m, n] = self.tile;
        let steps = (m * n + 8 * (m + n)).saturating_mul(self.depth).saturating_add(8 * m * n);
        steps.saturating_mul(self.weight)
    }
}

struct Matmul {
    multiply: Multiply,
    tiles: Tiles,
    /// The output in which the product waits for the tail; the scratch if none has its size.
    home: Option<usize>,
    tail: Option<Map>,
    threads: &'static Threads,
}

impl Executable for Matmul {
    unsafe fn run(&self, kernel: &Kernel, addresses: &[Address], scratch: Address) -> Result<()> {
        let size = skeleton(kernel).dtype.size();
        // SAFETY: these are the arguments of `run`, and the product's home has room for it.
        unsafe {
            let launch = Launch::new(kernel, addresses);
            let start = self.home.map_or(scratch, |output| address(launch.start(output, size)));
            self.threads.share(self.tiles.len(), self.tiles.cost(), |tiles| {
                tiles.for_each(|tile| (self.multiply)(&self.tile(launch, start, tile)));
            });
            if let Some(tail) = &self.tail {
                let stored = Stored { start, size, strides: &kernel.accesses[0].strides };
                tail.store(launch, &stored, self.home.is_some());
            }
        }
        Ok(())
    }
}

impl Matmul {
    /// One tile of the products, which are stored from `start`.
    fn tile(&self, launch: Launch<'_>, start: Address, mut index: usize) -> Product {
        let Tiles { whole, tile, depth, .. } = self.tiles;
        let (kernel, counts) = (launch.kernel, self.tiles.counts());
        let (matmul, rank) = (skeleton(kernel), kernel.shape.len());
        let column = take_digit(&mut index, counts[1]) * tile[1];
        let row = take_digit(&mut index, counts[0]) * tile[0];
        let position = (index * whole[0] + row) * whole[1] + column;
        let corner = Block::starting_at(&kernel.shape, position, 1);

        let size = matmul.dtype.size();
        let matrix = |factor: Factor, axis: usize| {
            let access = &kernel.accesses[factor.access];
            Matrix {
                start: launch.source(factor.access, size).first(&corner),
                outer_stride: access.strides[axis],
                depth_stride: access.extra.expect("a contracted axis").stride,
                conjugate: factor.conjugate,
            }
        };
        Product {
            rows: tile[0].min(whole[0] - row),
            columns: tile[1].min(whole[1] - column),
            depth,
            lhs: matrix(matmul.lhs, rank - 2),
            rhs: matrix(matmul.rhs, rank - 1),
            out: pointer(start).wrapping_add(position * size),
            out_stride: whole[1],
        }
    }
}

/// The finished product, as the tail's head.
struct Stored<'a> {
    start: Address,
    size: usize,
    strides: &'a [isize],
}

impl Heads for Stored<'_> {
    // It is copied, since storing one result may overwrite it while another still needs it.
    unsafe fn write(&self, _: usize, block: &Block, to: *mut u8, _: [*mut u8; 3]) {
        let to = (to, &block.packed_strides(block.axes)[..]);
        // SAFETY: the product covers the launch's shape, and the caller gives room for a block.
        unsafe {
            let from = pointer(self.start).offset(block.offset(self.strides) * self.size as isize);
            copy::strided(self.size, &block.extent, to, (from, self.strides));
        }
    }
}
