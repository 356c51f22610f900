//! The order of values, and stable sorting in either direction. NaN comes last in both.

use arrayfuse::{Array, DType};

use super::dims::Dim;
use crate::abi::failure::Result;

/// The dtypes that ArrayFire does not sort.
pub const UNSORTABLE: &[DType] = &[DType::F16, DType::C32, DType::C64];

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

/// Unless `ascending`, reverses the order of real keys. It is exact, and its own inverse.
fn oriented(keys: &Array, ascending: bool) -> Array {
    match (ascending, keys.dtype().is_float()) {
        (true, _) => keys.clone(),
        (false, true) => -keys,
        (false, false) => !keys,
    }
}
