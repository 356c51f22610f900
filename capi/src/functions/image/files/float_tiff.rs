//! TIFF files with one channel of `F32`, for which the `image` crate has no kind of pixel.

use std::io::Cursor;

use tiff::{
    ColorType, TiffResult,
    decoder::{Decoder, Limits},
    encoder::{TiffEncoder, colortype::Gray32Float},
    tags::{SampleFormat, Tag},
};

/// The width and the height, if the file is of this kind.
pub fn dimensions(file: &[u8]) -> Option<(u32, u32)> {
    let mut decoder = Decoder::new(Cursor::new(file)).ok()?;
    let is_float =
        decoder.get_tag_unsigned::<u16>(Tag::SampleFormat).ok()? == SampleFormat::IEEEFP.to_u16();
    let is_grey = decoder.colortype().ok()? == ColorType::Gray(32);
    decoder.dimensions().ok().filter(|_| is_float && is_grey)
}

/// Fills `samples`, row by row.
pub fn decode(file: &[u8], samples: &mut [u8]) -> TiffResult<()> {
    let mut limits = Limits::default();
    // All the pixels may be in one strip.
    limits.intermediate_buffer_size += samples.len();
    Decoder::new(Cursor::new(file))?.with_limits(limits).read_image_bytes(samples)
}

pub fn encode(samples: &[f32], width: u32, height: u32) -> TiffResult<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    TiffEncoder::new(&mut file)?.write_image::<Gray32Float>(width, height, samples)?;
    Ok(file.into_inner())
}
