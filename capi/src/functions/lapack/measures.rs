//! Single numbers that describe a matrix: its rank, its determinant and its norms.

use arrayfuse::{linalg, s};

use super::matrix::{
    require_floating, require_one_matrix, require_solvable, require_square, unchecked,
};
use crate::{
    abi::output::Optional,
    functions::prelude::*,
    rules::{
        folds::{Fold, Over, read_parts},
        scaling::widest,
    },
};

export! {
    fn af_rank(input: Array, tolerance: f64) -> (rank: c_uint) {
        require_one_matrix(&input)?;
        require_floating(&input)?;
        if input.is_empty() {
            return Ok(0);
        }
        require_solvable(&input)?;
        independent_rows(&input.t(), tolerance)
    }

    fn af_det(input: Array) -> (real: f64, imag: Optional<f64>) {
        require_one_matrix(&input)?;
        if input.dims().0[0] == 0 {
            return require_solvable(&input).map(|()| (1.0, Optional(0.0)));
        }
        require_square(&input)?;
        require_solvable(&input)?;
        read_parts(&linalg::det(input.t())?)
    }

    fn af_norm(input: Array, kind: af_norm_type, p: f64, q: f64) -> (out: f64) {
        require_one_matrix(&input)?;
        require_floating(&input)?;
        if input.is_empty() {
            return Ok(0.0);
        }
        let input = input.cast(dtypes::promote(input.dtype(), DType::F32));
        let of_all = |values: &Array, p| p_norm(values, p, Over::Everything);
        let of_lines = |dim, p| p_norm(&input, p, Over::Dim(Dim(dim)));
        let norm = match kind {
            AF_NORM_VECTOR_1 => of_all(&input, 1.0),
            AF_NORM_VECTOR_2 => of_all(&input, 2.0),
            AF_NORM_VECTOR_INF => of_all(&input, f64::INFINITY),
            AF_NORM_VECTOR_P => of_all(&input, p),
            AF_NORM_MATRIX_1 => of_all(&of_lines(0, 1.0)?, f64::INFINITY),
            AF_NORM_MATRIX_INF => of_all(&of_lines(1, 1.0)?, f64::INFINITY),
            AF_NORM_MATRIX_L_PQ => of_all(&of_lines(0, p)?, q),
            AF_NORM_MATRIX_2 => Ok(unchecked(&linalg::svdvals(&input)?)?.slice(s![0, 0, 0])?),
            _ => fail!(AF_ERR_NOT_SUPPORTED, "{kind} is no af_norm_type"),
        };
        Ok(read_parts(&norm?)?.0)
    }
}

/// As in ArrayFire, the number of rows of a QR's `R` that have an entry above the tolerance. If one
/// of them has none on the diagonal it may depend on the others, and the singular values decide.
fn independent_rows(matrix: &Array, tolerance: f64) -> Result<c_uint> {
    let count =
        |flags: &Array| -> Result<c_uint> { Ok(flags.count_nonzero(..)?.item::<i64>()? as _) };
    let (_, r) = linalg::qr(matrix)?;
    let counts = r.abs().greater(tolerance).any(-1)?;
    let rows = count(&counts)?;
    if count(&(counts & r.diagonal()?.abs().less_equal(tolerance)))? == 0 {
        return Ok(rows);
    }
    Ok(rows.min(count(&unchecked(&linalg::svdvals(&r)?)?.greater(tolerance))?))
}

/// `(Σ |x|^p)^(1/p)`, in the precision of `values`.
fn p_norm(values: &Array, p: f64, over: Over) -> Result<Array> {
    let magnitudes = values.abs();
    Ok(match p {
        1.0 => magnitudes.sum(over.axes())?,
        2.0 => values.norm(over.axes())?,
        f64::INFINITY => Fold::Max.reduce(&magnitudes, over)?,
        _ => {
            // Beside the magnitude with the greatest power, no power is over 1.
            let leading = if p < 0.0 { Fold::Min } else { Fold::Max }.reduce(&magnitudes, over)?;
            let is_usable = leading.greater(0) & leading.less(f64::INFINITY);
            let unit = widest(&is_usable.select(&leading, 1));
            let sum = (widest(&values.abs()) / &unit).pow(p).sum(over.axes())?;
            // For a small `p` the whole root could overflow, even if the norm does not.
            let half_root = sum.pow(0.5 / p);
            (unit * &half_root * &half_root).cast(magnitudes.dtype())
        }
    })
}
