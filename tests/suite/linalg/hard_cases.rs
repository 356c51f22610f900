//! Inputs on which other libraries' solvers have failed.

use std::f64::consts::TAU;

use arrayfuse::{Array, DType, Result, linalg, s};

use super::{assert_near, random};
use crate::support::{assert_error, assert_values, derivative, sized};

fn diagonal<const N: usize>(values: [f64; N]) -> Array {
    Array::eye(N, DType::F64).unwrap() * Array::from(values)
}

#[test]
fn infinity_and_nan_end_an_iteration_at_once() -> Result<()> {
    for (bad, order) in [(f64::INFINITY, 3), (f64::NAN, 3), (f64::NEG_INFINITY, 40), (f64::NAN, 40)]
    {
        let mut a = Array::zeros([order, order], DType::F64)?;
        a.assign(s![..3, ..3], Array::from([[2.0, 0.0, 1.0], [0.0, bad, 3.0], [4.0, 1.0, 5.0]]))?;
        let results = [
            linalg::svd(&a)?.0,
            linalg::svdvals(&a)?,
            linalg::eigh(&a)?.1,
            linalg::eigvalsh(&a)?,
            linalg::eig(&a)?.1.real(),
            linalg::eigvals(&a)?.real(),
        ];
        for result in results {
            assert_error!(result.to_vec::<f64>(), Linalg, "not finite");
        }
    }
    assert_error!(
        linalg::eigh(Array::from([[2.0, 0.0], [0.0, f64::INFINITY]]))?.0.to_vec::<f64>(),
        Linalg
    );
    Ok(())
}

#[test]
fn derivatives_at_repeated_values() -> Result<()> {
    let of_sum = derivative(diagonal([2.0, 2.0, 5.0]), |a| linalg::svdvals(a));
    assert_near(of_sum, diagonal([1.0; 3]), 1e-14);
    let ones = Array::ones([3, 3], DType::F64)?;
    assert_near(derivative(ones.clone(), |a| Ok(linalg::svd(a)?.1.square())), ones * 2, 1e-14);
    let of_squares = derivative(diagonal([3.0, 3.0]), |a| Ok(linalg::eigh(a)?.0.square()));
    assert_near(of_squares, diagonal([6.0, 6.0]), 1e-14);
    Ok(())
}

#[test]
fn empty_matrices() -> Result<()> {
    let zeros = |shape: [usize; 2]| Array::zeros(shape, DType::F64).unwrap();
    let shapes =
        |arrays: &[Array]| format!("{:?}", Vec::from_iter(arrays.iter().map(Array::shape)));
    assert_eq!(shapes(&<[_; 2]>::from(linalg::qr(zeros([0, 3]))?)), "[[0, 0], [0, 3]]");
    assert_eq!(shapes(&<[_; 2]>::from(linalg::qr(zeros([3, 0]))?)), "[[3, 0], [0, 0]]");
    assert_eq!(linalg::qr_full(zeros([3, 0]))?.0, diagonal([1.0; 3]));
    assert_eq!(shapes(&<[_; 3]>::from(linalg::svd(zeros([0, 3]))?)), "[[0, 0], [0], [0, 3]]");
    assert_values(linalg::det(zeros([0, 0]))?, &[1.0]);
    assert_values(linalg::matrix_rank(zeros([0, 2]))?, &[0i64]);
    assert_eq!(linalg::solve(zeros([0, 0]), zeros([0, 2]))?.shape(), [0, 2]);
    assert_eq!(linalg::lstsq(zeros([0, 2]), zeros([0, 1]))?, zeros([2, 1]));
    assert_eq!(linalg::inv(Array::zeros([0, 2, 2], DType::F64)?)?.to_vec::<f64>()?, [0.0; 0]);
    Ok(())
}

