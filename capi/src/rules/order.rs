//! The order of values, and stable sorting in either direction. NaN comes last in both.

use arrayfuse::{Array, DType, Keep};

use super::runs::part;
use crate::abi::{
    dims::{ColumnMajor, Dim, positions},
    failure::Result,
};

/// The dtypes that ArrayFire does not sort.
pub const UNSORTABLE: &[DType] = &[DType::F16, DType::C32, DType::C64];
/// A column this short is sorted as quickly as anything is selected from it.
const SHORT_COLUMN: usize = 256;

/// Real numbers that are ordered as the values are: for complex ones, their magnitudes.
pub fn sort_keys(values: &Array) -> Array {
    if values.dtype().is_complex() { values.abs() } else { values.clone() }
}

pub fn sorted(keys: &Array, dim: Dim, ascending: bool) -> Result<Array> {
    Ok(oriented(&oriented(keys, ascending).sort(dim.axis())?, ascending))
}

/// The positions along `dim` from which [`sorted`] takes its values.
pub fn ranking(keys: &Array, dim: Dim, ascending: bool) -> Result<Array> {
    Ok(oriented(keys, ascending).argsort(dim.axis())?)
}

/// The first `k` positions of each column's [`ranking`], which has NaN last in both directions.
pub fn leading(input: &Array, k: usize, ascending: bool) -> Result<Array> {
    let (dim, axis) = (Dim(0), Dim(0).axis());
    if input.dims()[dim] <= SHORT_COLUMN {
        return part(&ranking(input, dim, ascending)?, dim, ..k, 1);
    }
    if !input.dtype().is_float() {
        return Ok(if ascending { !input } else { input.clone() }.top_k(k, axis)?.1);
    }
    // `top_k` has NaN first, and no float is left to stand for it below -∞. So the two tie in one
    // selection, and another puts them in order.
    let merits = if ascending { -input } else { input.clone() };
    let (is_nan, is_least) = (merits.is_nan(), merits.equal(f64::NEG_INFINITY));
    let (values, numbers) = is_nan.select(f64::NEG_INFINITY, &merits).top_k(k, axis)?;
    let (_, rest) = is_least.select(2, is_nan.cast(DType::U8)).top_k(k, axis)?;
    let is_number = values.greater(f64::NEG_INFINITY);
    let later = positions(dim, k, DType::I64)? - is_number.count_nonzero(Keep(axis))?;
    let best = is_number.select(numbers, rest.take_along_axis(&later.clamp(0, k - 1), axis)?);
    Ok(best.clamp(0, input.dims()[dim] - 1))
}

/// Unless `ascending`, reverses the order of real keys. It is exact, and its own inverse.
fn oriented(keys: &Array, ascending: bool) -> Array {
    match (ascending, keys.dtype().is_float()) {
        (true, _) => keys.clone(),
        (false, true) => -keys,
        (false, false) => !keys,
    }
}
