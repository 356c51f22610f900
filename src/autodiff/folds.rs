//! The derivatives of reductions and scans. They are right at zeros, and ties share equally.

use super::site::Site;
use crate::{
    array::{Array, Keep},
    dtype::DType,
    error::Result,
    graph::AxisSet,
    kernel::{LINE_AXIS, ReduceOp},
    layout::inverse_permutation,
    ops::Pad,
    s,
};

pub(super) fn reduce(site: &Site, op: ReduceOp, axes: AxisSet) -> Result<Array> {
    let (cotangent, shape) = (&site.cotangent, site.input_shape(0));
    let (reduced, kept): (Vec<usize>, Vec<usize>) =
        (0..shape.len()).partition(|&axis| axes.contains(axis));
    let count: usize = reduced.iter().map(|&axis| shape[axis]).product();
    match op {
        ReduceOp::Sum | ReduceOp::WideSum => cotangent.broadcast_to(&shape[..]),
        ReduceOp::Mean => (cotangent / count).broadcast_to(&shape[..]),
        ReduceOp::Prod => {
            let order = [kept, reduced].concat();
            let sorted = site.input(0).permute(&order)?;
            let lines = sorted.reshape([cotangent.len(), count, 1])?;
            let others = product_of_the_others(&lines)?.reshape(sorted.shape())?;
            Ok(site.times(others.permute(&inverse_permutation(&order)[..])?))
        }
        ReduceOp::Min | ReduceOp::Max => {
            let wins = || is_same(&site.input(0), &site.result());
            Ok(wins().select(cotangent / wins().sum(Keep(reduced))?, 0))
        }
        ReduceOp::ArgMin | ReduceOp::ArgMax => unreachable!("its result cannot be tracked"),
    }
}

pub(super) fn scan(site: &Site, op: ReduceOp) -> Result<Array> {
    let backwards = |array: &Array| array.flip(LINE_AXIS);
    let cotangent = backwards(&site.cotangent)?;
    match op {
        ReduceOp::Sum | ReduceOp::WideSum => backwards(&cotangent.cumsum(LINE_AXIS)?),
        ReduceOp::Prod => {
            let x = site.input(0).conj();
            let products = x.widest().cumprod(LINE_AXIS)?;
            let before = product_before(&products)?;
            let next_factors = delayed(&backwards(&x)?, 1)?.widest();
            let onwards = backwards(&recurrence(next_factors, cotangent.widest())?)?;
            // Either of those may be out of range where their product is not. The running products
            // over the element then give it instead.
            let weights = site.cotangent.widest();
            // No term with an infinite product is taken. If it were tracked, `jvp` would multiply that by zero.
            let weights = products.is_finite().select(&weights, weights.detach());
            let weighted = absorbing_product(&weights, &products);
            let later = backwards(&backwards(&weighted)?.cumsum(LINE_AXIS)?)?;
            let divides = !(is_normal(&before) & is_normal(&onwards)) & is_normal(&later);
            Ok(divides.select(later / divides.select(x, 1), absorbing_product(&onwards, &before)))
        }
        ReduceOp::Min | ReduceOp::Max => {
            // A run is a stretch with one extreme, which the elements so far that equal it share.
            let (extremes, dtype) = (site.result(), site.trace.dtype.widened());
            let wins = is_same(&site.input(0), &extremes);
            let run_goes_on = |extremes: Array| {
                delayed(&extremes, 1).map(|earlier| is_same(&extremes, &earlier).cast(dtype))
            };
            let winners = recurrence(run_goes_on(extremes.clone())?, wins.cast(dtype))?;
            let shares =
                recurrence(run_goes_on(backwards(&extremes)?)?, cotangent / backwards(&winners)?)?;
            Ok(wins.select(backwards(&shares)?, 0))
        }
        ReduceOp::Mean | ReduceOp::ArgMin | ReduceOp::ArgMax => unreachable!("it has no scan"),
    }
}

/// For each element of a line, the product of those before it and of those after it.
///
/// Each of the two may be out of range where their product is not. So every element is first scaled
/// by the power of two that keeps the running product near 1, and the powers are put back at the end.
fn product_of_the_others(lines: &Array) -> Result<Array> {
    /// The product of this many numbers of single precision is in the range of double precision.
    const SAFE_COUNT: usize = 6;
    let of_the_others = |lines: &Array| -> Result<Array> {
        let before = product_before(&lines.cumprod(LINE_AXIS)?)?;
        let after = product_before(&lines.flip(LINE_AXIS)?.cumprod(LINE_AXIS)?)?;
        Ok(absorbing_product(&before, &after.flip(LINE_AXIS)?))
    };
    if lines.dtype().real() != DType::F64 && lines.shape()[LINE_AXIS] <= SAFE_COUNT + 1 {
        return of_the_others(&lines.widest());
    }
    let sizes = lines.detach().widest().abs().log2();
    let running = sizes.is_finite().select(&sizes, 0).cumsum(LINE_AXIS)?.round();
    let exponents = &running - delayed(&running, 1)?;
    let balanced = of_the_others(&times_power_of_two(&lines.widest(), &-&exponents))?;
    Ok(times_power_of_two(&balanced, &(exponents.sum(Keep(LINE_AXIS))? - &exponents)))
}

/// It takes two steps, as the power may be out of range where the result is not.
fn times_power_of_two(x: &Array, exponents: &Array) -> Array {
    let exponents = exponents.clamp(-2000, 2000);
    let half = (&exponents * 0.5).floor();
    x * half.exp2() * (exponents - &half).exp2()
}

/// `a * b`, except that zero times anything is zero. Finite operands keep their derivatives.
fn absorbing_product(a: &Array, b: &Array) -> Array {
    let tamed = |x: &Array, other: &Array| (other.equal(0) & !x.is_finite()).select(0, x);
    tamed(a, b) * tamed(b, a)
}

/// Whether each `F64` or `C64` value is finite, and neither zero nor subnormal.
fn is_normal(x: &Array) -> Array {
    x.is_finite() & x.detach().abs().greater_equal(f64::MIN_POSITIVE)
}

fn is_same(a: &Array, b: &Array) -> Array {
    a.equal(b) | a.is_nan() & b.is_nan()
}

/// Moves each line `by` places on, with zeros in front.
fn delayed(lines: &Array, by: usize) -> Result<Array> {
    lines.pad(&[(0, 0), (by, 0), (0, 0)], Pad::Zero)?.slice(s![.., ..lines.shape()[LINE_AXIS]])
}

/// From running products that include each element, those that stop just before it.
fn product_before(running: &Array) -> Result<Array> {
    let is_first = !delayed(&running.ones_like(), 1)?.cast(DType::Bool);
    Ok(is_first.select(1, delayed(running, 1)?))
}

/// Solves `s[i] = terms[i] + factors[i] * s[i - 1]` along each line, doubling the reach each round.
fn recurrence(mut factors: Array, mut terms: Array) -> Result<Array> {
    let len = terms.shape()[LINE_AXIS];
    for reach in (0..len.next_power_of_two().ilog2()).map(|round| 1 << round) {
        terms = &terms + absorbing_product(&factors, &delayed(&terms, reach)?);
        factors = absorbing_product(&factors, &delayed(&factors, reach)?);
    }
    Ok(terms)
}
