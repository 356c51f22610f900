//! The histogram of each image in a batch, and its equalisation.

use arrayfuse::s;

use crate::{functions::prelude::*, rules::indices::mirrored};

export! {
    /// As in ArrayFire, a `b8` element counts as the signed byte that it is.
    fn af_histogram(input: Stored, bins: c_uint, low: f64, high: f64) -> (out: Array) {
        if input.array.is_empty() {
            return Ok(input.into_operand());
        }
        let input = if input.dtype() == DType::Bool { input.array.cast(DType::I8) } else { input.array };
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
