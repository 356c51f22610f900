//! A forked child goes on computing on the CPU, and is told that it cannot on a GPU.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{
    fs,
    panic::{self, AssertUnwindSafe},
    sync::mpsc,
    thread,
};

use arrayfuse::{Array, DType, Device, info};

use crate::support::{Child, assert_error, assert_values, floats};

/// Runs `body` in a forked child, which must neither panic nor hang.
#[track_caller]
fn in_a_fork(body: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: the child leaves by `_exit`, and so never returns to the test.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(panic::catch_unwind(AssertUnwindSafe(body)).is_err().into());
            }
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    assert_eq!(status, 0, "a status of {} is a hang", libc::SIGALRM);
}

fn on_the_cpu(label: &str) -> Child {
    Child::new(label).env("ARRAYFUSE_DEVICE", "cpu").env("ARRAYFUSE_THREADS", "2")
}

#[test]
fn a_child_finds_no_lock_held_by_a_thread_that_makes_small_calls() {
    /// Its expression is one of many, so that some are new.
    fn small_calls(shared: &Array, round: usize) {
        let step = |x: Array, bit: usize| if round >> bit & 1 == 0 { x * 1.0 } else { x + 0.0 };
        assert_values((0..12).fold(shared.clone(), step), &[2f32, 3.]);
        for _ in 0..20 {
            Device::cpu().memory();
            Device::cpu().release_cached();
        }
    }

    on_the_cpu("busy").run(|| {
        let shared = floats([1.0, 2.0]) + 1;
        for shared in vec![shared.clone(); 2] {
            thread::spawn(move || (0..usize::MAX).for_each(|round| small_calls(&shared, round)));
        }
        (0..200).for_each(|round| in_a_fork(|| small_calls(&shared, round)));
    });
}

#[test]
fn a_child_never_sees_half_of_an_update_in_place() {
    on_the_cpu("updating").run(|| {
        let (sender, receiver) = mpsc::sync_channel(0);
        thread::spawn(move || {
            loop {
                let sum = Array::from(vec![1f32; 1 << 21]) + 1.0;
                let Ok(()) = sender.send(sum.clone()) else { break };
                sum.eval().unwrap();
            }
        });
        for sum in receiver.iter().take(30) {
            in_a_fork(|| assert!(sum.to_vec::<f32>().unwrap() == vec![2.0; 1 << 21]));
        }
    });
}

#[test]
fn a_child_may_be_forked_while_the_library_starts() {
    fn first_calls() {
        let x = Array::ones([20, 20], DType::F32).unwrap();
        assert_values(x.matmul(&x).unwrap().max(..).unwrap(), &[20f32]);
    }

    on_the_cpu("starting").run(|| {
        // Each of these starts from nothing, since this process never calls the library.
        for _ in 0..20 {
            in_a_fork(|| {
                let (sender, started) = mpsc::channel();
                thread::spawn(move || sender.send(()).map(|()| first_calls()));
                started.recv().unwrap();
                (0..3).for_each(|_| in_a_fork(first_calls));
            });
        }
    });
}

#[test]
fn a_child_starts_threads_of_its_own_and_leaks_nothing() {
    const LAUNCHES: i32 = 1000;
    on_the_cpu("large").run(|| {
        let x = Array::from(vec![1f32; 1 << 19]);
        let launch = || (&x + 1.0).eval().unwrap();
        // SAFETY: it only reads the allocator's counts.
        let allocated = || unsafe { libc::mallinfo() }.uordblks;
        launch();
        in_a_fork(|| {
            launch();
            let before = allocated();
            (0..LAUNCHES).for_each(|_| launch());
            let growth = allocated() - before;
            assert!(growth < 50 * LAUNCHES, "{growth} bytes");
            assert_eq!(fs::read_dir("/proc/self/task").unwrap().count(), 2);
        });
    });
}

#[test]
fn a_child_can_use_no_gpu_and_does_no_harm_to_its_parents() {
    let printed = Child::new("parent").run(|| {
        let x = floats([1.0, 2.0]);
        assert_values(&x + 1, &[2f32, 3.]);
        let mut inherited = Some(floats([3.0]));
        in_a_fork(|| {
            if x.device().is_cuda() {
                assert_error!((&x + 1).to_vec::<f32>(), Device, "fork", "CPU");
                assert_error!(x.sin().to_vec::<f32>(), Device, "fork");
                assert_error!(Array::from_slice(&[1f32], [1]), Device, "fork");
                assert_error!(x.device().sync(), Device, "fork");
                assert_error!(Device::cuda(0), Device, "fork");
                assert!(info().to_string().contains("fork"));
            } else {
                assert_values(&x + 1, &[2f32, 3.]);
            }
            drop(inherited.take());
            x.device().release_cached();
            assert_eq!(x.device().memory().cached, 0);
            assert_values(Device::cpu().scope(|| floats([1.0])) + 1, &[2f32]);
        });
        assert_values(inherited.unwrap() + 1, &[4f32]);
    });
    // The simulator would complain of any driver call from the child.
    assert_eq!(printed.unwrap_or_default(), "");
}
