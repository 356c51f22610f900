//! Elementwise functions of two or three arrays.

use arrayfuse::BinaryOp;

use crate::{
    abi::sparse::Operand,
    functions::{prelude::*, sparse},
    rules::{operands::promoted, order::sort_keys},
};

/// When an operand's dims of length 1 stretch to the other's.
#[derive(PartialEq)]
enum Stretch {
    Always,
    InBatch,
}

/// The dtypes that a function takes, after promotion.
#[derive(Clone, Copy)]
enum Takes {
    Any,
    Real,
    Bits,
    Floats,
}

macro_rules! binary_functions {
    ($($name:ident: $stretch:ident, $takes:ident, $function:expr;)*) => {export! {$(
        fn $name(lhs: Array, rhs: Array, batch: bool) -> (out: Entry) {
            let stretch = batch || Stretch::$stretch == Stretch::Always;
            apply(&lhs, &rhs, stretch, Takes::$takes, $function).map(Entry::lazy)
        }
    )*}};
}

/// The functions that also take sparse operands. Dense ones always stretch.
macro_rules! four_operations {
    ($($name:ident: $op:ident;)*) => {export! {$(
        fn $name(lhs: Operand, rhs: Operand, _batch: bool) -> (out: Entry) {
            sparse::elementwise(BinaryOp::$op, [lhs, rhs], |lhs, rhs| {
                apply(lhs, rhs, true, Takes::Any, |a, b| arithmetic(BinaryOp::$op, a, b))
            })
        }
    )*}};
}

four_operations! {
    af_add: Add;
    af_sub: Sub;
    af_mul: Mul;
    af_div: Div;
}

binary_functions! {
    af_minof: Always, Any, lesser;
    af_maxof: Always, Any, greater;
    af_mod: InBatch, Real, |a, b| arithmetic(BinaryOp::Rem, a, b);
    af_rem: InBatch, Real, remainder;
    af_root: InBatch, Any, root;
    af_atan2: InBatch, Floats, |a, b| a.atan2(b);
    af_hypot: InBatch, Floats, |a, b| a.hypot(b);
    af_lt: InBatch, Any, |a, b| sort_keys(a).less(sort_keys(b));
    af_le: InBatch, Any, |a, b| sort_keys(a).less_equal(sort_keys(b));
    af_gt: InBatch, Any, |a, b| sort_keys(a).greater(sort_keys(b));
    af_ge: InBatch, Any, |a, b| sort_keys(a).greater_equal(sort_keys(b));
    af_eq: InBatch, Any, |a, b| a.equal(b);
    af_neq: InBatch, Any, |a, b| a.not_equal(b);
    af_and: InBatch, Any, |a, b| a.cast(DType::Bool) & b.cast(DType::Bool);
    af_or: InBatch, Any, |a, b| a.cast(DType::Bool) | b.cast(DType::Bool);
    af_bitand: InBatch, Bits, |a, b| a & b;
    af_bitor: InBatch, Bits, |a, b| a | b;
    af_bitxor: InBatch, Bits, |a, b| a ^ b;
    af_bitshiftl: InBatch, Bits, |a, b| arithmetic(BinaryOp::Shl, a, b);
    af_bitshiftr: InBatch, Bits, |a, b| arithmetic(BinaryOp::Shr, a, b);
}

