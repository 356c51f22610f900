use std::ptr;

use af::*;
use arrayfuse::Complex64;

use crate::{
    lines::{DTYPES, Host, INF, NAN, agree, is_complex, real, typed},
    support::{Af, get, make},
};

const DIMS: [usize; 4] = [3, 4, 2, 3];

fn moment_dtype(dtype: af_dtype) -> af_dtype {
    match dtype {
        s64 | u64 => f64,
        f16 | f64 | c32 | c64 => dtype,
        _ => f32,
    }
}

fn tolerance(dtype: af_dtype) -> f64 {
    match dtype {
        f16 => 1e-3,
        f32 | c32 => 2e-7,
        _ => 1e-14,
    }
}

/// A statistic of values and their weights.
type Statistic = fn(&[Complex64], &[Complex64]) -> Complex64;

fn mean(values: &[Complex64], weights: &[Complex64]) -> Complex64 {
    let total: Complex64 = values.iter().zip(weights).map(|(x, w)| x * w).sum();
    total / weights.iter().sum::<Complex64>()
}

fn variance<const CORRECTION: u8>(values: &[Complex64], weights: &[Complex64]) -> Complex64 {
    let mean = mean(values, weights);
    let total: Complex64 = values.iter().zip(weights).map(|(x, w)| (x - mean).norm_sqr() * w).sum();
    total / (weights.iter().sum::<Complex64>() - real(CORRECTION))
}

fn deviation<const CORRECTION: u8>(values: &[Complex64], weights: &[Complex64]) -> Complex64 {
    variance::<CORRECTION>(values, weights).sqrt()
}

/// Values of one dtype with their weights, and a dim to work along.
struct Case {
    values: Host,
    weights: Host,
    dim: usize,
}

impl Case {
    fn each(weight: fn(usize) -> f64) -> impl Iterator<Item = Self> {
        DTYPES.into_iter().enumerate().map(move |(i, dtype)| {
            let values = Host::drawn(dtype, DIMS, i as u64);
            let weights = (0..values.values.len()).map(weight).map(real).collect();
            let weights = Host { dtype: [f32, f64][i % 2], dims: DIMS, values: weights };
            Self { values, weights, dim: i % 4 }
        })
    }

    #[track_caller]
    fn along_as(&self, dtype: af_dtype, got: Result<Af, af_err>, statistic: Statistic) {
        let mut weights = self.weights.lines(self.dim).into_iter();
        let of_line = |line: &[Complex64]| vec![statistic(line, &weights.next().unwrap())];
        let (want, case) = (
            self.values.map_lines(self.dim, dtype, of_line),
            format!("dtype {}", self.values.dtype),
        );
        want.check_within(tolerance(dtype), &got.unwrap(), &case);
    }

    #[track_caller]
    fn along(&self, got: Result<Af, af_err>, statistic: Statistic) {
        self.along_as(moment_dtype(self.values.dtype), got, statistic);
    }

    #[track_caller]
    fn whole(&self, got: Result<(f64, f64), af_err>, statistic: Statistic) {
        let ((re, im), want) = (got.unwrap(), statistic(&self.values.values, &self.weights.values));
        let (dtype, got) = (self.unhalved_dtype(), Complex64::new(re, im));
        assert!(
            agree(got, want, tolerance(dtype)),
            "dtype {}: {got}, not {want}",
            self.values.dtype
        );
    }

    fn unhalved_dtype(&self) -> af_dtype {
        if self.values.dtype == f16 { f32 } else { moment_dtype(self.values.dtype) }
    }
}

#[test]
fn moments_agree_with_a_loop() {
    for case in Case::each(|_| 1.0) {
        let (x, dim) = (case.values.upload(), case.dim as dim_t);
        case.along(make!(af_mean(x.0, dim)), mean);
        case.whole(get!(2, af_mean_all(x.0)), mean);
        case.along(make!(af_var_v2(x.0, AF_VARIANCE_POPULATION, dim)), variance::<0>);
        case.whole(get!(2, af_var_all_v2(x.0, AF_VARIANCE_SAMPLE)), variance::<1>);
        if case.values.dtype == f16 || is_complex(case.values.dtype) {
            assert_eq!(make!(af_stdev(x.0, dim)).err(), Some(AF_ERR_TYPE));
            assert_eq!(get!(2, af_stdev_all(x.0)), Err(AF_ERR_TYPE));
        } else {
            case.along(make!(af_stdev_v2(x.0, AF_VARIANCE_SAMPLE, dim)), deviation::<1>);
            case.whole(get!(2, af_stdev_all_v2(x.0, AF_VARIANCE_SAMPLE)), deviation::<1>);
        }
    }
}

