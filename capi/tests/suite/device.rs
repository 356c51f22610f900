use std::{
    ffi::{CStr, c_char, c_int},
    ptr, thread,
};

use af::*;
use arrayfuse::Device;

use crate::{
    alone::alone,
    support::{Af, call, get, last_error, make},
    util::owned,
};

fn default_backend() -> af_backend {
    if Device::current().is_cuda() { AF_BACKEND_CUDA } else { AF_BACKEND_CPU }
}

#[test]
fn the_back_end_is_chosen_for_each_thread() {
    call!(af_init()).unwrap();
    call!(af_set_backend(AF_BACKEND_CPU)).unwrap();
    let x = Af::column(&[1]);
    assert_eq!(
        (get!(af_get_backend_id(x.0)), get!(af_get_device_id(x.0))),
        (Ok(AF_BACKEND_CPU), Ok(0))
    );
    assert_eq!(get!(af_get_active_backend()), Ok(AF_BACKEND_CPU));
    assert_eq!(
        thread::spawn(|| get!(af_get_active_backend())).join().unwrap(),
        Ok(default_backend())
    );
    assert_eq!((get!(af_get_device_count()), call!(af_set_device(0))), (Ok(1), Ok(())));
    assert_eq!(get!(afcu_get_stream(0)), Err(AF_ERR_NOT_SUPPORTED));
    assert_eq!(call!(af_set_backend(AF_BACKEND_OPENCL)), Err(AF_ERR_LOAD_LIB));
    assert_eq!(call!(af_set_backend(3)), Err(AF_ERR_ARG));
    assert_eq!(get!(af_get_active_backend()), Ok(AF_BACKEND_CPU));
    call!(af_set_backend(AF_BACKEND_DEFAULT)).unwrap();
    assert_eq!(get!(af_get_active_backend()), Ok(default_backend()));
}

#[test]
fn cuda_is_listed_exactly_where_it_works() {
    let listed = (get!(af_get_available_backends()), get!(af_get_backend_count()));
    if let Err(error) = Device::cuda(0) {
        assert_eq!(listed, (Ok(1), Ok(1)));
        assert_eq!(call!(af_set_backend(AF_BACKEND_CUDA)), Err(AF_ERR_LOAD_LIB));
        assert!(last_error().contains(&error.to_string()));
        return;
    }
    assert_eq!(listed, (Ok(3), Ok(2)));
    call!(af_set_backend(AF_BACKEND_CUDA)).unwrap();
    let (first, last) = (Af::column(&[2]), get!(af_get_device_count()).unwrap() - 1);
    assert_eq!(last as usize + 1, Device::cuda_count());
    call!(afcu_set_native_id(last)).unwrap();
    assert_eq!((get!(af_get_device()), get!(afcu_get_native_id(last))), (Ok(last), Ok(last)));
    let stream = arrayfuse::raw::stream(&Device::cuda(last as usize).unwrap()).unwrap();
    assert_eq!(get!(afcu_get_stream(last)).map(|given| given.addr()), Ok(stream.addr()));
    let sum = make!(af_add(first.0, first.0, false)).unwrap();
    assert_eq!((get!(af_get_device_id(sum.0)), sum.items::<i32>()), (Ok(last), vec![4]));

    call!(af_set_seed(8)).unwrap();
    call!(af_set_backend(AF_BACKEND_CPU)).unwrap();
    assert_eq!(get!(af_get_seed()), Ok(0));
    assert_eq!(make!(af_add(sum.0, sum.0, false)).err(), Some(AF_ERR_ARR_BKND_MISMATCH));
    call!(af_set_backend(AF_BACKEND_CUDA)).unwrap();
    assert_eq!((get!(af_get_device()), get!(af_get_seed())), (Ok(last), Ok(8)));
}

/// The GPU whose context is current on this thread.
fn context_device() -> Option<c_int> {
    let mut device = -1;
    // SAFETY: the place is writable.
    unsafe { cudarc::driver::sys::cuCtxGetDevice(&mut device) }.result().ok().map(|()| device)
}

