//! The op table: one row for each elementwise function. A new row goes last.
//!
//! ```text
//! /// 2 to the power `x`.
//! Exp2 exp2, Float..=Complex, Same, [RESULT];
//! ```
//!
//! | Column | Meaning |
//! |---|---|
//! | The comment | It documents both the variant and the method |
//! | `Exp2` | The variant of `UnaryOp` or `BinaryOp` |
//! | `exp2` | The method of `Array`, and the function in `kernels/cuda/elementwise.cuh` |
//! | `Float..=Complex` | The kinds of dtype in which it is computed |
//! | `Same` | The result's dtype: `Same`, `Bool`, `Real` or `Complex` |
//! | `[RESULT]` | For each operand, what the derivative by it reads: `NOTHING`, the `FIRST` or `SECOND` operand, `BOTH`, or the `RESULT` |
//! | `by_hand` | If a row ends with this, it gets no method, as an operator or a constructor stands for it |
//!
//! A derivative that could read either should read the result, which has usually been stored where the operand
//! was fused away. But `tanh` and its like round to a constant in the tails, which no longer tells their slope.
//!
//! Each table hands its rows to a *reader*, which is a macro that writes code from them. The reader in `kernel::op`
//! writes the enums, that in `ops::functions` the methods, and that in `trace::needs` what a trace keeps alive.

