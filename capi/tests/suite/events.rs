use std::ptr;

use af::*;
use arrayfuse::profile;

use crate::{
    alone::alone,
    support::{Af, call, get, make},
};

#[test]
fn a_mark_comes_after_the_work_given_before_it() {
    alone(&[], || {
        let event = get!(af_create_event()).unwrap();
        let sums = make!(af_accum(Af::column(&[1, 2, 3]).0, 0)).unwrap();
        call!(af_mark_event(event)).unwrap();
        call!(af_enqueue_wait_event(event)).unwrap();
        call!(af_block_event(event)).unwrap();
        let (items, counts) = profile(|| Ok(sums.items::<i32>())).unwrap();
        assert_eq!((items, counts.launches), (vec![1, 3, 6], 0));
        call!(af_delete_event(event)).unwrap();
    });
}

#[test]
fn only_a_live_event_can_be_used() {
    let (event, array) = (get!(af_create_event()).unwrap(), Af::column(&[1]));
    assert_eq!(call!(af_block_event(event)), Ok(()));
    assert_eq!([event, ptr::null_mut()].map(|it| call!(af_delete_event(it))), [Ok(()); 2]);
    assert_eq!(call!(af_delete_event(event)), Err(AF_ERR_ARG));
    for handle in [event, array.0, ptr::null_mut()] {
        assert_eq!(call!(af_mark_event(handle)), Err(AF_ERR_ARG));
        assert_eq!(call!(af_enqueue_wait_event(handle)), Err(AF_ERR_ARG));
        assert_eq!(call!(af_block_event(handle)), Err(AF_ERR_ARG));
    }
}
