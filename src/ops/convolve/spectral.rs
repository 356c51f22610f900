//! Convolution as a product of spectra, by the *overlap-save* method.
//!
//! The signal is cut into blocks of a few kernels' lengths, which overlap by one kernel. A product of spectra is a
//! circular convolution, so each block's first results have wrapped around, and are dropped.

use std::iter::repeat_n;

use num_complex::Complex32;

use super::{
    specials::{FALLING, RISING, held_in_windows, specials},
    windows::{Windows, in_blocks},
};
use crate::{
    array::{Array, Keep},
    dtype::{DType, Kind},
    error::{Error, Result},
    kernel::smooth_len,
    layout::Layout,
    ops::Pad,
};

/// In the units of [`direct`](super::direct): for each axis of a point of a circular convolution, and for building one.
const COST_OF_POINT: f64 = 60.0;
const COST_OF_NODES: f64 = 2e6;

/// Starting a line of a transform costs as much as this many points.
const MIN_LEN: usize = 8;

/// How one axis is cut.
#[derive(Clone, Copy)]
struct Cut {
    blocks: usize,
    /// The results of a block, and its length.
    hop: usize,
    len: usize,
}

/// Longer blocks overlap less, but cost more for each point, and so does the kernel's spectrum.
fn cuts(windows: &Windows) -> Vec<Cut> {
    let (shape, rank) = (windows.shape(), windows.axes().len());
    let cut = |axis: usize| {
        let (results, overlap) = (shape[axis], windows.kernel.shape()[axis] - 1);
        let with_hop = |hop: usize| {
            let blocks = results.div_ceil(hop);
            let len = smooth_len(results.div_ceil(blocks) + overlap);
            Cut { blocks, hop: len - overlap, len }
        };
        let cost = |cut: &Cut| {
            let transforms = 2.0 * cut.blocks as f64 + 1.0 / rank as f64;
            transforms * (cut.len + MIN_LEN) as f64 * ((cut.len as f64).log2() + 4.0 * rank as f64)
        };
        let hops = (0..usize::BITS)
            .map(|power| 1usize << power)
            .filter_map(|len| len.checked_sub(overlap));
        let cuts = hops.filter(|hop| (1..results).contains(hop)).chain([results]).map(with_hop);
        cuts.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("one block will do")
    };
    windows.axes().map(cut).collect()
}

/// The bits in each part of an integer. Products of such parts add up exactly in `F64` transforms, whose error is at most
/// about 64 roundings of the product of the two norms.
fn limb_bits(windows: &Windows, cuts: &[Cut]) -> usize {
    let points: f64 = cuts.iter().map(|cut| cut.len as f64).product();
    let norms = (points * windows.taps() as f64).sqrt().log2().ceil() as usize;
    (45usize.saturating_sub(norms) / 2).max(1)
}

pub(super) fn cost(windows: &Windows) -> f64 {
    let (cuts, dtype) = (cuts(windows), windows.signal.dtype());
    let convolutions = match dtype.kind() {
        Kind::Float | Kind::Complex => 1,
        Kind::Bool | Kind::Integer => {
            let limbs = (8 * dtype.size()).div_ceil(limb_bits(windows, &cuts));
            limbs * (limbs + 1) / 2
        }
    };
    let batch: usize = windows.shape()[..windows.batch].iter().product();
    let points: f64 = cuts.iter().map(|cut| (cut.blocks * cut.len) as f64).product();
    convolutions as f64
        * (COST_OF_POINT * cuts.len() as f64 * batch as f64 * points + COST_OF_NODES)
}

pub(super) fn convolve(windows: &Windows) -> Result<Array> {
    let (cuts, mut whole_blocks) = (cuts(windows), windows.clone());
    for (axis, cut) in windows.axes().zip(&cuts) {
        whole_blocks.padding[axis].1 += cut.blocks * cut.hop - windows.shape()[axis];
    }
    let ([signal, kernel], blocks) = (whole_blocks.with_flat_batch()?, Blocks { cuts: &cuts });
    let results = match signal.dtype().kind() {
        Kind::Float | Kind::Complex => blocks.of_floats(&signal, &kernel)?,
        Kind::Bool | Kind::Integer => {
            blocks.of_integers(&signal, &kernel, limb_bits(windows, &cuts))?
        }
    };
    let (joined, shape) = (results.reshaped(whole_blocks.shape()), windows.shape());
    let narrow = |layout: Layout, axis| layout.narrowed(axis, 0, shape[axis], 1);
    Ok(joined.with_layout(windows.axes().fold(*joined.layout(), narrow)))
}

/// The binary exponent of the greatest part over `axes`, as far as its power of two and the reciprocal are both normal.
fn exponent(array: &Array, axes: Vec<usize>) -> Result<Array> {
    let array = array.detach();
    let size = if array.dtype().is_complex() {
        array.real().abs().maximum(array.imag().abs())
    } else {
        array.abs()
    };
    let limit = if size.dtype() == DType::F32 { 126 } else { 1022 };
    Ok(size.max(Keep(axes))?.log2().floor().clamp(-limit, limit))
}

