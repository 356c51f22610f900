use std::ffi::c_int;

use af::*;
use arrayfuse::{Complex64, profile};

use crate::{
    alone::alone,
    lines::{DTYPES, Host, INF, NAN, extreme, is_complex, real, total_dtype, typed},
    support::{Af, make},
};

const OPS: [af_binary_op; 4] = [AF_BINARY_ADD, AF_BINARY_MUL, AF_BINARY_MIN, AF_BINARY_MAX];

/// The fold of `terms`, in `dtype`.
fn fold(op: af_binary_op, terms: &[Complex64], dtype: af_dtype) -> Complex64 {
    let bound = |infinity: f64| match is_complex(dtype) {
        true => real(infinity.max(0.0)),
        false => Host::of(&typed(dtype, &[infinity])).values[0],
    };
    match op {
        AF_BINARY_ADD => terms.iter().sum(),
        AF_BINARY_MUL => terms.iter().product(),
        AF_BINARY_MIN => extreme(terms, dtype, false, bound(INF)),
        _ => extreme(terms, dtype, true, bound(-INF)),
    }
}

/// Folds each element's run from its start.
fn scanned(host: &Host, keys: &Host, dim: usize, op: af_binary_op, inclusive: bool) -> Host {
    let (dtype, mut keys) = (total_dtype(host.dtype), keys.lines(dim).into_iter());
    host.map_lines(dim, dtype, |line| {
        let keys = keys.next().unwrap();
        let start =
            |i: usize| keys[..i].iter().rposition(|&key| key != keys[i]).map_or(0, |j| j + 1);
        (0..line.len())
            .map(|i| fold(op, &line[start(i)..i + usize::from(inclusive)], dtype))
            .collect()
    })
}

#[test]
fn scans_agree_with_a_loop_with_and_without_keys() {
    let key_dtypes = [s32, u32, s64, u64];
    for (i, dtype) in DTYPES.into_iter().filter(|&dtype| dtype != f16).enumerate() {
        let (dim, mut dims) = (i % 4, [2, 1, 2, 1]);
        dims[dim] = 5;
        let keys = Host { dtype: key_dtypes[i / 4], ..Host::drawn(b8, dims, 7) };
        let one_key = Host { values: vec![real(0); keys.values.len()], ..keys.clone() };
        for (j, op) in OPS.into_iter().enumerate() {
            let (host, inclusive) = (Host::drawn(dtype, dims, i as u64), (i + j) % 2 == 0);
            let host = if op >= AF_BINARY_MIN { host.with_nans() } else { host };
            let (x, case) = (host.upload(), format!("op {op} of dtype {dtype}"));
            let got = make!(af_scan(x.0, dim as c_int, op, inclusive)).unwrap();
            scanned(&host, &one_key, dim, op, inclusive).check(&got, &case);
            let got = make!(af_scan_by_key(keys.upload().0, x.0, dim as c_int, op, !inclusive));
            scanned(&host, &keys, dim, op, !inclusive).check(&got.unwrap(), &case);
        }
    }
}

#[test]
fn a_scan_by_key_is_right_at_every_length() {
    for len in (2..20).chain([255, 1000]) {
        let dims = [len, 1, 1, 1];
        let values = (0..len).map(|i| real(((i + len) as f64).sqrt().floor())).collect();
        let (keys, host) = (Host { dtype: s32, dims, values }, Host::drawn(s32, dims, 3));
        let got = make!(af_scan_by_key(keys.upload().0, host.upload().0, 0, AF_BINARY_ADD, true));
        scanned(&host, &keys, 0, AF_BINARY_ADD, true)
            .check(&got.unwrap(), &format!("length {len}"));
    }
}

#[test]
fn runs_reach_across_blocks_of_every_size() {
    let len = 4200;
    let key =
        |i: usize| real([1, 16, 17, 50, 4150].partition_point(|&start| start <= i % len) as f64);
    let keys = Host { dtype: s32, dims: [len, 2, 1, 1], values: (0..2 * len).map(key).collect() };
    let host = Host::drawn(f32, keys.dims, 2);
    let got = make!(af_scan_by_key(keys.upload().0, host.upload().0, 0, AF_BINARY_ADD, true));
    let mut total = real(0);
    let running = |(i, value)| {
        total = if i > 0 && key(i) == key(i - 1) { total + value } else { value };
        total
    };
    let values = host.values.iter().copied().enumerate().map(running).collect();
    Host { values, ..host }.check(&got.unwrap(), "long runs");

    let (keys, host) = (Host::drawn(b8, [2, 37, 2, 1], 1), Host::drawn(c32, [2, 37, 2, 1], 2));
    let keys = Host { dtype: u32, ..keys };
    let got = make!(af_scan_by_key(keys.upload().0, host.upload().0, 1, AF_BINARY_MIN, true));
    scanned(&host, &keys, 1, AF_BINARY_MIN, true).check(&got.unwrap(), "complex");
}