/// The functions of one operand, `x`.
macro_rules! unary_table {
    ($reader:ident!($($context:tt)*)) => {
        $reader! {
            [$($context)*]
            /// `-x`. Integers wrap.
            Neg neg, Integer..=Complex, Same, [NOTHING], by_hand;
            /// `!x`: logical for `Bool`, bitwise for integers.
            Not not, Bool..=Integer, Same, [NOTHING], by_hand;
            /// The magnitude, which is real for a complex number. The most negative integer is its own.
            Abs abs, Integer..=Complex, Real, [FIRST];
            /// -1, 0 or 1, with +0 for either zero and NaN for NaN; `z / |z|` for a complex number.
            Sign sign, Integer..=Complex, Same, [FIRST];
            /// The square root.
            Sqrt sqrt, Float..=Complex, Same, [RESULT];
            /// `1 / sqrt(x)`.
            Rsqrt rsqrt, Float..=Complex, Same, [RESULT];
            /// The real cube root.
            Cbrt cbrt, Float..=Float, Same, [RESULT];
            /// `x * x`.
            Square square, Integer..=Complex, Same, [FIRST];
            /// `1 / x`.
            Recip recip, Float..=Complex, Same, [RESULT];
            /// `e` to the power `x`.
            Exp exp, Float..=Complex, Same, [RESULT];
            /// 2 to the power `x`.
            Exp2 exp2, Float..=Complex, Same, [RESULT];
            /// `exp(x) - 1`, accurate near 0.
            Expm1 expm1, Float..=Complex, Same, [FIRST];
            /// The natural logarithm.
            Ln ln, Float..=Complex, Same, [FIRST];
            /// `ln(1 + x)`, accurate near 0.
            Ln1p ln_1p, Float..=Complex, Same, [FIRST];
            /// The logarithm to base 2.
            Log2 log2, Float..=Complex, Same, [FIRST];
            /// The logarithm to base 10.
            Log10 log10, Float..=Complex, Same, [FIRST];
            /// The sine of an angle in radians.
            Sin sin, Float..=Complex, Same, [FIRST];
            /// The cosine of an angle in radians.
            Cos cos, Float..=Complex, Same, [FIRST];
            /// The tangent of an angle in radians.
            Tan tan, Float..=Complex, Same, [FIRST];
            /// The inverse sine.
            Asin asin, Float..=Complex, Same, [FIRST];
            /// The inverse cosine.
            Acos acos, Float..=Complex, Same, [FIRST];
            /// The inverse tangent.
            Atan atan, Float..=Complex, Same, [FIRST];
            /// The hyperbolic sine.
            Sinh sinh, Float..=Complex, Same, [FIRST];
            /// The hyperbolic cosine.
            Cosh cosh, Float..=Complex, Same, [FIRST];
            /// The hyperbolic tangent.
            Tanh tanh, Float..=Complex, Same, [FIRST];
            /// The inverse hyperbolic sine.
            Asinh asinh, Float..=Complex, Same, [FIRST];
            /// The inverse hyperbolic cosine.
            Acosh acosh, Float..=Complex, Same, [FIRST];
            /// The inverse hyperbolic tangent.
            Atanh atanh, Float..=Complex, Same, [FIRST];
            /// The error function.
            Erf erf, Float..=Float, Same, [FIRST];
            /// `1 - erf(x)`, accurate for large `x`.
            Erfc erfc, Float..=Float, Same, [FIRST];
            /// The gamma function.
            Gamma gamma, Float..=Float, Same, [FIRST | RESULT];
            /// The natural logarithm of the gamma function's magnitude.
            LnGamma ln_gamma, Float..=Float, Same, [FIRST];
            /// Rounds down. Integers stay as they are.
            Floor floor, Float..=Float, Same, [NOTHING];
            /// Rounds up. Integers stay as they are.
            Ceil ceil, Float..=Float, Same, [NOTHING];
            /// Rounds to the nearest integer, halves to even as in NumPy, and complex numbers part by part.
            /// Integers stay as they are.
            Round round, Float..=Complex, Same, [NOTHING];
            /// Rounds towards zero. Integers stay as they are.
            Trunc trunc, Float..=Float, Same, [NOTHING];
            /// `maximum(x, 0)`.
            Relu relu, Integer..=Float, Same, [RESULT];
            /// `1 / (1 + exp(-x))`, accurate in both tails.
            Sigmoid sigmoid, Float..=Float, Same, [FIRST];
            /// Whether the value, or either part of it, is NaN.
            IsNan is_nan, Float..=Complex, Bool, [NOTHING];
            /// Whether the value, or either part of it, is infinite.
            IsInfinite is_infinite, Float..=Complex, Bool, [NOTHING];
            /// Whether the value is neither NaN nor infinite.
            IsFinite is_finite, Float..=Complex, Bool, [NOTHING];
            /// The real part.
            Real real, Complex..=Complex, Real, [NOTHING];
            /// The imaginary part; zeros for a real array.
            Imag imag, Complex..=Complex, Real, [NOTHING];
            /// The complex conjugate.
            Conj conj, Complex..=Complex, Same, [NOTHING];
            /// The angle from the positive real axis, `atan2(imag, real)`, in `-π..=π`.
            Arg arg, Float..=Complex, Real, [FIRST];
            /// `ln(1 + exp(x))`, accurate in both tails.
            Softplus softplus, Float..=Float, Same, [FIRST];
            /// Whether the sign is negative, as `Bool`. Unlike `less(0)`, it tells -0 from +0.
            ///
            /// A NaN has a sign too, but arithmetic may give it either.
            SignBit sign_bit, Float..=Float, Bool, [NOTHING];
        }
    };
}