/// The convolutions of each block, whose results are [in blocks](in_blocks) too.
struct Blocks<'a> {
    cuts: &'a [Cut],
}

impl Blocks<'_> {
    /// The axes along a block.
    fn axes(&self) -> Vec<usize> {
        (1..=self.cuts.len()).map(|axis| 2 * axis).collect()
    }

    fn spectrum(&self, blocks: &Array) -> Result<Array> {
        if blocks.dtype().is_complex() { blocks.fft(self.axes()) } else { blocks.rfft(self.axes()) }
    }

    fn of_signal(&self, signal: &Array) -> Array {
        in_blocks(signal, |axis| {
            let Cut { blocks, hop, len } = self.cuts[axis - 1];
            [blocks, hop, len]
        })
    }

    /// `blocks` are those [of a signal](Self::of_signal).
    fn convolved(&self, blocks: &Array, kernel: &Array) -> Result<Array> {
        let after =
            self.cuts.iter().zip(&kernel.shape()[1..]).map(|(cut, given)| (0, cut.len - given));
        let kernel = kernel.pad(&Vec::from_iter([(0, 0)].into_iter().chain(after)), Pad::Zero)?;
        let kernel = in_blocks(&kernel, |axis| [1, 0, self.cuts[axis - 1].len]);
        let product = self.spectrum(blocks)? * self.spectrum(&kernel)?;
        let circular = match blocks.dtype().is_complex() {
            true => product.ifft(self.axes())?,
            false => product.irfft(self.cuts[self.cuts.len() - 1].len, self.axes())?,
        };
        let narrow = |layout: Layout, (axis, cut): (usize, &Cut)| {
            layout.narrowed(axis, cut.len - cut.hop, cut.hop, 1)
        };
        Ok(circular
            .with_layout(self.axes().into_iter().zip(self.cuts).fold(*circular.layout(), narrow)))
    }

    /// As [`convolved`](Self::convolved), with each block and the kernel scaled to about 1 on the way. Their spectra
    /// could otherwise overflow where the results do not.
    fn without_overflow(&self, blocks: &Array, kernel: &Array) -> Result<Array> {
        let (ours, theirs) =
            (exponent(blocks, self.axes())?, exponent(kernel, (1..kernel.ndim()).collect())?);
        let scaled = self.convolved(&(blocks * (-&ours).exp2()), &(kernel * (-&theirs).exp2()))?;
        // The whole power of two may be out of range, but not its halves.
        let whole = ours + in_blocks(&theirs, |_| [1, 0, 1]);
        let half = (&whole / 2).floor();
        Ok(scaled * half.exp2() * (whole - half).exp2())
    }

    /// A transform would spread a value that is not finite over its whole block. So those are left out, and each
    /// window notes which kinds of them it holds.
    fn of_floats(&self, signal: &Array, kernel: &Array) -> Result<Array> {
        let blocks = self.of_signal(signal);
        let finite = self.without_overflow(&blocks.is_finite().select(&blocks, 0), kernel)?;
        let held = in_blocks(&held_in_windows(&specials(signal), kernel.shape()), |axis| {
            let Cut { blocks, hop, .. } = self.cuts[axis - 1];
            [blocks, hop, hop]
        });
        if signal.dtype().is_complex() {
            return Ok(held.equal(0).select(finite, Complex32::new(f32::NAN, f32::NAN)));
        }
        let (rank, dtype) = (finite.ndim(), finite.dtype());
        let has_sign =
            |is_so: Array| {
                Ok::<_, Error>(is_so.all(1..kernel.ndim())?.reshaped(
                    [kernel.shape()[0]].into_iter().chain(repeat_n(1, rank - 1)).collect(),
                ))
            };
        let downwards = has_sign(kernel.less(0))?.select(f32::NEG_INFINITY, f32::NAN);
        let of_rising =
            has_sign(kernel.greater(0))?.select(f32::INFINITY, downwards).into_dtype(dtype);
        let special = held
            .equal(RISING)
            .select(&of_rising, held.equal(FALLING).select(-&of_rising, f32::NAN));
        Ok(held.equal(0).select(finite, special))
    }

    /// Long multiplication, of limbs with so many bits. What lies past the dtype's width would wrap away.
    fn of_integers(&self, signal: &Array, kernel: &Array, bits: usize) -> Result<Array> {
        let (blocks, width) = (self.of_signal(signal), 8 * signal.dtype().size());
        let limb = |array: &Array, shift: usize| {
            ((array.cast(DType::I64) >> shift) & ((1i64 << bits) - 1)).cast(DType::F64)
        };
        let mut terms = Vec::new();
        for ours in (0..width).step_by(bits) {
            for theirs in (0..width - ours).step_by(bits) {
                let product = self.convolved(&limb(&blocks, ours), &limb(kernel, theirs))?;
                terms.push(product.round().cast(DType::I64) << (ours + theirs));
            }
        }
        Ok(terms.iter().sum::<Array>().into_dtype(signal.dtype()))
    }
}
