//! Parameters: from what C passes to checked values.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_uint},
    ptr::NonNull,
};

use arrayfuse::Array;

use super::{
    dims::{Dim, Dims, RANK},
    enums::{AF_ERR_ARG, AF_ERR_SIZE},
    failure::{Failure, Result},
    held::Held,
    output::Output,
    stored::Stored,
    types::{af_array, dim_t},
};

/// A value that is made from a C argument and, for a list, the `Count` that C passes before it.
pub trait Param<Count = ()>: Sized {
    type C;

    /// # Safety
    /// A pointer must be null, or valid as the C header describes.
    unsafe fn accept(argument: Self::C, count: Count) -> Result<Self>;
}

macro_rules! as_they_are {
    ($($ty:ty $(where $generic:ident)?),*) => {$(
        impl$(<$generic>)? Param for $ty {
            type C = Self;

            unsafe fn accept(argument: Self, (): ()) -> Result<Self> {
                Ok(argument)
            }
        }
    )*};
}

as_they_are!(bool, i32, u32, i64, u64, usize, f32, f64, *const T where T, *mut T where T);

impl Param for Dim {
    type C = c_int;

    unsafe fn accept(dim: c_int, (): ()) -> Result<Self> {
        Self::new(dim)
    }
}

/// Any lengths, 0 included.
impl Param<c_uint> for Dims {
    type C = *const dim_t;

    unsafe fn accept(lengths: *const dim_t, ndims: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `ndims` lengths.
        Self::checked(&unsafe { read_list(lengths, ndims.into(), RANK) }?)
    }
}

/// The dims of an array that is to be filled. It can be empty only by having no dims at all.
#[derive(Clone, Copy)]
pub struct FillDims(pub Dims);

impl Param<c_uint> for FillDims {
    type C = *const dim_t;

    unsafe fn accept(lengths: *const dim_t, ndims: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `ndims` lengths.
        let dims = unsafe { Dims::accept(lengths, ndims) }?;
        match ndims == 0 || dims.elements() > 0 {
            true => Ok(Self(dims)),
            false => Err(Failure::new(AF_ERR_SIZE, format!("{dims} has a length of 0"))),
        }
    }
}

/// An operand, on the current device.
impl Param for Array {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        Held::new(handle)?.operand()
    }
}

/// Elements that are only to be moved, on the current device.
impl Param for Stored {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        Held::new(handle)?.local()
    }
}

impl Param for Held {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        Self::new(handle)
    }
}

/// A handle that may be null.
impl Param for Option<Array> {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        (!handle.is_null()).then(|| Held::new(handle)?.operand()).transpose()
    }
}

impl Param<c_uint> for Vec<Stored> {
    type C = *const af_array;

    unsafe fn accept(handles: *const af_array, count: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `count` handles.
        let handles = unsafe { read_list(handles, count.into(), usize::MAX) }?;
        handles.into_iter().map(|handle| Held::new(handle)?.local()).collect()
    }
}

/// The place of a result whose old content matters: it may be a handle to reuse.
pub struct InOut(NonNull<af_array>);

impl InOut {
    pub fn handle(&self) -> af_array {
        // SAFETY: the caller vouched for the place, and this value does not outlive the call.
        unsafe { self.0.read_unaligned() }
    }

    /// The array that the place holds, unless it is null. `name` is the parameter's.
    pub fn held(&self, name: &'static str) -> Result<Option<Held>> {
        let handle = Some(self.handle()).filter(|handle| !handle.is_null());
        handle.map(Held::new).transpose().map_err(|failure| failure.about(name))
    }

    /// Writes a new handle.
    pub fn set(self, array: Stored) {
        // SAFETY: as above.
        unsafe { self.0.write_unaligned(array.into_c()) }
    }
}

impl Param for InOut {
    type C = *mut af_array;

    unsafe fn accept(place: *mut af_array, (): ()) -> Result<Self> {
        non_null(place).map(Self)
    }
}

/// A pointer that the function writes through itself.
impl<T> Param for NonNull<T> {
    type C = *mut T;

    unsafe fn accept(pointer: *mut T, (): ()) -> Result<Self> {
        non_null(pointer)
    }
}

impl Param for CString {
    type C = *const c_char;

    unsafe fn accept(pointer: *const c_char, (): ()) -> Result<Self> {
        // SAFETY: the caller vouches that a pointer that is not null leads to a terminated string.
        Ok(unsafe { CStr::from_ptr(non_null(pointer)?.as_ptr()) }.to_owned())
    }
}

pub fn non_null<T>(pointer: *const T) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| Failure::new(AF_ERR_ARG, "the pointer is null"))
}

/// Copies a list of at most `limit` items. The pointer of an empty one is not looked at.
///
/// # Safety
/// `pointer` must be null or lead to `count` items.
pub unsafe fn read_list<T>(pointer: *const T, count: i64, limit: usize) -> Result<Vec<T>> {
    let count = usize::try_from(count).ok().filter(|&count| count <= limit).ok_or_else(|| {
        Failure::new(AF_ERR_ARG, format!("the count {count} is not between 0 and {limit}"))
    })?;
    // SAFETY: the caller vouches for `count` items.
    (0..count).map(|item| Ok(unsafe { non_null(pointer)?.add(item).read_unaligned() })).collect()
}
