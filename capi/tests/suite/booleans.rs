//! C's `bool`s and `b8` elements are bytes, and any byte but 0 is true.

use std::{
    ffi::{CString, c_uint},
    mem::{self, offset_of},
    ptr,
};

use af::*;

use crate::{
    memory::{allocated, peek, poke},
    support::{Af, call, get, make},
    util::owned,
};

const BYTES: [u8; 4] = [0, 1, 5, 74];

fn flags(bytes: &[u8], dims: &[dim_t]) -> Af {
    make!(af_create_array(bytes.as_ptr().cast(), dims.len() as _, dims.as_ptr(), b8)).unwrap()
}

#[track_caller]
fn assert_bytes(got: Result<Af, af_err>, expected: &[u8]) {
    let got = got.unwrap();
    assert_eq!((got.dtype(), &got.bytes()[..]), (b8, expected));
}

#[test]
fn the_flags_of_an_indexer_may_be_any_bytes() {
    let x = Af::new(&[1, 2, 3, 4], &[2, 2]);
    for (is_seq, is_batch) in [(1, 2), (2, 0), (254, 255), (1, 3)] {
        let span = af_index_t { idx: af_index_idx { seq: af_span }, isSeq: true, isBatch: false };
        let mut room = [mem::MaybeUninit::new(span); 2];
        for indexer in &mut room {
            let bytes = indexer.as_mut_ptr().cast::<u8>();
            // SAFETY: both offsets are inside the struct, which Rust never reads as one.
            unsafe {
                bytes.add(offset_of!(af_index_t, isSeq)).write(is_seq);
                bytes.add(offset_of!(af_index_t, isBatch)).write(is_batch);
            }
        }
        let (indexers, mut out) = (room.as_ptr().cast(), ptr::null_mut());
        assert_eq!(make!(af_index_gen(x.0, 2, indexers)).unwrap().dims(), [2, 2, 1, 1]);
        call!(af_assign_gen(&mut out, Af::new(&[0; 4], &[2, 2]).0, 2, indexers, x.0)).unwrap();
        assert_eq!(Af(out).items::<i32>(), [1, 2, 3, 4]);
    }
}

#[test]
fn a_bool_argument_may_be_any_byte() {
    type Sort<Flag> = unsafe extern "C" fn(*mut af_array, af_array, c_uint, Flag) -> af_err;
    type Set<Flag> = unsafe extern "C" fn(Flag) -> af_err;
    let x = Af::column(&[2, 1, 3]);
    for byte in [2, 128, 255] {
        let (mut out, mut flag) = (ptr::null_mut(), 9u8);
        // SAFETY: C passes a `bool` as it passes a byte, and the pointers are valid.
        unsafe {
            let sort = std::hint::black_box(mem::transmute::<Sort<bool>, Sort<u8>>(af_sort));
            let set = mem::transmute::<Set<bool>, Set<u8>>(af_set_manual_eval_flag);
            assert_eq!([sort(&mut out, x.0, 0, byte), std::hint::black_box(set)(byte)], [0; 2]);
        }
        call!(af_get_manual_eval_flag((&raw mut flag).cast())).unwrap();
        assert_eq!((Af(out).items::<i32>(), flag), (vec![1, 2, 3], 1));
    }
}

#[test]
fn bytes_come_back_as_they_went_in() {
    let x = flags(&BYTES, &[4]);
    assert_bytes(make!(af_retain_array(x.0)), &BYTES);
    assert_bytes(make!(af_copy_array(x.0)), &BYTES);
    assert_bytes(make!(af_cast(x.0, b8)), &BYTES);
    assert_bytes(make!(af_device_array(allocated(&BYTES), 1, &4, b8)), &BYTES);
    let host = BYTES.as_ptr().cast();
    assert_bytes(make!(af_create_strided_array(host, 1, 1, &3, &1, b8, afHost)), &BYTES[1..]);
    let text = owned(get!(af_array_to_string(c"".as_ptr(), x.0, 0, false)).unwrap());
    assert!(text.ends_with(" 5     74 \n"), "{text}");

    let folder = tempfile::tempdir().unwrap();
    let path = CString::new(format!("{}/flags", folder.path().display())).unwrap();
    get!(af_save_array(c"x".as_ptr(), x.0, path.as_ptr(), false)).unwrap();
    assert_bytes(make!(af_read_array_index(path.as_ptr(), 0)), &BYTES);

    let computed = make!(af_not(x.0)).unwrap();
    call!(af_write_array(computed.0, [9u8, 8].as_ptr().cast(), 2, afHost)).unwrap();
    assert_bytes(Ok(computed), &[9, 8, 0, 0]);
    let computed = make!(af_not(x.0)).unwrap();
    let pointer = get!(af_get_device_ptr(computed.0)).unwrap();
    poke(pointer, &[200u8]);
    assert_bytes(make!(af_not(computed.0)), &[0, 1, 1, 1]);
    assert_eq!(peek::<u8>(pointer, 1), [200]);
    call!(af_unlock_array(computed.0)).unwrap();
    assert_bytes(Ok(computed), &[200, 0, 0, 0]);
}

