//! Failures that depend on data: they come at the read, name the matrix, and reach all that is made from it.

use arrayfuse::{
    Array, DType, Device, Dim, Error, Program, Result,
    linalg::{self, Triangle},
    raw, s,
};

use super::{definite, random};
use crate::support::{assert_error, assert_values, counted, counts, derivative, isolated};

/// A `[2, 7]` batch, whose matrices `[1, 2]` and `[1, 5]` have a zero for their last row and column.
fn flawed(order: usize, dtype: DType) -> Result<Array> {
    let mut a = definite(1, &[2, 7, order, order], dtype);
    a.assign(s![1, 2..;3, -1], 0)?;
    a.assign(s![1, 2..;3, .., -1], 0)?;
    Ok(a)
}

fn singular() -> Array {
    Array::from([[1.0, 2.0], [2.0, 4.0]])
}

#[test]
fn the_first_matrix_that_fails_is_named() -> Result<()> {
    for (order, dtype) in [(1, DType::C64), (5, DType::F32), (40, DType::F64)] {
        let (a, b) = (flawed(order, dtype)?, random(2, &[order], dtype));
        let off = Array::zeros(order - 1, dtype)?;
        for (name, result) in [
            ("solve", linalg::solve(&a, &b)?),
            ("inv", linalg::inv(&a)?),
            ("matrix_power", linalg::matrix_power(&a, -1)?),
            ("Lu::solve", linalg::lu(&a)?.solve(&b)?),
            ("solve_triangular", linalg::solve_triangular(&a, &b, Triangle::Lower)?),
            ("solve_tridiagonal", linalg::solve_tridiagonal(&off, a.diagonal()?, &off, &b)?),
            ("cholesky", linalg::cholesky(&a)?),
        ] {
            result.eval()?;
            let error = raw::to_bytes(&result).unwrap_err();
            assert!(
                matches!(&error, Error::Linalg { op, matrix, .. } if *op == name && matrix == &[1, 2]),
                "{error}"
            );
            let reason = if name == "cholesky" { "not positive definite" } else { "singular" };
            assert_eq!(
                error.to_string(),
                format!("{name}: matrix [1, 2] of the batch is {reason}")
            );
        }
    }
    Ok(())
}

#[test]
fn a_failure_reaches_all_that_is_made_from_it_and_nothing_else() -> Result<()> {
    let (bad, good) =
        (linalg::inv(singular())?, linalg::inv(Array::from([[2.0, 0.0], [0.0, 4.0]]))?);
    let later = (&bad + &good).sum(..)?;
    arrayfuse::eval(&[&later, &good])?;
    let elsewhere = if Device::current().is_cuda() {
        later.to(&Device::cpu())
    } else {
        later.item::<f64>().map(Array::scalar)
    };
    assert_error!(elsewhere, Linalg, "inv: the matrix is singular");
    for _ in 0..2 {
        assert_error!(bad.slice(s![0])?.to_vec::<f64>(), Linalg);
        assert_error!(raw::reread(&later).item::<f64>(), Linalg);
    }
    // The cause is reported, and not what followed from it.
    assert_error!(linalg::eigvalsh(&bad)?.to_vec::<f64>(), Linalg, "inv");
    assert_error!(derivative(singular(), |a| linalg::inv(a)).to_vec::<f64>(), Linalg, "inv");
    assert_values(good, &[0.5, 0.0, 0.0, 0.25]);
    assert_values(bad.zeros_like(), &[0.0; 4]);
    Ok(())
}

#[test]
fn the_rest_accept_anything_and_pass_nan_on() -> Result<()> {
    for (order, bad) in [(3, f64::NAN), (3, f64::INFINITY), (40, f64::NAN)] {
        let (mut a, b) =
            (Array::zeros([2, order, order], DType::F64)?, random(2, &[order], DType::F64));
        a.assign(s![0], Array::eye(order, DType::F64)?)?;
        a.assign(s![1], definite(1, &[order, order], DType::F64))?;
        a.assign(s![1, .., 0], bad)?;
        let lu = linalg::lu(&a)?;
        let (q, r) = linalg::qr(&a)?;
        let (inverse, x) = (linalg::inv(&a)?, linalg::solve(&a, &b)?);
        let least = [linalg::pinv(&a)?, linalg::lstsq(&a, &b)?];
        for result in [lu.l(), lu.u(), q, r, inverse, x, linalg::det(&a)?, linalg::slogdet(&a)?.1]
            .iter()
            .chain(&least)
        {
            assert_values(result.is_nan().reshape([2, arrayfuse::INFER])?.any(1)?, &[false, true]);
        }
        assert_error!(linalg::cholesky(&a)?.to_vec::<f64>(), Linalg, "[1]");
    }
    Ok(())
}

