//! Images in files and in memory.

mod channels;
mod decode;
mod encode;
mod float_tiff;

use std::{
    ffi::{CStr, CString, c_void},
    path::Path,
    sync::Arc,
};

use image::ImageFormat;

use crate::{
    abi::{failure::Failure, handles::Table, host},
    functions::prelude::*,
};

/// What `af_save_image_memory` has made.
static IMAGES: Table<Arc<Encoded>> = Table::new("saved image", 0xD1, AF_ERR_ARG);

/// The contents of an image file.
struct Encoded {
    format: ImageFormat,
    bytes: Vec<u8>,
}

export! {
    fn af_is_image_io_available() -> (out: bool) {
        Ok(true)
    }

    fn af_load_image(filename: CString, is_colour: bool) -> (out: Array) {
        host::in_file(&filename, |path| {
            let file = decode::read(path)?;
            let image = decode::decode(&file)?.cast(DType::F32);
            evaluated(&match is_colour {
                true => channels::in_colour(image)?,
                false => channels::in_grey(image, file.format)?,
            })
        })
    }

    fn af_load_image_native(filename: CString) -> (out: Array) {
        host::in_file(&filename, |path| {
            evaluated(&channels::as_stored(decode::decode(&decode::read(path)?)?)?)
        })
    }

    fn af_load_image_memory(saved: *const c_void) -> (out: Array) {
        let saved = IMAGES.with(saved.cast_mut(), |saved| saved.clone())?;
        evaluated(&decode::decode(&saved)?.cast(DType::F32))
    }

    fn af_save_image(filename: CString, input: Array) {
        save(&filename, &input, |input| channels::as_bytes(input, true))
    }

    fn af_save_image_native(filename: CString, input: Array) {
        save(&filename, &input, |input| {
            dtypes::allow(input, &[DType::U8, DType::U16, DType::F32])?;
            Ok(input.clone())
        })
    }

    fn af_save_image_memory(input: Array, format: af_image_format) -> (saved: *mut c_void) {
        let format = match format {
            AF_FIF_BMP => ImageFormat::Bmp,
            AF_FIF_ICO => ImageFormat::Ico,
            AF_FIF_JPEG => ImageFormat::Jpeg,
            AF_FIF_PNG => ImageFormat::Png,
            AF_FIF_PPM | AF_FIF_PPMRAW => ImageFormat::Pnm,
            AF_FIF_TIFF => ImageFormat::Tiff,
            _ => fail!(AF_ERR_NOT_SUPPORTED, "the format {format} is not BMP, ICO, JPEG, PNG, PPM or TIFF"),
        };
        let saved = encode::encode(&input, format, |input| channels::as_bytes(input, false))?;
        Ok(IMAGES.insert(Arc::new(saved)))
    }

    fn af_delete_image_memory(saved: *mut c_void) {
        IMAGES.remove(saved).map(drop)
    }
}

/// The image in ArrayFire's order in memory, so that later calls need not transpose it each time.
fn evaluated(image: &Array) -> Result<Array> {
    let image = image.to_order(arrayfuse::Order::RowMajor)?;
    image.eval()?;
    Ok(image)
}

/// `samples` gives the values to be written, in a dtype that files have.
fn save(filename: &CStr, image: &Array, samples: fn(&Array) -> Result<Array>) -> Result<()> {
    let file =
        host::in_file(filename, |path| encode::encode(image, format_by_name(path)?, samples))?;
    arrayfuse::save_bytes(host::path(filename), &[&file.bytes])
        .map_err(|error| Failure::new(AF_ERR_RUNTIME, error.to_string()))
}

fn format_by_name(path: &Path) -> Result<ImageFormat> {
    match ImageFormat::from_path(path) {
        Ok(format) if format.reading_enabled() => Ok(format),
        _ => fail!(
            AF_ERR_NOT_SUPPORTED,
            "its format is none of BMP, GIF, HDR, ICO, JPEG, PNG, PNM, TGA and TIFF"
        ),
    }
}
