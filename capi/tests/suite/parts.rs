//! Handles that come from `af_index`, and what they still share with their parents.

use std::ptr;

use af::*;

use crate::{
    memory::{peek, poke},
    support::{Af, call, get, make},
};

fn zeros(dims: &[dim_t]) -> Af {
    Af::new(&vec![0.0f32; dims.iter().product::<dim_t>() as usize], dims)
}

fn part(x: &Af, bounds: &[[i32; 3]]) -> Af {
    let seq = |&[begin, end, step]: &[i32; 3]| af_make_seq(begin.into(), end.into(), step.into());
    let seqs = Vec::from_iter(bounds.iter().map(seq));
    make!(af_index(x.0, seqs.len() as _, seqs.as_ptr())).unwrap()
}

const SPAN: [i32; 3] = [1, 1, 0];

/// Adds the column `[1, 2]` to `c`, by `af_gemm`.
fn add_column(c: &Af) {
    let (a, b, one) = (Af::column(&[1.0f32, 2.0]), Af::column(&[1.0f32]), 1.0f32);
    let (mut out, one) = (c.0, ptr::from_ref(&one).cast());
    call!(af_gemm(&mut out, AF_MAT_NONE, AF_MAT_NONE, one, a.0, b.0, one)).unwrap();
    assert_eq!(out, c.0);
}

#[test]
fn gemm_into_a_part_updates_its_parent_and_no_copy() {
    let c = zeros(&[2, 1, 2]);
    let [first, second] = [0, 1].map(|slice| part(&c, &[SPAN, SPAN, [slice, slice, 1]]));
    let kept =
        [make!(af_retain_array(c.0)), make!(af_copy_array(c.0)), make!(af_add(c.0, c.0, false))];
    add_column(&first);
    add_column(&second);
    add_column(&second);
    add_column(&make!(af_copy_array(first.0)).unwrap());
    assert_eq!(c.items::<f32>(), [1.0, 2.0, 2.0, 4.0]);
    assert_eq!(second.items::<f32>(), [2.0, 4.0]);
    assert_eq!(kept.map(|x| x.unwrap().items::<f32>()), [[0.0; 4]; 3]);
    drop(c);
    add_column(&first);
    assert_eq!(first.items::<f32>(), [2.0, 4.0]);
}

#[test]
fn gemm_into_a_part_of_a_part_updates_every_parent() {
    let c = zeros(&[3, 2]);
    let rows = part(&c, &[[2, 1, -1], SPAN]);
    add_column(&part(&rows, &[SPAN, [1, 1, 1]]));
    assert_eq!(rows.items::<f32>(), [0.0, 0.0, 1.0, 2.0]);
    assert_eq!(c.items::<f32>(), [0.0, 0.0, 0.0, 0.0, 2.0, 1.0]);

    // The handle in between is gone, and the last index runs through its two columns.
    let c = zeros(&[2, 3]);
    let flat = part(&part(&c, &[SPAN, [1, 2, 1]]), &[[1, 2, 1]]);
    add_column(&flat);
    assert_eq!(c.items::<f32>(), [0.0, 0.0, 0.0, 1.0, 2.0, 0.0]);
}

#[test]
fn gemm_reaches_the_memory_of_a_locked_parent() {
    let c = zeros(&[2, 2]);
    let pointer = get!(af_get_device_ptr(c.0)).unwrap();
    add_column(&part(&c, &[SPAN, [1, 1, 1]]));
    assert_eq!(peek::<f32>(pointer, 4), [0.0, 0.0, 1.0, 2.0]);
    call!(af_unlock_array(c.0)).unwrap();
}

#[test]
fn a_part_is_no_owner_until_it_is_given_values_of_its_own() {
    let is_owner = |x: &Af| get!(af_is_owner(x.0)).unwrap();
    let c = zeros(&[2, 2]);
    let (all, column) = (part(&c, &[SPAN]), part(&c, &[SPAN, [0, 0, 1]]));
    let (retained, copy) = (make!(af_retain_array(all.0)), make!(af_copy_array(column.0)));
    assert_eq!(
        [&c, &all, &retained.unwrap(), &copy.unwrap()].map(is_owner),
        [true, false, false, true]
    );

    call!(af_write_array(column.0, [5.0f32].as_ptr().cast(), 4, afHost)).unwrap();
    add_column(&column);
    assert_eq!((is_owner(&column), c.items::<f32>()), (true, vec![0.0; 4]));
    drop(c);
    assert!(!is_owner(&all));
}

