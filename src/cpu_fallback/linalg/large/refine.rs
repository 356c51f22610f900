//! Inverse iteration, for the eigenvectors that faer gets wrong.
//!
//! Its back substitution takes eigenvalues for equal when they are within `n² ε` or so, and overflows on a long Jordan
//! block. Its eigenvalues are sound, so each has a vector with a small residual, which this module finds.

use faer::{
    Conj, Mat, MatRef, Par,
    dyn_stack::{MemBuffer, MemStack},
    linalg::{evd::hessenberg, householder, qr::no_pivoting::factor::recommended_block_size},
};
use num_complex::Complex64;

use super::{field::Field, probe::scattered};

/// A solution is scaled down when it passes this.
const LARGE: f64 = 1e100;

/// A matrix as `Q H Qᴴ`, where `H` has no entry below its first subdiagonal.
pub(super) struct Hessenberg {
    /// The rows of `H`, and the columns of `Q`.
    rows: Vec<Vec<Complex64>>,
    basis: Vec<Vec<Complex64>>,
}

impl Hessenberg {
    /// The matrix has an order of at least 2, and entries near 1.
    pub(super) fn of<T: Field>(matrix: MatRef<'_, T>, par: Par) -> Self {
        let (order, rest) = (matrix.nrows(), matrix.nrows() - 1);
        let block = recommended_block_size::<T>(rest, rest);
        let (mut packed, mut factors) = (matrix.to_owned(), Mat::<T>::zeros(block, rest));
        let mut q = Mat::<T>::identity(order, order);
        let mut room = MemBuffer::new(
            hessenberg::hessenberg_in_place_scratch::<T>(order, block, par, Default::default()).or(
                householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<T>(
                    rest, block, rest,
                ),
            ),
        );
        let stack = MemStack::new(&mut room);
        hessenberg::hessenberg_in_place(
            packed.as_mut(),
            factors.as_mut(),
            par,
            stack,
            Default::default(),
        );
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            packed.get(1.., ..rest),
            factors.as_ref(),
            Conj::No,
            q.get_mut(1.., 1..),
            par,
            stack,
        );
        let lines = |entry: &dyn Fn(usize, usize) -> T| {
            (0..order).map(|line| (0..order).map(|at| entry(line, at).widen()).collect()).collect()
        };
        let rows = lines(&|i, j| if i > j + 1 { T::of(0.0) } else { packed[(i, j)] });
        Self { rows, basis: lines(&|j, i| q[(i, j)]) }
    }

    /// A vector whose residual for `value` is about the least. Where several are, each `seed` gives another mixture of them.
    pub(super) fn vector(&self, value: Complex64, seed: usize) -> Vec<Complex64> {
        let mut x =
            Vec::from_iter((0..self.rows.len()).map(|at| Complex64::from(scattered(seed, at))));
        // `H - λ` and its triangular factor `R` give each vector the same residual. So `R⁻¹ R⁻ᴴ` brings out the best.
        let r = self.triangular(value);
        for row in 0..x.len() {
            x[row] /= r[row][row].conj();
            keep_in_range(&mut x, row);
            let (known, rest) = x[row..].split_first_mut().expect("it has that row");
            rest.iter_mut().zip(&r[row][row + 1..]).for_each(|(x, r)| *x -= r.conj() * *known);
        }
        for row in (0..x.len()).rev() {
            let known: Complex64 =
                r[row][row + 1..].iter().zip(&x[row + 1..]).map(|(r, x)| r * x).sum();
            x[row] = (x[row] - known) / r[row][row];
            keep_in_range(&mut x, row);
        }
        let mut vector = vec![Complex64::ZERO; x.len()];
        for (column, weight) in self.basis.iter().zip(x) {
            vector.iter_mut().zip(column).for_each(|(entry, q)| *entry += q * weight);
        }
        vector
    }

    /// The `R` of `H - value`, by plane rotations. A pivot that is mere rounding is given that size.
    fn triangular(&self, value: Complex64) -> Vec<Vec<Complex64>> {
        let mut rows = self.rows.clone();
        (0..rows.len()).for_each(|at| rows[at][at] -= value);
        for step in 0..rows.len() {
            if let [upper, lower, ..] = &mut rows[step..]
                && lower[step].norm() > f64::MIN_POSITIVE
            {
                let length = upper[step].norm().hypot(lower[step].norm());
                let (cosine, sine) = (upper[step] / length, lower[step] / length);
                for (a, b) in upper[step..].iter_mut().zip(&mut lower[step..]) {
                    (*a, *b) = (cosine.conj() * *a + sine.conj() * *b, cosine * *b - sine * *a);
                }
            }
            if rows[step][step].norm() < f64::EPSILON {
                rows[step][step] = f64::EPSILON.into();
            }
        }
        rows
    }
}

fn keep_in_range(x: &mut [Complex64], latest: usize) {
    let size = x[latest].l1_norm();
    if size > LARGE {
        x.iter_mut().for_each(|entry| *entry /= size);
    }
}
