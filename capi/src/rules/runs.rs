//! Runs of equal neighbours along a dim, and folds that start afresh with each run.

use arrayfuse::{Array, DType, Error, Pad, SliceItem, SliceRange, s};

use super::{
    dtypes::is_inexact,
    folds::{Fold, Over},
    scaling::{exponents, shifted},
};
use crate::abi::{
    dims::{ColumnMajor, Dim, positions},
    failure::Result,
};

/// A scan's first blocks have `2^this` terms, and so cost that many steps for each term.
const FIRST_BLOCK_BITS: u32 = 4;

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

/// The fold of each run's terms. `starts` is one line, and `ends` has the last position of each run.
pub fn reduce_runs(
    fold: Fold,
    terms: &Array,
    starts: &Array,
    ends: &Array,
    dim: Dim,
) -> Result<Array> {
    if !matches!(fold, Fold::Sum | Fold::Count) {
        return Ok(scan_runs(fold, terms, starts, dim)?.gather(ends, dim.axis())?);
    }
    // The clamp changes nothing, but it spares the scatter a pass to check its indices.
    let runs = (starts.flatten().cumsum(0)?.cast(DType::I64) - 1).clamp(0, ends.len() - 1);
    let zeros = Array::zeros(terms.dims().with(dim, ends.len()).shape(), terms.dtype())?;
    Ok(zeros.scatter_add(&runs, terms, dim.axis())?)
}

/// The fold of each term with those before it in its run, for any fold but `Count`. `starts` is one
/// line or has the dims of `terms`, and is true at the first position.
pub fn scan_runs(fold: Fold, terms: &Array, starts: &Array, dim: Dim) -> Result<Array> {
    if terms.is_empty() {
        return Ok(terms.clone());
    }
    let (len, axis) = (terms.dims()[dim], dim.axis());
    let as_lines = |array: &Array| {
        let count = |lengths: &[usize]| lengths.iter().product::<usize>();
        array.reshape([count(&array.shape()[..axis]), len, count(&array.shape()[axis + 1..])])
    };
    let position_dtype = if i32::try_from(len).is_ok() { DType::I32 } else { DType::I64 };
    let since = as_lines(&starts.select(positions(dim, len, position_dtype)?, 0).cummax(axis)?)?;
    let scan = |fold, terms: &Array| -> Result<Array> {
        Ok(scan_in_blocks(fold, &as_lines(terms)?, &since, FIRST_BLOCK_BITS)?
            .reshape(terms.shape())?)
    };
    if fold != Fold::Product || !is_inexact(terms.dtype()) {
        return scan(fold, terms);
    }
    // Each term gives up the power of two by which it grows the running product. Any product of
    // neighbours is then near 1, so the order in which they are multiplied cannot overflow.
    let running = scan(Fold::Sum, &exponents(terms))?.round();
    let earlier = starts.select(0, running.roll(1, axis)?);
    let balanced = shifted(terms, &(earlier - &running)).cast(terms.dtype());
    Ok(shifted(&scan(fold, &balanced)?, &running).cast(terms.dtype()))
}

/// Scans along the middle of three axes, where `since` says at which position each term's run starts.
///
/// Each block of `2^bits` terms is scanned by brute force, and then joined to the scan of the blocks'
/// totals. There are so few of those that their blocks can be the square of this length at no greater
/// cost, so three rounds cover 2^28 terms. No value ever meets one from another run.
fn scan_in_blocks(fold: Fold, terms: &Array, since: &Array, bits: u32) -> Result<Array> {
    let (lines, len) = (terms.shape()[0], terms.shape()[1]);
    let width = len.min(1 << bits);
    let blocks = len.div_ceil(width);
    let block_of = |positions: &Array| positions >> bits;
    let split = |array: &Array| -> Result<Array> {
        let (across, lacking) = (array.shape()[2], blocks * width - len);
        let whole = match lacking {
            0 => array.clone(),
            _ => array.pad(&[(0, 0), (0, lacking), (0, 0)], Pad::Zero)?,
        };
        Ok(whole.broadcast_to([lines, blocks * width, across])?.reshape([
            lines * blocks,
            width,
            across,
        ])?)
    };
    if blocks == 1 {
        return scan_each_block(fold, terms, &split(since)?);
    }
    let block = || Ok::<_, Error>(block_of(&Array::arange(len, since.dtype())?));
    let first = || Ok::<_, Error>(since - block()?.unsqueeze(1)? * width);
    let within = scan_each_block(fold, &split(terms)?, &split(&first()?)?)?;
    let within = within.reshape([lines, blocks * width, terms.shape()[2]])?.slice(s![.., ..len])?;

    let at_ends = |array: &Array| {
        array.slice([(..).into(), SliceItem::stepped(width - 1..(blocks - 1) * width, width)])
    };
    let totals = scan_in_blocks(fold, &at_ends(&within)?, &block_of(&at_ends(since)?), 2 * bits)?;
    let before = totals.gather(&(block()? - 1).clamp(0, blocks - 2), 1)?;
    Ok(first()?.less(0).select(fold.combine(&before, &within), &within))
}

/// One reduction that folds, for each term, those from the place `first` in its block up to itself.
fn scan_each_block(fold: Fold, terms: &Array, first: &Array) -> Result<Array> {
    let places = |dim| positions(Dim(dim), terms.shape()[1], first.dtype());
    let counts = places(1)?.less_equal(places(2)?) & places(1)?.greater_equal(first.unsqueeze(2)?);
    if fold.chooses() && terms.dtype().is_complex() {
        let merits = if fold == Fold::Min { -terms.abs() } else { terms.abs() };
        let best = counts.select(merits.unsqueeze(1)?, f64::NEG_INFINITY).argmax(2)?;
        // If no merit is above the filler, the first term that counts is as good as any.
        return Ok(terms.take_along_axis(&best.maximum(first), 1)?);
    }
    let counted = counts.select(terms.unsqueeze(1)?, fold.identity(terms.dtype()));
    Ok(fold.reduce(&counted, Over::Dim(Dim(1)))?.squeeze(2)?)
}
