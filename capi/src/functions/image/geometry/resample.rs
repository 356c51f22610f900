//! New images, each of whose pixels is read from somewhere in an old one.

use super::matrix::Matrix;
use crate::{
    abi::stored::carrier,
    functions::prelude::*,
    rules::interpolation::{Method, Taps, precision},
};

/// A position this little before the first pixel is taken for a rounding error.
pub const SLACK: f64 = 1e-4;

/// The image stretched to `dims`, with its first pixel in place. `method` has at most two taps.
pub fn resized(image: Stored, dims: Dims, method: Method) -> Result<Stored> {
    resampled(image, |image| {
        let along = |dim: Dim| -> Result<Array> {
            let stretch = dims[dim] as f32 / image.dims()[dim] as f32;
            let at = positions(dim, dims[dim], DType::F32)? / stretch;
            // ArrayFire rounds by adding a half, which may itself round up.
            Ok(if method == Method::Nearest { at + 0.5 } else { at })
        };
        let along = [(Dim(0), &along(Dim(0))?), (Dim(1), &along(Dim(1))?)];
        match method {
            Method::Linear => Taps::new(image, &along, method)?.weighted_corners(),
            _ => Taps::new(image, &along, Method::Lower)?.values(),
        }
    })
}

/// An image of `dims`, whose pixels are read from where `matrix` maps them to. They are 0 if that is
/// outside the old image, where `nearest_slack` takes the place of [`SLACK`] for the nearest pixel.
pub fn warped(
    image: Stored,
    matrix: &Matrix,
    dims: Dims,
    method: Method,
    nearest_slack: f64,
) -> Result<Stored> {
    resampled(image, |image| {
        let along = |dim: Dim| positions(dim, dims[dim], DType::F32);
        let [x, y] = matrix.apply(&along(Dim(0))?, &along(Dim(1))?, precision(image.dtype()));
        let is_inside = |at: &Array, dim: Dim| {
            let len = image.dims()[dim] as f64;
            match method {
                Method::Nearest => at.greater(-nearest_slack) & at.less(len - 0.5),
                Method::Lower => at.greater_equal(0) & at.less(len),
                _ => at.greater_equal(-SLACK) & at.less(len),
            }
        };
        let values = Taps::new(image, &[(Dim(0), &x), (Dim(1), &y)], method)?.values()?;
        Ok((is_inside(&x, Dim(0)) & is_inside(&y, Dim(1))).select(values, 0))
    })
}

/// A `b8` image is resampled as its bytes, so a blend of true and false is truncated to false.
fn resampled(image: Stored, resample: impl FnOnce(&Array) -> Result<Array>) -> Result<Stored> {
    dtypes::refuse(&image.array, &[DType::F16])?;
    image.map(|image| resample(&image.cast(carrier(image.dtype()))))
}
