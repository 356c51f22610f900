use af::*;

use crate::support::{Af, call, last_error, make};

fn counting(dims: &[dim_t]) -> Af {
    Af::new(&Vec::from_iter(0..dims.iter().product::<dim_t>() as i32), dims)
}

#[track_caller]
fn assert_holds(array: Result<Af, af_err>, dims: [dim_t; 4], items: &[i32]) {
    let array = array.unwrap_or_else(|_| panic!("{}", last_error()));
    assert_eq!((array.dims(), &array.items::<i32>()[..]), (dims, items));
}

#[test]
fn arrays_are_filled_by_rule() {
    let dims = [2, 3].as_ptr();
    assert_holds(make!(af_range(2, dims, 1, s32)), [2, 3, 1, 1], &[0, 0, 1, 1, 2, 2]);
    assert_holds(make!(af_range(2, dims, -1, s32)), [2, 3, 1, 1], &[0, 1, 0, 1, 0, 1]);
    assert_holds(make!(af_identity(2, dims, s32)), [2, 3, 1, 1], &[1, 0, 0, 1, 0, 0]);
    assert_holds(
        make!(af_iota(1, &2, 2, [2, 2].as_ptr(), s32)),
        [4, 2, 1, 1],
        &[0, 1, 0, 1, 0, 1, 0, 1],
    );
    assert_holds(make!(af_constant(2.9, 0, std::ptr::null(), s32)), [0, 1, 1, 1], &[]);
}

#[test]
fn negative_zero_and_overflowing_dims_are_refused() {
    for (dims, cause) in [([2, -1], "negative"), ([2, 0], "length of 0"), ([1 << 40; 2], "limit")] {
        assert_eq!(make!(af_constant(1.0, 2, dims.as_ptr(), f32)).unwrap_err(), AF_ERR_SIZE);
        assert!(last_error().contains(cause));
    }
    let most = u32::MAX;
    assert_eq!(make!(af_tile(counting(&[2]).0, most, most, most, most)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn elements_are_rearranged() {
    let x = counting(&[2, 3]);
    assert_holds(make!(af_reorder(x.0, 1, 2, 0, 3)), [3, 1, 2, 1], &[0, 2, 4, 1, 3, 5]);
    assert_holds(make!(af_shift(x.0, 1, -1, 0, 0)), [2, 3, 1, 1], &[3, 2, 5, 4, 1, 0]);
    assert_holds(make!(af_flip(x.0, 1)), [2, 3, 1, 1], &[4, 5, 2, 3, 0, 1]);
    let (nothing, transposed) = (counting(&[0]), make!(af_transpose(x.0, false)).unwrap());
    assert_holds(make!(af_moddims(transposed.0, 1, &6)), [6, 1, 1, 1], &[0, 2, 4, 1, 3, 5]);
    let row = counting(&[1, 3]);
    let joined = make!(af_join_many(0, 3, [nothing.0, x.0, row.0].as_ptr()));
    assert_holds(joined, [3, 3, 1, 1], &[0, 1, 0, 2, 3, 1, 4, 5, 2]);
    assert_eq!(make!(af_reorder(x.0, 0, 1, 2, 4)).unwrap_err(), AF_ERR_ARG);
}

#[test]
fn each_border_pads_in_its_own_way() {
    let x = Af::column(&[1, 2, 3]);
    for (border, padded) in [
        (AF_PAD_ZERO, [0, 0, 1, 2, 3, 0]),
        (AF_PAD_SYM, [2, 1, 1, 2, 3, 3]),
        (AF_PAD_CLAMP_TO_EDGE, [1, 1, 1, 2, 3, 3]),
        (AF_PAD_PERIODIC, [2, 3, 1, 2, 3, 1]),
    ] {
        assert_holds(make!(af_pad(x.0, 1, &2, 1, &1, border)), [6, 1, 1, 1], &padded);
    }
}

#[test]
fn diagonals_and_triangles_work_on_oblong_matrices() {
    let x = counting(&[2, 3]);
    assert_holds(make!(af_diag_extract(x.0, 1)), [2, 1, 1, 1], &[2, 5]);
    assert_holds(make!(af_diag_extract(x.0, -1)), [1, 1, 1, 1], &[1]);
    assert_holds(make!(af_diag_extract(x.0, i32::MIN)), [0, 1, 1, 1], &[]);
    assert_holds(make!(af_upper(x.0, true)), [2, 3, 1, 1], &[1, 0, 2, 1, 4, 5]);
    assert_holds(make!(af_lower(x.0, false)), [2, 3, 1, 1], &[0, 1, 0, 3, 0, 0]);
    let created = make!(af_diag_create(Af::column(&[7, 8]).0, -1));
    assert_holds(created, [3, 3, 1, 1], &[0, 7, 0, 0, 0, 8, 0, 0, 0]);
}

#[test]
fn wide_scalars_keep_every_bit() {
    let (keep, signed, unsigned) =
        (Af::column(&[true, false]), Af::column(&[1i64, 2]), Af::column(&[1u64, 2]));
    let (low, high) = (i64::MIN + 1, u64::MAX - 1);
    assert_eq!(
        make!(af_select_scalar_l_long(keep.0, low, signed.0)).unwrap().items::<i64>(),
        [low, 2]
    );
    assert_eq!(
        make!(af_select_scalar_r_long(keep.0, signed.0, low)).unwrap().items::<i64>(),
        [1, low]
    );
    assert_eq!(
        make!(af_select_scalar_l_ulong(keep.0, high, unsigned.0)).unwrap().items::<u64>(),
        [high, 2]
    );
    assert_eq!(
        make!(af_select_scalar_r_ulong(keep.0, unsigned.0, high)).unwrap().items::<u64>(),
        [1, high]
    );

    let retained = make!(af_retain_array(signed.0)).unwrap();
    call!(af_replace_scalar_long(signed.0, keep.0, low)).unwrap();
    call!(af_replace_scalar_ulong(unsigned.0, keep.0, high)).unwrap();
    assert_eq!((signed.items::<i64>(), unsigned.items::<u64>()), (vec![1, low], vec![1, high]));
    assert_eq!(retained.items::<i64>(), [1, 2]);
}

#[test]
fn a_double_in_the_range_of_an_int_wraps_to_fit_an_integer_dtype() {
    let filled = |value, dtype| make!(af_constant(value, 1, &1, dtype)).unwrap();
    assert_eq!([-1.0, 300.7].map(|value| filled(value, u8).items::<u8>()[0]), [255, 44]);
    assert_eq!([-1.0, 3e9].map(|value| filled(value, u32).items::<u32>()[0]), [!0, 3_000_000_000]);
    assert_eq!(filled(f64::INFINITY, s32).items::<i32>(), [i32::MAX]);
    assert_eq!(filled(0.5, b8).items::<bool>(), [true]);
    let (found, places) = (Af::column(&[true, false]), Af::column(&[7u32, 8]));
    assert_eq!(make!(af_select_scalar_r(found.0, places.0, -1.0)).unwrap().items::<u32>(), [7, !0]);
}
