use af::*;

use super::{Grid, assert_near, places};
use crate::support::{Af, make};

/// A 3 by 2 image and a 3 by 2 spread are padded to these dims.
const PADDED: [dim_t; 4] = [6, 4, 1, 1];
const IMAGE: [u8; 6] = [3, 9, 4, 6, 1, 5];
const SPREAD: [f32; 6] = [0.05, 0.1, 0.0, 0.15, 0.6, 0.1];

fn padded_image() -> Grid {
    Grid::from_fn(PADDED, |[i, j, ..]| {
        IMAGE[((i - 1).clamp(0, 2) + 3 * (j - 1).clamp(0, 1)) as usize].into()
    })
}

/// The circular convolution with the spread, or for a `sign` of -1 the correlation.
fn blurred(grid: &Grid, sign: dim_t) -> Grid {
    Grid::from_fn(PADDED, |[x, y, ..]| {
        let term = |([i, j, ..], weight): ([dim_t; 4], f32)| {
            let at = [(x - sign * (i - 1)).rem_euclid(6), (y - sign * (j - 1)).rem_euclid(4), 0, 0];
            f64::from(weight) * grid.at(at)
        };
        places([3, 2, 1, 1]).zip(SPREAD).map(term).sum()
    })
}

/// Gradient descent on the squared residual, plus `gamma` times the squared estimate.
fn descended(steps: usize, rate: f64, gamma: f64) -> Grid {
    let image = padded_image();
    (0..steps).fold(padded_image(), |estimate, _| {
        let seen = blurred(&estimate, 1);
        let pull = blurred(&Grid::from_fn(PADDED, |at| image.at(at) - seen.at(at)), -1);
        Grid::from_fn(PADDED, |at| estimate.at(at) + rate * (pull.at(at) - gamma * estimate.at(at)))
    })
}

#[track_caller]
fn assert_inner(actual: Af, padded: &Grid, factor: f64) {
    let expected = Grid::from_fn([3, 2, 1, 1], |[i, j, ..]| padded.at([i + 1, j + 1, 0, 0]));
    assert_eq!(actual.dims(), expected.dims);
    let actual = Vec::from_iter(actual.items::<f32>().into_iter().map(|x| f64::from(x) / factor));
    assert_near(&actual, &expected.items, 1e-4);
}

fn operands() -> (Af, Af) {
    (Af::new(&IMAGE, &[3, 2]), Af::new(&SPREAD, &[3, 2]))
}

#[test]
fn the_linear_methods_descend_on_the_residual() {
    let (image, spread) = operands();
    let landweber =
        make!(af_iterative_deconv(image.0, spread.0, 5, 0.5, AF_ITERATIVE_DECONV_DEFAULT));
    assert_inner(landweber.unwrap(), &descended(5, 0.5, 0.0), 24.0);
    let tikhonov = make!(af_inverse_deconv(image.0, spread.0, 0.25, AF_INVERSE_DECONV_TIKHONOV));
    assert_inner(tikhonov.unwrap(), &descended(100, 1.0, 0.25), 24.0);
}

#[test]
fn richardson_lucy_multiplies_by_blurred_ratios() {
    let ((image, spread), padded) = (operands(), padded_image());
    let expected = (0..2).fold(padded_image(), |estimate, _| {
        let seen = blurred(&estimate, 1);
        let gain = blurred(&Grid::from_fn(PADDED, |at| padded.at(at) / seen.at(at)), -1);
        Grid::from_fn(PADDED, |at| estimate.at(at) * gain.at(at))
    });
    let actual =
        make!(af_iterative_deconv(image.0, spread.0, 2, 1.0, AF_ITERATIVE_DECONV_RICHARDSONLUCY));
    assert_inner(actual.unwrap(), &expected, 1.0);
}

#[test]
fn a_wiener_filter_damps_a_frequency_by_its_noise() {
    // A flat image has only the frequency 0, whose power is 24². There the spread's is 1.
    let (flat, spread) = (Af::new(&[1u8; 6], &[3, 2]), operands().1);
    let actual =
        make!(af_inverse_deconv(flat.0, spread.0, 0.5, AF_INVERSE_DECONV_DEFAULT)).unwrap();
    assert_inner(actual, &Grid::from_fn(PADDED, |_| 1.0 / (1.0 + 0.5 / 575.5)), 24.0);
}

#[test]
fn bad_parameters_are_refused() {
    let (image, spread) = operands();
    let iterate = |image: &Af, steps, rate, algorithm| {
        make!(af_iterative_deconv(image.0, spread.0, steps, rate, algorithm)).map(|it| it.dims())
    };
    assert_eq!(iterate(&Af::column(&IMAGE), 0, 1.0, 0), Err(AF_ERR_SIZE));
    let endless = (100_001, 1.0, AF_ITERATIVE_DECONV_RICHARDSONLUCY);
    for (steps, rate, algorithm) in
        [(0, 1.0, 0), (1, 0.0, 0), (1, f32::NAN, 0), (1, 1.0, 3), endless]
    {
        assert_eq!(iterate(&image, steps, rate, algorithm), Err(AF_ERR_ARG));
    }
    assert_eq!(iterate(&Af::new(&[1.0f64; 2], &[1, 2]), 1, 1.0, 0), Err(AF_ERR_TYPE));
    for (gamma, algorithm) in [(0.0, 0), (f32::INFINITY, 0), (1.0, 2)] {
        assert_eq!(
            make!(af_inverse_deconv(image.0, spread.0, gamma, algorithm)).unwrap_err(),
            AF_ERR_ARG
        );
    }
}
