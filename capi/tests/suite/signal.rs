//! Medians of bytes, and interpolation into an array that is given.

use std::ptr;

use af::*;

use crate::support::{Af, call, make};

#[test]
fn a_median_of_b8_is_that_of_its_signed_bytes() {
    let (bytes, len) = ([9i8, 29, -3, 5], 4);
    let x = make!(af_create_array(bytes.as_ptr().cast(), 1, &len, b8)).unwrap();
    let medians = |width| make!(af_medfilt1(x.0, width, AF_PAD_ZERO)).unwrap();
    assert_eq!((medians(3).dtype(), medians(3).bytes()), (b8, vec![9, 9, 5, 0]));
    assert_eq!(medians(2).bytes(), [4, 19, 13, 1]);

    let truths = make!(af_not(Af::column(&[false, false, true, false]).0)).unwrap();
    assert_eq!(make!(af_medfilt1(truths.0, 3, AF_PAD_ZERO)).unwrap().bytes(), [1, 1, 1, 0]);
}

#[test]
fn each_v2_form_of_approx_makes_an_array_or_writes_over_one() {
    // The value at (x, y) is 8x + 16y.
    let plane = Af::new(&[0.0f32, 8.0, 16.0, 24.0], &[2, 2]);
    let (x, y) = (Af::column(&[0.25f32, 1.0]), Af::column(&[0.5f32, 0.0]));
    let (plane, x, y, linear) = (plane.0, x.0, y.0, AF_INTERP_LINEAR);

    let mut new = ptr::null_mut();
    call!(af_approx2_v2(&mut new, plane, x, y, linear, 0.0)).unwrap();
    let mut out = Af(new);
    assert_eq!(out.items::<f32>(), [10.0, 8.0]);
    call!(af_approx2_uniform_v2(&mut out.0, plane, x, 1, 0.0, 2.0, y, 0, 0.0, 1.0, linear, 0.0))
        .unwrap();
    assert_eq!((out.0, out.items::<f32>()), (new, vec![6.0, 8.0]));
    let along_rows =
        |out: &mut Af| call!(af_approx1_uniform_v2(&mut out.0, plane, x, 1, 0.0, 1.0, linear, 0.0));
    along_rows(&mut out).unwrap();
    assert_eq!((out.0, out.items::<f32>()), (new, vec![4.0, 24.0]));
    assert_eq!(along_rows(&mut Af::column(&[0.0f64; 2])), Err(AF_ERR_DIFF_TYPE));
}
