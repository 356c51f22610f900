//! Between the channels and the range of values that a file has, and those that a program wants.

use arrayfuse::s;
use image::ImageFormat;

use crate::{
    functions::{image::colour::weighted_grey, prelude::*},
    rules::folds::{Fold, Over, read_parts},
};

/// Grey becomes three equal channels, and alpha is kept.
pub fn in_colour(image: Array) -> Result<Array> {
    let dims = image.dims();
    Ok(match dims.0[2] {
        1 => image.broadcast_to(dims.with(Dim(2), 3).shape())?,
        2 => image.gather(&Array::from([0, 0, 0, 1]), Dim(2).axis())?,
        _ => image,
    })
}

/// The file's own channels, except that ArrayFire has alpha only beside colour.
pub fn as_stored(image: Array) -> Result<Array> {
    if image.dims().0[2] == 1 { Ok(image) } else { in_colour(image) }
}

/// Red, green, blue and alpha, from an image of bytes. One that had no alpha is opaque.
pub fn with_alpha(image: Array) -> Result<Array> {
    let image = in_colour(image)?;
    let dims = image.dims();
    let opaque = Array::scalar(u8::MAX).broadcast_to(dims.with(Dim(2), 4 - dims.0[2]).shape())?;
    Ok(Array::concat(&[image, opaque], Dim(2).axis())?)
}

/// Colour is weighted, and alpha is dropped.
pub fn in_grey(image: Array, format: ImageFormat) -> Result<Array> {
    Ok(match format {
        _ if image.dims().0[2] < 3 => image.slice(s![.., ..1])?,
        // ArrayFire takes the luma that a JPEG file stores, which this recovers.
        ImageFormat::Jpeg => weighted_grey(&image, [0.299, 0.587, 0.114])?.round(),
        _ => weighted_grey(&image, [0.2989, 0.587, 0.114])?,
    })
}

/// Values from 0 to 255. The greatest tells whether the image's range ends at 1 or, if it
/// `may_have_16_bits`, at 65,535.
pub fn as_bytes(image: &Array, may_have_16_bits: bool) -> Result<Array> {
    dtypes::refuse(image, &[DType::C32, DType::C64])?;
    let image = image.cast(dtypes::promote(image.dtype(), DType::F32));
    let scaled = match read_parts(&Fold::Max.reduce(&image, Over::Everything)?)?.0 {
        ..=1.0 => image * 255,
        256.0..65536.0 if may_have_16_bits => image / 257,
        _ => image,
    };
    Ok(scaled.cast(DType::U8))
}
