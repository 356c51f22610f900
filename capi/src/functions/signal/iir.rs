//! Filters with feedback.

use super::convolve::fir;
use crate::{
    abi::stored::carrier,
    functions::prelude::*,
    rules::{
        convolution::{Extent, convolve},
        operands::common_dims,
    },
};

export! {
    fn af_iir(b: Array, a: Array, x: Stored) -> (y: Stored) {
        let dtype = x.dtype();
        dtypes::require_same(a.dtype(), dtype, AF_ERR_ARG)?;
        dtypes::require_same(b.dtype(), dtype, AF_ERR_ARG)?;
        let [of_b, of_a, of_x] = [&b, &a, &x.array].map(ColumnMajor::dims);
        ensure!(of_b.ndims() == of_a.ndims(), AF_ERR_ARG, "b {of_b} and a {of_a} differ in rank");
        if x.array.is_empty() {
            return Ok(x);
        }
        ensure!(!b.is_empty(), AF_ERR_SIZE, "there are no coefficients");

        let batch = |dims: Dims| dims.with(Dim(0), 1);
        let are_paired = of_x.ndims() == 1 || of_b.ndims() == 1 || of_b.0[1..3] == of_x.0[1..3];
        let lines = common_dims(batch(of_b), batch(of_x), true);
        ensure!(are_paired && lines.is_ok(), AF_ERR_ARG, "the batches of {of_b} and {of_x} differ");
        common_dims(lines?, batch(of_a), true)?;

        if of_a.0[0] == 1 {
            let [b, a] = [b, a].map(|it| it.cast(carrier(dtype)));
            return fir((b / a).into(), x);
        }
        dtypes::allow(&a, &[DType::F32, DType::F64, DType::C32, DType::C64])?;
        // The convolution does the part of b, since it stays quick for a batch of long filters.
        let forward = convolve(&x.array, &b, 1, Extent::Causal)?;
        Ok(forward.lfilter(Array::ones([1], dtype)?, &a, Dim(0).axis())?.into())
    }
}
