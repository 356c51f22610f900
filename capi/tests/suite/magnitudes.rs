//! A result that is in range is found, however large or small the values on the way to it.

use af::*;
use arrayfuse::Complex64;

use crate::support::{Af, get, make};

#[track_caller]
fn assert_near(got: f64, expected: f64) {
    assert!((got - expected).abs() <= 1e-14 * expected.abs(), "{got:e}, not {expected:e}");
}

fn scaled(items: &[f64], scale: f64) -> Af {
    Af::column(&Vec::from_iter(items.iter().map(|item| item * scale)))
}

#[test]
fn covariance_and_correlation() {
    let (x, y) = ([1.0, 2.0, 6.0], [4.0, 0.0, -1.0]);
    for (x_scale, y_scale) in [(1e200, 1e200), (1e-200, 1e-200), (2.9e307, 1e-310)] {
        let correlation = get!(2, af_corrcoef(scaled(&x, x_scale).0, scaled(&y, y_scale).0));
        assert_near(correlation.unwrap().0, -11.0 / 14.0);
    }
    for (x_scale, y_scale) in [(2.9e307, 1e-300), (5e153, 5e153)] {
        let covariance = make!(af_cov(scaled(&x, x_scale).0, scaled(&y, y_scale).0, false));
        assert_near(covariance.unwrap().items::<f64>()[0], -11.0 / 3.0 * (x_scale * y_scale));
    }
}

#[test]
fn weighted_moments() {
    let (x, weights) = ([1.0, 5.0], [3.0, 1.0]);
    for (scale, weight_scale) in [(1e150, 1e200), (1e-150, 1e-200), (1.0, 5e307), (7e153, 1.0)] {
        let (x, weights) = (scaled(&x, scale), scaled(&weights, weight_scale));
        assert_near(get!(2, af_mean_all_weighted(x.0, weights.0)).unwrap().0, 2.0 * scale);
        assert_near(get!(2, af_var_all_weighted(x.0, weights.0)).unwrap().0, 3.0 * scale * scale);
    }
    // A value with no weight sets no scale.
    let (x, weights) = (Af::column(&[f64::MAX, 1.0, 5.0]), Af::column(&[0.0, 3.0, 1.0]));
    assert_near(get!(2, af_var_all_weighted(x.0, weights.0)).unwrap().0, 3.0);
    let x = Af::column(&[f64::MAX, 0.0, 0.0]);
    assert_eq!(get!(2, af_mean_all_weighted(x.0, weights.0)), Ok((0.0, 0.0)));
}

#[test]
fn norms_of_any_order() {
    for scale in [1e200, 1e-200] {
        let x = scaled(&[3.0, -4.0, 5.0], scale);
        assert_near(get!(af_norm(x.0, AF_NORM_VECTOR_P, 3.0, 0.0)).unwrap(), 6.0 * scale);
        assert_near(get!(af_norm(x.0, AF_NORM_MATRIX_L_PQ, 3.0, 4.0)).unwrap(), 6.0 * scale);
    }
    let norm = |items: &[f64], p| get!(af_norm(Af::column(items).0, AF_NORM_VECTOR_P, p, 0.0));
    assert_eq!(norm(&[3.0, 10.0], 1000.0), Ok(10.0));
    assert_eq!(norm(&[0.0, 0.0], 3.0), Ok(0.0));
    assert_eq!(norm(&[1.0, f64::INFINITY], 3.0), Ok(f64::INFINITY));
    assert_near(norm(&[1e-200, 1e200], -2.0).unwrap(), 1e-200);
}

#[test]
fn medians_and_second_differences() {
    assert_eq!(get!(2, af_median_all(Af::column(&[5e-324; 2]).0)), Ok((5e-324, 0.0)));
    let level = Af::column(&[f32::MAX; 3]);
    assert_eq!(make!(af_diff2(level.0, 0)).unwrap().items::<f32>(), [0.0]);
}

#[test]
fn products_by_key() {
    let (large, small) = (2f32.powi(100), 2f32.powi(-100));
    let runs = [
        Vec::from_iter((0..200).map(|i| i as f32)),
        vec![small, large, large, small, -3.0],
        vec![large, large, small, small],
        vec![small, small, f32::INFINITY],
        vec![large, large],
        vec![small, 2f32.powi(-49)],
    ];
    let keys = Vec::from_iter((0..).zip(&runs).flat_map(|(key, run)| vec![key; run.len()]));
    let (keys, values) = (Af::column::<i32>(&keys), Af::column(&runs.concat()));
    let (_, products) = make!(2, af_product_by_key(keys.0, values.0, 0)).unwrap();
    let least = f32::from_bits(1);
    assert_eq!(products.items::<f32>(), [0.0, -3.0, 1.0, f32::INFINITY, f32::INFINITY, least]);
    let running = make!(af_scan_by_key(keys.0, values.0, 0, AF_BINARY_MUL, true)).unwrap();
    assert_eq!(running.items::<f32>()[199..205], [0.0, small, 1.0, large, 1.0, -3.0]);

    let turns = [900, 900, -900, -900].map(|exponent| Complex64::I * 2f64.powi(exponent));
    let (keys, values) = (Af::column(&[0; 4]), Af::column(&turns));
    let (_, product) = make!(2, af_product_by_key(keys.0, values.0, 0)).unwrap();
    assert_eq!(product.items::<Complex64>(), [Complex64::ONE]);
}
