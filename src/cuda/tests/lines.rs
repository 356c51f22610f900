//! Scans, sorts and scatters give the reference's values.

use std::slice;

use num_complex::Complex64;
use xxhash_rust::xxh3::xxh3_64;

use super::{LINES, PLAIN, STRAINED, TINY, lower};
use crate::{
    cuda::Cuda,
    dtype::{
        DType::{self, *},
        Scalar,
    },
    kernel::{
        Access, BinaryOp, Boundary, Kernel, ReduceOp, ScatterOp, Skeleton, Sort,
        testing::{
            Rig, Sketch,
            inputs::{Draw, buffer_len, encoded, inputs, scalars, small},
            reference::Reference,
            samples,
        },
    },
};

fn bits(i: usize) -> u64 {
    xxh3_64(&i.to_le_bytes())
}

#[test]
#[ignore = "needs a CUDA device"]
fn scans_run_along_rows_and_columns() {
    for shape in LINES.into_iter().chain([[33, 72, 1]]) {
        for dtype in [F32, C64] {
            PLAIN.check(&samples::lines(shape, Skeleton::Scan(ReduceOp::Sum), dtype), small);
        }
    }
    // Enough short lines to keep the device busy.
    for shape in [[70_000, 2, 1], [70_000, 9, 1]] {
        PLAIN.check(&samples::lines(shape, Skeleton::Scan(ReduceOp::Sum), F32), small);
    }
    let sign: Draw = |bits| if bits % 4000 == 0 { 2.0 } else { (bits & 2) as f64 - 1.0 };
    let rare_nan: Draw = |bits| if bits % 9001 == 0 { f64::NAN } else { (bits % 20_000) as f64 };
    for shape in [[2, 17_001, 1], [2, 301, 35]] {
        for (op, dtype, draw) in [
            (ReduceOp::Prod, I64, sign),
            (ReduceOp::Max, F32, rare_nan),
            (ReduceOp::Min, I8, small),
        ] {
            STRAINED.check(&samples::lines(shape, Skeleton::Scan(op), dtype), draw);
        }
    }
    for strides in [[-400, -1, 40], [1, -40, 4]] {
        let mut sketch = Sketch::new(&[3, 37, 8], 1);
        let value = sketch.load(sketch.strided(&strides, 1), F32);
        PLAIN.check(&sketch.finish(Skeleton::Scan(ReduceOp::Sum), &[value]), small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_running_sum_does_not_drift_or_lose_a_sign() {
    for shape @ [_, _, inner] in [[1, 1 << 18, 1], [1, 17_000, 36]] {
        let kernel = samples::lines(shape, Skeleton::Scan(ReduceOp::Sum), F32);
        for (i, sum) in PLAIN.run(&kernel, &inputs(&kernel, |_| 0.1))[0].iter().enumerate() {
            let exact = f64::from(0.1f32) * (i / inner + 1) as f64;
            assert!((sum.re / exact - 1.0).abs() < 3.0 * f64::from(f32::EPSILON), "{sum} at {i}");
        }
    }
    let kernel = samples::lines([1, 300, 1], Skeleton::Scan(ReduceOp::Sum), F32);
    let sums = PLAIN.run(&kernel, &inputs(&kernel, |_| -0.0));
    assert!(sums[0].iter().all(|sum| sum.re.is_sign_negative()));
}

/// Compares bits, on values of any bits among which ties, zeros and NaNs are common.
fn check_sort(cuda: &'static Cuda, kernel: &Kernel) {
    let (dtype, stores) = (kernel.expr.result_dtype(), kernel.output_dtypes().len());
    let size = dtype.size();
    let element = |i| {
        let sign = bits(i) << 63;
        let word = match bits(!i) % 8 {
            _ if dtype == Bool => (bits(i) & 1) << 56,
            0 => sign,
            1 => bits(i) | 0x7ff << 52,
            2 | 3 => bits(i % 7),
            _ => bits(i),
        };
        word.to_le_bytes().into_iter().skip(8 - size)
    };
    let bytes = (0..buffer_len(kernel, &kernel.accesses[stores])).flat_map(element).collect();
    cuda.check_bits(kernel, &[vec![Vec::new(); stores], vec![bytes]].concat());
}

fn sort(shape: [usize; 3], positions: bool, dtype: DType) -> Kernel {
    samples::lines(shape, Skeleton::Sort(Sort { values: !positions, positions }), dtype)
}

#[test]
#[ignore = "needs a CUDA device"]
fn sorts_are_stable_and_keep_bits() {
    let short = [[1, 1, 1], [600, 3, 1], [300, 10, 1], [2, 37, 45], [9, 100, 3], [2, 4608, 1]];
    for shape in short.into_iter().chain([[1, 4609, 1], [2, 8192, 1], [2, 4700, 3]]) {
        check_sort(&PLAIN, &sort(shape, false, F32));
        check_sort(&PLAIN, &sort(shape, true, F32));
    }
    for (dtype, positions) in [(Bool, true), (I8, false), (U16, true), (I64, false), (F64, true)] {
        for shape in [[3, 1000, 2], [1, 6000, 2]] {
            check_sort(&STRAINED, &sort(shape, positions, dtype));
        }
    }
    for len in [50, 5000] {
        let mut sketch = Sketch::new(&[2, len, 2], 1);
        let value = sketch.load(sketch.strided(&[1, -3, 0], 1), F32);
        check_sort(
            &PLAIN,
            &sketch.finish(Skeleton::Sort(Sort { values: false, positions: true }), &[value]),
        );
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_sort_stores_values_and_positions_at_once() {
    for shape in [[9, 100, 3], [2, 4700, 3]] {
        let mut sketch = Sketch::new(&shape, 2);
        let value = sketch.load(sketch.dense(), F32);
        check_sort(
            &PLAIN,
            &sketch.finish(Skeleton::Sort(Sort { values: true, positions: true }), &[value]),
        );
    }
}

/// Asserts that a kernel gives the bits of the same one with its prologue's results stored first.
fn check_prologue(fused: &Kernel, buffers: &[Vec<Complex64>]) {
    let (buffers, scalars) = (&encoded(fused, buffers), &scalars(slice::from_ref(fused), 2));
    let results = Reference { kernel: fused, buffers, scalars }.results();
    let bytes = |values: &Vec<Scalar>| values.iter().flat_map(Scalar::bytes).copied().collect();
    let results = Vec::from_iter(results.iter().map(bytes));
    let mut sketch = Sketch::new(&fused.shape, 1);
    sketch.accesses[0] = fused.accesses[0].clone();
    let mut loads = vec![sketch.load(sketch.dense(), fused.expr.result_dtype())];
    if let Some(&index) = fused.expr.results.get(1) {
        let along = sketch.strided(&[0, fused.shape[2] as isize, 0], 0);
        loads.push(sketch.load(along, fused.expr.dtype(index)));
    }
    let stored = sketch.finish(fused.skeleton.clone(), &loads);
    let expected = PLAIN.run_on_bytes(&stored, &[&buffers[..1], &results].concat(), &[]);
    PLAIN.assert_outputs(fused, &PLAIN.run_on_bytes(fused, buffers, scalars), &expected);
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_scan_evaluates_its_prologue() {
    // Edges on the lines, and on an axis of one position.
    for (shape, axis) in [([1, 17_001, 1], 1), ([3, 70, 1], 2), ([1, 300, 35], 2)] {
        let mut sketch = Sketch::new(&shape, 1);
        let sum = sketch.sum(&[sketch.dense(), sketch.shifted(axis, 2, Boundary::Zero)], F32);
        let factor = sketch.scalar(F32);
        let value = sketch.expr.binary(BinaryOp::Mul, sum, factor);
        let kernel = sketch.finish(Skeleton::Scan(ReduceOp::Sum), &[value]);
        check_prologue(&kernel, &inputs(&kernel, |bits| small(bits) / 7.0));
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_scatter_evaluates_its_values_and_its_indices() {
    let cases = [
        (ScatterOp::Add, I32, [2, 300, 3], false),
        (ScatterOp::Replace, F32, [2, 300, 4], true),
        // This one marks its indices.
        (ScatterOp::Replace, F32, [2, 4700, 1], true),
        // These two have several parts.
        (ScatterOp::Add, F32, [1, 4700, 1], false),
        (ScatterOp::Add, F32, [1, 4700, 1], true),
    ];
    for (op, dtype, shape, is_rolled) in cases {
        let (mut sketch, n) = (Sketch::new(&shape, 1), 130);
        let (value, factor) = (sketch.load(sketch.dense(), dtype), sketch.scalar(dtype));
        let value = sketch.expr.binary(BinaryOp::Mul, value, factor);
        let edges = if is_rolled { sketch.shifted(1, 7, Boundary::Wrap).edges } else { Vec::new() };
        let index = sketch.load(Access { edges, ..sketch.strided(&[0, 1, 0], 0) }, F32);
        let (index, shift) = (sketch.expr.cast(index, I32), sketch.scalar(I32));
        let index = sketch.expr.binary(BinaryOp::Add, index, shift);
        let kernel = sketch.scatter(op, n, value, index);
        let mut buffers = inputs(&kernel, |bits| (small(bits) - 60.0) * 8.0 / 7.0);
        buffers[0] = vec![Complex64::ONE; shape[0] * n * shape[2]];
        check_prologue(&kernel, &buffers);
    }
}

/// The values are such that a sum in another order would be another number.
fn check_scatter(cuda: &'static Cuda, shape: [usize; 3], n: usize, op: ScatterOp, dtype: DType) {
    let index_dtype = if shape[0] == 1 { I64 } else { I32 };
    let kernel = samples::scatter(shape, n, op, dtype, index_dtype);
    let draw: Draw = match dtype {
        _ if dtype.is_integer() => small,
        _ => |bits| (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0,
    };
    let mut buffers = inputs(&kernel, draw);
    let [outer, len, inner] = shape;
    let index = |i: usize| match op {
        ScatterOp::Place if i.is_multiple_of(3) => -1,
        ScatterOp::Place => (n - 1 - i) as isize,
        // A third of them make one long run.
        _ if bits(!i).is_multiple_of(3) => -1,
        _ => (bits(i) % (2 * n as u64)) as isize - n as isize,
    };
    buffers[2] = (0..2 * len - 1).rev().map(|i| (index(i / 2) as f64).into()).collect();
    let start = |i| Complex64::from((i % 3 / 2) as f64);
    buffers[0] = (0..outer * n * inner).map(start).collect();
    cuda.check_on(&kernel, &buffers);
}

#[test]
#[ignore = "needs a CUDA device"]
fn scatters_write_in_the_stated_order() {
    let cases = [([1, 1, 1], 1), ([1, 900, 1], 40), ([3, 70, 5], 9), ([2, 60, 136], 4)];
    for (shape, n) in cases.into_iter().chain([1, 256, 257, 70_000].map(|n| ([1, 4700, 1], n))) {
        check_scatter(&PLAIN, shape, n, ScatterOp::Add, F32);
        check_scatter(&PLAIN, shape, n, ScatterOp::Replace, F32);
        check_scatter(&PLAIN, shape, n + shape[1], ScatterOp::Place, F32);
    }
    // Parts whose count is no power of two, and segments that take two passes of branches.
    for (shape, n) in [([1, 20_000, 1], 3), ([2, 9000, 5], 40), ([1, 30_000, 1], 30_000)] {
        check_scatter(&PLAIN, shape, n, ScatterOp::Add, F32);
    }
    check_scatter(&STRAINED, [1, 4700, 2], 30, ScatterOp::Add, F64);
    for dtype in [Bool, U8, F16, I32, U64, C64] {
        check_scatter(&STRAINED, [2, 300, 4], 30, ScatterOp::Add, dtype);
    }
    check_scatter(&STRAINED, [1, 4700, 2], 300, ScatterOp::Replace, F64);
    check_scatter(&STRAINED, [2, 1700, 3], 2000, ScatterOp::Place, U8);
}

/// Compares bytes. The values have any bits, so that sums wrap and carry.
fn check_tally(cuda: &'static Cuda, shape: [usize; 3], n: usize, op: ScatterOp, dtype: DType) {
    let kernel = samples::scatter(shape, n, op, dtype, I64);
    let ([outer, len, inner], size) = (shape, dtype.size());
    let index = |i: usize| match bits(!i) % 4 {
        _ if i / 100 % 7 == 6 => (n / 2) as i64,
        // The last few places, which may share a word or lie in a part of one.
        0 => -1 - (bits(i) % n.min(5) as u64) as i64,
        _ => (bits(i) % (2 * n as u64)) as i64 - n as i64,
    };
    let element = |i: usize| if dtype == Bool { bits(i).is_multiple_of(9).into() } else { bits(i) };
    let values = Vec::from_iter((0..outer * len * inner).map(element));
    let start = Vec::from_iter((0..outer * n * inner).map(|i| element(!i)));

    let bytes = |items: &[u64]| {
        Vec::from_iter(items.iter().flat_map(|item| item.to_le_bytes().into_iter().take(size)))
    };
    let indices = (0..2 * len - 1).rev().flat_map(|i| index(i / 2).to_le_bytes()).collect();
    cuda.check_bits(&kernel, &[bytes(&start), bytes(&values), indices]);
}

/// Shapes and lengths of the target, with copies of each bin, with a bin each, and with hashed bins.
/// Small integers end at every place in a word.
const TALLIES: [([usize; 3], usize); 9] = [
    ([1, 1, 1], 1),
    ([1, 9000, 1], 2),
    ([1, 20_001, 1], 16),
    ([2, 4700, 3], 41),
    ([1, 9000, 1], 999),
    ([1, 9000, 1], 12_288),
    ([1, 20_001, 1], 12_289),
    ([3, 300, 37], 5001),
    ([2, 4100, 4], 9000),
];

#[test]
#[ignore = "needs a CUDA device"]
fn scatters_of_integers_wrap_at_every_width() {
    for (shape, n) in TALLIES {
        for dtype in [Bool, I8, U16, U32, I64] {
            check_tally(&TINY, shape, n, ScatterOp::Add, dtype);
        }
        for dtype in [U8, U64] {
            check_tally(&STRAINED, shape, n, ScatterOp::Add, dtype);
        }
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn scatters_keep_the_last_value_of_whichever_block() {
    for (shape, n) in TALLIES {
        check_tally(&TINY, shape, n, ScatterOp::Replace, U8);
        check_tally(&STRAINED, shape, n, ScatterOp::Replace, F64);
    }
}

#[test]
fn scatters_that_need_no_sort_take_few_passes_and_little_scratch() {
    let cost = |op, dtype, n| {
        let pipeline = lower(&samples::scatter([1, 1 << 20, 1], n, op, dtype, I64));
        (pipeline.passes.len(), pipeline.scratch_bytes)
    };
    for &dtype in DType::ALL.iter().filter(|&&it| it == Bool || it.is_integer()) {
        for n in [4, 1 << 16, 1 << 32] {
            assert_eq!(cost(ScatterOp::Add, dtype, n), (1, 0));
        }
    }
    assert_eq!(cost(ScatterOp::Add, U8, (1 << 32) + 1), (2, 128));
    assert_eq!(cost(ScatterOp::Replace, F32, 1 << 22), (3, 16 << 20));
    assert!(cost(ScatterOp::Replace, F32, 1 << 29).1 < 22 << 20);
}
