//! `af/device.h`: choosing and describing devices. Their memory is in [`memory`](super::memory).

use std::{
    ffi::{CString, c_char},
    fmt::Write,
    ptr::NonNull,
};

use arrayfuse::{Device, raw};

use super::{backend::id_of, prelude::*, util::VERSION};
use crate::abi::{active, defaults, host, param::Param, pending};

/// A device of the active back end, by number.
impl Param for Device {
    type C = c_int;

    unsafe fn accept(id: c_int, (): ()) -> Result<Self> {
        numbered(id)
    }
}

export! {
    fn af_init() {
        Ok(Device::current().sync()?)
    }

    fn af_info() {
        host::print(&summary());
        Ok(())
    }

    fn af_info_string(verbose: bool) -> (text: *mut c_char) {
        let details = if verbose { format!("{}\n", arrayfuse::info()) } else { String::new() };
        host::c_string(&(summary() + &details))
    }

    fn af_device_info(
        name: NonNull<c_char>,
        platform: NonNull<c_char>,
        toolkit: NonNull<c_char>,
        compute: NonNull<c_char>,
    ) {
        let device = Device::current();
        device.sync()?;
        let (major, minor) = device.compute_capability().unwrap_or_default();
        for (place, room, text) in [
            (name, 64, device.description()),
            (platform, 10, platform_name(&device).to_owned()),
            (toolkit, 64, format!("arrayfuse {}", env!("CARGO_PKG_VERSION"))),
            (compute, 10, format!("{major}.{minor}")),
        ] {
            let kept: Vec<u8> = text.bytes().take(room - 1).chain([0]).collect();
            // SAFETY: the header asks for buffers of these sizes.
            unsafe { place.as_ptr().copy_from(kept.as_ptr().cast(), kept.len()) };
        }
        Ok(())
    }

    fn af_get_device_count() -> (count: c_int) {
        Ok(device_count() as c_int)
    }

    fn af_get_device() -> (device: c_int) {
        Ok(id_of(&Device::current()))
    }

    fn af_set_device(device: Device) {
        active::choose(device)
    }

    fn af_get_dbl_support(_device: Device) -> (available: bool) {
        Ok(true)
    }

    fn af_get_half_support(_device: Device) -> (available: bool) {
        Ok(true)
    }

    fn af_sync(device: c_int) {
        let device = numbered_or_active(device)?;
        pending::finish(&device);
        Ok(device.sync()?)
    }

    fn af_set_kernel_cache_directory(path: CString, override_env: c_int) {
        if override_env != 0 || !defaults::names_cache_folder() {
            raw::set_cache_folder(host::path(&path));
        }
        Ok(())
    }

    /// As in ArrayFire the length leaves out the terminator, which is written only if it fits.
    fn af_get_kernel_cache_directory(length: *mut usize, path: *mut c_char) {
        let folder = raw::cache_folder().unwrap_or_default();
        let mut text = folder.into_os_string().into_encoded_bytes();
        let needed = text.len();
        // SAFETY: the caller vouches for pointers that are not null.
        match (unsafe { length.as_mut() }, path.is_null()) {
            (None, true) => fail!(AF_ERR_ARG, "both pointers are null"),
            (Some(length), true) => *length = needed,
            (length, false) => {
                let room = length.map_or(needed, |length| *length);
                ensure!(room >= needed, AF_ERR_SIZE, "the path needs {needed} bytes, not {room}");
                text.push(0);
                // SAFETY: the caller vouches for the room.
                unsafe { path.copy_from(text.as_ptr().cast(), text.len().min(room)) };
            }
        }
        Ok(())
    }
}

fn device_count() -> usize {
    if Device::current().is_cuda() { Device::cuda_count() } else { 1 }
}

pub(super) fn numbered(id: c_int) -> Result<Device> {
    let (count, current) = (device_count(), Device::current());
    // With no GPU at all, opening one gives the better message.
    match usize::try_from(id).ok().filter(|&ordinal| ordinal < count.max(1)) {
        Some(ordinal) if current.is_cuda() => Ok(Device::cuda(ordinal)?),
        Some(_) => Ok(Device::cpu()),
        None => fail!(
            AF_ERR_ARG,
            "there is no device {id}; the {} back end has {count}",
            platform_name(&current)
        ),
    }
}

/// As [`numbered`], with -1 for the active device.
pub(super) fn numbered_or_active(id: c_int) -> Result<Device> {
    if id == -1 { Ok(Device::current()) } else { numbered(id) }
}

fn platform_name(device: &Device) -> &'static str {
    if device.is_cuda() { "CUDA" } else { "CPU" }
}

/// The library, then the back end's devices, with the active one in brackets.
fn summary() -> String {
    let (current, (major, minor, patch)) = (Device::current(), VERSION);
    let mut text = format!(
        "ArrayFire v{major}.{minor}.{patch} ({}, arrayfuse {})\n",
        platform_name(&current),
        env!("CARGO_PKG_VERSION")
    );
    for id in 0..device_count().max(1) as c_int {
        let label = if id == id_of(&current) { format!("[{id}]") } else { format!("-{id}-") };
        let about = numbered(id).map_or_else(|failure| failure.cause, |gpu| gpu.description());
        let _ = writeln!(text, "{label} {about}");
    }
    text
}
