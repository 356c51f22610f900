//! From a file to its pixels.

use std::{
    alloc::{self, Layout},
    fs::{self, File},
    io::{self, Cursor, Read},
    path::Path,
};

use arrayfuse::raw;
use image::{
    ExtendedColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits,
    codecs::bmp::BmpDecoder, error::UnsupportedErrorKind,
};

use super::{Encoded, float_tiff, format_by_name};
use crate::{
    abi::{failure::Failure, host},
    functions::prelude::*,
};

/// An image that claims more is refused. This is 16,384 by 16,384.
const MAX_PIXELS: u64 = 1 << 28;
/// What a decoder may take for itself, beside two copies of the pixels.
const WORKING_BYTES: u64 = 256 << 20;
/// No format has a longer signature.
const SIGNATURE_BYTES: u64 = 16;

/// A file's first bytes tell its format. Only if they do not, its name does.
pub fn read(path: &Path) -> Result<Encoded> {
    let unreadable = |error: io::Error| Failure::new(AF_ERR_RUNTIME, error.to_string());
    let mut bytes = Vec::new();
    let opened = open(path, &mut bytes);
    let format = match (image::guess_format(&bytes), format_by_name(path)) {
        (Ok(format), _) | (_, Ok(format)) => format,
        (_, Err(unknown)) => match opened {
            Ok(_) => return Err(unknown),
            Err(error) => fail!(unknown.code, "{error}"),
        },
    };
    opened.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(Encoded { format, bytes })
}

fn open(path: &Path, signature: &mut Vec<u8>) -> io::Result<File> {
    // Opening a pipe could wait for ever, and a device may have no end.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let file = File::open(path)?;
    (&file).take(SIGNATURE_BYTES).read_to_end(signature)?;
    Ok(file)
}

/// The pixels as `[height, width, channels]`, in the file's own dtype. Of 2 or 4 channels, the
/// last is alpha.
pub fn decode(file: &Encoded) -> Result<Array> {
    let Encoded { format, bytes } = file;
    if let Some((width, height)) = float_tiff::dimensions(bytes) {
        check_size(width, height)?;
        let shape = [1, 1, height as usize, width as usize];
        let mut samples = zeroed(shape[2] * shape[3] * size_of::<f32>())?;
        float_tiff::decode(bytes, &mut samples)
            .map_err(|error| Failure::new(AF_ERR_RUNTIME, format!("it cannot be read: {error}")))?;
        return Ok(raw::from_bytes(&samples, shape, DType::F32)?.permute([0, 1, 3, 2])?);
    }
    let refusal = |error| refusal(error, *format);
    let mut decoder = decoder(file).map_err(refusal)?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    // The decoder would make up the missing part.
    ensure!(
        *format != ImageFormat::Jpeg || reaches_end_marker(bytes),
        AF_ERR_RUNTIME,
        "it is damaged: the JPEG data is cut short"
    );

    let (colour, size) = (decoder.color_type(), decoder.total_bytes());
    decoder.set_limits(limits(2 * size)).map_err(refusal)?;
    let mut samples = zeroed(size as usize)?;
    decoder.read_image_boxed(&mut samples).map_err(refusal)?;
    let dtype = match colour.bytes_per_pixel() / colour.channel_count() {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::F32,
    };
    let shape = [1, height as usize, width as usize, colour.channel_count().into()];
    Ok(raw::from_bytes(&samples, shape, dtype)?.permute([0, 3, 2, 1])?)
}

fn check_size(width: u32, height: u32) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        pixels <= MAX_PIXELS,
        AF_ERR_SIZE,
        "it claims {width} by {height} pixels, which is past the limit of {MAX_PIXELS}"
    );
    ensure!(pixels > 0, AF_ERR_RUNTIME, "it has no pixels");
    Ok(())
}

fn refusal(error: ImageError, format: ImageFormat) -> Failure {
    let name = format!("{format:?}").to_uppercase();
    let ImageError::Unsupported(unsupported) = &error else {
        return Failure::new(
            AF_ERR_RUNTIME,
            format!("it is damaged, or is no {name} file: {error}"),
        );
    };
    let cause = match unsupported.kind() {
        UnsupportedErrorKind::Color(ExtendedColorType::Unknown(bits)) => format!(
            "its kind of {name} pixel, with {bits} bits, is not read; \
             save it as grey of u8, u16 or f32, or as RGB or RGBA"
        ),
        _ => error.to_string(),
    };
    Failure::new(AF_ERR_NOT_SUPPORTED, cause)
}

/// A decoder that has read the header, and no pixel.
fn decoder(Encoded { format, bytes }: &Encoded) -> ImageResult<Box<dyn ImageDecoder + '_>> {
    if *format == ImageFormat::Bmp {
        // BMP has no grey images but those whose palette counts up from black.
        let mut decoder = BmpDecoder::new(Cursor::new(bytes))?;
        let is_grey = |palette: &[[u8; 3]]| palette.iter().copied().eq((0..=255).map(|v| [v; 3]));
        decoder.set_indexed_color(decoder.get_palette().is_some_and(is_grey));
        return Ok(Box::new(decoder));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), *format);
    reader.limits(limits(0));
    Ok(Box::new(reader.into_decoder()?))
}

fn limits(pixel_bytes: u64) -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(WORKING_BYTES + pixel_bytes);
    limits
}

/// Zeros that take no memory until they are written, as a file may hold far less than it claims.
fn zeroed(len: usize) -> Result<Vec<u8>> {
    let layout = Layout::array::<u8>(len.max(1)).expect("the pixels are limited");
    host::allocate_retrying(len, || {
        // SAFETY: the layout is not empty.
        let pointer = unsafe { alloc::alloc_zeroed(layout) };
        // SAFETY: the global allocator gave this layout, and all its bytes are initialised.
        (!pointer.is_null()).then(|| unsafe { Vec::from_raw_parts(pointer, len, layout.size()) })
    })
}

/// Whether a JPEG file's segments lead to its end marker. A thumbnail's own lies inside a segment.
fn reaches_end_marker(mut rest: &[u8]) -> bool {
    loop {
        rest = match *rest {
            [0xFF, 0xD9, ..] => return true,
            // A marker that is followed by the length of its segment.
            [0xFF, 0xC0..=0xCF | 0xDA..=0xFE, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return false,
        };
    }
}
