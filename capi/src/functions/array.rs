//! `af/array.h`: making, keeping, evaluating, inspecting and reading arrays.

use std::{cell::Cell, ffi::c_void, ptr::NonNull, slice};

use arrayfuse::raw;

use super::prelude::*;
use crate::{
    abi::{
        loans,
        param::{Param, non_null, read_list},
        pending,
        sparse::AnyHeld,
    },
    rules::windows::Arrangement,
};

thread_local! {
    /// Only reported back: laziness is bounded whatever it says.
    static MANUAL_EVAL: Cell<bool> = const { Cell::new(false) };
}

/// Arrays to evaluate together.
pub struct Batch(Vec<Array>);

impl Param<c_int> for Batch {
    type C = *mut af_array;

    unsafe fn accept(handles: *mut af_array, count: c_int) -> Result<Self> {
        // SAFETY: the caller vouches for `count` handles.
        let handles = unsafe { read_list(handles, count.into(), c_int::MAX as usize) }?;
        handles
            .into_iter()
            .map(|handle| Ok(Held::new(handle)?.array().clone()))
            .collect::<Result<_>>()
            .map(Self)
    }
}

export! {
    fn af_create_array(data: *const c_void, dims[ndims: c_uint]: Dims, dtype: DType) -> (out: Entry) {
        let bytes = match dims.elements() * dtype.size() {
            0 => &[],
            // SAFETY: the caller vouches for that many elements.
            size => unsafe { slice::from_raw_parts(non_null(data)?.as_ptr().cast(), size) },
        };
        Stored::from_c(dtype, |dtype| Ok(raw::from_bytes(bytes, dims.shape(), dtype)?))
            .map(Entry::lazy)
    }

    fn af_create_handle(dims[ndims: c_uint]: Dims, dtype: DType) -> (out: Entry) {
        Ok(Entry::lazy(Array::zeros(dims.shape(), dtype)?))
    }

    /// Arrays are values, so only a window needs memory of its own before either side is written to.
    /// A sparse matrix is copied at once.
    fn af_copy_array(input: AnyHeld) -> (out: Entry) {
        if let Some(sparse) = input.sparse() {
            return Ok(sparse.copied(loans::snapshot)?.into_lazy());
        }
        match Arrangement::of_window(input.array()) {
            Some(_) => input.read().clone().map(|window| loans::snapshot(&window)),
            None => input.value(),
        }
        .map(Entry::eager)
    }

    fn af_retain_array(input: AnyHeld) -> (out: Entry) {
        input.retained()
    }

    fn af_release_array(handle: af_array) {
        if handle.is_null() { Ok(()) } else { pending::remove(handle) }
    }

    fn af_get_data_ptr(data: *mut c_void, input: Held) {
        // SAFETY: the caller vouches for room for every element.
        unsafe { read_into(data, &input.read().array) }
    }

    fn af_get_scalar(value: NonNull<c_void>, input: Held) {
        ensure!(!input.array().is_empty(), AF_ERR_SIZE, "the array is empty");
        // SAFETY: the caller vouches for room for one element.
        unsafe { read_into(value.as_ptr(), &input.read().array.slice(arrayfuse::s![0, 0, 0, 0])?) }
    }

    fn af_eval(input: AnyHeld) {
        if let Some(pattern) = &input.entry().pattern {
            arrayfuse::eval(&[&pattern.rows, &pattern.columns])?;
        }
        Ok(input.array().eval()?)
    }

    fn af_eval_multiple(arrays[count: c_int]: Batch) {
        Ok(arrayfuse::eval(&arrays.0)?)
    }

    fn af_set_manual_eval_flag(flag: bool) {
        MANUAL_EVAL.set(flag);
        Ok(())
    }

    fn af_get_manual_eval_flag() -> (flag: bool) {
        Ok(MANUAL_EVAL.get())
    }

    fn af_get_elements(input: AnyHeld) -> (elements: dim_t) {
        Ok(input.dims().elements() as dim_t)
    }

    fn af_get_type(input: AnyHeld) -> (dtype: DType) {
        Ok(input.dtype())
    }

    fn af_get_dims(input: AnyHeld) -> (d0: dim_t, d1: dim_t, d2: dim_t, d3: dim_t) {
        Ok(input.dims().0.map(|len| len as dim_t).into())
    }

    fn af_get_numdims(input: AnyHeld) -> (ndims: c_uint) {
        Ok(input.dims().ndims() as c_uint)
    }

    fn af_is_sparse(input: AnyHeld) -> (answer: bool) {
        Ok(input.entry().pattern.is_some())
    }
}

macro_rules! predicates {
    ($($name:ident: |$dims:pat_param, $dtype:pat_param| $test:expr;)*) => {export! {$(
        fn $name(input: AnyHeld) -> (answer: bool) {
            let ($dims, $dtype) = (input.dims(), input.dtype());
            Ok($test)
        }
    )*}};
}

predicates! {
    af_is_empty: |dims, _| dims.elements() == 0;
    af_is_scalar: |dims, _| dims.elements() == 1;
    af_is_row: |dims, _| dims.is_vector() && dims.0[1] > 1;
    af_is_column: |dims, _| dims.is_vector() && dims.0[0] > 1;
    af_is_vector: |dims, _| dims.is_vector();
    af_is_complex: |_, dtype| dtype.is_complex();
    af_is_real: |_, dtype| !dtype.is_complex();
    af_is_double: |_, dtype| matches!(dtype, DType::F64 | DType::C64);
    af_is_single: |_, dtype| matches!(dtype, DType::F32 | DType::C32);
    af_is_half: |_, dtype| dtype == DType::F16;
    af_is_realfloating: |_, dtype| dtype.is_float();
    af_is_floating: |_, dtype| dtypes::is_inexact(dtype);
    af_is_integer: |_, dtype| dtype.is_integer();
    af_is_bool: |_, dtype| dtype == DType::Bool;
}

/// # Safety
/// `data` must be null or have room for the array's elements.
unsafe fn read_into(data: *mut c_void, array: &Array) -> Result<()> {
    if array.is_empty() {
        return Ok(());
    }
    let size = array.len() * array.dtype().size();
    // SAFETY: the caller vouches for the room.
    let bytes = unsafe { slice::from_raw_parts_mut(non_null(data)?.as_ptr().cast(), size) };
    Ok(raw::read_bytes(array, bytes)?)
}
