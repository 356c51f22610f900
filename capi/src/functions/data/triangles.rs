//! Diagonals and triangles of matrices. Dims 2 and 3 are batches.

use std::ops::Range;

use arrayfuse::s;

use crate::functions::prelude::*;

export! {
    fn af_diag_create(input: Stored, diagonal: c_int) -> (out: Stored) {
        input.map(|input| diagonal_matrices(&input, diagonal))
    }

    fn af_diag_extract(input: Stored, diagonal: c_int) -> (out: Stored) {
        input.map(|input| diagonal_of(&input, diagonal))
    }

    fn af_lower(input: Stored, is_unit_diagonal: bool) -> (out: Stored) {
        input.map(|input| triangle(input, Array::less_equal, is_unit_diagonal))
    }

    fn af_upper(input: Stored, is_unit_diagonal: bool) -> (out: Stored) {
        input.map(|input| triangle(input, Array::greater_equal, is_unit_diagonal))
    }
}

/// Each column of the input becomes one matrix.
fn diagonal_matrices(input: &Array, diagonal: c_int) -> Result<Array> {
    let dims @ Dims([len, batches, ..]) = input.dims();
    ensure!(dims.ndims() <= 2, AF_ERR_SIZE, "{dims} has more than 2 dims");
    if input.is_empty() {
        return empty(input.dtype());
    }
    let (before, after) = (diagonal.max(0) as usize, diagonal.min(0).unsigned_abs() as usize);
    let side = before + len + after;
    let matrices = Dims::limited([side, side, batches, 1])?;
    let by_column = input
        .with_dims(Dims([1, len, batches, 1]))?
        .pad(&[(0, 0), (0, 0), (before, after), (0, 0)], arrayfuse::Pad::Zero)?;
    Ok(diagonals(matrices)?.equal(diagonal).select(by_column, false))
}

fn diagonal_of(input: &Array, diagonal: c_int) -> Result<Array> {
    let dims @ Dims([rows, columns, d2, d3]) = input.dims();
    if input.is_empty() {
        return empty(input.dtype());
    }
    ensure!(dims.ndims() >= 2, AF_ERR_SIZE, "{dims} is not a matrix");
    let skipping = |count: c_int, len: usize| -> Range<usize> {
        (count.unsigned_abs() as usize).min(len)..len
    };
    let corner = s![.., .., skipping(diagonal.max(0), columns), skipping(diagonal.min(0), rows)];
    let line = input.slice(corner)?.diagonal()?;
    line.with_dims(Dims([line.len() / (d2 * d3), 1, d2, d3]))
}

/// For one matrix of `dims`, the diagonal that each element is on: positive above the main one.
pub(super) fn diagonals(dims: Dims) -> Result<Array> {
    let along = |dim| positions(dim, dims[dim], DType::I64);
    Ok(along(Dim(1))? - along(Dim(0))?)
}

fn triangle(
    input: Array,
    keeps: fn(&Array, i32) -> Array,
    is_unit_diagonal: bool,
) -> Result<Array> {
    let diagonals = diagonals(input.dims())?;
    let kept = keeps(&diagonals, 0).select(&input, false);
    Ok(if is_unit_diagonal { diagonals.equal(0).select(true, kept) } else { kept })
}
