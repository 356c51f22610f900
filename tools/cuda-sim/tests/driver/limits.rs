//! What the driver refuses to load or launch, each beside the most that it accepts.

use crate::gpu::{Gpu, assert_refused, get, kernel, module, ok};
use cuda_sim::Status;
use cuda_sim::api::*;

const INVALID: Status = Status::INVALID_VALUE;
const ONE: [u32; 3] = [1; 3];

#[test]
fn grids_and_blocks_have_limits_and_a_refusal_does_not_stick() {
    let gpu = Gpu::new();
    let function = gpu.load(&kernel(""));
    let launch = |grid, block| gpu.launch(function, grid, block, 0, 0);
    for grid in [[1, 65_536, 1], [1, 1, 65_536], [1 << 31, 1, 1], [1, 0, 1]] {
        assert_refused(launch(grid, ONE), INVALID, &format!("grid {grid:?}"));
    }
    assert_refused(launch(ONE, [1, 1, 65]), INVALID, "block [1, 1, 65]");
    assert_refused(launch(ONE, [32, 33, 1]), INVALID, "1056 threads");
    ok(launch([1, 65_535, 1], ONE));
    ok(launch(ONE, [4, 4, 64]));
    ok(cuCtxSynchronize());
}

#[test]
fn launch_bounds_are_honoured() {
    let gpu = Gpu::new();
    let bounded = gpu.load(&module("", ".maxntid 128, 1, 1", ""));
    assert_eq!(get(|value| cuFuncGetAttribute(value, 0, bounded)), 128);
    ok(gpu.launch(bounded, ONE, [16, 8, 1], 0, 0));
    assert_refused(gpu.launch(bounded, ONE, [129, 1, 1], 0, 0), INVALID, "over the limit 128");
    let exact = gpu.load(&module("", ".reqntid 64", ""));
    ok(gpu.launch(exact, ONE, [64, 1, 1], 0, 0));
    assert_refused(gpu.launch(exact, ONE, [32, 1, 1], 0, 0), INVALID, "required");
}

#[test]
fn shared_memory_stops_at_48_kibibytes_unless_raised() {
    let gpu = Gpu::new();
    let function = gpu.load(&kernel(""));
    let launch = |bytes| gpu.launch(function, ONE, ONE, bytes, 0);
    let (default, most) = ((48 << 10) - 256, (227 << 10) - 256);
    ok(launch(default));
    assert_refused(launch(default + 1), INVALID, "dynamic shared memory");
    assert_refused(cuFuncSetAttribute(function, 8, most + 1), INVALID, "over the limit");
    ok(cuFuncSetAttribute(function, 8, most));
    ok(launch(most as u32));

    let declare = |bytes| gpu.try_load(&kernel(&format!(".shared .b8 more[{bytes}];")));
    assert!(declare(default).is_ok());
    assert_refused(declare(default + 1).unwrap_err(), Status::INVALID_PTX, "static shared");
}

#[test]
fn parameters_stop_at_4096_bytes() {
    let gpu = Gpu::new();
    let load = |bytes: u32| {
        gpu.try_load(&format!(".version 8.0 .target sm_75 .entry k(.param .b8 p[{bytes}]) {{}}"))
    };
    assert!(load(4096).is_ok());
    assert_refused(load(4097).unwrap_err(), Status::INVALID_PTX, "4097 bytes of parameters");
}

#[test]
fn what_is_not_understood_is_refused_at_load() {
    let gpu = Gpu::new();
    gpu.load(&kernel("add.s32 %r0, %r1, %r2;"));
    for line in [
        "frobnicate.s32 %r0, %r1, %r2;",
        "add.sideways.s32 %r0, %r1, %r2;",
        "add.s32 %r0, %r1;",
        "add.s32 %r0, %r1, %r8;",
        "ld.global.v4.u32 {%r0, %r1}, [%data];",
        "bar.sync 1, 32;",
        "bra NOWHERE;",
    ] {
        let words = format!("PTX line 14: unknown instruction in kernel k: {line}");
        assert_refused(gpu.try_load(&kernel(line)).unwrap_err(), Status::INVALID_PTX, &words);
    }
    let recursive = module(".func f() { call f; }", "", "call f;");
    assert_refused(gpu.try_load(&recursive).unwrap_err(), Status::INVALID_PTX, "recursion");
}

#[test]
fn a_module_that_is_cut_short_is_refused() {
    let gpu = Gpu::new();
    let ptx =
        module(".global .b8 a[2] = {1, 2};", ".maxntid 32", "@!%p0 ld.v2.u8 {%r0, _}, [a+-0];");
    gpu.load(&ptx);
    for end in ptx.find(".entry").unwrap() + 1..ptx.len() {
        assert_eq!(gpu.try_load(&ptx[..end]), Err(Status::INVALID_PTX), "{}", &ptx[..end]);
    }
}

#[test]
fn only_ptx_that_suits_the_driver_and_the_device_loads() {
    let gpu = Gpu::new();
    let with = |from, to| gpu.try_load(&kernel("").replace(from, to)).map(drop);
    assert_eq!(with("8.0", "9.0"), Ok(()));
    assert_eq!(with("8.0", "9.1"), Err(Status::UNSUPPORTED_PTX_VERSION));
    assert_eq!(with("sm_90", "sm_75"), Ok(()));
    assert_eq!(with("sm_90", "sm_100"), Err(Status::INVALID_PTX));
    assert_eq!(gpu.try_load("\x7fELF\x02\x01\x01"), Err(Status::NO_BINARY_FOR_GPU));
    assert_eq!(gpu.try_load("garbage"), Err(Status::INVALID_IMAGE));
}
