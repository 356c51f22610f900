use std::f64::consts::TAU;

use af::*;
use arrayfuse::{Complex32, Complex64, profile};

use crate::{
    alone::alone,
    support::{Af, call, make},
};

/// The transform of column-major `items` along all of `dims`, by its definition.
fn dft(items: &[Complex64], dims: &[usize], sign: f64) -> Vec<Complex64> {
    let turns = |mut j: usize, mut k: usize| {
        let along = |&len: &usize| {
            let turns = (j % len * (k % len)) as f64 / len as f64;
            (j, k) = (j / len, k / len);
            turns
        };
        dims.iter().map(along).sum::<f64>()
    };
    let term = |j: usize, k| items[j] * Complex64::cis(sign * TAU * turns(j, k));
    (0..items.len()).map(|k| (0..items.len()).map(|j| term(j, k)).sum()).collect()
}

fn samples(len: usize) -> Vec<Complex64> {
    (0..len).map(|i| Complex64::new((i * i % 7) as f64, (i % 3) as f64 - 1.0)).collect()
}

#[track_caller]
fn assert_near(actual: &[Complex64], expected: &[Complex64]) {
    let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).norm() < 1e-10);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

#[test]
fn transforms_run_along_the_first_dims_and_are_not_normalised() {
    let items = samples(12);
    let x = Af::new(&items, &[3, 2, 2]);
    let each = |len: usize, dims: &[usize], sign: f64, scale: f64| {
        let parts = items.chunks(len).flat_map(|part| dft(part, dims, sign));
        Vec::from_iter(parts.map(|z| z * scale))
    };
    assert_near(&make!(af_fft(x.0, 1.0, 0)).unwrap().items(), &each(3, &[3], -1.0, 1.0));
    assert_near(&make!(af_ifft2(x.0, 1.0, 0, 0)).unwrap().items(), &each(6, &[3, 2], 1.0, 1.0));
    let whole = make!(af_fft3(x.0, 0.5, 0, 0, 0)).unwrap();
    assert_near(&whole.items(), &each(12, &[3, 2, 2], -1.0, 0.5));
    assert_near(&make!(af_ifft3(whole.0, 1.0 / 6.0, 0, 0, 0)).unwrap().items(), &items);
}

#[test]
fn lengths_cut_or_pad_only_if_all_are_positive() {
    let x = Af::new(&[1.0f64, 2.0, 3.0, 4.0, 5.0, 6.0], &[3, 2]);
    let spectrum = make!(af_fft2(x.0, 1.0, 2, 3)).unwrap();
    let resized = [1.0, 2.0, 4.0, 5.0, 0.0, 0.0].map(Complex64::from);
    assert_eq!(spectrum.dims(), [2, 3, 1, 1]);
    assert_near(&spectrum.items(), &dft(&resized, &[2, 3], -1.0));
    assert_eq!(make!(af_fft2(x.0, 1.0, 8, 0)).unwrap().dims(), [3, 2, 1, 1]);
    assert_eq!(make!(af_fft(x.0, 1.0, -4)).unwrap().dims(), [3, 2, 1, 1]);
}

#[test]
fn real_transforms_halve_dim_0() {
    let items = [1.0f64, 2.0, 4.0, 0.0, -1.0, 3.0];
    let half = make!(af_fft2_r2c(Af::new(&items, &[3, 2]).0, 1.0, 0, 0)).unwrap();
    let whole = dft(&items.map(Complex64::from), &[3, 2], -1.0);
    assert_eq!(half.dims(), [2, 2, 1, 1]);
    assert_near(&half.items(), &[0, 1, 3, 4].map(|k| whole[k]));

    let back = make!(af_fft2_c2r(half.0, 1.0, true)).unwrap();
    let back = Vec::from_iter(back.items::<f64>().into_iter().map(Complex64::from));
    assert_near(&back, &items.map(|x| (6.0 * x).into()));
    assert_eq!(make!(af_fft_c2r(half.0, 1.0, false)).unwrap().dims(), [2, 2, 1, 1]);
    let none = make!(af_fft_c2r(Af::column(&[Complex64::ONE]).0, 1.0, false)).unwrap();
    assert_eq!((none.dims(), none.dtype()), ([0, 1, 1, 1], f64));
}

