//! Histograms, summed-area tables and moments, each of every image in a batch.

use std::ptr::NonNull;

use arrayfuse::{Keep, s};

use crate::{
    functions::prelude::*,
    rules::{folds::total_dtype, indices::mirrored},
};

export! {
    fn af_histogram(input: Array, bins: c_uint, low: f64, high: f64) -> (out: Array) {
        if input.is_empty() {
            return Ok(input);
        }
        dtypes::refuse(&input, &[DType::C32, DType::C64])?;
        ensure!(bins > 0, AF_ERR_ARG, "there must be at least one bin");
        let (bins, [.., dim2, dim3]) = (bins as usize, input.dims().0);
        let dims = Dims::limited([bins, 1, dim2, dim3])?;
        let index = if i32::try_from(dims.elements()).is_ok() { DType::I32 } else { DType::I64 };
        // Each image has bins of its own in one long histogram.
        let first_bins = Array::arange(dim2 * dim3, index)?.with_dims(dims.with(Dim(0), 1))? * bins;
        let places = bin_widths_above(&input, bins, low, high).cast(index).clamp(0, bins - 1);
        (places + first_bins).bincount(dims.elements())?.cast(DType::U32).with_dims(dims)
    }

    fn af_hist_equal(input: Array, histogram: Array) -> (out: Array) {
        let (dims, levels) = (histogram.dims(), histogram.len());
        ensure!(dims.ndims() == 1, AF_ERR_ARG, "the histogram is {dims}, which is no column");
        dtypes::refuse(&input, &[DType::Bool, DType::F16, DType::C32, DType::C64])?;
        dtypes::allow(&histogram, &[DType::U32]).map_err(|failure| failure.about("histogram"))?;
        let totals = histogram.flatten().cumsum(0)?.cast(DType::F32);
        let above_first = &totals - totals.slice(s![0])?;
        let table = &above_first * ((levels - 1) as f64 / above_first.slice(s![-1])?);
        table.cast(input.dtype()).gather(&mirrored(&input, levels)?, 0)?.with_dims(input.dims())
    }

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

/// How far each value lies above `low`, in bins. The roundings are ArrayFire's, since they decide
/// on which side of an edge a value falls.
fn bin_widths_above(values: &Array, bins: usize, low: f64, high: f64) -> Array {
    let width = ((high - low) / f64::from(bins as f32)) as f32;
    let distances = match values.dtype() {
        DType::F64 => values - low,
        DType::F32 | DType::F16 => values.cast(DType::F32) - low,
        small if small.size() <= 2 => values.cast(DType::F32) - low.trunc(),
        _ => (values.cast(DType::F64) - low.trunc()).cast(DType::F32),
    };
    distances / width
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