/// The functions of two operands, `a` and `b`.
macro_rules! binary_table {
    ($reader:ident!($($context:tt)*)) => {
        $reader! {
            [$($context)*]
            /// `a + b`; "or" for `Bool`.
            Add add, Integer..=Complex, Same, [NOTHING, NOTHING], by_hand;
            /// `a - b`.
            Sub sub, Integer..=Complex, Same, [NOTHING, NOTHING], by_hand;
            /// `a * b`; "and" for `Bool`.
            Mul mul, Integer..=Complex, Same, [SECOND, FIRST], by_hand;
            /// `a / b`. Integers truncate, and give 0 when divided by 0.
            Div div, Integer..=Complex, Same, [SECOND, SECOND | RESULT], by_hand;
            /// `a % b`, with the sign of `a`. Integers give 0 when divided by 0.
            Rem rem, Integer..=Float, Same, [NOTHING, BOTH | RESULT], by_hand;
            /// The remainder that is never negative, as Rust's. Integers give 0 when divided by 0.
            RemEuclid rem_euclid, Integer..=Float, Same, [NOTHING, BOTH | RESULT];
            /// `a` to the power `b`. For integers a negative power truncates as `1 / a` does.
            ///
            /// A small whole or half exponent that is a scalar or a constant array is multiplied out, in
            /// a kernel of its own: `pow(2)` is [`square`](crate::Array::square).
            Pow pow, Integer..=Complex, Same, [BOTH, BOTH | RESULT];
            /// The angle of the point with `y = a` and `x = b`.
            Atan2 atan2, Float..=Float, Same, [BOTH, BOTH];
            /// `sqrt(a² + b²)`, without needless overflow.
            Hypot hypot, Float..=Float, Same, [BOTH, BOTH];
            /// The lesser of each pair; NaN if either is. For real floats -0 is less than +0.
            Minimum minimum, Bool..=Complex, Same, [BOTH, BOTH];
            /// The greater of each pair; NaN if either is. For real floats +0 is greater than -0.
            Maximum maximum, Bool..=Complex, Same, [BOTH, BOTH];
            /// `a & b`.
            BitAnd bitand, Bool..=Integer, Same, [NOTHING, NOTHING], by_hand;
            /// `a | b`.
            BitOr bitor, Bool..=Integer, Same, [NOTHING, NOTHING], by_hand;
            /// `a ^ b`.
            BitXor bitxor, Bool..=Integer, Same, [NOTHING, NOTHING], by_hand;
            /// `a << b`; 0 if `b` is negative or not below the width.
            Shl shl, Integer..=Integer, Same, [NOTHING, NOTHING], by_hand;
            /// `a >> b`; 0 or the sign if `b` is negative or not below the width.
            Shr shr, Integer..=Integer, Same, [NOTHING, NOTHING], by_hand;
            /// `a == b` for each pair, as `Bool`.
            Equal equal, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// `a != b` for each pair, as `Bool`.
            NotEqual not_equal, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// `a < b` for each pair, as `Bool`.
            Less less, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// `a <= b` for each pair, as `Bool`.
            LessEqual less_equal, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// `a > b` for each pair, as `Bool`.
            Greater greater, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// `a >= b` for each pair, as `Bool`.
            GreaterEqual greater_equal, Bool..=Complex, Bool, [NOTHING, NOTHING];
            /// The complex number with real part `a` and imaginary part `b`.
            Complex complex, Float..=Float, Complex, [NOTHING, NOTHING], by_hand;
            /// The quotient, rounded down: NumPy's `a // b`. Integers give 0 when divided by 0.
            ///
            /// ```
            /// use arrayfuse::Array;
            ///
            /// let n = Array::from([-7, 7]);
            /// assert_eq!((n.floor_div(2), &n / 2), (Array::from([-4, 3]), Array::from([-3, 3])));
            /// assert_eq!((n.rem_floor(-2), &n % -2), (Array::from([-1, -1]), Array::from([-1, 1])));
            /// ```
            FloorDiv floor_div, Integer..=Float, Same, [NOTHING, NOTHING];
            /// What [`floor_div`](crate::Array::floor_div) leaves, which has the sign of `b`: NumPy's `a % b`.
            /// Integers give 0 when divided by 0.
            RemFloor rem_floor, Integer..=Float, Same, [NOTHING, BOTH | RESULT];
            /// `ln(exp(a) + exp(b))`, without needless overflow. If both are negative, the error is in ulps
            /// of the result's magnitude plus that of the greater operand.
            Logaddexp logaddexp, Float..=Float, Same, [BOTH, BOTH];
            /// The magnitude of `a`, with the [`sign_bit`](crate::Array::sign_bit) of `b`.
            Copysign copysign, Float..=Float, Same, [BOTH, NOTHING];
            /// The dtype's number next to `a` in the direction of `b`, or `b` if the two are equal.
            NextAfter next_after, Float..=Float, Same, [NOTHING, NOTHING];
        }
    };
}

pub(crate) use {binary_table, unary_table};
