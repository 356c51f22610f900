//! Work that ArrayFire does at once is done when `af_sync` returns.

use std::{ptr, thread};

use af::*;

use crate::{
    alone::alone,
    support::{Af, call, get, make},
};

fn counts(work: impl FnOnce()) -> arrayfuse::Profile {
    let run = || {
        work();
        Ok(())
    };
    arrayfuse::profile(run).unwrap().1
}

fn launches(work: impl FnOnce()) -> usize {
    counts(work).launches
}

fn randu(len: dim_t) -> Af {
    make!(af_randu(1, &len, f32)).unwrap()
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
            let mask = make!(af_gt(x.0, twos.0, false)).unwrap();
            let _chosen = make!(af_select(mask.0, x.0, twos.0)).unwrap();
            drop(make!(af_select_scalar_r(mask.0, x.0, 0.0)));
            drop(make!(af_shift(x.0, 1, 0, 0, 0)));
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
fn work_that_cannot_be_done_fails_only_its_reader() {
    alone(&[], || {
        let vast = randu(1 << 56);
        let start = make!(af_index(vast.0, 1, &af_make_seq(0.0, 3.0, 1.0))).unwrap();
        assert_eq!(launches(sync), 0);
        let picked = make!(af_lookup(vast.0, Af::column(&[1, 5]).0, 0)).unwrap();
        let product = square(&matrix());
        sync();
        assert_eq!(launches(|| call!(af_eval(product.0)).unwrap()), 0);
        assert_eq!(call!(af_eval(picked.0)), Err(AF_ERR_NO_MEM));
        assert_eq!(launches(|| drop((vast, start))), 0);
    });
}

#[test]
fn an_input_that_was_fused_is_not_stored() {
    alone(&[], || {
        let x = randu(1 << 10);
        let sum = make!(af_sum(x.0, 0)).unwrap();
        call!(af_eval(sum.0)).unwrap();
        assert_eq!(launches(sync), 0);
    });
}

#[test]
fn an_elementwise_result_owes_only_lazy_operands_of_its_size() {
    alone(&[], || {
        const LEN: usize = 64;
        let outer = |x: &Af| {
            let row = make!(af_transpose(x.0, false)).unwrap();
            make!(af_sub(x.0, row.0, true)).unwrap()
        };
        let (uploaded, evaluated) = (Af::column(&[1.0f32; LEN]), randu(LEN as dim_t));
        call!(af_eval(evaluated.0)).unwrap();
        let of_stored = launches(|| {
            let _kept = (double(&evaluated), outer(&evaluated));
            drop(outer(&uploaded));
            sync();
        });
        let of_lazy = counts(|| {
            let _kept = outer(&randu(LEN as dim_t));
            sync();
        });
        assert_eq!((of_stored, of_lazy.launches), (0, 1));
        assert!(of_lazy.allocated_bytes < LEN * LEN, "{of_lazy:?}");
    });
}

#[test]
fn skipping_random_numbers_takes_no_memory() {
    // Small results are simply stored, and this many numbers would keep a simulated GPU for minutes.
    alone(&[("ARRAYFUSE_DEVICE", "cpu")], || {
        let large = counts(|| drop(randu((8 << 20) + 1)));
        assert!(large.launches == 1 && large.allocated_bytes < 1 << 20, "{large:?}");
        assert_eq!(launches(|| drop(randu(1 << 30))), 0);
    });
}

#[test]
fn a_view_that_arrayfire_copies_is_copied_unless_it_is_used() {
    alone(&[], || {
        let x = Af::new(&[1.0f32; 16], &[4, 4]);
        let rows = |step| {
            make!(af_index(x.0, 2, [af_make_seq(0.0, 2.0, step), af_span].as_ptr())).unwrap()
        };
        let functions: [&dyn Fn() -> Af; 6] = [
            &|| make!(af_transpose(x.0, false)).unwrap(),
            &|| make!(af_flip(x.0, 0)).unwrap(),
            &|| make!(af_reorder(x.0, 1, 0, 2, 3)).unwrap(),
            &|| make!(af_copy_array(x.0)).unwrap(),
            &|| make!(af_diag_extract(x.0, 0)).unwrap(),
            &|| rows(2.0),
        ];
        for (case, function) in functions.into_iter().enumerate() {
            let discarded = launches(|| drop(function()));
            let kept = launches(|| {
                let _kept = function();
                (0..2).for_each(|_| sync());
            });
            let used = launches(|| drop(double(&function())));
            assert_eq!((discarded, kept, used), (1, 1, 0), "case {case}");
        }
        assert_eq!(launches(|| drop(rows(1.0))), 0);
    });
}

#[test]
fn a_result_that_another_thread_releases_is_computed() {
    alone(&[], || {
        let x = matrix();
        let hand_over = || {
            let handle = std::mem::ManuallyDrop::new(square(&x)).0.addr();
            thread::spawn(move || drop(Af(ptr::without_provenance_mut(handle)))).join().unwrap();
        };
        hand_over();
        assert_eq!(launches(sync), 1);
        // They do not pile up in a program that never waits.
        assert_eq!(launches(|| (0..4).for_each(|_| hand_over())), 3);
    });
}

#[test]
fn a_pointer_stays_while_other_threads_use_its_handle() {
    alone(&[], || {
        let x = square(&matrix());
        let (pointer, handle) = (get!(af_get_device_ptr(x.0)), x.0.addr());
        thread::scope(|scope| {
            let other = scope.spawn(|| {
                for _ in 0..2000 {
                    get!(af_get_elements(ptr::without_provenance_mut(handle))).unwrap();
                    sync();
                }
            });
            loop {
                assert_eq!([get!(af_get_device_ptr(x.0)), get!(af_get_raw_ptr(x.0))], [pointer; 2]);
                if other.is_finished() {
                    break;
                }
            }
        });
    });
}
