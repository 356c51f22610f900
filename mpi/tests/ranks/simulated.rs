//! Tests that need the CUDA simulator, with its two GPUs.

use std::ffi::{CStr, c_char, c_void};

use arrayfuse::{Array, DType, Device, Pad, raw};
use arrayfuse_mpi::{Error, Grid, World};

use crate::{
    collectives::check_all,
    failures::assert_fails,
    halos,
    job::{Outcome, function, on_ranks, on_ranks_with, shared_folder, traffic},
    values::{assert_same_bits, sample},
};

fn simulator() -> *mut c_void {
    // SAFETY: the name is terminated, and the library is loaded already.
    unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) }
}

/// The driver's calls so far whose names start so.
fn calls(prefix: &CStr) -> u64 {
    type Count = extern "C" fn(*const c_char) -> u64;
    // SAFETY: the simulator defines it with this signature.
    unsafe { function::<Count>(simulator(), c"cuSimCountCalls")(prefix.as_ptr()) }
}

/// Fails the `n`th driver call from now, or none for 0. Says whether the failure asked for before has happened.
fn fail_call(n: u64) -> bool {
    const UNKNOWN_ERROR: u32 = 999;
    type Fail = extern "C" fn(u64, u32) -> bool;
    // SAFETY: the simulator defines it with this signature.
    unsafe { function::<Fail>(simulator(), c"cuSimFailCall")(n, UNKNOWN_ERROR) }
}

fn has_its_turn(world: &World) -> Outcome {
    assert_eq!(world.device().ordinal(), Some(world.rank() % 2));
    assert_eq!(Array::from([1, 2]).device(), world.device());
    assert_eq!(std::thread::spawn(Device::current).join().unwrap(), world.device());
    assert_eq!(calls(c"cuDevicePrimaryCtxRetain"), 1);
    Ok(())
}

#[test]
#[ignore = "needs the simulator"]
fn ranks_take_the_gpus_in_turn_and_open_no_other() {
    on_ranks_with(&["-u", "ARRAYFUSE_DEVICE"], &[3], |world| has_its_turn(&world));
}

#[test]
#[ignore = "needs the simulator"]
fn so_they_do_if_cuda_is_asked_for() {
    on_ranks_with(&["ARRAYFUSE_DEVICE=cuda"], &[3], |world| has_its_turn(&world));
}

#[test]
#[ignore = "needs the simulator"]
fn a_gpu_that_is_named_is_kept() {
    on_ranks_with(&["ARRAYFUSE_DEVICE=cuda:1"], &[2], |world| {
        assert_eq!(world.device().ordinal(), Some(1));
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulator"]
fn ranks_fill_one_kernel_cache_at_once() {
    on_ranks(&[4], |world| {
        raw::set_cache_folder(shared_folder());
        let x = Array::from([world.rank() as f32; 5]);
        assert_eq!(world.all_sum(&(&x * &x + 1.0))?, Array::from([18f32; 5]));
        world.all_gather(&x, 0)?.eval()?;
        // Each kernel is there once, however many ranks compiled it.
        let kernels = calls(c"cuLibraryLoadData") + calls(c"cuModuleLoadData");
        assert_eq!(std::fs::read_dir(shared_folder())?.count() as u64, kernels);
        Ok(())
    });
}

/// Copies to or from the host, and buffers on the GPU that MPI was given, in a steady exchange of two faces.
fn route(world: &World) -> Outcome<(u64, u64)> {
    let grid = Grid::with_blocks(world, [20, 6], [true, false], [world.size(), 1])?;
    let local = sample(1, grid.local_shape(), DType::F32)?;
    grid.with_halo(&local, 1)?.eval()?;
    let copies = || calls(c"cuMemcpyDtoH") + calls(c"cuMemcpyHtoD");
    let stages = || calls(c"cuMemAllocHost") + calls(c"cuMemAlloc_v2");
    let (copies_before, stages_before, _) = (copies(), stages(), traffic());
    grid.with_halo(&local, 1)?.eval()?;
    assert_eq!(stages(), stages_before, "the stage is kept");
    Ok((copies() - copies_before, traffic().device_buffers))
}

#[test]
#[ignore = "needs the simulator"]
fn a_plain_mpi_gets_page_locked_memory() {
    on_ranks(&[2], |world| {
        assert!(!world.is_cuda_aware());
        assert_eq!(route(&world)?, (4, 0));
        assert!(calls(c"cuMemAllocHost") > 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_cuda_aware_mpi_gets_the_gpus_memory() {
    on_ranks_with(&["PROBE_CUDA_AWARE=1"], &[3], |world| {
        assert!(world.is_cuda_aware());
        // The four copies are the stand-in's own.
        assert_eq!(route(&world)?, (4, 4));
        assert_eq!(calls(c"cuMemAlloc_v2"), 1, "its memory is not from the pool");
        for shape in [[7, 5], [0, 3], [251, 151]] {
            check_all(&world, &|rank| sample(rank, &shape, DType::F64), "CUDA-aware")?;
        }
        halos::check(&world, &[7, 5], &[false, true], &[(3, Pad::Reflect)])
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_rank_that_runs_out_of_memory_tells_the_others() {
    on_ranks_with(&["CUDA_SIM_MEMORY=64M"], &[2], |world| {
        let _ballast = raw::Storage::allocate(&world.device(), world.rank() * (56 << 20))?;
        let x = raw::from_bytes(&vec![0; 5 << 20], [5 << 20], DType::U8)?;
        assert_fails(world.all_gather(&x, 0), 1, "out of memory on cuda:1");
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulator"]
fn whichever_driver_call_fails_all_ranks_get_one_outcome() {
    on_ranks(&[4], |world| {
        let grid = Grid::with_blocks(&world, [8, 8], [true; 2], [2, 2])?;
        let local = sample(world.rank(), &[4, 4], DType::F32)?;
        let expected = grid.with_halo(&(&local + 1.0), 1)?;
        let anyone = |holds: bool| -> Outcome<i64> {
            let flag = Device::cpu().scope(|| Array::from([i64::from(holds)]));
            Ok(world.all_sum(&flag)?.item()?)
        };
        for n in 1.. {
            fail_call(if world.rank() == 2 { n } else { 0 });
            let outcome = grid.with_halo(&(&local + 1.0), 1);
            let has_failed = fail_call(0);
            assert!(matches!(anyone(outcome.is_err())?, 0 | 4), "call {n}");
            match outcome {
                Ok(wide) => assert_same_bits(&wide, &expected, n),
                Err(error) => assert!(matches!(error, Error::Failed { rank: 2, .. }), "{error}"),
            }
            if anyone(has_failed)? == 0 {
                assert!(n > 10, "only {n} calls were tried");
                return Ok(());
            }
        }
        unreachable!()
    });
}
