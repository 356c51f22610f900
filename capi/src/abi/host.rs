//! Host memory that is handed to C, and that C gives back through `af_free_host`.

use std::ffi::c_char;

use super::{
    enums::AF_ERR_NO_MEM,
    failure::{Result, ensure},
};

/// `bytes` from C's own allocator, as ArrayFire's are, so that no size is needed to free them.
pub fn allocate(bytes: usize) -> Result<*mut libc::c_void> {
    // SAFETY: `malloc` takes any size.
    let pointer = unsafe { libc::malloc(bytes.max(1)) };
    ensure!(!pointer.is_null(), AF_ERR_NO_MEM, "could not allocate {bytes} bytes on the host");
    Ok(pointer)
}

/// A terminated copy of `text` in memory from [`allocate`].
pub fn c_string(text: &str) -> Result<*mut c_char> {
    let pointer = allocate(text.len() + 1)?.cast::<u8>();
    // SAFETY: the allocation is new, and one byte longer than the text.
    unsafe {
        pointer.copy_from_nonoverlapping(text.as_ptr(), text.len());
        pointer.add(text.len()).write(0);
    }
    Ok(pointer.cast())
}
