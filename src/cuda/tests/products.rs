//! Every way to multiply matrices gives the right product, is chosen where it suits, and stays in
//! its registers.

use std::sync::LazyLock;

use num_complex::Complex64;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{PLAIN, adjusted, lower_for, machine};
use crate::{
    cuda::{
        Cuda, Machine,
        driver::assemble,
        matmul::tile::{Tile, Tiles},
        pipeline::Pipeline,
    },
    dtype::DType::{self, *},
    kernel::{
        Expr, Instr, Kernel, Skeleton, UnaryOp,
        testing::{
            Rig,
            inputs::{Draw, inputs},
            samples::{product, strided_product},
            values::encode,
        },
    },
};

const LAYOUTS: [[bool; 2]; 4] = [[false, false], [true, true], [false, true], [true, false]];

/// A device with so few multiprocessors that small products reach every tile.
fn small_device(adjust: fn(&mut Machine)) -> Cuda {
    adjusted(|machine| {
        machine.limits.multiprocessors = 4;
        adjust(machine);
    })
}

static SMALL: LazyLock<Cuda> = LazyLock::new(|| small_device(|_| ()));

/// As huge arrays find it: with 64-bit indices, and with too small a grid.
static WIDE: LazyLock<Cuda> = LazyLock::new(|| {
    small_device(|machine| (machine.narrow_limit, machine.limits.max_grid[0]) = (0, 5))
});

/// Planned for as a card with neither tensor cores nor asynchronous copies.
static TURING: LazyLock<Cuda> =
    LazyLock::new(|| small_device(|machine| machine.limits.compute_capability = (7, 5)));

/// With so little shared memory that copies lead by one step.
static CRAMPED: LazyLock<Cuda> =
    LazyLock::new(|| small_device(|machine| machine.limits.max_shared_bytes = 32 << 10));

fn card(sm: u32) -> Machine {
    let mut machine = machine();
    machine.limits.compute_capability = (sm / 10, sm % 10);
    machine.limits.max_shared_bytes = match sm {
        75 => 64 << 10,
        80 => 163 << 10,
        90 | 100 => 227 << 10,
        _ => 99 << 10,
    };
    machine
}

/// Numbers whose sums are exact in any order.
fn whole(bits: u64) -> f64 {
    (bits % 41) as f64 - 20.0
}

/// Numbers whose sums show their order.
fn fraction(bits: u64) -> f64 {
    whole(bits) / 7.0
}

/// Compares with the reference. In floats, all that a factor's buffer holds beside the factor is
/// NaN, and its last line ends in infinity, so that whatever leaks from past an edge shows.
fn check(cuda: &'static Cuda, kernel: &Kernel, draw: Draw) {
    let mut buffers = inputs(kernel, draw);
    let (dtype, rank) = (kernel.expr.result_dtype(), kernel.shape.len());
    for number in [1, 2].into_iter().filter(|_| !dtype.is_integer()) {
        let (access, buffer) = (&kernel.accesses[number], &mut buffers[number]);
        let axes = kernel.shape.into_iter().zip(access.strides).filter(|&(_, stride)| stride != 0);
        let axes = axes.chain(access.extra.map(|depth| (depth.len, depth.stride)));
        let used = axes.fold(vec![access.offset], |firsts, (len, stride)| {
            let line = |first| (0..len as isize).map(move |i| first + i * stride);
            firsts.into_iter().flat_map(line).collect()
        });
        let values = std::mem::replace(buffer, vec![f64::NAN.into(); buffer.len()]);
        used.iter().for_each(|&at| buffer[at as usize] = values[at as usize]);
        // A lone line would spread it to every result.
        let side = rank + number - 3;
        if access.strides[side] != 0 && kernel.shape[side] > 1 {
            buffer[used[used.len() - 1] as usize] = f64::INFINITY.into();
        }
    }
    cuda.check_on(kernel, &buffers);
}

