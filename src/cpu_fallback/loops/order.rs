//! The order of each dtype's values, and the loops that compare by it.

use num_complex::Complex;

use super::float::Float;
use super::isa::Isa;
use super::walk::{zip_cheap, zip_commuting, zip_exchanged};
use super::{Loop, Uniform};
use crate::kernel::BinaryOp;

/// The comparisons of [`BinaryOp`], on one pair of elements and without branches.
pub(in crate::cpu_fallback) trait Ordered: Copy + PartialEq {
    /// Whether the value, or either part of it, is NaN.
    fn has_nan(self) -> bool;

    #[inline(always)]
    fn equal(self, other: Self) -> bool {
        self == other
    }

    fn less(self, other: Self) -> bool;
    fn less_equal(self, other: Self) -> bool;
    fn minimum(self, other: Self) -> Self;
    fn maximum(self, other: Self) -> Self;
}

/// Evaluates `$body` with `$ty` as the type that orders a dtype other than a half type.
macro_rules! with_ordered_type {
    ($dtype:expr, $ty:ident => $body:expr) => {
        with_ordered_type!(@ $dtype, $ty, $body, Bool | U8: u8, U16: u16, U32: u32, U64: u64,
            I8: i8, I16: i16, I32: i32, I64: i64, F32: f32, F64: f64,
            C32: num_complex::Complex32, C64: num_complex::Complex64)
    };
    (@ $dtype:expr, $ty:ident, $body:expr, $($($name:ident)|+: $plain:ty),*) => {
        match $dtype {
            $($(DType::$name)|+ => {
                type $ty = $plain;
                $body
            })*
            DType::F16 | DType::BF16 => unreachable!("half types are widened first"),
        }
    };
}

pub(in crate::cpu_fallback) use with_ordered_type;

macro_rules! ordered {
    ($($ty:ty),* => |$a:ident, $b:ident| $has_nan:expr, $minimum:expr, $maximum:expr) => {$(
        impl Ordered for $ty {
            #[inline(always)]
            fn has_nan(self) -> bool {
                $has_nan(self)
            }

            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }

            #[inline(always)]
            fn less_equal(self, other: Self) -> bool {
                self <= other
            }

            #[inline(always)]
            fn minimum(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $minimum
            }

            #[inline(always)]
            fn maximum(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $maximum
            }
        }
    )*};
}

ordered!(bool, i8, i16, i32, i64, u8, u16, u32, u64 => |a, b| |_| false, a.min(b), a.max(b));
ordered!(f32, f64 => |a, b| Self::is_nan, least(a, b), greatest(a, b));

/// The two one-sided choices differ only for a NaN or for zeros of both signs, and then the union
/// of their bits is a NaN or -0.
#[inline(always)]
fn least<T: Float>(a: T, b: T) -> T {
    T::from_bits(a.at_most(b).bits() | b.at_most(a).bits())
}

/// As [`least`], but the common bits of the two choices may lose a NaN.
#[inline(always)]
fn greatest<T: Float>(a: T, b: T) -> T {
    T::from_bits(a.at_least(b).bits() & b.at_least(a).bits()).only_if(!(a.is_nan() | b.is_nan()))
}

impl<T: Float> Ordered for Complex<T> {
    #[inline(always)]
    fn has_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    #[inline(always)]
    fn equal(self, other: Self) -> bool {
        (self.re == other.re) & (self.im == other.im)
    }

    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self.less_equal(other) & !self.equal(other)
    }

    #[inline(always)]
    fn less_equal(self, other: Self) -> bool {
        let comparable = !(self.im.is_nan() | other.im.is_nan());
        (comparable & (self.re < other.re)) | ((self.re == other.re) & (self.im <= other.im))
    }

    #[inline(always)]
    fn minimum(self, other: Self) -> Self {
        if self.has_nan() | self.less_equal(other) { self } else { other }
    }

    #[inline(always)]
    fn maximum(self, other: Self) -> Self {
        if self.has_nan() | other.less_equal(self) { self } else { other }
    }
}

/// The loop for `Equal` or `NotEqual`.
pub(super) fn equality<I: Isa, T: Ordered>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Equal => zip_commuting::<I, T, _>(uniform, T::equal),
        BinaryOp::NotEqual => zip_commuting::<I, T, _>(uniform, |a, b| !a.equal(b)),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

/// The loop for an inequality.
pub(super) fn inequality<I: Isa, T: Ordered>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Less => zip_cheap::<I, T, _>(uniform, T::less),
        BinaryOp::LessEqual => zip_cheap::<I, T, _>(uniform, T::less_equal),
        BinaryOp::Greater => zip_exchanged::<I, T, _>(uniform, T::less),
        BinaryOp::GreaterEqual => zip_exchanged::<I, T, _>(uniform, T::less_equal),
        _ => unreachable!("no loop for {}", op.name()),
    }
}
