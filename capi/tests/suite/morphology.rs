//! Morphology, median and recursive filters, and connected regions.

use af::*;

use crate::support::{Af, make};

/// Whole numbers from -11 to 11, in no order.
fn scrambled(len: usize) -> Vec<f32> {
    Vec::from_iter((0..len).map(|at| (at * at * 7 % 23) as f32 - 11.0))
}

/// Folds the pixels that a centred mask of three dims covers. `pixel` gets a position that may be outside.
fn by_definition(
    dims: [i64; 3],
    (mask, lengths): (&[f32], [i64; 3]),
    pixel: impl Fn([i64; 3]) -> Option<f32>,
    fold: fn(f32, f32) -> f32,
) -> Vec<f32> {
    let digits = |at: i64, [a, b, _]: [i64; 3]| [at % a, at / a % b, at / a / b];
    let at_pixel = |at| {
        let taps = (0..).zip(mask).filter(|(_, weight)| **weight > 0.0);
        let place =
            |tap| [0, 1, 2].map(|d| digits(at, dims)[d] + digits(tap, lengths)[d] - lengths[d] / 2);
        taps.filter_map(|(tap, _)| pixel(place(tap))).reduce(fold).unwrap()
    };
    Vec::from_iter((0..dims.iter().product()).map(at_pixel))
}

fn inside(items: &[f32], dims: [i64; 3], at: [i64; 3]) -> Option<f32> {
    let is_inside = (0..3).all(|d| (0..dims[d]).contains(&at[d]));
    is_inside.then(|| items[(at[0] + dims[0] * (at[1] + dims[1] * at[2])) as usize])
}

#[test]
fn dilation_meets_zeros_and_erosion_the_edge() {
    let (dims, lengths) = ([7, 5, 2], [4, 3, 1]);
    let mut items = scrambled(70);
    items[17] = f32::NAN;
    let weights = [1.0, 1.0, 0.5, -1.0, 1.0, 1.0, 2.0, 0.0, 0.0, 1.0, 0.0, 1.0];
    let (image, mask) = (Af::new(&items, &dims), Af::new(&weights, &lengths));
    let or_zero = |at| inside(&items, dims, at).or(Some(0.0));
    let dilated = by_definition(dims, (&weights, lengths), or_zero, f32::max);
    assert_eq!(make!(af_dilate(image.0, mask.0)).unwrap().items::<f32>(), dilated);
    let nearest =
        |at: [i64; 3]| inside(&items, dims, [0, 1, 2].map(|d| at[d].clamp(0, dims[d] - 1)));
    let eroded = by_definition(dims, (&weights, lengths), nearest, f32::min);
    assert_eq!(make!(af_erode(image.0, mask.0)).unwrap().items::<f32>(), eroded);
}

