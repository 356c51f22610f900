//! The least and greatest values, with their indices.

use crate::{
    abi::output::Optional,
    functions::prelude::*,
    rules::folds::{Fold, read_parts},
};

macro_rules! extremes {
    ($($fold:ident: $along:ident, $all:ident;)*) => {export! {$(
        fn $along(input: Array, dim: Dim) -> (values: Array, indices: Array) {
            along(&input, dim, || Fold::$fold.locate(&input, dim))
        }

        fn $all(input: Array) -> (real: f64, imag: Optional<f64>, index: c_uint) {
            let column = input.as_column()?;
            let (value, index) = along(&column, Dim(0), || Fold::$fold.locate(&column, Dim(0)))?;
            arrayfuse::eval(&[&value, &index])?;
            let (real, imag) = read_parts(&value)?;
            Ok((real, imag, index.item()?))
        }
    )*}};
}

extremes! {
    Min: af_imin, af_imin_all;
    Max: af_imax, af_imax_all;
}

export! {
    fn af_max_ragged(input: Array, lengths: Array, dim: Dim) -> (values: Array, indices: Array) {
        along(&input, dim, || {
            let wanted = input.dims().with(dim, 1);
            ensure!(lengths.dims() == wanted, AF_ERR_ARG, "lengths is {}, not {wanted}", lengths.dims());
            dtypes::allow(&lengths, &[DType::U32]).map_err(|failure| failure.about("lengths"))?;
            // The first element counts even where the length is 0.
            let counts = positions(dim, input.dims()[dim], DType::U32)?.less(lengths.maximum(1));
            Fold::Max.locate(&counts.select(&input, Fold::Max.identity(input.dtype())), dim)
        })
    }
}

/// The result of `search`, if there is anything to search along `dim`.
fn along(
    input: &Array,
    dim: Dim,
    search: impl FnOnce() -> Result<(Array, Array)>,
) -> Result<(Array, Array)> {
    ensure!(!input.is_empty(), AF_ERR_ARG, "the array is empty");
    if dim.0 >= input.dims().ndims() {
        return Ok((input.clone(), Array::zeros(input.shape(), DType::U32)?));
    }
    search()
}
