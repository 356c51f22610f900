//! Convolutions of `Mode::Same`, with kernels from a few taps to as long as the signal.

use arrayfuse::{
    Array,
    DType::{self, C64, F32, F64, I64},
    Mode, Result,
};

use crate::{
    inputs::{Scale, indices, uniform},
    workload::{Work::Bytes, Workload, bytes},
};

/// The shapes of the signal and of the kernel.
pub const CONVOLUTIONS: &[(&[usize], &[usize], DType)] = &[
    (&[1_048_576], &[3], F32),
    (&[1_048_576], &[15], F32),
    (&[1_048_576], &[27], F32),
    (&[1_048_576], &[45], F32),
    (&[1_048_576], &[101], F32),
    (&[1_048_576], &[1001], F32),
    (&[1_048_576], &[30_001], F32),
    (&[1_048_576], &[1_048_576], F32),
    (&[1_048_576], &[5], F64),
    (&[1_048_576], &[33], F64),
    (&[1_048_576], &[255], F64),
    (&[1_048_576], &[10_001], F64),
    (&[5000], &[7], F64),
    (&[5000], &[65], F64),
    (&[5000], &[501], F64),
    (&[1_048_576], &[101], I64),
    (&[262_144], &[301], C64),
    (&[1080, 1920], &[3, 3], F32),
    (&[1080, 1920], &[5, 5], F32),
    (&[1080, 1920], &[7, 7], F32),
    (&[1080, 1920], &[15, 15], F32),
    (&[1080, 1920], &[63, 63], F32),
    (&[1000, 1000], &[301, 301], F64),
    (&[128, 128, 128], &[3, 3, 3], F32),
    (&[128, 128, 128], &[5, 5, 5], F32),
    (&[128, 128, 128], &[15, 15, 15], F32),
];

pub fn name(signal: &[usize], kernel: &[usize], dtype: DType) -> String {
    let sides = |shape: &[usize]| Vec::from_iter(shape.iter().map(usize::to_string)).join("x");
    format!("{}*{}/{dtype}", sides(signal), sides(kernel)).to_lowercase()
}

/// The scale applies to the signal's first axis.
pub fn workload(
    signal: &[usize],
    kernel: &[usize],
    dtype: DType,
    scale: Scale,
) -> Result<Workload> {
    let input = |stream, shape: &[usize]| match dtype {
        I64 => indices(shape[0], 1000),
        _ => uniform(stream, shape, dtype),
    };
    let signal = [&[scale.count(signal[0])], &signal[1..]].concat();
    let inputs = [input(1, &signal)?, input(2, kernel)?];
    let convolve = |[x, kernel]: &[Array; 2]| Ok(vec![x.convolve(kernel, Mode::Same)?]);
    Ok(Workload::new(Bytes(2 * bytes(&inputs[..1])), inputs, convolve))
}
