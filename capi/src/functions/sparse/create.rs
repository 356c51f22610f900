//! Sparse matrices from their parts. The indices are not looked at until they are used.

use std::ffi::c_void;

use crate::{
    abi::{
        blocks,
        param::non_null,
        sparse::{Format, Pattern, Sparse},
    },
    functions::{internal::Source, prelude::*},
    rules::windows::Arrangement,
};

export! {
    fn af_create_sparse_array(
        height: dim_t,
        width: dim_t,
        values: Array,
        rows: Array,
        columns: Array,
        format: Format,
    ) -> (out: Entry) {
        require_floating(values.dtype())?;
        require_linear(&values, "values")?;
        for (indices, name) in [(&rows, "rows"), (&columns, "columns")] {
            dtypes::require_same(indices.dtype(), DType::I32, AF_ERR_ARG)
                .map_err(|failure| failure.about(name))?;
            require_linear(indices, name)?;
        }
        let dims = checked_dims(height, width)?;
        let (needed, given) = (format.index_counts(dims, values.len()), [rows.len(), columns.len()]);
        ensure!(needed == given, AF_ERR_SIZE, "the rows and columns need {needed:?} indices, not {given:?}");
        dtypes::refuse(&values, &[DType::F16])?;
        Ok(Sparse::new(Pattern::new(dims, format, rows, columns), values).into_lazy())
    }

    fn af_create_sparse_array_from_ptr(
        height: dim_t,
        width: dim_t,
        count: dim_t,
        values: *const c_void,
        rows: *const c_int,
        columns: *const c_int,
        dtype: af_dtype,
        format: Format,
        source: Source,
    ) -> (out: Entry) {
        let dtype = dtypes::from_code(dtype).ok().filter(|&it| dtypes::is_inexact(it) && it != DType::F16);
        let Some(dtype) = dtype else { fail!(AF_ERR_DIFF_TYPE, "the dtype must be f32, f64, c32 or c64") };
        let (dims, count) = (checked_dims(height, width)?, checked_length(count)?);
        if count > 0 {
            for (pointer, name) in [(values, "values"), (rows.cast(), "rows"), (columns.cast(), "columns")] {
                non_null(pointer).map_err(|failure| failure.about(name))?;
            }
        }
        // Memory that is given as both lists of indices must be taken over only once.
        let is_shared = rows == columns;
        let part = |pointer: *const c_void, len, dtype, is_shared| {
            // SAFETY: the caller vouches for the memory of each part.
            unsafe {
                match source {
                    _ if count == 0 => Array::zeros([len], dtype)?,
                    Source::Host => blocks::copy_from_host(pointer, len, dtype)?,
                    Source::Device if is_shared => blocks::copy(pointer, len, dtype)?,
                    Source::Device => blocks::take(pointer.cast_mut(), len, dtype)?,
                }
            }
            .as_column()
        };
        let [row_count, column_count] = format.index_counts(dims, count);
        let rows = part(rows.cast(), row_count, DType::I32, is_shared)?;
        let columns = part(columns.cast(), column_count, DType::I32, false)?;
        let values = part(values, count, dtype, false)?;
        Ok(Sparse::new(Pattern::new(dims, format, rows, columns), values).into_lazy())
    }
}

pub(super) fn require_floating(dtype: DType) -> Result<()> {
    let name = dtypes::name(dtype);
    ensure!(dtypes::is_inexact(dtype), AF_ERR_DIFF_TYPE, "{name} is not a floating dtype");
    Ok(())
}

fn require_linear(part: &Array, name: &str) -> Result<()> {
    let is_linear = Arrangement::of(part).is_linear(part.dims());
    ensure!(is_linear, AF_ERR_SIZE, "{name}: the array has gaps; copy it first");
    Ok(())
}

pub(super) fn checked_dims(height: dim_t, width: dim_t) -> Result<Dims> {
    Ok(Dims([checked_length(height)?, checked_length(width)?, 1, 1]))
}

/// A number of rows, columns or entries, which `s32` indices must be able to reach.
pub(super) fn checked_length(len: dim_t) -> Result<usize> {
    let most = dim_t::from(i32::MAX);
    ensure!((0..=most).contains(&len), AF_ERR_SIZE, "the length {len} is not between 0 and {most}");
    Ok(len as usize)
}
