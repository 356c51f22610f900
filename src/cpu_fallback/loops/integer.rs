//! Loops over `Bool` and the integers. Where the sign makes no difference to the bits, signed
//! dtypes use the unsigned loops, and `Bool` uses those of `U8`.

use std::hint::select_unpredictable;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::Pod;

use super::divisor::{Magnitude, by_uniform};
use super::isa::{Baseline, Isa};
use super::math::{Special, rounder};
use super::order::{Ordered, equality, inequality};
use super::walk::{map, zip, zip_cheap, zip_commuting};
use super::{Loop, Uniform, partial};
use crate::dtype::DType;
use crate::kernel::{BinaryOp, UnaryOp};

/// An integer whose arithmetic is total, as [`BinaryOp`] defines it.
pub(super) trait Integer:
    Ordered
    + Pod
    + Ord
    + From<bool>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    const ZERO: Self;
    const IS_SIGNED: bool;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn shl(self, count: Self) -> Self;
    fn shr(self, count: Self) -> Self;
    fn pow(self, power: Self) -> Self;
    /// Whether it is a power that [`small_pow`](Self::small_pow) takes.
    fn has_few_bits(self) -> bool;
    /// As `pow`, in a fixed number of steps, so that it vectorises.
    fn small_pow(self, power: Self) -> Self;

    #[inline(always)]
    fn abs(self) -> Self {
        if self < Self::ZERO { Self::ZERO.sub(self) } else { self }
    }

    #[inline(always)]
    fn rem(self, other: Self) -> Self {
        let remainder = self.sub(self.div(other).mul(other));
        select_unpredictable(other == Self::ZERO, Self::ZERO, remainder)
    }

    #[inline(always)]
    fn rem_euclid(self, other: Self) -> Self {
        self.rem(other).not_negative(other)
    }

    #[inline(always)]
    fn floor_div(self, other: Self) -> Self {
        let was_raised = (self.rem(other) != Self::ZERO) & ((self ^ other) < Self::ZERO);
        self.div(other).sub(Self::from(was_raised))
    }

    /// Brings a negative remainder up by one divisor.
    #[inline(always)]
    fn not_negative(self, divisor: Self) -> Self {
        self.add(select_unpredictable(self < Self::ZERO, divisor.abs(), Self::ZERO))
    }
}

/// A higher power of any base but 0 and ±1 overflows every dtype.
const SMALL_POWER_BITS: u32 = 6;

macro_rules! integers {
    ($($ty:ty, $unsigned:ty;)*) => {$(
        impl Integer for $ty {
            const ZERO: Self = 0;
            const IS_SIGNED: bool = Self::MIN != 0;

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            /// No vector unit divides integers, but a float quotient truncates to the right one
            /// while the significand is wider than the operands.
            #[inline(always)]
            fn div(self, other: Self) -> Self {
                let divisor = other | Self::from(other == 0);
                let quotient = match Self::BITS {
                    64 => self.wrapping_div(divisor),
                    32 => ((self as f64 / divisor as f64).trunc() + rounder::<f64>()).to_bits() as Self,
                    _ => ((self as f32 / divisor as f32).trunc() + rounder::<f32>()).to_bits() as Self,
                };
                select_unpredictable(other == 0, 0, quotient)
            }

            #[inline(always)]
            fn shl(self, count: Self) -> Self {
                if (count as $unsigned) < Self::BITS as $unsigned { self << count } else { 0 }
            }

            #[inline(always)]
            fn shr(self, count: Self) -> Self {
                let last = Self::BITS as $unsigned - 1;
                let past_the_width = Self::MIN == 0 && count as $unsigned > last;
                if past_the_width { 0 } else { self >> (count as $unsigned).min(last) }
            }

            #[inline(always)]
            fn has_few_bits(self) -> bool {
                self >> SMALL_POWER_BITS == 0
            }

            #[inline(always)]
            fn small_pow(self, power: Self) -> Self {
                let (mut product, mut square): (Self, Self) = (1, self);
                for bit in 0..SMALL_POWER_BITS {
                    product = product.wrapping_mul(if power >> bit & 1 == 1 { square } else { 1 });
                    square = square.wrapping_mul(square);
                }
                product
            }

            fn pow(self, power: Self) -> Self {
                let inverted = power < Self::ZERO;
                let mut square = if inverted { Integer::div(1, self) } else { self };
                let mut bits = Integer::abs(power) as $unsigned;
                let mut product: Self = 1;
                while bits != 0 {
                    product = product.wrapping_mul(if bits & 1 == 1 { square } else { 1 });
                    square = square.wrapping_mul(square);
                    bits >>= 1;
                }
                product
            }
        }
    )*};
}

