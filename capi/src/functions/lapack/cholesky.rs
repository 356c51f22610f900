//! Cholesky's factorisation, and how far it gets with a matrix that is not positive definite.

use arrayfuse::{
    Error,
    linalg::{self, Triangle},
    raw, s,
};

use super::matrix::{
    depth_below_diagonal, require_floating, require_one_matrix, require_solvable, require_square,
};
use crate::functions::prelude::*;

export! {
    fn af_cholesky(input: Array, is_upper: bool) -> (out: Array, info: c_int) {
        require_one_matrix(&input)?;
        if input.is_empty() {
            return Ok((empty(input.dtype())?, 0));
        }
        require_square(&input)?;
        require_solvable(&input)?;
        cholesky(&input, is_upper)
    }

    fn af_cholesky_inplace(target: Held, is_upper: bool) -> (info: c_int) {
        let input = target.operand()?;
        require_one_matrix(&input)?;
        if input.is_empty() {
            return Ok(0);
        }
        require_floating(&input)?;
        require_square(&input)?;
        require_solvable(&input)?;
        let ((factor, info), depth) = (cholesky(&input, is_upper)?, depth_below_diagonal(input.dims())?);
        let is_kept = if is_upper { depth.greater(0) } else { depth.less(0) };
        target.store(is_kept.select(&input, factor).into())?;
        Ok(info)
    }
}

/// The factor, and the order of the first leading square that is not positive definite, or 0.
fn cholesky(input: &Array, is_upper: bool) -> Result<(Array, c_int)> {
    // The upper triangle of a matrix is the lower one of the array that holds it.
    let oriented = |array: &Array| if is_upper { array.clone() } else { array.t() };
    let matrix = oriented(input);
    let (factor, info) = match definite_factor(&matrix)? {
        Some(factor) => (factor, 0),
        None => partial_factor(&matrix)?,
    };
    Ok((oriented(&factor), info as c_int))
}

fn definite_factor(matrix: &Array) -> Result<Option<Array>> {
    let factor = linalg::cholesky(matrix)?;
    factor.eval()?;
    match raw::to_bytes(&raw::slice(&factor, s![0, 0, 0, 0])?) {
        Ok(_) => Ok(Some(factor)),
        Err(Error::Linalg { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// For a matrix that has no factor, its lower triangle as the factorisation leaves it: with the
/// columns that could be finished, and then the pivot that failed. That one's number comes second.
fn partial_factor(matrix: &Array) -> Result<(Array, usize)> {
    let leading = |order: usize| matrix.slice(s![.., .., ..order, ..order]);
    let (mut done, mut failed, mut corner) = (0, matrix.shape()[3], leading(0)?);
    while failed - done > 1 {
        let order = done.midpoint(failed);
        match definite_factor(&leading(order)?)? {
            Some(factor) => (done, corner) = (order, factor),
            None => failed = order,
        }
    }
    let mut partial = matrix.tril(0)?;
    if done > 0 {
        let below = matrix.slice(s![.., .., done.., ..done])?.adjoint();
        let below = linalg::solve_triangular(&corner, below, Triangle::Lower)?.adjoint();
        let row = below.slice(s![0, 0, 0])?;
        let pivot = matrix.slice(s![0, 0, done, done])?.real() - row.conj().dot(&row)?.real();
        partial.assign(s![.., .., .., ..done], Array::concat(&[corner, below], 2)?)?;
        partial.assign(s![0, 0, done, done], pivot)?;
    }
    Ok((partial, failed))
}
