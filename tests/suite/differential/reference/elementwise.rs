//! Elementwise operations: their dtypes, their broadcasting and the exact ones' values.

use std::cmp::Ordering;

use arrayfuse::{BinaryOp, Complex64, DType, UnaryOp};

use super::{
    Input, Result, certain, functions,
    rules::{self, broadcast, converted, inexact, meet, promote, require},
};
use crate::differential::{
    claim::Claim,
    grid::Grid,
    number::{Format, Kind, Number, kind},
    script::Refusal,
};

pub fn unary(op: UnaryOp, x: &Grid) -> Result<Grid<Claim>> {
    use UnaryOp::*;
    let is_refused = match kind(x.dtype) {
        Kind::Bool => matches!(op, Neg | Sign),
        Kind::Integer => false,
        Kind::Float => op == Not,
        Kind::Complex => {
            matches!(
                op,
                Not | Cbrt | Erf | Erfc | Gamma | LnGamma | Floor | Ceil | Trunc | Relu | Sigmoid
            ) || matches!(op, Softplus | SignBit)
        }
    };
    require(!is_refused, Refusal::DType)?;
    let dtype = match (op, x.dtype) {
        (Square, DType::Bool) => DType::I8,
        (Round, DType::Bool) => DType::F64,
        (Neg | Not | Abs | Sign | Square | Relu | Real | Imag | Conj, own) => own,
        (Floor | Ceil | Round | Trunc, own) => own,
        (_, own) => inexact(own),
    };
    let result = match op {
        IsNan | IsInfinite | IsFinite | SignBit => DType::Bool,
        Abs | Real | Imag | Arg => rules::real(dtype),
        _ => dtype,
    };
    Ok(x.cast(dtype).map(result, |x| match exact_unary(op, x, dtype) {
        _ if op == SignBit && x.is_nan() => Claim::Open,
        Some(value) => Claim::Exact(value.cast(result)),
        None => functions::unary(op, x.complex(), dtype),
    }))
}

fn exact_unary(op: UnaryOp, x: Number, dtype: DType) -> Option<Number> {
    use UnaryOp::*;
    let z = x.complex();
    Some(match (op, x) {
        (Square, _) => return arithmetic(BinaryOp::Mul, x, x, dtype),
        (Relu, _) => extreme(Ordering::Greater, x, Number::zero(dtype), dtype),
        (Not, _) if dtype == DType::Bool => Number::truth(!x.is_true()),
        (Not, Number::Int(n)) => Number::Int(!n),
        (Neg, Number::Int(n)) => Number::Int(-n),
        (Abs, Number::Int(n)) => Number::Int(n.abs()),
        (Sign, Number::Int(n)) => Number::Int(n.signum()),
        (Imag, _) => Number::real(z.im),
        (_, Number::Int(_)) | (Real, _) => x,
        (Neg, _) => Number::Float(-z),
        (Conj, _) => Number::Float(z.conj()),
        (Round, _) => Number::Float(Complex64::new(z.re.round_ties_even(), z.im.round_ties_even())),
        (IsNan, _) => Number::truth(z.is_nan()),
        (IsInfinite, _) => Number::truth(z.re.is_infinite() || z.im.is_infinite()),
        (IsFinite, _) => Number::truth(z.is_finite()),
        (SignBit, _) => Number::truth(z.re.is_sign_negative()),
        _ if dtype.is_complex() => return None,
        _ => Number::real(match op {
            Abs => z.re.abs(),
            Sign if z.re == 0.0 => 0.0,
            Sign => z.re.signum(),
            Sqrt => z.re.sqrt(),
            Recip => z.re.recip(),
            Floor => z.re.floor(),
            Ceil => z.re.ceil(),
            Trunc => z.re.trunc(),
            _ => return None,
        }),
    })
}

pub fn binary(op: BinaryOp, a: Input, b: Input) -> Result<Grid<Claim>> {
    use BinaryOp::*;
    let shape = broadcast(&[&a.grid.shape, &b.grid.shape])?;
    let common = meet(a, b)?;
    let dtype = match (op, kind(common)) {
        (Sub, Kind::Bool)
        | (BitAnd | BitOr | BitXor | Shl | Shr, Kind::Float | Kind::Complex)
        | (Rem | RemEuclid | Atan2 | Hypot | Complex, Kind::Complex)
        | (FloorDiv | RemFloor | Logaddexp | Copysign | NextAfter, Kind::Complex) => {
            return Err(Refusal::DType);
        }
        (Div | Rem | RemEuclid | FloorDiv | RemFloor | Pow | Shl | Shr, Kind::Bool) => DType::I8,
        (Atan2 | Hypot | Complex | Logaddexp | Copysign | NextAfter, _) => inexact(common),
        _ => common,
    };
    let compares = comparison(op, None).is_some();
    let result = match op {
        Complex => rules::complex(dtype),
        _ if compares => DType::Bool,
        _ => dtype,
    };
    let operand = |input: Input| match compares && dtype.is_integer() {
        true => Ok(input.grid.clone()),
        false => converted(input, dtype),
    };
    let is_scalar_power = op == Pow && b.is_scalar;
    let (a, b) = (operand(a)?, operand(b)?);
    Ok(Grid::from_fn(result, &shape, |index| {
        let (a, b) = (a.at(index), b.at(index));
        let exact = comparison(op, a.order(b))
            .map(Number::truth)
            .or_else(|| arithmetic(op, a, b, dtype))
            .or_else(|| exact_power(a, b, dtype).filter(|_| is_scalar_power));
        match exact {
            _ if op == Copysign && b.is_nan() => Claim::Open,
            Some(value) => Claim::Exact(value.cast(result)),
            None => functions::binary(op, a.complex(), b.complex(), dtype),
        }
    }))
}

