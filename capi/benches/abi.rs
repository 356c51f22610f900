//! The cost of the C ABI: the same work through it, and in Rust.
//!
//! The first table has `a * b + c * 0.5 - a` at several sizes. The second has transforms, convolutions
//! and solvers, each on 2^20 elements.

use std::{
    hint::black_box,
    ptr,
    time::{Duration, Instant},
};

use af::{
    AF_CONV_AUTO, AF_CONV_DEFAULT, AF_CONV_EXPAND, AF_MAT_NONE, AF_SUCCESS, af_array, af_err, dim_t,
};
use arrayfuse::{Array, DType, Device, Mode, Result, Rng, linalg, raw, s};

const ROUNDS: usize = 40;
const SIDE: usize = 1 << 10;
const LEN: usize = SIDE * SIDE;

/// `call!(af_fft(x.0, 1.0, 0))` gives the array that the C function makes.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: every pointer here leads to as much as the function reads or writes.
        Handle::made_by(|out| unsafe { af::$function(out, $($argument),*) })
    };
}

fn main() -> Result<()> {
    println!("| Elements | Rust, µs | C ABI, µs | Ratio |\n|---|--:|--:|--:|");
    chains()?;
    println!("\n| On 2^20 elements | Rust, µs | C ABI, µs | Ratio |\n|---|--:|--:|--:|");
    transforms()?;
    convolutions()?;
    solvers()?;
    println!("\n{}: {}.", Device::current(), Device::current().description());
    Ok(())
}

fn chains() -> Result<()> {
    for len in [1usize << 10, 1 << 16, 1 << 20, 1 << 24] {
        let [(a, ha), (b, hb), (c, hc)] =
            [random(1, &[len])?, random(2, &[len])?, random(3, &[len])?];
        let in_c = || {
            let half = call!(af_constant(0.5, 1, &(len as dim_t), af::f32));
            ha.apply(af::af_mul, &hb)
                .apply(af::af_add, &hc.apply(af::af_mul, &half))
                .apply(af::af_sub, &ha)
        };
        compare(&format!("2^{}", len.ilog2()), || Ok(&a * &b + &c * 0.5 - &a), in_c)?;
    }
    Ok(())
}

fn transforms() -> Result<()> {
    let (x, hx) = random(1, &[LEN])?;
    let (z, hz) = in_both(Array::complex(&x, x.flip(0)?))?;
    let (square, hsquare) = in_both(z.reshape([SIDE, SIDE])?)?;
    let (half, hhalf) = in_both(x.rfft(0)?)?;
    let per_point = 1.0 / LEN as f64;
    compare("FFT", || z.fft(0), || call!(af_fft(hz.0, 1.0, 0)))?;
    compare("Inverse FFT", || z.ifft(0), || call!(af_ifft(hz.0, per_point, 0)))?;
    compare("2-D FFT", || square.fft(..), || call!(af_fft2(hsquare.0, 1.0, 0, 0)))?;
    compare("Real FFT", || x.rfft(0), || call!(af_fft_r2c(hx.0, 1.0, 0)))?;
    compare(
        "Inverse real FFT",
        || half.irfft(LEN, 0),
        || call!(af_fft_c2r(hhalf.0, per_point, false)),
    )
}

fn convolutions() -> Result<()> {
    let ((x, hx), (image, himage)) = (random(1, &[LEN])?, random(2, &[SIDE, SIDE])?);
    for taps in [9, 1025] {
        let (kernel, hkernel) = random(3, &[taps])?;
        let in_c = || call!(af_convolve1(hx.0, hkernel.0, AF_CONV_DEFAULT, AF_CONV_AUTO));
        compare(&format!("Convolution, {taps} taps"), || x.convolve(&kernel, Mode::Same), in_c)?;
    }
    for taps in [16, 1024] {
        let (kernel, hkernel) = random(3, &[taps])?;
        let in_rust = || x.convolve(&kernel, Mode::Full)?.slice(s![..LEN]);
        compare(&format!("FIR filter, {taps} taps"), in_rust, || call!(af_fir(hkernel.0, hx.0)))?;
    }
    for (side, mode, in_c) in [(5, Mode::Same, AF_CONV_DEFAULT), (32, Mode::Full, AF_CONV_EXPAND)] {
        let (kernel, hkernel) = random(3, &[side, side])?;
        let in_c = || call!(af_convolve2(himage.0, hkernel.0, in_c, AF_CONV_AUTO));
        compare(&format!("2-D convolution, {side}² taps"), || image.convolve(&kernel, mode), in_c)?;
    }
    Ok(())
}

