//! Every tile and loader gives the right product, and stays in its registers.

use std::{mem::MaybeUninit, sync::LazyLock};

use num_complex::Complex64;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Tile, plan};
use crate::{
    cuda::{
        Cuda, Machine,
        driver::{Limits, assemble},
    },
    dtype::{DType, DType::*, Number, Scalar},
    kernel::{
        Access, Address, Backend, BinaryOp, Expr, Extent, Factor, Instr, Kernel, Matmul, Skeleton,
        UnaryOp,
    },
    layout::Layout,
};

/// A device with so few multiprocessors that small products reach every tile.
fn small_device(adjust: fn(&mut Machine)) -> Cuda {
    let mut cuda = Cuda::open(0).unwrap();
    cuda.machine.limits.multiprocessors = 4;
    adjust(&mut cuda.machine);
    cuda
}

static SMALL: LazyLock<Cuda> = LazyLock::new(|| small_device(|_| ()));

/// As huge arrays find it: with 64-bit indices, and with too small a grid.
static WIDE: LazyLock<Cuda> = LazyLock::new(|| {
    small_device(|machine| (machine.narrow_limit, machine.limits.max_grid[0]) = (0, 5))
});

fn h100() -> Machine {
    let max_grid = [i32::MAX as u32, 65_535, 65_535];
    let (compute_capability, max_shared_bytes) = ((9, 0), 227 << 10);
    Machine::new(Limits { compute_capability, multiprocessors: 132, max_grid, max_shared_bytes })
}

/// `lhs @ rhs + bias`, through accesses 1, 2 and 3. A factor's strides are those of the batch
/// axes, of its side and of its depth.
fn product(dtype: DType, shape: &[usize], depth: usize, strides: [&[isize]; 2]) -> Kernel {
    let rank = shape.len();
    let dense = Access::from(&Layout::row_major(shape.iter().copied().collect()));
    let factor = |strides: &[isize], still: usize| {
        let (&stride, strides) = strides.split_last().unwrap();
        let mut strides = strides.to_vec();
        strides.insert(still, 0);
        let axes = shape.iter().zip(&strides).chain([(&depth, &stride)]);
        let offset = axes.map(|(&len, stride)| (1 - len as isize) * stride.min(&0)).sum();
        let extra = Some(Extent { len: depth, stride });
        Access { offset, strides: strides.into_iter().collect(), extra, edges: Vec::new() }
    };
    let mut bias = dense.clone();
    bias.strides[..rank - 1].fill(0);

    let mut expr = Expr::default();
    let (head, row) = (expr.push(Instr::Head(0), dtype), expr.push(Instr::Load(3), dtype));
    expr.results = [expr.binary(BinaryOp::Add, head, row)].into_iter().collect();
    let [lhs, rhs] = [1, 2].map(|access| Factor { access, conjugate: false });
    Kernel {
        skeleton: Skeleton::Matmul(Matmul { dtype, lhs, rhs }),
        expr,
        shape: shape.iter().copied().collect(),
        accesses: vec![dense, factor(strides[0], rank - 1), factor(strides[1], rank - 2), bias],
        scalars: Default::default(),
    }
}

/// A product of dense matrices, each of which may be the transpose of one in row-major order.
fn dense(dtype: DType, [m, n, k]: [usize; 3], transposed: [bool; 2]) -> Kernel {
    let lhs = if transposed[0] { [1, m as isize] } else { [k as isize, 1] };
    let rhs = if transposed[1] { [k as isize, 1] } else { [1, n as isize] };
    product(dtype, &[m, n], k, [&lhs, &rhs])
}

fn offset(kernel: &Kernel, access: usize, mut flat: usize, depth: usize) -> usize {
    let access = &kernel.accesses[access];
    let mut offset = access.offset + access.extra.map_or(0, |it| depth as isize * it.stride);
    for (len, stride) in kernel.shape.iter().zip(&access.strides).rev() {
        offset += (flat % len) as isize * stride;
        flat /= len;
    }
    offset as usize
}

