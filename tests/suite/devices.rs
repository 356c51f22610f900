//! Choosing a device, and its memory accounts.

use std::{panic, thread};

use arrayfuse::{Array, BinaryOp, DType, Device, Result, info};

use crate::support::{Child, assert_error, assert_values, floats, isolated};

#[test]
fn a_scope_sets_the_device_for_its_thread_until_it_ends() {
    let (default, cpu) = (Device::current(), Device::cpu());
    cpu.scope(|| {
        assert_eq!(floats([1.0]).device(), cpu);
        assert_eq!(default.scope(Device::current), default);
        assert_eq!(thread::spawn(Device::current).join().unwrap(), default);
    });
    assert!(
        panic::catch_unwind(|| Device::cpu().scope(|| panic::resume_unwind(Box::new(())))).is_err()
    );
    assert_eq!(Device::current(), default);
}

#[test]
fn arrays_move_between_devices_and_constants_follow() -> Result<()> {
    let cpu = Device::cpu();
    let x = cpu.scope(|| Array::from([[1f32, 2., 3.], [4., 5., 6.]])).t();
    let there = (x.to(&Device::current())? * cpu.scope(|| Array::scalar(2f32))).flip(0)?;
    assert_eq!(there.device(), Device::current());
    let back = there.to(&cpu)?;
    assert_eq!((back.device(), back.strides()[0].abs()), (cpu, 1));
    assert_values(back, &[6f32, 12., 4., 10., 2., 8.]);
    Ok(())
}

#[test]
fn memory_is_accounted_for() {
    isolated(|| {
        let (device, bytes) = (Device::current(), 8 << 20);
        let x = Array::ones([bytes / 8], DType::F64).unwrap();
        assert_eq!(device.memory().in_use, 0);
        x.eval().unwrap();
        assert_eq!(device.memory().in_use, bytes);
        drop(x);
        device.sync().unwrap();
        let memory = device.memory();
        assert!(memory.in_use == 0 && memory.peak == bytes && memory.cached >= bytes, "{memory:?}");
        device.reset_peak();
        device.release_cached();
        assert_eq!((device.memory().peak, device.memory().cached), (0, 0));
    });
}

#[test]
fn a_device_that_does_not_exist_is_an_error_and_never_a_fallback() {
    assert_error!(Device::cuda(4096), Device, "4096");
    let malformed = ["tpu", "cuda:", "cuda:-1", "cuda:0,1", "cpu:0", "cuda:99999999999999999999"];
    let malformed = malformed.map(|setting| (setting, "cpu, cuda or cuda:N"));
    for (setting, cause) in [("cuda:4096", "GPU 4096")].into_iter().chain(malformed) {
        Child::new(setting).env("ARRAYFUSE_DEVICE", setting).run(|| {
            let (x, on_cpu) = (floats([1.0, 2.0]), Device::cpu().scope(|| floats([1.0, 2.0])));
            assert_error!((&x + 1).to_vec::<f32>(), Device, cause);
            assert_error!(Array::ones([2], DType::F32).unwrap().eval(), Device, cause);
            assert_error!(x.try_binary(BinaryOp::Add, &on_cpu), Device, setting);
            assert_eq!(x.device().to_string(), setting);
            let report = info().to_string();
            assert!(report.contains(cause) && report.contains(&format!("device: {setting},")));
            assert_values(on_cpu + 1, &[2f32, 3.]);
        });
    }
}

#[test]
fn a_device_is_named_in_any_case() {
    Child::new("upper")
        .env("ARRAYFUSE_DEVICE", " CPU ")
        .run(|| assert_eq!(Device::current(), Device::cpu()));
}

#[test]
fn a_bad_thread_count_gives_one_warning_and_the_default() {
    let available = thread::available_parallelism().unwrap();
    for (setting, warnings) in [("0", 1), ("-1", 1), ("all", 1), ("1000000", 1), ("", 0)] {
        let child = Child::new(setting).env("ARRAYFUSE_DEVICE", "cpu");
        let printed = child.env("ARRAYFUSE_THREADS", setting).run(|| {
            assert!(Device::cpu().description().starts_with(&format!("{available} thread")));
            assert_values(floats([1.0, 2.0]) + 1, &[2f32, 3.]);
        });
        let Some(printed) = printed else { continue };
        assert_eq!(printed.matches("ARRAYFUSE_THREADS").count(), warnings, "{printed}");
    }
}

#[cfg(unix)]
#[test]
fn settings_need_not_be_text() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let variables = ["DEVICE", "THREADS", "NVRTC", "CACHE_DIR"];
    let child = variables.iter().fold(Child::new("bytes"), |child, name| {
        child.env(&format!("ARRAYFUSE_{name}"), OsStr::from_bytes(b"\xff"))
    });
    child.run(|| {
        assert_error!(floats([1.0]).to_vec::<f32>(), Device, "names no device");
        assert!(info().to_string().contains("ARRAYFUSE_NVRTC is"));
        assert_values(Device::cpu().scope(|| floats([1.0, 2.0])) + 1, &[2f32, 3.]);
    });
}
