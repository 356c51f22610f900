//! Convolutions. The result has the signal's dtype.

use crate::{
    abi::stored::carrier,
    functions::prelude::*,
    rules::convolution::{
        Extent, convolve, convolve_for_truncation,
        domain::{Batch, Domain},
    },
};

export! {
    fn af_convolve1(signal: Stored, filter: Stored, mode: Extent, domain: Domain) -> (out: Stored) {
        in_fewest_dims(signal, filter, 1, mode, domain)
    }

    fn af_convolve2(signal: Stored, filter: Stored, mode: Extent, domain: Domain) -> (out: Stored) {
        in_fewest_dims(signal, filter, 2, mode, domain)
    }

    fn af_convolve3(signal: Stored, filter: Stored, mode: Extent, domain: Domain) -> (out: Stored) {
        in_fewest_dims(signal, filter, 3, mode, domain)
    }

    fn af_fft_convolve1(signal: Stored, filter: Stored, mode: Extent) -> (out: Stored) {
        convolution(signal, filter, 1, mode, Domain::Frequency)
    }

    fn af_fft_convolve2(signal: Stored, filter: Stored, mode: Extent) -> (out: Stored) {
        let rank = ndims(&signal).max(ndims(&filter)).clamp(1, 2);
        convolution(signal, filter, rank, mode, Domain::Frequency)
    }

    fn af_fft_convolve3(signal: Stored, filter: Stored, mode: Extent) -> (out: Stored) {
        let rank = ndims(&signal).max(ndims(&filter)).clamp(2, 3);
        convolution(signal, filter, rank, mode, Domain::Frequency)
    }

    fn af_convolve2_sep(column_filter: Stored, row_filter: Stored, signal: Stored, mode: Extent) -> (out: Stored) {
        ensure!(ndims(&signal) >= 2, AF_ERR_ARG, "a signal of {} has fewer than 2 dims", signal.array.dims());
        let dtype = working_dtype(&signal)?;
        let [down, across] = [column_filter, row_filter].map(|filter| numbers(&filter, dtype));
        if down.len() == 1 && across.len() == 1 {
            return Ok(stored_like(&signal, numbers(&signal, dtype) * (down * across)));
        }
        [down, across].iter().enumerate().try_fold(signal, |signal, (dim, filter)| {
            ensure!(filter.dims().is_vector(), AF_ERR_ARG, "a filter of {} is no vector", filter.dims());
            let filter = filter.with_dims(Dims::SCALAR.with(Dim(dim), filter.len()))?;
            let sums = match signal.dtype() == dtype {
                true => convolve(&signal.array, &filter, dim + 1, mode)?,
                false => convolve_for_truncation(&numbers(&signal, dtype), &filter.trunc(), dim + 1, mode)?,
            };
            Ok(stored_like(&signal, sums))
        })
    }

    fn af_fir(taps: Stored, signal: Stored) -> (out: Stored) {
        fir(taps, signal)
    }
}

pub(super) fn fir(taps: Stored, signal: Stored) -> Result<Stored> {
    let dims = signal.array.dims();
    let code = if dims.0[0] == 0 { AF_ERR_ARG } else { AF_ERR_SIZE };
    ensure!(dims.elements() > 0, code, "the signal is empty");
    convolution(signal, taps, 1, Extent::Causal, Domain::Automatic)
}

/// The rank drops to that of the signal or the filter, if either has fewer dims.
fn in_fewest_dims(
    signal: Stored,
    filter: Stored,
    rank: usize,
    extent: Extent,
    domain: Domain,
) -> Result<Stored> {
    let rank = ndims(&signal).min(ndims(&filter)).clamp(1, rank);
    convolution(signal, filter, rank, extent, domain)
}

fn convolution(
    signal: Stored,
    filter: Stored,
    rank: usize,
    extent: Extent,
    domain: Domain,
) -> Result<Stored> {
    let (ours, theirs) = (signal.array.dims(), filter.array.dims());
    let batch = Batch::of(ours, theirs, rank);
    let is_frequency = domain.is_frequency(theirs, rank, batch);
    if !is_frequency && (signal.array.is_empty() || filter.array.is_empty()) {
        return Ok(signal);
    }
    let is_crossed = batch == Some(Batch::Crossed);
    ensure!(
        batch.is_some(),
        AF_ERR_ARG,
        "a signal of {ours} and a filter of {theirs} cannot be convolved in {rank} dims"
    );
    ensure!(
        is_frequency || !is_crossed,
        AF_ERR_ARG,
        "the batches of {ours} and {theirs} need AF_CONV_AUTO or AF_CONV_FREQ"
    );

    let dtype = working_dtype(&signal)?;
    let sums = if is_crossed && filter.dtype().is_complex() {
        let [signal, filter] =
            [&signal, &filter].map(|it| numbers(it, dtypes::promote(dtype, DType::C32)));
        dtypes::convert(&convolve(&signal, &filter, rank, extent)?, dtype)
    } else if signal.dtype() == dtype {
        convolve(&signal.array, &numbers(&filter, dtype), rank, extent)?
    } else if is_frequency && !is_crossed {
        // The filter takes the signal's dtype first, so every result is a whole number.
        let filter = if signal.dtype() == DType::Bool { filter.cast(DType::Bool) } else { filter };
        let [signal, filter] = [&signal, &filter].map(|it| numbers(it, DType::F64));
        convolve(&signal, &filter.trunc(), rank, extent)?.round()
    } else {
        convolve_for_truncation(&numbers(&signal, dtype), &numbers(&filter, dtype), rank, extent)?
    };
    Ok(stored_like(&signal, sums))
}

fn ndims(stored: &Stored) -> usize {
    stored.array.dims().ndims()
}

/// The dtype in which ArrayFire adds up the terms.
fn working_dtype(signal: &Stored) -> Result<DType> {
    dtypes::refuse(&signal.array, &[DType::F16])?;
    Ok(if dtypes::is_inexact(signal.dtype()) { signal.dtype() } else { DType::F32 })
}

/// The elements in `dtype`. A `b8` counts as its signed byte.
fn numbers(stored: &Stored, dtype: DType) -> Array {
    match stored.dtype() {
        DType::Bool => stored.array.cast(DType::I8).cast(dtype),
        _ => dtypes::convert(&stored.array, dtype),
    }
}

/// `sums` in the signal's dtype. They are truncated to an integer, and then wrap to fit a narrower or unsigned one.
fn stored_like(signal: &Stored, sums: Array) -> Stored {
    let dtype = carrier(signal.dtype());
    let through = |wide: DType| sums.cast(wide).cast(dtype);
    signal.with(match dtype {
        DType::I8 | DType::U8 | DType::I16 | DType::U16 => through(DType::I32),
        DType::U32 => through(DType::I64),
        DType::U64 => sums.less(0).select(through(DType::I64), through(dtype)),
        _ => through(dtype),
    })
}
