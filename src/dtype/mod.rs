//! Element types, their promotion rules, and single values of them.

mod element;
mod number;
mod promote;

use std::{fmt, ops::RangeInclusive};

pub use element::Element;
pub(crate) use number::{Number, Scalar, f64_to_odd_f32};

/// The type of an array's elements.
///
/// Complex dtypes are named after their parts: `C32` is two `f32`s, NumPy's `complex64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`, stored as one byte that is 0 or 1.
    Bool,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`; also holds `isize` and `usize`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
    /// [`f16`](struct@crate::f16), IEEE half precision.
    F16,
    /// [`bf16`](crate::bf16): the range of `f32` with 8 bits of precision.
    BF16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// [`Complex32`](crate::Complex32).
    C32,
    /// [`Complex64`](crate::Complex64).
    C64,
}

/// The families of dtypes, from lowest to highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bool,
    Integer,
    Float,
    Complex,
}

impl DType {
    /// Every dtype.
    pub const ALL: &'static [Self] = &[
        Self::Bool,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::F16,
        Self::BF16,
        Self::F32,
        Self::F64,
        Self::C32,
        Self::C64,
    ];

    /// The size of one element, in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether this is a signed or unsigned integer dtype. `Bool` is not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Integer)
    }

    /// Whether this is a real floating-point dtype.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    /// Whether this is a complex dtype.
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex)
    }

    pub(crate) const fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::F16 | Self::BF16 | Self::F32 | Self::F64 => Kind::Float,
            Self::C32 | Self::C64 => Kind::Complex,
            _ => Kind::Integer,
        }
    }

    pub(crate) const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub(crate) const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// The dtype of a complex number's parts; any other dtype is its own.
    pub(crate) const fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// The smallest complex dtype that keeps this float or complex dtype's precision.
    pub(crate) const fn complex(self) -> Self {
        match self {
            Self::F64 | Self::C64 => Self::C64,
            _ => Self::C32,
        }
    }

    /// The dtype in which this one is computed: `F32` for the half types, else itself.
    pub(crate) const fn widened(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }

    /// The dtype of a result that has a fractional part: `F64` for `Bool` and integers.
    pub(crate) const fn inexact(self) -> Self {
        match self.kind() {
            Kind::Bool | Kind::Integer => Self::F64,
            Kind::Float | Kind::Complex => self,
        }
    }

    /// The dtype in which kernels take indices of this integer dtype, once they are checked.
    pub(crate) const fn as_index(self) -> Self {
        if matches!(self, Self::U32 | Self::I64 | Self::U64) { Self::I64 } else { Self::I32 }
    }

    /// The values of `Bool` or an integer dtype.
    pub(crate) fn range(self) -> Option<RangeInclusive<i128>> {
        let count = || 1i128 << (8 * self.size());
        match self.kind() {
            Kind::Bool => Some(0..=1),
            Kind::Integer if self.is_unsigned() => Some(0..=count() - 1),
            Kind::Integer => Some(-count() / 2..=count() / 2 - 1),
            Kind::Float | Kind::Complex => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}
