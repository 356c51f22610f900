//! From pixels to the contents of a file.

use std::io::Cursor;

use arrayfuse::{raw, s};
use image::{ExtendedColorType as Colour, ImageEncoder, ImageFormat, codecs::jpeg::JpegEncoder};

use super::{Encoded, channels::with_alpha, float_tiff};
use crate::{abi::failure::Failure, functions::prelude::*};

const JPEG_QUALITY: u8 = 100;

/// Encodes the first image of a batch. `samples` gives the values, as `U8`, `U16` or `F32`.
pub fn encode(
    image: &Array,
    format: ImageFormat,
    samples: fn(&Array) -> Result<Array>,
) -> Result<Encoded> {
    let dims @ Dims([height, width, channels, _]) = image.dims();
    ensure!(channels <= 4 && channels != 2, AF_ERR_SIZE, "{dims} has not 1, 3 or 4 channels");
    ensure!(!image.is_empty(), AF_ERR_RUNTIME, "the array is empty");
    let (Ok(width), Ok(height)) = (u32::try_from(width), u32::try_from(height)) else {
        fail!(AF_ERR_RUNTIME, "{dims} is too large for an image file");
    };
    let mut samples = samples(image)?;
    // The GIF encoder takes no grey, and the ICO encoder would write a file that is not valid.
    if matches!(format, ImageFormat::Gif | ImageFormat::Ico) {
        ensure!(samples.dtype() == DType::U8, AF_ERR_RUNTIME, "GIF and ICO files hold only u8");
        samples = with_alpha(samples)?;
    }
    let channels = samples.dims().0[2];
    let colour = match (samples.dtype(), channels) {
        (DType::U8, 1) => Colour::L8,
        (DType::U8, 3) => Colour::Rgb8,
        (DType::U8, _) => Colour::Rgba8,
        (DType::U16, 1) => Colour::L16,
        (DType::U16, 3) => Colour::Rgb16,
        (DType::U16, _) => Colour::Rgba16,
        (_, 1) => {
            ensure!(format == ImageFormat::Tiff, AF_ERR_RUNTIME, "only TIFF holds grey f32");
            let rows = samples.slice(s![0, 0])?.permute([1, 0])?.to_vec()?;
            let bytes = float_tiff::encode(&rows, width, height)
                .map_err(|error| Failure::new(AF_ERR_RUNTIME, error.to_string()))?;
            return Ok(Encoded { format, bytes });
        }
        (_, 3) => Colour::Rgb32F,
        _ => Colour::Rgba32F,
    };
    let pixels = raw::to_bytes(&samples.slice(s![0])?.permute([2, 1, 0])?)?;

    let mut file = Cursor::new(Vec::new());
    let outcome = match format {
        ImageFormat::Jpeg => JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)
            .write_image(&pixels, width, height, colour),
        ImageFormat::Pnm => {
            return Ok(Encoded { format, bytes: pnm(pixels, width, height, colour)? });
        }
        _ => image::write_buffer_with_format(&mut file, &pixels, width, height, colour, format),
    };
    outcome.map_err(|error| Failure::new(AF_ERR_RUNTIME, error.to_string()))?;
    Ok(Encoded { format, bytes: file.into_inner() })
}

/// A binary PGM or PPM file. The `image` crate writes 16 bits of colour only as PAM, which few programs read.
fn pnm(mut pixels: Vec<u8>, width: u32, height: u32, colour: Colour) -> Result<Vec<u8>> {
    let (kind, white) = match colour {
        Colour::L8 => ("P5", 255),
        Colour::L16 => ("P5", 65_535),
        Colour::Rgb8 => ("P6", 255),
        Colour::Rgb16 => ("P6", 65_535),
        _ => fail!(AF_ERR_RUNTIME, "a PNM file holds neither alpha nor f32"),
    };
    if white > 255 {
        for sample in pixels.as_chunks_mut().0 {
            *sample = u16::from_ne_bytes(*sample).to_be_bytes();
        }
    }
    pixels.splice(..0, format!("{kind}\n{width} {height}\n{white}\n").into_bytes());
    Ok(pixels)
}
