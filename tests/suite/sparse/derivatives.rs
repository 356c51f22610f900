use arrayfuse::{Array, DType, Result, s, sparse::Csr};

use crate::{
    derivative_rules::{Function, check_all},
    support::{assert_values, counted},
};

/// A `[4, 3]` matrix of 12 triplets, with an empty row and some places repeated.
fn assembled(values: &Array) -> Result<Csr> {
    let rows = Array::from([3, 0, 0, 1, 3, 3, 0, 1, 3, 0, 1, 3]);
    let columns = Array::from([0, 2, 1, 1, 2, 0, 2, 1, 1, 1, 0, 0]);
    Csr::from_triplets(rows, columns, values.flatten(), [4, 3])
}

fn cases() -> Vec<(String, Function)> {
    let cases: [(&str, Function); 5] = [
        ("by a matrix", Box::new(|x, y| assembled(x)?.matmul(y))),
        ("transposed, by a vector", Box::new(|x, y| assembled(x)?.t()?.matmul(y.slice(s![1])?))),
        ("real by any", Box::new(|x, y| assembled(&x.real())?.matmul(y.slice(s![.., ..;-2])?))),
        ("to dense", Box::new(|x, y| Ok(assembled(x)?.to_dense()? * y.t()))),
        ("from dense", Box::new(|x, y| Csr::from_dense(x.tril(1)?)?.matmul(y.t()))),
    ];
    // The rest only put other rules around the first two, and are not worth more kernels on a GPU.
    cases.into_iter().take(counted(2, 5)).map(|(name, function)| (name.into(), function)).collect()
}

#[test]
fn real_derivatives_match_central_differences() -> Result<()> {
    assert_eq!(check_all(cases(), DType::F64)?, cases().len());
    Ok(())
}

#[test]
fn complex_derivatives_match_central_differences() -> Result<()> {
    assert_eq!(check_all(cases(), DType::C64)?, cases().len());
    Ok(())
}

/// With `A = t [[1, 2], [0, 3]]` and `x = t [1, 1]`, the sum of `A A x` is `18 t³`.
#[test]
fn derivatives_go_to_any_order() -> Result<()> {
    let t = Array::from([2.0]).require_grad();
    let a = Csr::from_dense(Array::from([[1.0, 2.0], [0.0, 3.0]]))?;
    let a = a.with_values(a.values() * &t)?;
    let mut y = a.matmul(a.matmul(t.broadcast_to([2])?)?)?.sum(..)?;
    for expected in [216.0, 216.0, 108.0] {
        y = arrayfuse::autodiff::vjp(&y, &y.ones_like(), &[&t])?.remove(0);
        assert_values(&y, &[expected]);
    }
    Ok(())
}
