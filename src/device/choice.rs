//! Which device new arrays go to.

use std::{
    cell::Cell,
    env,
    io::Write,
    ptr,
    sync::atomic::{
        AtomicPtr,
        Ordering::{AcqRel, Acquire, Release},
    },
};

use super::{Device, State};
use crate::{
    cuda,
    error::{Error, Result},
};

const VARIABLE: &str = "ARRAYFUSE_DEVICE";

/// The process's default device, and why it was chosen.
pub(super) struct Choice {
    pub device: Device,
    pub reason: String,
    /// Why the CPU stands in for a GPU that the machine has.
    warning: Option<Error>,
}

impl Choice {
    fn announce(&self) {
        if let Some(error) = &self.warning {
            // A warning that cannot be written is no reason to stop.
            let _ = writeln!(std::io::stderr(), "arrayfuse: using the CPU. {error}");
        }
    }
}

/// Null, or a choice that is never freed.
static DEFAULT: AtomicPtr<Choice> = AtomicPtr::new(ptr::null_mut());

pub(super) fn default() -> &'static Choice {
    loop {
        // SAFETY: it is null, or a choice that is never freed or changed.
        if let Some(choice) = unsafe { DEFAULT.load(Acquire).as_ref() } {
            return choice;
        }
        // Starting a GPU takes too long to hold a fork back, so threads that race each choose, and
        // the first to finish decides.
        let choice: &Choice = Box::leak(Box::new(choose(0)));
        let pointer = ptr::from_ref(choice).cast_mut();
        if DEFAULT.compare_exchange(ptr::null_mut(), pointer, AcqRel, Acquire).is_ok() {
            choice.announce();
        }
    }
}

/// Chooses the default device again, for a process whose turn among those of its host this is.
pub(crate) fn take_turn(turn: usize) -> Device {
    let choice: &Choice = Box::leak(Box::new(choose(turn)));
    DEFAULT.store(ptr::from_ref(choice).cast_mut(), Release);
    choice.announce();
    choice.device.clone()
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
    #[inline]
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

fn choose(turn: usize) -> Choice {
    let setting = env::var_os(VARIABLE).unwrap_or_default();
    match setting.to_string_lossy().trim() {
        "" => choose_unprompted(own_gpu(turn)),
        name => {
            let reason = format!("{VARIABLE} is {name}");
            Choice { device: named(name, turn), reason, warning: None }
        }
    }
}

/// The processes of a host take its GPUs in turn.
fn own_gpu(turn: usize) -> usize {
    if turn == 0 { 0 } else { turn % Device::cuda_count().max(1) }
}

fn choose_unprompted(own: usize) -> Choice {
    match first_usable_gpu(own) {
        Ok(device) => {
            let from = if own == 0 { String::new() } else { format!(" from number {own} on") };
            Choice { device, reason: format!("it is the first usable GPU{from}"), warning: None }
        }
        Err(error) => Choice {
            device: Device::cpu(),
            reason: format!("no GPU can be used ({error})"),
            warning: cuda::driver_present().then_some(error),
        },
    }
}

fn first_usable_gpu(own: usize) -> Result<Device> {
    Device::cuda(own).or_else(|error| {
        let count = cuda::device_count()?;
        (1..count).find_map(|further| Device::cuda((own + further) % count).ok()).ok_or(error)
    })
}

fn named(name: &str, turn: usize) -> Device {
    let lowercase = name.to_ascii_lowercase();
    let ordinal = match lowercase.as_str() {
        "cpu" => return Device::cpu(),
        "cuda" => Some(own_gpu(turn)),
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
