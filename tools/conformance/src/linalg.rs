//! Dense linear algebra. The last argument names the result, where there is a choice.
//!
//! Signs and orders that are left free are settled here, as `tools/oracle/linalg.py` settles NumPy's.

use arrayfuse::{
    Array, Result,
    linalg::{self, Triangle},
};

use crate::arguments::Arguments;

/// `name` is what follows `linalg_`.
pub(crate) fn apply(name: &str, a: &Arguments) -> Result<Array> {
    let x = a.array(0)?;
    let either = |(first, second)| if a.text(1) == "first" { first } else { second };
    Ok(match name {
        "solve" => linalg::solve(x, a.array(1)?)?,
        "lu_solve" => linalg::lu(x)?.solve(a.array(1)?)?,
        "lstsq" => linalg::lstsq(x, a.array(1)?)?,
        "solve_triangular" => {
            let triangle = if a.flag(2) { Triangle::Upper } else { Triangle::Lower };
            linalg::solve_triangular(x, a.array(1)?, triangle)?
        }
        "solve_tridiagonal" => linalg::solve_tridiagonal(x, a.array(1)?, a.array(2)?, a.array(3)?)?,
        "inv" => linalg::inv(x)?,
        "pinv" => linalg::pinv(x)?,
        "cholesky" => linalg::cholesky(x)?,
        "det" => linalg::det(x)?,
        "slogdet" => either(linalg::slogdet(x)?),
        "eigvalsh" => linalg::eigvalsh(x)?,
        "eigh" => either(linalg::eigh(x).map(|(values, vectors)| (values, vectors.abs()))?),
        "eigvals" => {
            linalg::eigvals(x).and_then(|values| values.take_along_axis(&order(&values)?, -1))?
        }
        "eig" => {
            let (values, vectors) = linalg::eig(x)?;
            let order = order(&values)?;
            let vectors = vectors.take_along_axis(&order.unsqueeze(-2)?, -1)?;
            either((values.take_along_axis(&order, -1)?, vectors.abs()))
        }
        "svdvals" => linalg::svdvals(x)?,
        "svd" | "svd_full" => {
            let (u, s, vh) = if name == "svd" { linalg::svd(x)? } else { linalg::svd_full(x)? };
            if a.text(1) == "values" { s } else { either((u.abs(), vh.abs())) }
        }
        "qr" | "qr_full" => {
            let (q, r) = if name == "qr" { linalg::qr(x)? } else { linalg::qr_full(x)? };
            either((q.abs(), r.abs()))
        }
        "lu" => {
            let lu = linalg::lu(x)?;
            if a.text(1) == "permutation" {
                lu.permutation().clone()
            } else {
                either((lu.l(), lu.u()))
            }
        }
        "matrix_rank" => linalg::matrix_rank(x)?,
        "matrix_power" => linalg::matrix_power(x, a.integer(1))?,
        "trace" => linalg::trace(x)?,
        "outer" => linalg::outer(x, a.array(1)?)?,
        "cross" => linalg::cross(x, a.array(1)?)?,
        _ => unreachable!("no function of linalg is named {name}"),
    })
}

/// Along a slanting line, which parts conjugates.
fn order(values: &Array) -> Result<Array> {
    (values.real() + values.imag() * 0.377).argsort(-1)
}
