use std::ptr;

use af::*;

use crate::{
    memory::{allocated, peek, poke},
    support::{Af, call, get, make},
};

/// 0 to 19, in 4 rows.
fn grid() -> Af {
    Af::new(&(0..20).collect::<Vec<i32>>(), &[4, 5])
}

fn window(x: &Af, rows: [f64; 3], columns: [f64; 3]) -> Af {
    let seqs = [rows, columns].map(|[begin, end, step]| af_seq { begin, end, step });
    make!(af_index(x.0, 2, seqs.as_ptr())).unwrap()
}

fn strided(
    data: *const i32,
    offset: dim_t,
    strides: [dim_t; 2],
    source: af_source,
) -> Result<Af, af_err> {
    let dims = [2, 3];
    make!(af_create_strided_array(
        data.cast(),
        offset,
        2,
        dims.as_ptr(),
        strides.as_ptr(),
        af::s32,
        source
    ))
}

/// The strides, the offset, and whether the array is linear and an owner. Checks that they lead
/// from the raw pointer to the elements, and that asking for it changes none of them.
#[track_caller]
fn arrangement(x: &Af) -> ([dim_t; 4], dim_t, bool, bool) {
    let ask = || {
        let [mut s0, mut s1, mut s2, mut s3] = [0; 4];
        call!(af_get_strides(&mut s0, &mut s1, &mut s2, &mut s3, x.0)).unwrap();
        let (linear, owner) = (get!(af_is_linear(x.0)).unwrap(), get!(af_is_owner(x.0)).unwrap());
        ([s0, s1, s2, s3], get!(af_get_offset(x.0)).unwrap(), linear, owner)
    };
    let (answer, len) = (ask(), get!(af_get_allocated_bytes(x.0)).unwrap() / 4);
    let (items, block) = (x.items::<i32>(), peek::<i32>(get!(af_get_raw_ptr(x.0)).unwrap(), len));
    for (index, item) in items.into_iter().enumerate() {
        let walk = |(at, rest), (len, stride)| (at + rest % len * stride, rest / len);
        let (at, _) = x.dims().into_iter().zip(answer.0).fold((answer.1, index as dim_t), walk);
        assert_eq!(block[at as usize], item);
    }
    assert_eq!(ask(), answer);
    answer
}

#[test]
fn windows_have_their_parents_strides_and_memory() {
    let (x, strides) = (grid(), [1, 4, 20, 20]);
    let block = window(&x, [1.0, 2.0, 1.0], [2.0, 4.0, 1.0]);
    assert_eq!(arrangement(&block), (strides, 9, false, false));
    assert_eq!(
        arrangement(&window(&x, [1.0, 1.0, 0.0], [1.0, 2.0, 1.0])),
        (strides, 4, true, false)
    );
    assert_eq!(
        arrangement(&window(&x, [3.0, 3.0, 1.0], [1.0, 1.0, 0.0])),
        (strides, 3, false, false)
    );
    assert_eq!(arrangement(&window(&x, [0.0, 1.0, 1.0], [0.0, 4.0, 2.0])).0, [1, 8, 20, 20]);
    assert_eq!(arrangement(&x), (strides, 0, true, true));
    assert_eq!(get!(af_get_raw_ptr(block.0)), get!(af_get_raw_ptr(x.0)));
}

#[test]
fn other_views_answer_as_dense_copies() {
    let x = grid();
    for view in [
        make!(af_transpose(x.0, false)).unwrap(),
        make!(af_flip(x.0, 1)).unwrap(),
        make!(af_tile(x.0, 1, 1, 3, 1)).unwrap(),
        make!(af_reorder(x.0, 0, 2, 1, 3)).unwrap(),
        make!(af_constant(3.0, 2, [2, 3].as_ptr(), af::s32)).unwrap(),
        window(&x, [0.0, 3.0, 2.0], [1.0, 1.0, 0.0]),
        window(&x, [0.0, 1.0, 1.0], [3.0, 1.0, -1.0]),
    ] {
        let [d0, d1, d2, _] = view.dims();
        assert_eq!(arrangement(&view), ([1, d0, d0 * d1, d0 * d1 * d2], 0, true, true));
    }
}

