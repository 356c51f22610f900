//! Results, and how they are written through C's pointers.

use std::ffi::{c_char, c_void};

use arrayfuse::Array;

use super::{
    entry::Entry,
    enums::AF_ERR_ARG,
    failure::{Result, ensure},
    pending,
    stored::Stored,
    types::{af_array, af_index_t},
};

pub trait Output {
    /// What the pointer points to.
    type C;

    /// Whether a null pointer is a way to decline the result.
    const IS_OPTIONAL: bool = false;

    fn into_c(self) -> Self::C;
}

macro_rules! as_they_are {
    ($($ty:ty),*) => {$(
        impl Output for $ty {
            type C = Self;

            fn into_c(self) -> Self {
                self
            }
        }
    )*};
}

as_they_are!(bool, i32, u32, i64, u64, usize, f64, *mut c_void, *mut c_char, *mut af_index_t);

impl Output for Entry {
    type C = af_array;

    fn into_c(self) -> af_array {
        assert_eq!(self.stored.array.ndim(), 4, "an array behind a handle has rank 4");
        pending::insert(self)
    }
}

/// A plain array is one that ArrayFire computes at once. Other results are an [`Entry::lazy`].
impl Output for Array {
    type C = af_array;

    fn into_c(self) -> af_array {
        Entry::eager(self).into_c()
    }
}

impl Output for Stored {
    type C = af_array;

    fn into_c(self) -> af_array {
        Entry::eager(self).into_c()
    }
}

/// A result that the caller may decline.
pub struct Optional<T>(pub T);

impl<T: Output> Output for Optional<T> {
    type C = T::C;
    const IS_OPTIONAL: bool = true;

    fn into_c(self) -> T::C {
        self.0.into_c()
    }
}

pub fn check_place<T: Output>(place: *mut T::C, name: &str) -> Result<()> {
    ensure!(T::IS_OPTIONAL || !place.is_null(), AF_ERR_ARG, "{name}: the pointer is null");
    Ok(())
}

/// All the results of one call.
pub trait Outputs {
    type Places;

    /// # Safety
    /// Each place must be null or writable.
    unsafe fn deliver(self, places: Self::Places);
}

macro_rules! tuples {
    ($(($($index:tt $ty:ident),*))*) => {$(
        impl<$($ty: Output),*> Outputs for ($($ty,)*) {
            type Places = ($(*mut $ty::C,)*);

            #[allow(unused_variables, reason = "the empty tuple has no places")]
            unsafe fn deliver(self, places: Self::Places) {
                $(if !places.$index.is_null() {
                    // SAFETY: the caller vouches for a place that is not null.
                    unsafe { places.$index.write_unaligned(self.$index.into_c()) };
                })*
            }
        }
    )*};
}

tuples!(() (0 A) (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));
