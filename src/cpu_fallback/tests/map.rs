use num_complex::Complex64;

use super::*;
use crate::{
    cpu_fallback::{evaluator::Halo, map::STREAMED_BYTES},
    kernel::{BinaryOp, Boundary, Edge, Extent, Gradient, UnaryOp},
};

/// Short rows, rows either side of a block and of a tile, and enough work for threads.
const SHAPES: [&[usize]; 10] = [
    &[2],
    &[1025],
    &[700, 3],
    &[3, 700],
    &[2, 1023],
    &[65, 63],
    &[5, 2, 7, 3],
    &[33, 4, 40],
    &[2, 3, 2, 2, 3, 2, 5, 9],
    &[70, 1030],
];

fn cases(rounds: usize) -> impl Iterator<Item = (Shape, Random)> {
    let shapes = SHAPES.into_iter().cycle().take(rounds * SHAPES.len());
    shapes.zip(0..).map(|(lengths, seed)| (shape(lengths), Random(seed)))
}

/// Loads a random view with random edges.
fn load_with_edges<T: Element>(
    case: &mut Case,
    random: &mut Random,
    convert: fn(i8) -> T,
) -> Value {
    use Boundary::*;
    let (mut stored, mut edges) = (case.kernel.shape, Vec::new());
    for (axis, len) in stored.iter_mut().enumerate() {
        if random.below(3) == 0 {
            *len = random.pick(&[*len, *len, 1, 2, len.div_ceil(3)]);
            let start = random.pick(&[-1, 1, -7, -3 * *len as isize]);
            let boundary = random.pick(&[Wrap, Clamp, Reflect, Zero]);
            edges.push(Edge { axis, start, len: *len, boundary });
        }
    }
    let (view, len) = random.view(stored);
    case.load(Access { edges, ..Access::from(&view) }, &random.values(len, convert))
}

#[test]
fn views_and_edges_of_every_size_are_copied() {
    fn check<T: Element>(convert: fn(i8) -> T) {
        for (shape, mut random) in cases(6) {
            let mut case = Case::new(shape, 1);
            let value = load_with_edges(&mut case, &mut random, convert);
            case.check(&[value]);
        }
    }
    check::<i8>(|n| n);
    check::<i16>(Into::into);
    check::<f32>(Into::into);
    check::<f64>(Into::into);
    check(|n| Complex64::new(n.into(), 1.0));
}

#[test]
fn operands_that_vary_along_different_axes_meet() {
    for (shape, mut random) in cases(12) {
        let mut case = Case::new(shape, 4);
        let [a, b] = [(); 2].map(|()| load_with_edges(&mut case, &mut random, i64::from));
        let access = case.input::<i64>(Access::from(&random.view(shape).0), &[]);
        let position = case.push(Instr::Position(access), DType::I64);
        let seven = case.scalar(7i64);
        let expr = &mut case.kernel.expr;
        let difference = expr.binary(BinaryOp::Sub, a, b);
        let less = expr.binary(BinaryOp::Less, seven, difference);
        let chosen = expr.push(Instr::Select(less, position, seven), DType::I64);
        case.check(&[difference, chosen, difference, seven]);
    }
}

#[test]
fn arithmetic_rounds_each_step_however_it_is_chained() {
    for (shape, mut random) in cases(8) {
        let mut case = Case::new(shape, 2);
        let convert = |n| f32::from(n) / 47.0;
        let mut loads: Vec<_> =
            (0..4).map(|_| load_with_edges(&mut case, &mut random, convert)).collect();
        loads.push(case.scalar(0.3f32));
        let (expr, mut stack) = (&mut case.kernel.expr, loads.clone());
        for _ in 0..24 {
            let mut operand = || {
                let latest = if random.below(3) > 0 { stack.pop() } else { None };
                latest.unwrap_or_else(|| random.pick(&loads))
            };
            let (a, b) = (operand(), operand());
            stack.push(match random.below(9) {
                0 | 1 => expr.binary(BinaryOp::Add, a, b),
                2 | 3 => expr.binary(BinaryOp::Sub, b, a),
                4 | 5 => expr.binary(BinaryOp::Mul, a, b),
                6 => expr.unary(UnaryOp::Square, a),
                7 => expr.unary(UnaryOp::Neg, a),
                _ => expr.unary(UnaryOp::Abs, a),
            });
        }
        case.check(&[stack[stack.len() - 1], random.pick(&stack)]);
    }
}

