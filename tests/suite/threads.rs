//! Many threads, the user's own rayon pool, and the end of the process.

use std::{
    process,
    sync::{Barrier, OnceLock, mpsc},
    thread,
    time::Duration,
};

use arrayfuse::{Array, CompiledProgram, DType, Device, Dim, Program, Result, raw, s};
use rayon::{ThreadPoolBuilder, prelude::*};

use crate::support::{
    Child, assert_values, fail_if_stuck, floats,
    jobs::{Stock, jobs},
    sized,
};

#[test]
fn new_threads_share_a_lazy_array_on_a_cold_cache() {
    let cache = tempfile::tempdir().unwrap();
    Child::new("cold").env("ARRAYFUSE_CACHE_DIR", cache.path()).run(|| {
        fail_if_stuck();
        let (y, start) = (floats([1.0, 2.0, 3.0]) + 1, &Barrier::new(9));
        thread::scope(|scope| {
            for (t, y) in (1..=8).map(|t| (t, y.clone())) {
                scope.spawn(move || {
                    start.wait();
                    assert_values((y * t).sum(..).unwrap(), &[9.0 * t as f32]);
                });
            }
            // So the last drop is on one of the readers.
            drop(y);
            start.wait();
        });
    });
}

/// Lazy arrays with a history, and a program, for many threads to use at once.
#[derive(Clone)]
struct Shared {
    leaf: Array,
    /// All 2, and the only owner of its input, which is large enough to be overwritten.
    twos: Array,
    /// All 6.
    sixes: Array,
    /// 1 to 9 and then all 1, by a chain of updates that each read the one before.
    counted: Array,
    program: std::sync::Arc<CompiledProgram>,
}

impl Shared {
    fn new(len: usize) -> Result<Self> {
        let leaf = Array::from(vec![3f32; len]).require_grad();
        let twos = Array::from(vec![1f32; len]) + 1.0;
        let mut counted = Array::from(vec![1f32; len]);
        for at in 1..=8 {
            counted.assign(s![at], counted.slice(s![at - 1])? + 1.0)?;
        }
        let program = Program::builder()
            .parameter("x", DType::F32, [Dim::range(1, len)])
            .build(|p| Ok(vec![p["x"].sum(..)?]))?;
        let program = program.compile(&Device::current())?.into();
        Ok(Self { sixes: &leaf * &twos, leaf, twos, counted, program })
    }

    /// Uses the arrays in one of ten ways, and lets go of them.
    fn check(self, way: usize) -> Result<()> {
        let Self { leaf, mut twos, sixes, mut counted, program } = self;
        let len = leaf.len();
        let (array, total) = match way % 10 {
            0 => (twos, 2 * len),
            1 => (sixes, 6 * len),
            2 => (twos.sum(..)?, 2 * len),
            3 => (twos + 1.0, 3 * len),
            4 => (leaf.grad(&sixes.backward()?).unwrap(), 2 * len),
            5 => (program.eval(&[("x", &sixes)])?.remove(0), 6 * len),
            6 => {
                let kept = len - 4 * way;
                (program.eval(&[("x", &twos.slice(s![..kept])?)])?.remove(0), 2 * kept)
            }
            7 => (counted, len + 36),
            8 => (counted.assign(s![8], 0.0).map(|()| counted)?, len + 27),
            _ => (twos.assign(s![0], 0.0).map(|()| twos)?, 2 * len - 2),
        };
        let sum: f64 = array.to_vec::<f32>()?.into_iter().map(f64::from).sum();
        assert_eq!(sum, total as f64, "way {way}");
        Ok(())
    }
}

#[test]
fn sixteen_threads_read_update_and_differentiate_the_same_arrays() {
    Child::new("sixteen").env("ARRAYFUSE_THREADS", "3").run(|| {
        fail_if_stuck();
        let start = &Barrier::new(16);
        for round in 0..sized(4, 60) {
            let shared = Shared::new(sized(1 << 14, 1 << (14 + round % 6))).unwrap();
            thread::scope(|scope| {
                for (way, shared) in vec![shared; 16].into_iter().enumerate() {
                    scope.spawn(move || {
                        start.wait();
                        shared.check(way + round).unwrap();
                    });
                }
            });
        }
        assert_eq!(Device::current().memory().in_use, 0);
    });
}