/// The powers by a scalar that have the bits of one correctly rounded operation.
fn exact_power(base: Number, exponent: Number, dtype: DType) -> Option<Number> {
    let Complex64 { re, im: 0.0 } = exponent.complex() else { return None };
    match re {
        2.0 => exact_unary(UnaryOp::Square, base, dtype)
            .filter(|square| !dtype.is_complex() || square.cast(dtype).complex().is_finite()),
        _ if dtype.is_complex() => None,
        1.0 => Some(base),
        -1.0 => exact_unary(UnaryOp::Recip, base, dtype),
        0.5 if base.complex().re > 0.0 => exact_unary(UnaryOp::Sqrt, base, dtype),
        _ => None,
    }
}

/// For an `op` that is exact in every dtype.
pub fn exactly(op: BinaryOp, a: Input, b: Input) -> Result<Grid> {
    binary(op, a, b).map(|claims| certain(&claims))
}

fn comparison(op: BinaryOp, order: Option<Ordering>) -> Option<bool> {
    Some(match op {
        BinaryOp::Equal => order.is_some_and(Ordering::is_eq),
        BinaryOp::NotEqual => order.is_none_or(Ordering::is_ne),
        BinaryOp::Less => order.is_some_and(Ordering::is_lt),
        BinaryOp::LessEqual => order.is_some_and(Ordering::is_le),
        BinaryOp::Greater => order.is_some_and(Ordering::is_gt),
        BinaryOp::GreaterEqual => order.is_some_and(Ordering::is_ge),
        _ => return None,
    })
}

/// The result, yet to be cast to `dtype`, if it is exact. A narrower float may be computed in `f64`,
/// which has enough digits for the second rounding to do no harm.
pub fn arithmetic(op: BinaryOp, a: Number, b: Number, dtype: DType) -> Option<Number> {
    use BinaryOp::*;
    let (x, y) = (a.complex(), b.complex());
    Some(match (op, a, b) {
        (Minimum, ..) => extreme(Ordering::Less, a, b, dtype),
        (Maximum, ..) => extreme(Ordering::Greater, a, b, dtype),
        (_, Number::Int(a), Number::Int(b)) => {
            Number::Int(integer(op, a, b, 8 * dtype.size() as i128))
        }
        (Add, ..) => Number::Float(x + y),
        (Sub, ..) => Number::Float(x - y),
        (Mul, ..) if dtype.is_complex() => {
            let times = |a: f64, b: f64| Format::of(dtype).round(a * b);
            let re = times(x.re, y.re) - times(x.im, y.im);
            Number::Float(Complex64::new(re, times(x.re, y.im) + times(x.im, y.re)))
        }
        _ if dtype.is_complex() => return None,
        (Mul, ..) => Number::real(x.re * y.re),
        (Div, ..) => Number::real(x.re / y.re),
        (Rem, ..) => Number::real(x.re % y.re),
        (RemEuclid, ..) => Number::real(x.re.rem_euclid(y.re)),
        (Complex, ..) => Number::Float(Complex64::new(x.re, y.re)),
        (FloorDiv, ..) => Number::real(floor_div(x.re, y.re, Format::accumulator(dtype))),
        (RemFloor, ..) => {
            let (truncated, raised) = (x.re % y.re, x.re % y.re + y.re);
            Number::real(match truncated == 0.0 || (truncated < 0.0) == (y.re < 0.0) {
                true => truncated.copysign(y.re),
                false => Format::accumulator(dtype).round(raised),
            })
        }
        (Copysign, ..) => Number::real(x.re.copysign(y.re)),
        (NextAfter, ..) => Number::real(next_after(x.re, y.re, Format::of(dtype))),
        _ => return None,
    })
}

