//! The generator behind the random numbers.

use crate::{
    array::Array,
    dtype::DType,
    error::{Error, Result},
    ops::Blocks,
    origin,
};

/// Blocks of Philox4x32-10, for reproducing another library's random numbers. They are lazy, and
/// fuse like any elementwise operation.
///
/// Each block's 128-bit counter has an element of `counters` as its lower half, and `upper` as the
/// rest. The first result holds words 0 and 1 of the blocks, and the second words 2 and 3.
/// Everywhere the earlier word is the lower half of a `u64`.
///
/// ```
/// use arrayfuse::{Array, raw};
///
/// let [first, second] = raw::philox(&Array::from([0u64]), 0, 0)?;
/// assert_eq!(first.item::<u64>()?, 0xe169c58d_6627e8d5);
/// assert_eq!(second.item::<u64>()?, 0x9b00dbd8_bc57ac4c);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::DType`] unless `counters` is `U64`.
#[track_caller]
pub fn philox(counters: &Array, upper: u64, key: u64) -> Result<[Array; 2]> {
    let _origin = origin::enter();
    if counters.dtype() != DType::U64 {
        let reason = format!("the counters are {}, not U64; cast them first", counters.dtype());
        return Err(Error::dtype("philox", reason));
    }
    let blocks = Blocks::new(counters.clone(), upper, key)?;
    Ok([0, 1].map(|half| blocks.half(half)))
}
