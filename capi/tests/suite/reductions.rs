use std::{ffi::c_int, ptr};

use af::*;
use arrayfuse::{Complex32, Complex64};

use crate::{
    lines::{DTYPES, Host, INF, NAN, agree, extreme, is_complex, real, total_dtype, typed},
    support::{Af, call, get, last_error, make},
};

const DIMS: [usize; 4] = [3, 2, 2, 2];

type Outcome<T> = Result<T, af_err>;

/// One fold's four functions, with its dtype rule and a plain reference.
struct Reduction {
    name: &'static str,
    along: fn(&Af, c_int) -> Outcome<Af>,
    all: fn(&Af) -> Outcome<(f64, f64)>,
    all_array: fn(&Af) -> Outcome<Af>,
    by_key: fn(&Af, &Af, c_int) -> Outcome<(Af, Af)>,
    dtype: fn(af_dtype) -> af_dtype,
    fold: fn(&[Complex64], af_dtype) -> Complex64,
}

macro_rules! reductions {
    ($($along:ident $all:ident $all_array:ident $by_key:ident $($nan:literal)?: $dtype:expr, $fold:expr;)*) => {
        [$(Reduction {
            name: stringify!($along),
            along: |x, dim| make!($along(x.0, dim $(, $nan)?)),
            all: |x| get!(2, $all(x.0 $(, $nan)?)),
            all_array: |x| make!($all_array(x.0 $(, $nan)?)),
            by_key: |keys, x, dim| make!(2, $by_key(keys.0, x.0, dim $(, $nan)?)),
            dtype: $dtype,
            fold: $fold,
        }),*]
    };
}

const REDUCTIONS: [Reduction; 9] = reductions! {
    af_sum af_sum_all af_sum_all_array af_sum_by_key: total_dtype, |line, _| line.iter().sum();
    af_sum_nan af_sum_nan_all af_sum_nan_all_array af_sum_by_key_nan 2.0:
        total_dtype, |line, _| line.iter().map(nan_as_two).sum();
    af_product af_product_all af_product_all_array af_product_by_key:
        product_dtype, |line, _| line.iter().product();
    af_product_nan af_product_nan_all af_product_nan_all_array af_product_by_key_nan 2.0:
        product_dtype, |line, _| line.iter().map(nan_as_two).product();
    af_min af_min_all af_min_all_array af_min_by_key: |dtype| dtype, least;
    af_max af_max_all af_max_all_array af_max_by_key: |dtype| dtype, greatest;
    af_all_true af_all_true_all af_all_true_all_array af_all_true_by_key:
        |_| b8, |line, _| real(count(line) == line.len());
    af_any_true af_any_true_all af_any_true_all_array af_any_true_by_key:
        |_| b8, |line, _| real(count(line) > 0);
    af_count af_count_all af_count_all_array af_count_by_key: |_| u32, |line, _| real(count(line) as f64);
};

fn product_dtype(dtype: af_dtype) -> af_dtype {
    if dtype == b8 { b8 } else { total_dtype(dtype) }
}

fn nan_as_two(z: &Complex64) -> Complex64 {
    if z.is_nan() { real(2) } else { *z }
}

fn count(line: &[Complex64]) -> usize {
    line.iter().filter(|&&z| z != real(0)).count()
}

fn least(line: &[Complex64], dtype: af_dtype) -> Complex64 {
    extreme(line, dtype, false, real(INF))
}

fn greatest(line: &[Complex64], dtype: af_dtype) -> Complex64 {
    extreme(line, dtype, true, real(if is_complex(dtype) { 0.0 } else { -INF }))
}

/// Every dtype, each with a dim, and NaN in those that have it.
fn samples() -> impl Iterator<Item = (Host, usize)> {
    let sample = |(i, dtype)| (Host::drawn(dtype, DIMS, i as u64).with_nans(), i % 4);
    let without_nan = (Host::drawn(c32, DIMS, 99), 0);
    DTYPES.into_iter().enumerate().map(sample).chain([without_nan])
}

#[test]
fn every_fold_agrees_with_a_loop_along_a_dim_and_over_everything() {
    for (host, dim) in samples() {
        let x = host.upload();
        for reduction in REDUCTIONS {
            let case = format!("{} of dtype {} along {dim}", reduction.name, host.dtype);
            let dtype = (reduction.dtype)(host.dtype);
            let fold = |line: &[Complex64]| vec![(reduction.fold)(line, host.dtype)];
            let along = (reduction.along)(&x, dim as c_int).unwrap();
            host.map_lines(dim, dtype, fold).check(&along, &case);

            let whole = host.flat().map_lines(0, dtype, fold);
            whole.check(&(reduction.all_array)(&x).unwrap(), &case);
            let (re, im) = (reduction.all)(&x).unwrap();
            assert!(agree(Complex64::new(re, im), whole.values[0], 0.0), "{case}: {re} {im}");
        }
    }
}

