//! Summed-area tables and moments, each of every image in a batch.

use std::ptr::NonNull;

use arrayfuse::Keep;

use crate::{functions::prelude::*, rules::folds::total_dtype};

export! {
    fn af_sat(input: Array) -> (out: Array) {
        ensure!(input.dims().ndims() >= 2, AF_ERR_ARG, "{} is no image", input.dims());
        dtypes::refuse(&input, &[DType::F16, DType::C32, DType::C64])?;
        let dtype = if input.dtype() == DType::Bool { DType::I32 } else { total_dtype(input.dtype()) };
        Ok(input.cumsum(Dim(0).axis())?.cast(dtype).cumsum(Dim(1).axis())?.cast(dtype))
    }

    fn af_moments(input: Array, kinds: af_moment_type) -> (out: Array) {
        moments(&input, kinds)
    }

    fn af_moments_all(out: NonNull<f64>, input: Array, kinds: af_moment_type) {
        let dims = input.dims();
        ensure!(dims.0[2..] == [1, 1], AF_ERR_SIZE, "{dims} is a batch; call af_moments");
        for (place, moment) in moments(&input, kinds)?.to_vec::<f32>()?.into_iter().enumerate() {
            // SAFETY: the caller vouches for room for each moment that it asks for.
            unsafe { out.add(place).write_unaligned(moment.into()) };
        }
        Ok(())
    }
}

/// Those of M00, M01, M10 and M11 that `kinds` has a bit for, along dim 0.
fn moments(image: &Array, kinds: af_moment_type) -> Result<Array> {
    use DType::{Bool, F32, F64, I16, I32, U16, U32};
    dtypes::allow(image, &[F32, F64, I32, U32, I16, U16, Bool])?;
    ensure!(
        (1..=AF_MOMENT_FIRST_ORDER).contains(&kinds),
        AF_ERR_ARG,
        "{kinds} is no af_moment_type"
    );
    let (values, dims) = (image.cast(F32), image.dims());
    let (x, y) = (positions(Dim(0), dims.0[0], F32)?, positions(Dim(1), dims.0[1], F32)?);
    let terms = [
        (AF_MOMENT_M00, values.clone()),
        (AF_MOMENT_M01, &values * &x),
        (AF_MOMENT_M10, &values * &y),
        (AF_MOMENT_M11, &values * (x * y)),
    ];
    let mut sums = Vec::new();
    for (_, terms) in terms.iter().filter(|(kind, _)| kinds & kind != 0) {
        sums.push(terms.sum(Keep([Dim(1).axis(), Dim(0).axis()]))?);
    }
    Ok(Array::concat(&sums, Dim(0).axis())?)
}
