//! Index arrays. ArrayFire refuses no position: one outside the axis is folded back into it.

use arrayfuse::{Array, DType};

use super::dtypes;
use crate::abi::{
    enums::{AF_ERR_ARG, AF_ERR_SIZE},
    failure::{Result, ensure},
};

/// The elements of `indices` as a vector of positions along an axis of `len`. -1 is the first
/// position and `len` the last. Floats are truncated, and a `u32` that has wrapped below 0 is
/// negative, unless the axis is long enough to have such positions.
pub fn mirrored(indices: &Array, len: usize) -> Result<Array> {
    let given = indices.dtype();
    ensure!(
        given.is_integer() || given.is_float(),
        AF_ERR_ARG,
        "indices cannot be {}; af_where turns a mask into positions",
        dtypes::name(given)
    );
    ensure!(len > 0 || indices.is_empty(), AF_ERR_SIZE, "a dim of length 0 has no positions");
    // Division is the cost here, and it is far cheaper in 32 bits.
    let dtype = match (given, i32::try_from(len).is_ok()) {
        (DType::U64, _) => DType::U64,
        (_, true) if given.is_integer() && given.size() <= 4 => DType::I32,
        _ => DType::I64,
    };
    let (index, len) = (indices.flatten().cast(dtype), len.max(1));
    let folded = index.less(0).select(!&index, &index) % len;
    let last = Array::scalar(len - 1).cast(dtype);
    // The clamp changes nothing, but it spares the gather a pass to check its indices.
    Ok(index.greater_equal(len).select(last - &folded, folded).clamp(0, len - 1))
}
