//! Checks of a decomposition that take only a few products with a vector.
//!
//! Two matrices that differ almost surely give different images of one scattered vector, the *probe*.

use faer::{Accum, Mat, MatRef, Par, linalg::matmul::matmul, traits::Conjugate};

use super::field::Field;

/// A number in `-1..=1` that follows no pattern in `at`. Each `seed` gives other numbers.
pub(super) fn scattered(seed: usize, at: usize) -> f64 {
    ((1 + seed) as f64 * ((2 + at) as f64).ln() * 1e3).sin()
}

/// Whether `Qᴴ Q = 1`, but for rounding.
pub(super) fn is_orthonormal<T: Field>(q: MatRef<'_, T>) -> bool {
    let x = probe::<T>(q.ncols());
    let back = times(q.adjoint(), times(q, x.as_ref()).as_ref());
    are_near(back.as_ref(), x.as_ref(), length(x.as_ref()))
}

/// Whether `A V = U S`, but for rounding. `s` is a column, and `U` may have more columns than it has values.
pub(super) fn is_svd<T: Field>(a: MatRef<'_, T>, [u, s, v]: [MatRef<'_, T>; 3]) -> bool {
    let x = probe::<T>(s.nrows());
    let stretched = Mat::from_fn(s.nrows(), 1, |at, _| s[(at, 0)] * x[(at, 0)]);
    let image = times(a, times(v, x.as_ref()).as_ref());
    are_near(image.as_ref(), times(u.subcols(0, s.nrows()), stretched.as_ref()).as_ref(), length(s))
}

fn probe<T: Field>(len: usize) -> Mat<T> {
    Mat::from_fn(len, 1, |at, _| T::of(scattered(0, at)))
}

fn times<T: Field>(
    matrix: MatRef<'_, impl Conjugate<Canonical = T>>,
    column: MatRef<'_, T>,
) -> Mat<T> {
    let mut image = Mat::zeros(matrix.nrows(), 1);
    matmul(image.as_mut(), Accum::Replace, matrix, column, T::of(1.0), Par::Seq);
    image
}

fn length<T: Field>(column: MatRef<'_, T>) -> f64 {
    (0..column.nrows()).map(|at| column[(at, 0)].widen().norm_sqr()).sum::<f64>().sqrt()
}

/// Sound results are within about `30 ε` of `scale` up to order 1,000. NaN is near nothing.
fn are_near<T: Field>(a: MatRef<'_, T>, b: MatRef<'_, T>, scale: f64) -> bool {
    let gap = Mat::from_fn(a.nrows(), 1, |at, _| a[(at, 0)] - b[(at, 0)]);
    length(gap.as_ref()) <= (64.0 + 4.0 * (a.nrows() as f64).sqrt()) * T::EPSILON * scale
}