#[test]
fn every_fold_agrees_with_a_loop_by_key() {
    let keys = [4, 4, 4, -1, 4, 4, 7];
    let runs = [0..3, 3..4, 4..6, 6..7];
    for (dim, dtype) in [b8, s16, f16, c32].into_iter().enumerate() {
        let mut dims = [2, 1, 2, 1];
        dims[dim] = keys.len();
        let host = Host::drawn(dtype, dims, 5).with_nans();
        for reduction in REDUCTIONS {
            let (run_keys, got) =
                (reduction.by_key)(&Af::column(&keys), &host.upload(), dim as c_int).unwrap();
            assert_eq!((run_keys.dims(), run_keys.items()), ([4, 1, 1, 1], vec![4, -1, 4, 7]));
            let fold_runs = |line: &[Complex64]| {
                runs.iter().map(|run| (reduction.fold)(&line[run.clone()], dtype)).collect()
            };
            host.map_lines(dim, (reduction.dtype)(dtype), fold_runs)
                .check(&got, &format!("{} by key of dtype {dtype}", reduction.name));
        }
    }
}

#[test]
fn one_run_does_not_disturb_another() {
    let keys = Af::column(&[0u32, 0, 1, 1, 2, 2, 3, 3]);
    let values = Af::column(&[1e30f32, 1e30, 1.0, 2.0, f32::INFINITY, 1.0, 0.25, 0.5]);
    let (_, sums) = make!(2, af_sum_by_key(keys.0, values.0, 0)).unwrap();
    assert_eq!(sums.items::<f32>(), [2e30, 3.0, f32::INFINITY, 0.75]);
}

#[test]
fn keys_must_be_a_column_of_32_bit_integers_that_fits() {
    let values = Af::new(&[1.0f32; 6], &[3, 2]);
    let code = |keys: Af, dim| make!(2, af_sum_by_key(keys.0, values.0, dim)).err();
    assert_eq!(code(Af::column(&[1, 1]), 1), None);
    assert_eq!(code(Af::column(&[1, 1]), 0), Some(AF_ERR_ARG));
    assert_eq!(code(Af::column(&[1]), 2), Some(AF_ERR_ARG));
    assert_eq!(code(Af::new(&[1, 1], &[1, 2]), 1), Some(AF_ERR_ARG));
    assert_eq!(code(Af::column(&[1i64, 1]), 1), Some(AF_ERR_TYPE));
    assert!(last_error().contains("keys: s64"));

    let (keys, none) = (Af::column(&[1, 1, 2]), Af::new::<i32>(&[], &[3, 0]));
    assert_eq!(make!(2, af_max_by_key(keys.0, none.0, 0)).unwrap().1.dims(), [2, 0, 1, 1]);
}

#[test]
fn a_dim_past_the_last_gives_the_input_back() {
    let (column, none) =
        (Host::drawn(f16, [3, 1, 1, 1], 1).with_nans(), Af::new::<i8>(&[], &[0, 3]));
    for reduction in REDUCTIONS {
        column.check(&(reduction.along)(&column.upload(), 1).unwrap(), reduction.name);
        Host::of(&none).check(&(reduction.along)(&none, 0).unwrap(), reduction.name);
        for dim in [-1, 4] {
            assert_eq!((reduction.along)(&none, dim).err(), Some(AF_ERR_ARG));
        }
    }
}

#[test]
fn a_fold_of_nothing_is_its_identity_unless_it_chooses() {
    let none = Af::column::<f32>(&[]);
    let results = REDUCTIONS.map(|reduction| (reduction.all)(&none).map(|parts| parts.0));
    let refused = Err(AF_ERR_ARG);
    let (zero, one) = (Ok(0.0), Ok(1.0));
    assert_eq!(results, [zero, zero, one, one, refused, refused, one, zero, zero]);
    assert_eq!(make!(2, af_imin(none.0, 0)).err(), Some(AF_ERR_ARG));
}

#[test]
fn integer_sums_wrap_in_their_own_dtype() {
    let x = Af::column(&[i32::MAX, 1]);
    assert_eq!(get!(2, af_sum_all(x.0)), Ok((i32::MIN.into(), 0.0)));
}

#[test]
fn the_imaginary_part_may_be_declined() {
    let (x, mut sum) = (Af::column(&[1.5f32, 2.0]), 0.0);
    call!(af_sum_all(&mut sum, ptr::null_mut(), x.0)).unwrap();
    assert_eq!(sum, 3.5);
    assert_eq!(call!(af_sum_all(ptr::null_mut(), &mut sum, x.0)), Err(AF_ERR_ARG));
}

#[test]
fn a_lazy_expression_is_reduced_in_one_launch() {
    let x = Af::column(&[1.0f32, 4.0, 2.0, 8.0]);
    for (reduction, want) in [(0, 7.0), (1, 7.0), (4, -2.0), (5, 6.0)] {
        let lazy = make!(af_diff1(x.0, 0)).unwrap();
        let (got, profile) = arrayfuse::profile(|| Ok((REDUCTIONS[reduction].all)(&lazy))).unwrap();
        assert_eq!((got, profile.launches), (Ok((want, 0.0)), 1), "{}", REDUCTIONS[reduction].name);
    }
}

