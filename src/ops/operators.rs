//! Rust's operators on arrays.

use std::{iter::Sum, ops};

use num_complex::{Complex32, Complex64};

use super::elementwise::{binary, or_panic};
use crate::{
    array::{Array, Input, Operand},
    error::{Error, Result},
    kernel::{BinaryOp, UnaryOp},
    origin,
};

macro_rules! binary_operators {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        binary_operators!(@impl $op $method, [T: Operand] Array, T);
        binary_operators!(@impl $op $method, [T: Operand] &Array, T);
        // One type a kind, or the type of a literal on the left could not be inferred.
        binary_operators!(@left $op $method, bool, i32, f64, Complex32, Complex64);

        /// Rebinds the handle, keeping its shape and dtype.
        impl<T: Operand> ops::$assign<T> for Array {
            #[track_caller]
            fn $assign_method(&mut self, operand: T) {
                let _origin = origin::enter();
                *self = or_panic(updated(self, BinaryOp::$op, Input::of(operand)));
            }
        }
    )*};
    (@left $op:ident $method:ident, $($scalar:ty),*) => {$(
        binary_operators!(@impl $op $method, [] $scalar, Array);
        binary_operators!(@impl $op $method, [] $scalar, &Array);
    )*};
    (@impl $op:ident $method:ident, [$($generics:tt)*] $lhs:ty, $rhs:ty) => {
        impl<$($generics)*> ops::$op<$rhs> for $lhs {
            type Output = Array;

            #[track_caller]
            fn $method(self, rhs: $rhs) -> Array {
                let _origin = origin::enter();
                or_panic(binary(BinaryOp::$op, Input::of(self), Input::of(rhs)))
            }
        }
    };
}

binary_operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
    Shl shl, ShlAssign shl_assign;
    Shr shr, ShrAssign shr_assign;
}

macro_rules! unary_operators {
    ($($op:ident $method:ident for $ty:ty;)*) => {$(
        impl ops::$op for $ty {
            type Output = Array;

            #[track_caller]
            fn $method(self) -> Array {
                let _origin = origin::enter();
                or_panic(self.try_unary(UnaryOp::$op))
            }
        }
    )*};
}

unary_operators! {
    Neg neg for Array;
    Neg neg for &Array;
    Not not for Array;
    Not not for &Array;
}

/// `target op operand`, with the target's shape and dtype.
fn updated(target: &Array, op: BinaryOp, operand: Input) -> Result<Array> {
    let (name, dtype) = (op.name(), target.dtype());
    let result = binary(op, Input::of(target), operand)?;
    if result.dtype().kind() > dtype.kind() {
        let reason = format!(
            "the {} result cannot be assigned to {dtype}; cast one side first",
            result.dtype()
        );
        return Err(Error::dtype(name, reason));
    }
    if result.shape() != target.shape() {
        let reason = format!(
            "the {:?} result cannot be assigned to shape {:?}",
            result.shape(),
            target.shape()
        );
        return Err(Error::shape(name, reason));
    }
    Ok(result.into_dtype(dtype))
}

/// Adds arrays elementwise, from left to right. The sum of none is an `I64` zero of rank 0.
impl<A: AsRef<Array>> Sum<A> for Array {
    #[track_caller]
    fn sum<I: Iterator<Item = A>>(mut arrays: I) -> Self {
        let Some(first) = arrays.next() else { return Self::scalar(0i64) };
        let mut total = first.as_ref().clone();
        drop(first);
        for array in arrays {
            let _origin = origin::enter_as(array.as_ref().node().origin);
            // Not `+=`, which would keep the first array's shape and dtype.
            total = &total + array.as_ref();
        }
        total
    }
}
