//! Interpolation, and maps of an image's plane.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use af::*;
use arrayfuse::Complex64;

use crate::{
    alone::alone,
    support::{Af, call, last_error, make},
};

#[track_caller]
pub fn assert_near(result: Result<Af, af_err>, expected: &[f32]) {
    let actual = result.unwrap_or_else(|_| panic!("{}", last_error())).items::<f32>();
    let is_near = |(a, b): (&f32, &f32)| a == b || (a - b).abs() <= 1e-5 * b.abs().max(1.0);
    let agrees = actual.len() == expected.len() && actual.iter().zip(expected).all(is_near);
    assert!(agrees, "{actual:?} is not {expected:?}");
}

/// Its rows are 1 3 5 and 2 4 6.
fn image() -> Af {
    Af::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])
}

#[test]
fn each_method_has_its_curve() {
    let squares = Af::column(&[0.0f32, 1.0, 4.0, 9.0]);
    let at = Af::column(&[1.25f32, 2.5, 3.0, -0.01, 3.01, f32::NAN]);
    let eased = 1.0 + 1.5 * (1.0 - FRAC_PI_4.cos());
    for (method, inside) in [
        (AF_INTERP_NEAREST, [1.0, 9.0, 9.0]),
        (AF_INTERP_LOWER, [1.0, 4.0, 9.0]),
        (AF_INTERP_LINEAR, [1.75, 6.5, 9.0]),
        (AF_INTERP_LINEAR_COSINE, [eased, 6.5, 9.0]),
        // Hermite's cubics, with the slopes 4, 8 and 5 at the last three elements, or half those.
        (AF_INTERP_CUBIC, [1.656_25, 6.875, 9.0]),
        (AF_INTERP_CUBIC_SPLINE, [1.5625, 6.6875, 9.0]),
    ] {
        assert_near(
            make!(af_approx1(squares.0, at.0, method, -7.0)),
            &[inside, [-7.0; 3]].concat(),
        );
    }
    let (endless, last) = (Af::column(&[0.0, 1.0, 4.0, f32::INFINITY]), Af::column(&[3.0f32; 6]));
    assert_near(make!(af_approx1(endless.0, last.0, AF_INTERP_LINEAR, 0.0)), &[f32::INFINITY; 6]);
}

#[test]
fn positions_are_shared_or_batched_along_any_dim() {
    let (image, linear) = (image(), AF_INTERP_LINEAR);
    let along_rows = |at: Af| make!(af_approx1_uniform(image.0, at.0, 1, 10.0, -2.0, linear, 0.0));
    assert_near(along_rows(Af::new(&[9.0f32, 6.0], &[1, 2])), &[2.0, 3.0, 5.0, 6.0]);
    assert_near(along_rows(Af::column(&[9.0f32, 6.0])), &[2.0, 6.0]);
    assert_eq!(along_rows(Af::column(&[9.0f32; 3])).err(), Some(AF_ERR_SIZE));
    assert_eq!(along_rows(Af::column(&[9.0f64; 2])).err(), Some(AF_ERR_ARG));

    let waves = Af::column(&[Complex64::new(0.0, 4.0), Complex64::new(8.0, 0.0)]);
    let values = make!(af_approx1(waves.0, Af::column(&[0.25, 2.0]).0, linear, 3.0)).unwrap();
    assert_eq!(values.items::<Complex64>(), [Complex64::new(2.0, 3.0), 3.0.into()]);
}