#[test]
fn functions_by_key_take_few_launches() {
    alone(&[], || {
        let keys = Af::column(&Vec::from_iter((0..1 << 13).map(|i| i / 100)));
        let values = Af::column(&[1; 1 << 13]);
        let launches = |work: &dyn Fn() -> Af, last: i32| {
            let (items, counts) = profile(|| Ok(work().items::<i32>())).unwrap();
            assert_eq!(items.last(), Some(&last));
            counts.launches
        };
        let counts = [
            launches(
                &|| make!(af_scan_by_key(keys.0, values.0, 0, AF_BINARY_ADD, true)).unwrap(),
                92,
            ),
            launches(&|| make!(2, af_sum_by_key(keys.0, values.0, 0)).unwrap().1, 92),
            launches(&|| make!(2, af_max_by_key(keys.0, values.0, 0)).unwrap().1, 1),
        ];
        // Each bound is that of a GPU. Halving the length in rounds would take several for each of 13.
        assert!(counts.iter().zip([9, 7, 14]).all(|(&count, most)| count <= most), "{counts:?}");
    });
}

#[test]
fn accum_adds_in_the_dtype_of_a_sum() {
    let x = Af::new(&[200u8, 100, 200, 1], &[2, 2]);
    assert_eq!(make!(af_accum(x.0, 1)).unwrap().items::<u32>(), [200, 100, 400, 101]);
    assert_eq!(make!(af_accum(x.0, 2)).unwrap().items::<u8>(), [200, 100, 200, 1]);
}

#[test]
fn scans_refuse_bad_arguments() {
    let (x, half) = (Af::column(&[1, 2]), typed(f16, &[1.0, 2.0]));
    assert_eq!(make!(af_accum(x.0, 4)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_accum(half.0, 0)).err(), Some(AF_ERR_TYPE));
    assert_eq!(make!(af_scan(x.0, 0, 4, true)).err(), Some(AF_ERR_ARG));
    let code = |keys: Af| make!(af_scan_by_key(keys.0, x.0, 0, AF_BINARY_ADD, true)).err();
    assert_eq!(code(Af::column(&[1, 2, 3])), Some(AF_ERR_ARG));
    assert_eq!(code(Af::column(&[1u8, 2])), Some(AF_ERR_TYPE));
}

#[test]
fn where_lists_the_flat_positions_of_all_but_zeros() {
    let positions = |x: Af| make!(af_where(x.0)).map(|found| (found.dims(), found.items::<u32>()));
    assert_eq!(positions(Af::new(&[0.0, NAN, -0.0, 0.5], &[2, 2])), Ok(([2, 1, 1, 1], vec![1, 3])));
    assert_eq!(positions(Af::column(&[0, 0])), Ok(([0, 1, 1, 1], vec![])));
    assert_eq!(positions(Af::new::<i8>(&[], &[2, 0])), Ok(([0, 1, 1, 1], vec![])));
    assert_eq!(positions(typed(f16, &[1.0])), Err(AF_ERR_TYPE));
}

#[test]
fn differences_agree_with_a_loop() {
    for (dim, dtype) in [s8, s64, f32, c64].into_iter().enumerate() {
        let host = Host::drawn(dtype, [4, 3, 3, 4], 11);
        let first = |line: &[Complex64]| line.windows(2).map(|w| w[1] - w[0]).collect::<Vec<_>>();
        let x = host.upload();
        host.map_lines(dim, dtype, first)
            .check(&make!(af_diff1(x.0, dim as c_int)).unwrap(), "first");
        host.map_lines(dim, dtype, |line| first(&first(line)))
            .check(&make!(af_diff2(x.0, dim as c_int)).unwrap(), "second");
    }
}

#[test]
fn differences_keep_the_dtype_and_vanish_on_a_short_dim() {
    let (bytes, flags) = (Af::column(&[3u8, 1]), Af::column(&[true, false, true, true, true]));
    assert_eq!(make!(af_diff1(bytes.0, 0)).unwrap().items::<u8>(), [254]);
    assert_eq!(make!(af_diff2(flags.0, 0)).unwrap().items::<bool>(), [true, true, false]);
    let none = make!(af_diff2(bytes.0, 0)).unwrap();
    assert_eq!((none.dtype(), none.dims()), (u8, [0, 1, 1, 1]));
    assert_eq!(make!(af_diff1(Af::new::<i32>(&[], &[0, 3]).0, 1)).unwrap().dims(), [0, 2, 1, 1]);
}
