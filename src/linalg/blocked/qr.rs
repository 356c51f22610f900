//! Householder's QR by blocks.

use super::{PANEL, above, beside, between_zeros, first_run, kernel_for, split_rows};
use crate::{
    array::Array,
    error::Result,
    kernel::{Linalg, Solver},
    linalg::{
        launch::{each, launch},
        parts::{identity, lengths, split_columns},
    },
};

/// The outputs of [`Solver::Qr`].
pub(super) fn factorise(a: &Array, full: bool) -> Result<[Array; 2]> {
    let [_, rows, columns] = lengths(a);
    let rank = rows.min(columns);
    let kept = if full { rows } else { rank };
    let [leading, others] = split_columns(a, rank);
    let Factors { w, v, mut r } = Factors::of(&leading)?;
    let [top, _] = split_rows(&v, kept);
    let q = identity(a, [rows, kept])?.cast(a.dtype()) - w.matmul(&top.adjoint())?;
    if !others.is_empty() {
        r = beside(&r, &q.adjoint().matmul(&others)?)?;
    }
    Ok([q, between_zeros(&r, [0, kept - rank])?])
}

/// Those of a matrix that is not wide. `r` is square, and the full `Q` is `1 - w vᴴ`.
struct Factors {
    w: Array,
    v: Array,
    r: Array,
}

impl Factors {
    fn of(a: &Array) -> Result<Self> {
        let [_, _, columns] = lengths(a);
        if columns <= PANEL {
            let panel = Linalg { is_panel: true, ..kernel_for(Solver::Qr { full: false }, &[a]) };
            let [w, r, v] = each(launch(panel, &[a], None)?);
            return Ok(Self { w, v, r });
        }
        let cut = first_run(a);
        let [left, right] = split_columns(a, cut);
        let first = Self::of(&left)?;
        let reflected = &right - first.v.matmul(&first.w.adjoint().matmul(&right)?)?;
        let [upper, rest] = split_rows(&reflected, cut);
        let second = Self::of(&rest)?;

        // The second `w` is reflected by the first `Q`. Its rows before the cut are zeros.
        let [_, overlap] = split_rows(&first.v, cut);
        let w = between_zeros(&second.w, [cut, 0])?
            - first.w.matmul(&overlap.adjoint().matmul(&second.w)?)?;
        Ok(Self {
            w: beside(&first.w, &w)?,
            v: beside(&first.v, &between_zeros(&second.v, [cut, 0])?)?,
            r: beside(&between_zeros(&first.r, [0, columns - cut])?, &above(&upper, &second.r)?)?,
        })
    }
}
