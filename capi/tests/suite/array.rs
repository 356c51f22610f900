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
