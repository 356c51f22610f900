//! ArrayFire's convolutions, and the patches of an image.

pub mod domain;
pub mod patches;
pub mod sections;

use std::{array, ops::Range};

use arrayfuse::{Array, BinaryOp, DType, Mode, Order};

use self::sections::{leading_axes, section, smooth_len};
use crate::abi::{
    dims::{ColumnMajor, Dims},
    enums::{AF_CONV_DEFAULT, AF_CONV_EXPAND, AF_ERR_ARG, af_conv_mode},
    failure::{Result, fail},
    param::Param,
};

/// The most taps that are added up one by one. Each is a few nodes of the graph.
const MAX_STENCIL_TAPS: usize = 128;

/// Which results are wanted along a dim where the signal has `n` elements and the filter `k`.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// All `n + k - 1`.
    Expanded,
    /// The `n` that start at `k / 2`. For an even `k` that is one later than [`Mode::Same`].
    Centred,
    /// The first `n`.
    Causal,
}

impl Param for Extent {
    type C = af_conv_mode;

    unsafe fn accept(mode: af_conv_mode, (): ()) -> Result<Self> {
        match mode {
            AF_CONV_DEFAULT => Ok(Self::Centred),
            AF_CONV_EXPAND => Ok(Self::Expanded),
            _ => fail!(AF_ERR_ARG, "{mode} is no af_conv_mode"),
        }
    }
}

/// The convolution along the first `rank` dims, with zeros around the signal. The other dims
/// broadcast. The two have one float or complex dtype, and neither is empty.
pub fn convolve(signal: &Array, filter: &Array, rank: usize, extent: Extent) -> Result<Array> {
    let problem = Convolution::new(signal, filter, rank, extent)?;
    match problem.taps() {
        taps if taps == filter.len() => problem.with_one_filter(),
        ..=MAX_STENCIL_TAPS => problem.by_taps(),
        _ => problem.by_spectra(),
    }
}

/// As [`convolve`], for `F32` results that will be cut to integers, where the last bit matters.
///
/// A small filter's terms are added in ArrayFire's order. A large one is applied in `F64`, so that
/// the noise of a transform cannot turn 45 into 44.99999.
pub fn convolve_for_truncation(
    signal: &Array,
    filter: &Array,
    rank: usize,
    extent: Extent,
) -> Result<Array> {
    let problem = Convolution::new(signal, filter, rank, extent)?;
    if problem.taps() <= MAX_STENCIL_TAPS {
        return problem.by_taps();
    }
    Ok(convolve(&signal.cast(DType::F64), &filter.cast(DType::F64), rank, extent)?.cast(DType::F32))
}

struct Convolution<'a> {
    signal: &'a Array,
    filter: &'a Array,
    extent: Extent,
    /// The filter's length along each convolved dim, and the results that are wanted there.
    dims: Vec<(usize, Range<i128>)>,
}

impl<'a> Convolution<'a> {
    fn new(signal: &'a Array, filter: &'a Array, rank: usize, extent: Extent) -> Result<Self> {
        let lengths = |dim: usize| (signal.dims().0[dim], filter.dims().0[dim]);
        let wanted = |dim: usize| match (extent, lengths(dim)) {
            (_, (n, k)) if dim >= rank => 0..n.max(k),
            (Extent::Expanded, (n, k)) => 0..n + k - 1,
            (Extent::Centred, (n, k)) => k / 2..k / 2 + n,
            (Extent::Causal, (n, _)) => 0..n,
        };
        Dims::limited(array::from_fn(|dim| wanted(dim).len()))?;
        let dim = |dim| (lengths(dim).1, wanted(dim).start as i128..wanted(dim).end as i128);
        Ok(Self { signal, filter, extent, dims: (0..rank).map(dim).collect() })
    }

    fn taps(&self) -> usize {
        self.dims.iter().map(|(k, _)| k).product()
    }

    /// Everything that the wanted results read of the signal and the zeros around it.
    fn padded(&self) -> Result<Array> {
        let reach = |(k, wanted): &(usize, Range<i128>)| wanted.start + 1 - *k as i128..wanted.end;
        section(self.signal, self.dims.iter().map(reach))
    }

    fn with_one_filter(&self) -> Result<Array> {
        let kernel = self.filter.reshape(&self.filter.shape()[leading_axes(self.dims.len())])?;
        Ok(match self.extent {
            Extent::Expanded => self.signal.convolve(kernel, Mode::Full),
            Extent::Centred if self.taps() % 2 == 1 => self.signal.convolve(kernel, Mode::Same),
            _ => self.padded()?.convolve(kernel, Mode::Valid),
        }?)
    }

    /// The sum of a shifted signal for each tap. Unlike [`Array::convolve`], it takes a batch of filters.
    fn by_taps(&self) -> Result<Array> {
        let padded = self.padded()?;
        let term = |mut tap: usize| -> Result<Array> {
            let (mut shifted, mut weight) = (Vec::new(), Vec::new());
            for (k, wanted) in &self.dims {
                let (place, start) = ((tap % k) as i128, (k - 1 - tap % k) as i128);
                shifted.push(start..start + wanted.end - wanted.start);
                weight.push(place..place + 1);
                tap /= k;
            }
            Ok(section(&padded, shifted)? * section(self.filter, weight)?)
        };
        (1..self.taps()).try_fold(term(0)?, |sum, tap| Ok(sum + term(tap)?))
    }

    /// A product of spectra, which are so long that nothing wraps around.
    fn by_spectra(&self) -> Result<Array> {
        let (axes, is_complex) = (leading_axes(self.dims.len()), self.signal.dtype().is_complex());
        let length = |((k, _), n): (&(usize, _), usize)| smooth_len(n + k - 1, &[3, 5]);
        let lengths = Vec::from_iter(self.dims.iter().zip(self.signal.dims().0).map(length));
        let spectrum = |array: &Array| -> Result<Array> {
            let padded = section(array, lengths.iter().map(|&len| 0..len as i128))?;
            Ok(if is_complex { padded.fft(axes.clone()) } else { padded.rfft(axes.clone()) }?)
        };
        let product = spectrum(self.signal)?.try_binary(BinaryOp::Mul, spectrum(self.filter)?)?;
        let whole = if is_complex { product.ifft(axes) } else { product.irfft(lengths[0], axes) }?;
        let wanted = section(&whole, self.dims.iter().map(|(_, wanted)| wanted.clone()))?;
        Ok(wanted.to_order(Order::RowMajor)?)
    }
}
