//! Runs your own CUDA kernel on an array: `cargo run --release --example custom_kernel`.
//!
//! It needs a GPU, or `scripts/simulate`. The library lends the array's memory and its stream, and
//! `cudarc` compiles and launches.

mod common;

use std::{ffi::CString, process::ExitCode};

use arrayfuse::{Array, DType, Device, raw};
use cudarc::{driver::result as cuda, nvrtc};

/// A loop whose length differs from element to element, which no array expression does well.
const COLLATZ: &str = r#"
extern "C" __global__ void collatz(long long* numbers, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    long long steps = 0;
    for (long long n = numbers[i]; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    numbers[i] = steps;
}"#;
const THREADS: u32 = 256;

fn custom_kernel() -> common::Outcome {
    let (gpu, mut count) = (Device::cuda(0)?, 10_000u32);
    let mut numbers = gpu.scope(|| Array::arange(count as usize, DType::I64))? + 1;

    let ptx = CString::new(nvrtc::compile_ptx(COLLATZ)?.to_src())?;
    let lock = raw::lock(&mut numbers)?;
    let (mut pointer, stream) = (lock.as_ptr(), raw::stream(&gpu)?);
    // SAFETY: `raw::stream` made the context current. The arguments match the kernel's, and the
    // lock lends it `count` numbers.
    unsafe {
        let module = cuda::module::load_data(ptx.as_ptr().cast())?;
        let kernel = cuda::module::get_function(module, c"collatz".into())?;
        let mut arguments = [(&raw mut pointer).cast(), (&raw mut count).cast()];
        let (grid, block) = ((count.div_ceil(THREADS), 1, 1), (THREADS, 1, 1));
        cuda::launch_kernel(kernel, grid, block, 0, stream.cast(), &mut arguments)?;
    }

    // Later work goes to the same stream, so there is nothing to wait for.
    let (start, steps) = (numbers.argmax(0)?.item::<i64>()? + 1, numbers.max(0)?.item::<i64>()?);
    println!("up to {count}, the longest way down to 1 starts at {start} and takes {steps} steps");
    common::check((start, steps) == (6171, 261), "that is the known record")
}

fn main() -> ExitCode {
    common::run(custom_kernel)
}