#[test]
fn a_program_reports_each_run_for_itself() -> Result<()> {
    let captured = linalg::inv(singular())?;
    let program = Program::builder()
        .parameter("a", DType::F64, [Dim::fixed(2), Dim::fixed(2)])
        .build(move |p| Ok(vec![linalg::inv(&p["a"])? * 2, &p["a"] * 2, &p["a"] + &captured]))?
        .compile(&Device::current())?;
    let run = |a: &Array| program.eval(&[("a", a)]);
    let (bad, good) = (run(&singular())?, run(&Array::eye(2, DType::F64)?)?);
    assert_error!(bad[0].to_vec::<f64>(), Linalg, "inv");
    assert_values(&bad[1], &[2.0, 4.0, 4.0, 8.0]);
    assert_values(&good[0], &[2.0, 0.0, 0.0, 2.0]);
    assert_error!(good[2].to_vec::<f64>(), Linalg, "inv");
    assert_error!(run(&linalg::cholesky(singular())?)?[1].to_vec::<f64>(), Linalg, "cholesky");
    Ok(())
}

/// Statuses are grouped, and read when they have piled up.
#[test]
fn a_long_loop_remembers_one_failure_in_bounded_memory() {
    isolated(|| {
        let steps = counted(150, 40_000);
        let a = Array::from([[0.0, 1.0], [1.0, 0.0]]);
        for bad_step in [steps, 3] {
            let mut x = Array::from([1.0, 2.0]);
            let profile = counts(|| {
                for step in 0..steps {
                    x = linalg::solve(&a * f64::from(step != bad_step), &x)?;
                }
                x.eval()
            });
            assert!(profile.peak_bytes < 24 << 10, "{profile}");
            match bad_step {
                3 => assert_error!(x.to_vec::<f64>(), Linalg, "singular"),
                _ => assert_values(x, &[1.0, 2.0]),
            }
        }
    });
}

#[test]
fn a_long_recording_is_dropped_without_recursion() -> Result<()> {
    let steps = |p: &arrayfuse::Parameters| {
        (0..20_000).try_fold(p["a"].clone(), |a, _| linalg::cholesky(a))
    };
    let program = Program::builder()
        .parameter("a", DType::F64, [Dim::fixed(2), Dim::fixed(2)])
        .build(move |p| Ok(vec![steps(p)?]))?;
    assert_eq!(program.output_shapes().len(), 1);
    Ok(())
}

#[test]
fn a_derivative_reports_the_failure_of_its_function() {
    let slope = derivative(Array::from([1.0, 1.0]), |b| linalg::solve(singular(), b));
    assert_error!(slope.to_vec::<f64>(), Linalg, "singular");
    let slope = derivative(singular() * f64::NAN, |a| linalg::eigvalsh(a));
    assert_error!(slope.to_vec::<f64>(), Linalg, "not finite");
}

#[test]
fn a_broadcast_matrix_is_named_by_its_own_index() -> Result<()> {
    for order in [2, 40] {
        let (a, b) = (Array::zeros([order; 2], DType::F64)?, random(1, &[5, order, 1], DType::F64));
        assert_error!(linalg::solve(a, b)?.to_vec::<f64>(), Linalg, "the matrix is singular");
    }
    Ok(())
}

#[test]
fn a_few_large_batches_keep_no_more_statuses_than_many_small_ones() {
    isolated(|| {
        let cpu = Device::cpu();
        let mut x = Array::ones([1 << 22, 1, 1], DType::F32).unwrap().to(&cpu).unwrap();
        for _ in 0..30 {
            x = linalg::cholesky(&x).unwrap();
            x.eval().unwrap();
        }
        assert!(cpu.memory().in_use < 40 << 20);
    });
}
