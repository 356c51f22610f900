use af::*;

use crate::support::{Af, call, get, last_error, make};

#[test]
fn data_goes_in_and_out_in_column_major_order() {
    let x = Af::new(&[1, 2, 3, 4, 5, 6], &[2, 3]);
    assert_eq!((x.dims(), x.items::<i32>()), ([2, 3, 1, 1], vec![1, 2, 3, 4, 5, 6]));
    assert_eq!((get!(af_get_elements(x.0)), get!(af_get_numdims(x.0))), (Ok(6), Ok(2)));
    let mut first = 0i32;
    call!(af_get_scalar((&raw mut first).cast(), x.0)).unwrap();
    assert_eq!(first, 1);
}

#[test]
fn a_retained_handle_outlives_the_first() {
    let x = Af::column(&[1.5f32]);
    let (kept, released) = (make!(af_retain_array(x.0)).unwrap(), x.0);
    drop(x);
    assert_eq!(kept.items::<f32>(), [1.5]);
    assert_eq!(get!(af_get_type(released)), Err(AF_ERR_INVALID_ARRAY));
    assert!(last_error().contains("has been released"));
}

#[test]
fn predicates_follow_dims_and_dtype() {
    type Predicate = unsafe extern "C" fn(*mut bool, af_array) -> af_err;
    let holds = |predicate: Predicate, dims: &[dim_t], dtype| {
        let array = make!(af_create_handle(dims.len() as _, dims.as_ptr(), dtype)).unwrap();
        let mut answer = false;
        // SAFETY: both arguments are valid.
        assert_eq!(unsafe { predicate(&mut answer, array.0) }, AF_SUCCESS);
        answer
    };
    let shapes: [&[dim_t]; 6] = [&[0, 3], &[1], &[3], &[1, 3], &[1, 1, 3], &[3, 3]];
    let by_dims: [(Predicate, &[usize]); 6] = [
        (af_is_empty, &[0]),
        (af_is_scalar, &[1]),
        (af_is_column, &[2]),
        (af_is_row, &[3]),
        (af_is_vector, &[2, 3, 4]),
        (af_is_sparse, &[]),
    ];
    for (predicate, expected) in by_dims {
        assert_eq!(Vec::from_iter((0..6).filter(|&i| holds(predicate, shapes[i], f32))), expected);
    }
    let dtypes = [b8, s8, u64, f16, f32, f64, c32, c64];
    let by_dtype: [(Predicate, &[af_dtype]); 9] = [
        (af_is_bool, &[b8]),
        (af_is_integer, &[s8, u64]),
        (af_is_half, &[f16]),
        (af_is_single, &[f32, c32]),
        (af_is_double, &[f64, c64]),
        (af_is_complex, &[c32, c64]),
        (af_is_real, &dtypes[..6]),
        (af_is_realfloating, &[f16, f32, f64]),
        (af_is_floating, &dtypes[3..]),
    ];
    for (predicate, expected) in by_dtype {
        assert_eq!(
            Vec::from_iter(dtypes.into_iter().filter(|&dtype| holds(predicate, &[2], dtype))),
            expected
        );
    }
}

#[test]
fn the_manual_eval_flag_is_kept() {
    for flag in [true, false] {
        call!(af_set_manual_eval_flag(flag)).unwrap();
        assert_eq!(get!(af_get_manual_eval_flag()), Ok(flag));
    }
}

#[test]
fn the_last_error_is_per_thread_and_read_once() {
    assert_eq!(make!(af_sin(std::ptr::null_mut())).unwrap_err(), AF_ERR_ARG);
    assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
    assert_eq!(last_error(), "af_sin: input: the array handle is null");

    let (mut message, mut len) = (std::ptr::dangling_mut(), -1);
    // SAFETY: both places are writable, and the other function returns a literal.
    let meaning = unsafe {
        af_get_last_error(&mut message, &mut len);
        std::ffi::CStr::from_ptr(af_err_to_string(AF_ERR_SIZE))
    };
    assert_eq!((message.is_null(), len, meaning), (true, 0, c"Invalid input size"));
}

#[test]
fn a_long_cause_is_cut_between_characters() {
    for start in ["", "x"] {
        let name = std::ffi::CString::new(start.to_owned() + &"é".repeat(1000)).unwrap();
        assert_eq!(make!(af_read_array_index(name.as_ptr(), 0)).unwrap_err(), AF_ERR_ARG);
        let cause = last_error();
        assert!((1022..1024).contains(&cause.len()) && cause.ends_with('é'), "{cause}");
    }
}
