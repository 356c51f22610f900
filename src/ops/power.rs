//! Powers by small constants, made of products, quotients and roots.
//!
//! Each formula rounds so seldom that it stays within 3.5 ulp. Its steps are in an order in which
//! one of them leaves the range only if the result does.

use super::formulas::computed_by;
use crate::{
    array::Array,
    dtype::{Kind, Number, Scalar},
    graph::Primitive,
    kernel::BinaryOp,
    layout::Layout,
};

/// Up to this magnitude, every multiple of a half is an `F32`.
const MAX_HALVED: f64 = (1 << 22) as f64;

/// `base` to the power `exponent`, laid out as `layout`, if there is a formula for that exponent.
/// The operands have one dtype, and the layout's shape.
pub(super) fn by_formula(base: &Array, exponent: &Array, layout: Layout) -> Option<Array> {
    let formula = formula(exponent.constant_halves()?, base.dtype().kind())?;
    // The derivative of a formula would be NaN at 0, where that of the power may be finite.
    let power = Primitive::Binary(BinaryOp::Pow);
    Some(computed_by(|[base, _]| formula(base), power, [base, exponent], layout))
}

/// The formula for an exponent of so many halves.
fn formula(halves: i32, kind: Kind) -> Option<fn(&Array) -> Array> {
    Some(match halves {
        // The back ends multiply out complex powers themselves, with NumPy's special values.
        _ if kind == Kind::Complex => return None,
        0 => |x| x.replaced_by(Scalar::integer(1, x.dtype())),
        2 => Array::clone,
        4 => Array::square,
        6 => |x| x.square() * x,
        8 => |x| x.square().square(),
        10 => |x| x.square().square() * x,
        _ if kind == Kind::Integer => return None,
        -2 => Array::recip,
        -4 => |x| x.recip().square(),
        -6 => |x| x.recip() / x.square(),
        -8 => |x| {
            let square = x.square();
            square.recip() / square
        },
        1 => |x| radicand(x).sqrt(),
        3 => |x| x.abs() * radicand(x).sqrt(),
        5 => |x| x.square() * radicand(x).sqrt(),
        7 => |x| x.square() * x.abs() * radicand(x).sqrt(),
        -1 => |x| radicand(x).rsqrt(),
        -3 => |x| {
            // The reciprocal of -∞ is -0, whose product with its root is the +0 that C99 wants.
            let inverse = (x + 0.0).recip();
            inverse.sqrt() * inverse
        },
        -5 => |x| radicand(x).sqrt().recip() / x.square(),
        _ => return None,
    })
}

/// `x` with -0 and -∞ made positive, as C99 takes them under a fractional power.
fn radicand(x: &Array) -> Array {
    x.equal(f64::NEG_INFINITY).select(f64::INFINITY, x + 0.0)
}

impl Array {
    /// Twice this array's value, if it is a constant and a moderate multiple of a half.
    pub(crate) fn constant_halves(&self) -> Option<i32> {
        let value = match self.node().constant?.to_number() {
            Number::Integer(n) => n as f64,
            Number::Float(x) => x,
            Number::Complex(z) => (z.im == 0.0).then_some(z.re)?,
        };
        (value.abs() < MAX_HALVED && (2.0 * value).fract() == 0.0).then_some((2.0 * value) as i32)
    }
}
