//! The elementwise functions, as methods that panic on a mismatch.

use super::elementwise::{binary, or_panic};
use crate::{
    array::{Array, Input, Operand},
    kernel::{BinaryOp, UnaryOp},
    origin,
};

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $method:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&self) -> Self {
            let _origin = origin::enter();
            or_panic(self.try_unary(UnaryOp::$op))
        }
    )*};
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $method:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&self, operand: impl Operand) -> Self {
            let _origin = origin::enter();
            or_panic(self.try_binary(BinaryOp::$op, operand))
        }
    )*};
}

/// # Elementwise functions
/// A function whose result has a fractional part gives `F64` for integers. Real functions are
/// within 4 ulp, `erfc` and the gamma functions aside. These methods panic where
/// [`try_unary`](Self::try_unary) and [`try_binary`](Self::try_binary) return an error.
impl Array {
    unary_methods! {
        /// The magnitude. It is real for a complex array.
        abs => Abs,
        /// -1, 0 or 1, and NaN for NaN; `z / |z|` for a complex number.
        sign => Sign,
        /// The square root.
        sqrt => Sqrt,
        /// `1 / sqrt(x)`.
        rsqrt => Rsqrt,
        /// The real cube root.
        cbrt => Cbrt,
        /// `x * x`.
        square => Square,
        /// `1 / x`.
        recip => Recip,
        /// `e` to the power `x`.
        exp => Exp,
        /// 2 to the power `x`.
        exp2 => Exp2,
        /// `exp(x) - 1`, accurate near 0.
        expm1 => Expm1,
        /// The natural logarithm.
        ln => Ln,
        /// `ln(1 + x)`, accurate near 0.
        ln_1p => Ln1p,
        /// The logarithm to base 2.
        log2 => Log2,
        /// The logarithm to base 10.
        log10 => Log10,
        /// The sine of an angle in radians.
        sin => Sin,
        /// The cosine of an angle in radians.
        cos => Cos,
        /// The tangent of an angle in radians.
        tan => Tan,
        /// The inverse sine.
        asin => Asin,
        /// The inverse cosine.
        acos => Acos,
        /// The inverse tangent.
        atan => Atan,
        /// The hyperbolic sine.
        sinh => Sinh,
        /// The hyperbolic cosine.
        cosh => Cosh,
        /// The hyperbolic tangent.
        tanh => Tanh,
        /// The inverse hyperbolic sine.
        asinh => Asinh,
        /// The inverse hyperbolic cosine.
        acosh => Acosh,
        /// The inverse hyperbolic tangent.
        atanh => Atanh,
        /// The error function.
        erf => Erf,
        /// `1 - erf(x)`, accurate for large `x`.
        erfc => Erfc,
        /// The gamma function.
        gamma => Gamma,
        /// The natural logarithm of the gamma function's magnitude.
        ln_gamma => LnGamma,
        /// Rounds down. Integers stay as they are.
        floor => Floor,
        /// Rounds up. Integers stay as they are.
        ceil => Ceil,
        /// Rounds to the nearest integer, halves to even as in NumPy. Integers stay as they are.
        round => Round,
        /// Rounds towards zero. Integers stay as they are.
        trunc => Trunc,
        /// `maximum(x, 0)`.
        relu => Relu,
        /// `1 / (1 + exp(-x))`, accurate in both tails.
        sigmoid => Sigmoid,
        /// `ln(1 + exp(x))`, accurate in both tails.
        softplus => Softplus,
        /// Whether the sign is negative, as `Bool`. Unlike `less(0)`, it tells -0 from +0.
        ///
        /// A NaN has a sign too, but arithmetic may give it either.
        sign_bit => SignBit,
        /// Whether the value, or either part of it, is NaN.
        is_nan => IsNan,
        /// Whether the value, or either part of it, is infinite.
        is_infinite => IsInfinite,
        /// Whether the value is neither NaN nor infinite.
        is_finite => IsFinite,
        /// The real part.
        real => Real,
        /// The imaginary part; zeros for a real array.
        imag => Imag,
        /// The complex conjugate.
        conj => Conj,
        /// The angle from the positive real axis, in `-π..=π`.
        arg => Arg,
    }

    binary_methods! {
        /// This array to the power `operand`. For integers a negative power truncates as `1 / x` does.
        ///
        /// A small whole or half exponent that is a scalar or a constant array is multiplied out, in
        /// a kernel of its own: `pow(2)` is [`square`](Self::square).
        pow => Pow,
        /// The angle of the point whose `y` is this array and whose `x` is `operand`.
        atan2 => Atan2,
        /// `sqrt(a² + b²)`, without needless overflow.
        hypot => Hypot,
        /// The lesser of each pair; NaN if either is.
        minimum => Minimum,
        /// The greater of each pair; NaN if either is.
        maximum => Maximum,
        /// The remainder that is never negative.
        rem_euclid => RemEuclid,
        /// The quotient, rounded down: NumPy's `a // b`. Integers give 0 when divided by 0.
        ///
        /// ```
        /// use arrayfuse::Array;
        ///
        /// let n = Array::from([-7, 7]);
        /// assert_eq!((n.floor_div(2), &n / 2), (Array::from([-4, 3]), Array::from([-3, 3])));
        /// assert_eq!((n.rem_floor(-2), &n % -2), (Array::from([-1, -1]), Array::from([-1, 1])));
        /// ```
        floor_div => FloorDiv,
        /// What [`floor_div`](Self::floor_div) leaves, which has the sign of `operand`: NumPy's `a % b`.
        rem_floor => RemFloor,
        /// `ln(exp(a) + exp(b))`, without needless overflow. If both are negative, the error is in ulps
        /// of the result's magnitude plus that of the greater operand.
        logaddexp => Logaddexp,
        /// This array's magnitude, with the [`sign_bit`](Self::sign_bit) of `operand`.
        copysign => Copysign,
        /// The dtype's next number in the direction of `operand`, or `operand` if the two are equal.
        next_after => NextAfter,
        /// `a == b` for each pair, as `Bool`.
        equal => Equal,
        /// `a != b` for each pair, as `Bool`.
        not_equal => NotEqual,
        /// `a < b` for each pair, as `Bool`.
        less => Less,
        /// `a <= b` for each pair, as `Bool`.
        less_equal => LessEqual,
        /// `a > b` for each pair, as `Bool`.
        greater => Greater,
        /// `a >= b` for each pair, as `Bool`.
        greater_equal => GreaterEqual,
    }

    /// `minimum(maximum(x, low), high)`: NaN stays, and `high` wins if the two cross.
    #[track_caller]
    pub fn clamp(&self, low: impl Operand, high: impl Operand) -> Self {
        let _origin = origin::enter();
        self.maximum(low).minimum(high)
    }

    /// Takes `if_true` where this `Bool` array is true, and `if_false` elsewhere.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([-2.0f32, 3.0]);
    /// assert_eq!(x.greater(0).select(&x, 0.1 * &x).to_vec::<f32>()?, [-0.2, 3.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    #[track_caller]
    pub fn select(&self, if_true: impl Operand, if_false: impl Operand) -> Self {
        let _origin = origin::enter();
        or_panic(self.try_select(if_true, if_false))
    }

    /// The complex array with these real and imaginary parts.
    #[track_caller]
    pub fn complex(real: impl Operand, imag: impl Operand) -> Self {
        let _origin = origin::enter();
        or_panic(binary(BinaryOp::Complex, Input::of(real), Input::of(imag)))
    }
}
