//! Derivatives of smooth functions where values repeat or vanish, and the usual formulas divide by zero.

use arrayfuse::{
    Array, DType, Device, Result,
    autodiff::{checkpoint, jvp, vjp},
    linalg,
};

use super::{assert_near, random};
use crate::support::{counted, derivative};

type Function = fn(&Array) -> Result<Array>;

fn hermitian(a: &Array) -> Array {
    (a + a.adjoint()) * 0.5
}

/// A matrix with these singular values, in random bases.
fn with_values(values: &[f64], rows: usize, seeds: [u64; 2], dtype: DType) -> Result<Array> {
    let basis = |seed, rows| linalg::qr(random(seed, &[rows, values.len()], dtype)).map(|(q, _)| q);
    let a = (basis(seeds[0], rows)? * Array::from(values.to_vec()))
        .matmul(&basis(seeds[1], values.len())?.adjoint())?;
    a.eval().map(|()| a)
}

/// Asserts that two spellings of one function have the same derivatives at `a`, backward and forward.
#[track_caller]
fn assert_same_derivatives(
    a: &Array,
    function: impl Fn(&Array) -> Result<Array>,
    plain: Function,
) -> Result<()> {
    let weights = random(7, plain(a)?.shape(), a.dtype());
    let weighted = |output: Array| Ok(output * &weights);
    let expected = derivative(a.clone(), |a| weighted(plain(a)?));
    assert_near(derivative(a.clone(), |a| weighted(function(a)?)), expected, 1e-6);
    let (leaf, direction) = ([a.require_grad()], [random(8, a.shape(), a.dtype())]);
    assert_near(
        jvp(&function(&leaf[0])?, &leaf, &direction)?,
        jvp(&plain(&leaf[0])?, &leaf, &direction)?,
        1e-6,
    );
    Ok(())
}

fn cube_by_eigh(a: &Array) -> Result<Array> {
    let (values, vectors) = linalg::eigh(hermitian(a))?;
    (&vectors * values.pow(3)).matmul(&vectors.adjoint())
}

fn cube(a: &Array) -> Result<Array> {
    linalg::matrix_power(hermitian(a), 3)
}

fn dtypes() -> &'static [DType] {
    counted(&[DType::F64], &[DType::F64, DType::C64])
}

#[test]
fn functions_of_a_hermitian_matrix() -> Result<()> {
    for &dtype in dtypes() {
        for values in
            [[2.0, 2.0, 2.0, 5.0], [0.0, 0.0, 1.0, 1.0 + 1e-13], [1.0, 1.0 + 1e-9, 3.0, 3.0 + 1e-7]]
        {
            assert_same_derivatives(&with_values(&values, 4, [1, 1], dtype)?, cube_by_eigh, cube)?;
        }
        for a in [Array::eye(4, dtype)?, Array::zeros([4, 4], dtype)?] {
            assert_same_derivatives(&a, cube_by_eigh, cube)?;
        }
    }
    Ok(())
}

#[test]
fn the_limit_holds_in_a_checkpoint_a_loop_and_a_quadratic_form() -> Result<()> {
    let a = with_values(&[1.0, 1.0, 0.5], 3, [1, 1], DType::F64)?;
    let saving = |a: &Array| Ok(checkpoint(|a| Ok(vec![cube_by_eigh(&a[0])?]), &[a])?.remove(0));
    assert_same_derivatives(&a, saving, cube)?;
    assert_same_derivatives(
        &a,
        |a| cube_by_eigh(&(cube_by_eigh(a)? + a)),
        |a| cube(&(cube(a)? + a)),
    )?;
    let form = |a: &Array| {
        let (values, vectors) = linalg::eigh(hermitian(a))?;
        (vectors.sum(0)?.square() * values.pow(3)).sum(0)
    };
    assert_same_derivatives(&a, form, |a| cube(a)?.sum(..))
}