#[test]
fn zero_columns_and_pivots() -> Result<()> {
    let (z, y) = (Array::from([[0.0, 3.0], [0.0, 4.0]]), Array::from([[0.0, 2.0], [0.0, 3.0]]));
    assert_eq!(linalg::qr(&z)?, (diagonal([1.0; 2]), z));
    let lu = linalg::lu(&y)?;
    assert_eq!((lu.l(), lu.u()), (diagonal([1.0; 2]), y.clone()));
    assert_values(linalg::det(&y)?, &[0.0]);
    assert_values(
        Array::stack(&<[_; 2]>::from(linalg::slogdet(&y)?), 0)?,
        &[0.0, f64::NEG_INFINITY],
    );
    assert_error!(linalg::solve(&y, Array::from([6.0, 8.0]))?.to_vec::<f64>(), Linalg, "singular");
    assert_values(
        linalg::solve(Array::from([[0.0, 2.0], [4.0, 0.0]]), Array::from([6.0, 8.0]))?,
        &[2.0, 3.0],
    );
    let (zero, one) = (Array::from([0.0, 0.0]), Array::from([1.0]));
    assert_values(
        linalg::solve_tridiagonal(&one, zero, &one, Array::from([6.0, 8.0]))?,
        &[8.0, 6.0],
    );
    Ok(())
}

#[test]
fn only_rank_one_is_a_vector() -> Result<()> {
    let a = Array::stack(&[diagonal([1.0, 2.0]), diagonal([4.0, 8.0])], 0)?;
    let x = linalg::solve(&a, Array::from([[8.0, 16.0], [24.0, 32.0]]))?;
    assert_eq!(x, Array::from([[[8.0, 16.0], [12.0, 16.0]], [[2.0, 4.0], [3.0, 4.0]]]));
    assert_eq!(linalg::solve(&a, Array::from([8.0, 16.0]))?, Array::from([[8.0, 8.0], [2.0, 2.0]]));
    Ok(())
}

/// A threshold in proportion to the rows would drop the second column.
#[test]
fn nearly_parallel_columns_of_a_tall_matrix() -> Result<()> {
    let columns = random(1, &[sized(3_000, 600_000), 2], DType::F32);
    let a = columns.matmul(&Array::from([[1.0f32, 1.0], [0.0, 1e-3]]))?;
    let (q, r) = linalg::qr(&a)?;
    assert_near(q.matmul(&r)?, &a, 2e-4);
    let values = linalg::svdvals(&a)?.to_vec::<f32>()?;
    assert!((values[1] / values[0] / 5e-4 - 1.0).abs() < 0.05, "{values:?}");
    Ok(())
}

#[test]
fn rounding_does_not_pile_up_along_constant_columns() -> Result<()> {
    let rows = sized(100_000, 1_000_000);
    let mut a = random(1, &[rows, sized(17, 32)], DType::F32);
    a.assign(s![.., ..2], Array::from([1.0f32, 0.7]))?;
    let corner = linalg::qr(&a)?.1.slice(s![0, ..2])?.abs().to_vec::<f32>()?;
    assert!((corner[1] / corner[0] / 0.7 - 1.0).abs() < 1e-5, "{corner:?}");
    Ok(())
}

#[test]
fn extreme_scales_are_kept() -> Result<()> {
    assert_values(linalg::svdvals(diagonal([1e-200, 1.0, 1e-180]))?, &[1.0, 1e-180, 1e-200]);
    let [large, small] = [2f64.powi(1000), 2f64.powi(-1000)];
    assert_values(linalg::det(diagonal([large, large, small, small]))?, &[1.0]);
    let [a, b] = [1.5f32, 3e38].map(|it| Array::from([[it]]).cast(DType::C32));
    assert_near(linalg::solve(a, b)?.real() / 2e38, Array::from([[1f32]]), 1e-6);
    assert_values(linalg::solve(diagonal([1e-310, 1.0]), Array::from([1e-310, 2.0]))?, &[1.0, 2.0]);
    Ok(())
}

#[test]
fn eigenvalues_of_matrices_that_need_balancing() -> Result<()> {
    // A Jordan block, the wrong way up.
    let chain =
        Array::eye(12, DType::F64)? * 2 + Array::eye(13, DType::F64)?.slice(s![..12, 1..])?;
    assert_near(linalg::eigvals(&chain)?, Array::full([12], 2.0)?, 0.0);
    assert!(linalg::eig(&chain)?.1.is_finite().all(..)?.item::<bool>()?);
    let graded = Array::from([[1.0, 1e10, 0.0], [1e-10, 1.0, 1e10], [0.0, 1e-10, 1.0]]);
    let root = 2f64.sqrt();
    assert_near(
        linalg::eigvals(graded)?.real().sort(0)?,
        Array::from([1.0 - root, 1.0, 1.0 + root]),
        1e-14,
    );
    Ok(())
}