#[test]
fn choosing_a_gpu_makes_its_context_current() {
    if call!(af_set_backend(AF_BACKEND_CUDA)).is_err() {
        assert!(Device::cuda(0).is_err(), "only a machine with no GPU has no context to check");
        return;
    }
    // A GPU that is open already is the one that could be chosen without a call to the driver.
    let last = Device::cuda_count() as c_int - 1;
    for id in [last, 0, last, 0] {
        call!(af_set_device(id)).unwrap();
        assert_eq!(context_device(), Some(id));
    }
    call!(afcu_set_native_id(last)).unwrap();
    assert_eq!(context_device(), Some(last));
    get!(afcu_get_stream(0)).unwrap();
    assert_eq!(context_device(), Some(last));
}

#[test]
fn a_gpus_pinned_memory_is_page_locked() {
    if call!(af_set_backend(AF_BACKEND_CUDA)).is_err() {
        assert!(Device::cuda(0).is_err(), "only a machine with no GPU locks no pages");
        return;
    }
    let pointer = get!(af_alloc_pinned(100)).unwrap();
    // SAFETY: a context is current, and the driver only looks the address up.
    let flags = unsafe { cudarc::driver::sys::cuMemHostGetFlags(&mut 0, pointer) };
    assert_eq!((flags.result(), call!(af_free_pinned(pointer))), (Ok(()), Ok(())));
}

#[test]
fn arrayfires_variable_names_the_default_gpu() {
    let last = Device::cuda_count().saturating_sub(1).to_string();
    alone(&[("AF_CUDA_DEFAULT_DEVICE", &last)], || {
        let is_pinned = std::env::var("ARRAYFUSE_DEVICE").is_ok_and(|name| name.contains(':'));
        let expected = match Device::current().ordinal() {
            Some(_) if !is_pinned => last.parse().unwrap(),
            other => other.unwrap_or(0) as c_int,
        };
        assert_eq!(get!(af_get_device_id(Af::column(&[1]).0)), Ok(expected));
        assert_eq!(thread::spawn(|| get!(af_get_device())).join().unwrap(), Ok(expected));
        call!(af_set_device(0)).unwrap();
        assert_eq!(get!(af_get_device()), Ok(0));
    });
}

#[test]
fn arrayfires_variables_yield_to_ours_and_serve_where_ours_are_silent() {
    let last = Device::cuda_count().saturating_sub(1).to_string();
    let folder = tempfile::tempdir().unwrap();
    let variables = [
        ("ARRAYFUSE_DEVICE", "cpu"),
        ("AF_CUDA_DEFAULT_DEVICE", &last),
        ("ARRAYFUSE_CACHE_DIR", ""),
        ("AF_JIT_KERNEL_CACHE_DIRECTORY", folder.path().to_str().unwrap()),
    ];
    alone(&variables, || {
        assert_eq!(get!(af_get_active_backend()), Ok(AF_BACKEND_CPU));
        let named = std::env::var_os("AF_JIT_KERNEL_CACHE_DIRECTORY").map(Into::into);
        assert_eq!(arrayfuse::raw::cache_folder(), named);
        assert_eq!(call!(af_set_backend(AF_BACKEND_CUDA)).is_ok(), Device::cuda(0).is_ok());
        assert_eq!(get!(af_get_device()).unwrap().to_string(), last);
    });
}

#[test]
fn device_numbers_are_checked() {
    let count = get!(af_get_device_count()).unwrap();
    for id in [-2, count, c_int::MAX, c_int::MIN] {
        assert_eq!(call!(af_set_device(id)), Err(AF_ERR_ARG));
        assert_eq!(call!(af_sync(id)), Err(AF_ERR_ARG));
        assert_eq!(call!(af_print_mem_info(ptr::null(), id)), Err(AF_ERR_ARG));
        assert_eq!(get!(af_get_dbl_support(id)), Err(AF_ERR_ARG));
    }
    assert_eq!((call!(af_sync(-1)), call!(af_sync(count - 1))), (Ok(()), Ok(())));
    assert_eq!((get!(af_get_dbl_support(0)), get!(af_get_half_support(0))), (Ok(true), Ok(true)));
}

