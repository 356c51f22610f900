use std::{ffi::c_void, ptr};

use af::*;
use arrayfuse::{Device, profile, raw};
use cudarc::driver::sys as cuda;

use crate::{
    alone::alone,
    support::{Af, Item, call, get, make},
};

/// Writes to device memory as a program's own code would.
pub fn poke<T>(pointer: *mut c_void, items: &[T]) {
    let (from, bytes) = (items.as_ptr().cast::<c_void>(), size_of_val(items));
    // SAFETY: tests pass pointers with room for the items.
    unsafe {
        match own_gpu() {
            true => cuda::cuMemcpyHtoD_v2(pointer as u64, from, bytes).result().unwrap(),
            false => pointer.copy_from(from, bytes),
        }
    }
}

pub fn peek<T: Item>(pointer: *mut c_void, len: usize) -> Vec<T> {
    let mut items = vec![T::default(); len];
    let (to, bytes) = (items.as_mut_ptr().cast::<c_void>(), size_of_val(&*items));
    // SAFETY: tests pass pointers to that many items.
    unsafe {
        match own_gpu() {
            true => cuda::cuMemcpyDtoH_v2(to, pointer as u64, bytes).result().unwrap(),
            false => to.copy_from(pointer, bytes),
        }
    }
    items
}

/// Whether the device is a GPU, which is then idle and current on this thread.
fn own_gpu() -> bool {
    call!(af_sync(-1)).unwrap();
    !raw::stream(&Device::current()).unwrap().is_null()
}

/// Device memory with `items` in it, from the library.
pub fn allocated<T>(items: &[T]) -> *mut c_void {
    let pointer = get!(af_alloc_device(size_of_val(items) as dim_t)).unwrap();
    poke(pointer, items);
    pointer
}

/// The bytes and blocks in use.
fn in_use() -> (usize, usize) {
    let [mut held, mut blocks, mut bytes, mut live] = [0; 4];
    call!(af_device_mem_info(&mut held, &mut blocks, &mut bytes, &mut live)).unwrap();
    assert!(held >= bytes && blocks >= live);
    (bytes, live)
}

#[test]
fn a_write_through_the_pointer_reaches_one_handle() {
    let x = Af::column(&[1, 2, 3]);
    let double = || make!(af_add(x.0, x.0, false)).unwrap();
    let (kept, before) = (make!(af_retain_array(x.0)).unwrap(), double());
    let pointer = get!(af_get_device_ptr(x.0)).unwrap();
    assert_eq!([&x, &kept].map(|x| get!(af_is_locked_array(x.0))), [Ok(true), Ok(false)]);
    poke(pointer, &[10]);
    let (copied, during) = (make!(af_copy_array(x.0)).unwrap(), double());
    assert_eq!(get!(af_get_device_ptr(x.0)), Ok(pointer));
    poke(pointer, &[100]);
    call!(af_unlock_array(x.0)).unwrap();
    assert_eq!(get!(af_is_locked_array(x.0)), Ok(false));
    let firsts = [&kept, &before, &copied, &during, &x, &double()].map(|x| x.items::<i32>()[0]);
    assert_eq!(firsts, [1, 2, 10, 20, 100, 200]);
}

