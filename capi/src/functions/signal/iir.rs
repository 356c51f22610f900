//! Filters with feedback.

use crate::{
    functions::prelude::*,
    rules::{
        convolution::{Extent, convolve, convolve_for_truncation},
        operands::common_dims,
    },
};

export! {
    fn af_iir(b: Array, a: Array, x: Array) -> (y: Array) {
        let dtype = x.dtype();
        dtypes::require_same(a.dtype(), dtype, AF_ERR_ARG)?;
        dtypes::require_same(b.dtype(), dtype, AF_ERR_ARG)?;
        let [of_b, of_a, of_x] = [&b, &a, &x].map(ColumnMajor::dims);
        ensure!(of_b.ndims() == of_a.ndims(), AF_ERR_ARG, "b {of_b} and a {of_a} differ in rank");
        if x.is_empty() {
            return Ok(x);
        }
        ensure!(!b.is_empty(), AF_ERR_SIZE, "there are no coefficients");

        let batch = |dims: Dims| dims.with(Dim(0), 1);
        let are_paired = of_x.ndims() == 1 || of_b.ndims() == 1 || of_b.0[1..3] == of_x.0[1..3];
        let lines = common_dims(batch(of_b), batch(of_x), true);
        ensure!(are_paired && lines.is_ok(), AF_ERR_ARG, "the batches of {of_b} and {of_x} differ");
        common_dims(lines?, batch(of_a), true)?;

        dtypes::refuse(&x, &[DType::F16])?;
        match (of_a.0[0], dtypes::is_inexact(dtype)) {
            (1, true) => convolve(&x, &(b / a), 1, Extent::Causal),
            (1, false) => {
                let taps = (b.cast(DType::I64) / a.cast(DType::I64)).cast(DType::F32);
                let sums = convolve_for_truncation(&x.cast(DType::F32), &taps, 1, Extent::Causal)?;
                Ok(sums.cast(DType::I64).cast(dtype))
            }
            (_, true) => {
                let forward = convolve(&x, &b, 1, Extent::Causal)?;
                Ok(forward.lfilter(Array::ones([1], dtype)?, &a, Dim(0).axis())?)
            }
            (_, false) => Err(dtypes::unsupported(dtype)),
        }
    }
}
