//! Folds that share a kernel give the reference's values, and the bits that each has alone.

use super::{PLAIN, STRAINED, TINY, lower, lower_for};
use crate::{
    dtype::DType::*,
    kernel::{
        BinaryOp, Kernel, MAX_FOLDS, MAX_ROW, ReduceOp,
        testing::{
            Rig, Sketch,
            inputs::{buffer_len, fraction, inputs, small},
            samples,
        },
    },
};

/// Three folds over the middle axis, an epilogue with a load and a strided store, and a store at
/// each position. The scalar and the load serve on both sides of the folds.
fn siblings(shape: &[usize]) -> Kernel {
    let mut sketch = Sketch::new(shape, 4);
    let (x, factor) = (sketch.load(sketch.dense(), F32), sketch.scalar(F32));
    let mut strided = sketch.folded(1..2);
    let bias = sketch.load(strided.clone(), F32);
    let scaled = sketch.expr.binary(BinaryOp::Mul, x, factor);
    let shifted = sketch.expr.binary(BinaryOp::Add, scaled, bias);
    let byte = sketch.expr.cast(x, U8);
    let sum = sketch.fold(ReduceOp::WideSum, shifted);
    let [first, least] = [ReduceOp::ArgMax, ReduceOp::Min].map(|op| sketch.fold(op, byte));
    let sum = sketch.expr.binary(BinaryOp::Add, sum, bias);
    let sum = sketch.expr.binary(BinaryOp::Mul, sum, factor);
    strided.strides.iter_mut().for_each(|stride| *stride *= -2);
    let strided = sketch.strided(&strided.strides, 1);
    let mut kernel = sketch.folds(1..2, 3, &[sum, first, least, shifted]);
    kernel.accesses[0] = strided;
    kernel
}

