//! Determinants.

use super::{
    batch::Batch,
    lu::Factors,
    parts::{diagonal, identities, identity, product, with_diagonal},
    solve::solved,
    svd::decomposed,
    triangular::Triangular,
};
use crate::{
    array::{Array, Keep},
    autodiff::{Pullback, with_rule},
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

/// The cofactors are `det(a) a⁻ᵀ`, unless a pivot is zero. Then they are a multiple of the outer product of two null
/// vectors: one on the right, from the first zero pivot, and one on the left, from the last.
fn cofactors(factors: &Factors, sign: &Array) -> Result<Array> {
    let pivots = diagonal(&factors.packed)?;
    let (is_zero, order) = (pivots.equal(0), pivots.shape()[2]);
    let places = Array::positions(&pivots.device(), order)?;
    let pivots = is_zero.select(1, pivots);
    let mut regular = factors.clone();
    regular.packed = with_diagonal(&pivots, &factors.packed)?;

    // The least pivot scales the inverse and not the determinant, which may underflow where the cofactors do not.
    let is_singular = is_zero.any(Keep(2))?;
    let is_least = places.equal(pivots.abs().argmin(Keep(2))?) & !&is_singular;
    let least = is_least.select(&pivots, 1).prod(Keep(2))?;
    let inverse = regular.solve(&(identities(&factors.packed)? * least), None)?;
    let usual = &inverse * is_least.select(1, &pivots).prod(Keep(2))?;

    let first = is_zero.select(&places, order - 1).min(Keep(2))?;
    let last = is_zero.select(&places, 0).max(Keep(2))?;
    let (is_first, is_last) = (places.equal(first), places.equal(last).t());
    let right =
        Triangular::upper(regular.packed).solve(&is_first.t().cast(pivots.dtype()), None)?;
    let left = is_last.select(inverse, 0).sum(Keep(1))?;
    // The multiple is one cofactor of `u`, and so the determinant that it has with 1 added at that place.
    let (completed, turn) =
        Factors::of(&(factors.packed.triu(0)? + (is_last & is_first).cast(pivots.dtype())))?;
    let multiple = diagonal(&completed.packed)?.prod(Keep(2))? * turn;
    let of_singular = multiple.equal(0).select(0, right * multiple * left);
    Ok(is_singular.select(of_singular, usual).t() * sign)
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
