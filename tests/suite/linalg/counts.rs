//! What solvers launch and allocate.

use arrayfuse::{DType, Device, Result, autodiff::vjp, eval, explain, linalg};

use super::{definite, random};
use crate::support::counts;

#[test]
fn a_batch_of_small_solves_is_one_launch_with_its_status() {
    for order in [3, 32] {
        let (a, b) =
            (definite(1, &[9, order, order], DType::F32), random(2, &[9, order, 2], DType::F32));
        let profile = counts(|| linalg::solve(&a, &b)?.to_vec::<f32>());
        assert_eq!((profile.launches, profile.allocated_bytes), (1, b.len() * 4 + 9), "{profile}");
    }
}

#[test]
fn all_the_outputs_come_from_one_launch() -> Result<()> {
    let (u, s, vh) = linalg::svd(random(1, &[5, 4, 3], DType::F64))?;
    assert_eq!(
        counts(|| [s, u, vh].iter().try_for_each(|it| it.to_vec::<f64>().map(drop))).launches,
        1
    );
    Ok(())
}

#[test]
fn a_derivative_factorises_nothing_again() -> Result<()> {
    let inputs = [definite(1, &[40, 40], DType::F64), random(2, &[40], DType::F64)]
        .map(|it| it.require_grad());
    let x = linalg::solve(&inputs[0], &inputs[1])?;
    x.eval()?;
    let rows = counts(|| eval(&vjp(&x, &x, &inputs)?)).to_string();
    assert!(rows.contains("solve_triangular") && !rows.contains(" lu "), "{rows}");
    Ok(())
}

#[test]
fn work_on_the_host_says_so() -> Result<()> {
    let values = linalg::eigvals(random(1, &[3, 3], DType::F64))?;
    let texts = [explain(&[&values])?.to_string(), counts(|| values.eval()).to_string()];
    for text in texts {
        assert_eq!(text.contains("eig on the host"), Device::current().is_cuda(), "{text}");
    }
    Ok(())
}
