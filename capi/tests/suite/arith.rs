use af::*;
use arrayfuse::{Complex32, profile};

use crate::support::{Af, call, last_error, make};

#[test]
fn promotion_takes_the_later_dtype() {
    let order = [b8, s8, u8, s16, u16, s32, u32, s64, u64, f16, f32, f64, c32, c64];
    let one = |dtype| make!(af_constant(1.0, 1, &1, dtype)).unwrap();
    for (i, &a) in order.iter().enumerate() {
        for (j, &b) in order.iter().enumerate() {
            let is_exception = [a, b] == [c32, f64] || [a, b] == [f64, c32];
            let expected = if is_exception { c64 } else { order[i.max(j)] };
            assert_eq!(make!(af_mul(one(a).0, one(b).0, false)).unwrap().dtype(), expected);
        }
    }
    let (minus_one, one) = (Af::column(&[-1i32]), Af::column(&[1u32]));
    assert_eq!(make!(af_lt(minus_one.0, one.0, false)).unwrap().items::<bool>(), [false]);
}

#[test]
fn only_arithmetic_stretches_outside_a_batch() {
    let (column, row) = (Af::column(&[1, 2]), Af::new(&[1.0f32, 2.0, 3.0], &[1, 3]));
    let sum = make!(af_add(column.0, row.0, false)).unwrap();
    assert_eq!(
        (sum.dims(), sum.items::<f32>()),
        ([2, 3, 1, 1], vec![2.0, 3.0, 3.0, 4.0, 4.0, 5.0])
    );
    assert_eq!(make!(af_lt(column.0, row.0, false)).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(
        last_error(),
        "af_lt: the dims [2 1 1 1] and [1 3 1 1] differ, and `batch` is false"
    );
    let less = make!(af_lt(column.0, row.0, true)).unwrap();
    assert_eq!(less.items::<bool>(), [false, false, true, false, true, true]);
    let nothing = Af::column::<i32>(&[]);
    assert_eq!(make!(af_add(nothing.0, Af::column(&[1]).0, true)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn a_zero_divisor_gives_zero() {
    let (x, y) = (Af::column(&[7, -7, i32::MIN]), Af::column(&[0, 2, -1]));
    assert_eq!(make!(af_div(x.0, y.0, false)).unwrap().items::<i32>(), [0, -3, i32::MIN]);
    assert_eq!(make!(af_mod(x.0, y.0, false)).unwrap().items::<i32>(), [0, -1, 0]);
    assert_eq!(make!(af_rem(x.0, y.0, false)).unwrap().items::<i32>(), [0, -1, 0]);
}

#[test]
fn the_float_remainder_is_ieee_s() {
    let values = [0.0, 0.5, 1.0, 2.0, 3.0, -5.0, 7.0, -0.1, 1e-320, 1e300, f64::MAX, f64::INFINITY];
    let (x, y) = (Af::column(&values), Af::new(&values, &[1, values.len() as dim_t]));
    let got = make!(af_rem(x.0, y.0, true)).unwrap().items::<f64>();
    let expected = values.iter().flat_map(|&y| values.map(|x| libm::remainder(x, y)));
    for (got, expected) in got.into_iter().zip(expected) {
        assert!(got == expected || (got.is_nan() && expected.is_nan()), "{got} is not {expected}");
    }
}

#[test]
fn rounding_and_signs_are_arrayfire_s() {
    let x = Af::column(&[0.5f32, -2.5, 0.499_999_97, -0.0, 8_388_609.0, f32::NEG_INFINITY]);
    let rounded = [1.0, -3.0, 0.0, 0.0, 8_388_609.0, f32::NEG_INFINITY];
    assert_eq!(make!(af_round(x.0)).unwrap().items::<f32>(), rounded);
    assert_eq!(make!(af_sign(x.0)).unwrap().items::<f32>(), [0.0, 1.0, 0.0, 1.0, 0.0, 1.0]);
    assert_eq!(make!(af_abs(Af::column(&[-3i64]).0)).unwrap().items::<f32>(), [3.0]);
}

#[test]
fn extremes_keep_a_nan_on_the_left_and_order_complex_numbers_by_magnitude() {
    let (a, b) = (Af::column(&[f32::NAN, 1.0]), Af::column(&[1.0, f32::NAN]));
    let least = make!(af_minof(a.0, b.0, false)).unwrap().items::<f32>();
    assert!(least[0].is_nan() && least[1] == 1.0);
    let (z, w) = (Complex32::new(-3.0, 0.0), Complex32::new(1.0, 1.0));
    let most = make!(af_maxof(Af::column(&[z]).0, Af::column(&[w]).0, false)).unwrap();
    assert_eq!(most.items::<Complex32>(), [z]);
}

#[test]
fn upstream_defects_are_not_copied() {
    let yes = Af::column(&[true]);
    let twice = make!(af_add(yes.0, yes.0, false)).unwrap();
    assert_eq!(make!(af_cast(twice.0, u8)).unwrap().items::<u8>(), [1]);
    assert_eq!(make!(af_cast(Af::column(&[256u32]).0, b8)).unwrap().items::<bool>(), [true]);

    let (degrees, x) = (Af::column(&[2, 3, 3]), Af::column(&[9, 1000, 999]));
    assert_eq!(make!(af_root(degrees.0, x.0, false)).unwrap().items::<i32>(), [3, 10, 9]);
    let (two, z) = (Af::column(&[2.0f32]), Af::column(&[Complex32::new(0.0, 8.0)]));
    let root = make!(af_root(two.0, z.0, false)).unwrap().items::<Complex32>()[0];
    assert!((root - Complex32::new(2.0, 2.0)).norm() < 1e-5);

    let power = make!(af_pow(Af::column(&[3i64]).0, Af::column(&[39i64]).0, false)).unwrap();
    assert_eq!(power.items::<i64>(), [3i64.pow(39)]);
    let angle = make!(af_arg(Af::column(&[-1.0f64]).0)).unwrap();
    assert_eq!(angle.items::<f64>(), [std::f64::consts::PI]);
}

/// Python passes a scalar as a full-size `s64` constant, and Rust as a tiled one.
#[test]
fn a_chain_with_scalars_is_one_launch_that_allocates_only_its_result() {
    const LEN: usize = 1024;
    let x = Af::column(&[1.5f32; LEN]);
    let (result, counts) = profile(|| {
        let two = make!(af_constant_long(2, 1, &(LEN as dim_t))).unwrap();
        let half = make!(af_constant(0.5, 1, &1, f64)).unwrap();
        let halves = make!(af_tile(half.0, LEN as _, 1, 1, 1)).unwrap();
        let halves = make!(af_cast(halves.0, f32)).unwrap();
        let mut y = make!(af_retain_array(x.0)).unwrap();
        for _ in 0..3 {
            y = make!(af_mul(y.0, two.0, false)).unwrap();
            y = make!(af_sub(y.0, halves.0, false)).unwrap();
            y = make!(af_maxof(y.0, x.0, false)).unwrap();
        }
        call!(af_eval(y.0)).unwrap();
        Ok(y)
    })
    .unwrap();
    assert_eq!((counts.launches, counts.allocated_bytes), (1, 4 * LEN));
    assert_eq!(result.items::<f32>(), [8.5; LEN]);
}
