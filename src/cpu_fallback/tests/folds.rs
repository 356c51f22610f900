//! Folds that share a kernel, against the same folds taken alone.

use std::ops::Range;

use num_complex::Complex32;

use super::{
    reduce::{COUNTS, reduce},
    *,
};
use crate::kernel::{BinaryOp, Boundary, Edge, ReduceOp, ReduceOp::*, UnaryOp};

/// A reduction whose first `folded` stores take folded results, and the others one at each position.
fn reduction(shape: Shape, axes: Range<usize>, folded: usize, dense: usize) -> Case {
    let mut case = Case::new(shape, folded + dense);
    case.kernel.set_folds(axes, folded);
    case
}

/// Loads numbers whose sums round, and gives them in row-major order.
fn load(case: &mut Case, random: &mut Random, access: Access, len: usize) -> (Value, Vec<f32>) {
    let buffer: Vec<_> = (0..len).map(|_| random.below(1 << 24) as f32 / 7e6 - 1.0).collect();
    let values = gathered(&access, case.kernel.shape, &buffer);
    (case.load(access, &buffer), values)
}

fn alone(op: ReduceOp, counts: [usize; 3], values: &[f32]) -> Outputs {
    reduce(op, 1..2, Layout::row_major(shape(&counts)), values)
}

#[test]
fn siblings_an_epilogue_and_a_store_at_each_position_share_a_pass() {
    for (counts, seed) in COUNTS.into_iter().flat_map(|counts| [counts; 2]).zip(0..) {
        let (mut random, mut case) = (Random(seed), reduction(shape(&counts), 1..2, 4, 1));
        let dense = Layout::row_major(shape(&counts));
        let (view, len) = random.view(dense.shape);
        let (a, a_values) = load(&mut case, &mut random, Access::from(&view), len);
        let edge =
            |axis: usize| Edge { axis, start: -1, len: counts[axis], boundary: Boundary::Wrap };
        let edges = if seed % 2 == 0 { vec![] } else { vec![edge(1), edge(2)] };
        let (b, b_values) =
            load(&mut case, &mut random, Access { edges, ..Access::from(&dense) }, dense.len());
        let difference = case.kernel.expr.binary(BinaryOp::Sub, a, b);
        let [sum, least, found, other] =
            [(WideSum, difference), (Min, b), (ArgMax, difference), (Sum, b)]
                .map(|(op, operand)| case.kernel.fold(op, operand));
        let product = case.kernel.expr.binary(BinaryOp::Mul, sum, other);
        let outputs = case.run(&[product, least, found, sum, difference]);

        let differences: Vec<_> = a_values.iter().zip(&b_values).map(|(a, b)| a - b).collect();
        let sums = alone(WideSum, counts, &differences).get::<f32>(0);
        let products =
            sums.iter().zip(alone(Sum, counts, &b_values).get::<f32>(0)).map(|(a, b)| a * b);
        assert!(products.eq(outputs.get::<f32>(0)), "{:?}", case.kernel);
        assert!(outputs.get::<f32>(1) == alone(Min, counts, &b_values).get::<f32>(0));
        assert!(outputs.get::<i64>(2) == alone(ArgMax, counts, &differences).get::<i64>(0));
        assert!(outputs.get::<f32>(3) == sums && outputs.get::<f32>(4) == differences);
    }
}

#[test]
fn rows_are_folded_again_as_they_would_be_alone() {
    for (lengths, seed) in
        [[9, 1, 1], [500, 1, 5], [70, 4, 5], [33, 1, 512], [5, 50, 61], [3, 1, 4096]]
            .into_iter()
            .flat_map(|it| [it; 4])
            .zip(0..)
    {
        let (mut random, mut case) = (Random(seed), reduction(shape(&lengths), 1..3, 1, 1));
        let counts @ [_, len, _] = [lengths[0], lengths[1] * lengths[2], 1];
        let (view, buffer_len) = random.view(case.kernel.shape);
        let (x, values) = load(&mut case, &mut random, Access::from(&view), buffer_len);
        let most = case.kernel.fold(Max, x);
        let below = case.kernel.expr.binary(BinaryOp::Sub, x, most);
        let square = case.kernel.expr.unary(UnaryOp::Square, below);
        let sum = case.kernel.fold(WideSum, square);
        let one = case.scalar(1f32);
        let scale = case.kernel.expr.binary(BinaryOp::Add, sum, one);
        let share = case.kernel.expr.binary(BinaryOp::Div, square, scale);
        let outputs = case.run(&[sum, share]);

        let most = alone(Max, counts, &values).get::<f32>(0);
        let below = values.iter().enumerate().map(|(at, x)| x - most[at / len]);
        let squares: Vec<_> = below.map(|x| x * x).collect();
        let sums = alone(WideSum, counts, &squares).get::<f32>(0);
        let shares = squares.iter().enumerate().map(|(at, x)| x / (sums[at / len] + 1.0));
        assert!(
            outputs.get::<f32>(0) == sums && shares.eq(outputs.get::<f32>(1)),
            "{:?}",
            case.kernel
        );
    }
}

