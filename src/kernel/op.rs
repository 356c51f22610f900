//! The operations that kernels apply. The elementwise ones are the rows of the [op table](super::op_table).

use std::ops::RangeInclusive;

use super::{binary_table, unary_table};
use crate::dtype::{DType, Kind};

/// How an operation's result dtype follows from its operands'.
#[derive(Clone, Copy)]
enum Gives {
    Same,
    Bool,
    Real,
    Complex,
}

macro_rules! op_enum {
    (
        [$(#[$meta:meta])* $table:ident]
        $($(#[$doc:meta])* $op:ident $name:ident, $low:ident..=$high:ident, $gives:ident, $reads:tt $(, $by_hand:ident)?;)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $table {
            $($(#[$doc])* $op,)*
        }

        impl $table {
            /// Every operation.
            pub const ALL: &'static [Self] = &[$(Self::$op),*];

            /// The name of the method that applies this operation.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$op => stringify!($name),)*
                }
            }

            /// The kinds of dtype in which this operation is computed.
            pub(crate) const fn kinds(self) -> RangeInclusive<Kind> {
                match self {
                    $(Self::$op => Kind::$low..=Kind::$high,)*
                }
            }

            pub(crate) fn takes(self, dtype: DType) -> bool {
                self.kinds().contains(&dtype.kind())
            }

            pub(crate) const fn result_dtype(self, operand: DType) -> DType {
                let gives = match self {
                    $(Self::$op => Gives::$gives,)*
                };
                match gives {
                    Gives::Same => operand,
                    Gives::Bool => DType::Bool,
                    Gives::Real => operand.real(),
                    Gives::Complex => operand.complex(),
                }
            }
        }
    };
}

unary_table!(op_enum!(
    /// An elementwise function of one array `x`, for `Array::try_unary`.
    ///
    /// Complex functions have C99's branch cuts.
    UnaryOp
));

impl UnaryOp {
    /// Whether `ops` composes it of other operations, so that it never reaches a back end.
    pub(crate) const fn is_composed(self) -> bool {
        matches!(self, Self::Softplus)
    }

    /// Whether it works on a float's own bits, so that a half type is not widened for it.
    pub(crate) const fn works_on_bits(self) -> bool {
        matches!(self, Self::SignBit)
    }
}

binary_table!(op_enum!(
    /// An elementwise function of two operands `a` and `b`, for `Array::try_binary`.
    ///
    /// Integers wrap. Complex numbers are ordered as in NumPy: by real part, then by imaginary
    /// part, and not at all if any part is NaN.
    BinaryOp
));

impl BinaryOp {
    /// As [`UnaryOp::is_composed`], for operands of `dtype`.
    pub(crate) fn is_composed(self, dtype: DType) -> bool {
        match self {
            Self::FloorDiv => !dtype.is_integer(),
            _ => matches!(self, Self::RemFloor | Self::Logaddexp),
        }
    }

    /// As [`UnaryOp::works_on_bits`].
    pub(crate) const fn works_on_bits(self) -> bool {
        matches!(self, Self::Copysign | Self::NextAfter)
    }
}

/// 2^64: more than any count of values, so no sum of finite values that are divided by it overflows.
pub(crate) const HEADROOM: f64 = (1u128 << 64) as f64;

/// How a reduction folds its values. Half types are widened before they get here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ReduceOp {
    /// Over `I64`, `U64`, `F32`, `F64`, `C32` or `C64`; as accurate as pairwise summation.
    Sum,
    /// A float `Sum` that overflows only if its result does. Each real result that is not finite is
    /// replaced by the sum of the values divided by [`HEADROOM`], times that.
    WideSum,
    /// A `WideSum` of one or more `F64` or `C64` values, divided by their count before it can overflow.
    Mean,
    /// Over the same dtypes as `Sum`. Float products carry a wide exponent, so that only the result
    /// itself can overflow or underflow.
    Prod,
    /// By [`BinaryOp::Minimum`].
    Min,
    /// By [`BinaryOp::Maximum`].
    Max,
    /// The row-major position, among the reduced axes, of the first NaN or else the first least
    /// value. The two zeros are equal here.
    ArgMin,
    /// As `ArgMin`, for the greatest value.
    ArgMax,
}

impl ReduceOp {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Sum | Self::WideSum => "sum",
            Self::Mean => "mean",
            Self::Prod => "prod",
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }

    /// Whether the result is a position, and not a value.
    pub(crate) const fn is_search(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// Whether the order in which values of `dtype` are folded can change the result's bits.
    pub(crate) fn order_shows(self, dtype: DType) -> bool {
        let rounds = matches!(self, Self::Sum | Self::WideSum | Self::Mean | Self::Prod);
        dtype.is_complex() || rounds && dtype.kind() == Kind::Float
    }

    pub(crate) const fn result_dtype(self, operand: DType) -> DType {
        if self.is_search() { DType::I64 } else { operand }
    }
}

/// What a scatter does with each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScatterOp {
    /// Replaces the element. Of several values for one element, the last stays.
    Replace,
    /// Adds to the element. Floats are a segmented reduction, in the order that
    /// [`segments`](super::segments) gives, with half types added in `F32`. For `Bool` it is "or".
    Add,
    /// Sets the element, which may be uninitialised. No two values have the same one, and here a
    /// negative index means that its value is dropped.
    Place,
}
