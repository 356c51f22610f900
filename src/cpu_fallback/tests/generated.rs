//! Generated loops against the library's, which [`Case::run`] compares bit for bit.

use super::*;
use crate::{
    cpu_fallback::map::STREAMED_BYTES,
    dtype::{DType::*, Kind, Number},
    kernel::{BinaryOp, UnaryOp},
};

const DTYPES: [DType; 13] = [F32, F64, C32, C64, I32, I64, U32, U64, Bool, U8, I8, U16, I16];

const FLOATS: [f64; 24] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.5,
    1e-42,
    1e-20,
    -1e-18,
    1e-153,
    1e-310,
    1e19,
    -3e38,
    1e154,
    1e300,
    2147483647.5,
    -2147483648.5,
    4294967296.0,
    9223372036854775808.0,
    -9223372036854775808.0,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// An ordinary value, or one at the edge of some dtype's range.
fn element(random: &mut Random, dtype: DType) -> Scalar {
    let mut float = || match random.below(4) {
        0 => random.pick(&FLOATS),
        1 => (random.below(1 << 60) as f64 - 5e17) / (1u64 << random.below(64)) as f64,
        _ => random.below(2000) as f64 / 300.0 - 3.0,
    };
    let number = match dtype.kind() {
        Kind::Float | Kind::Complex => Number::Complex(num_complex::Complex::new(float(), float())),
        Kind::Bool => Number::Integer(random.below(2) as i128),
        Kind::Integer => Number::Integer(match random.below(3) {
            0 => (1 << random.pick(&[7, 15, 31, 32, 53, 63, 64])) + random.below(3) as i128 - 1,
            1 => random.below(usize::MAX) as i128,
            _ => random.below(80) as i128 - 10,
        }),
    };
    Scalar::rounded(number, dtype)
}

/// A scalar, or a load of a dense array or of any view.
fn leaf(case: &mut Case, random: &mut Random, dtype: DType) -> Value {
    let shape = case.kernel.shape;
    let (view, len) = match random.below(5) {
        0 => {
            case.scalars.push(element(random, dtype));
            return case.kernel.scalar(dtype);
        }
        1 | 2 => random.view(shape),
        _ => (Layout::row_major(shape), shape.iter().product()),
    };
    let bytes: Vec<u8> = (0..len).flat_map(|_| element(random, dtype).bytes().to_vec()).collect();
    let access = case.input(Access::from(&view), &bytes);
    case.push(Instr::Load(access), dtype)
}

/// The value with zeros for NaNs, and where those were. Which NaN an operation gives is not defined.
fn without_nans(case: &mut Case, value: Value) -> [Value; 2] {
    let dtype = case.kernel.expr.dtype(value);
    if dtype.kind() < Kind::Float {
        return [value; 2];
    }
    let zero = case.scalar(0u8);
    let expr = &mut case.kernel.expr;
    let (zero, is_nan) = (expr.cast(zero, dtype), expr.unary(UnaryOp::IsNan, value));
    [expr.push(Instr::Select(is_nan, zero, value), dtype), is_nan]
}

#[test]
fn every_operation_and_cast_gives_the_librarys_bits() {
    let mut random = Random(0);
    for dtype in DTYPES {
        let unary = UnaryOp::ALL.iter().filter(|op| op.takes(dtype));
        let binary = BinaryOp::ALL.iter().filter(|op| op.takes(dtype));
        let (a, b) = (Value(0), Value(1));
        let instrs = (unary.map(|&op| (Instr::Unary(op, a), op.result_dtype(dtype))))
            .chain(binary.map(|&op| (Instr::Binary(op, a, b), op.result_dtype(dtype))))
            .chain(DTYPES.map(|to| (Instr::Cast(a), to)));
        let mut element = || element(&mut random, dtype).bytes().to_vec();
        let operands = [(); 2].map(|()| Vec::from_iter((0..4007).flat_map(|_| element())));
        for (instr, result) in instrs {
            let mut case = Case::new(shape(&[4007]), 2);
            for bytes in &operands {
                let access = case.input(case.kernel.accesses[0].clone(), bytes);
                case.push(Instr::Load(access), dtype);
            }
            let value = case.push(instr, result);
            if jit::supports(&case.kernel.expr, value) {
                let results = without_nans(&mut case, value);
                case.run(&results);
            }
        }
    }
}

