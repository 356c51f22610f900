//! What is shared with C's own library: its allocator, its standard output and its file names.

use std::{
    ffi::{CStr, OsStr, c_char},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    ptr::NonNull,
};

use arrayfuse::Device;

use super::{
    enums::AF_ERR_NO_MEM,
    failure::{Failure, Result},
};

/// `bytes` from C's own allocator, as ArrayFire's are, so that no size is needed to free them.
pub fn allocate(bytes: usize) -> Result<*mut libc::c_void> {
    // SAFETY: `malloc` takes any size.
    let malloc = || NonNull::new(unsafe { libc::malloc(bytes.max(1)) });
    Ok(allocate_retrying(bytes, malloc)?.as_ptr())
}

/// Makes an attempt to get `bytes` of the host's memory, and another with the CPU's cache emptied.
pub fn allocate_retrying<T>(bytes: usize, mut attempt: impl FnMut() -> Option<T>) -> Result<T> {
    let outcome = attempt().or_else(|| {
        Device::cpu().release_cached();
        attempt()
    });
    outcome.ok_or_else(|| {
        Failure::new(AF_ERR_NO_MEM, format!("could not allocate {bytes} bytes on the host"))
    })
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

/// Writes to C's standard output, and so in order with the program's own `printf`.
pub fn print(text: &str) {
    unsafe extern "C" {
        #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: C keeps `stdout` valid, and locks it for each call.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

pub fn path(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}

/// Names the file in a failure.
pub fn in_file<T>(filename: &CStr, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let path = path(filename);
    work(&path).map_err(|failure| failure.about(&path.display().to_string()))
}