#[test]
fn the_limit_holds_after_a_long_loop_in_the_basis_of_the_vectors() -> Result<()> {
    fn by_modes(a: &Array) -> Result<Array> {
        let (values, vectors) = linalg::eigh(hermitian(a))?;
        let force = vectors.t().matmul(&random(2, &[3], a.dtype()))?;
        let step = |modes: Array, _| &modes - 0.1 * &values * &modes;
        vectors.matmul(&(0..12).fold(force, step))
    }
    fn by_nodes(a: &Array) -> Result<Array> {
        let step = |x: Array, _| Ok(&x - 0.1 * hermitian(a).matmul(&x)?);
        (0..12).try_fold(random(2, &[3], a.dtype()), step)
    }
    assert_same_derivatives(
        &with_values(&[1.0, 1.0, 0.5], 3, [1, 1], DType::F64)?,
        by_modes,
        by_nodes,
    )
}

#[test]
fn a_function_of_a_matrix_that_is_not_normal() -> Result<()> {
    let square = |a: &Array| {
        let (values, vectors) = linalg::eig(a)?;
        Ok((&vectors * values.square()).matmul(&linalg::inv(&vectors)?)?.real())
    };
    let a = Array::from([[2.0, 0.0, 1.0], [0.0, 2.0, -3.0], [0.0, 0.0, 5.0]]);
    assert_same_derivatives(&a, square, |a| a.matmul(a))
}

#[test]
fn odd_functions_of_the_singular_values() -> Result<()> {
    let cubed = |a: &Array| {
        let (u, s, vh) = linalg::svd(a)?;
        (u * (s.pow(3) + s)).matmul(&vh)
    };
    let plain: Function = |a| Ok(a.matmul(&a.adjoint())?.matmul(a)? + a);
    for &dtype in dtypes() {
        for values in [[2.0, 2.0, 1.0], [3.0, 0.0, 0.0], [0.0; 3]] {
            let a = with_values(&values, 5, [1, 2], dtype)?;
            assert_same_derivatives(&a, cubed, plain)?;
            assert_same_derivatives(&a.t(), cubed, plain)?;
        }
    }
    Ok(())
}

/// The derivative of `function`, which is tracked if `a` is.
fn gradient(a: &Array, function: impl Fn(&Array) -> Result<Array>) -> Result<Array> {
    let a = if a.is_tracked() { a.clone() } else { a.require_grad() };
    let output = function(&a)?;
    Ok(vjp(&output, &output.ones_like(), &[a])?.remove(0))
}

#[test]
fn second_derivatives_of_the_values() -> Result<()> {
    let a = with_values(&[2.0, 2.0, 0.0], 3, [1, 1], DType::F64)?;
    let by_values = |a: &Array| gradient(a, |a| linalg::eigvalsh(hermitian(a))?.pow(3).sum(0));
    assert_same_derivatives(&a, by_values, |a| gradient(a, |a| linalg::trace(cube(a)?)))?;
    let by_values = |a: &Array| gradient(a, |a| linalg::svdvals(a)?.square().sum(0));
    assert_same_derivatives(&Array::ones([3, 3], DType::F64)?, by_values, |a| Ok(a * 2))
}

/// A vector with a neighbour 1e-10 away does turn that fast.
#[test]
fn a_small_gap_is_not_taken_for_none() {
    let a = Array::from([[1.0, 0.0], [0.0, 1.0 + 2f64.powi(-33)]]);
    let slope = derivative(a, |a| linalg::eigh(a)?.1.slice(arrayfuse::s![.., 0])?.prod(0));
    assert_near(slope, Array::from([[0.0, 0.0], [-2f64.powi(33), 0.0]]), 1e-3);
}

