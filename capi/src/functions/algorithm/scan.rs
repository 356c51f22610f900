//! Running folds, and the positions of elements that are not zero.

use crate::{
    functions::prelude::*,
    rules::{
        folds::{Fold, total_dtype},
        runs::{line_starts, run_starts, scan_runs},
    },
};

export! {
    fn af_accum(input: Array, dim: Dim) -> (out: Array) {
        scan(input, None, dim, AF_BINARY_ADD, true)
    }

    fn af_scan(input: Array, dim: Dim, op: af_binary_op, inclusive: bool) -> (out: Array) {
        scan(input, None, dim, op, inclusive)
    }

    fn af_scan_by_key(keys: Array, input: Array, dim: Dim, op: af_binary_op, inclusive: bool) -> (out: Array) {
        scan(input, Some(&keys), dim, op, inclusive)
    }

    fn af_where(input: Array) -> (indices: Array) {
        if input.is_empty() {
            return empty(DType::U32);
        }
        dtypes::refuse(&input, &[DType::F16])?;
        input.nonzero()?.cast(DType::U32).as_column()
    }
}

fn scan(
    input: Array,
    keys: Option<&Array>,
    dim: Dim,
    op: af_binary_op,
    inclusive: bool,
) -> Result<Array> {
    let dims = input.dims();
    if dim.0 >= dims.ndims() {
        return Ok(input);
    }
    let key_dims = keys.map_or(dims, Array::dims);
    ensure!(key_dims == dims, AF_ERR_ARG, "the keys are {key_dims}, but the values {dims}");
    dtypes::refuse(&input, &[DType::F16])?;
    let fold = match op {
        AF_BINARY_ADD => Fold::Sum,
        AF_BINARY_MUL => Fold::Product,
        AF_BINARY_MIN => Fold::Min,
        AF_BINARY_MAX => Fold::Max,
        _ => fail!(AF_ERR_ARG, "{op} is no af_binary_op"),
    };
    let starts = match keys {
        None => line_starts(&input, dim)?,
        Some(keys) => {
            dtypes::allow(keys, &[DType::I32, DType::U32, DType::I64, DType::U64])
                .map_err(|failure| failure.about("keys"))?;
            run_starts(keys, dim)?
        }
    };

    let (dtype, axis) = (total_dtype(input.dtype()), dim.axis());
    let terms = fold.terms(&input.cast(dtype));
    let running = match (fold, keys) {
        (Fold::Sum, None) => terms.cumsum(axis)?.cast(dtype),
        (Fold::Product, None) => terms.cumprod(axis)?.cast(dtype),
        (Fold::Min, None) if !dtype.is_complex() => terms.cummin(axis)?,
        (Fold::Max, None) if !dtype.is_complex() => terms.cummax(axis)?,
        _ => scan_runs(fold, &terms, &starts, dim)?,
    };
    Ok(if inclusive {
        running
    } else {
        starts.select(fold.identity(dtype), running.roll(1, axis)?)
    })
}