#[test]
fn each_function_has_its_own_default_bias() {
    let case = Case::each(|_| 1.0).find(|case| case.values.dtype == f64).unwrap();
    let (x, dim) = (case.values.upload(), case.dim as dim_t);
    case.along(make!(af_var_v2(x.0, AF_VARIANCE_DEFAULT, dim)), variance::<1>);
    case.whole(get!(2, af_var_all_v2(x.0, AF_VARIANCE_DEFAULT)), variance::<0>);
    case.along(make!(af_stdev_v2(x.0, AF_VARIANCE_DEFAULT, dim)), deviation::<0>);
    case.whole(get!(2, af_stdev_all_v2(x.0, AF_VARIANCE_DEFAULT)), deviation::<0>);
    case.along(make!(af_stdev(x.0, dim)), deviation::<0>);
    case.whole(get!(2, af_stdev_all(x.0)), deviation::<0>);
    case.along(make!(af_var(x.0, true, dim)), variance::<1>);
    case.whole(get!(2, af_var_all(x.0, false)), variance::<0>);
    let none = typed(f64, &[]);
    for weights in [ptr::null_mut(), none.0] {
        let (got_mean, got) = make!(2, af_meanvar(x.0, weights, AF_VARIANCE_DEFAULT, dim)).unwrap();
        case.along(Ok(got_mean), mean);
        case.along(Ok(got), variance::<1>);
    }
    assert_eq!(make!(af_var_v2(x.0, 3, dim)).err(), Some(AF_ERR_ARG));
}

#[test]
fn weighted_moments_agree_with_a_loop() {
    for case in Case::each(|i| (i % 5 + 2) as f64 / 2.0) {
        let (x, w, dim) = (case.values.upload(), case.weights.upload(), case.dim as dim_t);
        case.along(make!(af_mean_weighted(x.0, w.0, dim)), mean);
        case.whole(get!(2, af_mean_all_weighted(x.0, w.0)), mean);
        case.along_as(case.unhalved_dtype(), make!(af_var_weighted(x.0, w.0, dim)), variance::<0>);
        case.whole(get!(2, af_var_all_weighted(x.0, w.0)), variance::<0>);
        let both = make!(2, af_meanvar(x.0, w.0, AF_VARIANCE_SAMPLE, dim));
        case.along(both.map(|both| both.1), variance::<1>);
    }
}

#[test]
fn weights_are_real_floats_that_stretch_to_the_values() {
    let x = Af::new(&[1.0f32, 5.0, 2.0, 10.0], &[2, 2]);
    let means = |weights: Af| make!(af_mean_weighted(x.0, weights.0, 0)).map(|mean| mean.items());
    assert_eq!(means(Af::column(&[3.0, 1.0])), Ok(vec![2.0f32, 4.0]));
    assert_eq!(means(Af::new(&[0.0, 2.0], &[1, 2])), Ok(vec![0.0, 6.0]));
    assert_eq!(means(Af::column(&[1.0; 4])), Err(AF_ERR_ARG));
    assert_eq!(means(Af::column::<f32>(&[])), Err(AF_ERR_ARG));
    assert_eq!(means(Af::column(&[3, 1])), Err(AF_ERR_ARG));
    assert_eq!(get!(2, af_mean_all_weighted(x.0, Af::column(&[1.0; 4]).0)), Ok((4.5, 0.0)));
}

#[test]
fn moments_of_nothing_and_of_one_value() {
    let (none, one) = (Af::new::<i16>(&[], &[0, 3]), Af::column(&[7i16]));
    for got in [make!(af_mean(none.0, 0)), make!(af_var(none.0, true, 1))] {
        Host::of(&none).check(&got.unwrap(), "empty");
    }
    assert_eq!(get!(2, af_mean_all(none.0)), Ok((0.0, 0.0)));
    assert!(get!(2, af_var_all(none.0, false)).unwrap().0.is_nan());
    assert!(get!(2, af_corrcoef(none.0, none.0)).unwrap().0.is_nan());
    assert_eq!(make!(af_mean(one.0, 3)).unwrap().items::<f32>(), [7.0]);
    assert!(make!(af_var(one.0, true, 0)).unwrap().items::<f32>()[0].is_nan());
    assert_eq!(make!(af_mean(one.0, 1 << 32)).err(), Some(AF_ERR_ARG));
}

#[test]
fn covariance_and_correlation_survive_a_large_offset() {
    let x = typed(f32, &[1e6 + 1.0, 1e6 + 2.0, 1e6 + 6.0]);
    let y = typed(f32, &[-1e6 + 4.0, -1e6, -1e6 - 1.0]);
    let cov = |got: Result<Af, _>| got.unwrap().items::<f32>();
    assert_eq!(cov(make!(af_cov_v2(x.0, y.0, AF_VARIANCE_SAMPLE))), [-5.5]);
    assert_eq!(cov(make!(af_cov_v2(x.0, y.0, AF_VARIANCE_DEFAULT))), [-11.0 / 3.0]);
    assert_eq!(cov(make!(af_cov(x.0, y.0, true))), [-5.5]);
    assert_eq!(get!(2, af_corrcoef(x.0, y.0)), Ok(((-11.0f32 / 14.0).into(), 0.0)));
}