#[test]
fn nothing_known_of_the_old_values_outlives_a_write() {
    let source = Af::column(&[10, 20, 30]);
    let lookup = |indices: &Af| make!(af_lookup(source.0, indices.0, 0)).unwrap().items::<i32>();
    for indices in [make!(af_range(1, &2, 0, af::s32)), make!(af_constant(0.0, 1, &2, af::s32))] {
        let indices = indices.unwrap();
        let pointer = get!(af_get_device_ptr(indices.0)).unwrap();
        assert_eq!(lookup(&indices)[0], 10);
        poke(pointer, &[3_000_000, 1]);
        assert_eq!(lookup(&indices), [30, 20]);
        poke(pointer, &[2, 3_000_001]);
        call!(af_unlock_device_ptr(indices.0)).unwrap();
        assert_eq!(lookup(&indices), [30, 20]);
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let count = |x: &Af| make!(af_cast(x.0, af::s32)).unwrap().items::<i32>();
    let x = make!(af_device_array(allocated(&[0u8, 255]), 1, &2, af::b8)).unwrap();
    assert_eq!(count(&x), [0, 1]);
    let pointer = get!(af_get_device_ptr(x.0)).unwrap();
    poke(pointer, &[7u8]);
    assert_eq!(count(&x), [1, 1]);
    poke(pointer, &[0u8, 2]);
    call!(af_unlock_array(x.0)).unwrap();
    assert_eq!(count(&x), [0, 1]);
}

#[test]
fn the_pointer_sees_writes_to_its_handle() {
    let x = Af::column(&[1, 2, 3]);
    let pointer = get!(af_get_device_ptr(x.0)).unwrap();
    call!(af_write_array(x.0, [8, 9].as_ptr().cast(), 8, afHost)).unwrap();
    assert_eq!(peek::<i32>(pointer, 3), [8, 9, 3]);
    call!(af_unlock_array(x.0)).unwrap();
}

#[test]
fn the_pointer_of_a_view_is_dense() {
    let x = Af::new(&[1, 2, 3, 4], &[2, 2]);
    let turned = make!(af_transpose(x.0, false)).unwrap();
    assert_eq!(peek::<i32>(get!(af_get_device_ptr(turned.0)).unwrap(), 4), [1, 3, 2, 4]);
    call!(af_unlock_array(turned.0)).unwrap();
    assert_eq!(get!(af_get_device_ptr(Af::column::<i32>(&[]).0)), Ok(ptr::null_mut()));
}

#[test]
fn locked_memory_stays_until_it_is_given_up() {
    alone(&[], || {
        let x = Af::column(&[7; 1 << 16]);
        call!(af_lock_device_ptr(x.0)).unwrap();
        let (pointer, next) = (get!(af_get_raw_ptr(x.0)).unwrap(), make!(af_add(x.0, x.0, false)));
        drop(x);
        assert_eq!(next.unwrap().items::<i32>()[0], 14);
        call!(af_device_gc()).unwrap();
        assert_eq!((in_use(), peek::<i32>(pointer, 1)), ((4 << 16, 1), vec![7]));
        call!(af_free_device(pointer)).unwrap();
        assert_eq!((in_use(), call!(af_free_device(pointer))), ((0, 0), Err(AF_ERR_ARG)));

        let y = Af::column(&[1]);
        call!(af_lock_array(y.0)).unwrap();
        call!(af_unlock_array(y.0)).unwrap();
        drop(y);
        assert_eq!(in_use(), (0, 0));
    });
}

#[test]
fn an_array_takes_over_what_was_allocated() {
    alone(&[], || {
        let pointer = allocated(&[1, 2, 3, 4, 5]);
        assert_eq!(make!(af_device_array(pointer, 1, &6, af::s32)).err(), Some(AF_ERR_SIZE));
        let x = make!(af_device_array(pointer, 2, [2, 2].as_ptr(), af::s32)).unwrap();
        assert_eq!((x.items::<i32>(), in_use()), (vec![1, 2, 3, 4], (20, 1)));
        assert_eq!(get!(af_get_raw_ptr(x.0)), Ok(pointer));

        let second = make!(af_device_array(pointer, 1, &2, af::s32)).unwrap();
        let inner = make!(af_device_array(pointer.wrapping_byte_add(4), 1, &2, af::s32)).unwrap();
        poke(pointer, &[0, 0]);
        assert_eq!([second, inner].map(|x| x.items::<i32>()), [[1, 2], [2, 3]]);
        drop(x);
        assert_eq!(in_use(), (0, 0));
        assert_eq!([(); 2].map(|()| call!(af_free_device(pointer))), [Ok(()), Err(AF_ERR_ARG)]);
    });
}

#[test]
fn foreign_memory_is_freed_with_its_array_unless_it_is_locked() {
    alone(&[], || {
        let mut address = 0;
        // SAFETY: both calls only allocate.
        let pointer = unsafe {
            match own_gpu() {
                true => {
                    cuda::cuMemAlloc_v2(&mut address, 16).result().map(|()| address as _).unwrap()
                }
                false => libc::malloc(16),
            }
        };
        poke(pointer, &[1.0, 2.0]);
        let wrap = || make!(af_device_array(pointer, 1, &2, af::f64)).unwrap();
        call!(af_lock_array(wrap().0)).unwrap();
        assert_eq!(wrap().items::<f64>(), [1.0, 2.0]);
        assert_eq!(in_use(), (16, 1));
        call!(af_free_device_v2(pointer)).unwrap();
        assert_eq!(in_use(), (0, 0));
    });
}

#[test]
fn only_what_was_handed_out_can_be_freed() {
    alone(&[], || {
        let (device, pinned) =
            (get!(af_alloc_device_v2(64)).unwrap(), get!(af_alloc_pinned(64)).unwrap());
        for stray in [pinned, device.wrapping_byte_add(16)] {
            assert_eq!(call!(af_free_device(stray)), Err(AF_ERR_ARG));
        }
        assert_eq!(call!(af_free_pinned(device)), Err(AF_ERR_ARG));
        for outcome in [Ok(()), Err(AF_ERR_ARG)] {
            assert_eq!(
                [call!(af_free_device(device)), call!(af_free_pinned(pinned))],
                [outcome; 2]
            );
        }
    });
}

#[test]
fn sizes_and_null_pointers_are_checked() {
    for (bytes, code) in [(-1, AF_ERR_SIZE), (dim_t::MAX, AF_ERR_NO_MEM)] {
        let outcomes = [
            get!(af_alloc_device(bytes)),
            get!(af_alloc_pinned(bytes)),
            get!(af_alloc_host(bytes)),
        ];
        assert_eq!(outcomes, [Err(code); 3]);
    }
    let null = get!(af_alloc_device(0)).unwrap();
    assert!(null.is_null());
    for pointer in [null, get!(af_alloc_host(0)).unwrap()] {
        call!(af_free_host(pointer)).unwrap();
    }
    assert_eq!([call!(af_free_device(null)), call!(af_free_pinned(null))], [Ok(()); 2]);
    assert_eq!(make!(af_device_array(null, 1, &2, af::u8)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_device_array(null, 1, &0, af::u8)).err(), Some(AF_ERR_SIZE));
    call!(af_set_mem_step_size(4096)).unwrap();
    assert_eq!(get!(af_get_mem_step_size()), Ok(4096));
}

#[test]
fn parts_of_a_locked_array_are_read_and_written_without_a_copy_of_it() {
    const ROWS: usize = 4;
    const LEN: usize = ROWS << 10;
    let (x, at) = (Af::new(&[0; LEN], &[ROWS as dim_t, 1 << 10]), |i| af_make_seq(i, i, 1.0));
    let pointer = get!(af_get_device_ptr(x.0)).unwrap();
    let assign = |seqs: [af_seq; 2], values: &Af| {
        call!(af_assign_seq(&mut { x.0 }, x.0, 2, seqs.as_ptr(), values.0)).unwrap();
    };
    poke(pointer, &[1, 2, 3, 4]);
    let (first, counts) = profile(|| {
        let first = make!(af_index(x.0, 2, [af_span, at(0.0)].as_ptr())).unwrap();
        assign([af_span, at(1.0)], &first);
        assign([at(1.0), at(0.0)], &Af::column(&[9.5f32]));
        Ok(first)
    })
    .unwrap();
    assert!(counts.allocated_bytes < LEN, "{counts:?}");
    assert_eq!(peek::<i32>(pointer, 9), [1, 9, 3, 4, 1, 2, 3, 4, 0]);
    assert_eq!(first.items::<i32>(), [1, 2, 3, 4]);

    // Neither of these parts is one piece of memory.
    assign([af_make_seq(3.0, 0.0, -1.0), at(0.0)], &first);
    assign([at(0.0), af_span], &Af::column(&[7]));
    assert_eq!(peek::<i32>(pointer, 9), [7, 3, 2, 1, 7, 2, 3, 4, 7]);
    call!(af_unlock_array(x.0)).unwrap();
}
