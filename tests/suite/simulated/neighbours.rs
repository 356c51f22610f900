//! Other users of CUDA in the same process find it as they left it.

use std::{ptr, sync::mpsc};

use arrayfuse::{DType, Device, info, raw, raw::Storage};
use cudarc::driver::{
    result::{self as cuda, ctx, stream},
    sys::{self, CUcontext, CUmemPool_attribute::*, CUstreamCaptureMode::*},
};

use super::{add_one, controls::calls};
use crate::support::{
    Child, assert_values, floats, isolated,
    jobs::{Stock, jobs},
};

/// Makes a device's primary context current, as another library would.
fn bind(ordinal: i32) -> CUcontext {
    cuda::init().unwrap();
    // SAFETY: the device exists, and its context is never released.
    unsafe {
        let context = cuda::primary_ctx::retain(ordinal).unwrap();
        ctx::set_current(context).unwrap();
        context
    }
}

#[test]
#[ignore = "needs the simulator"]
fn every_call_leaves_the_callers_context_as_it_was() {
    for (label, ordinal) in [("none", None), ("another GPU's", Some(0)), ("the same", Some(1))] {
        Child::new(label).env("ARRAYFUSE_DEVICE", "cuda:1").run(|| {
            cuda::init().unwrap();
            let mine = ordinal.map(bind);
            let check = |step: &str| assert_eq!(ctx::get_current().unwrap(), mine, "after {step}");
            let device = Device::current();
            check("opening");
            info();
            check("info");
            let stock = Stock::new(24);
            for job in jobs() {
                stock.answer(job);
                check(job.0);
            }
            drop(stock.input().to(&Device::cuda(0).unwrap()).unwrap().to(&device).unwrap());
            check("peer copies");
            Storage::allocate(&device, 1 << 50).unwrap_err();
            check("a failure");
            drop(Storage::allocate(&device, 1 << 25).unwrap());
            drop(Storage::allocate_pinned(&device, 8).unwrap());
            check("large and pinned blocks");
            drop(stock);
            check("a drop");
            device.sync().unwrap();
            device.memory();
            device.release_cached();
            check("housekeeping");
            // Nothing is hidden under it either.
            // SAFETY: a null context only pops the thread's stack.
            unsafe { ctx::set_current(ptr::null_mut()) }.unwrap();
            assert_eq!(ctx::get_current().unwrap(), None);
        });
    }
}

#[test]
#[ignore = "needs the simulator"]
fn asking_for_the_stream_makes_its_context_current_and_saves_the_switches() {
    isolated(|| {
        let device = Device::current();
        let switches = [c"cuCtxGet", c"cuCtxPush", c"cuCtxPop", c"cuCtxSet", c"cu"];
        assert_eq!(calls(switches, || device.sync().unwrap()), [1, 1, 1, 0, 4]);
        raw::stream(&device).unwrap();
        assert_eq!(calls(switches, || device.sync().unwrap()), [1, 0, 0, 0, 2]);
        assert_eq!(ctx::get_current().unwrap(), Some(bind(0)));
    });
}

#[test]
#[ignore = "needs the simulator"]
fn foreign_memory_is_released_in_its_context() {
    isolated(|| {
        bind(0);
        // SAFETY: a context is current.
        let address = unsafe { cuda::malloc_sync(16) }.unwrap();
        let (mine, (sender, freed)) = (bind(1), mpsc::channel());
        // SAFETY: the array is never read, and its memory is freed once.
        let array = unsafe {
            let release = move || sender.send(cuda::free_sync(address)).unwrap();
            raw::from_foreign(&Device::current(), address as _, [4], DType::F32, release)
        };
        drop(array.unwrap());
        assert_eq!((freed.try_recv(), ctx::get_current()), (Ok(Ok(())), Ok(Some(mine))));
    });
}