/// `expected` is rounded to the output's dtype.
fn assert_gives(
    cuda: &'static Cuda,
    kernel: &Kernel,
    buffers: &[Vec<Complex64>],
    expected: &[Complex64],
) {
    let bytes = |values: &[_]| [encode(values, kernel.expr.result_dtype())];
    let found = cuda.run(kernel, buffers).remove(0);
    cuda.assert_outputs(kernel, &bytes(&found), &bytes(expected));
}

/// Bit 0 of `which` conjugates the left factor, and bit 1 the right.
fn conjugated(mut kernel: Kernel, which: usize) -> Kernel {
    let Skeleton::Matmul(matmul) = &mut kernel.skeleton else { unreachable!() };
    (matmul.lhs.conjugate, matmul.rhs.conjugate) = (which & 1 != 0, which & 2 != 0);
    kernel
}

/// The first pass's skeleton, as in `gemm<128, f32, LaneSums, 128, 128, ..>`.
fn skeleton(kernel: &Kernel, machine: &Machine) -> String {
    let source = lower_for(kernel, machine).passes[0].variant.to_string();
    source.split_once("run_").unwrap().1.split_once('(').unwrap().0.to_owned()
}

fn uses(tile: Tile, kernel: &Kernel, machine: &Machine) -> bool {
    skeleton(kernel, machine).contains(&format!("Sums, {}, {}, ", tile.rows, tile.columns))
}

