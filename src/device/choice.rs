//! Which device new arrays go to.

use std::{cell::Cell, env, io::Write, sync::OnceLock};

use super::{Device, State};
use crate::{
    cuda,
    error::{Error, Result},
    process::fork,
};

const VARIABLE: &str = "ARRAYFUSE_DEVICE";

/// The process's default device, and why it was chosen.
pub(super) struct Choice {
    pub device: Device,
    pub reason: String,
    /// Why the CPU stands in for a GPU that the machine has.
    warning: Option<Error>,
}

pub(super) fn default() -> &'static Choice {
    static DEFAULT: OnceLock<Choice> = OnceLock::new();
    DEFAULT.get().unwrap_or_else(|| {
        // Starting a GPU takes too long to hold a fork back, so threads that race each choose, and
        // the first to finish decides.
        let (choice, _deferral) = (choose(), fork::defer());
        DEFAULT.get_or_init(|| {
            if let Some(error) = &choice.warning {
                // A warning that cannot be written is no reason to stop.
                let _ = writeln!(std::io::stderr(), "arrayfuse: using the CPU. {error}");
            }
            choice
        })
    })
}

thread_local! {
    static SCOPED: Cell<Option<&'static State>> = const { Cell::new(None) };
}

impl Device {
    /// The device for new arrays on this thread.
    ///
    /// That is the innermost [`scope`](Self::scope), else what `ARRAYFUSE_DEVICE` names (`cpu`,
    /// `cuda` or `cuda:N`), else the first usable GPU, else the CPU. If the variable names a GPU
    /// that cannot be used there is no fallback: reading an array gives [`Error::Device`].
    pub fn current() -> Self {
        SCOPED.get().map_or_else(|| default().device.clone(), Self)
    }

    /// Runs `body` with this device as the calling thread's [`current`](Self::current) one.
    pub fn scope<T>(&self, body: impl FnOnce() -> T) -> T {
        struct Restore(Option<&'static State>);

        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPED.set(self.0);
            }
        }

        let _restore = Restore(SCOPED.replace(Some(self.0)));
        body()
    }
}

fn choose() -> Choice {
    let setting = env::var_os(VARIABLE).unwrap_or_default();
    match setting.to_string_lossy().trim() {
        "" => choose_unprompted(),
        name => {
            Choice { device: named(name), reason: format!("{VARIABLE} is {name}"), warning: None }
        }
    }
}

fn choose_unprompted() -> Choice {
    match first_usable_gpu() {
        Ok(device) => Choice { device, reason: "it is the first usable GPU".into(), warning: None },
        Err(error) => Choice {
            device: Device::cpu(),
            reason: format!("no GPU can be used ({error})"),
            warning: cuda::driver_present().then_some(error),
        },
    }
}

fn first_usable_gpu() -> Result<Device> {
    Device::cuda(0).or_else(|error| {
        (1..cuda::device_count()?).find_map(|ordinal| Device::cuda(ordinal).ok()).ok_or(error)
    })
}

fn named(name: &str) -> Device {
    let lowercase = name.to_ascii_lowercase();
    let ordinal = match lowercase.as_str() {
        "cpu" => return Device::cpu(),
        "cuda" => Some(0),
        other => other.strip_prefix("cuda:").and_then(|digits| digits.parse().ok()),
    };
    let device = match ordinal {
        Some(ordinal) => Device::cuda(ordinal),
        None => Err(Error::device(
            VARIABLE,
            format!("{name:?} names no device; use cpu, cuda or cuda:N"),
        )),
    };
    let name = ordinal.map_or_else(|| name.to_owned(), |ordinal| format!("cuda:{ordinal}"));
    device.unwrap_or_else(|error| Device::new(name, ordinal, Err(error)))
}
