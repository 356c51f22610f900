//! What `f32` and `f64` have in common, so that each function is written once.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Neg, Shl, Shr, Sub};

use num_complex::Complex;

/// `f32` or `f64`.
pub(in crate::cpu_fallback) trait Float:
    Copy
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + std::ops::Mul<Output = Self>
    + std::ops::Div<Output = Self>
    + std::ops::Rem<Output = Self>
    + Into<f64>
    + 'static
{
    /// The unsigned integer of the same size, with wrapping arithmetic.
    type Bits: Copy
        + Ord
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;

    /// The nearest value.
    fn of(value: f64) -> Self;
    fn bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;

    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn is_nan(self) -> bool;

    /// The lesser of the two, or `self` if either is NaN: one x86 instruction.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        if limit < self { limit } else { self }
    }

    /// The greater of the two, or `self` if either is NaN: one x86 instruction.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        if limit > self { limit } else { self }
    }
}

macro_rules! float {
    ($($ty:ident, $bits:ty;)*) => {$(
        impl Float for $ty {
            type Bits = Wrapping<$bits>;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $ty::INFINITY;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $ty
            }

            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Wrapping(self.to_bits())
            }

            #[inline(always)]
            fn from_bits(bits: Self::Bits) -> Self {
                $ty::from_bits(bits.0)
            }

            float!(@inherent $ty: abs() -> Self, sqrt() -> Self, floor() -> Self, ceil() -> Self,
                trunc() -> Self, round_ties_even() -> Self, is_nan() -> bool);
        }
    )*};
    (@inherent $ty:ident: $($name:ident($($arg:ident),*) -> $result:ty),*) => {$(
        #[inline(always)]
        fn $name(self $(, $arg: Self)*) -> $result {
            $ty::$name(self $(, $arg)*)
        }
    )*};
}

float! {
    f32, u32;
    f64, u64;
}

/// Converts both parts, rounding to nearest.
#[inline(always)]
pub(super) fn resized<A: Float, R: Float>(z: Complex<A>) -> Complex<R> {
    Complex::new(R::of(z.re.into()), R::of(z.im.into()))
}
