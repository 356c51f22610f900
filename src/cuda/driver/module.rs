//! Loads compiled kernels, and launches them.

use std::{
    ffi::{CStr, CString},
    ptr,
    sync::{Arc, Mutex, PoisonError},
};

use cudarc::driver::sys::{
    CUfunction,
    CUfunction_attribute::{
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
    },
    CUresult::{CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_OUT_OF_MEMORY},
};
use rustc_hash::FxHashMap;

use super::{
    Gpu,
    api::{Failure, call, query},
    exit,
    nvrtc::Image,
    release::Resource,
};
use crate::error::{Error, Result};

/// A kernel loaded on one [`Gpu`]. Modules are never unloaded, so it stays valid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function(CUfunction);

// SAFETY: the driver lets any thread use the handle.
unsafe impl Send for Function {}
// SAFETY: as for `Send`.
unsafe impl Sync for Function {}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

/// The kernels on one device, by name and source. Each has a lock of its own, so that threads
/// compile different kernels side by side, and the same kernel once.
#[derive(Default)]
pub(super) struct Modules(Mutex<FxHashMap<(String, String), Arc<Slot>>>);

type Slot = Mutex<Option<Function>>;

impl Modules {
    fn slot(&self, name: &str, source: &str) -> Arc<Slot> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.entry((name.to_owned(), source.to_owned())).or_default().clone()
    }
}

impl Gpu {
    /// The kernel `extern "C" __global__ void name(Params)` of a self-contained `source`: from
    /// memory, from disk, or from NVRTC.
    pub(crate) fn compile(&self, name: &str, source: &str) -> Result<Function> {
        let slot = self.modules.slot(name, source);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = *slot {
            return Ok(function);
        }
        let refused = |log| {
            exit::await_if_begun();
            Error::Compile { kernel: name.to_owned(), log }
        };
        let symbol = CString::new(name).map_err(|error| refused(error.to_string()))?;
        let image = self.compiler.compile(name, source).map_err(refused)?;
        let load = || self.insist(|| self.load(&symbol, &image));
        match self.bound("compile", || exit::delayed_by(false, load).ok_or(Failure::Exiting))? {
            Ok(function) => Ok(*slot.insert(function)),
            Err(failure) if failure.is(CUDA_ERROR_OUT_OF_MEMORY) => {
                Err(self.out_of_memory(image.cubin.len().max(image.ptx.count_bytes())))
            }
            Err(failure) => Err(refused(failure.to_string())),
        }
    }

    fn load(&self, name: &CStr, image: &Image) -> Result<Function, Failure> {
        // SAFETY: both images are as NVRTC made them, and the PTX ends in a NUL.
        let load = |start: *const u8| unsafe { query!(cuModuleLoadData(start.cast())) };
        let machine_code = (!image.cubin.is_empty()).then(|| load(image.cubin.as_ptr()));
        let module = machine_code
            .filter(|loaded| !loaded.is_err_and(|failure| failure.is(CUDA_ERROR_NO_BINARY_FOR_GPU)))
            .unwrap_or_else(|| load(image.ptx.as_ptr().cast()))?;
        // SAFETY: the module is live, and `name` is a C string.
        let function = || unsafe {
            let function = query!(cuModuleGetFunction(module, name.as_ptr()))?;
            let fixed = query!(cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
            let rest = self.limits().max_shared_bytes as i32 - fixed;
            let dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(cuFuncSetAttribute(function, dynamic, rest))?;
            Ok(Function(function))
        };
        // SAFETY: nothing of the module has been handed out.
        function().inspect_err(|_| unsafe { self.release(Resource::Module(module)) })
    }

    /// Submits a kernel.
    ///
    /// # Safety
    /// This device compiled `function`. `params` holds the whole of its one parameter, with values
    /// that keep the kernel, launched with `geometry`, inside memory that it may use.
    pub(crate) unsafe fn launch(
        &self,
        function: Function,
        geometry: Geometry,
        params: &[u8],
    ) -> Result<()> {
        let Geometry { grid, block, shared_bytes } = geometry;
        let mut arguments = [params.as_ptr().cast_mut().cast()];
        // SAFETY: the caller vouches for the kernel, and the driver copies `params` in the call.
        let launch = || unsafe {
            call!(cuLaunchKernel(
                function.0,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                shared_bytes,
                self.stream,
                arguments.as_mut_ptr(),
                ptr::null_mut(),
            ))
        };
        // A kernel's first launch may need memory for its code and its threads' stacks.
        self.bound("launch", || self.insist(launch))
    }
}