#[test]
fn each_column_of_a_covariance_has_its_own_mean() {
    let x = Af::new(&[0i64, 2, 4, 10], &[2, 2]);
    assert_eq!(make!(af_cov(x.0, x.0, false)).unwrap().items::<f64>(), [1.0, 9.0]);
    let (cube, flags) = (Af::new(&[0; 4], &[2, 1, 2]), Af::column(&[true, false]));
    assert_eq!(make!(af_cov(cube.0, cube.0, false)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_cov(flags.0, flags.0, false)).err(), Some(AF_ERR_TYPE));
    assert_eq!(get!(2, af_corrcoef(x.0, cube.0)), Err(AF_ERR_ARG));
}

#[test]
fn medians_agree_with_a_sort() {
    let median: Statistic = |line, _| {
        let mut sorted: Vec<f64> = line.iter().map(|z| z.re).collect();
        sorted.sort_by(f64::total_cmp);
        real(sorted[(line.len() - 1) / 2].midpoint(sorted[line.len() / 2]))
    };
    for case in Case::each(|_| 1.0) {
        let x = case.values.upload();
        if matches!(case.values.dtype, b8 | s64 | u64 | f16 | c32 | c64) {
            assert_eq!(make!(af_median(x.0, 0)).err(), Some(AF_ERR_TYPE));
        } else {
            case.along(make!(af_median(x.0, case.dim as dim_t)), median);
            case.whole(get!(2, af_median_all(x.0)), median);
        }
    }
}

#[test]
fn medians_at_the_edges() {
    let median = |x: Af| get!(2, af_median_all(x.0)).map(|parts| parts.0);
    assert_eq!(median(Af::column(&[i32::MAX, i32::MAX - 1])), Ok(f64::from(i32::MAX) - 0.5));
    assert_eq!(median(Af::column(&[f64::MAX; 2])), Ok(f64::MAX));
    assert!(median(Af::column(&[1.0, NAN, 2.0])).unwrap().is_nan());
    assert_eq!(median(typed(f32, &[])), Err(AF_ERR_ARG));
    assert_eq!(make!(af_median(Af::column(&[3u8, 1]).0, 1)).unwrap().items::<u8>(), [3, 1]);
}

#[test]
fn norms_follow_their_definitions() {
    let norms = [
        (AF_NORM_VECTOR_1, 0.0, 0.0, 24.0),
        (AF_NORM_VECTOR_2, 0.0, 0.0, 194f64.sqrt()),
        (AF_NORM_VECTOR_INF, 0.0, 0.0, 12.0),
        (AF_NORM_VECTOR_P, 3.0, 0.0, 1944f64.cbrt()),
        (AF_NORM_VECTOR_P, INF, 0.0, 12.0),
        (AF_NORM_MATRIX_1, 0.0, 0.0, 17.0),
        (AF_NORM_MATRIX_INF, 0.0, 0.0, 16.0),
        (AF_NORM_MATRIX_L_PQ, 2.0, 1.0, 18.0),
        (AF_NORM_MATRIX_L_PQ, 1.0, 3.0, 5256f64.cbrt()),
    ];
    for dtype in [f16, f32, f64, c32, c64] {
        let turn = if is_complex(dtype) { Complex64::I } else { real(1) };
        let values = vec![real(3), turn * -4.0, turn * 5.0, real(-12)];
        let x = Host { dtype, dims: [2, 2, 1, 1], values }.upload();
        for (kind, p, q, want) in norms {
            let got = get!(af_norm(x.0, kind, p, q)).unwrap();
            let tolerance = tolerance(if dtype == f16 { f32 } else { dtype });
            assert!(agree(real(got), real(want), tolerance), "norm {kind} of dtype {dtype}: {got}");
        }
    }
}

#[test]
fn norms_refuse_bad_arguments() {
    let norm = |x: Af, kind| get!(af_norm(x.0, kind, 1.0, 1.0));
    assert_eq!(norm(Af::new(&[1.0; 2], &[1, 1, 2]), AF_NORM_EUCLID), Err(AF_ERR_BATCH));
    assert_eq!(norm(Af::column(&[1]), AF_NORM_EUCLID), Err(AF_ERR_ARG));
    assert_eq!(norm(Af::column(&[1.0]), 8), Err(AF_ERR_NOT_SUPPORTED));
    assert_eq!(norm(typed(f32, &[]), AF_NORM_VECTOR_INF), Ok(0.0));
}