#[test]
fn an_unusable_default_is_an_error_with_its_cause() {
    alone(&[("ARRAYFUSE_DEVICE", "cuda:99")], || {
        assert_eq!(call!(af_init()), Err(AF_ERR_RUNTIME));
        assert!(last_error().contains("GPU 99"));
        assert_eq!(get!(af_alloc_device(8)), Err(AF_ERR_RUNTIME));
        assert_eq!(get!(af_get_device_ptr(Af::column(&[1]).0)), Err(AF_ERR_RUNTIME));
        assert!(owned(get!(af_info_string(true)).unwrap()).contains("GPU 99"));
        call!(af_set_backend(AF_BACKEND_CPU)).unwrap();
        assert_eq!(Af::column(&[1]).items::<i32>(), [1]);
    });
}

#[test]
fn descriptions_fit_their_buffers() {
    let mut buffers = [[1 as c_char; 65]; 4];
    let [name, platform, toolkit, compute] = buffers.each_mut().map(|buffer| buffer.as_mut_ptr());
    assert_eq!(call!(af_device_info(name, ptr::null_mut(), toolkit, compute)), Err(AF_ERR_ARG));
    call!(af_device_info(name, platform, toolkit, compute)).unwrap();
    let [name, platform, toolkit, compute] = buffers.map(|buffer| {
        CStr::from_bytes_until_nul(bytemuck::cast_slice(&buffer))
            .unwrap()
            .to_string_lossy()
            .into_owned()
    });
    let (device, info) = (Device::current(), owned(get!(af_info_string(false)).unwrap()));
    let (major, minor) = device.compute_capability().unwrap_or((0, 0));
    assert_eq!(platform, if device.is_cuda() { "CUDA" } else { "CPU" });
    assert_eq!(compute, format!("{major}.{minor}"));
    assert!(toolkit.starts_with("arrayfuse") && (1..64).contains(&name.len()));
    assert!(info.starts_with("ArrayFire v3.10.0") && info.contains(&format!("] {name}")), "{info}");
}

#[test]
fn the_kernel_cache_can_be_moved() {
    let root = tempfile::tempdir().unwrap();
    let printed = alone(&[("ARRAYFUSE_CACHE_DIR", root.path().to_str().unwrap())], || {
        let folder = |room: usize| {
            let (mut length, mut text) = (room, vec![b'?'; room]);
            call!(af_get_kernel_cache_directory(&mut length, text.as_mut_ptr().cast()))
                .map(|()| String::from_utf8(text).unwrap())
        };
        let set = std::env::var("ARRAYFUSE_CACHE_DIR").unwrap();
        let moved = format!("{set}/moved\0");
        call!(af_init()).unwrap();
        call!(af_set_kernel_cache_directory(moved.as_ptr().cast(), 0)).unwrap();
        assert_eq!(get!(af_get_kernel_cache_directory(ptr::null_mut())), Ok(set.len()));
        assert_eq!((folder(set.len() - 1), folder(set.len())), (Err(AF_ERR_SIZE), Ok(set)));
        call!(af_set_kernel_cache_directory(moved.as_ptr().cast(), 1)).unwrap();
        assert_eq!(folder(moved.len()), Ok(moved));
        let lazy = make!(af_randu(1, &2, af::u8)).unwrap();
        call!(af_eval(lazy.0)).unwrap();
        assert_eq!(call!(af_set_kernel_cache_directory(ptr::null(), 1)), Err(AF_ERR_ARG));
        let nothing = call!(af_get_kernel_cache_directory(ptr::null_mut(), ptr::null_mut()));
        assert_eq!(nothing, Err(AF_ERR_ARG));
    });
    if printed.is_some() {
        assert_eq!(root.path().join("moved").exists(), Device::current().is_cuda());
    }
}
