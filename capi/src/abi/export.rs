//! Turns a function on checked values into a C export.

use std::panic::{self, AssertUnwindSafe};

use super::{
    active, due,
    enums::{AF_ERR_INTERNAL, AF_SUCCESS, af_err},
    failure::{Failure, Result},
};

/// Exports functions that return an `af_err`.
///
/// ```text
/// fn af_range(dims[ndims: c_uint]: Dims, dim: c_int, dtype: DType) -> (out: Array) { … }
/// af_err af_range(af_array* out, unsigned ndims, const dim_t* dims, int dim, af_dtype dtype);
/// ```
///
/// Results come first in C, as pointers; each type is an [`Output`](super::output::Output). They are
/// written only after the body has succeeded, so a failed call leaves them alone. Each parameter's
/// type is a [`Param`](super::param::Param), and a count in brackets comes before its pointer.
///
/// Each function is declared with the header's types, and defined with their [`Argument::Bits`].
macro_rules! export {
    ($(
        $(#[$meta:meta])*
        fn $name:ident($($param:ident $([$count:ident: $count_ty:ty])?: $ty:ty),* $(,)?)
            $(-> ($($out:ident: $out_ty:ty),+ $(,)?))? $body:block
    )*) => {$(
        unsafe extern "C" {
            $(#[$meta])*
            #[doc = "\n\n# Safety\nPointers must be null, or valid as the C header describes."]
            #[allow(unused_parens)]
            pub fn $name(
                $($($out: *mut <$out_ty as $crate::abi::output::Output>::C,)+)?
                $($($count: $count_ty,)? $param: <$ty as $crate::abi::param::Param<($($count_ty)?)>>::C),*
            ) -> $crate::abi::enums::af_err;
        }

        const _: () = {
            #[allow(unused_parens, clippy::too_many_arguments)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name(
                $($($out: *mut <$out_ty as $crate::abi::output::Output>::C,)+)?
                $(
                    $($count: $count_ty,)?
                    $param: <<$ty as $crate::abi::param::Param<($($count_ty)?)>>::C as $crate::abi::Argument>::Bits
                ),*
            ) -> $crate::abi::enums::af_err {
                fn body($($param: $ty),*) -> $crate::abi::failure::Result<($($($out_ty),+)?)> $body

                $crate::abi::guard(stringify!($name), &|| {
                    $($($crate::abi::output::check_place::<$out_ty>($out, stringify!($out))?;)+)?
                    $(
                        let $param = $crate::abi::Argument::from_bits($param);
                        // SAFETY: the caller vouches for the argument.
                        let $param = unsafe {
                            <$ty as $crate::abi::param::Param<($($count_ty)?)>>::accept($param, ($($count)?))
                        }
                        .map_err(|failure| failure.about(stringify!($param).trim_start_matches('_')))?;
                    )*
                    let places = ($($($out,)+)?);
                    let ($($($out),+)?) = body($($param),*)?;
                    // SAFETY: the caller vouches for the places.
                    unsafe { $crate::abi::output::Outputs::deliver(($($($out,)+)?), places) };
                    Ok(())
                })
            }
        };
    )*};
}

pub(crate) use export;

/// A type that C passes by value.
pub trait Argument {
    /// A type that is passed in the same way, and for which any bits are valid.
    type Bits;

    fn from_bits(bits: Self::Bits) -> Self;
}

/// A `bool` that was never set, or comes from another language, can be any byte.
impl Argument for bool {
    type Bits = u8;

    fn from_bits(bits: u8) -> Self {
        bits != 0
    }
}

macro_rules! always_valid {
    ($($ty:ty $(where $generic:ident)?),*) => {$(
        impl$(<$generic>)? Argument for $ty {
            type Bits = Self;

            fn from_bits(bits: Self) -> Self {
                bits
            }
        }
    )*};
}

always_valid!(i32, u32, i64, u64, usize, f32, f64, *const T where T, *mut T where T);

/// Runs one call on the thread's device, and turns a failure or a panic into a code.
pub fn guard(name: &str, call: &dyn Fn() -> Result<()>) -> af_err {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| active::scope(call)));
    due::end_call(matches!(outcome, Ok(Ok(()))));
    let failure = match outcome {
        Ok(Ok(())) => return AF_SUCCESS,
        Ok(Err(failure)) => failure,
        Err(payload) => {
            let literal = payload.downcast_ref::<&str>().copied();
            let cause = literal.or(payload.downcast_ref::<String>().map(String::as_str));
            Failure::new(AF_ERR_INTERNAL, cause.unwrap_or("a panic"))
        }
    };
    failure.about(name).report()
}