#[test]
#[ignore = "needs a CUDA device"]
fn siblings_share_a_pass_with_their_epilogue_and_other_stores() {
    for shape in [&[70, 33][..], &[3, 16_390], &[3, 20, 8], &[2, 300, 67]] {
        let kernel = siblings(shape);
        assert_eq!(lower(&kernel).passes.len(), 1);
        let mut buffers = inputs(&kernel, small);
        buffers[0] = vec![200.0.into(); buffer_len(&kernel, &kernel.accesses[0])];
        PLAIN.check_on(&kernel, &buffers);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn the_largest_siblings_fit_shared_memory() {
    let mut sketch = Sketch::new(&[300, 68], MAX_FOLDS);
    let mut results = Vec::new();
    for (op, dtype) in
        [(ReduceOp::Sum, F32)].into_iter().chain([(ReduceOp::ArgMin, F64); MAX_FOLDS - 1])
    {
        let value = sketch.load(sketch.dense(), dtype);
        results.push(sketch.fold(op, value));
    }
    PLAIN.check(&sketch.folds(0..1, MAX_FOLDS, &results), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn the_padding_between_siblings_is_never_read() {
    let mut sketch = Sketch::new(&[18, 18], 4);
    let results =
        [(ReduceOp::Max, Bool), (ReduceOp::Sum, I64)].repeat(2).into_iter().map(|(op, dtype)| {
            let value = sketch.load(sketch.dense(), dtype);
            sketch.fold(op, value)
        });
    let results = Vec::from_iter(results);
    PLAIN.check(&sketch.folds(0..1, 4, &results), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_matrix_times_a_few_vectors_is_as_many_sums() {
    for (axis, strides) in [(1, [0, 3]), (0, [3, 0])] {
        let mut sketch = Sketch::new(&[300, 132], 3);
        let matrix = sketch.load(sketch.dense(), F32);
        let sums = [0, 1, 2].map(|column| {
            let vector = sketch.load(sketch.strided(&strides, column), F32);
            let product = sketch.expr.binary(BinaryOp::Mul, matrix, vector);
            sketch.fold(ReduceOp::Sum, product)
        });
        PLAIN.check(&sketch.folds(axis..axis + 1, 3, &sums), small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn stacks_of_lines_share_a_load_and_keep_their_bits() {
    let cuda = &*TINY;
    // A last stack that is short, one vector for each matrix of a batch, and several segments.
    for (shape, strides) in
        [([1, 203, 132], [0, 0, 1]), ([9, 8, 1001], [1001, 0, 1]), ([1, 7, 17_000], [0, 0, 1])]
    {
        let kernel = |strides: &[isize]| {
            let mut sketch = Sketch::new(&shape, 2);
            let [matrix, vector] =
                [sketch.dense(), sketch.strided(strides, 0)].map(|it| sketch.load(it, F32));
            let product = sketch.expr.binary(BinaryOp::Mul, matrix, vector);
            let results = [ReduceOp::Sum, ReduceOp::ArgMax].map(|op| sketch.fold(op, product));
            sketch.folds(2..3, 2, &results)
        };
        let (shared, dense) = (kernel(&strides), kernel(&Sketch::new(&shape, 0).dense().strides));
        let is_stacked = |kernel| lower_for(kernel, &cuda.machine).source().contains("Repeated<");
        assert_eq!([&shared, &dense].map(is_stacked), [true, false]);

        let mut buffers = inputs(&shared, fraction);
        let found = cuda.run(&shared, &buffers);
        buffers[3] =
            buffers[3].chunks(shape[2]).flat_map(|vector| vector.repeat(shape[1])).collect();
        assert_eq!(found, cuda.run(&dense, &buffers));
    }
}

#[test]
fn a_reduction_is_one_launch_unless_it_needs_counters_of_its_own() {
    for len in [5, 1 << 20, 1 << 34] {
        assert_eq!(lower(&samples::extremes(&[len], 0..1, F32)).passes.len(), 1);
        assert_eq!(lower(&samples::extremes(&[len, 3], 0..1, F32)).passes.len(), 1);
    }
    let passes = |rows| lower(&samples::extremes(&[rows, 20_000], 1..2, F32)).passes.len();
    assert_eq!([4096, 4097].map(passes), [1, 2]);
}

#[test]
#[ignore = "needs a CUDA device"]
fn groups_of_segments_meet_in_further_groups_run_after_run() {
    // 270 segments make two groups. The second run finds the counters as the first left them.
    let kernel = samples::reduce(&[17_250, 9], 0..1, ReduceOp::Sum, C64);
    assert_eq!(lower_for(&kernel, &PLAIN.machine).passes[0].grid.blocks, 270);
    for cuda in [&PLAIN, &PLAIN, &STRAINED] {
        cuda.check(&kernel, small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn rows_are_folded_and_gone_over_again() {
    let tiny = |bits| (bits % 9) as f64;
    for shape in [[300, 3], [37, 131], [9, 1000], [2, MAX_ROW]] {
        PLAIN.check(&samples::rows(shape, 1, F32), tiny);
    }
    STRAINED.check(&samples::rows([5, MAX_ROW - 1], 1, C64), tiny);
    let is_looped =
        |inputs| lower(&samples::rows([3, 2001], inputs, F64)).source().contains("step");
    assert_eq!([1, 7].map(is_looped), [false, true]);
    PLAIN.check(&samples::rows([3, 2001], 7, F64), tiny);
}

#[test]
#[ignore = "needs a CUDA device"]
fn the_name_of_a_fold_hides_no_type() {
    for (dtype, bits) in [(F32, 32), (F64, 64)] {
        let mut sketch = Sketch::new(&[3, 20], 1);
        let x = sketch.load(sketch.dense(), dtype);
        let multiple = (1..bits).fold(x, |sum, _| sketch.expr.binary(BinaryOp::Add, sum, x));
        let greatest = sketch.fold(ReduceOp::Max, multiple);
        assert_eq!(greatest.index(), bits);
        let result = sketch.expr.binary(BinaryOp::Add, x, greatest);
        PLAIN.check(&sketch.folds(1..2, 0, &[result]), small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_sum_has_the_same_bits_alone_among_siblings_and_in_rows() {
    for shape in [[70, 33], [3, 1001], [2, MAX_ROW - 1], [2, 70_001]] {
        let alone = samples::reduce(&shape, 1..2, ReduceOp::Sum, F32);
        let values = inputs(&alone, fraction).remove(1);
        let expected = PLAIN.run(&alone, &[Vec::new(), values.clone()]).remove(0);
        for in_rows in [false, true].into_iter().filter(|&it| !it || shape[1] <= MAX_ROW) {
            let mut sketch = Sketch::new(&shape, 2);
            let x = sketch.load(sketch.dense(), F32);
            let sum = sketch.fold(ReduceOp::Sum, x);
            let operand = if in_rows { sketch.expr.binary(BinaryOp::Mul, x, sum) } else { x };
            let best = sketch.fold(ReduceOp::ArgMax, operand);
            let fused = sketch.folds(1..2, 2, &[sum, best]);
            assert_eq!(PLAIN.run(&fused, &[Vec::new(), Vec::new(), values.clone()])[0], expected);
        }
    }
}
