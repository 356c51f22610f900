//! How the operands of an elementwise function are brought to one set of dims and one dtype.

use arrayfuse::{Array, DType, Element};

use super::dtypes;
use crate::abi::{
    dims::{ColumnMajor, Dim, Dims},
    enums::AF_ERR_SIZE,
    failure::{Result, ensure},
};

/// The dims of a result. With `stretch`, a length of 1 fits any other but 0.
pub fn common_dims(a: Dims, b: Dims, stretch: bool) -> Result<Dims> {
    if a == b {
        return Ok(a);
    }
    ensure!(stretch, AF_ERR_SIZE, "the dims {a} and {b} differ, and `batch` is false");
    let fits = |dim| a[dim] == b[dim] || a[dim].min(b[dim]) == 1;
    ensure!(Dim::ALL.into_iter().all(fits), AF_ERR_SIZE, "the dims {a} and {b} do not broadcast");
    Dims::limited(Dim::ALL.map(|dim| a[dim].max(b[dim])))
}

/// Both operands in their common dtype, once their dims are known to fit.
pub fn promoted(lhs: &Array, rhs: &Array, stretch: bool) -> Result<[Array; 2]> {
    common_dims(lhs.dims(), rhs.dims(), stretch)?;
    let dtype = dtypes::promote(lhs.dtype(), rhs.dtype());
    Ok([lhs.cast(dtype), rhs.cast(dtype)])
}

/// One value throughout. It takes no memory.
pub fn constant(value: impl Element, dims: Dims, dtype: DType) -> Result<Array> {
    Ok(Array::full(dims.shape(), value)?.cast(dtype))
}

/// A [`constant`] from a C `double`. C++ and Python pass an `int` that way too, so a value in its
/// range wraps to fit an integer dtype, as an `int` would: -1 sets every bit.
pub fn constant_from_double(value: f64, dims: Dims, dtype: DType) -> Result<Array> {
    match dtype.is_integer() && value.trunc() == f64::from(value as i32) {
        true => constant(value as i32, dims, dtype),
        false => constant(value, dims, dtype),
    }
}
