//! LU and QR.

use arrayfuse::linalg;

use super::{
    matrix::{packed, require_floating, require_one_matrix, require_solvable, three_empties},
    pivots,
    reflectors::Reflectors,
};
use crate::functions::prelude::*;

export! {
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