#[test]
fn two_dims_are_interpolated_in_turn() {
    // The product of the coordinates' squares, which splines follow exactly.
    let grid = Af::new(
        &Vec::from_iter((0..16).map(|i| ((i % 4) * (i / 4)) as f32).map(|v| v * v)),
        &[4, 4],
    );
    let (x, y) = (Af::column(&[1.25f32, 1.0]), Af::column(&[1.5f32, 3.5]));
    let eased = 1.0 + 1.5 * (1.0 - FRAC_PI_4.cos());
    for (method, value) in [
        (AF_INTERP_BILINEAR, 1.75 * 2.5),
        (AF_INTERP_LINEAR, 1.75 * 2.5),
        (AF_INTERP_BILINEAR_COSINE, eased * 2.5),
        (AF_INTERP_BICUBIC_SPLINE, 1.5625 * 2.25),
    ] {
        assert_near(make!(af_approx2(grid.0, x.0, y.0, method, -1.0)), &[value, -1.0]);
    }
    let uniform = |dim, step, method| {
        make!(af_approx2_uniform(image().0, x.0, dim, 0.0, 1.0, y.0, 0, 1.5, step, method, 0.0))
    };
    assert_near(uniform(1, 4.0, AF_INTERP_LINEAR), &[3.5, 3.5]);
    for refused in [uniform(0, 1.0, 1), uniform(4, 1.0, 1), uniform(1, 0.0, 1), uniform(1, 1.0, 10)]
    {
        assert_eq!(refused.err(), Some(AF_ERR_ARG));
    }
}

#[test]
fn a_given_array_is_written_over() {
    let (line, at) = (Af::column(&[0.0f32, 8.0]), Af::column(&[0.25f32, 0.5]));
    let approx =
        |out: &mut Af| call!(af_approx1_v2(&mut out.0, line.0, at.0, AF_INTERP_LINEAR, 0.0));
    let (mut fits, mut short) = (Af::column(&[0.0f32; 2]), Af::column(&[7.0f32]));
    let handle = fits.0;
    assert_eq!((approx(&mut fits), approx(&mut short)), (Ok(()), Err(AF_ERR_SIZE)));
    assert_eq!((fits.0, fits.items(), short.items()), (handle, vec![2.0f32, 4.0], vec![7.0f32]));

    let shift = Af::new(&[1.0f32, 0.0, 0.0, 0.0, 1.0, 1.0], &[3, 2]);
    call!(af_transform_v2(&mut fits.0, image().0, shift.0, 0, 0, AF_INTERP_NEAREST, true)).unwrap();
    assert_eq!((fits.0, fits.items()), (handle, vec![3.0f32, 4.0]));
}

#[test]
fn resizing_keeps_the_first_pixel_in_place() {
    let row = Af::new(&[10u8, 21], &[1, 2]);
    let resized = |len, method| make!(af_resize(row.0, 1, len, method));
    assert_eq!(resized(4, AF_INTERP_NEAREST).unwrap().items::<u8>(), [10, 21, 21, 21]);
    assert_eq!(resized(4, AF_INTERP_LOWER).unwrap().items::<u8>(), [10, 10, 21, 21]);
    assert_eq!(resized(4, AF_INTERP_BILINEAR).unwrap().items::<u8>(), [10, 15, 21, 21]);
    // The cubic overshoots past the last pixel.
    assert_eq!(resized(4, AF_INTERP_BICUBIC).unwrap().items::<u8>(), [10, 15, 21, 22]);
    assert_eq!(resized(4, AF_INTERP_LINEAR).err(), Some(AF_ERR_ARG));
    for len in [0, -1, dim_t::MAX] {
        assert_eq!(resized(len, AF_INTERP_NEAREST).err(), Some(AF_ERR_SIZE));
    }
    let batch = Af::new(&[0.0f32, 4.0, 8.0, 16.0, 1.0, 1.0, 1.0, 1.0], &[2, 2, 2]);
    let stretched = [0.0, 2.0, 4.0, 4.0, 4.0, 7.0, 10.0, 10.0, 8.0, 12.0, 16.0, 16.0];
    let expected = [&stretched[..], &stretched[8..], &[1.0; 16]].concat();
    assert_near(make!(af_resize(batch.0, 4, 4, AF_INTERP_BILINEAR)), &expected);
}

#[test]
fn rotation_is_anticlockwise_about_the_middle() {
    let turned = make!(af_rotate(image().0, FRAC_PI_2, false, AF_INTERP_NEAREST)).unwrap();
    assert_eq!(
        (turned.dims(), turned.items()),
        ([3, 2, 1, 1], vec![5.0f32, 3.0, 1.0, 6.0, 4.0, 2.0])
    );
    // Here every position lies halfway between pixels, and -0.5 is outside.
    let cropped = |method| make!(af_rotate(image().0, FRAC_PI_2, true, method));
    assert_near(cropped(AF_INTERP_NEAREST), &[0.0, 0.0, 6.0, 4.0, 0.0, 0.0]);
    assert_near(cropped(AF_INTERP_BILINEAR), &[0.0, 0.0, 4.5, 2.5, 5.0, 3.0]);
    assert_eq!(make!(af_rotate(image().0, f32::NAN, false, 0)).err(), Some(AF_ERR_ARG));
}

