//! From pixels to the contents of a file.

use std::io::Cursor;

use arrayfuse::{raw, s};
use image::{
    ExtendedColorType as Colour, ImageEncoder, ImageFormat,
    codecs::{
        jpeg::JpegEncoder,
        pnm::{GraymapHeader, PixmapHeader, PnmEncoder, SampleEncoding},
    },
};

use super::Encoded;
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
    let samples = samples(image)?;
    let colour = match (samples.dtype(), channels) {
        (DType::U8, 1) => Colour::L8,
        (DType::U8, 3) => Colour::Rgb8,
        (DType::U8, _) => Colour::Rgba8,
        (DType::U16, 1) => Colour::L16,
        (DType::U16, 3) => Colour::Rgb16,
        (DType::U16, _) => Colour::Rgba16,
        (_, 1) => fail!(AF_ERR_NOT_SUPPORTED, "an f32 image is saved only in colour"),
        (_, 3) => Colour::Rgb32F,
        _ => Colour::Rgba32F,
    };
    let pixels = raw::to_bytes(&samples.slice(s![0])?.permute([2, 1, 0])?)?;

    let mut file = Cursor::new(Vec::new());
    let outcome = match format {
        ImageFormat::Jpeg => JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)
            .write_image(&pixels, width, height, colour),
        // Left to itself, the encoder writes PAM, which few programs read.
        ImageFormat::Pnm if channels < 4 => {
            let encoding = SampleEncoding::Binary;
            let most = if samples.dtype() == DType::U8 { u8::MAX.into() } else { u16::MAX.into() };
            let header = match channels {
                1 => GraymapHeader { encoding, width, height, maxwhite: most }.into(),
                _ => PixmapHeader { encoding, width, height, maxval: most }.into(),
            };
            PnmEncoder::new(&mut file)
                .with_header(header)
                .write_image(&pixels, width, height, colour)
        }
        _ => image::write_buffer_with_format(&mut file, &pixels, width, height, colour, format),
    };
    outcome.map_err(|error| Failure::new(AF_ERR_RUNTIME, error.to_string()))?;
    Ok(Encoded { format, bytes: file.into_inner() })
}
