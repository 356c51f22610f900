//! The matrix product skeleton: the product, tile by tile, and then a map over it.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod complex;
mod product;
mod tiles;

use std::num::Wrapping;

use self::{
    product::{AddTo, Matrix, Multiply, Product},
    tiles::{Tile, Tiles},
};
use super::{
    block::Block,
    epilogue::Epilogue,
    evaluator::Compiler,
    pointer,
    routine::{Invocation, Routine},
    threads::{STACK_BYTES, Threads},
};
use crate::{
    dtype::DType,
    error::{Error, Result},
    kernel::{self, Address, Factor, Kernel, Skeleton},
    process,
};

pub(super) fn build(
    kernel: &Kernel,
    compiler: &Compiler<'_>,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let dtype = skeleton(kernel).dtype;
    let epilogue = Epilogue::new(kernel, dtype, compiler, threads);
    let mut tiles = Tiles::new(kernel, skeleton(kernel));
    #[cfg(target_arch = "x86_64")]
    let own = avx2::multiply_for(dtype, tiles.whole);
    #[cfg(not(target_arch = "x86_64"))]
    let own: Option<Multiply> = None;
    if own.is_some() {
        tiles.fit(threads.count());
    }
    let bytes = kernel.shape.iter().product::<usize>().saturating_mul(dtype.size());
    let scratch_bytes =
        bytes.saturating_mul(tiles.slices() - usize::from(!epilogue.needs_scratch()));
    let packed_bytes = threads.count().min(tiles.len()) * tiles.packed_len() * dtype.size();
    let matmul = Matmul {
        packed_bytes: if own.is_some() { 0 } else { packed_bytes },
        multiply: own.unwrap_or_else(|| multiply_for(dtype)),
        add: product::add_for(dtype),
        tiles,
        bytes,
        epilogue,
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

fn multiply_for(dtype: DType) -> Multiply {
    match dtype {
        DType::F32 => product::floats::<f32>,
        DType::F64 => product::floats::<f64>,
        DType::C32 => complex::multiply::<f32>,
        DType::C64 => complex::multiply::<f64>,
        DType::I32 => product::integers::<Wrapping<i32>, 64>,
        DType::I64 => product::integers::<Wrapping<i64>, 16>,
        _ => unreachable!("the registry multiplies no {dtype}"),
    }
}

struct Matmul {
    multiply: Multiply,
    add: AddTo,
    tiles: Tiles,
    /// The size of all the products. The scratch has as much for each slice but the first.
    bytes: usize,
    /// The most that the threads' packed factors take, beyond their usual working memory.
    packed_bytes: usize,
    epilogue: Epilogue,
    threads: &'static Threads,
}

impl Routine for Matmul {
    fn heap_bytes(&self) -> usize {
        self.packed_bytes
    }

    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let kernel = invocation.kernel;
        let (dtype, size) = (skeleton(kernel).dtype, skeleton(kernel).dtype.size());
        if !dtype.is_integer() && !product::can_call_gemm() {
            // SAFETY: the arguments are passed on, and this thread waits.
            let run = || unsafe { self.run(invocation, scratch) };
            return process::on_new_thread(STACK_BYTES, run).map_err(|error| {
                Error::device(
                    "matmul",
                    format!("this thread is ending, and no other starts: {error}"),
                )
            })?;
        }
        // SAFETY: passed on, and the product's home has room for it.
        unsafe {
            let slices = self.tiles.slices();
            let sums = |slice: usize| {
                let spare = pointer(scratch).wrapping_add((slices - 1 - slice) * self.bytes);
                if slice == 0 { self.epilogue.sums(invocation, spare) } else { spare }
            };
            self.threads.share(self.tiles.len(), self.tiles.cost(), |tiles| {
                for tile in tiles.map(|index| self.tiles.get(index)) {
                    (self.multiply)(&self.product(invocation, &tile, sums(tile.slice)));
                }
            });
            (1..slices).for_each(|slice| (self.add)(sums(0), sums(slice), self.bytes / size));
            self.epilogue.run(invocation, sums(0));
        }
        Ok(())
    }
}

impl Matmul {
    /// One tile of the products, whose sums are stored from `start`.
    fn product(&self, invocation: Invocation<'_>, tile: &Tile, start: *mut u8) -> Product {
        let (kernel, [m, n, _], [rows, columns, depth]) =
            (invocation.kernel, self.tiles.whole, &tile.ranges);
        let (matmul, rank) = (skeleton(kernel), kernel.shape.len());
        let position = (tile.batch * m + rows.start) * n + columns.start;
        let corner = Block::starting_at(&kernel.shape, position, 1);

        let size = matmul.dtype.size();
        let matrix = |factor: Factor, axis: usize| {
            let access = &kernel.accesses[factor.access];
            let depth_stride = access.extra.expect("a contracted axis").stride;
            let first = invocation.source(factor.access, size).first(&corner);
            Matrix {
                start: first.wrapping_offset((depth.start * size) as isize * depth_stride),
                outer_stride: access.strides[axis],
                depth_stride,
                conjugate: factor.conjugate,
            }
        };
        Product {
            rows: rows.len(),
            columns: columns.len(),
            depth: depth.len(),
            lhs: matrix(matmul.lhs, rank - 2),
            rhs: matrix(matmul.rhs, rank - 1),
            out: start.wrapping_add(position * size),
            out_stride: n,
        }
    }
}