#[test]
fn a_write_through_the_raw_pointer_spares_retained_handles() {
    let x = Af::column(&[1, 2]);
    let kept = make!(af_retain_array(x.0)).unwrap();
    let (pointer, sum) =
        (get!(af_get_raw_ptr(x.0)).unwrap(), make!(af_add(x.0, x.0, false)).unwrap());
    poke(pointer, &[5]);
    assert_eq!([x, kept, sum].map(|x| x.items::<i32>()), [[5, 2], [1, 2], [2, 4]]);
}

#[test]
fn strided_arrays_keep_their_strides() {
    let data: Vec<i32> = (0..13).collect();
    for x in [
        strided(data.as_ptr(), 1, [1, 5], afHost),
        strided(allocated(&data).cast(), 1, [1, 5], afDevice),
    ] {
        let x = x.unwrap();
        assert_eq!(x.items::<i32>(), [1, 2, 6, 7, 11, 12]);
        assert_eq!(arrangement(&x), ([1, 5, 15, 15], 1, false, true));
    }
    for (data, offset, strides, source, code) in [
        (ptr::null(), 0, [1, 2], afHost, AF_ERR_ARG),
        (data.as_ptr(), -1, [1, 2], afHost, AF_ERR_ARG),
        (data.as_ptr(), 0, [2, 4], afHost, AF_ERR_ARG),
        (data.as_ptr(), 0, [1, 0], afHost, AF_ERR_ARG),
        (data.as_ptr(), 0, [1, 2], 2, AF_ERR_ARG),
        (data.as_ptr(), 0, [1, dim_t::MAX], afHost, AF_ERR_SIZE),
        (data.as_ptr(), dim_t::MAX, [1, 2], afHost, AF_ERR_SIZE),
    ] {
        assert_eq!(strided(data, offset, strides, source).err(), Some(code));
    }
}

#[test]
fn handles_windows_and_waiting_expressions_are_counted() {
    let (x, count) = (grid(), |x: &Af| get!(af_get_data_ref_count(x.0)).unwrap());
    assert_eq!(count(&x), 1);
    let (kept, part) =
        (make!(af_retain_array(x.0)).unwrap(), window(&x, [0.0, 1.0, 1.0], [0.0, 1.0, 1.0]));
    let lazy = make!(af_cast(x.0, af::f32)).unwrap();
    assert_eq!([&x, &kept, &part, &lazy].map(count), [4, 4, 4, 0]);
    call!(af_eval(lazy.0)).unwrap();
    assert_eq!([&x, &lazy].map(count), [3, 1]);
}

#[test]
fn writing_replaces_the_first_elements_of_one_handle() {
    let x = Af::new(&[1, 2, 3, 4], &[2, 2]);
    let (turned, source) = (make!(af_transpose(x.0, false)).unwrap(), allocated(&[5, 6, 7, 8, 9]));
    call!(af_write_array(turned.0, [0].as_ptr().cast(), 4, afHost)).unwrap();
    assert_eq!([&x, &turned].map(Af::items::<i32>), [[1, 2, 3, 4], [0, 3, 2, 4]]);
    call!(af_write_array(x.0, source, 16, afDevice)).unwrap();
    call!(af_write_array(turned.0, source.wrapping_byte_add(4), 8, afDevice)).unwrap();
    poke(source, &[0; 5]);
    for bytes in [20, 3, usize::MAX] {
        assert_eq!(call!(af_write_array(x.0, source, bytes, afDevice)), Err(AF_ERR_SIZE));
    }
    assert_eq!(call!(af_write_array(x.0, ptr::null(), 4, afHost)), Err(AF_ERR_ARG));
    assert_eq!([&x, &turned].map(Af::items::<i32>), [[5, 6, 7, 8], [6, 7, 2, 4]]);
    assert_eq!(x.dims(), [2, 2, 1, 1]);
    call!(af_free_device(source)).unwrap();
}

#[test]
fn writing_a_few_elements_does_not_copy_the_rest() {
    const LEN: usize = 1 << 12;
    let x = Af::new(&[1; LEN], &[64, 64]);
    let ((), counts) = arrayfuse::profile(|| {
        call!(af_write_array(x.0, [5, 6].as_ptr().cast(), 8, afHost)).unwrap();
        call!(af_eval(x.0)).unwrap();
        Ok(())
    })
    .unwrap();
    assert!(counts.allocated_bytes < LEN, "{counts:?}");
    assert_eq!(x.items::<i32>()[..3], [5, 6, 1]);
}
