//! Colour spaces, histograms, summed-area tables and moments.

use af::*;

use crate::{
    geometry::assert_near,
    support::{Af, call, make},
};

/// A column of pixels.
fn pixels<const N: usize>(pixels: &[[f32; N]]) -> Af {
    let items = Vec::from_iter((0..N).flat_map(|channel| pixels.iter().map(move |p| p[channel])));
    Af::new(&items, &[pixels.len() as dim_t, 1, N as dim_t])
}

#[test]
fn grey_is_weighted_both_ways() {
    let batch = Af::new(&[8u8, 16, 32, 0, 0, 4], &[1, 1, 3, 2]);
    let grey = make!(af_rgb2gray(batch.0, 0.5, 0.25, 2.0)).unwrap();
    assert_eq!((grey.dims(), grey.items::<f32>()), ([1, 1, 1, 2], vec![72.0, 8.0]));

    let grey = Af::new(&[2u8, 10], &[1, 1, 1, 2]);
    let tinted = make!(af_gray2rgb(grey.0, 1.0, 2.0, 0.5)).unwrap();
    assert_eq!(tinted.dims(), [1, 1, 3, 2]);
    assert_eq!(tinted.items::<f32>(), [2.0, 4.0, 1.0, 10.0, 20.0, 5.0]);
    let plain = make!(af_color_space(grey.0, AF_RGB, AF_GRAY)).unwrap();
    assert_eq!(plain.items::<u8>(), [2, 2, 2, 10, 10, 10]);

    assert_eq!(make!(af_rgb2gray(grey.0, 1.0, 1.0, 1.0)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_gray2rgb(batch.0, 1.0, 1.0, 1.0)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_color_space(batch.0, AF_GRAY, AF_HSV)).err(), Some(AF_ERR_NOT_SUPPORTED));
    assert_eq!(make!(af_color_space(batch.0, 9, 9)).err(), Some(AF_ERR_ARG));
}

#[test]
fn every_sector_of_the_hue_converts_both_ways() {
    let (most, least, up, down) = (0.8, 0.4, 0.5, 0.7);
    let sectors = [
        [most, up, least],
        [down, most, least],
        [least, most, up],
        [least, down, most],
        [up, least, most],
        [most, least, down],
    ];
    let rgb = sectors.into_iter().chain([[0.3; 3], [0.0; 3]]).map(|[r, g, b]| [r, g, b, 0.9]);
    let hsv = (0..6).map(|sector| [(sector as f32 + 0.25) / 6.0, 0.5, 0.8, 0.9]);
    let hsv = hsv.chain([[0.0, 0.0, 0.3, 0.9], [0.0, 0.0, 0.0, 0.9]]);
    let (rgb, hsv) = (pixels(&Vec::from_iter(rgb)), pixels(&Vec::from_iter(hsv)));
    assert_near(make!(af_rgb2hsv(rgb.0)), &hsv.items());
    assert_near(make!(af_hsv2rgb(hsv.0)), &rgb.items());
    assert_eq!(make!(af_hsv2rgb(pixels(&[[0.0]]).0)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_hsv2rgb(pixels(&[[0.0; 2]]).0)).err(), Some(AF_ERR_SIZE));
}