#[test]
fn imin_gives_the_last_of_equal_values_and_imax_the_first() {
    for (host, dim) in samples() {
        let (x, dtype) = (host.upload(), host.dtype);
        let ties_with = |best: Complex64| {
            move |z: &Complex64| {
                if is_complex(dtype) { z.norm() == best.norm() } else { *z == best }
            }
        };
        let last_least = |line: &[Complex64]| line.iter().rposition(ties_with(least(line, dtype)));
        let first_greatest = |line: &[Complex64]| {
            // A complex NaN stands for 0, which can tie.
            let numbers = line.iter().map(|&z| greatest(&[z], dtype));
            numbers.collect::<Vec<_>>().iter().position(ties_with(greatest(line, dtype)))
        };
        let check = |(values, indices): (Af, Af), find: &dyn Fn(&[Complex64]) -> _, none: f64| {
            let (index, case) =
                (|line: &_| Option::unwrap_or(find(line), 0), format!("dtype {dtype}"));
            host.map_lines(dim, u32, |line| vec![real(index(line) as f64)]).check(&indices, &case);
            let value =
                |line: &[Complex64]| extreme(&[line[index(line)]], dtype, false, real(none));
            host.map_lines(dim, dtype, |line| vec![value(line)]).check(&values, &case);
        };
        check(make!(2, af_imin(x.0, dim as c_int)).unwrap(), &last_least, INF);
        check(
            make!(2, af_imax(x.0, dim as c_int)).unwrap(),
            &first_greatest,
            greatest(&[], dtype).re,
        );
    }
}

#[test]
fn nan_is_never_the_extreme() {
    let x = Af::new(&[NAN, NAN, NAN, INF, INF, NAN, NAN, -INF, NAN], &[3, 3]);
    let (values, indices) = make!(2, af_imin(x.0, 0)).unwrap();
    assert_eq!((values.items(), indices.items()), (vec![INF, INF, -INF], vec![0u32, 1, 1]));
    let (values, indices) = make!(2, af_imax(x.0, 0)).unwrap();
    assert_eq!((values.items(), indices.items()), (vec![-INF, INF, -INF], vec![0u32, 0, 0]));
}

#[test]
fn extremes_of_64_bit_integers_are_exact() {
    let x = Af::column(&[u64::MAX - 1, u64::MAX, u64::MAX - 2, u64::MAX - 1]);
    let (value, index) = make!(2, af_imax(x.0, 0)).unwrap();
    assert_eq!((value.items(), index.items()), (vec![u64::MAX], vec![1u32]));
    assert_eq!(make!(2, af_imin(x.0, 0)).unwrap().1.items::<u32>(), [2]);
}

#[test]
fn an_extreme_of_everything_has_a_flat_index() {
    let parts = [(0.0, 1.0), (3.0, 4.0), (-5.0, 0.0), (-1.0, 0.0)];
    let x = Af::new(&parts.map(|(re, im)| Complex32::new(re, im)), &[2, 1, 2]);
    let (mut re, mut im, mut index) = (0.0, 0.0, 0);
    call!(af_imin_all(&mut re, &mut im, &mut index, x.0)).unwrap();
    assert_eq!((re, im, index), (-1.0, 0.0, 3));
    call!(af_imax_all(&mut re, &mut im, &mut index, x.0)).unwrap();
    assert_eq!((re, im, index), (3.0, 4.0, 1));
    assert_eq!(make!(2, af_imax(x.0, 3)).unwrap().1.items::<u32>(), [0; 4]);
}

#[test]
fn a_ragged_maximum_stops_at_each_length() {
    let lengths = Af::new(&[2u32, 0, 9], &[1, 3]);
    for dtype in [s8, u64, f16, c64] {
        let values = [1, 2, 9, 0, 5, 6, 3, 7, 7].map(real).to_vec();
        let x = Host { dtype, dims: [3, 3, 1, 1], values }.upload();
        let (values, indices) = make!(2, af_max_ragged(x.0, lengths.0, 0)).unwrap();
        Host { dtype, dims: [1, 3, 1, 1], values: [2, 0, 7].map(real).to_vec() }.check(&values, "");
        assert_eq!(indices.items::<u32>(), [1, 0, 1]);
        assert_eq!(make!(2, af_max_ragged(x.0, lengths.0, 1)).err(), Some(AF_ERR_ARG));
    }
    let (flags, two) = (Af::column(&[false, false, true]), typed(u32, &[2.0]));
    assert_eq!(make!(2, af_max_ragged(flags.0, two.0, 0)).unwrap().0.items::<bool>(), [false]);
    assert_eq!(make!(2, af_max_ragged(flags.0, typed(s32, &[2.0]).0, 0)).err(), Some(AF_ERR_TYPE));
}
