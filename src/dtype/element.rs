//! The Rust types that arrays hold.

use std::fmt::Debug;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::{DType, Number};

/// A Rust type that an array can hold, or take as a scalar operand.
///
/// There is one for each [`DType`]; `usize` and `isize` are stored as `I64`. The trait is sealed.
pub trait Element: Copy + Debug + Send + Sync + 'static + sealed::Sealed {
    /// The dtype in which this type is stored.
    const DTYPE: DType;
}

mod sealed {
    /// Implementors have no padding, and the size and bit patterns of their dtype.
    pub trait Sealed: bytemuck::NoUninit {
        /// The value, exactly.
        fn to_number(self) -> super::Number;

        /// The first item whose bits mean one value in this type and another in its dtype.
        fn first_misfit(_items: &[Self]) -> Option<usize> {
            None
        }
    }
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident, |$x:ident| $number:expr;)*) => {$(
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Sealed for $ty {
            fn to_number(self) -> Number {
                let $x = self;
                $number
            }
        }
    )*};
}

elements! {
    bool => Bool, |x| Number::Integer(x.into());
    i8 => I8, |x| Number::Integer(x.into());
    i16 => I16, |x| Number::Integer(x.into());
    i32 => I32, |x| Number::Integer(x.into());
    i64 => I64, |x| Number::Integer(x.into());
    isize => I64, |x| Number::Integer(x as i128);
    u8 => U8, |x| Number::Integer(x.into());
    u16 => U16, |x| Number::Integer(x.into());
    u32 => U32, |x| Number::Integer(x.into());
    u64 => U64, |x| Number::Integer(x.into());
    f16 => F16, |x| Number::Float(x.into());
    bf16 => BF16, |x| Number::Float(x.into());
    f32 => F32, |x| Number::Float(x.into());
    f64 => F64, |x| Number::Float(x);
    Complex32 => C32, |z| Number::Complex(Complex64::new(z.re.into(), z.im.into()));
    Complex64 => C64, |z| Number::Complex(z);
}

impl Element for usize {
    const DTYPE: DType = DType::I64;
}

impl sealed::Sealed for usize {
    fn to_number(self) -> Number {
        Number::Integer(self as i128)
    }

    fn first_misfit(items: &[Self]) -> Option<usize> {
        items.iter().copied().find(|&item| isize::try_from(item).is_err())
    }
}
