//! Operations on single values. Integers wrap, and the rest are computed in `f64` and not yet rounded.

use num_complex::Complex64;

use crate::{
    dtype::Number::{self, *},
    kernel::{BinaryOp, ReduceOp, UnaryOp},
};

pub(super) fn unary(op: UnaryOp, x: Number) -> Number {
    match (op, x) {
        (UnaryOp::Neg, Float(x)) => Float(-x),
        (UnaryOp::Abs, Float(x)) => Float(x.abs()),
        (UnaryOp::Square, _) => binary(BinaryOp::Mul, x, x),
        (UnaryOp::Exp2, Float(x)) => Float(x.exp2()),
        _ => panic!("the reference lacks {op:?} of {x:?}"),
    }
}

pub(super) fn binary(op: BinaryOp, a: Number, b: Number) -> Number {
    match (op, a, b) {
        (BinaryOp::Add, Integer(a), Integer(b)) => Integer(a.wrapping_add(b)),
        (BinaryOp::Add, Float(a), Float(b)) => Float(a + b),
        (BinaryOp::Add, Complex(a), Complex(b)) => Complex(a + b),
        (BinaryOp::Sub, Integer(a), Integer(b)) => Integer(a.wrapping_sub(b)),
        (BinaryOp::Sub, Float(a), Float(b)) => Float(a - b),
        (BinaryOp::Mul, Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
        (BinaryOp::Mul, Float(a), Float(b)) => Float(a * b),
        (BinaryOp::Mul, Complex(a), Complex(b)) => Complex(a * b),
        (BinaryOp::Less, ..) => Integer((key(a) < key(b)).into()),
        _ => panic!("the reference lacks {op:?} of {a:?} and {b:?}"),
    }
}

/// One step of a fold or a scan.
pub(super) fn join(op: ReduceOp, so_far: Number, next: Number) -> Number {
    match op {
        ReduceOp::Sum | ReduceOp::WideSum => binary(BinaryOp::Add, so_far, next),
        ReduceOp::Prod => binary(BinaryOp::Mul, so_far, next),
        _ if beats(op, next, so_far) => next,
        _ => so_far,
    }
}

/// Whether a later value takes the place of the best so far. The first NaN is best of all.
pub(super) fn beats(op: ReduceOp, later: Number, best: Number) -> bool {
    let is_better = match op {
        ReduceOp::Min | ReduceOp::ArgMin => key(later) < key(best),
        ReduceOp::Max | ReduceOp::ArgMax => key(later) > key(best),
        _ => panic!("the reference lacks {op:?}"),
    };
    !is_nan(best) && (is_nan(later) || is_better)
}

/// Orders the numbers of one dtype. The two zeros are equal, and so are all NaNs, which come last.
pub(crate) fn key(number: Number) -> (i128, f64, f64) {
    match number {
        _ if is_nan(number) => (1, 0.0, 0.0),
        Integer(n) => (n, 0.0, 0.0),
        Float(re) => (0, re, 0.0),
        Complex(Complex64 { re, im }) => (0, re, im),
    }
}

fn is_nan(number: Number) -> bool {
    match number {
        Integer(_) => false,
        Float(x) => x.is_nan(),
        Complex(z) => z.is_nan(),
    }
}