/// The threads go first, so that they race to make each plan, each table and the transpose of the shared sparse matrix.
#[test]
fn threads_that_do_every_job_at_once_get_the_bits_of_one() {
    Child::new("jobs").env("ARRAYFUSE_THREADS", "3").run(|| {
        fail_if_stuck();
        let (stock, start) = (&Stock::new(sized(24, 256)), &Barrier::new(4));
        for job @ (name, run) in jobs() {
            let answer = || {
                start.wait();
                raw::to_bytes(&run(stock.input(), stock)?)
            };
            let answers =
                thread::scope(|scope| [(); 4].map(|()| scope.spawn(answer)).map(|it| it.join()));
            let expected = stock.answer(job);
            assert!(answers.into_iter().all(|it| it.unwrap().unwrap() == expected), "{name}");
        }
    });
}

#[test]
fn the_users_rayon_pool_may_call_in() {
    Child::new("rayon").env("ARRAYFUSE_THREADS", "3").run(|| {
        fail_if_stuck();
        for threads in [1, 8] {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            // Large enough for the library to share each kernel among its own threads.
            let shared = Shared::new(sized(1 << 14, 1 << 20)).unwrap();
            let nested = |outer: usize| {
                (0..4).into_par_iter().try_for_each(|inner| shared.clone().check(4 * outer + inner))
            };
            pool.install(|| (0..4).into_par_iter().try_for_each(nested)).unwrap();
        }
    });
}

/// Stands for a program's own destructors, which outlast the driver and leave time for a crash.
fn linger_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn linger() {
        thread::sleep(Duration::from_millis(150));
    }
    atexit(linger);
}

#[test]
fn exit_is_quiet_with_arrays_alive_and_work_in_flight() {
    static GLOBAL: OnceLock<Array> = OnceLock::new();
    thread_local!(static LOCAL: Array = floats([1.0, 2.0]).sin());

    let start_work = || {
        linger_at_exit();
        let global = GLOBAL.get_or_init(|| Array::from(vec![1f32; sized(1 << 10, 1 << 20)]));
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; 4] {
            thread::spawn(move || {
                loop {
                    let sum = (global + LOCAL.with(|local| local.sum(..).unwrap())).sum(..);
                    sum.unwrap().item::<f32>().unwrap();
                    let _ = sender.send(());
                }
            });
        }
        receiver.iter().take(8).for_each(drop);
        LOCAL.with(Array::eval).unwrap();
    };
    let by_return = Child::new("return").run(start_work);
    let by_exit = Child::new("exit").run_then(start_work, || process::exit(0));
    assert_eq!(by_return.unwrap_or_default() + &by_exit.unwrap_or_default(), "");
}

/// NVRTC tears itself down at exit, under the feet of any thread that is inside it.
#[cfg(unix)]
#[test]
fn exit_is_quiet_while_another_thread_compiles() {
    for kernels_before in [0, 1] {
        let cache = tempfile::tempdir().unwrap();
        let child =
            Child::new(&kernels_before.to_string()).env("ARRAYFUSE_CACHE_DIR", cache.path());
        let printed = child.run(|| {
            linger_at_exit();
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || {
                for depth in (1..100).cycle() {
                    let x = (0..depth).fold(floats([1.0, 2.0]), |x, _| x.sin());
                    let _ = sender.send(());
                    x.eval().unwrap();
                }
            });
            receiver.iter().nth(kernels_before);
            // It only moves the exit into the compilation; any moment must do.
            thread::sleep(Duration::from_millis(20));
        });
        assert_eq!(printed.unwrap_or_default(), "");
    }
}
