//! Devices, memory accounts, threads and the end of the process.

use std::{panic, process, sync::OnceLock, thread};

use arrayfuse::{Array, DType, Device, Result, info};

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
fn threads_share_a_lazy_array() {
    isolated(|| {
        let y = floats([1.0, 2.0, 3.0]) + 1;
        let readers: Vec<_> = (1..=8)
            .map(|t| (t, y.clone()))
            .map(|(t, y)| {
                thread::spawn(move || assert_values((y * t).sum(..).unwrap(), &[9.0 * t as f32]))
            })
            .collect();
        drop(y);
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    });
}

#[test]
fn threads_race_to_evaluate_an_array_in_place() {
    let n = 1 << 15;
    for _ in 0..10 {
        let y = Array::from(vec![1f32; n]) + 1.0;
        thread::scope(|scope| {
            scope.spawn(|| assert!(y.to_vec::<f32>().unwrap() == vec![2.0; n]));
            scope.spawn(|| assert!(y.to_vec::<f32>().unwrap() == vec![2.0; n]));
            scope.spawn(|| assert_values(y.sum(..).unwrap(), &[2.0 * n as f32]));
        });
    }
}

#[test]
fn exit_is_quiet_with_arrays_alive_and_work_in_flight() {
    static GLOBAL: OnceLock<Array> = OnceLock::new();
    thread_local!(static LOCAL: Array = floats([1.0, 2.0]).sin());

    let start_work = || {
        GLOBAL.get_or_init(|| Array::arange(10_000, DType::F32).unwrap().sqrt()).eval().unwrap();
        LOCAL.with(Array::eval).unwrap();
    };
    let by_return = Child::new("return").run(start_work);
    let by_exit = Child::new("exit").run_then(start_work, || process::exit(0));
    assert_eq!(by_return.unwrap_or_default() + &by_exit.unwrap_or_default(), "");
}

#[test]
fn a_device_that_does_not_exist_is_an_error_and_never_a_fallback() {
    assert_error!(Device::cuda(4096), Device, "4096");
    for (setting, cause) in [("cuda:4096", "GPU 4096"), ("tpu", "cpu, cuda or cuda:N")] {
        Child::new(setting).env("ARRAYFUSE_DEVICE", setting).run(|| {
            assert_error!((floats([1.0, 2.0]) + 1).to_vec::<f32>(), Device, cause);
            assert_error!(Array::ones([2], DType::F32).unwrap().eval(), Device, cause);
            assert!(info().to_string().contains(cause));
            assert_values(Device::cpu().scope(|| floats([1.0, 2.0])) + 1, &[2f32, 3.]);
        });
    }
}
