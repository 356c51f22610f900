//! Convolution by its definition.

use super::windows::{Windows, in_blocks};
use crate::{
    array::Array,
    dtype::DType,
    error::Result,
    kernel::{BinaryOp, ReduceOp},
    ops::{Order, reduce::Reduction},
    plan::MAX_UNROLLED_FOLD,
};

/// A stencil of up to this many taps fuses with what is around it, and so is always used.
const FUSED_TAPS: usize = 27;
/// Larger ones take several kernels, each compiled for its own taps.
const MAX_STENCIL_TAPS: usize = 128;

/// The derivative of a fold stores each product. So it may have only this many, or a few for each element of the signal.
const MAX_FOLD_PRODUCTS: f64 = 1e6;

/// Costs count one tap of a stencil at one result as 1. These are for building a tap's nodes, and for a tap of a fold.
const COST_OF_NODES: f64 = 50e3;
const COST_IN_FOLD: f64 = 4.0;
/// A fold costs as many taps more to start and to finish.
const TAPS_OF_FOLD: f64 = 16.0;

/// The cheaper of a stencil and a fold, unless both would cost more than `limit`.
pub(super) fn if_cheaper(windows: &Windows, limit: f64) -> Option<Result<Array>> {
    let (taps, results) = (windows.taps(), windows.shape().iter().product::<usize>() as f64);
    let of_fold = COST_IN_FOLD * (taps as f64 + TAPS_OF_FOLD) * results;
    let of_stencil = taps as f64 * (results + COST_OF_NODES);
    let is_small =
        taps as f64 * results <= MAX_FOLD_PRODUCTS.max(8.0 * windows.signal.len() as f64);
    // The planner makes a stencil of a short fold, and unlike nodes, a plan is made only once.
    if windows.axes().len() == 1 && taps <= MAX_UNROLLED_FOLD && results <= COST_OF_NODES {
        return Some(fold(windows));
    }
    if taps <= FUSED_TAPS
        || taps <= MAX_STENCIL_TAPS && of_stencil <= limit && (of_stencil <= of_fold || !is_small)
    {
        return Some(stencil(windows));
    }
    (is_small && of_fold <= limit).then(|| fold(windows))
}

/// The sum of a shifted signal for each tap.
fn stencil(windows: &Windows) -> Result<Array> {
    let signal = windows.padded()?;
    let (shape, weights) = (windows.shape(), windows.kernel.reversed_from(windows.batch));
    let term = |mut tap: usize| {
        let (mut shifted, mut weight) = (*signal.layout(), *weights.layout());
        for axis in windows.axes().rev() {
            let len = weights.shape()[axis];
            shifted = shifted.narrowed(axis, tap % len, shape[axis], 1);
            weight = weight.narrowed(axis, tap % len, 1, 1);
            tap /= len;
        }
        signal.with_layout(shifted) * weights.with_layout(weight).stretched(&shape)
    };
    Ok((1..windows.taps()).map(term).fold(term(0), |sum, term| sum + term))
}

/// The sum along each window of a view that shows them all.
fn fold(windows: &Windows) -> Result<Array> {
    let [signal, kernel] = windows.with_flat_batch()?;
    let (lengths, weights) = (kernel.shape(), kernel.reversed_from(1).to_order(Order::RowMajor)?);
    let products =
        in_blocks(&signal, |axis| [signal.shape()[axis] + 1 - lengths[axis], 1, lengths[axis]])
            .try_binary(BinaryOp::Mul, in_blocks(&weights, |axis| [1, 0, lengths[axis]]))?;
    let within = Vec::from_iter((1..kernel.ndim()).map(|axis| 2 * axis));
    let sums = if products.dtype() == DType::Bool {
        products.any(within)?
    } else {
        products.reduce(ReduceOp::Sum, Reduction::new("convolve", &within, &products)?)?
    };
    Ok(sums.reshaped(windows.shape()))
}
