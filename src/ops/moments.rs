//! Means and variances as `F64` or `C64`, with no overflow, underflow or lost bits on the way.
//!
//! Narrow dtypes need only be widened. The widest have nowhere to go, so they keep two sums, such
//! as one of the values and one of the values scaled down. The two are the parts of one complex
//! sum, which takes a single pass over the data and stores none of it.

use super::{long_integers::wide_difference, reduce::Reduction};
use crate::{
    array::{Array, checked_shape},
    dtype::DType,
    error::Result,
    kernel::ReduceOp,
    layout::Layout,
    s,
};

/// `F64` values beyond this, or below its reciprocal, are scaled before they are squared.
pub(super) const SAFE_MAGNITUDE: f64 = 1e120;
/// 2^600. A power of two, so scaling rounds nothing.
pub(super) const RESCALE: f64 = f64::from_bits((1023 + 600) << 52);

pub(super) fn mean(x: &Array, over: Reduction) -> Result<Array> {
    let (count, shrink) = (over.count as f64, headroom(over));
    let [plain, shrunk] = match x.dtype() {
        DType::F64 if over.count > 1 => two_sums(x, &(x * shrink), over)?,
        DType::C64 if over.count > 1 => plain_and_shrunk_sums(x, shrink, over)?,
        _ if x.has_long_integers() => {
            let [high, low] = x.split_bits();
            let [high, low] = two_sums(&high, &low, over)?;
            return Ok((high + low) / count);
        }
        _ => return Ok(sum(&x.widest(), over)? / count),
    };
    // Shrinking rounds the tiniest values, so it serves only where the plain sum has overflowed.
    let fits = plain.is_finite();
    Ok(fits.select(plain, shrunk) / fits.select(count, count * shrink))
}

pub(super) fn variance(x: &Array, over: Reduction, ddof: usize) -> Result<Array> {
    if !needs_scaling(x, over) {
        return unscaled_variance(x, over, ddof);
    }
    // A square leaves the range only with the variance, so just their sum needs room.
    let [variance, scale] = scaled_variance(x, over, ddof, [headroom(over), 1.0])?;
    Ok(variance / &scale / &scale)
}

pub(super) fn standard_deviation(x: &Array, over: Reduction, ddof: usize) -> Result<Array> {
    if !needs_scaling(x, over) {
        return Ok(root(&unscaled_variance(x, over, ddof)?));
    }
    let [variance, scale] = scaled_variance(x, over, ddof, [RESCALE.recip(), RESCALE])?;
    Ok(root(&variance) / scale)
}

pub(super) fn sum_of_squares(parts: &[Array], over: Reduction) -> Result<Array> {
    sum(&parts.iter().map(Array::square).sum(), over)
}

/// The square root, with a derivative of 0 at 0 where `sqrt` has an infinite one.
pub(super) fn root(squares: &Array) -> Array {
    if squares.trace().is_none() {
        return squares.sqrt();
    }
    let is_zero = squares.equal(0);
    is_zero.select(0, is_zero.select(1, squares).sqrt())
}

fn needs_scaling(x: &Array, over: Reduction) -> bool {
    x.dtype().real() == DType::F64 && over.count > 1
}

/// A power of two so small that the values times it have a finite sum.
fn headroom(over: Reduction) -> f64 {
    (over.count.next_power_of_two() as f64).recip()
}

fn unscaled_variance(x: &Array, over: Reduction, ddof: usize) -> Result<Array> {
    let values = || match x.has_long_integers() && over.count > 1 {
        true => wide_difference(x, &first_values(x, over)),
        false => Ok(x.widest()),
    };
    let deviations = values()? - sum(&values()?, over.keeping())? / over.count;
    Ok(sum_of_squares(&deviations.parts(), over)? / over.count.saturating_sub(ddof))
}

/// The variance of `x` times a scale, and that scale: `down` where the values lie far apart, `up`
/// where they lie very close, and otherwise 1.
fn scaled_variance(
    x: &Array,
    over: Reduction,
    ddof: usize,
    [down, up]: [f64; 2],
) -> Result<[Array; 2]> {
    // Offsets from one of the values show how far apart they lie, and their mean rounds far less.
    let first = first_values(x, over);
    let offsets = |factor: &Array| -> Vec<Array> {
        let parts = x.parts().into_iter().zip(first.parts());
        parts.map(|(part, first)| part * factor - first * factor).collect()
    };
    let shrink = headroom(over) / 2.0;
    let sum_and_size = |part: &Array| two_sums(part, &part.detach().abs(), over.keeping());
    let sums: Vec<[Array; 2]> =
        offsets(&Array::scalar(shrink)).iter().map(sum_and_size).collect::<Result<_>>()?;

    let size: Array = sums.iter().map(|[_, size]| size.detach()).sum();
    let down = size.greater(SAFE_MAGNITUDE).select(down, 1.0);
    let up = size.less(SAFE_MAGNITUDE.recip()).select(up, 1.0);
    let scale = &down * &up;
    // Scaling down comes before the subtraction and scaling up after it, so that neither overflows.
    let deviation = |(offsets, [sum, _]): (Array, &[Array; 2])| {
        let centre = sum * &scale / (over.count as f64 * shrink);
        // Or the division would be repeated for every value.
        centre.node().store_when_computed();
        offsets * &up - centre
    };
    let deviations: Vec<Array> = offsets(&down).into_iter().zip(&sums).map(deviation).collect();
    Ok([sum_of_squares(&deviations, over)? / over.count.saturating_sub(ddof), over.finish(&scale)])
}

/// The first of the values that go into each result. No variance depends on what is subtracted
/// from them all, so it is not tracked.
fn first_values(x: &Array, over: Reduction) -> Array {
    x.detach().with_layout(Layout { shape: over.kept_shape(x), ..*x.layout() })
}

fn sum(x: &Array, over: Reduction) -> Result<Array> {
    x.reduce(ReduceOp::Sum, over)
}

/// The sums of two `F64` arrays, from one pass.
fn two_sums(a: &Array, b: &Array, over: Reduction) -> Result<[Array; 2]> {
    let sums = sum(&Array::complex(a, b), over)?;
    Ok([sums.real(), sums.imag()])
}

/// The sums of `z` and of `z * shrink`. Both parts are taken, so the two lie along a new first axis.
fn plain_and_shrunk_sums(z: &Array, shrink: f64, over: Reduction) -> Result<[Array; 2]> {
    // A complex product would turn the other part of an infinity into NaN.
    let scaled = |z: &Array, factor: &Array| Array::complex(z.real() * factor, z.imag() * factor);
    let Ok(shape) = checked_shape(over.name, &[&[2], z.shape()].concat()) else {
        return Ok([sum(z, over)?, sum(&scaled(z, &Array::scalar(shrink)), over)?]);
    };
    let order = z.layout().stride_order().into_iter().map(|axis| axis + 1).chain([0]);
    let twice = z.clone().stretched(shape).copied_to(Layout::dense(shape, order));
    let factors = Array::positions_along(&z.device(), &shape, 0)?.equal(0).select(1.0, shrink);
    let axes = (0..z.ndim()).filter(|&axis| over.axes.contains(axis)).map(|axis| axis + 1);
    let sums = sum(&scaled(&twice, &factors), Reduction { axes: axes.collect(), ..over })?;
    Ok([sums.slice(s![0])?, sums.slice(s![1])?])
}