#[test]
fn named_maps_say_where_each_pixel_is_read() {
    let (image, nearest) = (image(), AF_INTERP_NEAREST);
    let shifted = |by| make!(af_translate(image.0, 0.0, by, 0, 0, nearest));
    assert_near(shifted(1.0), &[3.0, 4.0, 5.0, 6.0, 0.0, 0.0]);
    assert_near(shifted(-0.25), &[0.0, 0.0, 3.0, 4.0, 5.0, 6.0]);
    assert_near(shifted(f32::NAN), &[0.0; 6]);

    let scaled = |by: f32, lengths: [dim_t; 2]| {
        make!(af_scale(image.0, 1.0, by, lengths[0], lengths[1], AF_INTERP_LOWER))
    };
    let doubled = [1.0, 2.0, 1.0, 2.0, 3.0, 4.0, 3.0, 4.0, 5.0, 6.0, 5.0, 6.0];
    assert_near(scaled(2.0, [0, 0]), &doubled);
    assert_near(scaled(0.0, [2, 6]), &doubled);
    for by in [0.0, -1.0, f32::INFINITY] {
        assert_eq!(scaled(by, [0, 0]).err(), Some(AF_ERR_SIZE));
    }

    let skewed = |inverse| make!(af_skew(image.0, FRAC_PI_4, 0.0, 0, 0, nearest, inverse));
    assert_near(skewed(false), &[1.0, 4.0, 3.0, 6.0, 5.0, 0.0]);
    assert_near(skewed(true), &[1.0, 2.0, 4.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_forward_matrix_is_inverted() {
    // Row x moves right by x, and in the second map everything moves down by 1.
    let affine = [1.0f32, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0];
    let expected = [1.0, 0.0, 3.0, 2.0, 5.0, 4.0, 0.0, 1.0, 0.0, 3.0, 0.0, 5.0];
    let forward = |matrices: &Af, len| make!(af_transform(image().0, matrices.0, len, 3, 0, false));
    let batch = Af::new(&affine, &[3, 2, 2]);
    assert_near(forward(&batch, 2), &expected);
    assert_eq!(forward(&batch, 0).err(), Some(AF_ERR_ARG));
    let perspective = Af::new(&[2.0f32, 0.0, 0.0, 2.0, 2.0, 0.0, 0.0, 0.0, 2.0], &[3, 3]);
    assert_near(forward(&perspective, 2), &expected[..6]);
    assert_near(forward(&Af::new(&[0.0f32; 9], &[3, 3]), 2), &[0.0; 6]);
    assert_eq!(forward(&image(), 2).err(), Some(AF_ERR_SIZE));
}

#[test]
fn corners_are_divided_by_the_third_column() {
    let matrix = Af::new(&[1.0f32, 0.0, 2.0, 0.0, 1.0, 0.0, 0.25, 0.0, 1.0], &[3, 3]);
    let corners = make!(af_transform_coordinates(matrix.0, 6.0, 4.0));
    assert_eq!(corners.as_ref().unwrap().dims(), [4, 2, 1, 1]);
    assert_near(corners, &[2.0, 2.0, 3.0, 3.0, 0.0, 6.0, 3.0, 0.0]);
}

#[test]
fn resampling_is_one_launch() {
    alone(&[], || {
        let image = Af::new(&[1.0f32; 300], &[10, 10, 3]);
        for method in [AF_INTERP_NEAREST, AF_INTERP_BILINEAR, AF_INTERP_BICUBIC_SPLINE] {
            let rotate = || Ok(make!(af_rotate(image.0, 0.3, true, method)).unwrap().bytes());
            assert_eq!(arrayfuse::profile(rotate).unwrap().1.launches, 1, "method {method}");
        }
    });
}
