//! What ArrayFire's environment variables, and the name that the library was linked by, ask for.
//!
//! arrayfuse's own variables come first, where they say anything.

use std::{
    env,
    ffi::{CStr, OsString},
    io::{self, Write},
    mem::MaybeUninit,
    sync::OnceLock,
};

use arrayfuse::{
    Device,
    raw::{self, ForkSafeMutex},
};

const GPU_VARIABLE: &str = "AF_CUDA_DEFAULT_DEVICE";

/// The device of a thread that has chosen none, unless that is arrayfuse's own default. The first
/// call also applies the process's other settings.
pub(super) fn device() -> Option<Device> {
    static DEVICE: OnceLock<Option<Device>> = OnceLock::new();
    /// Held while the settings are applied, so that no forked child finds that half done.
    static STARTING: ForkSafeMutex<()> = ForkSafeMutex::new(());

    let device = DEVICE.get().unwrap_or_else(|| {
        let _starting = STARTING.lock();
        DEVICE.get_or_init(apply_settings)
    });
    device.clone()
}

/// Returns the [`device`].
fn apply_settings() -> Option<Device> {
    if let [None, Some(folder)] = CACHE_VARIABLES.map(variable) {
        raw::set_cache_folder(folder);
    }
    if is_libafcpu() {
        return Some(Device::cpu());
    }
    let names_any_gpu = |name: OsString| name.to_string_lossy().trim().eq_ignore_ascii_case("cuda");
    variable("ARRAYFUSE_DEVICE").is_none_or(names_any_gpu).then(named_gpu)?
}

/// The GPU that `AF_CUDA_DEFAULT_DEVICE` names. As in ArrayFire, a wrong value is only a warning.
pub fn named_gpu() -> Option<Device> {
    let setting = variable(GPU_VARIABLE).filter(|_| Device::cuda_count() > 0)?;
    let gpu = match setting.to_string_lossy().trim().parse() {
        Ok(ordinal) => Device::cuda(ordinal).map_err(|error| error.to_string()),
        Err(_) => Err(format!("{setting:?} is not a device's number")),
    };
    // A warning that cannot be written is no reason to stop.
    gpu.map_err(|cause| writeln!(io::stderr(), "libaf: ignoring {GPU_VARIABLE}: {cause}")).ok()
}

/// Ours, and then ArrayFire's.
const CACHE_VARIABLES: [&str; 2] = ["ARRAYFUSE_CACHE_DIR", "AF_JIT_KERNEL_CACHE_DIRECTORY"];

/// Whether the environment says where kernels are kept.
pub fn names_cache_folder() -> bool {
    CACHE_VARIABLES.into_iter().any(|name| variable(name).is_some())
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Whether this code was loaded as `libafcpu`, whose users may read device pointers directly.
fn is_libafcpu() -> bool {
    let mut library = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success the struct is filled in, and its name is null or a terminated string.
    let path = unsafe {
        if libc::dladdr(is_libafcpu as *const _, library.as_mut_ptr()) == 0 {
            return false;
        }
        let name = library.assume_init().dli_fname;
        if name.is_null() { c"" } else { CStr::from_ptr(name) }
    };
    let name = path.to_bytes().rsplit(|&byte| byte == b'/').next();
    name.is_some_and(|name| name.starts_with(b"libafcpu"))
}
