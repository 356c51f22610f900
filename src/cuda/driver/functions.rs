//! The driver's library, and the functions in it that are used.
//!
//! cudarc supplies the types. Its own loader would try `libcuda.so` first, which is the name of a
//! toolkit's stub, and it panics on a function that the driver lacks.

use std::{
    ffi::{c_char, c_int, c_uint, c_ulonglong, c_void},
    mem::ManuallyDrop,
};

// cudarc binds only the `_v2` form, which has the same signature, and which drivers before CUDA 12.8
// lack.
use cudarc::driver::sys::{cuEventElapsedTime_v2 as cuEventElapsedTime, *};
use libloading::Library;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// Each is `None` if the driver lacks it. A status is a plain number here, because a newer driver
        /// has some that would be invalid values of cudarc's enum.
        #[expect(non_snake_case, reason = "these are the driver's names")]
        pub(super) struct Functions {
            $(pub $name: Option<unsafe extern "C" fn($($parameter),*) -> u32>,)*
            pub cuGetErrorString: Option<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>,
        }

        // The compiler checks each signature against cudarc's, which is generated from `cuda.h`.
        $(const _: unsafe fn($($parameter),*) -> CUresult = $name;)*

        impl Functions {
            /// The functions of the library with this name, which is never unloaded.
            pub(super) fn load(library: &str) -> Option<Self> {
                // SAFETY: loading the driver runs only its own initialisers, and the signatures
                // are those of `cuda.h`.
                unsafe {
                    let library = ManuallyDrop::new(Library::new(library).ok()?);
                    Some(Self {
                        $($name: library.get(stringify!($name)).ok().map(|it| *it),)*
                        cuGetErrorString: library.get("cuGetErrorString").ok().map(|it| *it),
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);

    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);

    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuThreadExchangeStreamCaptureMode(*mut CUstreamCaptureMode);

    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);

    cuMemPoolCreate(*mut CUmemoryPool, *const CUmemPoolProps);
    cuMemPoolGetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    cuMemPoolSetAccess(CUmemoryPool, *const CUmemAccessDesc, usize);
    cuMemPoolTrimTo(CUmemoryPool, usize);
    cuMemPoolDestroy(CUmemoryPool);
    cuMemAllocFromPoolAsync(*mut CUdeviceptr, usize, CUmemoryPool, CUstream);
    cuMemFreeAsync(CUdeviceptr, CUstream);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemAllocHost_v2(*mut *mut c_void, usize);
    cuMemFreeHost(*mut c_void);
    cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);

    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);

    cuLibraryLoadData(
        *mut CUlibrary, *const c_void, *mut CUjit_option, *mut *mut c_void, c_uint,
        *mut CUlibraryOption, *mut *mut c_void, c_uint
    );
    cuLibraryGetKernel(*mut CUkernel, CUlibrary, *const c_char);
    cuLibraryUnload(CUlibrary);
    cuKernelGetFunction(*mut CUfunction, CUkernel);
    cuKernelSetAttribute(CUfunction_attribute, c_int, CUkernel, CUdevice);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );

    cuGraphCreate(*mut CUgraph, c_uint);
    cuGraphAddKernelNode_v2(
        *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_KERNEL_NODE_PARAMS
    );
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, c_ulonglong);
    cuGraphExecKernelNodeSetParams_v2(CUgraphExec, CUgraphNode, *const CUDA_KERNEL_NODE_PARAMS);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphExecDestroy(CUgraphExec);
    cuGraphDestroy(CUgraph);
}