#[test]
fn bytes_are_moved_as_they_are() {
    let (x, square) = (flags(&BYTES, &[4]), flags(&BYTES, &[2, 2]));
    let (computed, picks) = (make!(af_not(x.0)).unwrap(), Af::column(&[3, 2]));
    assert_bytes(make!(af_join(0, x.0, computed.0)), &[0, 1, 5, 74, 1, 0, 0, 0]);
    let pieces = [Af::column::<f32>(&[]), flags(&[5], &[1]), flags(&[6], &[1])];
    assert_bytes(make!(af_join_many(0, 3, pieces.each_ref().map(|x| x.0).as_ptr())), &[5, 6]);
    assert_bytes(make!(af_tile(x.0, 2, 1, 1, 1)), &[BYTES; 2].concat());
    assert_bytes(make!(af_reorder(square.0, 1, 0, 2, 3)), &[0, 5, 1, 74]);
    assert_bytes(make!(af_transpose(square.0, true)), &[0, 5, 1, 74]);
    assert_bytes(make!(af_flat(square.0)), &BYTES);
    assert_bytes(make!(af_moddims(square.0, 1, &4)), &BYTES);
    assert_bytes(make!(af_flip(x.0, 0)), &[74, 5, 1, 0]);
    assert_bytes(make!(af_shift(x.0, 1, 0, 0, 0)), &[74, 0, 1, 5]);
    assert_bytes(make!(af_pad(x.0, 1, &0, 1, &1, AF_PAD_ZERO)), &[0, 1, 5, 74, 0]);
    assert_bytes(make!(af_index(x.0, 1, &af_make_seq(2.0, 3.0, 1.0))), &[5, 74]);
    assert_bytes(make!(af_lookup(x.0, picks.0, 0)), &[74, 5]);
    assert_bytes(make!(af_upper(square.0, false)), &[0, 0, 5, 74]);
    assert_bytes(make!(af_diag_extract(square.0, 0)), &[0, 74]);
    assert_bytes(make!(af_diag_create(flags(&[5, 6], &[2]).0, 0)), &[5, 0, 0, 6]);
    assert_bytes(make!(af_select(x.0, x.0, computed.0)), &[1, 1, 5, 74]);
    assert_bytes(make!(af_select_scalar_r(x.0, x.0, 1.0)), &[1, 1, 5, 74]);
    assert_bytes(make!(af_sort(x.0, 0, false)), &[74, 5, 1, 0]);
    assert_bytes(make!(af_set_unique(x.0, true)), &BYTES);
    let by_key = make!(2, af_sort_by_key(Af::column(&[2, 3, 1, 0]).0, x.0, 0, true));
    assert_bytes(by_key.map(|sorted| sorted.1), &[74, 5, 0, 1]);

    let assigned = |lhs: &Af, rhs: Af| {
        let (mut out, first) = (ptr::null_mut(), af_make_seq(0.0, 0.0, 1.0));
        call!(af_assign_seq(&mut out, lhs.0, 1, &first, rhs.0)).map(|()| Af(out))
    };
    assert_bytes(assigned(&computed, flags(&[9], &[1])), &[9, 0, 0, 0]);
    assert_bytes(assigned(&x, Af::column(&[9u8])), &[1, 1, 5, 74]);
    call!(af_transpose_inplace(square.0, false)).unwrap();
    assert_bytes(Ok(square), &[0, 5, 1, 74]);
    call!(af_replace(computed.0, computed.0, x.0)).unwrap();
    assert_bytes(Ok(computed), &[1, 1, 5, 74]);
}

#[test]
fn bytes_are_computed_with_as_true_or_false() {
    let (x, numbers) = (flags(&BYTES, &[4]), Af::column(&BYTES));
    assert_eq!(get!(2, af_sum_all(x.0)), Ok((3.0, 0.0)));
    assert_eq!(make!(af_cast(x.0, u8)).unwrap().items::<u8>(), [0, 1, 1, 1]);
    assert_bytes(make!(af_bitand(x.0, flags(&[2; 4], &[4]).0, false)), &[0, 1, 1, 1]);
    assert_eq!(make!(af_join(0, x.0, numbers.0)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_select(x.0, x.0, numbers.0)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_lookup(numbers.0, x.0, 0)).err(), Some(AF_ERR_ARG));
}
