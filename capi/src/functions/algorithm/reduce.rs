//! Each fold in its four forms: along a dim, to a number, to an array of one element, and by key.

use crate::{
    abi::output::Optional,
    functions::prelude::*,
    rules::{
        folds::{Fold, Over, read_parts, replace_nan},
        runs::{reduce_runs, run_starts},
    },
};

/// A row may name a last parameter, whose value takes the place of each NaN.
macro_rules! reductions {
    ($($fold:ident $(($nan:ident))?: $along:ident, $all:ident, $all_array:ident, $by_key:ident;)*) => {export! {$(
        fn $along(input: Array, dim: Dim $(, $nan: f64)?) -> (out: Array) {
            if dim.0 >= input.dims().ndims() {
                return Ok(input);
            }
            $(let input = replace_nan(&input, $nan);)?
            Fold::$fold.reduce(&input, Over::Dim(dim))
        }

        fn $all(input: Array $(, $nan: f64)?) -> (real: f64, imag: Optional<f64>) {
            $(let input = replace_nan(&input, $nan);)?
            read_parts(&reduce_all(Fold::$fold, &input)?)
        }

        fn $all_array(input: Array $(, $nan: f64)?) -> (out: Array) {
            $(let input = replace_nan(&input, $nan);)?
            reduce_all(Fold::$fold, &input)
        }

        fn $by_key(keys: Array, values: Array, dim: Dim $(, $nan: f64)?) -> (keys_out: Array, values_out: Array) {
            $(let values = replace_nan(&values, $nan);)?
            reduce_by_key(Fold::$fold, &keys, &values, dim)
        }
    )*}};
}

reductions! {
    Sum: af_sum, af_sum_all, af_sum_all_array, af_sum_by_key;
    Sum(nan_value): af_sum_nan, af_sum_nan_all, af_sum_nan_all_array, af_sum_by_key_nan;
    Product: af_product, af_product_all, af_product_all_array, af_product_by_key;
    Product(nan_value): af_product_nan, af_product_nan_all, af_product_nan_all_array, af_product_by_key_nan;
    Min: af_min, af_min_all, af_min_all_array, af_min_by_key;
    Max: af_max, af_max_all, af_max_all_array, af_max_by_key;
    All: af_all_true, af_all_true_all, af_all_true_all_array, af_all_true_by_key;
    Any: af_any_true, af_any_true_all, af_any_true_all_array, af_any_true_by_key;
    Count: af_count, af_count_all, af_count_all_array, af_count_by_key;
}

fn reduce_all(fold: Fold, input: &Array) -> Result<Array> {
    ensure!(!(fold.chooses() && input.is_empty()), AF_ERR_ARG, "the array is empty");
    fold.reduce(input, Over::Everything)
}

/// One key and one result for each run of equal keys.
fn reduce_by_key(fold: Fold, keys: &Array, values: &Array, dim: Dim) -> Result<(Array, Array)> {
    let len = values.dims()[dim];
    ensure!(
        keys.dims().is_vector() && keys.dims() == Dims::column(len),
        AF_ERR_ARG,
        "the keys are {}, but must be a column of more than one, as long as dim {} of {}",
        keys.dims(),
        dim.0,
        values.dims()
    );
    dtypes::allow(keys, &[DType::I32, DType::U32]).map_err(|failure| failure.about("keys"))?;
    let starts = run_starts(&keys.with_dims(Dims::SCALAR.with(dim, len))?, dim)?;
    let ends = starts.roll(-1, dim.axis())?.nonzero()?;
    let folded = reduce_runs(fold, &fold.terms(values), &starts, &ends, dim)?;
    Ok((keys.gather(&ends, Dim(0).axis())?, folded))
}
