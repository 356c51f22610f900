//! `af/util.h`: printing, files and versions.

use std::ffi::{CString, c_char};

use super::prelude::*;
use crate::{
    abi::{
        host,
        sparse::{AnyHeld, Sparse},
    },
    rules::{
        archive::{Reader, Record},
        text::describe,
    },
};

/// The release of ArrayFire whose interface this is.
pub(super) const VERSION: (c_int, c_int, c_int) = (3, 10, 0);

export! {
    fn af_print_array(input: AnyHeld) {
        let name = if input.entry().pattern.is_some() { "No Name Sparse Array" } else { "No Name Array" };
        printed(name, &input, 4, true).map(|text| host::print(&text))
    }

    fn af_print_array_gen(name: CString, input: AnyHeld, precision: c_int) {
        printed(&name.to_string_lossy(), &input, precision, true).map(|text| host::print(&text))
    }

    fn af_array_to_string(name: CString, input: AnyHeld, precision: c_int, transpose: bool) -> (text: *mut c_char) {
        host::c_string(&printed(&name.to_string_lossy(), &input, precision, transpose)?)
    }

    fn af_save_array(key: CString, input: Held, filename: CString, append: bool) -> (index: c_int) {
        let record = Record::new(key.as_bytes(), input.read())?;
        host::in_file(&filename, |path| if append { record.append(path) } else { record.save(path) })
    }

    fn af_read_array_index(filename: CString, index: c_uint) -> (out: Stored) {
        host::in_file(&filename, |path| Reader::open(path)?.read(index))
    }

    fn af_read_array_key(filename: CString, key: CString) -> (out: Stored) {
        host::in_file(&filename, |path| match Reader::open(path)?.find(key.as_bytes())? {
            Some(index) => Reader::open(path)?.read(index as u32),
            None => fail!(AF_ERR_INVALID_ARRAY, "no array has the key {key:?}"),
        })
    }

    fn af_read_array_key_check(filename: CString, key: CString) -> (index: c_int) {
        host::in_file(&filename, |path| Ok(Reader::open(path)?.find(key.as_bytes())?.unwrap_or(-1)))
    }

    fn af_get_version() -> (major: c_int, minor: c_int, patch: c_int) {
        Ok(VERSION)
    }

    fn af_get_size_of(dtype: DType) -> (bytes: usize) {
        Ok(dtype.size())
    }

    /// Messages name their cause, and never have a stack trace.
    fn af_set_enable_stacktrace(_is_enabled: c_int) {
        Ok(())
    }
}

/// The library's own name and version.
#[unsafe(no_mangle)]
pub extern "C" fn af_get_revision() -> *const c_char {
    concat!("arrayfuse-", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A sparse matrix is shown as its three arrays.
fn printed(name: &str, input: &AnyHeld, precision: c_int, by_rows: bool) -> Result<String> {
    let Some(Sparse { pattern, values }) = input.sparse() else {
        return describe(name, &input.read().array, precision, by_rows);
    };
    let mut text =
        format!("{name}\nStorage Format : {}\n{}\n", pattern.format.name(), pattern.dims);
    for (label, part) in
        [("Values", &values), ("RowIdx", &pattern.rows), ("ColIdx", &pattern.columns)]
    {
        text += &describe(&format!("{name}: {label}"), part, precision, by_rows)?;
    }
    Ok(text)
}
