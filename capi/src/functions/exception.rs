//! `af/exception.h`: the causes of failures.

use std::{ffi::c_char, ptr};

use super::prelude::*;
use crate::abi::{failure::take_latest, host};

/// With its terminator, a cause fits the 1024 bytes that ArrayFire's clients may copy it to.
const MAX_CAUSE_BYTES: usize = 1023;

/// Hands over the cause of this thread's latest failure, and forgets it.
///
/// # Safety
/// Each pointer must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn af_get_last_error(message: *mut *mut c_char, len: *mut dim_t) {
    if message.is_null() {
        return;
    }
    // A caller that asks for no length cannot tell that there is nothing, so it gets an empty string.
    let cause = take_latest().or(len.is_null().then(String::new));
    let copy = cause.and_then(|cause| {
        let kept = &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)];
        Some((host::c_string(kept).ok()?, kept.len()))
    });
    let (text, bytes) = copy.unwrap_or((ptr::null_mut(), 0));
    // SAFETY: the caller vouches for pointers that are not null.
    unsafe {
        message.write(text);
        if !len.is_null() {
            len.write(bytes as dim_t);
        }
    }
}

/// What an error code means.
#[unsafe(no_mangle)]
pub extern "C" fn af_err_to_string(code: af_err) -> *const c_char {
    let meaning = match code {
        AF_SUCCESS => c"Success",
        AF_ERR_NO_MEM => c"Device out of memory",
        AF_ERR_DRIVER => c"Driver not available or incompatible",
        AF_ERR_RUNTIME => c"Runtime error",
        AF_ERR_INVALID_ARRAY => c"Invalid array",
        AF_ERR_ARG => c"Invalid input argument",
        AF_ERR_SIZE => c"Invalid input size",
        AF_ERR_TYPE => c"Function does not support this data type",
        AF_ERR_DIFF_TYPE => c"Input types are not the same",
        AF_ERR_BATCH => c"Invalid batch configuration",
        AF_ERR_DEVICE => c"Input does not belong to the current device",
        AF_ERR_NOT_SUPPORTED => c"Function not supported",
        AF_ERR_NOT_CONFIGURED => c"Function not configured to build",
        AF_ERR_NONFREE => c"Function needs a non-free build",
        AF_ERR_NO_DBL => c"Double precision not supported for this device",
        AF_ERR_NO_GFX => c"Graphics are not available",
        AF_ERR_NO_HALF => c"Half precision not supported for this device",
        AF_ERR_LOAD_LIB => c"Failed to load dynamic library",
        AF_ERR_LOAD_SYM => c"Failed to load symbol",
        AF_ERR_ARR_BKND_MISMATCH => c"The array does not belong to the current backend",
        AF_ERR_INTERNAL => c"Internal error",
        _ => c"Unknown error",
    };
    meaning.as_ptr()
}
