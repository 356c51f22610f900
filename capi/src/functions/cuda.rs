//! `af/cuda.h`: sharing devices and streams with a program's own CUDA code. Device numbers are
//! CUDA's own.

use std::ffi::c_void;

use arrayfuse::{Device, raw};

use super::{backend::id_of, device::numbered, prelude::*};
use crate::abi::active;

export! {
    fn afcu_get_stream(device: c_int) -> (stream: *mut c_void) {
        let stream = raw::stream(&gpu(device)?)?;
        // Asking for another GPU's stream must not leave that GPU current.
        active::make_context_current(&Device::current())?;
        Ok(stream)
    }

    fn afcu_get_native_id(device: c_int) -> (native_id: c_int) {
        Ok(id_of(&gpu(device)?))
    }

    fn afcu_set_native_id(native_id: c_int) {
        active::choose(gpu(native_id)?)
    }
}

fn gpu(id: c_int) -> Result<Device> {
    ensure!(
        Device::current().is_cuda(),
        AF_ERR_NOT_SUPPORTED,
        "the CUDA back end is not active; call af_set_backend"
    );
    numbered(id)
}
