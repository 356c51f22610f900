//! Loops that work on the bits of floats, those of the half types included.

use half::{bf16, f16};

use super::integer::Integer;
use super::isa::Isa;
use super::walk::{map, zip};
use super::{Loop, Uniform};
use crate::dtype::DType;
use crate::kernel::BinaryOp;

/// A float type, whose bits are its sign and then its magnitude. As integers, those of magnitudes are in
/// order, with NaN after infinity.
trait Format {
    type Bits: Integer;

    const SIGN: Self::Bits;
    const INFINITY: Self::Bits;
}

macro_rules! formats {
    ($($ty:ty, $bits:ty;)*) => {$(
        impl Format for $ty {
            type Bits = $bits;

            const SIGN: $bits = 1 << (<$bits>::BITS - 1);
            const INFINITY: $bits = <$ty>::INFINITY.to_bits();
        }
    )*};
}

formats! {
    f16, u16; bf16, u16; f32, u32; f64, u64;
}

/// Calls a function with a float dtype's type.
macro_rules! with_format {
    ($dtype:expr, $function:ident $args:tt) => {
        match $dtype {
            DType::F16 => $function::<I, f16> $args,
            DType::BF16 => $function::<I, bf16> $args,
            DType::F32 => $function::<I, f32> $args,
            DType::F64 => $function::<I, f64> $args,
            other => unreachable!("{other} is not a float"),
        }
    };
}

pub(super) fn sign_bit<I: Isa>(dtype: DType) -> Loop {
    with_format!(dtype, sign_bit_of())
}

pub(super) fn binary<I: Isa>(op: BinaryOp, dtype: DType, uniform: Uniform) -> Loop {
    with_format!(dtype, binary_of(op, uniform))
}

fn sign_bit_of<I: Isa, F: Format>() -> Loop {
    map::<I, F::Bits, _>(|x| x >= F::SIGN)
}

fn binary_of<I: Isa, F: Format>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Copysign => zip::<I, F::Bits, _>(uniform, |a, b| (a & !F::SIGN) | (b & F::SIGN)),
        BinaryOp::NextAfter => zip::<I, F::Bits, _>(uniform, next_after::<F>),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

#[inline(always)]
fn next_after<F: Format>(from: F::Bits, to: F::Bits) -> F::Bits {
    let (zero, one) = (F::Bits::from(false), F::Bits::from(true));
    let (size, goal) = (from & !F::SIGN, to & !F::SIGN);
    // A zero leaves on the side of its goal.
    let start = if size == zero { to & F::SIGN } else { from };
    let stays_on_its_side = (start ^ to) & F::SIGN == zero;
    let next = if stays_on_its_side & (goal > size) { start.add(one) } else { start.sub(one) };
    let number = if start == to { to } else { next };
    if (size > F::INFINITY) | (goal > F::INFINITY) { !F::SIGN } else { number }
}
