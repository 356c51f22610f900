//! Eigenvalues and eigenvectors.

use super::{
    batch::Batch,
    call::run,
    gaps::{Spectrum, epsilon},
    parts::{identity, onto_lower, product, with_diagonal},
    solve::solved,
};
use crate::{
    array::{Array, Keep},
    autodiff::{Pullback, with_spectral_rule},
    error::Result,
    kernel::Solver,
    origin,
};

/// `(values, vectors)` of a Hermitian matrix. The values are real and rising, and the vectors are orthonormal columns.
///
/// Only the lower triangle of `a` is read, so the derivative by the upper one is zero. A vector's sign or phase
/// may differ between devices.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let a = Array::from([[2.0f64, 1.0], [1.0, 2.0]]);
/// let (values, vectors) = linalg::eigh(&a)?;
/// assert!(values.allclose(Array::from([1.0, 3.0]), 1e-14, 0.0)?);
/// assert!(a.matmul(&vectors)?.allclose(&vectors * values, 1e-14, 0.0)?);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) unless the matrices are square, and
/// [`Error::Linalg`](crate::Error::Linalg) at the read if one is not finite or does not converge.
#[track_caller]
pub fn eigh(a: impl AsRef<Array>) -> Result<(Array, Array)> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("eigh", a.as_ref())?;
    let outputs = run(Solver::Eigh { vectors: true }, &[&a], Some(batch.subject()))?;
    let [values, vectors] = with_spectral_rule(&a, outputs, hermitian_rule);
    Ok((batch.vectors(&values)?, batch.matrices(&vectors)?))
}

/// The values of [`eigh`], found without the vectors.
///
/// # Errors
/// As [`eigh`].
#[track_caller]
pub fn eigvalsh(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("eigvalsh", a.as_ref())?;
    let [mut values] = run(Solver::Eigh { vectors: false }, &[&a], Some(batch.subject()))?;
    if a.is_tracked() {
        // These are computed only if the derivative is.
        let [_, vectors] = run(Solver::Eigh { vectors: true }, &[&a], None)?;
        [values, _] = with_spectral_rule(&a, [values, vectors], hermitian_rule);
    }
    batch.vectors(&values)
}

/// `(values, vectors)` of any square matrix. Both are complex, and the values are in no order.
///
/// Each vector is a column of length 1, whose largest entry is real and positive.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let (values, _) = linalg::eig(Array::from([[0.0f64, -2.0], [2.0, 0.0]]))?;
/// assert!(values.imag().sort(0)?.allclose(Array::from([-2.0, 2.0]), 1e-14, 0.0)?);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// As [`eigh`].
#[track_caller]
pub fn eig(a: impl AsRef<Array>) -> Result<(Array, Array)> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("eig", a.as_ref())?;
    let [values, mut vectors] = general(&batch, &a)?;
    if !vectors.is_empty() {
        let largest = vectors.take_along_axis(&vectors.detach().abs().argmax(Keep(1))?, 1)?;
        let turned = vectors * largest.conj();
        vectors = &turned / turned.norm(Keep(1))?;
    }
    Ok((batch.vectors(&values)?, batch.matrices(&vectors)?))
}

/// The values of [`eig`], found without the vectors unless `a` is tracked.
///
/// # Errors
/// As [`eigh`].
#[track_caller]
pub fn eigvals(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("eigvals", a.as_ref())?;
    // Only one run can be trusted to give the values and the vectors in the same order.
    let [values] = match a.is_tracked() {
        true => [general(&batch, &a)?[0].clone()],
        false => run(Solver::Eig { vectors: false }, &[&a], Some(batch.subject()))?,
    };
    batch.vectors(&values)
}

/// The vectors have any lengths and phases, and their derivative is right for what does not depend on those.
fn general(batch: &Batch, a: &Array) -> Result<[Array; 2]> {
    let outputs = run(Solver::Eig { vectors: true }, &[a], Some(batch.subject()))?;
    Ok(with_spectral_rule(a, outputs, |at| {
        let adjoint = at.output(1).adjoint();
        let inner = in_eigenbasis(at, |of_vectors| adjoint.matmul(of_vectors))?;
        let inner = inner * is_defective(&at.output(0), &at.output(1))?.select(f32::NAN, 1f32);
        Ok(vec![solved(&adjoint, &inner.matmul(&adjoint)?, None, None)?])
    }))
}

/// Whether a matrix has two equal values with parallel vectors. Those are no basis, and the rule does not hold.
fn is_defective(values: &Array, vectors: &Array) -> Result<Array> {
    let (values, vectors) = (values.detach(), vectors.detach());
    let (rounding, units) = (16.0 * epsilon(values.dtype()), &vectors / vectors.norm(Keep(1))?);
    let are_equal = (&values - values.t()).abs().less_equal(values.abs().max(Keep(2))? * rounding);
    let are_parallel = units.adjoint().matmul(&units)?.abs().greater(1.0 - rounding);
    (are_equal & are_parallel & !identity(&values, [values.shape()[2]; 2])?).any(Keep([1, 2]))
}

fn hermitian_rule(at: &Pullback<'_>) -> Result<Vec<Array>> {
    let (vectors, adjoint) = (at.output(1), at.output(1).adjoint());
    let inner = in_eigenbasis(at, |of_vectors| {
        let turns = adjoint.matmul(of_vectors)?;
        Ok((&turns - turns.adjoint()) * 0.5)
    })?;
    Ok(vec![onto_lower(&product(&vectors, &inner, &adjoint)?)?])
}

/// The cotangent of the matrix in the basis of its vectors. `turns` gives the numerators off the diagonal.
fn in_eigenbasis(at: &Pullback<'_>, turns: impl Fn(&Array) -> Result<Array>) -> Result<Array> {
    let of_values = at.cotangent_or_zeros(0).cast(at.output(1).dtype());
    if at.cotangent(1).is_none() {
        return with_diagonal(&of_values, 0);
    }
    let spectrum = Spectrum::of(at, 1)?;
    let gaps = spectrum.gaps()?.map(|gaps| Ok(gaps.conj()))?;
    with_diagonal(&of_values, spectrum.quotient(&spectrum.cotangents[0].map(turns)?, &gaps))
}
