//! A report on the devices and libraries that were found.

use std::fmt;

use super::{Device, choice};
use crate::cuda;

/// What [`info`] found. Print it.
#[derive(Clone, Debug)]
pub struct Info {
    lines: Vec<String>,
}

/// Describes the devices, the CUDA libraries that were found, and why a GPU is or is not in use.
///
/// ```
/// println!("{}", arrayfuse::info());
/// ```
pub fn info() -> Info {
    let (cpu, default) = (Device::cpu(), choice::default());
    let mut lines = vec![
        format!("arrayfuse {}", env!("CARGO_PKG_VERSION")),
        format!("default device: {}, because {}", default.device, default.reason),
    ];
    if let Err(error) = default.device.backend() {
        lines.push(format!("the default device cannot be used: {error}"));
    }
    lines.push(format!("{cpu}: {}", cpu.description()));
    lines.extend((0..Device::cuda_count()).map(|ordinal| match Device::cuda(ordinal) {
        Ok(gpu) => format!("{gpu}: {}", gpu.description()),
        Err(error) => format!("cuda:{ordinal}: unusable ({error})"),
    }));
    lines.extend(cuda::report().lines().map(str::to_owned));
    Info { lines }
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("\n"))
    }
}
