//! `af/internal.h`, and the two functions of `af/array.h` that see an array as memory.

use std::ffi::c_void;

use arrayfuse::{MAX_LEN, raw, s};

use super::{memory::expose, prelude::*};
use crate::{
    abi::{
        blocks,
        param::{Param, read_list},
    },
    rules::windows::Arrangement,
};

/// Whose memory a pointer leads to.
pub enum Source {
    /// The device's.
    Device,
    /// The host's.
    Host,
}

impl Param for Source {
    type C = af_source;

    unsafe fn accept(code: af_source, (): ()) -> Result<Self> {
        match code {
            afDevice => Ok(Self::Device),
            afHost => Ok(Self::Host),
            _ => fail!(AF_ERR_ARG, "{code} is no af_source"),
        }
    }
}

export! {
    /// Only the elements from the start to the last that is shown need to exist.
    fn af_create_strided_array(
        data: *const c_void,
        offset: dim_t,
        ndims: c_uint,
        dims: *const dim_t,
        strides: *const dim_t,
        dtype: DType,
        source: Source,
    ) -> (out: Entry) {
        ensure!(offset >= 0, AF_ERR_ARG, "the offset {offset} is negative");
        // SAFETY: the caller vouches for `ndims` of each.
        let (dims, given) =
            unsafe { (Dims::accept(dims, ndims)?, read_list(strides, ndims.into(), RANK)?) };
        ensure!(
            given.first() == Some(&1) && given.iter().all(|&stride| stride > 0),
            AF_ERR_ARG,
            "the strides {given:?} must start with 1 and be positive"
        );
        if dims.elements() == 0 {
            return Ok(Entry::lazy(Array::zeros(dims.shape(), dtype)?));
        }
        let (mut strides, mut following, mut len) = ([0; RANK], 1, offset as u128 + 1);
        for dim in Dim::ALL {
            let stride = given.get(dim.0).map_or(following, |&stride| stride as isize);
            strides[dim.axis()] = stride;
            following = stride.saturating_mul(dims[dim] as isize);
            len += stride as u128 * (dims[dim] as u128 - 1);
        }
        ensure!(len <= MAX_LEN as u128, AF_ERR_SIZE, "the array spans {len} elements");
        // SAFETY: the caller vouches for the memory.
        let block = Stored::from_c(dtype, |dtype| unsafe {
            match source {
                Source::Device => blocks::take(data.cast_mut(), len as usize, dtype),
                Source::Host => blocks::copy_from_host(data, len as usize, dtype),
            }
        })?;
        let view = raw::strided(&block.array, dims.shape(), &strides, offset as usize)?;
        Ok(Entry::lazy(block.with(view)))
    }

    fn af_get_strides(input: Held) -> (s0: dim_t, s1: dim_t, s2: dim_t, s3: dim_t) {
        Ok(Arrangement::of(input.array()).strides.map(|stride| stride as dim_t).into())
    }

    fn af_get_offset(input: Held) -> (offset: dim_t) {
        Ok(Arrangement::of(input.array()).offset as dim_t)
    }

    fn af_get_raw_ptr(input: Held) -> (pointer: *mut c_void) {
        Ok(expose(input)?.as_ptr())
    }

    fn af_is_linear(input: Held) -> (answer: bool) {
        Ok(Arrangement::of(input.array()).is_linear(input.dims()))
    }

    /// A part that ArrayFire would leave in its parent's memory is never an owner. Any other window
    /// owns its block once nothing else uses that.
    fn af_is_owner(input: Held) -> (answer: bool) {
        let is_part = input.parents().is_some_and(|parents| parents[0].region.is_window());
        Ok(!is_part && (Arrangement::of_window(input.array()).is_none() || input.other_users() == 0))
    }

    /// For a lazy array, the bytes that it will take.
    fn af_get_allocated_bytes(input: Held) -> (bytes: usize) {
        Ok(Arrangement::of(input.array()).capacity * input.dtype().size())
    }

    fn af_get_data_ref_count(input: Held) -> (count: c_int) {
        let users = raw::Storage::of(input.array()).map_or(0, |_| input.other_users() + 1);
        Ok(users.try_into().unwrap_or(c_int::MAX))
    }

    /// Fewer bytes than the array has replace its first elements.
    fn af_write_array(target: Held, data: *const c_void, bytes: usize, source: Source) {
        let (dims, dtype) = (target.dims(), target.dtype());
        let len = bytes / dtype.size();
        ensure!(
            len <= dims.elements() && bytes.is_multiple_of(dtype.size()),
            AF_ERR_SIZE,
            "{bytes} bytes are not whole elements that fit {dims} of {}",
            dtypes::name(dtype)
        );
        if len == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for that many bytes.
        let copy = |dtype| unsafe {
            match source {
                Source::Device => blocks::copy(data, len, dtype),
                Source::Host => blocks::copy_from_host(data, len, dtype),
            }
        };
        let mut value = target.array().device().scope(|| Stored::from_c(dtype, copy))?;
        if len < dims.elements() {
            value = target.value()?.zip(value, |old, start| {
                let mut column = old.flatten();
                column.assign(s![..len], start)?;
                Ok(column)
            })?;
        }
        target.overwrite(value.map(|column| column.with_dims(dims))?)
    }
}
