//! A safe handle on a fresh context, and shorthand for small kernels.

use cuda_sim::api::*;
use cuda_sim::{Status, last_report};
use std::ffi::{CString, c_void};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Device 0, held by one test at a time, since a fault spoils the context for every thread.
pub struct Gpu {
    _turn: MutexGuard<'static, ()>,
}

#[track_caller]
pub fn ok(status: Status) {
    assert_eq!(status, Status::SUCCESS, "{}", last_report());
}

/// The result of a driver call that must succeed.
#[track_caller]
pub fn get<T: Default>(call: impl FnOnce(Out<T>) -> Status) -> T {
    let mut value = T::default();
    ok(call(Some(&mut value)));
    value
}

#[track_caller]
pub fn assert_refused(status: Status, expected: Status, words: &str) {
    let report = last_report();
    assert_eq!(status, expected, "{report}");
    assert!(report.contains(words), "no `{words}` in: {report}");
}

/// A module whose kernel `k` runs `body` with these at hand: `%data`, its one argument; `%t`, the
/// thread's x index; `%mine`, the address of the thread's word of `%data`; a shared array `tile` of
/// 64 words with the thread's word at `%slot`; and registers `%p`, `%h`, `%r` and `%d`, 0 to 7.
pub fn kernel(body: &str) -> String {
    module("", "", body)
}

/// [`kernel`], with declarations before it and directives on it.
pub fn module(declarations: &str, directives: &str, body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n{declarations}
        .visible .entry k(.param .u64 data) {directives} {{
            .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %t, %slot;
            .reg .b64 %d<8>, %data, %mine;
            .shared .align 16 .b8 tile[256];
            ld.param.u64 %data, [data];
            mov.u32 %t, %tid.x;
            mad.wide.u32 %mine, %t, 4, %data;
            mov.u32 %slot, tile;
            mad.lo.u32 %slot, %t, 4, %slot;
            {body}
        }}"
    )
}

impl Gpu {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        ok(cuInit(0));
        ok(cuCtxSetCurrent(get(|context| cuDevicePrimaryCtxRetain(context, 0))));
        Self { _turn: turn }
    }

    pub fn allocate(&self, size: usize) -> Address {
        get(|address| cuMemAlloc_v2(address, size))
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Address {
        let address = self.allocate(size_of_val(values));
        // SAFETY: the size is that of the slice.
        ok(unsafe { cuMemcpyHtoD_v2(address, values.as_ptr().cast(), size_of_val(values)) });
        address
    }

    pub fn try_download<T: Copy + Default>(
        &self,
        address: Address,
        count: usize,
    ) -> Result<Vec<T>, Status> {
        let mut values = vec![T::default(); count];
        // SAFETY: the size is that of the vector, whose elements are plain numbers.
        let status =
            unsafe { cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), address, count * size_of::<T>()) };
        if status == Status::SUCCESS { Ok(values) } else { Err(status) }
    }

    #[track_caller]
    pub fn download<T: Copy + Default>(&self, address: Address, count: usize) -> Vec<T> {
        self.try_download(address, count).unwrap_or_else(|_| panic!("{}", last_report()))
    }

    /// The kernel `k` of a module.
    pub fn try_load(&self, image: &str) -> Result<Handle, Status> {
        let (image, mut module) = (CString::new(image).unwrap(), 0);
        // SAFETY: both are C strings.
        unsafe {
            match cuModuleLoadData(Some(&mut module), image.as_ptr().cast()) {
                Status::SUCCESS => Ok(get(|out| cuModuleGetFunction(out, module, c"k".as_ptr()))),
                status => Err(status),
            }
        }
    }

    #[track_caller]
    pub fn load(&self, ptx: &str) -> Handle {
        self.try_load(ptx).unwrap_or_else(|_| panic!("{}", last_report()))
    }

    /// Launches a kernel whose one parameter is a pointer.
    pub fn launch(
        &self,
        function: Handle,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u32,
        data: Address,
    ) -> Status {
        let arguments = [(&raw const data).cast::<c_void>()];
        let ([gx, gy, gz], [bx, by, bz], extra) = (grid, block, std::ptr::null());
        // SAFETY: the kernel has one parameter, of 8 bytes.
        unsafe {
            cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, 0, arguments.as_ptr(), extra)
        }
    }

    /// Runs one block, and returns what the next synchronisation says.
    #[track_caller]
    pub fn run(&self, ptx: &str, threads: u32, data: Address) -> Status {
        ok(self.launch(self.load(ptx), [1; 3], [threads, 1, 1], 0, data));
        cuCtxSynchronize()
    }

    /// Each thread's `%r0` after `body`.
    #[track_caller]
    pub fn results(&self, threads: u32, body: &str) -> Vec<u32> {
        let data = self.upload(&vec![0u32; threads as usize]);
        ok(self.run(&kernel(&format!("{body} st.global.u32 [%mine], %r0;")), threads, data));
        self.download(data, threads as usize)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        cuDevicePrimaryCtxRelease_v2(0);
    }
}

/// Settings are read once, so a test that needs some reruns itself in a new process. Returns true
/// there; here, returns false once that run has passed.
pub fn is_rerun_with(test: &str, settings: &[(&str, &str)]) -> bool {
    const MARK: &str = "CUDA_SIM_TEST_RERUN";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut rerun = Command::new(std::env::current_exe().unwrap());
    rerun.args(["--exact", test]).env(MARK, "1").envs(settings.iter().copied());
    let output = String::from_utf8(rerun.output().unwrap().stdout).unwrap();
    assert!(output.contains("ok. 1 passed"), "{output}");
    false
}

/// `value(t)` for each thread index.
pub fn each(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}
