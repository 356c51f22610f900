//! The sparse product skeleton: the product, tile by tile, and then a map over it.

mod number;
mod ragged;
mod rows;

use std::{num::Wrapping, slice};

use num_complex::{Complex32, Complex64};

use self::{
    number::Number,
    rows::{Factors, Index},
};
use super::{
    address,
    epilogue::Epilogue,
    evaluator::Compiler,
    pointer,
    routine::{Invocation, Routine},
    threads::{Cost, Threads},
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Address, Kernel, SparseInput, SparseMatmul, Tile},
};

/// The most columns of a tile's product that one thread takes at once.
const PANEL: usize = 128;
/// The cost of an entry or a row, beside the bytes of the dense factor or the product that go with it.
const COST_OF_STEP: Cost = 40;

/// Stores the product from the first pointer on. The second has room for a row of sums for each piece.
type Multiply = unsafe fn(Invocation<'_>, *mut u8, *mut u8, &Threads);

struct Product {
    multiply: Multiply,
    /// The size of the pieces' sums, with which the scratch starts.
    partial_bytes: usize,
    epilogue: Epilogue,
    threads: &'static Threads,
}

pub(super) fn build(
    kernel: &Kernel,
    compiler: &Compiler<'_>,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let SparseMatmul { dtype, index_dtype, width, pieces } = SparseMatmul::of(kernel);
    let epilogue = Epilogue::new(kernel, dtype, compiler, threads);
    let partial_bytes = (pieces.count * width).saturating_mul(dtype.size());
    let waiting = if epilogue.needs_scratch() { kernel.shape.iter().product() } else { 0 };
    let product = Product {
        multiply: match index_dtype {
            DType::I32 => multiply_for::<u32>(dtype),
            _ => multiply_for::<u64>(dtype),
        },
        partial_bytes,
        epilogue,
        threads,
    };
    (Box::new(product), partial_bytes.saturating_add(waiting * dtype.size()))
}

impl Routine for Product {
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let partials = pointer(scratch);
        let sums = self.epilogue.sums(invocation, partials.wrapping_add(self.partial_bytes));
        // SAFETY: passed on, and `build` has seen to the room for the product and the pieces' sums.
        unsafe {
            (self.multiply)(invocation, sums, partials, self.threads);
            self.epilogue.run(invocation, sums);
        }
        Ok(())
    }
}

fn multiply_for<I: Index>(dtype: DType) -> Multiply {
    match dtype {
        DType::F32 => multiply::<f32, I>,
        DType::F64 => multiply::<f64, I>,
        DType::C32 => multiply::<Complex32, I>,
        DType::C64 => multiply::<Complex64, I>,
        DType::I64 => multiply::<Wrapping<i64>, I>,
        _ => unreachable!("the registry multiplies no {dtype}"),
    }
}

/// # Safety
/// The invocation is of a sparse product with these types, and the pointers are as [`Multiply`] says.
unsafe fn multiply<T: Number, I: Index>(
    invocation: Invocation<'_>,
    sums: *mut u8,
    partials: *mut u8,
    threads: &Threads,
) {
    let kernel = invocation.kernel;
    let SparseMatmul { width, pieces, .. } = SparseMatmul::of(kernel);
    let (sums, partials) = (address(sums), address(partials));
    let len = |input: SparseInput| input.first_axis(kernel).len;
    let numbers = |input: SparseInput| invocation.start(input.access(kernel), size_of::<T>());
    let indices = |input: SparseInput| invocation.start(input.access(kernel), size_of::<I>());
    // SAFETY: the access covers this many tiles, which nothing writes.
    let tiles: &[[I; 4]] = unsafe {
        slice::from_raw_parts(indices(SparseInput::Tiles).cast(), len(SparseInput::Tiles))
    };
    let tile = |number: usize| {
        let [first_row, end_row, first_entry, end_entry] = tiles[number].map(I::get);
        Tile { rows: first_row..end_row, entries: first_entry..end_entry }
    };
    let row_of = |array: Address, row: usize| pointer(array).cast::<T>().wrapping_add(row * width);

    let (panels, steps) =
        (width.div_ceil(PANEL), len(SparseInput::Values) + len(SparseInput::Offsets));
    let cost = steps.div_ceil(tiles.len()) * (COST_OF_STEP + 2 * width.min(PANEL) * size_of::<T>());
    threads.share(tiles.len() * panels, cost, |items| {
        let factors = Factors::<T, I> {
            values: numbers(SparseInput::Values).cast(),
            offsets: indices(SparseInput::Offsets).cast(),
            columns: indices(SparseInput::Columns).cast(),
            dense: numbers(SparseInput::Dense).cast(),
            dense_stride: SparseInput::Dense.first_axis(kernel).stride,
            width,
        };
        let mut terms = [T::zero(); _];
        for (number, first) in items.map(|item| (item / panels, item % panels * PANEL)) {
            let tile = tile(number);
            let out = match number < pieces.count {
                true => row_of(partials, number),
                false => row_of(sums, tile.rows.start),
            };
            // SAFETY: the factors are the kernel's, and no other item has these columns of these rows.
            unsafe { factors.multiply(&tile, first..width.min(first + PANEL), out, &mut terms) };
        }
    });

    let mut first = 0;
    for of_row in tiles[..pieces.count].chunk_by(|a, b| a[0].get() == b[0].get()) {
        let out = row_of(sums, tile(first).rows.start);
        for column in 0..width {
            // SAFETY: each piece has written its row of the partials, and the threads have finished.
            unsafe {
                let partial = |piece: usize| row_of(partials, first + piece).add(column).read();
                out.add(column).write(pairwise_sum(0, of_row.len(), &partial));
            }
        }
        first += of_row.len();
    }
}

/// The sum of `count` terms from `first` on, of which there is at least one.
fn pairwise_sum<T: Number>(first: usize, count: usize, term: &impl Fn(usize) -> T) -> T {
    match count / 2 {
        0 => term(first),
        half => pairwise_sum(first, half, term) + pairwise_sum(first + half, count - half, term),
    }
}
