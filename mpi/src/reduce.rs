//! Combining the ranks' arrays element by element, with the same bits everywhere.
//!
//! MPI's own reductions know neither halves nor NaN, and may add in another order on each rank. So MPI only moves
//! the terms, and the library combines them in an order that depends on the number of ranks alone.

use arrayfuse::{Array, DType};

use crate::{
    error::Result,
    exchange::{evaluate, gather_rows, redistribute},
    link::Call,
    region::{cut_along, share},
};

/// Up to this size of all the ranks' terms together, one round of messages is faster than two.
const SMALL_BYTES: usize = 256 << 10;

/// Combines the rows of a matrix, which has one from each rank.
pub(crate) type Fold = fn(&Array) -> arrayfuse::Result<Array>;

pub(crate) fn all_reduce(call: &Call, x: &Array, fold: Fold) -> Result<Array> {
    let (ranks, len) = (call.link.size, x.len());
    let row = call.prepare(|| evaluate(x).and_then(|()| Ok(x.reshape([1, len])?)))?;
    if (len * x.dtype().size()).saturating_mul(ranks) <= SMALL_BYTES {
        return Ok(fold(&gather_rows(call, &row, &vec![1; ranks])?)?.reshape(x.shape())?);
    }
    // Each rank combines a share of the columns.
    let rows = Vec::from_iter((0..ranks).map(|rank| vec![rank..rank + 1, 0..len]));
    let columns = Vec::from_iter((0..ranks).map(|rank| vec![0..ranks, share(len, ranks, rank)]));
    let terms = redistribute(call, &row, &rows, &columns)?;
    let own = call.prepare(|| Ok(fold(&terms)?))?;
    let lengths = Vec::from_iter(columns.iter().map(|region| region[1].len()));
    Ok(gather_rows(call, &own, &lengths)?.reshape(x.shape())?)
}

/// Adds rows in pairs, and rounds once. A reduction's order could differ between a CPU's rank and a GPU's.
pub(crate) fn sum(rows: &Array) -> arrayfuse::Result<Array> {
    let plain = rows.sum(0)?;
    let mut terms = match plain.dtype() {
        dtype if dtype.is_complex() => rows.cast(DType::C64),
        dtype if dtype.is_float() => rows.cast(DType::F64),
        _ => return Ok(plain),
    };
    while let count @ 2.. = terms.shape()[0] {
        let (half, part) = (count / 2, |range| cut_along(&terms, 0, range));
        let sums = part(0..half)? + part(half..2 * half)?;
        terms =
            if count % 2 == 0 { sums } else { Array::concat(&[sums, part(2 * half..count)?], 0)? };
    }
    Ok(terms.squeeze(0)?.cast(plain.dtype()))
}
