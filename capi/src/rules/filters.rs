//! What the image filters and the corner detectors share: their dtypes, weights and sums over windows.

use arrayfuse::{Array, DType};

use super::{
    convolution::{Extent, convolve_for_truncation},
    dtypes,
};
use crate::abi::{
    dims::{ColumnMajor, Dim, Dims, positions},
    enums::AF_ERR_SIZE,
    failure::{Result, ensure},
    stored::Stored,
};

/// A sum over a window is stored after this many taps.
const TAPS_PER_KERNEL: usize = 32;

/// Fails unless the array has pixels, and is more than one column.
pub fn check_image(image: &Array) -> Result<()> {
    let dims = image.dims();
    ensure!(dims.ndims() >= 2, AF_ERR_SIZE, "an image has at least two dims, unlike {dims}");
    Ok(())
}

/// Fails unless the dtype is one that most filters take.
pub fn check_pixels(image: &Array) -> Result<()> {
    dtypes::refuse(image, &[DType::I64, DType::U64, DType::F16, DType::C32, DType::C64])
}

/// The pixels as numbers. A `b8` pixel is its byte, with the sign that C's `char` has.
pub fn numbers(image: &Stored) -> Array {
    if image.dtype() == DType::Bool { image.array.cast(DType::I8) } else { image.array.clone() }
}

/// The dtype in which an image is filtered.
pub fn working_dtype(image: &Array) -> DType {
    if image.dtype() == DType::F64 { DType::F64 } else { DType::F32 }
}

/// True but for the first `before` and the last `after` pixels along dims 0 and 1.
pub fn inside(dims: Dims, before: usize, after: usize) -> Result<Array> {
    let along = |dim| -> Result<Array> {
        let place = positions(dim, dims[dim], DType::I64)?;
        Ok(place.greater_equal(before) & place.less(dims[dim].saturating_sub(after)))
    };
    Ok(along(Dim(0))? & along(Dim(1))?)
}

/// `len` samples of a Gaussian around the position `centre`, which add up to 1, in `F64`. A `sigma`
/// that is not positive stands for a quarter of `len`.
pub fn gaussian(len: usize, centre: f64, sigma: f64) -> Result<Array> {
    let sigma = if sigma > 0.0 { sigma } else { 0.25 * len as f64 };
    // The nearest sample has a height of 1, so a narrow bell does not vanish between two.
    let excess = (Array::arange(len, DType::F64)? - centre).square() - centre.fract().powi(2);
    let heights = (excess / sigma / sigma * -0.5).exp();
    Ok(&heights / heights.sum(..)?)
}

/// The centred convolution with a vector of up to 32 `weights`, along dim 0 and then dim 1.
///
/// Detectors look for pixels that exceed their neighbours, so rounding decides between equals. The
/// terms are therefore added in ArrayFire's order, and never through a Fourier transform.
pub fn blurred(image: &Array, weights: &Array) -> Result<Array> {
    [Dim(0), Dim(1)].into_iter().try_fold(image.clone(), |image, dim| {
        let filter = weights.with_dims(Dims::SCALAR.with(dim, weights.len()))?;
        convolve_for_truncation(&image, &filter, 2, Extent::Centred)
    })
}

/// The steps along dims 0 and 1 to each pixel of a window, in the order of memory.
pub fn window([radius0, radius1]: [usize; 2]) -> impl Iterator<Item = [isize; 2]> {
    let steps = |radius| -(radius as isize)..=radius as isize;
    steps(radius1).flat_map(move |step1| steps(radius0).map(move |step0| [step0, step1]))
}

/// Adds the `terms` of each tap to `sums`. However many there are, the graph stays short, and the
/// same kernels recur.
pub fn sum_over<Tap>(
    taps: impl IntoIterator<Item = Tap>,
    mut sums: Vec<Array>,
    terms: impl Fn(Tap) -> Result<Vec<Array>>,
) -> Result<Vec<Array>> {
    for (done, tap) in taps.into_iter().enumerate() {
        if done > 0 && done % TAPS_PER_KERNEL == 0 {
            arrayfuse::eval(&sums)?;
        }
        sums = sums.into_iter().zip(terms(tap)?).map(|(sum, term)| sum + term).collect();
    }
    Ok(sums)
}
