use std::ffi::c_uint;

use af::*;
use arrayfuse::Complex64;

use crate::{
    lines::{DTYPES, Host, INF, NAN, is_complex, real, typed},
    support::{Af, make},
};

/// The positions of a stable sort, with NaN last.
fn ranking(line: &[Complex64], ascending: bool) -> Vec<usize> {
    let key = |i: usize| (line[i].is_nan(), line[i].re as i64 * if ascending { 1 } else { -1 });
    let mut order: Vec<usize> = (0..line.len()).collect();
    order.sort_by_key(|&i| key(i));
    order
}

/// The first `count` of `values` along `dim` in the order of `keys`, and their indices.
fn reordered(keys: &Host, values: &Host, dim: usize, ascending: bool, count: usize) -> [Host; 2] {
    let order = |keys: &[Complex64]| ranking(keys, ascending).into_iter().take(count);
    let mut key_lines = keys.lines(dim).into_iter();
    let pick = |line: &[Complex64]| order(&key_lines.next().unwrap()).map(|i| line[i]).collect();
    [
        values.map_lines(dim, values.dtype, pick),
        keys.map_lines(dim, u32, |line| order(line).map(|i| real(i as f64)).collect()),
    ]
}

#[test]
fn sorts_are_stable_in_both_directions() {
    let sortable = DTYPES.into_iter().filter(|&dtype| dtype != f16 && !is_complex(dtype));
    for (i, dtype) in sortable.enumerate() {
        let (dim, mut dims) = (i % 4, [2, 1, 2, 1]);
        dims[dim] = 7;
        let (keys, values) = (Host::drawn(dtype, dims, 2).with_nans(), Host::drawn(c32, dims, 4));
        for ascending in [true, false] {
            let (x, case) = (keys.upload(), format!("dtype {dtype}, ascending {ascending}"));
            let [sorted, indices] = reordered(&keys, &keys, dim, ascending, 7);
            sorted.check(&make!(af_sort(x.0, dim as c_uint, ascending)).unwrap(), &case);

            let got = make!(2, af_sort_index(x.0, dim as c_uint, ascending)).unwrap();
            sorted.check(&got.0, &case);
            indices.check(&got.1, &case);

            let got = make!(2, af_sort_by_key(x.0, values.upload().0, dim as c_uint, ascending));
            let (got_keys, got_values) = got.unwrap();
            sorted.check(&got_keys, &case);
            reordered(&keys, &values, dim, ascending, 7)[0].check(&got_values, &case);
        }
    }
}

#[test]
fn a_falling_sort_takes_the_whole_range_of_integers() {
    let x = Af::column(&[0, i64::MIN, i64::MAX, -1]);
    assert_eq!(make!(af_sort(x.0, 0, false)).unwrap().items::<i64>(), [i64::MAX, 0, -1, i64::MIN]);
}

