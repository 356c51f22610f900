//! The SVD, LU, QR and Cholesky's factorisation.

use arrayfuse::{
    Error,
    linalg::{self, Triangle},
    raw, s,
};

use super::{
    matrix::{
        depth_below_diagonal, packed, require_floating, require_one_matrix, require_solvable,
        require_square, three_empties, unchecked,
    },
    pivots,
    reflectors::Reflectors,
};
use crate::functions::prelude::*;

export! {
    fn af_svd(input: Array) -> (u: Array, s: Array, vt: Array) {
        svd(&input)
    }

    /// ArrayFire leaves `input` undefined. Here it keeps its values.
    fn af_svd_inplace(input: Array) -> (u: Array, s: Array, vt: Array) {
        let dims = input.dims();
        let is_wide = dims.ndims() == 2 && dims.0[0] < dims.0[1];
        ensure!(!is_wide, AF_ERR_SIZE, "{dims} has fewer rows than columns; use af_svd");
        svd(&input)
    }

    fn af_lu(input: Array) -> (lower: Array, upper: Array, pivot: Array) {
        if !has_factors(&input)? {
            return three_empties(&input);
        }
        let lu = linalg::lu(input.t())?;
        Ok((lu.l().t(), lu.u().t(), lu.permutation().cast(DType::I32).as_column()?))
    }

    fn af_lu_inplace(target: Held, is_lapack_piv: bool) -> (pivot: Array) {
        let input = target.operand()?;
        if !has_factors(&input)? {
            return empty(input.dtype());
        }
        let lu = linalg::lu(input.t())?;
        let factors = packed(&lu.l().t(), &lu.u().t(), input.dims())?;
        let pivot = match is_lapack_piv {
            true => pivots::exchanges(lu.permutation(), steps(&input))?,
            false => lu.permutation().cast(DType::I32).as_column()?,
        };
        target.store(factors.into())?;
        Ok(pivot)
    }

    fn af_qr(input: Array) -> (q: Array, r: Array, tau: Array) {
        if input.is_empty() || !has_factors(&input)? {
            return three_empties(&input);
        }
        let (q, r) = linalg::qr_full(input.t())?;
        arrayfuse::eval(&[&q, &r])?;
        Ok((q.t(), r.t(), Reflectors::of(&q, steps(&input))?.taus()?))
    }

    fn af_qr_inplace(target: Held) -> (tau: Array) {
        let input = target.operand()?;
        if !has_factors(&input)? {
            return empty(input.dtype());
        }
        let (q, r) = linalg::qr(input.t())?;
        let reflectors = Reflectors::of(&q, steps(&input))?;
        let taus = reflectors.taus()?;
        target.store(packed(&reflectors.vectors()?, &r.t(), input.dims())?.into())?;
        Ok(taus)
    }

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

    fn af_is_lapack_available() -> (available: bool) {
        Ok(true)
    }
}

/// Checks the operand of an LU or a QR, and says whether it has any elements.
fn has_factors(input: &Array) -> Result<bool> {
    require_one_matrix(input)?;
    if input.is_empty() {
        require_floating(input)?
    } else {
        require_solvable(input)?
    }
    Ok(!input.is_empty())
}

/// The lesser of the rows and the columns.
fn steps(input: &Array) -> usize {
    input.dims().0[0].min(input.dims().0[1])
}

fn svd(input: &Array) -> Result<(Array, Array, Array)> {
    let dims = input.dims();
    ensure!(dims.ndims() <= 2, AF_ERR_ARG, "{dims} has more than two dims");
    if input.is_empty() {
        return three_empties(input);
    }
    dtypes::allow(input, &[DType::F32, DType::F64, DType::C32, DType::C64])?;
    // Transposing exchanges the two bases, and each is then held as it should be.
    let (vt, s, u) = linalg::svd_full(input)?;
    Ok((unchecked(&u)?, unchecked(&s)?.as_column()?, unchecked(&vt)?))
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
