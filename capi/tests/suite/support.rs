//! Safe ways to call the C functions.

use std::{ffi::CStr, ptr};

use af::*;
use arrayfuse::{Complex32, Complex64};

/// `call!(af_eval(x.0))` gives `Result<(), af_err>`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: tests pass pointers that are null or valid.
        let code = unsafe { af::$function($($argument),*) };
        if code == af::AF_SUCCESS { Ok(()) } else { Err(code) }
    }};
}

/// `get!(af_get_type(x.0))` gives the leading result, and `get!(2, af_sum_all(x.0))` the first two.
/// It checks that a failed call wrote nothing.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut out = $crate::support::Place::new();
        let outcome = $crate::support::call!($function(out.as_ptr(), $($argument),*));
        out.take(outcome)
    }};
    (2, $function:ident($($argument:expr),* $(,)?)) => {{
        let (mut a, mut b) = ($crate::support::Place::new(), $crate::support::Place::new());
        let outcome = $crate::support::call!($function(a.as_ptr(), b.as_ptr(), $($argument),*));
        let (a, b) = (a.take(outcome), b.take(outcome));
        a.and_then(|a| Ok((a, b?)))
    }};
}

/// As [`get!`], for results that are arrays.
macro_rules! make {
    (2, $($call:tt)*) => {
        $crate::support::get!(2, $($call)*).map(|(a, b)| ($crate::support::Af(a), $crate::support::Af(b)))
    };
    ($($call:tt)*) => {
        $crate::support::get!($($call)*).map($crate::support::Af)
    };
}

pub(crate) use {call, get, make};

/// Room for a result of up to 8 bytes, filled with a pattern that no call writes.
pub struct Place<T>(u64, std::marker::PhantomData<T>);

impl<T: Copy> Place<T> {
    const UNTOUCHED: u64 = 0x5A5A_5A5A_5A5A_5A5A;

    pub fn new() -> Self {
        const { assert!(size_of::<T>() <= 8) };
        Self(Self::UNTOUCHED, std::marker::PhantomData)
    }

    pub fn as_ptr(&mut self) -> *mut T {
        (&raw mut self.0).cast()
    }

    #[track_caller]
    pub fn take(mut self, outcome: Result<(), af_err>) -> Result<T, af_err> {
        assert_eq!(self.0 == Self::UNTOUCHED, outcome.is_err(), "only success writes: {outcome:?}");
        // SAFETY: the call wrote a `T`.
        outcome.map(|()| unsafe { self.as_ptr().read() })
    }
}

/// A Rust type with an `af_dtype`.
pub trait Item: Copy + Default {
    const DTYPE: af_dtype;
}

macro_rules! items {
    ($($ty:ty => $dtype:ident),*) => {$(impl Item for $ty { const DTYPE: af_dtype = af::$dtype; })*};
}

items!(bool => b8, i8 => s8, u8 => u8, i16 => s16, u16 => u16, i32 => s32, u32 => u32, i64 => s64);
items!(u64 => u64, arrayfuse::f16 => f16, f32 => f32, f64 => f64, Complex32 => c32, Complex64 => c64);

/// A handle that is released when it is dropped.
#[derive(Debug)]
pub struct Af(pub af_array);

impl Af {
    /// Column-major `items` under up to four `dims`.
    pub fn new<T: Item>(items: &[T], dims: &[dim_t]) -> Self {
        assert_eq!(items.len() as dim_t, dims.iter().product());
        make!(af_create_array(items.as_ptr().cast(), dims.len() as _, dims.as_ptr(), T::DTYPE))
            .unwrap()
    }

    pub fn column<T: Item>(items: &[T]) -> Self {
        Self::new(items, &[items.len() as dim_t])
    }

    pub fn dims(&self) -> [dim_t; 4] {
        let [mut d0, mut d1, mut d2, mut d3] = [-1; 4];
        call!(af_get_dims(&mut d0, &mut d1, &mut d2, &mut d3, self.0)).unwrap();
        [d0, d1, d2, d3]
    }

    pub fn dtype(&self) -> af_dtype {
        get!(af_get_type(self.0)).unwrap()
    }

    /// The column-major elements. `T` must be the array's dtype.
    #[track_caller]
    pub fn items<T: Item>(&self) -> Vec<T> {
        assert_eq!(self.dtype(), T::DTYPE, "the dtype");
        let mut items = vec![T::default(); self.dims().iter().product::<dim_t>() as usize];
        let outcome = call!(af_get_data_ptr(items.as_mut_ptr().cast(), self.0));
        assert_eq!(outcome, Ok(()), "{}", last_error());
        items
    }

    /// The column-major elements as bytes, whatever the dtype.
    pub fn bytes(&self) -> Vec<u8> {
        let len = self.dims().iter().product::<dim_t>() as usize;
        let mut bytes = vec![0; len * get!(af_get_size_of(self.dtype())).unwrap()];
        call!(af_get_data_ptr(bytes.as_mut_ptr().cast(), self.0)).unwrap();
        bytes
    }
}

impl Drop for Af {
    fn drop(&mut self) {
        assert_eq!(call!(af_release_array(self.0)), Ok(()));
    }
}

/// The cause of this thread's latest failure, or nothing.
pub fn last_error() -> String {
    let mut message = ptr::null_mut();
    // SAFETY: with no length asked for, the message is a terminated string from `malloc`.
    unsafe {
        af_get_last_error(&mut message, ptr::null_mut());
        let cause = CStr::from_ptr(message).to_string_lossy().into_owned();
        libc::free(message.cast());
        cause
    }
}