#[test]
fn random_expressions_give_the_librarys_bits() {
    const SHAPES: [&[usize]; 8] =
        [&[1], &[7], &[127], &[5, 31], &[40, 3], &[3, 4, 23], &[3, 1100], &[700, 5]];
    for seed in 0..600 {
        let mut random = Random(seed);
        let stored = 1 + random.below(4);
        let mut case = Case::new(shape(random.pick(&SHAPES)), 2 * stored);
        let dtypes: Vec<_> = (0..1 + random.below(3)).map(|_| random.pick(&DTYPES)).collect();
        let mut values = vec![leaf(&mut case, &mut random, dtypes[0])];
        // Operands from far back keep many values alive, so that registers are spilled.
        let reach = random.pick(&[2, 6, 100]);
        for _ in 0..random.pick(&[3, 20, 150]) {
            let mut operand = |case: &mut Case| match random.below(8) {
                0 if case.kernel.accesses.len() < 24 => {
                    let dtype = random.pick(&dtypes);
                    leaf(case, &mut random, dtype)
                }
                _ => values[values.len() - 1 - random.below(reach.min(values.len()))],
            };
            let [a, b, c] = [(); 3].map(|()| operand(&mut case));
            let (expr, dtype) = (&mut case.kernel.expr, random.pick(&dtypes));
            let [a, b] = [a, b].map(|it| expr.cast(it, dtype));
            let unary = random.pick(&[
                UnaryOp::Neg,
                UnaryOp::Abs,
                UnaryOp::Sqrt,
                UnaryOp::Not,
                UnaryOp::Exp2,
            ]);
            let binary = match random.below(3) {
                0 => random.pick(&BinaryOp::ALL[9..=BinaryOp::Complex as usize]),
                _ => random.pick(&BinaryOp::ALL[..4]),
            };
            values.push(match random.below(6) {
                0 if unary.takes(dtype) && !(dtype.is_complex() && unary != UnaryOp::Abs) => {
                    expr.unary(unary, a)
                }
                1.. if binary.takes(dtype) && !(dtype.is_complex() && binary == BinaryOp::Div) => {
                    expr.binary(binary, a, b)
                }
                _ => {
                    let condition = expr.cast(c, Bool);
                    expr.push(Instr::Select(condition, a, b), dtype)
                }
            });
        }
        let results = values.iter().rev().step_by(2).cycle().take(stored);
        let results: Vec<_> = results.flat_map(|&value| without_nans(&mut case, value)).collect();
        case.run(&results);
    }
}

#[test]
fn products_of_small_matrices_are_taken_along_their_short_rows() {
    const DEPTH: usize = 4;
    let mut random = Random(0);
    for [count, rows, columns] in [[1, 3, 3], [37, 4, 4], [700, 2, 3], [300, 5, 2], [20, 17, 7]] {
        let mut case = Case::new(shape(&[count, rows, columns]), 1);
        let [a, b] = [rows, columns].map(|len| random.values(count * len * DEPTH, f64::from));
        let mut sum = case.scalar(0.0f64);
        for at in 0..DEPTH {
            let mut line = |lengths: [usize; 3], axis, values: &[f64]| {
                let view = Layout::row_major(shape(&lengths)).narrowed(axis, at, 1, 1);
                case.load(Access::from(&view.broadcast_to(case.kernel.shape).unwrap()), values)
            };
            let (column, row) =
                (line([count, rows, DEPTH], 2, &a), line([count, DEPTH, columns], 1, &b));
            let term = case.kernel.expr.binary(BinaryOp::Mul, column, row);
            sum = case.kernel.expr.binary(BinaryOp::Add, sum, term);
        }
        let expected = positions(case.kernel.shape).map(|position| {
            let [n, i, j] = [0, 1, 2].map(|axis| position[axis]);
            let term = |k| a[(n * rows + i) * DEPTH + k] * b[(n * DEPTH + k) * columns + j];
            (0..DEPTH).map(term).sum::<f64>()
        });
        assert!(case.run(&[sum]).get::<f64>(0).into_iter().eq(expected), "{:?}", case.kernel);
    }
}

#[test]
fn outputs_of_every_size_are_streamed_together() {
    const ROW: usize = 1003;
    let rows = STREAMED_BYTES / ROW / 21 + 1;
    let (mut case, mut random) = (Case::new(shape(&[rows, ROW]), 4), Random(0));
    let [(row, xs), (column, ys)] = [[1, ROW], [rows, 1]].map(|lengths| {
        let view = Layout::row_major(shape(&lengths));
        let values = random.values(view.len(), f32::from);
        (case.load(Access::from(&view.broadcast_to(case.kernel.shape).unwrap()), &values), values)
    });
    let expr = &mut case.kernel.expr;
    let [sum, pair, is_less] =
        [BinaryOp::Add, BinaryOp::Complex, BinaryOp::Less].map(|op| expr.binary(op, row, column));
    let difference = expr.binary(BinaryOp::Sub, row, column);
    let wide = expr.cast(difference, F64);
    let outputs = case.run(&[sum, pair, is_less, wide]);
    let pairs = || ys.iter().flat_map(|&y| xs.iter().map(move |&x| [x, y]));
    assert!(pairs().map(|[x, y]| x + y).eq(outputs.get::<f32>(0)));
    assert!(pairs().eq(outputs.get::<[f32; 2]>(1)));
    assert!(pairs().map(|[x, y]| u8::from(x < y)).eq(outputs.get::<u8>(2)));
    assert!(pairs().map(|[x, y]| f64::from(x - y)).eq(outputs.get::<f64>(3)));
}