/// A quotient that is too large to be exact has the roundings of NumPy's steps.
fn floor_div(a: f64, b: f64, format: Format) -> f64 {
    let remainder = a % b;
    let is_short = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let truncated = format.round(format.round(a - remainder) / b);
    match format.round(truncated - f64::from(is_short)) {
        _ if b == 0.0 => a / b,
        0.0 => 0f64.copysign(a / b),
        quotient if quotient - quotient.floor() > 0.5 => quotient.ceil(),
        quotient => quotient.floor(),
    }
}

fn next_after(from: f64, to: f64, format: Format) -> f64 {
    let size = from.abs();
    match from.partial_cmp(&to) {
        None => f64::NAN,
        Some(Ordering::Equal) => to,
        _ if from == 0.0 => format.ulp(0.0).copysign(to),
        _ if from.is_infinite() => format.max().copysign(from),
        _ if (from < to) == (from > 0.0) => (size + format.ulp(size)).copysign(from),
        _ => (size - format.ulp(size.next_down())).copysign(from),
    }
}

fn integer(op: BinaryOp, a: i128, b: i128, width: i128) -> i128 {
    use BinaryOp::*;
    let count = if (0..width).contains(&b) { b } else { width };
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div => a.checked_div(b).unwrap_or(0),
        Rem => a.checked_rem(b).unwrap_or(0),
        RemEuclid => a.checked_rem_euclid(b).unwrap_or(0),
        FloorDiv => (a * b.signum()).checked_div_euclid(b.abs()).unwrap_or(0),
        RemFloor if b == 0 => 0,
        RemFloor => a - b * integer(FloorDiv, a, b, width),
        Pow if b < 0 => integer(Pow, integer(Div, 1, a, width), -b, width),
        Pow => (0..64).rev().fold(1, |power: i128, bit| {
            power.wrapping_mul(power).wrapping_mul(if b >> bit & 1 == 1 { a } else { 1 })
        }),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Shl => a << count,
        Shr => a >> count,
        _ => unreachable!("{op:?} is not for integers"),
    }
}

/// The first NaN, or else the one further `towards` an end. For real floats -0 is less than +0.
pub fn extreme(towards: Ordering, a: Number, b: Number, dtype: DType) -> Number {
    let second_wins = match b.order(a) {
        None => !a.is_nan(),
        Some(Ordering::Equal) if dtype.is_float() => {
            b.complex().re.total_cmp(&a.complex().re) == towards
        }
        Some(order) => order == towards,
    };
    if second_wins { b } else { a }
}

pub fn update(op: BinaryOp, target: Input, operand: Input) -> Result<Grid<Claim>> {
    let (claims, dtype) = (binary(op, target, operand)?, target.grid.dtype);
    require(kind(claims.dtype) <= kind(dtype), Refusal::DType)?;
    require(claims.shape == target.grid.shape, Refusal::Shape)?;
    Ok(claims.map(dtype, |claim| match claim {
        Claim::Exact(value) => Claim::Exact(value.cast(dtype)),
        other => other,
    }))
}

pub fn select(condition: &Grid, a: Input, b: Input) -> Result<Grid> {
    require(condition.dtype == DType::Bool, Refusal::DType)?;
    let shape = broadcast(&[&condition.shape, &a.grid.shape, &b.grid.shape])?;
    let dtype = meet(a, b)?;
    let (a, b) = (converted(a, dtype)?, converted(b, dtype)?);
    Ok(Grid::from_fn(dtype, &shape, |index| {
        if condition.at(index).is_true() { &a } else { &b }.at(index)
    }))
}

pub fn equals(a: &Grid, b: &Grid) -> bool {
    let [a, b] = [a, b].map(|side| side.cast(promote(a.dtype, b.dtype).unwrap_or(side.dtype)));
    a.shape == b.shape && a.items == b.items
}

pub fn allclose(a: &Grid, b: &Grid, rtol: f64, atol: f64) -> Result<bool> {
    let shape = broadcast(&[&a.shape, &b.shape])?;
    // Integers meet no common dtype, and are subtracted exactly.
    let common = promote(a.dtype, b.dtype)
        .ok()
        .filter(|_| kind(a.dtype) >= Kind::Float && kind(b.dtype) >= Kind::Float);
    let [a, b] = [a, b].map(|side| side.cast(common.unwrap_or(side.dtype)).stretched(&shape).items);
    let round = |x| Format::accumulator(common.unwrap_or(DType::F64)).round(x);
    let is_close = |(&a, b): (&Number, Number)| {
        let (x, y) = (a.complex(), b.complex());
        if !x.is_finite() || !y.is_finite() {
            return x == y;
        }
        let length = |z: Complex64| round(round(z.re).hypot(round(z.im)));
        let (gap, scale) = match [a.minus(b), x, y].map(length).contains(&f64::INFINITY) {
            true => (x / 4.0 - y / 4.0, 0.25),
            false => (a.minus(b), 1.0),
        };
        length(gap) <= round(round(length(y * scale) * rtol) + atol * scale)
    };
    Ok(a.iter().zip(b).all(is_close))
}