export! {
    fn af_pow(lhs: Array, rhs: Array, batch: bool) -> (out: Entry) {
        let stretch = batch || rhs.dtype().is_complex();
        apply(&lhs, &rhs, stretch, Takes::Any, |a, b| arithmetic(BinaryOp::Pow, a, b)).map(Entry::lazy)
    }

    fn af_cplx2(real: Array, imag: Array, batch: bool) -> (out: Entry) {
        let dtype = dtypes::promote(dtypes::promote(real.dtype(), imag.dtype()), DType::F32);
        ensure!(!dtype.is_complex(), AF_ERR_ARG, "the parts must be real");
        apply(&real.cast(dtype), &imag.cast(dtype), batch, Takes::Any, |a, b| Array::complex(a, b))
            .map(Entry::lazy)
    }

    fn af_clamp(input: Array, low: Array, high: Array, batch: bool) -> (out: Entry) {
        let (dims, dtype) = (low.dims(), low.dtype());
        ensure!(dims == high.dims(), AF_ERR_SIZE, "the bounds' dims {dims} and {} differ", high.dims());
        dtypes::require_same(dtype, high.dtype(), AF_ERR_DIFF_TYPE)?;
        let raised = apply(&input, &low, batch, Takes::Any, greater)?;
        if raised.is_empty() { Ok(raised) } else { apply(&raised, &high, batch, Takes::Any, lesser) }
            .map(Entry::lazy)
    }
}

fn apply(
    lhs: &Array,
    rhs: &Array,
    stretch: bool,
    takes: Takes,
    function: fn(&Array, &Array) -> Array,
) -> Result<Array> {
    let dtype = dtypes::promote(lhs.dtype(), rhs.dtype());
    if let Takes::Floats = takes {
        ensure!(dtype.is_float(), AF_ERR_NOT_SUPPORTED, "{} is no real float", dtypes::name(dtype));
    }
    let [lhs, rhs] = promoted(lhs, rhs, stretch)?;
    match takes {
        _ if lhs.is_empty() => empty(dtype),
        Takes::Real if dtype.is_complex() => Err(dtypes::unsupported(dtype)),
        Takes::Bits if dtypes::is_inexact(dtype) => Err(dtypes::unsupported(dtype)),
        _ => Ok(function(&lhs, &rhs)),
    }
}

/// An operation that keeps the dtype. For `b8` it is done on bytes, and any result but 0 is true.
pub(super) fn arithmetic(op: BinaryOp, a: &Array, b: &Array) -> Array {
    if a.dtype() == DType::Bool {
        return arithmetic(op, &a.cast(DType::I8), &b.cast(DType::I8)).cast(DType::Bool);
    }
    a.try_binary(op, b).expect("the operands were checked")
}

/// Where neither comes first, reals give the left operand (so with NaN too), and complex numbers the right.
fn earlier(a: &Array, b: &Array, precedes: fn(&Array, Array) -> Array) -> Array {
    let (challenger, holder) = if a.dtype().is_complex() { (a, b) } else { (b, a) };
    precedes(&sort_keys(challenger), sort_keys(holder)).select(challenger, holder)
}

fn lesser(a: &Array, b: &Array) -> Array {
    earlier(a, b, Array::less)
}

fn greater(a: &Array, b: &Array) -> Array {
    earlier(a, b, Array::greater)
}

/// For floats, IEEE 754's: what is left after the nearest multiple, ties to even. Every step is exact.
fn remainder(x: &Array, y: &Array) -> Array {
    if !x.dtype().is_float() {
        return arithmetic(BinaryOp::Rem, x, y);
    }
    let period = y.abs();
    let after_even = x.abs() % (&period * 2);
    let after_odd = &after_even - &period;
    let beyond = (&after_odd * 2).greater_equal(&period).select(&after_odd - &period, &after_odd);
    let rest = (&after_even * 2).greater(&period).select(beyond, &after_even);
    x.less(0).select(-&rest, &rest)
}

/// The `degree`-th root. That of an integer is truncated.
fn root(degree: &Array, x: &Array) -> Array {
    /// Lifts an exact root that rounding has left just under its integer.
    const NUDGE: f64 = 1.0 + 32.0 * f64::EPSILON;
    match dtypes::is_inexact(x.dtype()) {
        true => x.pow(degree.recip()),
        false => (root(&degree.cast(DType::F64), &x.cast(DType::F64)) * NUDGE).cast(x.dtype()),
    }
}
