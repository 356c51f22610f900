//! Dense linear algebra: large batches of small matrices, and single large ones.

use arrayfuse::{Array, DType, Result, linalg};

use crate::{
    inputs::{Scale, uniform},
    workload::{Work, Workload},
};

/// Each order, and the functions that are timed at it. LU is timed as `solve` and `slogdet`, since NumPy has no other.
pub const SOLVERS: &[(&str, usize, &[&str])] = &[
    ("small_solvers", 3, &["solve", "inv", "cholesky", "eigh"]),
    ("small_solvers", 8, &["solve", "inv", "cholesky", "eigh"]),
    ("more_solvers", 4, &["slogdet", "qr", "svd", "eig"]),
    ("more_solvers", 30, &["solve", "cholesky", "qr", "eigh", "svd"]),
    ("more_solvers", 100, &["solve", "cholesky", "qr", "eigh"]),
    ("large_solvers", 1000, &["solve", "slogdet", "inv", "cholesky", "qr", "eigh", "svd", "eig"]),
];

pub fn workload(
    function: &'static str,
    order: usize,
    scale: Scale,
    dtype: DType,
) -> Result<Workload> {
    let (count, n) = match order {
        ..=8 => (scale.count(100_000), order),
        9..1000 => (scale.count(2_000_000 / order.pow(2)), order),
        _ => (1, scale.side(order)),
    };
    let (u, positions) = (uniform(1, &[count, n, n], dtype)?, Array::arange(n, DType::I64)?);
    let a = match function {
        "cholesky" => &u + u.t() + Array::eye(n, dtype)? * (2 * n),
        "eigh" => &u + u.t(),
        "svd" | "eig" => u - 0.5,
        // Well conditioned, with each matrix's pivots in rows of its own.
        _ => {
            u + uniform(3, &[count, n, 1], dtype)?.argsort(1)?.equal(positions).cast(dtype)
                * (2 * n)
        }
    };
    a.eval()?;
    Ok(Workload::new(Work::Unknown, [a, uniform(2, &[count, n, 1], dtype)?], move |[a, b]| {
        Ok(match function {
            "solve" => vec![linalg::solve(a, b)?],
            "inv" => vec![linalg::inv(a)?],
            "cholesky" => vec![linalg::cholesky(a)?],
            "slogdet" => <[_; 2]>::from(linalg::slogdet(a)?).into(),
            "qr" => <[_; 2]>::from(linalg::qr(a)?).into(),
            "eigh" => <[_; 2]>::from(linalg::eigh(a)?).into(),
            "svd" => linalg::svd(a).map(|(u, s, vh)| vec![s, u, vh])?,
            _ => linalg::eig(a).and_then(|(values, v)| Ok(vec![values.abs().sum(1)?, v]))?,
        })
    }))
}
