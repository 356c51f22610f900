//! Work that ArrayFire does at once is done when `af_sync` returns.

use std::{ptr, thread};

use af::*;

use crate::{
    alone::alone,
    support::{Af, call, get, make},
};

fn launches(work: impl FnOnce()) -> usize {
    let run = || {
        work();
        Ok(())
    };
    arrayfuse::profile(run).unwrap().1.launches
}

fn sync() {
    call!(af_sync(-1)).unwrap();
}

fn matrix() -> Af {
    Af::new(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2])
}

fn square(x: &Af) -> Af {
    make!(af_matmul(x.0, x.0, AF_MAT_NONE, AF_MAT_NONE)).unwrap()
}

fn double(x: &Af) -> Af {
    make!(af_add(x.0, x.0, false)).unwrap()
}

#[test]
fn results_are_computed_whether_they_are_kept_or_not() {
    alone(&[], || {
        let x = matrix();
        let functions: [&dyn Fn() -> Af; 7] = [
            &|| square(&x),
            &|| double(&square(&x)),
            &|| make!(af_index(square(&x).0, 2, [af_span; 2].as_ptr())).unwrap(),
            &|| make!(af_sum(x.0, 0)).unwrap(),
            &|| make!(af_sort(x.0, 0, true)).unwrap(),
            &|| make!(af_join(0, x.0, x.0)).unwrap(),
            &|| make!(af_randu(1, &4, f32)).unwrap(),
        ];
        for (case, function) in functions.into_iter().enumerate() {
            let once = launches(|| call!(af_eval(function().0)).unwrap());
            let discarded = launches(|| {
                (0..3).for_each(|_| drop(function()));
                sync();
            });
            assert!(once > 0 && discarded == 3 * once, "case {case}: {once}, {discarded}");
            let kept = function();
            sync();
            assert_eq!(launches(|| call!(af_eval(kept.0)).unwrap()), 0, "case {case}");
        }
    });
}

#[test]
fn a_result_that_is_overwritten_is_computed_too() {
    alone(&[], || {
        let (x, mut c, factors) = (matrix(), matrix(), [1.0f32, 0.0]);
        let [one, zero] = factors.each_ref().map(|factor| ptr::from_ref(factor).cast());
        let count = launches(|| {
            for _ in 0..3 {
                call!(af_gemm(&mut c.0, AF_MAT_NONE, AF_MAT_NONE, one, x.0, x.0, zero)).unwrap();
            }
            sync();
        });
        assert_eq!(count, 3);
    });
}

#[test]
fn another_threads_work_is_finished_too() {
    alone(&[], || {
        let handle = thread::spawn(|| {
            let product = std::mem::ManuallyDrop::new(square(&matrix()));
            product.0.addr()
        });
        let product = Af(ptr::without_provenance_mut(handle.join().unwrap()));
        assert_eq!(launches(sync), 1);
        assert_eq!(product.items::<f32>(), [7.0, 10.0, 15.0, 22.0]);
    });
}

#[test]
fn nothing_is_computed_twice_or_that_arrayfire_leaves_lazy() {
    alone(&[], || {
        let x = matrix();
        let lazy = launches(|| {
            let two = make!(af_constant(2.0, 1, &1, f32)).unwrap();
            let twos = make!(af_tile(two.0, 2, 2, 1, 1)).unwrap();
            let _kept = make!(af_mul(x.0, twos.0, false)).unwrap();
            drop(make!(af_sin(double(&x).0)));
            sync();
        });
        let fused = launches(|| {
            let noise = make!(af_randu(1, &4, f32)).unwrap();
            let retained = make!(af_retain_array(noise.0)).unwrap();
            get!(2, af_sum_all(double(&retained).0)).unwrap();
            drop((noise, retained));
            sync();
        });
        assert_eq!((lazy, fused), (0, 1));
    });
}

#[test]
fn work_that_cannot_be_done_is_reported_once() {
    alone(&[], || {
        let _vast = make!(af_randu(1, &(1 << 56), f32)).unwrap();
        let product = square(&matrix());
        assert_eq!([(); 2].map(|()| call!(af_sync(-1))), [Err(AF_ERR_NO_MEM), Ok(())]);
        assert_eq!(launches(|| call!(af_eval(product.0)).unwrap()), 0);
    });
}