/// Sums a few shifted reads of one array, with all four boundaries, and checks every position.
fn check_stencil(lengths: &[usize], padding: usize, random: &mut Random) {
    use Boundary::*;
    let (mut case, mut stored) = (Case::new(shape(lengths), 1), shape(lengths));
    let (down, along) = (lengths.len() - 2, lengths.len() - 1);
    stored[along] -= padding;
    let buffer = random.values(stored.iter().product(), f64::from);
    let terms = [Wrap, Clamp, Reflect, Zero]
        .into_iter()
        .zip([-2, 1, -1, 0])
        .take(if lengths.iter().product::<usize>() > 1 << 20 { 2 } else { 4 });
    let sum = terms.fold(None, |sum, (boundary, start)| {
        let mut edges = vec![Edge { axis: along, start, len: stored[along], boundary }];
        if random.below(2) == 0 {
            edges.push(Edge {
                axis: down,
                start: random.pick(&[-1, 1]),
                len: stored[down],
                boundary,
            });
        }
        let access = Access { edges, ..Access::from(&Layout::row_major(stored)) };
        let term = case.load(access, &buffer);
        Some(sum.map_or(term, |sum| case.kernel.expr.binary(BinaryOp::Add, sum, term)))
    });
    assert!(!Halo::find(&case.kernel).is_empty());
    case.check(&[sum.unwrap()]);
}

#[test]
fn stencils_are_right_along_their_borders() {
    let mut random = Random(0);
    for lengths in [&[300, 200][..], &[70, 1024], &[9, 4097], &[3, 50, 257]] {
        [0, 0, 0, 2].into_iter().for_each(|padding| check_stencil(lengths, padding, &mut random));
    }
    let streamed = [STREAMED_BYTES / size_of::<f64>() / 1500, 1501];
    check_stencil(&streamed, 0, &mut random);
}

#[test]
fn an_output_may_replace_its_input() {
    let values: Vec<f32> = (0..300_001).map(|n| n as f32).collect();
    let mut sketch = Sketch::new(&[values.len()], 1);
    let x = sketch.load(sketch.dense(), DType::F32);
    let doubled = sketch.expr.binary(BinaryOp::Add, x, x);
    check_in_place(&[sketch.map(&[doubled])], &[], &values);
}

#[test]
fn a_streamed_output_is_whole_though_its_rows_straddle_cache_lines() {
    let (rows, row) = (2101, (0..1501).collect::<Vec<i64>>());
    let mut case = Case::new(shape(&[rows, row.len()]), 1);
    let view = Layout::row_major(shape(&[row.len()])).broadcast_to(case.kernel.shape).unwrap();
    let value = case.load(Access::from(&view), &row);
    let output = case.run(&[value]).get::<i64>(0);
    assert!(size_of_val(&output[..]) >= STREAMED_BYTES && output == row.repeat(rows));
}

#[test]
fn gathers_pick_rows_and_items_along_any_axis() {
    const LEN: usize = 50;
    for (shape, mut random) in cases(12) {
        let axis = random.below(shape.len());
        let mut stored = shape;
        stored[axis] = LEN;
        let (view, len) = random.view(stored);
        let (mut source, buffer) = (Access::from(&view), random.values(len, f32::from));
        source.extra = Some(Extent { len: LEN, stride: std::mem::take(&mut source.strides[axis]) });
        let (mut view, len) = random.view(shape);
        if random.below(3) > 0 {
            let others = (0..shape.len()).filter(|&other| other != axis);
            others.for_each(|other| view.strides[other] = 0);
        }
        let (picks, indices) = (Access::from(&view), random.values(len, i32::from));

        let mut case = Case::new(shape, 1);
        let index = case.load(picks, &indices);
        let index = case.kernel.expr.cast(index, random.pick(&[DType::I32, DType::I64]));
        let access = case.input(source, &buffer);
        let gathered = case.push(Instr::Gather(access, index), DType::F32);
        case.check(&[gathered]);
    }
}

#[test]
fn gradients_are_one_sided_only_at_the_ends() {
    fn check<T: Element>(convert: fn(i8) -> T) {
        for (shape, mut random) in cases(3) {
            let first = random.below(shape.len());
            let mut axes = vec![first, (first + 1) % shape.len()];
            axes.dedup();
            let (view, len) = random.view(shape);
            let mut case = Case::new(shape, axes.len());
            let source = case.input(Access::from(&view), &random.values(len, convert)).into();
            let gradient = Gradient { source, source_dtype: T::DTYPE, axes: axes[..].into() };
            case.kernel.skeleton = Skeleton::Gradient(gradient);
            let head = |head| {
                let difference = case.push(Instr::Head(head as u16), T::DTYPE.inexact());
                case.kernel.expr.cast(difference, DType::F32)
            };
            let results: Vec<_> = (0..axes.len()).map(head).collect();
            case.check(&results);
        }
    }
    check::<f32>(Into::into);
    check::<i8>(|n| n);
    check::<half::f16>(Into::into);
    check(|n| Complex64::new(n.into(), 1.0));
}
