use num_complex::Complex64;

use super::*;
use crate::{
    cpu_fallback::map::STREAMED_BYTES,
    dtype::Scalar,
    kernel::{BinaryOp, Boundary, Edge, Extent, Gradient},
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

/// Loads a random view with random edges, and gives its value at each position.
fn load_with_edges<T: Element + Default>(
    case: &mut Case,
    random: &mut Random,
    convert: fn(i8) -> T,
) -> (Value, Vec<T>) {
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
    let (access, buffer) = (Access { edges, ..Access::from(&view) }, random.values(len, convert));
    let at = |position| locate(&access, position, 0).map_or(T::default(), |at| buffer[at]);
    let values = positions(case.kernel.shape).map(at).collect();
    (case.load(access, &buffer), values)
}

#[test]
fn views_and_edges_of_every_size_are_copied() {
    fn check<T: Element + Default + PartialEq + bytemuck::Pod>(convert: fn(i8) -> T) {
        for (shape, mut random) in cases(6) {
            let mut case = Case::new(shape, 1);
            let (value, expected) = load_with_edges(&mut case, &mut random, convert);
            assert!(case.run(&[value]).get::<T>(0) == expected, "{:?}", case.kernel);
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
        let (a, a_values) = load_with_edges(&mut case, &mut random, i64::from);
        let (b, b_values) = load_with_edges(&mut case, &mut random, i64::from);
        let numbered = Access::from(&random.view(shape).0);
        let access = case.input::<i64>(numbered.clone(), &[]);
        let position = case.push(Instr::Position(access), DType::I64);
        case.kernel.scalars.push(Scalar::new(7i64));
        let seven = case.push(Instr::Scalar(0), DType::I64);
        let expr = &mut case.kernel.expr;
        let difference = expr.binary(BinaryOp::Sub, a, b);
        let less = expr.binary(BinaryOp::Less, seven, difference);
        let chosen = expr.push(Instr::Select(less, position, seven), DType::I64);

        let outputs = case.run(&[difference, chosen, difference, seven]);
        let expected: Vec<_> = a_values.iter().zip(b_values).map(|(a, b)| a - b).collect();
        let choose = |(position, &difference)| match difference {
            8.. => locate(&numbered, position, 0).unwrap() as i64,
            _ => 7,
        };
        assert!(outputs.get::<i64>(0) == expected && outputs.get::<i64>(2) == expected);
        assert!(outputs.get::<i64>(1).into_iter().eq(positions(shape).zip(&expected).map(choose)));
        assert!(outputs.get::<i64>(3) == vec![7; expected.len()]);
    }
}

#[test]
fn an_output_may_replace_its_input() {
    let mut values: Vec<f32> = (0..300_001).map(|n| n as f32).collect();
    let mut case = Case::new(shape(&[values.len()]), 1);
    let x = case.load::<f32>(case.kernel.accesses[0].clone(), &[]);
    let doubled = case.kernel.expr.binary(BinaryOp::Add, x, x);
    case.kernel.expr.results.push(doubled);
    let executable = CPUS[1].prepare(&case.kernel).unwrap().executable;
    let addresses = [address(values.as_mut_ptr().cast()); 2];
    // SAFETY: the output has the load's address, access and element size.
    unsafe { executable.run(&case.kernel, &addresses, Address(0)) }.unwrap();
    assert!(values.into_iter().eq((0..300_001).map(|n| 2.0 * n as f32)));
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
        let index = case.load(picks.clone(), &indices);
        let index = case.kernel.expr.cast(index, random.pick(&[DType::I32, DType::I64]));
        let access = case.input(source.clone(), &buffer);
        let gathered = case.push(Instr::Gather(access, index), DType::F32);
        let expected = positions(shape).map(|position| {
            let index = indices[locate(&picks, position, 0).unwrap()].rem_euclid(LEN as i32);
            buffer[locate(&source, position, index as usize).unwrap()]
        });
        assert!(case.run(&[gathered]).get::<f32>(0).into_iter().eq(expected), "{:?}", case.kernel);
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
            let (access, buffer) = (Access::from(&view), random.values(len, |n| n));
            let mut case = Case::new(shape, axes.len());
            let typed: Vec<_> = buffer.iter().copied().map(convert).collect();
            let source = case.input(access.clone(), &typed).into();
            let gradient = Gradient { source, source_dtype: T::DTYPE, axes: axes[..].into() };
            case.kernel.skeleton = Skeleton::Gradient(gradient);
            let head = |head| {
                let difference = case.push(Instr::Head(head as u16), T::DTYPE.inexact());
                case.kernel.expr.cast(difference, DType::F32)
            };
            let results: Vec<_> = (0..axes.len()).map(head).collect();

            let outputs = case.run(&results);
            for (output, &axis) in axes.iter().enumerate() {
                let expected = positions(shape).map(|position| {
                    let (mut before, mut after) = (position, position);
                    before[axis] = position[axis].saturating_sub(1);
                    after[axis] = (position[axis] + 1).min(shape[axis] - 1);
                    let at = |position| f32::from(buffer[locate(&access, position, 0).unwrap()]);
                    (at(after) - at(before)) / (after[axis] - before[axis]) as f32
                });
                assert!(outputs.get::<f32>(output).into_iter().eq(expected), "{:?}", case.kernel);
            }
        }
    }
    check::<f32>(Into::into);
    check::<i8>(|n| n);
    check::<half::f16>(Into::into);
    check(|n| Complex64::new(n.into(), 1.0));
}
