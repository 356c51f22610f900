//! Colour spaces. An image's channels lie along dim 2.

use arrayfuse::s;

use crate::functions::prelude::*;

/// The shares of red, green and blue in the grey of `af_color_space`.
const GREY_WEIGHTS: [f32; 3] = [0.2126, 0.7152, 0.0722];
/// In YCbCr, the luma of black, and the chroma of any grey.
const BLACK_LUMA: f64 = 16.0;
const GREY_CHROMA: f64 = 128.0;

export! {
    fn af_rgb2gray(input: Array, red: f32, green: f32, blue: f32) -> (out: Array) {
        rgb_to_grey(&input, [red, green, blue])
    }

    fn af_gray2rgb(input: Array, red: f32, green: f32, blue: f32) -> (out: Array) {
        grey_to_rgb(&input, [red, green, blue])
    }

    fn af_hsv2rgb(input: Array) -> (out: Array) {
        with_hsv(&input, hsv_to_rgb)
    }

    fn af_rgb2hsv(input: Array) -> (out: Array) {
        with_hsv(&input, rgb_to_hsv)
    }

    fn af_ycbcr2rgb(input: Array, standard: af_ycc_std) -> (out: Array) {
        ycbcr_to_rgb(&input, standard)
    }

    fn af_rgb2ycbcr(input: Array, standard: af_ycc_std) -> (out: Array) {
        rgb_to_ycbcr(&input, standard)
    }

    fn af_color_space(image: Held, to: af_cspace_t, from: af_cspace_t) -> (out: Entry) {
        ensure!(to.max(from) <= AF_YCbCr, AF_ERR_ARG, "{} is no af_cspace_t", to.max(from));
        let converted = match (from, to) {
            _ if from == to => return image.retained(),
            (AF_RGB, AF_GRAY) => rgb_to_grey(&image.operand()?, GREY_WEIGHTS),
            (AF_GRAY, AF_RGB) => grey_to_rgb(&image.operand()?, [1.0; 3]),
            (AF_RGB, AF_HSV) => with_hsv(&image.operand()?, rgb_to_hsv),
            (AF_HSV, AF_RGB) => with_hsv(&image.operand()?, hsv_to_rgb),
            (AF_RGB, AF_YCbCr) => rgb_to_ycbcr(&image.operand()?, AF_YCC_601),
            (AF_YCbCr, AF_RGB) => ycbcr_to_rgb(&image.operand()?, AF_YCC_601),
            _ => fail!(AF_ERR_NOT_SUPPORTED, "one of the two spaces must be AF_RGB"),
        };
        converted.map(Entry::eager)
    }
}

/// The weighted sum of a floating image's first three channels.
pub(super) fn weighted_grey(image: &Array, weights: [f32; 3]) -> Result<Array> {
    Ok(mixed(split(image)?.each_ref(), weights.map(f64::from)))
}

fn split(image: &Array) -> Result<[Array; 3]> {
    let channel = |number: usize| image.slice(s![.., number..number + 1]);
    Ok([channel(0)?, channel(1)?, channel(2)?])
}

fn joined(channels: &[Array]) -> Result<Array> {
    Ok(Array::concat(channels, Dim(2).axis())?)
}

fn mixed([a, b, c]: [&Array; 3], weights: [f64; 3]) -> Array {
    a * weights[0] + b * weights[1] + c * weights[2]
}

/// The image as floats, if it has so many channels, and a dtype that has a grey.
fn checked_for_grey(image: &Array, channels: usize) -> Result<Array> {
    use DType::{F32, F64, I8, I16, I32, U8, U16, U32};
    let dims = image.dims();
    ensure!(dims.0[2] == channels, AF_ERR_ARG, "dim 2 of {dims} is not of length {channels}");
    dtypes::allow(image, &[F32, F64, I8, I16, I32, U8, U16, U32])?;
    Ok(image.cast(dtypes::promote(image.dtype(), F32)))
}

fn rgb_to_grey(image: &Array, weights: [f32; 3]) -> Result<Array> {
    if image.is_empty() {
        return empty(image.dtype());
    }
    weighted_grey(&checked_for_grey(image, 3)?, weights)
}

/// Factors of 1 keep the dtype.
fn grey_to_rgb(image: &Array, factors: [f32; 3]) -> Result<Array> {
    if image.is_empty() {
        return empty(image.dtype());
    }
    let grey = checked_for_grey(image, 1)?;
    joined(&factors.map(|factor| if factors == [1.0; 3] { image.clone() } else { &grey * factor }))
}