#[test]
fn a_write_through_the_raw_pointer_of_a_part_is_not_lost() {
    let x = make!(af_constant(1.0, 1, &4, s32)).unwrap();
    let (tail, waiting) = (part(&x, &[[2, 3, 1]]), make!(af_add(x.0, x.0, false)).unwrap());
    let pointer = get!(af_get_raw_ptr(tail.0)).unwrap();
    poke(pointer, &[5, 6, 7, 8]);
    let as_floats = |x: &Af| make!(af_cast(x.0, f32)).unwrap();
    let (whole, end) = (as_floats(&x), as_floats(&tail));
    assert_eq!(get!(af_get_raw_ptr(x.0)), Ok(pointer));
    assert_eq!(
        (whole.items::<f32>(), end.items::<f32>()),
        (vec![5.0, 6.0, 7.0, 8.0], vec![7.0, 8.0])
    );
    assert_eq!(waiting.items::<i32>(), [2; 4]);
}

#[test]
fn gemm_adds_to_what_the_parent_has_now() {
    let c = zeros(&[2, 2]);
    let [first, second] = [(); 2].map(|()| part(&c, &[SPAN, [0, 0, 1]]));
    add_column(&first);
    add_column(&second);
    assert_eq!(c.items::<f32>(), [2.0, 4.0, 0.0, 0.0]);
    let write =
        |x: &Af, items: [f32; 2]| call!(af_write_array(x.0, items.as_ptr().cast(), 8, afHost));
    write(&c, [10.0, 20.0]).unwrap();
    let inner = part(&first, &[SPAN]);
    add_column(&inner);
    assert_eq!(c.items::<f32>(), [11.0, 22.0, 0.0, 0.0]);

    // The handle in between becomes an array of its own.
    write(&first, [5.0, 5.0]).unwrap();
    add_column(&inner);
    assert_eq!([&first, &c].map(|x| x.items::<f32>()[..2].to_vec()), [[6.0, 7.0], [11.0, 22.0]]);
}

#[test]
fn a_device_pointer_is_the_handles_own_though_it_has_a_window() {
    let x = Af::column(&[0, 1, 2, 3]);
    let (window, retained) = (part(&x, &[[1, 2, 1]]), make!(af_retain_array(x.0)).unwrap());
    call!(af_lock_array(x.0)).unwrap();
    let pointer = get!(af_get_device_ptr(x.0)).unwrap();
    call!(af_unlock_array(window.0)).unwrap();
    let (mut same, last, five) = (x.0, af_make_seq(3.0, 3.0, 1.0), Af::column(&[5]));
    call!(af_assign_seq(&mut same, x.0, 1, &last, five.0)).unwrap();
    let copy = make!(af_copy_array(x.0)).unwrap();
    poke(pointer, &[7, 7]);
    assert_eq!(
        [&x, &copy, &retained].map(Af::items::<i32>),
        [[7, 7, 2, 5], [0, 1, 2, 5], [0, 1, 2, 3]]
    );
    call!(af_unlock_array(x.0)).unwrap();
}

#[test]
fn writes_in_place_reach_memory_that_a_family_has_lent() {
    let x = zeros(&[2, 2]);
    let column = part(&x, &[SPAN, [1, 1, 1]]);
    let pointer = get!(af_get_raw_ptr(x.0)).unwrap();
    call!(af_write_array(x.0, [10f32; 4].as_ptr().cast(), 16, afHost)).unwrap();
    add_column(&column);
    assert_eq!(peek::<f32>(pointer, 4), [10.0, 10.0, 11.0, 12.0]);
    poke(pointer, &[7f32]);
    assert_eq!((x.items::<f32>()[0], column.items::<f32>()), (7.0, vec![11.0, 12.0]));
}

#[test]
fn a_write_to_common_memory_reaches_the_family_and_no_copy() {
    let x = Af::column(&[1, 2, 3, 4]);
    let relatives = || [make!(af_retain_array(x.0)).unwrap(), part(&x, &[[0, 1, 1]])];
    let strangers = || {
        let copy = make!(af_copy_array(x.0)).unwrap();
        let (flipped, sum) = (make!(af_flip(x.0, 0)).unwrap(), make!(af_sum(x.0, 0)).unwrap());
        [part(&copy, &[[0, 1, 1]]), copy, flipped, sum, part(&x, &[[0, 2, 2]])]
    };
    let before = (relatives(), strangers());
    call!(af_lock_array(x.0)).unwrap();
    let pointer = get!(af_get_raw_ptr(x.0)).unwrap();
    let after = (relatives(), strangers());
    poke(pointer, &[100]);
    assert_eq!(x.items::<i32>(), [100, 2, 3, 4]);
    for (relatives, strangers) in [&before, &after] {
        assert_eq!(relatives.each_ref().map(|x| x.items::<i32>()[0]), [100; 2]);
        let expected: [&[i32]; 5] = [&[1, 2], &[1, 2, 3, 4], &[4, 3, 2, 1], &[10], &[1, 3]];
        assert_eq!(strangers.each_ref().map(Af::items::<i32>), expected);
    }

    call!(af_unlock_array(x.0)).unwrap();
    let double = || Ok(make!(af_add(after.0[1].0, after.0[1].0, false)).unwrap());
    assert_eq!(arrayfuse::profile(double).unwrap().1.launches, 0, "nothing is copied any more");
}