/// Back substitution alone would overflow, or divide by zero.
#[test]
fn defective_matrices_have_true_eigenvectors() -> Result<()> {
    let shift = |n: usize, by: usize| Array::eye(n + by, DType::F64)?.slice(s![by.., ..n]);
    let turns = (shift(40, 1)? - shift(40, 1)?.t())
        * (Array::arange(40, DType::I64)?.unsqueeze(1)?.minimum(Array::arange(40, DType::I64)?)
            % 2)
        .equal(0);
    for a in [shift(40, 1)?, &turns + shift(40, 2)?, turns] {
        let (values, vectors) = linalg::eig(&a)?;
        assert_near(a.matmul(&vectors)?, &vectors * values, 1e-13);
        assert_near(vectors.norm(0)?, Array::full([40], 1.0)?, 1e-14);
    }
    Ok(())
}

#[test]
fn a_repeated_value_of_a_symmetric_matrix_has_independent_vectors() -> Result<()> {
    for order in [17, 33, 70] {
        let places = Array::arange(order, DType::I64)?;
        for dtype in [DType::F32, DType::F64, DType::C64] {
            let chessboard = ((places.unsqueeze(1)? + &places) % 2).cast(dtype);
            for a in [chessboard.ones_like(), chessboard] {
                let least =
                    linalg::svdvals(linalg::eig(a)?.1)?.min(0)?.cast(DType::F64).item::<f64>()?;
                assert!(least > 0.5, "{order} {dtype}: {least}");
            }
        }
    }
    Ok(())
}

/// The square of this matrix is `order / 2` times the identity plus a reflection, so its singular values are two
/// clusters. Divide and conquer goes wrong at about one order in ten.
#[test]
fn singular_values_in_clusters() -> Result<()> {
    for order in [132, 148, 184, 212, 256] {
        let places = Array::arange(order, DType::F64)?;
        let products = places.unsqueeze(1)? * &places;
        let expected =
            places.less_equal(order as f64 / 2.0).cast(DType::F64) * (order as f64).sqrt();
        for turns in [&products % order as f64, products] {
            let a = (turns * (TAU / order as f64)).cos();
            let (u, s, vh) = linalg::svd(&a)?;
            assert_near(linalg::svdvals(&a)?, &expected, 1e-10);
            assert_near(&s, &expected, 1e-10);
            assert_near((u * s).matmul(&vh)?, a, 1e-12);
        }
    }
    Ok(())
}

#[test]
fn a_large_block_of_tiny_entries_leaves_the_vectors_orthonormal() -> Result<()> {
    for (dtype, scale, tolerance) in
        [(DType::F64, 1e-160, 1e-12), (DType::F64, 1e-310, 1e-12), (DType::F32, 1e-40, 1e-4)]
    {
        let block = random(1, &[140, 140], DType::F64) * scale;
        let mut a = (&block + block.t()).cast(dtype);
        a.assign(s![0, 0], 1)?;
        let ((u, _, vh), (values, vectors)) = (linalg::svd(&a)?, linalg::eigh(&a)?);
        assert_near(a.matmul(&vectors)?, &vectors * values, tolerance);
        for basis in [u, vh, vectors] {
            assert_near(basis.t().matmul(&basis)?, Array::eye(140, dtype)?, tolerance);
        }
    }
    Ok(())
}

#[test]
fn an_empty_batch_of_tridiagonal_systems_keeps_a_bad_index() -> arrayfuse::Result<()> {
    let none = |len: usize| Array::zeros([0, len], DType::F32);
    let b = Array::from([[1f32]]).gather(&Array::from([2]), 0)?;
    let x = arrayfuse::linalg::solve_tridiagonal(none(0)?, none(1)?, none(0)?, b)?;
    assert!(matches!(x.to_vec::<f32>(), Err(arrayfuse::Error::Index { index: 2, .. })));
    Ok(())
}
