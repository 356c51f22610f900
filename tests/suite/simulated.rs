//! Machines that only the simulator can conjure: other cards, old drivers, failing calls.

mod balance;
mod blocking;
mod compiler;
mod contention;
pub mod controls;
mod driver_failures;
mod graphs;
mod kernel_cache;
mod launches;
mod linalg;
mod neighbours;
mod sparse;
mod transfers;
mod transforms;

use arrayfuse::{Array, BinaryOp, DType, Device, Keep, Result, eval, info};

use crate::support::{Child, Dice, assert_error, assert_values, floats};

fn add_one() {
    assert_values(floats([1.0, 2.0]) + 1, &[2f32, 3.]);
}

/// Runs each skeleton on shapes that need many blocks.
fn every_skeleton() {
    let mut dice = Dice(22);
    let (a, b) = (dice.model(&[5, 270, 140], DType::F32), dice.model(&[5, 140, 9], DType::F32));
    let positions: Vec<i64> = (0..300).map(|_| dice.below(140) as i64).collect();
    let (x, y, indices) =
        (a.to_array(DType::F32), b.to_array(DType::F32), Array::from(positions.clone()));
    let check = || -> Result<()> {
        a.map(|z| z + 1.0).assert_matches(&(&x + 1.0), "map");
        a.t().assert_matches(&x.t().flatten().reshape([5, 140, 270])?, "transposing copy");
        a.matmul(&b).assert_matches(&x.matmul(&y)?, "matmul");
        let gradients = [x.gradient(1)?, x.gradient(2)?];
        eval(&gradients)?;
        for axis in 1..3 {
            a.gradient(axis).assert_matches(&gradients[axis - 1], "gradient");
            a.take(axis, &positions).assert_matches(&x.gather(&indices, axis)?, "gather");
            a.sum(axis).assert_matches(&x.sum(Keep(axis))?, "sum");
        }
        Ok(())
    };
    check().unwrap();
}

#[test]
#[ignore = "needs the simulator"]
fn kernels_stay_within_lowered_grid_limits() {
    Child::new("small grid").env("CUDA_SIM_MAX_GRID", "3,2,2").run(every_skeleton);
}

#[test]
#[ignore = "needs the simulator"]
fn kernels_run_on_the_oldest_and_newest_cards() {
    for capability in ["7.5", "12.0"] {
        Child::new(capability).env("CUDA_SIM_COMPUTE_CAPABILITY", capability).run(every_skeleton);
    }
}

#[test]
#[ignore = "needs the simulator"]
fn an_unusable_gpu_gives_one_warning_or_an_error() {
    let not_a_library = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let cases = [
        ("ARRAYFUSE_NVRTC", "no-such-folder", ["ARRAYFUSE_NVRTC", "no-such-folder"]),
        ("ARRAYFUSE_NVRTC", not_a_library, ["ARRAYFUSE_NVRTC", "does not load as NVRTC"]),
        ("CUDA_SIM_DRIVER_VERSION", "12020", ["NVRTC 13.0", "CUDA 12.2"]),
        ("CUDA_SIM_DRIVER_VERSION", "11080", ["CUDA 11.8", "update it"]),
        ("CUDA_SIM_COMPUTE_CAPABILITY", "7.0", ["sm_70", "sm_75"]),
    ];
    for (variable, value, [cause, detail]) in cases {
        let warnings = Child::new(&format!("unasked {value}"))
            .env(variable, value)
            .without("ARRAYFUSE_DEVICE")
            .run(|| {
                add_one();
                add_one();
                assert!(!Device::current().is_cuda() && info().to_string().contains(cause));
            });
        if let Some(warnings) = warnings {
            assert!(
                warnings.lines().count() == 1
                    && warnings.contains(cause)
                    && warnings.contains(detail),
                "{warnings}"
            );
        }
        Child::new(value).env(variable, value).run(|| {
            assert_error!((floats([1.0]) + 1).to_vec::<f32>(), Device, cause, detail);
            Device::cpu().scope(add_one);
        });
    }
}

#[test]
#[ignore = "needs the simulator"]
fn a_usable_gpu_is_picked_unasked() {
    Child::new("unset")
        .without("ARRAYFUSE_DEVICE")
        .run(|| assert_eq!(Device::current(), Device::cuda(0).unwrap()));
}

#[test]
#[ignore = "needs the simulator"]
fn two_gpus_keep_their_arrays_apart() -> Result<()> {
    let (first, second) = (Device::cuda(0)?, Device::cuda(1)?);
    let (a, b) = (first.scope(|| floats([1.0, 2.0])), second.scope(|| floats([10.0, 20.0])));
    assert_error!(a.try_binary(BinaryOp::Add, &b), Device, "cuda:0", "cuda:1", "`to`");
    assert_error!(a.matmul(&b), Device);
    assert_error!(a.gather(&second.scope(|| Array::from([0])), 0), Device);
    let (here, there) = (&a + b.to(&first)?, a.to(&second)? * &b);
    eval(&[&here, &there])?;
    assert_values(here, &[11f32, 22.]);
    assert_values(there, &[10f32, 40.]);

    let leaf = a.require_grad();
    let derivative = leaf.grad(&(leaf.to(&second)? * &b).backward()?).unwrap();
    assert_eq!((derivative.device(), derivative), (first, b));
    Ok(())
}

#[test]
#[ignore = "needs the simulator"]
fn small_uploads_wait_only_to_reuse_their_buffer() {
    let upload = |value: u8| Array::from_slice(&vec![value; 300_001], [300_001]);
    Child::new("first wait fails").env("CUDA_SIM_FAIL_CALL", "cuStreamSynchronize:1").run(|| {
        assert_eq!((0..20).position(|value| upload(value).is_err()), Some(13));
    });
    for failing in ["none", "cuMemAllocHost"] {
        Child::new(failing).env("CUDA_SIM_FAIL_CALL", format!("{failing}:1")).run(|| {
            let arrays: Vec<_> = (0..40).map(|value| upload(value).unwrap()).collect();
            for (value, array) in (0u8..).zip(arrays) {
                assert!(array.to_vec::<u8>().unwrap() == vec![value; 300_001]);
            }
        });
    }
}

#[test]
#[ignore = "needs the simulator"]
fn the_default_stream_waits_for_uploads_and_kernels() {
    use cudarc::driver::sys::{CUstream_flags::CU_STREAM_DEFAULT, cuStreamGetFlags};

    let (stream, mut flags) = (arrayfuse::raw::stream(&Device::current()).unwrap(), u32::MAX);
    // SAFETY: the stream is alive, and its context is current.
    unsafe { cuStreamGetFlags(stream.cast(), &raw mut flags) }.result().unwrap();
    assert_eq!(flags, CU_STREAM_DEFAULT as u32);
}