#[test]
fn sorts_refuse_bad_arguments_and_pass_empty_arrays() {
    let (x, complex, none) = (Af::column(&[2, 1]), typed(c32, &[2.0, 1.0]), typed(c32, &[]));
    assert_eq!(make!(af_sort(complex.0, 0, true)).err(), Some(AF_ERR_TYPE));
    assert_eq!(make!(af_sort(x.0, 4, true)).err(), Some(AF_ERR_NOT_SUPPORTED));
    assert_eq!(make!(2, af_sort_index(x.0, c_uint::MAX, true)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(2, af_sort_by_key(complex.0, x.0, 0, true)).err(), Some(AF_ERR_DIFF_TYPE));
    assert_eq!(make!(2, af_sort_by_key(x.0, none.0, 0, true)).err(), Some(AF_ERR_SIZE));
    let (values, indices) = make!(2, af_sort_index(none.0, 0, true)).unwrap();
    assert_eq!((values.dims(), indices.dims()), ([0, 1, 1, 1], [0, 1, 1, 1]));
}

#[test]
fn topk_is_the_start_of_a_stable_sort() {
    let orders =
        [AF_TOPK_DEFAULT, AF_TOPK_MIN, AF_TOPK_MAX, AF_TOPK_STABLE_MIN, AF_TOPK_STABLE_MAX];
    for (order, dtype) in orders.into_iter().zip([f16, f32, f64, s32, u32]) {
        let host = Host::drawn(dtype, [9, 2, 1, 2], 6).with_nans();
        let (values, indices) = make!(2, af_topk(host.upload().0, 4, -1, order)).unwrap();
        let want = reordered(&host, &host, 0, order & AF_TOPK_MIN != 0, 4);
        want[0].check(&values, &format!("order {order}"));
        want[1].check(&indices, &format!("order {order}"));
    }
}

#[test]
fn topk_of_long_columns_has_nan_after_the_infinities() {
    for (order, sign) in [(AF_TOPK_MAX, 1.0), (AF_TOPK_MIN, -1.0)] {
        let mut items = [NAN; 600];
        for (i, value) in [(7, -INF), (9, 1.0), (200, INF), (250, -INF), (299, 1.0), (400, 2.0)] {
            items[i] = sign * value;
        }
        let (_, indices) = make!(2, af_topk(Af::new(&items, &[300, 2]).0, 6, 0, order)).unwrap();
        assert_eq!(indices.items::<u32>(), [200, 9, 299, 7, 250, 0, 100, 0, 1, 2, 3, 4]);

        let host = Host::drawn(u32, [300, 1, 1, 1], 8);
        let (values, indices) = make!(2, af_topk(host.upload().0, 90, 0, order)).unwrap();
        let want = reordered(&host, &host, 0, order == AF_TOPK_MIN, 90);
        want[0].check(&values, "integers");
        want[1].check(&indices, "integers");
    }
}

#[test]
fn topk_refuses_bad_arguments() {
    let x = Af::new(&[0; 600], &[300, 2]);
    let code = |x: &Af, k, dim, order| make!(2, af_topk(x.0, k, dim, order)).err();
    for (k, dim, order) in [(0, 0, 0), (-1, 0, 0), (257, 0, 0), (3, 1, 0), (1, 4, 0), (1, 0, 3)] {
        assert_eq!(code(&x, k, dim, order), Some(AF_ERR_ARG), "{k} {dim} {order}");
    }
    assert_eq!(code(&x, 2, 1, 0), Some(AF_ERR_NOT_SUPPORTED));
    assert_eq!(code(&Af::column(&[1u8, 2]), 1, 0, 0), Some(AF_ERR_TYPE));
    assert_eq!(code(&typed(f32, &[]), 1, 0, 0), Some(AF_ERR_ARG));
}

#[test]
fn sets_are_sorted_columns() {
    let (a, b) = (Af::new(&[5i16, -1, 5, 3, -1], &[1, 5]), Af::column(&[3i16, 8, 5, 8]));
    let column = |set: Result<Af, _>| {
        let set = set.unwrap();
        assert_eq!(set.dims()[1..], [1, 1, 1]);
        set.items::<i16>()
    };
    assert_eq!(column(make!(af_set_unique(a.0, false))), [-1, 3, 5]);
    assert_eq!(column(make!(af_set_union(a.0, b.0, false))), [-1, 3, 5, 8]);
    assert_eq!(column(make!(af_set_intersect(a.0, b.0, false))), [3, 5]);

    let (odd, one) = (Af::column(&[1i16, 3, 5]), Af::column(&[3i16]));
    assert_eq!(column(make!(af_set_unique(Af::column(&[1i16, 1, 2]).0, true))), [1, 2]);
    assert_eq!(column(make!(af_set_intersect(odd.0, one.0, true))), [3]);
    assert_eq!(column(make!(af_set_intersect(odd.0, Af::column(&[4i16]).0, true))), []);
    let nans = typed(f32, &[NAN, 1.0, NAN]);
    assert_eq!(make!(af_set_intersect(nans.0, nans.0, false)).unwrap().items::<f32>(), [1.0]);
}

#[test]
fn sets_must_be_vectors_of_one_dtype_unless_one_is_empty() {
    let (x, matrix, none) = (Af::column(&[2, 1, 2]), Af::new(&[0; 4], &[2, 2]), typed(f32, &[]));
    assert_eq!(make!(af_set_unique(matrix.0, false)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_set_unique(typed(c32, &[1.0, 2.0]).0, false)).err(), Some(AF_ERR_TYPE));
    assert_eq!(make!(af_set_union(x.0, typed(u32, &[1.0]).0, false)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_set_union(none.0, x.0, false)).unwrap().items::<i32>(), [2, 1, 2]);
    assert_eq!(make!(af_set_intersect(x.0, none.0, false)).unwrap().items::<f32>(), []);
}
