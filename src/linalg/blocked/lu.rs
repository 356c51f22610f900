//! LU with partial pivoting, by blocks.

use super::{PANEL, above, beside, first_run, leaf, split_rows, triangular};
use crate::{
    array::Array,
    error::Result,
    kernel::Solver,
    linalg::parts::{lengths, split_columns},
};

/// The outputs of [`Solver::Lu`].
pub(super) fn factorise(a: &Array) -> Result<[Array; 3]> {
    let [_, rows, columns] = lengths(a);
    if columns <= PANEL {
        return leaf(Solver::Lu, &[a], None);
    }
    let cut = first_run(a);
    let [left, right] = split_columns(a, cut);
    let [left, origins, sign] = factorise(&left)?;
    let ([corner, below], [settled, unsettled]) =
        (split_rows(&left, cut), split_rows(&origins, cut));
    let upper = right.take_along_axis(&settled, 1)?;
    let upper = triangular::solve(&corner, &upper, false, true, None)?;
    let top = beside(&corner, &upper)?;
    if cut == rows {
        return Ok([top, origins, sign]);
    }

    let rest = right.take_along_axis(&unsettled, 1)? - below.matmul(&upper)?;
    let [rest, order, own_sign] = factorise(&rest)?;
    let bottom = beside(&below.take_along_axis(&order, 1)?, &rest)?;
    let origins = above(&settled, &unsettled.take_along_axis(&order, 1)?)?;
    Ok([above(&top, &bottom)?, origins, sign * own_sign])
}
