//! Determinants.

use super::{
    batch::Batch,
    gaps::epsilon,
    lu::Factors,
    parts::{diagonal, identities, identity, product, with_diagonal},
    solve::solved,
    svd::decomposed,
};
use crate::{
    array::{Array, Keep},
    autodiff::{Pullback, with_rule},
    dtype::DType,
    error::Result,
    origin,
};

/// The determinant, by LU. Its derivatives are right for a singular matrix too.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let a = Array::from([[1.0f64, 2.0], [2.0, 4.0]]).require_grad();
/// let det = linalg::det(&a)?;
/// assert_eq!(det.item::<f64>()?, 0.0);
/// assert_eq!(a.grad(&det.backward()?), Some(Array::from([[4.0, -2.0], [-2.0, 1.0]])));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) unless the matrices are square.
#[track_caller]
pub fn det(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("det", a.as_ref())?;
    Ok(batch.numbers(&determinant(&a)?))
}

/// `(sign, ln |det|)`, for determinants that are too large or too small for [`det`].
///
/// A complex sign has magnitude 1. A singular matrix gives 0 and `-inf`.
///
/// # Errors
/// As [`det`].
#[track_caller]
pub fn slogdet(a: impl AsRef<Array>) -> Result<(Array, Array)> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("slogdet", a.as_ref())?;
    let (factors, sign) = Factors::of(&a)?;
    let pivots = diagonal(&factors.packed)?;
    // Adding zero makes the sign of a singular matrix +0.
    let outputs = [pivots.sign().prod(Keep(2))? * sign + 0, pivots.abs().ln().sum(Keep(2))?];
    let [sign, logarithm] = with_rule(&[&a], outputs, move |at| {
        let (a, mut weight) = (at.input(0), at.cotangent_or_zeros(1));
        if let Some(of_sign) = at.cotangent(0).filter(|_| a.dtype().is_complex()) {
            weight = Array::complex(weight, (at.output(0).conj() * of_sign).imag());
        }
        Ok(vec![weight * solved(&a.adjoint(), &identities(&a)?, Some(factors.adjoint()), None)?])
    });
    Ok((batch.numbers(&sign), batch.numbers(&logarithm)))
}

fn determinant(a: &Array) -> Result<Array> {
    let (factors, sign) = Factors::of(a)?;
    let value = diagonal(&factors.packed)?.prod(Keep(2))? * &sign;
    let [value] = with_rule(&[a], [value], move |at| {
        let [slope] =
            with_rule(&[&at.input(0)], [cofactors(&factors, &sign)?.conj()], cofactors_rule);
        Ok(vec![at.cotangent_or_zeros(0) * slope])
    });
    Ok(value)
}

/// The cofactors are `det(a) a⁻ᵀ`. They are a polynomial in each pivot, so one that is zero can be replaced by a tiny
/// power of two. That is as small as leaves room for the product of all such.
fn cofactors(factors: &Factors, sign: &Array) -> Result<Array> {
    let pivots = diagonal(&factors.packed)?;
    let (is_zero, real) = (pivots.equal(0), pivots.dtype().real());
    let least = is_zero.select(f64::INFINITY, pivots.abs()).min(Keep(2))?;
    let scale = least.is_finite().select(least.log2().floor(), 0);
    let room = if real == DType::F32 { 100.0 } else { 900.0 };
    let below = (room / is_zero.count_nonzero(Keep(2))?.cast(real))
        .floor()
        .minimum(-2.0 * epsilon(real).log2());
    let pivots = is_zero.select((scale - below).exp2(), pivots);

    let mut nudged = factors.clone();
    nudged.packed = with_diagonal(&pivots, &factors.packed)?;
    Ok(nudged.solve(&identities(&factors.packed)?, None)?.t() * (pivots.prod(Keep(2))? * sign))
}

/// The rule of the conjugate cofactors. In the bases of the SVD, each entry moves with a product of all but two of
/// the singular values, so nothing is divided.
fn cofactors_rule(at: &Pullback<'_>) -> Result<Vec<Array>> {
    let [s, u, vh] = decomposed(&at.input(0), false, None)?;
    let is_same = identity(&s, [s.shape()[2]; 2])?;
    let is_left_out = is_same.unsqueeze(1)? | &is_same;
    let others = is_same.select(0, is_left_out.select(1, s.unsqueeze(1)?).prod(3)?);

    let turned = product(&u.adjoint(), &at.cotangent_or_zeros(0), &vh.adjoint())?;
    let turned = (turned * determinant(&u)? * determinant(&vh)?).conj();
    let inner = with_diagonal(&diagonal(&turned)?.matmul(&others)?, -(&others * turned.t()))?;
    Ok(vec![product(&u, &inner, &vh)?])
}
