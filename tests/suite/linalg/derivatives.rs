//! Each derivative against central differences, real and complex, to first and second order.

use arrayfuse::{
    Array, DType, Result,
    linalg::{self, Triangle},
    s,
};

use super::{assert_near, definite, random};
use crate::{
    derivative_rules::{Function, check_all},
    support::{counted, derivative},
};

/// A regular matrix from a `[3, 4]` one.
fn square(x: &Array) -> Result<Array> {
    Ok(x.slice(s![.., ..3])? + Array::from([[0.0, 2.0, 0.0], [3.0, 0.0, 0.0], [0.0, 0.0, 4.0]]))
}

fn positive(x: &Array) -> Result<Array> {
    Ok(x.slice(s![.., 1..])? + Array::eye(3, DType::F64)? * 4)
}

fn joined(parts: &[Array]) -> Result<Array> {
    Array::concat(&Vec::from_iter(parts.iter().map(Array::flatten)), 0)
}

fn lu(a: &Array) -> Result<Array> {
    linalg::lu(a).and_then(|lu| joined(&[lu.l(), lu.u()]))
}

/// What does not depend on the vectors that complete a basis.
fn of_full(basis: &Array, rank: usize) -> Result<Array> {
    let rest = basis.slice(s![.., rank..])?;
    joined(&[basis.slice(s![.., ..rank])?.abs(), rest.matmul(&rest.adjoint())?])
}

fn svd(a: &Array) -> Result<Array> {
    let (u, s, vh) = linalg::svd(a)?;
    joined(&[u.abs(), vh.abs(), (u * s.sin()).matmul(&vh)?, s])
}

fn cases() -> Vec<(String, Function)> {
    macro_rules! cases {
        ($(|$x:pat_param, $y:pat_param| $body:expr;)*) => {
            vec![$((stringify!($body).into(), Box::new(|$x: &Array, $y: &Array| Ok($body)) as Function)),*]
        };
    }
    cases! {
        |x, y| linalg::solve(square(x)?, y)?;
        |x, y| linalg::solve(Array::stack(&[square(x)?, square(y)?], 0)?, y.slice(s![.., 0])?)?;
        |x, y| linalg::solve(square(x)?, y.tile([1, 17])?)?.slice(s![.., ..;9])?;
        |x, y| linalg::solve(square(x)?.real(), y.reshape([2, 3, 2])?)?;
        |x, _| linalg::inv(square(x)?)?;
        |x, y| linalg::solve_triangular(positive(x)?, y, Triangle::Lower)?;
        |x, y| linalg::solve_triangular(positive(x)?, y, Triangle::Upper)?;
        |x, y| linalg::solve_tridiagonal(x.slice(s![0, 1..])? + 2, x.slice(s![1])?, x.slice(s![2, 1..])? + 1, y)?;
        |x, _| linalg::cholesky(positive(x)?)?;
        |x, y| joined(&[lu(x)?, lu(&y.t())?, lu(&square(x)?)?])?;
        |x, y| linalg::lu(square(x)?)?.solve(y)?;
        |x, _| linalg::qr(x).and_then(|(q, r)| joined(&[q, r]))?;
        |x, _| linalg::qr(x.t()).and_then(|(q, r)| joined(&[q, r]))?;
        |x, _| linalg::qr_full(x.reshape([6, 2])?).and_then(|(q, r)| joined(&[of_full(&q, 2)?, r]))?;
        |x, _| linalg::eigh(square(x)?).and_then(|(w, v)| joined(&[v.abs(), (&v * w.sin()).matmul(&v.adjoint())?, w]))?;
        |x, _| linalg::eigvalsh(square(x)?)?;
        |x, _| linalg::eig(square(x)?.triu(-1)? * Array::from([1.0, 2.0, 4.0])).and_then(|(w, v)| joined(&[w, v]))?;
        |x, _| linalg::eigvals(square(x)? * Array::from([1.0, -1.0, 1.0]))?.exp().sum(0)?;
        |x, y| joined(&[svd(x)?, svd(&y.t())?, svd(&square(x)?)?])?;
        |x, _| linalg::svd_full(x.reshape([6, 2])?).and_then(|(u, ..)| of_full(&u, 2))?;
        |x, _| linalg::svd_full(x.reshape([2, 6])?).and_then(|(.., vh)| of_full(&vh.adjoint(), 2))?;
        |x, _| linalg::svdvals(x)?;
        |x, y| joined(&[linalg::pinv(x.reshape([6, 2])?)?, linalg::pinv(y.reshape([2, 6])?)?])?;
        |x, y| linalg::pinv(linalg::outer(x.slice(s![0])?, y.slice(s![.., 0])?)?)?;
        |x, y| linalg::lstsq(x.reshape([6, 2])?, y.reshape([6, 2])?)?;
        |x, y| linalg::lstsq(x.reshape([2, 6])?, y.reshape([2, 6])?)?;
        |x, _| linalg::det(square(x)?)?;
        |x, y| linalg::det(Array::stack(&[x, y], 0)?.reshape([6, 2, 2])?)?;
        |x, _| linalg::slogdet(square(x)?).and_then(|(sign, log)| joined(&[sign, log]))?;
        |x, y| linalg::matrix_power(square(x)?, -3)? + linalg::matrix_power(square(y)?, 2)?;
        |x, y| linalg::cross(x.t(), y.slice(s![.., 0])?)? * linalg::trace(x)?;
    }
}

#[test]
fn every_rule_agrees_with_central_differences() {
    let step = counted(4, 1);
    for (first, dtype) in [DType::F64, DType::C64].into_iter().enumerate() {
        let chosen = Vec::from_iter(cases().into_iter().skip(2 * first % step).step_by(step));
        let count = chosen.len();
        assert_eq!(check_all(chosen, dtype).unwrap(), count);
    }
}

/// A large solve uses its factors again, for the adjoint.
#[test]
fn large_solves_and_determinants() -> Result<()> {
    let a = random(1, &[40, 40], DType::C64) + definite(2, &[40, 40], DType::C64).roll(7, 0)? / 20;
    let (b, inverse) = (random(3, &[40, 2], DType::C64), linalg::inv(&a)?);
    let of_b = inverse.adjoint().matmul(&b.ones_like())?;
    assert_near(derivative(b.clone(), |b| linalg::solve(&a, b)), &of_b, 1e-12);
    let of_a = -of_b.matmul(&inverse.matmul(&b)?.adjoint())?;
    assert_near(derivative(a.clone(), |a| linalg::solve(a, &b)), of_a, 1e-12);
    assert_near(derivative(a.clone(), |a| Ok(linalg::slogdet(a)?.1)), inverse.adjoint(), 1e-12);
    let det = linalg::det(&a)?;
    assert_near(derivative(a.clone(), |a| linalg::det(a)) / det.conj(), inverse.adjoint(), 1e-12);
    Ok(())
}

#[test]
fn empty_matrices_have_empty_derivatives() {
    let functions: [fn(&Array) -> Result<Array>; 6] = [
        |a| linalg::det(a.matmul(&a.t())?),
        |a| Ok(linalg::qr_full(a.t())?.0),
        |a| Ok(linalg::svd_full(a)?.2),
        |a| linalg::pinv(a),
        |a| Ok(linalg::lu(a)?.u()),
        |a| Ok(linalg::eigh(a.matmul(&a.t())?)?.1),
    ];
    for function in functions {
        assert_eq!(derivative(random(1, &[2, 0, 3], DType::F64), function).shape(), [2, 0, 3]);
    }
}
