//! Starting the driver, and what it says of itself and its devices.

use super::{Out, null, put, unknown_attribute};
use crate::driver::{DEFAULT_SHARED_LIMIT, MAX_BLOCK, MAX_THREADS, call, shut_down_at_exit};
use crate::error::Status;
use crate::lanes::WARP;
use crate::settings::Settings;
use std::ffi::{CStr, c_char, c_void};

const NAME: &str = "cuda-sim PTX simulator";

/// Starts the driver.
#[unsafe(no_mangle)]
pub extern "C" fn cuInit(_flags: u32) -> Status {
    call("cuInit", |driver| {
        if !driver.is_initialized {
            shut_down_at_exit();
        }
        driver.is_initialized = !driver.devices.is_empty();
        if driver.is_initialized { Ok(()) } else { Err(Status::NO_DEVICE.quietly()) }
    })
}

/// The CUDA version of the driver, as in 13000.
#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<i32>) -> Status {
    call("cuDriverGetVersion", |driver| put(version, driver.settings.driver_version))
}

/// Refuses NVIDIA's private interfaces. NVRTC crashes if a driver lacks this function.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetExportTable(_table: *mut *const c_void, _id: *const c_void) -> Status {
    Status::NOT_SUPPORTED
}

/// The name of a status code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    put_text(name, status.words().map(|(name, _)| name))
}

/// The description of a status code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(status: Status, text: Out<*const c_char>) -> Status {
    put_text(text, status.words().map(|(_, text)| text))
}

fn put_text(out: Out<*const c_char>, text: Option<&'static CStr>) -> Status {
    match (put(out, text.map_or(std::ptr::null(), CStr::as_ptr)), text) {
        (Ok(()), Some(_)) => Status::SUCCESS,
        _ => Status::INVALID_VALUE,
    }
}

/// The number of devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<i32>) -> Status {
    call("cuDeviceGetCount", |driver| put(count, driver.devices.len() as i32))
}

/// The device with an ordinal.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
    call("cuDeviceGet", |driver| put(device, driver.device(ordinal)? as i32))
}

/// A device's name, cut to fit.
///
/// # Safety
/// `name` must be null or have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32) -> Status {
    call("cuDeviceGetName", |driver| {
        driver.device(device)?;
        if name.is_null() || capacity < 1 {
            return Err(null());
        }
        let length = NAME.len().min(capacity as usize - 1);
        // SAFETY: the caller gives room for `capacity` bytes, which is more than `length`.
        unsafe {
            name.copy_from_nonoverlapping(NAME.as_ptr().cast(), length);
            name.add(length).write(0);
        }
        Ok(())
    })
}

/// A device's memory in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) -> Status {
    call("cuDeviceTotalMem_v2", |driver| {
        driver.device(device)?;
        put(bytes, driver.settings.memory)
    })
}

/// Whether a device can map another's memory. All can, but none is its own peer.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceCanAccessPeer(answer: Out<i32>, device: i32, peer: i32) -> Status {
    call("cuDeviceCanAccessPeer", |driver| {
        put(answer, i32::from(driver.device(device)? != driver.device(peer)?))
    })
}

/// A limit or feature of a device.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) -> Status {
    call("cuDeviceGetAttribute", |driver| {
        driver.device(device)?;
        let found = device_attribute(&driver.settings, attribute);
        put(value, found.ok_or_else(|| unknown_attribute(attribute))? as i32)
    })
}

/// By `CUdevice_attribute`. Clocks and bus widths are absent: the simulator has no speed to report.
fn device_attribute(settings: &Settings, attribute: u32) -> Option<usize> {
    let reserved_shared = if settings.capability >= 80 { 1024 } else { 0 };
    Some(match attribute {
        1 => MAX_THREADS as usize,
        2..=4 => MAX_BLOCK[attribute as usize - 2] as usize,
        5..=7 => settings.max_grid[attribute as usize - 5] as usize,
        8 => DEFAULT_SHARED_LIMIT,
        10 => WARP,
        16 => settings.multiprocessors as usize,
        39 => settings.threads_per_multiprocessor(),
        75 => settings.capability as usize / 10,
        76 => settings.capability as usize % 10,
        81 => settings.max_shared_opt_in() + reserved_shared,
        97 => settings.max_shared_opt_in(),
        111 => reserved_shared,
        // Constant memory; registers for a block and for a multiprocessor.
        9 | 12 | 82 => 64 << 10,
        // The second-level cache.
        38 => 50 << 20,
        // Blocks on a multiprocessor.
        106 => 16,
        // Unified addressing; memory pools.
        41 | 115 => 1,
        // A watchdog; integrated memory; a compute mode; managed memory; cooperative launches.
        17 | 18 | 20 | 83 | 95 => 0,
        _ => return None,
    })
}