integers! {
    i8, u8; i16, u16; i32, u32; i64, u64;
    u8, u8; u16, u16; u32, u32; u64, u64;
}

/// Calls a function with a dtype's own type and the unsigned type of its size.
macro_rules! with_types {
    ($dtype:expr, $function:ident $args:tt) => {
        match $dtype {
            DType::I8 => $function::<I, i8, u8> $args,
            DType::I16 => $function::<I, i16, u16> $args,
            DType::I32 => $function::<I, i32, u32> $args,
            DType::I64 => $function::<I, i64, u64> $args,
            DType::Bool | DType::U8 => $function::<I, u8, u8> $args,
            DType::U16 => $function::<I, u16, u16> $args,
            DType::U32 => $function::<I, u32, u32> $args,
            DType::U64 => $function::<I, u64, u64> $args,
            other => unreachable!("{other} is computed in a wider dtype"),
        }
    };
}

pub(super) fn unary<I: Isa>(op: UnaryOp, dtype: DType) -> Loop {
    match (op, dtype) {
        (UnaryOp::Not, DType::Bool) => map::<I, u8, _>(|a| a ^ 1),
        _ => with_types!(dtype, unary_of(op)),
    }
}

pub(super) fn binary<I: Isa>(op: BinaryOp, dtype: DType, uniform: Uniform) -> Loop {
    with_types!(dtype, binary_of(op, uniform))
}

fn unary_of<I: Isa, T: Integer, Unsigned: Integer>(op: UnaryOp) -> Loop {
    match op {
        UnaryOp::Abs => map::<I, T, _>(T::abs),
        UnaryOp::Sign => map::<I, T, _>(|a| T::from(a > T::ZERO).sub(T::from(a < T::ZERO))),
        UnaryOp::Relu => map::<I, T, _>(|a| a.max(T::ZERO)),
        _ => unary_of_bits::<I, Unsigned>(op),
    }
}

fn unary_of_bits<I: Isa, T: Integer>(op: UnaryOp) -> Loop {
    match op {
        UnaryOp::Neg => map::<I, T, _>(|a| T::ZERO.sub(a)),
        UnaryOp::Not => map::<I, T, _>(T::not),
        UnaryOp::Square => map::<I, T, _>(|a| a.mul(a)),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

fn binary_of<I: Isa, T: Integer, Unsigned: Magnitude>(op: BinaryOp, uniform: Uniform) -> Loop {
    use BinaryOp::*;
    match op {
        FloorDiv if const { !T::IS_SIGNED } => binary_of::<I, T, Unsigned>(Div, uniform),
        Div | FloorDiv | Rem | RemEuclid if uniform == Uniform::Right => {
            by_uniform::<I, T, Unsigned>(op)
        }
        Div => zip::<I, T, _>(uniform, T::div),
        FloorDiv => zip::<I, T, _>(uniform, T::floor_div),
        Rem => zip::<I, T, _>(uniform, T::rem),
        RemEuclid => zip::<I, T, _>(uniform, T::rem_euclid),
        Pow => partial::zip_within::<I, T>(
            uniform,
            |_, power, _| T::has_few_bits(power),
            T::small_pow,
            |base, _| Special::new(base, false),
            || zip::<Baseline, T, _>(Uniform::Neither, T::pow),
        ),
        Shr => zip::<I, T, _>(uniform, T::shr),
        Minimum => zip_commuting::<I, T, _>(uniform, T::minimum),
        Maximum => zip_commuting::<I, T, _>(uniform, T::maximum),
        Less | LessEqual | Greater | GreaterEqual => inequality::<I, T>(op, uniform),
        _ => binary_of_bits::<I, Unsigned>(op, uniform),
    }
}

fn binary_of_bits<I: Isa, T: Integer>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Add => zip_commuting::<I, T, _>(uniform, T::add),
        BinaryOp::Sub => zip_cheap::<I, T, _>(uniform, T::sub),
        BinaryOp::Mul => zip_commuting::<I, T, _>(uniform, T::mul),
        BinaryOp::BitAnd => zip_commuting::<I, T, _>(uniform, T::bitand),
        BinaryOp::BitOr => zip_commuting::<I, T, _>(uniform, T::bitor),
        BinaryOp::BitXor => zip_commuting::<I, T, _>(uniform, T::bitxor),
        BinaryOp::Shl => zip::<I, T, _>(uniform, T::shl),
        _ => equality::<I, T>(op, uniform),
    }
}