#[test]
#[ignore = "needs the simulator"]
fn the_default_pool_is_neither_changed_nor_counted() {
    isolated(|| {
        bind(0);
        let mut pool = ptr::null_mut();
        // SAFETY: the device exists.
        unsafe { sys::cuDeviceGetDefaultMemPool(&raw mut pool, 0) }.result().unwrap();
        let default_pools = |attribute| {
            let mut bytes = 0u64;
            // SAFETY: the pool is live, and the attributes asked for are `u64`s.
            unsafe { sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut bytes).cast()) }
                .result()
                .unwrap();
            bytes
        };
        let device = Device::current();
        assert_eq!(default_pools(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), 0);
        // SAFETY: a context is current, and the memory is never used.
        unsafe {
            let theirs = cuda::malloc_async(stream::null(), 1 << 20).unwrap();
            cuda::free_async(theirs, stream::null()).unwrap();
        }
        assert_eq!(device.memory().cached, 0);
        let _ours = Storage::allocate(&device, 4096).unwrap();
        assert_eq!(default_pools(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn memory_that_we_do_not_use_is_there_for_others() {
    const MIB: usize = 1 << 20;
    Child::new("small card").env("CUDA_SIM_MEMORY", "64M").run(|| {
        bind(0);
        let device = Device::current();
        // SAFETY: a context is current, and the memory is never used.
        let take_most =
            || unsafe { cuda::free_sync(cuda::malloc_sync(59 * MIB).unwrap()).unwrap() };
        for (count, bytes) in [(1, 40 * MIB), (200, MIB / 4)] {
            drop(Vec::from_iter((0..count).map(|_| Storage::allocate(&device, bytes).unwrap())));
            take_most();
        }
        // Small blocks are kept for our own loops until a `sync`.
        drop(Vec::from_iter((0..200).map(|_| Storage::allocate(&device, 1000).unwrap())));
        device.sync().unwrap();
        // SAFETY: a context is current, and the memory is never used.
        unsafe { cuda::free_sync(cuda::malloc_sync(64 * MIB).unwrap()).unwrap() };
        Storage::allocate(&device, 65 * MIB).unwrap_err();
        assert_eq!(cuda::mem_get_info().unwrap().0, 64 * MIB);
        // A loop that takes again what it frees never waits.
        let cycle = || (0..100).for_each(|_| drop(Storage::allocate(&device, 3 * MIB).unwrap()));
        assert_eq!(calls([c"cuStreamSynchronize"], cycle), [0]);
    });
}

/// A garbage collector may drop an array at any moment.
#[test]
#[ignore = "needs the simulator"]
fn a_drop_does_not_ruin_anothers_stream_capture() {
    isolated(|| {
        bind(0);
        let device = Device::current();
        let blocks =
            [4000, 1 << 25, 1 << 30].map(|bytes| Storage::allocate(&device, bytes).unwrap());
        let pinned = Storage::allocate_pinned(&device, 8).unwrap();
        let theirs = stream::create(stream::StreamKind::NonBlocking).unwrap();
        // SAFETY: the stream is live, and the other pointers lead to live variables.
        unsafe {
            stream::begin_capture(theirs, CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
            drop((blocks, pinned));
            stream::end_capture(theirs).unwrap();
            let mut mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
            sys::cuThreadExchangeStreamCaptureMode(&raw mut mode).result().unwrap();
            assert_eq!(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
        }
        assert_eq!(device.memory().cached, 4000 + (1 << 25) + (1 << 30));
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_toolkits_stub_does_not_hide_the_driver() {
    use std::{env, fs, process::Command};

    let folder = tempfile::tempdir().unwrap();
    let [source, stub] = ["stub.c", "libcuda.so"].map(|name| folder.path().join(name));
    fs::write(&source, "int cuInit(unsigned flags) { return 34; }").unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-Wl,-soname,libcuda.so.1", "-o"]).args([&stub, &source]);
    assert!(cc.status().unwrap().success());
    let path = format!("{}:{}", folder.path().display(), env::var("LD_LIBRARY_PATH").unwrap());
    let child = |label| Child::new(label).env("LD_LIBRARY_PATH", &path).without("ARRAYFUSE_DEVICE");

    child("beside").run(|| {
        assert!(Device::current().is_cuda());
        add_one();
    });
    // Under the driver's own name it does hide it, and that is worth a warning.
    fs::copy(&stub, folder.path().join("libcuda.so.1")).unwrap();
    let warnings = child("instead").run(|| assert_values(floats([1.0]) + 1, &[2f32]));
    assert!(warnings.is_none_or(|warnings| warnings.contains("`stubs` folder")));
}
