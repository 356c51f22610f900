//! Each driver call fails in turn: the outcome is an error or the right result, and nothing leaks.

use arrayfuse::{Array, DType, Device, Error, Result, profile, raw};
use cudarc::driver::result::mem_get_info;

use super::controls::{fail_call, live_handles};
use crate::support::{
    Child, assert_error, assert_values, fail_if_stuck, floats,
    jobs::{Job, Stock, jobs},
};

const OUT_OF_MEMORY: u32 = 2;
const UNKNOWN: u32 = 999;

/// The driver's own count of free bytes, and of handles, once the cache is empty.
pub fn resources(device: &Device) -> (usize, usize) {
    device.release_cached();
    raw::stream(device).unwrap();
    (mem_get_info().unwrap().0, live_handles())
}

#[track_caller]
fn assert_blames_the_driver(outcome: &Result<()>) {
    let is_fair = |error: &Error| {
        matches!(error, Error::OutOfMemory { .. }) || error.to_string().contains("CUDA error")
    };
    assert!(outcome.as_ref().err().is_none_or(is_fair), "{outcome:?}");
}

/// Fails each call of the named jobs in turn, and returns how many calls there were.
fn sweep(side: usize, is_wanted: fn(&str) -> bool) -> u64 {
    const TO_PEER: Job = ("to a peer", |x, _| x.to(&Device::cuda(1)?)?.to(&x.device()));
    let (stock, mut calls) = (Stock::new(side), 0);
    let resources_of_both = || {
        let gpus = [1, 0].map(|ordinal| Device::cuda(ordinal).unwrap());
        // Handles are counted over all devices, so both must first give back what they can.
        gpus.iter().for_each(Device::release_cached);
        gpus.each_ref().map(resources)
    };
    for job in jobs().into_iter().chain([TO_PEER]).filter(|job| is_wanted(job.0)) {
        let answer = stock.answer(job);
        for nth in 1.. {
            let mut has_failed = false;
            let mut attempt = || {
                stock.attempt(job, &answer, |run| {
                    fail_call(nth, UNKNOWN);
                    run();
                    has_failed = fail_call(0, 0);
                })
            };
            // Reading after a failure may take other kernels, which stay loaded. Both attempts start
            // with empty caches, so that the same call fails in each.
            resources_of_both();
            assert_blames_the_driver(&attempt());
            let (before, outcome) = (resources_of_both(), attempt());
            assert_eq!(resources_of_both(), before, "{} leaks if call {nth} fails", job.0);
            if !has_failed {
                outcome.unwrap();
                break;
            }
            calls += 1;
        }
    }
    calls
}

#[test]
#[ignore = "needs the simulator"]
fn any_call_of_any_job_may_fail() {
    Child::new("all").run(|| {
        fail_if_stuck();
        assert!(sweep(24, |_| true) > 200);
    });
}

/// A kernel that has overwritten some of its input cannot simply run again.
#[test]
#[ignore = "needs the simulator"]
fn an_update_in_place_may_fail_half_way() {
    for grid in ["2147483647,1,1", "3,1,1"] {
        Child::new(grid).env("CUDA_SIM_MAX_GRID", grid).run(|| {
            fail_if_stuck();
            assert!(sweep(128, |name| name.ends_with("in place")) > 20);
        });
    }
}

/// Opens a GPU and computes on it for the first time.
fn first_run(ordinal: usize) -> Result<()> {
    let sum = Device::cuda(ordinal)?.scope(|| Array::from_slice(&[1f32, 2.], [2]))? + 1;
    assert_eq!(sum.to_vec::<f32>()?, [2.0, 3.0]);
    Ok(())
}

/// Each attempt has a GPU of its own, so that it starts from nothing.
#[test]
#[ignore = "needs the simulator"]
fn any_call_of_a_first_run_may_fail() {
    Child::new("fresh").env("CUDA_SIM_DEVICES", "200").run(|| {
        fail_if_stuck();
        first_run(0).unwrap();
        let ((free, handles), mut ordinal) = (resources(&Device::cuda(0).unwrap()), 0);
        for status in [UNKNOWN, OUT_OF_MEMORY] {
            for nth in 1.. {
                ordinal += 1;
                fail_call(nth, status);
                let (outcome, has_failed) = (first_run(ordinal), fail_call(0, 0));
                assert_blames_the_driver(&outcome);
                assert!(status == UNKNOWN || !matches!(outcome, Err(Error::Compile { .. })));
                first_run(ordinal).unwrap();
                let left = resources(&Device::cuda(ordinal).unwrap());
                assert_eq!(left, (free, handles * (ordinal + 1)), "call {nth}: {outcome:?}");
                if !has_failed {
                    break;
                }
            }
        }
        assert!(ordinal > 50);
    });
}

/// The driver starts once in a process, and the default device is chosen once.
#[test]
#[ignore = "needs the simulator"]
fn a_failure_while_the_default_is_chosen_is_an_error_or_a_warning() {
    for call in ["cuInit", "cuDeviceGetCount", "cuDriverGetVersion", "cuStreamCreate"] {
        let child = |label: &str| {
            let child = Child::new(&format!("{label} {call}")).env("CUDA_SIM_DEVICES", "1");
            child.env("CUDA_SIM_FAIL_CALL", format!("{call}:1"))
        };
        child("asked").run(|| assert_error!((floats([1.0]) + 1).to_vec::<f32>(), Device, call));
        let warnings = child("unasked")
            .without("ARRAYFUSE_DEVICE")
            .run(|| assert_values(floats([1.0, 2.0]) + 1, &[2f32, 3.]));
        assert!(warnings.is_none_or(|warnings| warnings.matches("using the CPU").count() == 1));
    }
}

#[test]
#[ignore = "needs the simulator"]
fn a_call_that_finds_no_memory_is_tried_again_with_the_cache_emptied() {
    for call in
        ["cuMemAllocFromPoolAsync", "cuLibraryLoadData", "cuKernelGetFunction", "cuLaunchKernel"]
    {
        let child = Child::new(call).env("CUDA_SIM_FAIL_CODE", OUT_OF_MEMORY.to_string());
        let printed =
            child.env("CUDA_SIM_FAIL_CALL", format!("{call}:1")).run(|| first_run(0).unwrap());
        assert!(printed.is_none_or(|printed| printed.contains(call)));
    }
    Child::new("full").env("CUDA_SIM_MEMORY", "1M").run(|| {
        let upload = |len| Array::from_slice(&vec![0u8; len], [len]).map(drop);
        upload(1 << 19).unwrap();
        assert_eq!(Device::current().memory().cached, 1 << 19);
        assert_error!(upload(1 << 21), OutOfMemory, "cuda:0", "2097152");
        assert_eq!(Device::current().memory().cached, 0);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_profile_that_cannot_time_a_kernel_says_so() {
    Child::new("timing").env("CUDA_SIM_FAIL_CALL", "cuEventElapsedTime:1").run(|| {
        let x = Array::ones([2], DType::F32).unwrap();
        assert_error!(profile(|| x.eval()), Device, "cuEventElapsedTime");
        assert_values(x, &[1f32, 1.]);
    });
}
