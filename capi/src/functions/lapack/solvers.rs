//! Systems of equations, and inverses.

use arrayfuse::{
    linalg::{self, Triangle, solve_triangular},
    s,
};

use super::{
    matrix::{
        depth_below_diagonal, require_floating, require_no_options, require_one_matrix,
        require_solvable, require_square, unchecked,
    },
    pivots,
};
use crate::functions::prelude::*;

/// The properties that may come with a triangle. Only the unit diagonal changes the result.
const BESIDE_A_TRIANGLE: af_mat_prop = AF_MAT_DIAG_UNIT
    | AF_MAT_CONJ
    | AF_MAT_SYM
    | AF_MAT_POSDEF
    | AF_MAT_ORTHOG
    | AF_MAT_TRI_DIAG
    | AF_MAT_BLOCK_DIAG;

export! {
    fn af_solve(a: Array, b: Array, options: af_mat_prop) -> (out: Array) {
        require_same_floating(&a, &b)?;
        require_sides_to_fit(&a, &b)?;
        if a.is_empty() || b.is_empty() {
            return empty(a.dtype());
        }
        let triangles = options & (AF_MAT_UPPER | AF_MAT_LOWER);
        if triangles == 0 {
            require_no_options(options)?;
            require_solvable(&a)?;
            return unchecked(&general(&a.t(), &b.t())?.t());
        }
        require_square(&a)?;
        ensure!(
            options & !(triangles | BESIDE_A_TRIANGLE) == 0,
            AF_ERR_NOT_SUPPORTED,
            "the options {options} ask for a transpose, or are no af_mat_prop"
        );
        require_solvable(&a)?;
        let triangle = if triangles == AF_MAT_LOWER { Triangle::Lower } else { Triangle::Upper };
        let a = if options & AF_MAT_DIAG_UNIT == 0 { a } else { with_unit_diagonal(&a)? };
        unchecked(&solve_triangular(a.t(), b.t(), triangle)?.t())
    }

    fn af_solve_lu(a: Array, pivot: Array, b: Array, options: af_mat_prop) -> (out: Array) {
        require_one_matrix(&a)?;
        require_one_matrix(&b)?;
        if a.is_empty() || b.is_empty() {
            return empty(a.dtype());
        }
        require_same_floating(&a, &b)?;
        dtypes::require_same(pivot.dtype(), DType::I32, AF_ERR_DIFF_TYPE)
            .map_err(|failure| failure.about("pivot"))?;
        require_square(&a)?;
        require_sides_to_fit(&a, &b)?;
        require_no_options(options)?;
        require_solvable(&a)?;
        let sides = b.gather(&pivots::origins(&pivot, a.dims().0[0])?, Dim(0).axis())?;
        let halfway = solve_triangular(with_unit_diagonal(&a)?.t(), sides.t(), Triangle::Lower)?;
        unchecked(&solve_triangular(a.t(), halfway, Triangle::Upper)?.t())
    }

    fn af_inverse(input: Array, options: af_mat_prop) -> (out: Array) {
        require_one_matrix(&input)?;
        require_no_options(options)?;
        require_square(&input)?;
        require_floating(&input)?;
        if input.is_empty() {
            return Ok(input);
        }
        require_solvable(&input)?;
        unchecked(&linalg::inv(&input)?)
    }

    fn af_pinverse(input: Array, tolerance: f64, options: af_mat_prop) -> (out: Array) {
        require_no_options(options)?;
        require_floating(&input)?;
        ensure!(tolerance >= 0.0, AF_ERR_ARG, "the tolerance {tolerance} is not 0 or more");
        if input.is_empty() {
            return Ok(input);
        }
        require_solvable(&input)?;
        let (u, values, vh) = linalg::svd(&input)?;
        let longer = input.dims().0[0].max(input.dims().0[1]);
        let least = values.slice(s![.., .., ..1])? * (tolerance * longer as f64);
        let weights = (values.greater_equal(least) & values.greater(0)).select(values.recip(), 0);
        unchecked(&(vh.adjoint() * weights.unsqueeze(2)?).matmul(&u.adjoint())?)
    }
}

fn require_same_floating(a: &Array, b: &Array) -> Result<()> {
    require_floating(a)?;
    require_floating(b)?;
    dtypes::require_same(a.dtype(), b.dtype(), AF_ERR_DIFF_TYPE)
}

fn require_sides_to_fit(a: &Array, b: &Array) -> Result<()> {
    let (a, b) = (a.dims(), b.dims());
    ensure!(
        a.with(Dim(1), 1) == b.with(Dim(1), 1),
        AF_ERR_SIZE,
        "{a} and {b} may differ only in dim 1"
    );
    Ok(())
}

fn with_unit_diagonal(a: &Array) -> Result<Array> {
    Ok(depth_below_diagonal(a.dims())?.equal(0).select(1, a))
}

/// The solution for matrices of full rank: of least squares if they are tall, and of least norm if
/// they are wide. A QR finds those for much less than the SVD of [`linalg::lstsq`].
fn general(a: &Array, b: &Array) -> Result<Array> {
    let (rows, columns) = (a.shape()[2], a.shape()[3]);
    Ok(if rows == columns {
        linalg::solve(a, b)?
    } else if rows > columns {
        let (q, r) = linalg::qr(a)?;
        solve_triangular(r, q.adjoint().matmul(b)?, Triangle::Upper)?
    } else {
        let (q, r) = linalg::qr(a.adjoint())?;
        q.matmul(&solve_triangular(r.adjoint(), b, Triangle::Lower)?)?
    })
}