#[test]
fn ycbcr_has_the_levels_of_its_standards() {
    let rgb = pixels(&[[1.0; 3], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    for (standard, red, blue) in
        [(AF_YCC_601, 0.299, 0.114), (AF_YCC_709, 0.2126, 0.0722), (AF_YCC_2020, 0.2627, 0.0593)]
    {
        let ycbcr = pixels(&[
            [235.0, 128.0, 128.0],
            [16.0 + 219.0 * red, 128.0 - 112.0 * red / (1.0 - blue), 240.0],
            [16.0 + 219.0 * blue, 240.0, 128.0 - 112.0 * blue / (1.0 - red)],
        ]);
        assert_near(make!(af_rgb2ycbcr(rgb.0, standard)), &ycbcr.items());
        assert_near(make!(af_ycbcr2rgb(ycbcr.0, standard)), &rgb.items());
    }
    assert_eq!(make!(af_rgb2ycbcr(rgb.0, 600)).err(), Some(AF_ERR_ARG));
}

#[test]
fn values_beyond_a_histogram_count_in_its_end_bins() {
    let values = [-5.0f32, 0.0, 1.9, 2.0, 6.0, f32::INFINITY, f32::NAN, 4.0];
    let counts = make!(af_histogram(Af::new(&values, &[2, 2, 2]).0, 3, 0.0, 6.0)).unwrap();
    assert_eq!((counts.dims(), counts.items::<u32>()), ([3, 1, 2, 1], vec![3, 1, 0, 1, 0, 3]));
    let unsigned = Af::column(&[1u32, 10, 14, 15]);
    assert_eq!(make!(af_histogram(unsigned.0, 2, 10.0, 20.0)).unwrap().items::<u32>(), [3, 1]);
    assert_eq!(make!(af_histogram(unsigned.0, 0, 0.0, 1.0)).err(), Some(AF_ERR_ARG));
}

#[test]
fn a_histogram_counts_the_bytes_of_b8() {
    let bytes = [0u8, 1, 2, 2, 200];
    let mask = make!(af_create_array(bytes.as_ptr().cast(), 1, &5, b8)).unwrap();
    assert_eq!(make!(af_histogram(mask.0, 3, 0.0, 3.0)).unwrap().items::<u32>(), [2, 1, 2]);
}

#[test]
fn equalising_follows_the_running_count() {
    let (image, counts) = (Af::new(&[0u8, 1, 1, 1, 1, 3], &[2, 3]), Af::column(&[1u32, 4, 0, 1]));
    // The running counts less the first are 0, 4, 4 and 5, and 5 becomes the last level, 3.
    let spread = make!(af_hist_equal(image.0, counts.0)).unwrap();
    assert_eq!((spread.dims(), spread.items::<u8>()), ([2, 3, 1, 1], vec![0, 2, 2, 2, 2, 3]));
    assert_eq!(make!(af_hist_equal(image.0, image.0)).err(), Some(AF_ERR_ARG));
}

#[test]
fn summed_areas_widen_small_integers() {
    let image = Af::new(&[200u8, 100, 1, 2, 3, 4], &[2, 3]);
    assert_eq!(make!(af_sat(image.0)).unwrap().items::<u32>(), [200, 300, 201, 303, 204, 310]);
    assert_eq!(make!(af_sat(Af::new(&[true; 2], &[1, 2]).0)).unwrap().dtype(), s32);
    assert_eq!(make!(af_sat(Af::column(&[1, 2]).0)).err(), Some(AF_ERR_ARG));
}

#[test]
fn moments_come_in_the_order_of_their_bits() {
    let batch = Af::new(&[1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 1, 0], &[2, 3, 2]);
    let all = make!(af_moments(batch.0, AF_MOMENT_FIRST_ORDER)).unwrap();
    assert_eq!(all.dims(), [4, 1, 2, 1]);
    assert_eq!(all.items::<f32>(), [21.0, 12.0, 29.0, 16.0, 1.0, 0.0, 2.0, 0.0]);

    let (image, mut two) = (Af::new(&[1, 2, 3, 4, 5, 6], &[2, 3]), [-1.0; 3]);
    call!(af_moments_all(two.as_mut_ptr(), image.0, AF_MOMENT_M01 | AF_MOMENT_M11)).unwrap();
    assert_eq!(call!(af_moments_all(two.as_mut_ptr(), batch.0, AF_MOMENT_M00)), Err(AF_ERR_SIZE));
    assert_eq!(call!(af_moments_all(two.as_mut_ptr(), image.0, 16)), Err(AF_ERR_ARG));
    assert_eq!(two, [12.0, 16.0, -1.0]);
}
