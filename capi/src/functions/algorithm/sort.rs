//! Sorting: values alone, with their indices, or by keys.

use crate::{
    abi::failure::Failure,
    functions::prelude::*,
    rules::order::{UNSORTABLE, ranking, sorted},
};

export! {
    fn af_sort(input: Stored, dim: c_uint, ascending: bool) -> (out: Stored) {
        if input.array.is_empty() {
            return Ok(input);
        }
        dtypes::refuse(&input.array, UNSORTABLE)?;
        input.map(|input| sorted(&input, sorting_dim(dim)?, ascending))
    }

    fn af_sort_index(input: Stored, dim: c_uint, ascending: bool) -> (out: Stored, indices: Array) {
        if input.array.is_empty() {
            return Ok((empty(input.dtype())?.into(), empty(input.dtype())?));
        }
        dtypes::refuse(&input.array, UNSORTABLE)?;
        let dim = Dim::new(dim)?;
        let order = ranking(&input.array, dim, ascending)?;
        Ok((reordered(input, &order, dim)?, order.cast(DType::U32)))
    }

    fn af_sort_by_key(
        keys: Stored,
        values: Stored,
        dim: c_uint,
        ascending: bool,
    ) -> (keys_out: Stored, values_out: Stored) {
        let (key_dims, dims) = (keys.array.dims(), values.array.dims());
        ensure!(key_dims == dims, AF_ERR_SIZE, "the keys are {key_dims}, but the values {dims}");
        if keys.array.is_empty() {
            return Ok((empty(keys.dtype())?.into(), empty(keys.dtype())?.into()));
        }
        ensure!(!keys.dtype().is_complex(), AF_ERR_DIFF_TYPE, "the keys must be real");
        dtypes::refuse(&keys.array, UNSORTABLE)?;
        dtypes::refuse(&values.array, &[DType::F16])?;
        let dim = sorting_dim(dim)?;
        let order = ranking(&keys.array, dim, ascending)?;
        Ok((reordered(keys, &order, dim)?, reordered(values, &order, dim)?))
    }
}

fn reordered(input: Stored, order: &Array, dim: Dim) -> Result<Stored> {
    input.map(|input| Ok(input.take_along_axis(order, dim.axis())?))
}

/// ArrayFire has a code of its own for this fault, in two of the three sorts.
fn sorting_dim(dim: c_uint) -> Result<Dim> {
    Dim::new(dim).map_err(|failure| Failure { code: AF_ERR_NOT_SUPPORTED, ..failure })
}