#[test]
fn volumes_have_nothing_beyond_their_edges() {
    let (dims, lengths) = ([3, 4, 3], [2, 2, 3]);
    let items = scrambled(36);
    let weights = [1.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let (volume, mask) = (Af::new(&items, &dims), Af::new(&weights, &lengths));
    let expected =
        |fold| by_definition(dims, (&weights, lengths), |at| inside(&items, dims, at), fold);
    assert_eq!(make!(af_dilate3(volume.0, mask.0)).unwrap().items::<f32>(), expected(f32::max));
    assert_eq!(make!(af_erode3(volume.0, mask.0)).unwrap().items::<f32>(), expected(f32::min));
}

#[test]
fn a_mask_takes_the_dtype_of_the_image() {
    let (image, faint) = (Af::new(&[3u8, 9], &[1, 2]), Af::new(&[0.5f32, 0.5], &[1, 2]));
    assert_eq!(make!(af_erode(image.0, faint.0)).unwrap().items::<u8>(), [255, 255]);

    // Its one place is a step before the centre. A long mask is turned around for b8.
    let image = Af::new(&[false, true, false], &[1, 3]);
    for (side, expected) in [(27, [false, false, true]), (29, [true, false, false])] {
        let places = Vec::from_iter((0..side * side).map(|at| at == side * side / 2 - side));
        let mask = Af::new(&places, &[side, side]);
        assert_eq!(make!(af_dilate(image.0, mask.0)).unwrap().items::<bool>(), expected);
    }
}

#[test]
fn a_square_may_be_even_or_vast() {
    let image = Af::new(&[-4i16, 1, 7, -2, -8, 5], &[3, 2]);
    let greatest =
        |side| make!(af_maxfilt(image.0, side, side, AF_PAD_ZERO)).unwrap().items::<i16>();
    assert_eq!(greatest(2), [0, 1, 7, 0, 1, 7]);
    let least = make!(af_minfilt(image.0, i64::MAX, i64::MAX, AF_PAD_ZERO)).unwrap();
    assert_eq!(least.items::<i16>(), [-8; 6]);
}

#[test]
fn medians_pad_and_average_as_arrayfire_does() {
    let image = Af::new(&[4f32, 1., 7., 2., 8., 5.], &[3, 2]);
    let items = |result: Result<Af, af_err>| result.unwrap().items::<f32>();
    assert_eq!(items(make!(af_medfilt(image.0, 3, 3, AF_PAD_ZERO))), [0., 2., 0., 0., 2., 0.]);
    assert_eq!(items(make!(af_medfilt2(image.0, 3, 3, AF_PAD_SYM))), [4., 5., 7., 2., 4., 5.]);
    assert_eq!(items(make!(af_medfilt1(image.0, 2, AF_PAD_SYM))), [2.5, 2.5, 4., 5., 5., 6.5]);

    let column = Af::column(&[i32::MAX, i32::MAX - 3, -4]);
    let means = make!(af_medfilt2(column.0, 2, 2, AF_PAD_ZERO)).unwrap();
    assert_eq!(means.items::<i32>(), [i32::MAX / 2, i32::MAX - 2, (i32::MAX - 7) / 2]);
    let wide = Af::column(&[1i64, 2]);
    assert_eq!(make!(af_medfilt1(wide.0, 1, AF_PAD_ZERO)).unwrap().items::<i64>(), [1, 2]);
}

#[test]
fn iir_pairs_filters_with_columns() {
    let (b, a) = (Af::column(&[2f32, 2.]), Af::column(&[2f32, -1.]));
    let x = Af::new(&[4f32, 0., 0., 0., 8., 0.], &[3, 2]);
    assert_eq!(make!(af_iir(b.0, a.0, x.0)).unwrap().items::<f32>(), [4., 6., 3., 0., 8., 12.]);

    let (b, a) = (Af::new(&[1f32, 3.], &[1, 2]), Af::new(&[1f32, -1., 1., 1.], &[2, 2]));
    let ones = Af::column(&[1f32; 3]);
    let y = make!(af_iir(b.0, a.0, ones.0)).unwrap();
    assert_eq!((y.dims(), y.items::<f32>()), ([3, 2, 1, 1], vec![1., 2., 3., 3., 0., 3.]));

    let (b, a, x) = (Af::column(&[5, 2]), Af::column(&[2]), Af::column(&[1, 10]));
    assert_eq!(make!(af_iir(b.0, a.0, x.0)).unwrap().items::<i32>(), [2, 21]);
    assert_eq!(make!(af_iir(b.0, b.0, x.0)).unwrap_err(), AF_ERR_TYPE);
    assert_eq!(make!(af_iir(b.0, a.0, ones.0)).unwrap_err(), AF_ERR_ARG);
}

#[test]
fn regions_count_in_the_order_of_memory() {
    let image = Af::new(&[1, 0, 1, 0, 0, 1, 0, 1, 0].map(|it| it == 1), &[3, 3]);
    let labels = |connectivity, dtype| make!(af_regions(image.0, connectivity, dtype));
    assert_eq!(labels(AF_CONNECTIVITY_4, u16).unwrap().items::<u16>(), [1, 0, 2, 0, 0, 2, 0, 3, 0]);
    assert_eq!(labels(AF_CONNECTIVITY_8, u16).unwrap().items::<u16>(), [1, 0, 2, 0, 0, 2, 0, 2, 0]);
    assert_eq!(labels(6, 99).unwrap_err(), AF_ERR_ARG);
    assert_eq!(labels(AF_CONNECTIVITY_4, u8).unwrap_err(), AF_ERR_TYPE);
}

#[test]
fn labels_must_fit_their_dtype() {
    let dotted = |dots: usize| {
        let pixels = Vec::from_iter((0..1 << 16).map(|at| at % 2 == 0 && at / 2 < dots));
        Af::new(&pixels, &[1, 1 << 16])
    };
    let labels = |dots| make!(af_regions(dotted(dots).0, AF_CONNECTIVITY_4, s16));
    assert_eq!(labels(32_767).unwrap().items::<i16>().into_iter().max(), Some(i16::MAX));
    assert_eq!(labels(32_768).unwrap_err(), AF_ERR_TYPE);
}

#[test]
fn a_region_grows_with_its_sample() {
    let image = Af::column(&[12u8, 10, 14, 16, 18, 200, 12]);
    let grown = |x: &[u32], radius, iterations| {
        let (x, y) = (Af::column(x), Af::column(&vec![0u32; x.len()]));
        let region = make!(af_confidence_cc(image.0, x.0, y.0, radius, 2, iterations, 1.0));
        region.unwrap().items::<u8>()
    };
    // The samples reach 11 ± 2.83, and then the same again.
    assert_eq!(grown(&[0], 1, -1), [1, 1, 0, 0, 0, 0, 0]);
    // These reach 13.33 ± 6.11 at once. The last pixel is alike, but not connected.
    assert_eq!(grown(&[2], 1, 0), [1, 1, 1, 1, 1, 0, 0]);
    // Two seeds reach 13 ± 2.83, and one outside the image has no say.
    assert_eq!(grown(&[0, 2, 99], 0, 0), [1, 0, 1, 0, 0, 0, 0]);
    // These reach 12 ± 5.66, and then 13 ± 5.16.
    assert_eq!(grown(&[1, 2], 0, 0), [1, 1, 1, 1, 0, 0, 0]);
    assert_eq!(grown(&[1, 2], 0, 1), [1, 1, 1, 1, 1, 0, 0]);
    assert_eq!(grown(&[99], 1, 3), [0; 7]);
}

#[test]
fn bad_windows_get_arrayfires_codes() {
    let (image, column) = (Af::new(&[0f32; 4], &[2, 2]), Af::column(&[0f32; 4]));
    let wide = Af::new(&[0i64; 4], &[2, 2]);
    let code = |result: Result<Af, af_err>| result.unwrap_err();
    assert_eq!(code(make!(af_dilate(column.0, image.0))), AF_ERR_SIZE);
    assert_eq!(code(make!(af_erode(image.0, column.0))), AF_ERR_SIZE);
    assert_eq!(code(make!(af_erode3(image.0, image.0))), AF_ERR_SIZE);
    assert_eq!(code(make!(af_erode(wide.0, image.0))), AF_ERR_TYPE);
    assert_eq!(code(make!(af_minfilt(image.0, 1, 1, AF_PAD_ZERO))), AF_ERR_SIZE);
    assert_eq!(code(make!(af_maxfilt(image.0, 3, 3, AF_PAD_SYM))), AF_ERR_ARG);
    assert_eq!(code(make!(af_medfilt(image.0, 3, 5, AF_PAD_ZERO))), AF_ERR_ARG);
    assert_eq!(code(make!(af_medfilt1(image.0, 0, AF_PAD_ZERO))), AF_ERR_ARG);
    assert_eq!(code(make!(af_medfilt1(image.0, 3, AF_PAD_PERIODIC))), AF_ERR_ARG);
    assert_eq!(code(make!(af_medfilt1(wide.0, 3, AF_PAD_ZERO))), AF_ERR_TYPE);
    assert_eq!(code(make!(af_medfilt2(image.0, 1 << 40, 1 << 40, AF_PAD_ZERO))), AF_ERR_SIZE);
    assert_eq!(code(make!(af_regions(image.0, AF_CONNECTIVITY_4, f32))), AF_ERR_TYPE);
}
