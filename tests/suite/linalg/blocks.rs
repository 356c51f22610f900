//! What could go wrong where a back end cuts a batch into groups, or a matrix into blocks and strips.

use arrayfuse::{
    Array, DType, Device, Dim, Program, Result,
    linalg::{self, Triangle},
    raw, s,
};

use super::{assert_near, definite, random};
use crate::support::{Model, assert_error};

/// A result of each solver. Those of a lower triangle are of `positive`.
fn results(a: &Array, positive: &Array) -> Result<Vec<Array>> {
    let (lu, (q, r)) = (linalg::lu(a)?, linalg::qr(a)?);
    let solutions =
        [linalg::solve(a, positive)?, linalg::solve_triangular(positive, a, Triangle::Upper)?];
    Ok([&[lu.l(), lu.u(), q, r, linalg::cholesky(positive)?][..], &solutions].concat())
}

#[test]
fn a_matrix_has_the_same_results_anywhere_in_a_batch_and_in_any_layout() -> Result<()> {
    for order in [3, 9] {
        let shape = [150, order, order];
        let (a, positive) = (random(1, &shape, DType::F64), definite(2, &shape, DType::F64));
        let all = |a: &Array, positive: &Array| -> Result<Vec<Array>> {
            let ((u, s, vh), (values, vectors)) = (linalg::svd(a)?, linalg::eigh(positive)?);
            Ok([results(a, positive)?, vec![u, s, vh, values, vectors]].concat())
        };
        let part = |stack: &Array| stack.slice(s![5..;2])?.flip(0);
        // The same values, with columns that lie backwards in memory.
        let turned = |stack: &Array| {
            let stored = Model::of(&stack.t().flip(2)?).to_array(DType::F64);
            part(&stored.flip(2)?.t())
        };
        for (whole, own) in all(&a, &positive)?.iter().zip(all(&turned(&a)?, &turned(&positive)?)?)
        {
            whole.eval()?;
            assert_near(part(whole)?, own, 0.0);
        }
    }
    Ok(())
}

#[test]
fn the_first_matrix_is_named_even_if_a_later_one_fails_in_an_earlier_block() -> Result<()> {
    let mut a = definite(1, &[4, 70, 70], DType::F64);
    for (matrix, pivot) in [(1, 40), (2, 0), (3, 69)] {
        a.assign(s![matrix, pivot], 0)?;
        a.assign(s![matrix, .., pivot], 0)?;
    }
    let b = random(2, &[70], DType::F64);
    for result in [
        linalg::cholesky(&a)?.slice(s![.., ..2, ..2])?,
        linalg::solve(&a, &b)?,
        linalg::solve_triangular(&a, &b, Triangle::Lower)?,
        linalg::solve_triangular(&a, &b, Triangle::Upper)?,
    ] {
        assert_error!(result.to_vec::<f64>(), Linalg, "matrix [1] of");
    }
    Ok(())
}

#[test]
fn a_program_factorises_large_matrices() -> Result<()> {
    let shape = [2, 40, 40];
    let program = Program::builder()
        .parameter("a", DType::F64, shape.map(Dim::fixed))
        .build(|p| results(&p["a"], &p["a"]))?
        .compile(&Device::current())?;
    for seed in [1, 2] {
        let a = definite(seed, &shape, DType::F64);
        for (found, expected) in program.eval(&[("a", &a)])?.iter().zip(results(&a, &a)?) {
            assert_near(found, expected, 1e-12);
        }
    }
    let negative = -definite(1, &shape, DType::F64);
    assert_error!(raw::to_bytes(&program.eval(&[("a", &negative)])?[4]), Linalg, "cholesky");
    Ok(())
}

#[test]
fn the_sign_of_a_determinant_counts_the_exchanges_of_every_block() -> Result<()> {
    for (exchanges, sign) in
        [(&[[3, 50]][..], -1.0), (&[[66, 68]], -1.0), (&[[0, 1], [40, 69]], 1.0)]
    {
        let mut order = Vec::from_iter(0..70);
        exchanges.iter().for_each(|&[a, b]| order.swap(a, b));
        let a = Model::from_fn(&[70, 70], |at| f64::from(order[at[0]] == at[1]).into());
        assert_eq!(linalg::det(a.to_array(DType::F64))?.item::<f64>()?, sign);
    }
    Ok(())
}

#[test]
fn long_tridiagonal_systems_alone_and_in_a_batch() -> Result<()> {
    for (count, len) in [(1, 1000), (3, 257), (70, 41)] {
        let [below, above] = [1, 2].map(|seed| random(seed, &[count, len - 1], DType::F64));
        let [diagonal, x] = [3, 4].map(|seed| random(seed, &[count, len], DType::F64));
        let times = |x: &Array| -> Result<Array> {
            let mut b = &diagonal * x;
            b.update(s![.., 1..], |part| Ok(part + &below * x.slice(s![.., ..-1])?))?;
            b.update(s![.., ..-1], |part| Ok(part + &above * x.slice(s![.., 1..])?))?;
            Ok(b)
        };
        let b = times(&x)?;
        assert_near(times(&linalg::solve_tridiagonal(&below, &diagonal, &above, &b)?)?, b, 1e-12);
    }
    Ok(())
}
