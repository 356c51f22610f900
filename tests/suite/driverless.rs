//! A machine with no NVIDIA driver.

use arrayfuse::{Device, info};

use crate::support::{Child, assert_error, assert_values, floats};

#[test]
#[ignore = "needs a machine with no NVIDIA driver"]
fn the_cpu_is_used_without_a_warning() {
    let warnings = Child::new("unset").without("ARRAYFUSE_DEVICE").run(|| {
        assert_values(floats([1.0, 2.0]) + 1, &[2f32, 3.]);
        assert_eq!(Device::current(), Device::cpu());
        assert!(info().to_string().contains("no NVIDIA driver"));
    });
    assert_eq!(warnings.unwrap_or_default(), "");
}

#[test]
#[ignore = "needs a machine with no NVIDIA driver"]
fn asking_for_cuda_is_an_error_at_the_first_read() {
    Child::new("cuda").env("ARRAYFUSE_DEVICE", "cuda").run(|| {
        let x = floats([1.0, 2.0]) + 1;
        assert_error!(x.to_vec::<f32>(), Device, "no NVIDIA driver", "install");
        assert_values(Device::cpu().scope(|| floats([1.0, 2.0])) + 1, &[2f32, 3.]);
    });
}
