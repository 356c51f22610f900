//! Dense solvers: batches of small matrices, and the tall panels of large ones.

use arrayfuse::{
    Array, Complex64, Device, Result,
    linalg::{self, Triangle},
};

use crate::case;

/// The entries in each batch.
pub(crate) const ENTRIES: usize = 1 << 18;

/// Matrices like `data`, with scattered entries in `-1..1` and `shift` added to the diagonal. The steps of a solver
/// depend on its values, so they are made on the host, where no block is skipped.
fn matrices(data: &Array, [rows, columns]: [usize; 2], shift: f64) -> Result<Array> {
    let count = ENTRIES / (rows * columns);
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 23) - 1.0
    };
    let entry = |at: usize| {
        let is_diagonal = at / columns % rows == at % columns;
        Complex64::new(next() + shift * f64::from(is_diagonal), next())
    };
    let all = Array::from_iter((0..count * rows * columns).map(entry)).to(&Device::cpu())?;
    let all = if data.dtype().is_complex() { all } else { all.real() };
    all.cast(data.dtype()).reshape([count, rows, columns])?.to(&data.device())
}

pub(crate) fn solvers(data: &Array) -> Result<()> {
    let sides = |a: &Array| -> Result<Array> {
        let [count, rows] = [a.shape()[0], a.shape()[1]];
        crate::part(data, 0, [count, rows, 1])
    };
    for order in [3, 8, 32] {
        let a = matrices(data, [order; 2], 0.0)?;
        let (b, positive) = (sides(&a)?, matrices(data, [order; 2], 2.0 * order as f64)?);
        case(&format!("solve {order}"), &[&a, &b], &[linalg::solve(&a, &b)?])?;
        case(&format!("cholesky {order}"), &[&positive], &[linalg::cholesky(&positive)?])?;
        case(&format!("eigh {order}"), &[&a], &<[_; 2]>::from(linalg::eigh(&a)?))?;
    }
    let a = matrices(data, [32; 2], 4.0)?;
    case("triangular 32", &[&a, &a], &[linalg::solve_triangular(&a, &a, Triangle::Lower)?])?;
    for (name, shape) in [("32", [32; 2]), ("512 × 32", [512, 32])] {
        let a = matrices(data, shape, 0.0)?;
        // The permutation comes with the factors, which have the size of the input.
        case(&format!("lu {name}"), &[&a, &a], &[linalg::lu(&a)?.permutation().clone()])?;
        case(&format!("qr {name}"), &[&a], &<[_; 2]>::from(linalg::qr(&a)?))?;
        case(&format!("svd {name}"), &[&a], &<[_; 3]>::from(linalg::svd(&a)?))?;
    }
    let [off, diagonal] = [255, 256].map(|len| crate::part(data, 0, [1024, len]));
    let (off, diagonal) = (off?, diagonal?);
    let x = linalg::solve_tridiagonal(&off, &diagonal, &off, &diagonal)?;
    case("tridiagonal 256", &[&off, &diagonal, &off, &diagonal], &[x])
}
