//! The singular value decomposition.

use arrayfuse::{linalg, s};

use super::matrix::{three_empties, unchecked};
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
    let (u, vt) = with_fixed_phases(&unchecked(&u)?, &unchecked(&vt)?)?;
    Ok((u, unchecked(&s)?.as_column()?, vt))
}

/// The solvers leave the sign or the phase of each vector to chance. Here the leading entry of each
/// column of `u` becomes positive, and so does that of each row of `vt` that has no partner in `u`.
fn with_fixed_phases(u: &Array, vt: &Array) -> Result<(Array, Array)> {
    let (of_u, of_vt) = (leading_phases(u)?, leading_phases(&vt.t())?);
    let pairs = of_u.len().min(of_vt.len());
    let (paired, alone) = (of_u.slice(s![.., .., ..pairs])?, of_vt.slice(s![.., .., pairs..])?);
    let turns = Array::concat(&[paired, alone.conj()], Dim(1).axis())?;
    Ok((u * of_u.conj(), vt * turns.t()))
}

/// A row with the phase of the first entry in each unit column that is too large to be rounding.
fn leading_phases(basis: &Array) -> Result<Array> {
    let (axis, typical) = (Dim(0).axis(), (basis.dims().0[0] as f64).sqrt().recip());
    let first = basis.abs().greater(0.1 * typical).cast(DType::U8).argmax(axis)?;
    let leading = basis.take_along_axis(&first.unsqueeze(axis)?, axis)?;
    Ok(&leading / leading.abs())
}
