//! `af/backend.h`: each thread's choice between the CPU and CUDA.

use std::cell::Cell;

use arrayfuse::Device;

use super::prelude::*;
use crate::abi::{active, defaults, failure::Failure, sparse::AnyHeld};

thread_local! {
    /// The GPU that the thread last left, and comes back to.
    static LAST_GPU: Cell<Option<usize>> = const { Cell::new(None) };
}

export! {
    fn af_set_backend(backend: af_backend) {
        if let Some(ordinal) = Device::current().ordinal() {
            LAST_GPU.set(Some(ordinal));
        }
        match backend {
            AF_BACKEND_DEFAULT => active::reset(),
            AF_BACKEND_CPU => active::choose(Device::cpu())?,
            AF_BACKEND_CUDA => {
                let gpu = LAST_GPU.get().map_or_else(default_gpu, Device::cuda);
                let gpu = gpu.map_err(|error| Failure::new(AF_ERR_LOAD_LIB, error.to_string()))?;
                active::choose(gpu)?;
            }
            AF_BACKEND_OPENCL | AF_BACKEND_ONEAPI => {
                fail!(AF_ERR_LOAD_LIB, "only the CPU and CUDA back ends are built")
            }
            _ => fail!(AF_ERR_ARG, "{backend} is no af_backend"),
        }
        Ok(())
    }

    fn af_get_backend_count() -> (count: c_uint) {
        Ok(available().count_ones())
    }

    fn af_get_available_backends() -> (backends: c_int) {
        Ok(available() as c_int)
    }

    fn af_get_active_backend() -> (backend: af_backend) {
        Ok(backend_of(&Device::current()))
    }

    fn af_get_backend_id(input: AnyHeld) -> (backend: af_backend) {
        Ok(backend_of(&input.array().device()))
    }

    fn af_get_device_id(input: AnyHeld) -> (device: c_int) {
        Ok(id_of(&input.array().device()))
    }
}

/// A device's number within its back end.
pub(super) fn id_of(device: &Device) -> c_int {
    device.ordinal().unwrap_or(0) as c_int
}

fn backend_of(device: &Device) -> af_backend {
    if device.is_cuda() { AF_BACKEND_CUDA } else { AF_BACKEND_CPU }
}

fn available() -> af_backend {
    AF_BACKEND_CPU | first_usable_gpu().map_or(0, |_| AF_BACKEND_CUDA)
}

fn default_gpu() -> arrayfuse::Result<Device> {
    defaults::named_gpu().map_or_else(first_usable_gpu, Ok)
}

/// If there is none, the error says why the first will not do.
fn first_usable_gpu() -> arrayfuse::Result<Device> {
    let another = || (1..Device::cuda_count()).find_map(|ordinal| Device::cuda(ordinal).ok());
    Device::cuda(0).or_else(|error| another().ok_or(error))
}