#[test]
#[ignore = "needs a CUDA device"]
fn every_tile_works_with_every_loader() {
    let mut cases = Vec::new();
    let native = [F32, F64, C32, C64].map(|dtype| (&*SMALL, dtype));
    let older = [F32, F64, C64, BF16].map(|dtype| (&*TURING, dtype));
    for (cuda, dtype) in native.into_iter().chain(older) {
        for &tile in Tiles::of(dtype, true, &cuda.machine.limits).square {
            // Short by four, the lengths are whole packs.
            for short in [4, 1] {
                cases.push((cuda, dtype, tile, short));
            }
        }
    }
    cases.into_par_iter().enumerate().for_each(|(i, (cuda, dtype, tile, short))| {
        // Enough steps to go round the ring of panels.
        let lens = [2 * tile.rows, 2 * tile.columns, 7 * tile.depth].map(|len| len - short);
        let kernel = product(lens, LAYOUTS[(i + i / 4) % 4], dtype);
        assert!(uses(tile, &kernel, &cuda.machine), "{dtype} {tile:?}");
        check(cuda, &conjugated(kernel, i / 2), if dtype == F32 { fraction } else { whole });
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn every_tile_of_halves_works_with_every_loader() {
    let mut cases = Vec::new();
    // By how much the rows, the columns and the depth fall short. Eight halves are a pack.
    for (is_packed, short) in [(true, [8, 8, 8]), (false, [1, 3, 5]), (false, [8, 1, 8])] {
        for &tile in Tiles::of(F16, is_packed, &SMALL.machine.limits).square {
            let layouts = if short[2] == 8 && !is_packed { &LAYOUTS[..1] } else { &LAYOUTS[..2] };
            cases.extend(layouts.iter().map(|&layout| (tile, short, layout)));
        }
    }
    cases.into_par_iter().enumerate().for_each(|(i, (tile, short, layout))| {
        let lens =
            [2 * tile.rows - short[0], 2 * tile.columns - short[1], 7 * tile.depth - short[2]];
        let kernel = product(lens, layout, [F16, BF16][(i + i / 2) % 2]);
        assert!(uses(tile, &kernel, &SMALL.machine), "{tile:?}");
        check(&SMALL, &kernel, whole);
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn every_thin_tile_works() {
    let mut cases = Vec::new();
    let native = [F16, F32, F64, C32, C64].map(|dtype| (&*SMALL, dtype));
    for (cuda, dtype) in native.into_iter().chain([(&*TURING, C64)]) {
        for &tile in Tiles::of(dtype, true, &cuda.machine.limits).thin {
            cases.extend([0, 1].map(|short| (cuda, dtype, tile, short)));
        }
    }
    cases.into_par_iter().enumerate().for_each(|(i, (cuda, dtype, tile, short))| {
        let long = tile.rows.max(tile.columns);
        let side = |len| if len == long { 16 * len - 8 } else { len };
        let lens = [side(tile.rows), side(tile.columns), 4 * tile.depth - 8].map(|len| len - short);
        let kernel = product(lens, LAYOUTS[(i + i / 4) % 4], dtype);
        assert!(uses(tile, &kernel, &cuda.machine), "{dtype} {tile:?}");
        check(cuda, &conjugated(kernel, i / 2), whole);
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn alignment_changes_no_bit_of_a_product_of_halves() {
    for lens in [[120, 128, 72], [16, 24, 4008]] {
        let aligned = product(lens, [false; 2], F16);
        let mut buffers = inputs(&aligned, fraction);
        let expected = SMALL.run(&aligned, &buffers).remove(0);

        let mut moved = aligned.clone();
        moved.accesses[1].offset = 1;
        buffers[1].insert(0, f64::NAN.into());
        assert_ne!(skeleton(&moved, &SMALL.machine), skeleton(&aligned, &SMALL.machine));
        assert_gives(&SMALL, &moved, &buffers, &expected);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn pipelines_fill_and_drain_at_every_depth() {
    let cases = [(&SMALL, F32), (&SMALL, F64), (&CRAMPED, F32), (&CRAMPED, C64), (&TURING, F32)];
    cases.into_par_iter().for_each(|(cuda, dtype)| {
        for depth in [1, 7, 8, 9, 16, 17, 32, 33, 48, 64, 65, 97, 129] {
            check(cuda, &product([15, 13, depth], [true, false], dtype), whole);
        }
    });
    for depth in [1, 15, 16, 17, 64, 65, 128, 129, 193, 257] {
        check(&SMALL, &product([16, 24, depth], [true, false], BF16), whole);
        check(&CRAMPED, &product([72, 80, depth], [true, false], BF16), whole);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn lengths_may_be_anything() {
    for lens in [[2, 2, 1], [2, 2, 333], [70, 2, 33], [2, 70, 32], [33, 31, 1], [129, 65, 2]] {
        check(&SMALL, &product(lens, [false; 2], F32), whole);
    }
    // Two whole stripes of tiles and a lower one, in several launches.
    check(&WIDE, &product([16 * 128 + 130, 67, 3], [false; 2], I64), whole);
    check(&WIDE, &product([32 * 8, 32, 8], [true, false], I32), whole);
}

#[test]
#[ignore = "needs a CUDA device"]
fn factors_are_read_in_place_with_any_strides() {
    let strides: [[&[isize]; 2]; 4] = [
        [&[0, 240, 12, 1], &[128, 0, 1, 16]],
        [&[-480, 160, -8, 1], &[288, -96, -1, -12]],
        [&[1, 2, 6, 121], &[0, 0, 16, 2]],
        [&[8, 16, 0, 1], &[13, 26, 1, 0]],
    ];
    strides.into_par_iter().enumerate().for_each(|(i, strides)| {
        let kernel = |[m, n]: [usize; 2], dtype| {
            conjugated(strided_product(&[2, 3, m, n], 8, strides, dtype), 3 - i)
        };
        check(&WIDE, &kernel([20, 12], [F32, F64][i / 2]), whole);
        check(&SMALL, &kernel([20, 12], [C32, C64][i % 2]), whole);
        check([&WIDE, &SMALL][i / 2], &kernel([20, 12], [F16, BF16][i % 2]), whole);
    });
    for dtype in [F32, F64] {
        let mut misaligned = product([20, 12, 8], [false; 2], dtype);
        (misaligned.accesses[1].offset, misaligned.accesses[2].offset) = (1, 3);
        check(&SMALL, &misaligned, whole);
    }
}

/// Products whose contracted axis a small device cuts.
fn long_products() -> [(&'static Cuda, Kernel); 5] {
    let batched = |shape: [usize; 3], depth: usize, dtype| {
        let [m, n, k] = [shape[1], shape[2], depth].map(|len| len as isize);
        strided_product(&shape, depth, [&[m * k, k, 1], &[k * n, 1, n]], dtype)
    };
    [
        (&SMALL, product([12, 8, 2004], [true, false], F32)),
        (&SMALL, product([9, 7, 2501], [false, true], F64)),
        (&WIDE, conjugated(batched([2, 5, 3], 1501, C64), 1)),
        (&SMALL, product([16, 24, 4008], [false; 2], BF16)),
        // Enough segments for a team to add them up.
        (&PLAIN, product([2, 3, 40_001], [false; 2], F32)),
    ]
}

#[test]
#[ignore = "needs a CUDA device"]
fn segments_add_up_to_the_same_bits_with_and_without_an_epilogue() {
    long_products().into_par_iter().for_each(|(cuda, kernel)| {
        assert_eq!(lower_for(&kernel, &cuda.machine).passes.len(), 2, "{kernel}");
        check(cuda, &kernel, whole);

        let dtype = kernel.expr.result_dtype();
        let mut bare = Kernel { expr: Expr::default(), ..kernel.clone() };
        bare.expr.results = [bare.expr.push(Instr::Head(0), dtype)].into_iter().collect();
        let buffers = inputs(&kernel, fraction);
        let sums = cuda.run(&bare, &inputs(&bare, fraction)).remove(0);
        let add = |(sum, bias): (&Complex64, _)| sum + bias;
        let expected: Vec<_> = sums.iter().zip(buffers[3].iter().cycle()).map(add).collect();
        assert_gives(cuda, &kernel, &buffers, &expected);
    });
}

#[test]
fn the_tile_grows_with_the_work() {
    let h100 = card(90);
    for dtype in [F16, F32, F64, C32, C64] {
        let tiles = Tiles::of(dtype, true, &h100.limits).square;
        let size = |n| {
            let kernel = product([n; 3], [false; 2], dtype);
            tiles.iter().position(|&tile| uses(tile, &kernel, &h100)).unwrap()
        };
        assert_eq!([4096, 16].map(size), [0, tiles.len() - 1], "{dtype}");
        assert!([4096, 1024, 512, 256, 16].map(size).is_sorted(), "{dtype}");
    }
    assert!(uses(
        Tiles::of(F32, true, &h100.limits).square[1],
        &product([1 << 20, 64, 64], [false; 2], F32),
        &h100
    ));
}

#[test]
fn a_short_side_gets_a_tile_that_fits() {
    // The shortest side that a tile has in rows and in columns.
    let cards = [
        (90, F16, [16, 16]),
        (90, F32, [8, 8]),
        (90, F64, [16, 8]),
        (90, C32, [4, 4]),
        (90, C64, [8, 8]),
        (89, F64, [4, 4]),
        (89, C64, [4, 4]),
    ];
    for (sm, dtype, least) in cards {
        for (short, axis) in (2..=16usize).flat_map(|short| [(short, 0), (short, 1)]) {
            let mut lens = [16_384, 16_384, 4096];
            lens[axis] = short;
            let skeleton = skeleton(&product(lens, [false; 2], dtype), &card(sm));
            let side = skeleton.split(", ").nth(3 + axis).unwrap().parse();
            assert_eq!(
                side,
                Ok(short.next_power_of_two().max(least[axis])),
                "{lens:?}: {skeleton}"
            );
        }
    }
}

#[test]
fn only_long_products_with_few_results_are_cut() {
    let planned = |lens| lower_for(&product(lens, [false; 2], F32), &card(90));
    for [m, n, k] in [[64, 64, 1 << 16], [256, 256, 1 << 14], [2, 2, 1 << 24], [100, 2, 1 << 20]] {
        let Pipeline { passes, scratch_bytes, .. } = planned([m, n, k]);
        assert!(passes.len() == 2 && passes[0].grid.blocks > 128, "{m} by {n}");
        assert!(scratch_bytes <= (m + n) * k * 4 / 2);
    }
    for lens in [[64, 64, 512], [4096, 4096, 1 << 16], [2, 2, 1000]] {
        assert_eq!(planned(lens).scratch_bytes, 0, "{lens:?}");
    }
}

#[test]
fn sweeps_of_sizes_share_a_few_variants() {
    let variants = |dtype, lens: fn(usize) -> [usize; 3]| {
        let plans =
            (2..5000).step_by(7).map(|n| super::lower(&product(lens(n), [false; 2], dtype)));
        plans
            .flat_map(|pipeline| pipeline.passes)
            .map(|pass| pass.variant)
            .collect::<FxHashSet<_>>()
            .len()
    };
    assert_eq!([F32, F64, C32, C64].map(|dtype| variants(dtype, |n| [n; 3])), [6, 8, 6, 3]);
    assert!(variants(F32, |n| [32, 32, 99 * n]) <= 5);
}

#[test]
fn each_card_gets_the_sums_and_the_shared_memory_that_it_has() {
    for sm in [75, 80, 86, 89, 90, 100, 103, 120] {
        let card = card(sm);
        let kernels = [F16, BF16, F32, F64, C32, C64].into_iter().flat_map(|dtype| {
            let sized = move |n| LAYOUTS.map(|layout| (dtype, product([n; 3], layout, dtype)));
            [4096, 4099, 1000, 999, 301, 99].into_iter().flat_map(sized)
        });
        for (dtype, kernel) in kernels {
            let is_tensor = matches!((dtype, sm), (F64 | C64, 80 | 90 | 100));
            assert_eq!(skeleton(&kernel, &card).contains("TensorSums"), is_tensor);
            assert_eq!(skeleton(&kernel, &card).contains("HalfSums"), dtype.is_half() && sm >= 80);
            let bytes = lower_for(&kernel, &card).passes[0].grid.shared_bytes as usize;
            assert!(bytes <= card.limits.max_shared_bytes, "{kernel} on sm_{sm}");
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn products_compile_with_no_spills() {
    let mut kernels = Vec::new();
    for dtype in [F16, F32, F64, C32, C64] {
        kernels.extend([4096, 4099].map(|n| product([n; 3], [false, n % 2 == 1], dtype)));
    }
    kernels.push(product([1408; 3], [false, true], BF16));
    let mut activated = product([4096; 3], [true, false], F32);
    activated.expr.results[0] = activated.expr.unary(UnaryOp::Erf, activated.expr.results[0]);
    kernels.push(activated);
    kernels.extend([[1000; 3], [99; 3]].map(|lens| product(lens, [false; 2], F32)));

    kernels.par_iter().for_each(|kernel| {
        for sm in [75, 80, 90, 120] {
            let variant = &lower_for(kernel, &card(sm)).passes[0].variant;
            let (_, log) = assemble(&variant.name(), &variant.translation_unit(), sm)
                .unwrap_or_else(|log| panic!("{variant}\n{log}"));
            assert!(log.contains(" 0 bytes stack frame, 0 bytes spill stores"), "{variant}\n{log}");
        }
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn aligned_products_touch_global_memory_16_bytes_at_a_time() {
    let cases: [(usize, DType); 4] = [(4096, F32), (40_000, F32), (4096, F64), (4096, BF16)];
    for (n, dtype) in cases {
        let variant = &super::lower(&product([n; 3], [false; 2], dtype)).passes[0].variant;
        let (image, _) = assemble(&variant.name(), &variant.translation_unit(), 90).unwrap();
        let words = image.ptx.to_str().unwrap().split_whitespace();
        let accesses: Vec<_> = words.filter(|word| word.find(".global") > Some(0)).collect();
        // Only copies of 16 bytes can be `cg`.
        let wide = ["ld.global.v4.", "st.global.v4.", "cp.async.cg.", "cvta."];
        assert!(
            accesses.iter().all(|it| wide.iter().any(|wide| it.starts_with(wide))),
            "{accesses:?}"
        );
        assert!(wide[1..3].iter().all(|wide| accesses.iter().any(|it| it.starts_with(wide))));
    }
}
