//! Batches, layouts, dtypes, and arguments that do not fit.

use arrayfuse::{
    Array, DType, Order, Result,
    linalg::{self, Triangle},
    s,
};

use super::{assert_near, definite, random};
use crate::support::{assert_error, assert_values};

#[test]
fn batches_broadcast() -> Result<()> {
    for order in [3, 34] {
        for [of_a, of_b] in
            [[&[2, 1][..], &[3][..]], [&[], &[2, 3]], [&[1, 1], &[3]], [&[2, 3], &[]]]
        {
            let a = definite(1, &[of_a, &[order, order]].concat(), DType::F64);
            let b = random(2, &[of_b, &[order, 2]].concat(), DType::F64);
            for x in [linalg::solve(&a, &b)?, linalg::lstsq(&a, &b)?, linalg::lu(&a)?.solve(&b)?] {
                let product = a.matmul(&x)?;
                assert_near(&product, b.broadcast_to(product.shape())?, 1e-13);
            }
        }
    }
    let deepest = definite(1, &[2, 1, 1, 2, 1, 1, 2, 2], DType::F64);
    assert_eq!(linalg::svd(&deepest)?.1.shape(), [2, 1, 1, 2, 1, 1, 2]);
    Ok(())
}

#[test]
fn layouts_change_no_bit() -> Result<()> {
    let functions: [fn(&Array) -> Result<Array>; 6] = [
        |a| linalg::solve(a, a),
        |a| linalg::cholesky(a),
        |a| Ok(linalg::qr(a)?.0),
        |a| Ok(linalg::eigh(a)?.1),
        |a| Ok(linalg::svd(a)?.2),
        |a| linalg::eigvals(a),
    ];
    for order in [4, 34] {
        let a = definite(1, &[2, order, order], DType::F64);
        let padded = a.repeat(2, 2)?.flip(1)?.to_order(Order::ColumnMajor)?;
        padded.eval()?;
        let (view, shared) =
            (padded.slice(s![.., ..;-1, 1..;2])?, a.slice(s![1])?.broadcast_to(a.shape())?);
        for function in functions {
            let expected = function(&a)?;
            assert_eq!(function(&view)?, expected);
            assert_eq!(function(&shared)?.slice(s![0])?, expected.slice(s![1])?);
        }
    }
    Ok(())
}

#[test]
fn dtypes_are_promoted() -> Result<()> {
    use DType::*;
    let eye = |dtype| Array::eye(2, dtype).unwrap();
    for (given, found) in [(Bool, F64), (I32, F64), (F16, F32), (BF16, F32), (C32, C32)] {
        assert_eq!(linalg::inv(eye(given))?, eye(found));
    }
    assert_eq!(linalg::solve(eye(F64), eye(C32))?.dtype(), C64);
    assert_eq!(
        (linalg::svdvals(eye(C32))?.dtype(), linalg::eigvals(eye(F32))?.dtype()),
        (F32, C32)
    );
    Ok(())
}

#[test]
fn composed_functions() -> Result<()> {
    let a = Array::from([[1, 2], [3, 4]]);
    assert_values(linalg::trace(&a)?, &[5.0]);
    assert_values(
        linalg::trace(Array::arange(12, DType::F32)?.reshape([2, 2, 3])?)?,
        &[4f32, 16.0],
    );
    assert_values(linalg::matrix_power(&a, 0)?, &[1.0, 0.0, 0.0, 1.0]);
    assert_values(linalg::matrix_power(&a, 5)?, &[1069.0, 1558.0, 2337.0, 3406.0]);
    assert_near(linalg::matrix_power(&a, -2)?, Array::from([[5.5, -2.5], [-3.75, 1.75]]), 1e-14);
    assert_values(
        linalg::outer(Array::from([1, 2]), Array::from([3, 4, 5]))?,
        &[3.0, 4.0, 5.0, 6.0, 8.0, 10.0],
    );
    assert_values(
        linalg::cross(Array::from([[1, 2, 3]]), Array::from([4, 5, 6]))?,
        &[-3.0, 6.0, -3.0],
    );
    let (sign, logarithm) = linalg::slogdet(&a)?;
    assert_near(sign * logarithm.exp(), Array::scalar(-2.0), 1e-14);
    let flat = Array::from([[1, 2, 3], [4, 5, 6], [7, 8, 9]]);
    assert_values(linalg::matrix_rank(&flat)?, &[2i64]);
    // The solution of least norm has no part along (1, -2, 1).
    assert_near(linalg::lstsq(&flat, Array::from([6, 15, 24]))?, Array::from([1.0; 3]), 1e-13);
    Ok(())
}

#[test]
fn misfits_are_refused_at_the_call() {
    let zeros = |shape: &[usize]| Array::zeros(shape, DType::F32).unwrap();
    let (wide, square) = (zeros(&[2, 3]), zeros(&[4, 2, 2]));
    assert_error!(linalg::qr(zeros(&[3])), Shape, "qr", "[3]", "two axes");
    assert_error!(linalg::trace(zeros(&[])), Shape, "trace");
    for result in
        [linalg::inv(&wide), linalg::det(&wide), linalg::cholesky(&wide), linalg::eigvals(&wide)]
    {
        assert_error!(result, Shape, "[2, 3]", "not square");
    }
    assert_error!(linalg::lu(&wide).unwrap().solve(zeros(&[2])), Shape, "not square");
    assert_error!(linalg::solve(&square, zeros(&[4, 2])), Shape, "[2] or [.., 2, k]", "[4, 2]");
    assert_error!(linalg::lstsq(&wide, zeros(&[])), Shape, "lstsq");
    assert_error!(
        linalg::solve_triangular(&square, zeros(&[3, 2, 1]), Triangle::Upper),
        Shape,
        "broadcast"
    );
    assert_error!(linalg::solve_tridiagonal(&wide, &wide, &wide, &wide), Shape, "n - 1");
    assert_error!(linalg::outer(&wide, zeros(&[2])), Shape, "vectors");
    assert_error!(linalg::cross(&wide, zeros(&[2])), Shape, "length 3");
    assert_error!(linalg::qr_full(zeros(&[1 << 40, 1])), Shape, "qr");
}