#[test]
fn a_matrix_times_a_vector_is_the_sum_of_the_stored_products() {
    // Long lines alone and in bundles, of one part and of two; then wide and narrow columns.
    let lines = [[5, 5000, 1], [9, 3000, 1], [19, 4500, 1], [10, 66_000, 1]];
    let columns = [[1, 100, 70], [2, 90, 500], [2, 3000, 13], [1, 20_001, 2]];
    let counts = COUNTS.into_iter().chain(lines).chain(columns);
    for (counts @ [outer, len, inner], seed) in counts.flat_map(|counts| [counts; 2]).zip(0..) {
        let (mut random, mut case) = (Random(seed), reduction(shape(&counts), 1..2, 1, 0));
        let (step, padding) = if seed % 2 == 0 { (1, 0) } else { (3, usize::from(inner > 1)) };
        let padded = Layout::row_major(shape(&[outer, len, inner + padding]));
        let (matrix, items) = load(&mut case, &mut random, Access::from(&padded), padded.len());
        let mut along = Layout::constant(case.kernel.shape);
        along.strides[1] = step as isize;
        let (vector, weights) = load(&mut case, &mut random, Access::from(&along), step * len);
        let product = case.kernel.expr.binary(BinaryOp::Mul, vector, matrix);
        let sum = case.kernel.fold(WideSum, product);
        let products: Vec<_> = items.iter().zip(weights).map(|(a, b)| a * b).collect();
        assert!(
            case.run(&[sum]).get::<f32>(0) == alone(WideSum, counts, &products).get::<f32>(0),
            "{counts:?}"
        );
    }
}

#[test]
fn an_epilogue_sees_a_sum_that_overflowed_on_the_way_rescued() {
    const HUGE: f32 = (1u128 << 127) as f32;
    for counts @ [outer, len, inner] in
        [[9, 8, 2], [3, 512, 1], [2, 4096, 1], [1, 1 << 17, 1], [2, 64, 100]]
    {
        let mut case = reduction(shape(&counts), 1..2, 2, 0);
        // Rows an even distance apart have one sign, and so overflow. The total is the first value.
        let sign = |row: usize| {
            if row == 1 {
                0.0
            } else if row % 2 == 1 {
                -1.0
            } else {
                1.0
            }
        };
        let values: Vec<_> = positions(case.kernel.shape).map(|at| sign(at[1]) * HUGE).collect();
        let x = case.load(Access::from(&Layout::row_major(case.kernel.shape)), &values);
        let [wide, plain] = [WideSum, Sum].map(|op| case.kernel.fold(op, x));
        let negated = case.kernel.expr.unary(UnaryOp::Neg, wide);
        let is_finite = case.kernel.expr.unary(UnaryOp::IsFinite, plain);
        let outputs = case.run(&[negated, is_finite]);
        assert_eq!(outputs.get::<f32>(0), vec![-HUGE; outer * inner], "{len}");
        assert_eq!(outputs.get::<u8>(1), vec![0; outer * inner]);
    }
}

#[test]
fn a_complex_sum_of_products_rounds_as_the_stored_products_do() {
    for counts in [[40, 27, 1], [7, 1500, 1], [18, 5000, 1], [1, 90, 70], [1, 900, 7]] {
        let (mut random, mut case) = (Random(0), reduction(shape(&counts), 1..2, 1, 0));
        let mut part = || random.below(1 << 24) as f32 / 7e6 - 1.0;
        let dense = Layout::row_major(case.kernel.shape);
        let [items, weights] = [dense.len(), counts[1]]
            .map(|len| Vec::from_iter((0..len).map(|_| Complex32::new(part(), part()))));
        let mut along = Layout::constant(dense.shape);
        along.strides[1] = 1;
        let matrix = case.load(Access::from(&dense), &items);
        let vector = case.load(Access::from(&along), &weights);
        let product = case.kernel.expr.binary(BinaryOp::Mul, matrix, vector);
        let sum = case.kernel.fold(Sum, product);
        let fused = case.run(&[sum]).get::<u64>(0);

        let mut map = Case::new(dense.shape, 1);
        let matrix = map.load(Access::from(&dense), &items);
        let vector = map.load(Access::from(&along), &weights);
        let product = map.kernel.expr.binary(BinaryOp::Mul, matrix, vector);
        let products = map.run(&[product]).get::<Complex32>(0);
        assert_eq!(fused, reduce(Sum, 1..2, dense, &products).get::<u64>(0));
    }
}
