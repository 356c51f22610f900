//! CUDA C++ through the real compiler. `tools/shell/nvrtc.sh` provides it.

use crate::gpu::{Gpu, assert_refused, each, ok};
use cuda_sim::Status;
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

static NVRTC: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let folder = std::env::var("ARRAYFUSE_NVRTC").expect("ARRAYFUSE_NVRTC names NVRTC's folder");
    // The builtins go first, since NVRTC does not look for them beside itself.
    let libraries = ["libnvrtc-builtins.so", "libnvrtc.so"].map(|stem| {
        let mut files = std::fs::read_dir(&folder).unwrap().map(Result::unwrap);
        let file = files.find(|file| file.file_name().to_string_lossy().starts_with(stem));
        // SAFETY: loading NVRTC has no preconditions.
        unsafe { Library::new(file.expect(stem).path()) }.unwrap()
    });
    libraries.into()
});

fn compile(source: &str, architecture: u32) -> String {
    compile_with(source, &[&format!("-arch=compute_{architecture}"), "--fmad=false"])
}

pub fn compile_with(source: &str, options: &[&str]) -> String {
    type Program = *mut c_void;
    type Text = *const c_char;
    type Create =
        unsafe extern "C" fn(*mut Program, Text, Text, i32, *const Text, *const Text) -> i32;
    type Compile = unsafe extern "C" fn(Program, i32, *const Text) -> i32;
    type Get = unsafe extern "C" fn(Program, *mut c_void) -> i32;

    let source = CString::new(source).unwrap();
    let options: Vec<_> = options.iter().map(|&option| CString::new(option).unwrap()).collect();
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (nvrtc, mut program) = (&NVRTC[1], null_mut());
    // SAFETY: the signatures are those of nvrtc.h, and the buffer has the size that NVRTC asks for.
    unsafe {
        let create = nvrtc.get::<Create>(b"nvrtcCreateProgram").unwrap();
        let compile = nvrtc.get::<Compile>(b"nvrtcCompileProgram").unwrap();
        assert_eq!(create(&mut program, source.as_ptr(), null(), 0, null(), null()), 0);
        let status = compile(program, options.len() as i32, options.as_ptr());
        let text = |name: &str| -> String {
            let [get_size, get] = ["Size", ""]
                .map(|suffix| nvrtc.get::<Get>(format!("{name}{suffix}").as_bytes()).unwrap());
            let mut size = 0usize;
            assert_eq!(get_size(program, (&raw mut size).cast()), 0);
            let mut text = vec![0u8; size];
            assert_eq!(get(program, text.as_mut_ptr().cast()), 0);
            CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().into()
        };
        assert_eq!(status, 0, "{}", text("nvrtcGetProgramLog"));
        text("nvrtcGetPTX")
    }
}

/// Reverses 100 words through shared memory.
const REVERSE: &str = r#"
extern "C" __global__ void k(unsigned* data) {
    __shared__ unsigned tile[128];
    const unsigned t = threadIdx.x;
    if (t < 100) tile[t] = data[t];
    __syncthreads();
    if (t <= 99) data[t] = tile[99 - t];
}"#;

#[test]
#[ignore = "needs NVRTC"]
fn faults_planted_in_cuda_source_are_found() {
    let run = |gpu: &Gpu, source: &str| {
        let data = gpu.upload(&each(100, |t| t));
        (gpu.run(&compile(source, 75), 128, data), data)
    };
    {
        let gpu = Gpu::new();
        let (status, data) = run(&gpu, REVERSE);
        ok(status);
        assert_eq!(gpu.download::<u32>(data, 100), each(100, |t| 99 - t));
    }
    for (right, wrong, status, words) in [
        ("t < 100", "t <= 100", Status::ILLEGAL_ADDRESS, "offset 400 in allocation"),
        ("t < 100", "t < 99", Status::LAUNCH_FAILED, "never written"),
        (
            "t <= 99) data[t] = tile[99 - t]",
            "t <= 99) tile[t] = tile[99 - t]",
            Status::LAUNCH_FAILED,
            "races with",
        ),
        (
            "__syncthreads()",
            "if (t < 100) __syncthreads()",
            Status::LAUNCH_FAILED,
            "skips a barrier",
        ),
    ] {
        let gpu = Gpu::new();
        assert_refused(run(&gpu, &REVERSE.replace(right, wrong)).0, status, words);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_maths_library_agrees_with_the_host() {
    type Host = fn(f64) -> f64;
    // Between them: tables, local arrays, calls, carry chains and directed rounding.
    let functions: [(&str, Host); 6] = [
        ("sin(x)", f64::sin),
        ("exp(-x)", |x| (-x).exp()),
        ("log1p(x)", f64::ln_1p),
        ("pow(x, T(0.75))", |x| x.powf(0.75)),
        ("cbrt(x)", f64::cbrt),
        ("round(x)", f64::round),
    ];
    let inputs = [0.0, 1e-9, 0.3, 0.5, 1.0, 2.5, 77.7, 1e6, 1e20].map(|x: f32| f64::from(x));
    let gpu = Gpu::new();
    for (ty, epsilon) in [("float", f32::EPSILON.into()), ("double", f64::EPSILON)] {
        let calls = functions.iter().zip(0..).map(|((call, _), at)| format!("row[{at}] = {call};"));
        let source = format!(
            r#"using T = {ty}; extern "C" __global__ void k(double (*rows)[6]) {{
                double* row = rows[threadIdx.x]; const T x = row[0]; {}
            }}"#,
            calls.collect::<String>()
        );
        let data = gpu.upload(&inputs.map(|x| [x; 6]));
        ok(gpu.run(&compile(&source, 90), inputs.len() as u32, data));
        for (x, row) in inputs.into_iter().zip(gpu.download::<[f64; 6]>(data, inputs.len())) {
            for ((call, host), found) in functions.into_iter().zip(row) {
                let error = (found - host(x)).abs();
                assert!(error <= 4.0 * epsilon * host(x).abs(), "{ty} {call} at {x} is {found}");
            }
        }
    }
}