#[test]
fn real_transforms_of_one_and_three_dims_have_inverses() {
    let items = Vec::from_iter(samples(16).iter().map(|z| Complex64::from(z.re + z.im)));
    let x = Af::new(&Vec::from_iter(items.iter().map(|z| z.re)), &[4, 2, 2]);
    let halved = |whole: Vec<Complex64>| {
        Vec::from_iter(whole.chunks(4).flat_map(|column| &column[..3]).copied())
    };
    let assert_is_x = |back: Af| {
        assert_eq!(back.dims(), x.dims());
        assert_near(&Vec::from_iter(back.items::<f64>().iter().map(Complex64::from)), &items);
    };

    let columns = make!(af_fft_r2c(x.0, 1.0, 0)).unwrap();
    let expected = items.chunks(4).flat_map(|column| dft(column, &[4], -1.0)).collect();
    assert_near(&columns.items(), &halved(expected));
    assert_is_x(make!(af_fft_c2r(columns.0, 0.25, false)).unwrap());

    let volume = make!(af_fft3_r2c(x.0, 1.0, 0, 0, 0)).unwrap();
    assert_near(&volume.items(), &halved(dft(&items, &[4, 2, 2], -1.0)));
    assert_is_x(make!(af_fft3_c2r(volume.0, 1.0 / 16.0, false)).unwrap());
}

#[test]
fn transforms_in_place_have_two_and_three_dims() {
    call!(af_set_fft_plan_cache_size(0)).unwrap();
    let items = samples(12);
    let x = Af::new(&items, &[3, 2, 2]);
    call!(af_fft2_inplace(x.0, 1.0)).unwrap();
    let planes = items.chunks(6).flat_map(|plane| dft(plane, &[3, 2], -1.0));
    assert_near(&x.items(), &Vec::from_iter(planes));
    call!(af_ifft2_inplace(x.0, 1.0 / 6.0)).unwrap();
    call!(af_fft3_inplace(x.0, 1.0)).unwrap();
    assert_near(&x.items(), &dft(&items, &[3, 2, 2], -1.0));
    call!(af_ifft3_inplace(x.0, 1.0 / 12.0)).unwrap();
    assert_near(&x.items(), &items);
}

#[test]
fn a_transform_in_place_changes_only_its_handle() {
    let items = samples(3);
    let x = Af::column(&items);
    let retained = make!(af_retain_array(x.0)).unwrap();
    call!(af_fft_inplace(x.0, 1.0)).unwrap();
    assert_near(&x.items(), &dft(&items, &[3], -1.0));
    assert_eq!(retained.items::<Complex64>(), items);
    call!(af_ifft_inplace(x.0, 1.0 / 3.0)).unwrap();
    assert_near(&x.items(), &items);
}

#[test]
fn the_cast_the_padding_and_the_scale_take_no_launch() {
    alone(&[], || {
        let spectrum = make!(af_ifft(Af::column(&[1.0f32, 1.0]).0, 3.0, 4)).unwrap();
        let (items, counts) = profile(|| Ok(spectrum.items::<Complex32>())).unwrap();
        let expected = [(6.0, 0.0), (3.0, 3.0), (0.0, 0.0), (3.0, -3.0)];
        assert_eq!(items, expected.map(|(re, im)| Complex32::new(re, im)));
        assert_eq!(counts.launches, 1);
    });
}

#[test]
fn emptiness_is_checked_before_dims_and_dims_before_dtypes() {
    let (none, integers) = (Af::new::<i32>(&[], &[0, 3]), Af::column(&[1, 2]));
    let same = make!(af_fft3(none.0, 1.0, 2, 2, 2)).unwrap();
    assert_eq!((same.dims(), same.dtype()), ([0, 3, 1, 1], s32));
    assert_eq!(call!(af_fft2_inplace(none.0, 1.0)), Ok(()));
    assert_eq!(make!(af_fft2(integers.0, 1.0, 0, 0)).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(make!(af_fft(integers.0, 1.0, 0)).unwrap_err(), AF_ERR_TYPE);

    let (real, complex) = (Af::column(&[1.0f32, 2.0]), Af::column(&samples(2)));
    assert_eq!(call!(af_fft_inplace(real.0, 1.0)), Err(AF_ERR_TYPE));
    assert_eq!(make!(af_fft_c2r(real.0, 1.0, false)).unwrap_err(), AF_ERR_TYPE);
    assert_eq!(make!(af_fft_r2c(complex.0, 1.0, 0)).unwrap_err(), AF_ERR_TYPE);
    assert_eq!(make!(af_fft(real.0, 1.0, dim_t::MAX)).unwrap_err(), AF_ERR_SIZE);
}
