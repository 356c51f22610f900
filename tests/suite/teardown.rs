//! Computing while a thread or the process ends, when other thread-locals are already gone.

#![cfg(target_os = "linux")]

use std::{
    ffi::c_void,
    process,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
};

use arrayfuse::{DType, raw};

use crate::support::{
    Child,
    jobs::{Job, Stock, jobs},
};

const PRODUCTS: &[Job] = &[
    ("F64 matmul", |x, _| x.cast(DType::F64).matmul(&x.t())),
    ("complex matmul", |x, _| x.cast(DType::C32).matmul(&x.t())),
    ("integer matmul", |x, _| x.cast(DType::I32).matmul(&x.t().cast(DType::I32))),
];

/// Every job's result, at a size that one thread computes and at one that several share.
fn answers() -> Vec<Vec<u8>> {
    let at_size = |side| {
        let stock = Stock::new(side);
        let answer = move |(_, job): Job| raw::to_bytes(&job(stock.input(), &stock)?);
        [&jobs(), PRODUCTS].concat().into_iter().map(answer)
    };
    [40, 400].into_iter().flat_map(at_size).map(Result::unwrap).collect()
}

static EARLIER_ANSWERS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(answers);

extern "C" fn compute_again() {
    assert!(answers() == *EARLIER_ANSWERS);
    eprintln!("the same");
}

/// `arrange` has `compute_again` called once the calling thread ends, which `finish` may bring about.
fn assert_computes_late(arrange: fn(), finish: fn()) {
    let child = Child::new("late").env("ARRAYFUSE_DEVICE", "cpu").env("ARRAYFUSE_THREADS", "2");
    let on_a_new_thread = move || {
        arrange();
        LazyLock::force(&EARLIER_ANSWERS);
        finish();
    };
    let printed = child.run_then(|| (), || thread::spawn(on_a_new_thread).join().unwrap());
    assert!(printed.is_none_or(|printed| printed == "the same\n"));
}

#[test]
fn an_exit_handler_may_compute() {
    // SAFETY: the handler is a plain function.
    assert_computes_late(|| _ = unsafe { libc::atexit(compute_again) }, || process::exit(0));
}

#[test]
fn a_thread_locals_destructor_may_compute() {
    struct Late;

    impl Drop for Late {
        fn drop(&mut self) {
            compute_again();
        }
    }

    thread_local!(static LATE: Late = const { Late });
    assert_computes_late(|| LATE.with(|_| ()), || ());
}

/// C's thread-locals can outlive even Rust's record of the thread.
#[test]
fn a_thread_keys_destructor_may_compute() {
    static KEY: AtomicU32 = AtomicU32::new(0);

    /// Destructors run in rounds for as long as values are set again.
    fn wait_rounds(rounds: usize) {
        // SAFETY: the key is live, and its value is only a number.
        unsafe { libc::pthread_setspecific(KEY.load(Relaxed), rounds as *const c_void) };
    }

    extern "C" fn destroy(rounds: *mut c_void) {
        if rounds.addr() == 1 { compute_again() } else { wait_rounds(rounds.addr() - 1) }
    }

    let arrange = || {
        // SAFETY: the call is given a live key and a plain function.
        assert_eq!(unsafe { libc::pthread_key_create(KEY.as_ptr(), Some(destroy)) }, 0);
        wait_rounds(3);
    };
    assert_computes_late(arrange, || ());
}