/// The first three channels of a floating image.
fn checked_channels(image: &Array) -> Result<[Array; 3]> {
    let dims = image.dims();
    ensure!(dims.ndims() >= 3, AF_ERR_ARG, "{dims} has no channels along dim 2");
    dtypes::allow(image, &[DType::F32, DType::F64])?;
    ensure!(dims.0[2] >= 3, AF_ERR_SIZE, "{dims} has fewer than 3 channels");
    split(image)
}

/// Converts the first three channels, and keeps any others.
fn with_hsv(image: &Array, convert: fn([Array; 3]) -> [Array; 3]) -> Result<Array> {
    if image.is_empty() {
        return empty(image.dtype());
    }
    let mut channels = convert(checked_channels(image)?).to_vec();
    if image.dims().0[2] > 3 {
        channels.push(image.slice(s![.., 3..])?);
    }
    joined(&channels)
}

fn hsv_to_rgb([hue, saturation, value]: [Array; 3]) -> [Array; 3] {
    let sixths = hue * 6;
    let (sector, within) = (sixths.cast(DType::I32) % 6, &sixths - sixths.trunc());
    let dimmed = |share: &Array| &value * (1.0 - share);
    let (least, falling) = (dimmed(&saturation), dimmed(&(&within * &saturation)));
    let rising = dimmed(&((1.0 - &within) * &saturation));
    // Red in each sector of the hue. Green is two sectors behind it, and blue four.
    let red = [&value, &falling, &least, &least, &rising, &value];
    [0, 2, 4].map(|lag| {
        // A hue below 0 has a negative sector, and is black.
        (0..6).fold(value.zeros_like(), |others, number| {
            sector.equal(number).select(red[(number + 6 - lag) % 6], others)
        })
    })
}

fn rgb_to_hsv([red, green, blue]: [Array; 3]) -> [Array; 3] {
    let value = red.maximum(&green).maximum(&blue);
    let chroma = &value - red.minimum(&green).minimum(&blue);
    let (is_blue, is_green) = (value.equal(&blue), value.equal(&green));
    // The hue lies near that of the strongest channel, and leans to the stronger of the others.
    let lean = is_blue.select(&red - &green, is_green.select(&blue - &red, &green - &blue));
    let of_red = green.less(&blue).cast(value.dtype()) * 6;
    let sixths = lean / &chroma + is_blue.select(4, is_green.select(2, of_red));
    [chroma.equal(0).select(0, sixths / 6), value.equal(0).select(0, &chroma / &value), value]
}

/// The shares of red, green and blue in a standard's luma.
fn luma_weights(standard: af_ycc_std) -> Result<[f32; 3]> {
    let (red, blue) = match standard {
        AF_YCC_601 => (0.299, 0.114),
        AF_YCC_709 => (0.2126, 0.0722),
        AF_YCC_2020 => (0.2627, 0.0593),
        _ => fail!(AF_ERR_ARG, "{standard} is no af_ycc_std"),
    };
    Ok([red, 1.0 - blue - red, blue])
}

/// From values between 0 and 1 to a luma from 16 to 235, and chromas from 16 to 240.
fn rgb_to_ycbcr(image: &Array, standard: af_ycc_std) -> Result<Array> {
    let (rgb, weights) = (checked_channels(image)?, luma_weights(standard)?);
    // A chroma is one channel less the luma, scaled to lie within a half of 0.
    let chroma = |channel: usize| {
        let span = f64::from(weights[channel] - 1.0);
        let mut shares = weights.map(|weight| 0.5 * f64::from(weight) / span);
        shares[channel] = 0.5;
        mixed(rgb.each_ref(), shares) * 224 + GREY_CHROMA
    };
    joined(&[weighted_grey(image, weights)? * 219 + BLACK_LUMA, chroma(2), chroma(0)])
}

fn ycbcr_to_rgb(image: &Array, standard: af_ycc_std) -> Result<Array> {
    // 1/219 and 1/112, to the digits that ArrayFire has in any dtype.
    const PER_LUMA: f32 = 0.004_566_21;
    const PER_CHROMA: f32 = 0.008_928_571;
    let ([y, cb, cr], [red, green, blue]) = (checked_channels(image)?, luma_weights(standard)?);
    let (luma, cb, cr) = ((y - BLACK_LUMA) * PER_LUMA, cb - GREY_CHROMA, cr - GREY_CHROMA);
    let gain = |weight: f32| PER_CHROMA * (1.0 - weight);
    // Green gives up whatever the other two add to the luma.
    let loss = |weight: f32| gain(weight) * weight * green.recip();
    joined(&[
        &luma + &cr * gain(red),
        &luma - &cr * loss(red) - &cb * loss(blue),
        &luma + &cb * gain(blue),
    ])
}
