//! Each ufunc that is one of the library's operations, or nearly. The rest are composed in Python.

use arrayfuse::{Array, BinaryOp as B, DType, Result, UnaryOp as U};

use super::{Kernel, Ufunc};

macro_rules! table {
    ($($constant:ident $name:literal $kind:ident($($kernel:tt)*),)*) => {
        $(pub static $constant: Ufunc = Ufunc::new($name, table!(@$kind $($kernel)*));)*
        pub static ALL: &[&Ufunc] = &[$(&$constant),*];
    };
    (@unary $op:path) => { Kernel::Unary(|x| x.try_unary($op)) };
    (@binary $op:path) => { Kernel::Binary(|a, b| a.try_binary($op, b)) };
    (@$kind:ident $kernel:expr) => { Kernel::$kind($kernel) };
}

table! {
    ABSOLUTE "absolute" unary(U::Abs),
    ARCCOS "arccos" unary(U::Acos),
    ARCCOSH "arccosh" unary(U::Acosh),
    ARCSIN "arcsin" unary(U::Asin),
    ARCSINH "arcsinh" unary(U::Asinh),
    ARCTAN "arctan" unary(U::Atan),
    ARCTANH "arctanh" unary(U::Atanh),
    CBRT "cbrt" unary(U::Cbrt),
    CEIL "ceil" unary(U::Ceil),
    CONJUGATE "conjugate" unary(U::Conj),
    COS "cos" unary(U::Cos),
    COSH "cosh" unary(U::Cosh),
    EXP "exp" unary(U::Exp),
    EXP2 "exp2" unary(U::Exp2),
    EXPM1 "expm1" unary(U::Expm1),
    FABS "fabs" unary(U::Abs),
    FLOOR "floor" unary(U::Floor),
    INVERT "invert" unary(U::Not),
    ISFINITE "isfinite" unary(U::IsFinite),
    ISINF "isinf" unary(U::IsInfinite),
    ISNAN "isnan" unary(U::IsNan),
    LOG "log" unary(U::Ln),
    LOG10 "log10" unary(U::Log10),
    LOG1P "log1p" unary(U::Ln1p),
    LOG2 "log2" unary(U::Log2),
    LOGICAL_NOT "logical_not" Unary(|x| Ok(!x.cast(DType::Bool))),
    NEGATIVE "negative" unary(U::Neg),
    POSITIVE "positive" Unary(|x| Ok(x.clone())),
    RECIPROCAL "reciprocal" Unary(reciprocal),
    RINT "rint" unary(U::Round),
    SIGN "sign" unary(U::Sign),
    SIGNBIT "signbit" unary(U::SignBit),
    SIN "sin" unary(U::Sin),
    SINH "sinh" unary(U::Sinh),
    SQRT "sqrt" unary(U::Sqrt),
    SQUARE "square" unary(U::Square),
    TAN "tan" unary(U::Tan),
    TANH "tanh" unary(U::Tanh),
    TRUNC "trunc" unary(U::Trunc),

    ADD "add" binary(B::Add),
    ARCTAN2 "arctan2" binary(B::Atan2),
    BITWISE_AND "bitwise_and" binary(B::BitAnd),
    BITWISE_OR "bitwise_or" binary(B::BitOr),
    BITWISE_XOR "bitwise_xor" binary(B::BitXor),
    COPYSIGN "copysign" binary(B::Copysign),
    DIVIDE "divide" binary(B::Div),
    FLOAT_POWER "float_power" binary(B::Pow),
    FLOOR_DIVIDE "floor_divide" binary(B::FloorDiv),
    FMOD "fmod" binary(B::Rem),
    HYPOT "hypot" binary(B::Hypot),
    LEFT_SHIFT "left_shift" binary(B::Shl),
    LOGADDEXP "logaddexp" binary(B::Logaddexp),
    MAXIMUM "maximum" binary(B::Maximum),
    MINIMUM "minimum" binary(B::Minimum),
    MULTIPLY "multiply" binary(B::Mul),
    NEXTAFTER "nextafter" binary(B::NextAfter),
    POWER "power" binary(B::Pow),
    REMAINDER "remainder" binary(B::RemFloor),
    RIGHT_SHIFT "right_shift" binary(B::Shr),
    SUBTRACT "subtract" binary(B::Sub),

    EQUAL "equal" Comparison(B::Equal),
    GREATER "greater" Comparison(B::Greater),
    GREATER_EQUAL "greater_equal" Comparison(B::GreaterEqual),
    LESS "less" Comparison(B::Less),
    LESS_EQUAL "less_equal" Comparison(B::LessEqual),
    NOT_EQUAL "not_equal" Comparison(B::NotEqual),

    LOGICAL_AND "logical_and" Logical(B::BitAnd),
    LOGICAL_OR "logical_or" Logical(B::BitOr),
    LOGICAL_XOR "logical_xor" Logical(B::BitXor),
}

/// That of an integer is an integer.
fn reciprocal(x: &Array) -> Result<Array> {
    if x.dtype().is_integer() { x.ones_like().try_binary(B::Div, x) } else { x.try_unary(U::Recip) }
}
