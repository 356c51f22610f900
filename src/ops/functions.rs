//! The elementwise functions, as methods that panic on a mismatch.

use super::elementwise::{binary, or_panic};
use crate::{
    array::{Array, Input, Operand},
    kernel::{BinaryOp, UnaryOp, binary_table, unary_table},
    origin,
};

/// Reads the op table, and writes the method of each row.
macro_rules! methods {
    ([$arity:ident] $($(#[$doc:meta])* $op:ident $name:ident, $kinds:expr, $gives:ident, $reads:tt $(, $by_hand:ident)?;)*) => {
        $(method!($($by_hand)? $arity $(#[$doc])* $op $name);)*
    };
}

macro_rules! method {
    (by_hand $($row:tt)*) => {};
    (unary $(#[$doc:meta])* $op:ident $name:ident) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Self {
            let _origin = origin::enter();
            or_panic(self.try_unary(UnaryOp::$op))
        }
    };
    (binary $(#[$doc:meta])* $op:ident $name:ident) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, b: impl Operand) -> Self {
            let _origin = origin::enter();
            or_panic(self.try_binary(BinaryOp::$op, b))
        }
    };
}

/// # Elementwise functions
/// In the formulas, `x` or `a` is an element of this array.
///
/// A function whose result has a fractional part gives `F64` for integers. Real functions are
/// within 4 ulp, `erfc` and the gamma functions aside. These methods panic where
/// [`try_unary`](Self::try_unary) and [`try_binary`](Self::try_binary) return an error.
impl Array {
    unary_table!(methods!(unary));
    binary_table!(methods!(binary));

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
