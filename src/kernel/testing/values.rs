//! Elements as bytes, and as complex numbers, which hold the values of every dtype but the widest integers.

use num_complex::Complex64;

use crate::dtype::{DType, Number, Scalar};

pub(crate) fn value_of(scalar: Scalar) -> Complex64 {
    match scalar.to_number() {
        Number::Integer(n) => (n as f64).into(),
        Number::Float(x) => x.into(),
        Number::Complex(z) => z,
    }
}

/// Integers wrap.
pub(crate) fn rounded(value: Complex64, dtype: DType) -> Scalar {
    let integer = dtype.is_integer().then_some(Number::Integer(value.re as i128));
    Scalar::rounded(integer.unwrap_or(Number::Complex(value)), dtype)
}

pub(crate) fn element(bytes: &[u8], at: usize, dtype: DType) -> Scalar {
    Scalar::from_bytes(dtype, &bytes[at * dtype.size()..][..dtype.size()])
}

pub(crate) fn encode(values: &[Complex64], dtype: DType) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(values.len() * dtype.size());
    values.iter().for_each(|&value| bytes.extend_from_slice(rounded(value, dtype).bytes()));
    bytes
}

pub(crate) fn decode(bytes: &[u8], dtype: DType) -> Vec<Complex64> {
    (0..bytes.len() / dtype.size()).map(|at| value_of(element(bytes, at, dtype))).collect()
}