/// Runs a [`product`] in buffers with no byte to spare, and compares it with a chain of fused
/// multiply-adds. Real floats are fractions, so that their bits show the order of the sum.
fn check(cuda: &'static Cuda, kernel: &Kernel) {
    let Skeleton::Matmul(Matmul { dtype, lhs, rhs }) = kernel.skeleton else { unreachable!() };
    let (len, depth) = (kernel.shape.iter().product(), kernel.accesses[1].extra.unwrap().len);
    let reach = |access| {
        let ends = (0..len).flat_map(|i| [0, depth - 1].map(|k| offset(kernel, access, i, k)));
        ends.max().unwrap() + 1
    };
    let draw = |seed: usize, i: usize| {
        let whole = (xxh3_64_with_seed(&i.to_le_bytes(), seed as u64) % 199) as f32 - 99.0;
        f64::from(if dtype.is_float() { whole / 7.0 } else { whole })
    };
    let element = |seed, i| {
        Complex64::new(draw(seed, i), if dtype.is_complex() { draw(seed, !i) } else { 0.0 })
    };
    let buffers: [Vec<_>; 4] =
        std::array::from_fn(|access| (0..reach(access)).map(|i| element(access, i)).collect());
    let scalar = |value| Scalar::rounded(Number::Complex(value), dtype);

    let prepared = cuda.prepare(kernel).unwrap();
    let addresses = buffers.each_ref().map(|it| cuda.allocate(it.len() * dtype.size()).unwrap());
    let mut result = vec![MaybeUninit::uninit(); len * dtype.size()];
    // SAFETY: each access has a buffer of its own that holds all that it reaches.
    let result = unsafe {
        for (buffer, &address) in buffers.iter().zip(&addresses).skip(1) {
            let bytes: Vec<_> = buffer.iter().flat_map(|&x| scalar(x).bytes().to_vec()).collect();
            cuda.upload(&bytes, address).unwrap();
        }
        prepared.executable.run(kernel, &addresses, Address::default()).unwrap();
        cuda.download(addresses[0], &mut result).unwrap();
        buffers.iter().zip(addresses).for_each(|(it, at)| cuda.free(at, it.len() * dtype.size()));
        result.assume_init_ref()
    };

    let read = |Factor { access, conjugate }, i, k| {
        let value = buffers[access][offset(kernel, access, i, k)];
        if conjugate { value.conj() } else { value }
    };
    let multiply_add = |sum: Complex64, (a, b): (Complex64, Complex64)| match dtype {
        F32 => f64::from((a.re as f32).mul_add(b.re as f32, sum.re as f32)).into(),
        F64 => a.re.mul_add(b.re, sum.re).into(),
        _ => a * b + sum,
    };
    for (i, got) in result.chunks(dtype.size()).enumerate() {
        let terms = (0..depth).map(|k| (read(lhs, i, k), read(rhs, i, k)));
        let expected =
            terms.fold(Complex64::ZERO, multiply_add) + buffers[3][offset(kernel, 3, i, 0)];
        let (got, expected) = (Scalar::from_bytes(dtype, got), scalar(expected));
        assert_eq!(got.to_number(), expected.to_number(), "element {i} of {kernel:?}");
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn every_tile_works_with_every_loader() {
    let tiles = [F32, F64, C64].map(|dtype| Tile::all(dtype).map(|tile| (dtype, tile)));
    tiles.as_flattened().par_iter().for_each(|&(dtype, tile)| {
        // Short by four, the lengths are whole packs.
        for (short, transposed) in [(4, false), (4, true), (1, false), (3, true)] {
            let [m, n, k] = [tile.rows, tile.columns, tile.depth].map(|len| 2 * len - short);
            assert_eq!(Tile::choose(dtype, [1, m, n], &SMALL.machine).0, tile);
            check(&SMALL, &dense(dtype, [m, n, k + tile.depth], [transposed; 2]));
        }
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn lengths_may_be_anything() {
    for lens in [[1, 1, 1], [1, 1, 333], [70, 1, 33], [1, 70, 32], [33, 31, 1], [129, 65, 2]] {
        check(&SMALL, &dense(F32, lens, [false; 2]));
    }
    // Two whole stripes of tiles and a lower one, in several launches.
    check(&WIDE, &dense(I64, [16 * 64 + 130, 67, 3], [false; 2]));
    check(&WIDE, &dense(I32, [32 * 8, 32, 8], [true, false]));
}

#[test]
#[ignore = "needs a CUDA device"]
fn factors_are_read_in_place_with_any_strides() {
    let shape = [2, 3, 20, 12];
    let strides: [[&[isize]; 2]; 4] = [
        [&[0, 160, 8, 1], &[96, 0, 1, 12]],
        [&[-480, 160, -8, 1], &[288, -96, -1, -12]],
        [&[1, 2, 6, 121], &[0, 0, 16, 2]],
        [&[8, 16, 0, 1], &[13, 26, 1, 0]],
    ];
    for (i, strides) in strides.into_iter().enumerate() {
        check(&WIDE, &product(F32, &shape, 8, strides));
        let mut kernel = product([C32, C64][i % 2], &shape, 8, strides);
        let Skeleton::Matmul(matmul) = &mut kernel.skeleton else { unreachable!() };
        (matmul.lhs.conjugate, matmul.rhs.conjugate) = (i != 1, i != 2);
        check(&SMALL, &kernel);
    }
    let mut misaligned = dense(F32, [20, 12, 8], [false; 2]);
    (misaligned.accesses[1].offset, misaligned.accesses[2].offset) = (1, 2);
    check(&SMALL, &misaligned);
}

#[test]
fn the_tile_grows_with_the_work() {
    let [large, medium, small] = Tile::all(F32);
    let tile = |lens| Tile::choose(F32, lens, &h100()).0;
    assert_eq!([[1, 4096, 4096], [1000, 128, 128]].map(tile), [large; 2]);
    assert_eq!([[1, 1024, 1024], [1, 1 << 20, 64]].map(tile), [medium; 2]);
    assert_eq!([[1, 256, 256], [1, 1 << 20, 1], [1 << 20, 4, 4]].map(tile), [small; 3]);
}

#[test]
fn square_products_of_all_sizes_share_a_few_variants() {
    let variant = |n| plan(&dense(F32, [n; 3], [false; 2]), &h100()).unwrap().source();
    assert_eq!((2..3000).step_by(7).map(variant).collect::<FxHashSet<_>>().len(), 6);
}

#[test]
#[ignore = "needs NVRTC"]
fn tiles_compile_with_no_spills() {
    let mut kernels = Vec::new();
    for dtype in [F32, F64, C32, C64] {
        kernels.extend([4096, 4099].map(|n| dense(dtype, [n; 3], [false, n % 2 == 1])));
    }
    let mut activated = dense(F32, [4096; 3], [true, false]);
    activated.expr.results[0] = activated.expr.unary(UnaryOp::Erf, activated.expr.results[0]);
    kernels.extend([activated, dense(F32, [1000; 3], [false; 2]), dense(F32, [99; 3], [false; 2])]);

    kernels.par_iter().for_each(|kernel| {
        let variant = &plan(kernel, &h100()).unwrap().passes[0].variant;
        for sm in [75, 80, 90, 120] {
            let (_, log) = assemble(&variant.name(), &variant.translation_unit(), sm)
                .unwrap_or_else(|log| panic!("{variant}\n{log}"));
            assert!(log.contains(" 0 bytes stack frame, 0 bytes spill stores"), "{variant}\n{log}");
        }
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn aligned_products_touch_global_memory_16_bytes_at_a_time() {
    for n in [4096, 40_000] {
        let variant = &plan(&dense(F32, [n; 3], [false; 2]), &h100()).unwrap().passes[0].variant;
        let (image, _) = assemble(&variant.name(), &variant.translation_unit(), 90).unwrap();
        let words = image.ptx.to_str().unwrap().split_whitespace();
        let accesses: Vec<_> = words.filter(|word| word.contains(".global.")).collect();
        assert!(accesses.iter().any(|access| access.starts_with("st.")));
        let is_wide = |access: &&str| access.starts_with("cvta.") || access.contains(".v4.");
        assert!(accesses.iter().all(is_wide), "{accesses:?}");
    }
}