#[test]
fn determinants_of_singular_matrices_to_third_order() -> Result<()> {
    use arrayfuse::s;
    let det: Function = |a| linalg::det(a);
    fn by_rows(a: &Array) -> Result<Array> {
        linalg::cross(a.slice(s![0])?, a.slice(s![1])?)?.dot(&a.slice(s![2])?)
    }
    fn second(a: &Array, function: Function) -> Result<Array> {
        gradient(a, |a| Ok(gradient(a, function)? * random(3, &[3, 3], a.dtype())))
    }
    let exact = [
        [[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [1.0, 0.0, 1.0]],
        [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3]],
        [[1.0; 3]; 3],
        [[0.0; 3]; 3],
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    ];
    for &dtype in dtypes() {
        let rounded = with_values(&[2.0, 1.0, 0.0], 3, [1, 2], dtype)?;
        for a in exact.map(|a| Array::from(a).cast(dtype)).into_iter().chain([rounded]) {
            assert_same_derivatives(&a, det, by_rows)?;
            assert_same_derivatives(&a, |a| gradient(a, det), |a| gradient(a, by_rows))?;
            assert_near(
                gradient(&a, |a| second(a, det))?,
                gradient(&a, |a| second(a, by_rows))?,
                1e-6,
            );
        }
    }
    Ok(())
}

#[test]
fn second_derivatives_through_the_vectors() -> Result<()> {
    fn slope(a: &Array, function: Function) -> Result<Array> {
        gradient(a, |a| Ok(function(a)?.square() * random(3, a.shape(), a.dtype())))
    }
    fn second(a: &Array, function: Function) -> Result<Array> {
        gradient(a, |a| Ok(slope(a, function)? * random(4, a.shape(), a.dtype())))
    }
    let by_svd: Function = |a| linalg::svd(a).and_then(|(u, s, vh)| (u * s.pow(3)).matmul(&vh));
    let by_products: Function = |a| a.matmul(&a.adjoint())?.matmul(a);
    let cases: [(_, _, Function, Function); 2] =
        [(3, [1, 1], cube_by_eigh, cube), (4, [1, 2], by_svd, by_products)];
    for &dtype in dtypes() {
        for values in counted(&[[1.0, 1.0, 0.5]][..], &[[1.0, 1.0, 0.5], [1.0; 3], [1.0, 0.0, 0.0]])
        {
            for &(rows, seeds, decomposed, plain) in &cases[..counted(1, 2)] {
                let a = with_values(values, rows, seeds, dtype)?;
                assert_near(second(&a, decomposed)?, second(&a, plain)?, 1e-9);
            }
        }
    }
    Ok(())
}

#[test]
fn a_limit_that_is_not_known_is_nan() -> Result<()> {
    let is_nan = |slope: Array| slope.is_nan().any(..)?.item::<bool>();
    let jordan = Array::from([[1.0, 1.0], [0.0, 1.0]]);
    assert!(is_nan(derivative(jordan, |a| Ok(linalg::eigvals(a)?.square().real())))?);
    // A third derivative is hundreds of kernels, which a GPU would have to compile.
    let second = |a: &Array| gradient(a, |a| gradient(a, cube_by_eigh));
    for (last, is_unknown) in [(1.0, true), (2.0, false)] {
        let a = Array::from([[1.0, 0.0], [0.0, last]]).to(&Device::cpu())?;
        assert_eq!(is_nan(derivative(a, second))?, is_unknown);
    }
    Ok(())
}

#[test]
fn cofactors_at_any_rank_and_scale() -> Result<()> {
    let cofactors = |a: Array| derivative(a, |a| linalg::det(a));
    let none = Array::zeros([40, 40], DType::F32)?;
    for scale in [0, 1000] {
        assert_near(cofactors(&none + scale), &none, 0.0);
    }
    let shift = Array::eye(41, DType::F32)?.slice(arrayfuse::s![1.., ..40])?;
    let mut corner = none.clone();
    corner.assign(arrayfuse::s![-1, 0], -1)?;
    assert_near(cofactors(shift), corner, 0.0);
    let diagonal =
        |entries: [f32; 3]| Array::eye(3, DType::F32).map(|it| it * Array::from(entries));
    assert_near(cofactors(diagonal([1e-16, 1e-16, 0.0])?), diagonal([0.0, 0.0, 1e-32])?, 1e-38);
    assert_near(cofactors(diagonal([1e-16; 3])?), diagonal([1e-32; 3])?, 1e-38);
    Ok(())
}
