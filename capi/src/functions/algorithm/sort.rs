//! Sorting: values alone, with their indices, or by keys.

use crate::{
    abi::failure::Failure,
    functions::prelude::*,
    rules::order::{UNSORTABLE, ranking, sorted},
};

export! {
    fn af_sort(input: Array, dim: c_uint, ascending: bool) -> (out: Array) {
        if input.is_empty() {
            return Ok(input);
        }
        dtypes::refuse(&input, UNSORTABLE)?;
        sorted(&input, sorting_dim(dim)?, ascending)
    }

    fn af_sort_index(input: Array, dim: c_uint, ascending: bool) -> (out: Array, indices: Array) {
        if input.is_empty() {
            return Ok((empty(input.dtype())?, empty(input.dtype())?));
        }
        dtypes::refuse(&input, UNSORTABLE)?;
        let dim = Dim::new(dim)?;
        let order = ranking(&input, dim, ascending)?;
        Ok((input.take_along_axis(&order, dim.axis())?, order.cast(DType::U32)))
    }

    fn af_sort_by_key(keys: Array, values: Array, dim: c_uint, ascending: bool) -> (keys_out: Array, values_out: Array) {
        let (key_dims, dims) = (keys.dims(), values.dims());
        ensure!(key_dims == dims, AF_ERR_SIZE, "the keys are {key_dims}, but the values {dims}");
        if keys.is_empty() {
            return Ok((empty(keys.dtype())?, empty(keys.dtype())?));
        }
        ensure!(!keys.dtype().is_complex(), AF_ERR_DIFF_TYPE, "the keys must be real");
        dtypes::refuse(&keys, UNSORTABLE)?;
        dtypes::refuse(&values, &[DType::F16])?;
        let dim = sorting_dim(dim)?;
        let order = ranking(&keys, dim, ascending)?;
        Ok((keys.take_along_axis(&order, dim.axis())?, values.take_along_axis(&order, dim.axis())?))
    }
}

/// ArrayFire has a code of its own for this fault, in two of the three sorts.
fn sorting_dim(dim: c_uint) -> Result<Dim> {
    Dim::new(dim).map_err(|failure| Failure { code: AF_ERR_NOT_SUPPORTED, ..failure })
}
