//! The op table: every elementwise function, with the dtypes that it takes and gives.

use std::ops::RangeInclusive;

use crate::dtype::{DType, Kind};

/// How an operation's result dtype follows from its operands'.
#[derive(Clone, Copy)]
enum Gives {
    Same,
    Bool,
    Real,
    Complex,
}

macro_rules! op_table {
    (
        $(#[$meta:meta])*
        $table:ident { $($(#[$doc:meta])* $op:ident $name:literal, $low:ident..=$high:ident, $gives:ident;)* }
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
                    $(Self::$op => $name,)*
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

op_table! {
    /// An elementwise function of one array, for `Array::try_unary`.
    ///
    /// Complex functions have C99's branch cuts.
    UnaryOp {
        /// `-x`. Integers wrap.
        Neg "neg", Integer..=Complex, Same;
        /// `!x`: logical for `Bool`, bitwise for integers.
        Not "not", Bool..=Integer, Same;
        /// The magnitude. The most negative integer is its own.
        Abs "abs", Integer..=Complex, Real;
        /// -1, 0 or 1, with +0 for either zero and NaN for NaN; `z / |z|` for a complex number.
        Sign "sign", Integer..=Complex, Same;
        /// The square root.
        Sqrt "sqrt", Float..=Complex, Same;
        /// `1 / sqrt(x)`.
        Rsqrt "rsqrt", Float..=Complex, Same;
        /// The real cube root.
        Cbrt "cbrt", Float..=Float, Same;
        /// `x * x`.
        Square "square", Integer..=Complex, Same;
        /// `1 / x`.
        Recip "recip", Float..=Complex, Same;
        /// `e` to the power `x`.
        Exp "exp", Float..=Complex, Same;
        /// 2 to the power `x`.
        Exp2 "exp2", Float..=Complex, Same;
        /// `exp(x) - 1`, accurate near 0.
        Expm1 "expm1", Float..=Complex, Same;
        /// The natural logarithm.
        Ln "ln", Float..=Complex, Same;
        /// `ln(1 + x)`, accurate near 0.
        Ln1p "ln_1p", Float..=Complex, Same;
        /// The logarithm to base 2.
        Log2 "log2", Float..=Complex, Same;
        /// The logarithm to base 10.
        Log10 "log10", Float..=Complex, Same;
        /// The sine.
        Sin "sin", Float..=Complex, Same;
        /// The cosine.
        Cos "cos", Float..=Complex, Same;
        /// The tangent.
        Tan "tan", Float..=Complex, Same;
        /// The inverse sine.
        Asin "asin", Float..=Complex, Same;
        /// The inverse cosine.
        Acos "acos", Float..=Complex, Same;
        /// The inverse tangent.
        Atan "atan", Float..=Complex, Same;
        /// The hyperbolic sine.
        Sinh "sinh", Float..=Complex, Same;
        /// The hyperbolic cosine.
        Cosh "cosh", Float..=Complex, Same;
        /// The hyperbolic tangent.
        Tanh "tanh", Float..=Complex, Same;
        /// The inverse hyperbolic sine.
        Asinh "asinh", Float..=Complex, Same;
        /// The inverse hyperbolic cosine.
        Acosh "acosh", Float..=Complex, Same;
        /// The inverse hyperbolic tangent.
        Atanh "atanh", Float..=Complex, Same;
        /// The error function.
        Erf "erf", Float..=Float, Same;
        /// `1 - erf(x)`, accurate for large `x`.
        Erfc "erfc", Float..=Float, Same;
        /// The gamma function.
        Gamma "gamma", Float..=Float, Same;
        /// The natural logarithm of the gamma function's magnitude.
        LnGamma "ln_gamma", Float..=Float, Same;
        /// Rounds down.
        Floor "floor", Float..=Float, Same;
        /// Rounds up.
        Ceil "ceil", Float..=Float, Same;
        /// Rounds to the nearest integer, halves to even; complex numbers part by part.
        Round "round", Float..=Complex, Same;
        /// Rounds towards zero.
        Trunc "trunc", Float..=Float, Same;
        /// `maximum(x, 0)`.
        Relu "relu", Integer..=Float, Same;
        /// `1 / (1 + exp(-x))`, accurate in both tails.
        Sigmoid "sigmoid", Float..=Float, Same;
        /// Whether the value, or either part of it, is NaN.
        IsNan "is_nan", Float..=Complex, Bool;
        /// Whether the value, or either part of it, is infinite.
        IsInfinite "is_infinite", Float..=Complex, Bool;
        /// Whether the value is neither NaN nor infinite.
        IsFinite "is_finite", Float..=Complex, Bool;
        /// The real part.
        Real "real", Complex..=Complex, Real;
        /// The imaginary part.
        Imag "imag", Complex..=Complex, Real;
        /// The complex conjugate.
        Conj "conj", Complex..=Complex, Same;
        /// The angle from the positive real axis, `atan2(imag, real)`.
        Arg "arg", Float..=Complex, Real;
        /// `ln(1 + exp(x))`, accurate in both tails.
        Softplus "softplus", Float..=Float, Same;
        /// Whether the sign is negative, be it that of a zero or of NaN.
        SignBit "sign_bit", Float..=Float, Bool;
    }
}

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

op_table! {
    /// An elementwise function of two operands, for `Array::try_binary`.
    ///
    /// Integers wrap. Complex numbers are ordered as in NumPy: by real part, then by imaginary
    /// part, and not at all if any part is NaN.
    BinaryOp {
        /// `a + b`; "or" for `Bool`.
        Add "add", Integer..=Complex, Same;
        /// `a - b`.
        Sub "sub", Integer..=Complex, Same;
        /// `a * b`; "and" for `Bool`.
        Mul "mul", Integer..=Complex, Same;
        /// `a / b`. Integers truncate, and give 0 when divided by 0.
        Div "div", Integer..=Complex, Same;
        /// `a % b`, with the sign of `a`. Integers give 0 when divided by 0.
        Rem "rem", Integer..=Float, Same;
        /// The remainder that is never negative, as Rust's. Integers give 0 when divided by 0.
        RemEuclid "rem_euclid", Integer..=Float, Same;
        /// `a` to the power `b`. For integers a negative power truncates as `1 / a` does.
        Pow "pow", Integer..=Complex, Same;
        /// The angle of the point with `y = a` and `x = b`.
        Atan2 "atan2", Float..=Float, Same;
        /// `sqrt(a² + b²)`, without needless overflow.
        Hypot "hypot", Float..=Float, Same;
        /// The lesser operand; NaN if either is. For real floats -0 is less than +0.
        Minimum "minimum", Bool..=Complex, Same;
        /// The greater operand; NaN if either is. For real floats +0 is greater than -0.
        Maximum "maximum", Bool..=Complex, Same;
        /// `a & b`.
        BitAnd "bitand", Bool..=Integer, Same;
        /// `a | b`.
        BitOr "bitor", Bool..=Integer, Same;
        /// `a ^ b`.
        BitXor "bitxor", Bool..=Integer, Same;
        /// `a << b`; 0 if `b` is negative or not below the width.
        Shl "shl", Integer..=Integer, Same;
        /// `a >> b`; 0 or the sign if `b` is negative or not below the width.
        Shr "shr", Integer..=Integer, Same;
        /// `a == b`.
        Equal "equal", Bool..=Complex, Bool;
        /// `a != b`.
        NotEqual "not_equal", Bool..=Complex, Bool;
        /// `a < b`.
        Less "less", Bool..=Complex, Bool;
        /// `a <= b`.
        LessEqual "less_equal", Bool..=Complex, Bool;
        /// `a > b`.
        Greater "greater", Bool..=Complex, Bool;
        /// `a >= b`.
        GreaterEqual "greater_equal", Bool..=Complex, Bool;
        /// The complex number with real part `a` and imaginary part `b`.
        Complex "complex", Float..=Float, Complex;
        /// `a / b`, rounded down. Integers give 0 when divided by 0.
        FloorDiv "floor_div", Integer..=Float, Same;
        /// The remainder with the sign of `b`. Integers give 0 when divided by 0.
        RemFloor "rem_floor", Integer..=Float, Same;
        /// `ln(exp(a) + exp(b))`, without needless overflow.
        Logaddexp "logaddexp", Float..=Float, Same;
        /// The magnitude of `a` with the sign of `b`.
        Copysign "copysign", Float..=Float, Same;
        /// The number next to `a` in the direction of `b`; `b` if they are equal.
        NextAfter "next_after", Float..=Float, Same;
    }
}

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
