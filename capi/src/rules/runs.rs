//! Runs of equal neighbours along a dim, and folds that start afresh with each run.

use arrayfuse::{Array, DType, SliceItem, SliceRange, s};

use super::{
    dims::{ColumnMajor, Dim, positions},
    dtypes::is_inexact,
    folds::Fold,
    scaling::{exponents, shifted},
};
use crate::abi::failure::Result;

/// Every `step`-th position of `range` along `dim`.
pub fn part(array: &Array, dim: Dim, range: impl SliceRange, step: isize) -> Result<Array> {
    let mut items = s![.., .., .., ..];
    items[dim.axis()] = SliceItem::stepped(range, step);
    Ok(array.slice(items)?)
}

/// True at the first position along `dim`.
pub fn line_starts(array: &Array, dim: Dim) -> Result<Array> {
    Ok(positions(dim, array.dims()[dim], DType::I64)?.equal(0))
}

/// True where a run of equal keys starts.
pub fn run_starts(keys: &Array, dim: Dim) -> Result<Array> {
    Ok(line_starts(keys, dim)? | keys.not_equal(keys.roll(1, dim.axis())?))
}

/// The fold of each term with those before it in its run. `starts` broadcasts to `terms`, and is
/// true at the first position.
pub fn scan_runs(fold: Fold, terms: &Array, starts: &Array, dim: Dim) -> Result<Array> {
    if fold != Fold::Product || !is_inexact(terms.dtype()) {
        return scan_in_pairs(fold, terms, starts, dim);
    }
    // Each term gives up the power of two by which it grows the running product. Any product of
    // neighbours is then near 1, so the order in which they are multiplied cannot overflow.
    let running = scan_in_pairs(Fold::Sum, &exponents(terms), starts, dim)?.round();
    let earlier = starts.select(0, running.roll(1, dim.axis())?);
    let balanced = shifted(terms, &(earlier - &running)).cast(terms.dtype());
    Ok(shifted(&scan_in_pairs(fold, &balanced, starts, dim)?, &running).cast(terms.dtype()))
}

/// This is Brent and Kung's scan: fold neighbouring pairs, scan those, and fill in the positions
/// between. The work is linear, and no value ever meets one from another run.
fn scan_in_pairs(fold: Fold, terms: &Array, starts: &Array, dim: Dim) -> Result<Array> {
    let len = terms.dims()[dim];
    if len < 2 {
        return Ok(terms.clone());
    }
    let pairs = len / 2;
    let halves =
        |array| -> Result<_> { Ok((part(array, dim, ..2 * pairs, 2)?, part(array, dim, 1.., 2)?)) };
    let ((left, right), (left_starts, right_starts)) = (halves(terms)?, halves(starts)?);
    let pair_terms = right_starts.select(&right, fold.combine(&left, &right));
    let scanned_pairs = scan_in_pairs(fold, &pair_terms, &(left_starts | right_starts), dim)?;

    // The last pair that ends at or before each position.
    let position = || positions(dim, len, DType::I64);
    let pair = ((position()?.flatten() - 1) >> 1).clamp(0, pairs - 1);
    let so_far = scanned_pairs.gather(&pair, dim.axis())?;
    let between = starts.select(terms, fold.combine(&so_far, terms));
    Ok((position()? & 1).equal(1).select(&so_far, between))
}