/// C sees each matrix transposed. So the matrix is symmetric, and C's upper factor is Rust's lower one.
fn solvers() -> Result<()> {
    let ((noise, _), (b, hb)) = (random(1, &[SIDE, SIDE])?, random(2, &[SIDE])?);
    let (a, ha) = in_both(&noise + noise.t() + Array::eye(SIDE, DType::F32)? * SIDE)?;
    compare("Solve", || linalg::solve(&a, &b), || call!(af_solve(ha.0, hb.0, AF_MAT_NONE)))?;
    compare("Cholesky", || linalg::cholesky(&a), || call!(af_cholesky(&mut 0, ha.0, true)))?;
    compare("Inverse", || linalg::inv(&a), || call!(af_inverse(ha.0, AF_MAT_NONE)))
}

/// Checks that the two agree, and prints a row with the best time of each.
fn compare(
    name: &str,
    in_rust: impl Fn() -> Result<Array>,
    in_c: impl Fn() -> Handle,
) -> Result<()> {
    let expected = in_rust()?;
    let tolerance = 1e-5 * f64::from(expected.abs().max(..)?.item::<f32>()?);
    assert!(in_c().read_like(&expected)?.allclose(&expected, 0.0, tolerance)?, "{name}");
    drop(expected);

    // Turn about, so that both meet the same noise.
    let (mut rust, mut abi) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        rust = rust.min(time(|| black_box(in_rust()?).eval())?);
        abi = abi.min(time(|| {
            black_box(in_c()).eval();
            Ok(())
        })?);
    }
    let [rust, abi] = [rust, abi].map(|time| time.as_secs_f64() * 1e6);
    println!("| {name} | {rust:.1} | {abi:.1} | {:.2} |", abi / rust);
    Ok(())
}

fn random(seed: u64, shape: &[usize]) -> Result<(Array, Handle)> {
    in_both(Rng::new(seed).uniform(shape, DType::F32)?)
}

/// The same bytes in memory of Rust's and of C's. The array is `F32` or `C32`.
fn in_both(array: Array) -> Result<(Array, Handle)> {
    let bytes = raw::to_bytes(&array)?;
    let dims = Vec::from_iter(array.shape().iter().rev().map(|&len| len as dim_t));
    let dtype = if array.dtype().is_complex() { af::c32 } else { af::f32 };
    let handle =
        call!(af_create_array(bytes.as_ptr().cast(), dims.len() as _, dims.as_ptr(), dtype));
    Ok((raw::from_bytes(&bytes, array.shape(), array.dtype())?, handle))
}

fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work()?;
    Device::current().sync()?;
    Ok(start.elapsed())
}

struct Handle(af_array);

type Binary = unsafe extern "C" fn(*mut af_array, af_array, af_array, bool) -> af_err;

impl Handle {
    fn made_by(call: impl FnOnce(*mut af_array) -> af_err) -> Self {
        let mut handle = ptr::null_mut();
        assert_eq!(call(&mut handle), AF_SUCCESS);
        Self(handle)
    }

    fn apply(&self, function: Binary, rhs: &Self) -> Self {
        // SAFETY: `out` is writable.
        Self::made_by(|out| unsafe { function(out, self.0, rhs.0, false) })
    }

    fn eval(&self) {
        // SAFETY: no pointer is passed.
        assert_eq!(unsafe { af::af_eval(self.0) }, AF_SUCCESS);
    }

    fn read_like(&self, like: &Array) -> Result<Array> {
        let (mut len, mut dtype, mut size) = (0, 0, 0);
        let mut bytes = vec![0; like.len() * like.dtype().size()];
        // SAFETY: the places are writable, and the elements are read only if they fit.
        unsafe {
            af::af_get_elements(&mut len, self.0);
            af::af_get_type(&mut dtype, self.0);
            af::af_get_size_of(&mut size, dtype);
            assert_eq!(len as usize * size, bytes.len());
            assert_eq!(af::af_get_data_ptr(bytes.as_mut_ptr().cast(), self.0), AF_SUCCESS);
        }
        raw::from_bytes(&bytes, like.shape(), like.dtype())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: no pointer is passed.
        unsafe { af::af_release_array(self.0) };
    }
}
