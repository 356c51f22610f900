//! The cost of the C ABI: `a * b + c * 0.5 - a` through it, beside the same chain in Rust.

use std::{
    hint::black_box,
    ptr,
    time::{Duration, Instant},
};

use af::{AF_SUCCESS, af_array, af_err, dim_t};
use arrayfuse::{Array, Device, Result};

const ROUNDS: usize = 40;

fn main() -> Result<()> {
    println!("| Elements | Rust, µs | C ABI, µs | Ratio |\n|---|--:|--:|--:|");
    for len in [1usize << 10, 1 << 16, 1 << 20, 1 << 24] {
        let data =
            [1.0, 2.0, 3.0].map(|seed| Vec::from_iter((0..len).map(|i| (i as f32 * seed).sin())));
        let [a, b, c] = data.each_ref().map(|items| Array::from(&items[..]));
        let [ha, hb, hc] = data.each_ref().map(|items| Handle::of(items));
        let in_rust = || &a * &b + &c * 0.5 - &a;
        let in_c = || {
            ha.apply(af::af_mul, &hb)
                .apply(af::af_add, &hc.apply(af::af_mul, &Handle::constant(0.5, len)))
                .apply(af::af_sub, &ha)
        };
        assert_eq!(in_c().to_vec(len), in_rust().to_vec::<f32>()?);

        // Turn about, so that both meet the same noise.
        let (mut rust, mut abi) = (Duration::MAX, Duration::MAX);
        for _ in 0..ROUNDS {
            rust = rust.min(time(|| black_box(in_rust()).eval())?);
            abi = abi.min(time(|| {
                black_box(in_c()).eval();
                Ok(())
            })?);
        }
        let [rust, abi] = [rust, abi].map(|time| time.as_secs_f64() * 1e6);
        println!("| 2^{} | {rust:.1} | {abi:.1} | {:.2} |", len.ilog2(), abi / rust);
    }
    println!("\n{}: {}.", Device::current(), Device::current().description());
    Ok(())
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

    fn of(items: &[f32]) -> Self {
        let len = items.len() as dim_t;
        // SAFETY: the dims are those of the items.
        Self::made_by(|out| unsafe {
            af::af_create_array(out, items.as_ptr().cast(), 1, &len, af::f32)
        })
    }

    fn constant(value: f64, len: usize) -> Self {
        // SAFETY: there is one dim.
        Self::made_by(|out| unsafe { af::af_constant(out, value, 1, &(len as dim_t), af::f32) })
    }

    fn apply(&self, function: Binary, rhs: &Self) -> Self {
        // SAFETY: `out` is writable.
        Self::made_by(|out| unsafe { function(out, self.0, rhs.0, false) })
    }

    fn eval(&self) {
        // SAFETY: no pointer is passed.
        assert_eq!(unsafe { af::af_eval(self.0) }, AF_SUCCESS);
    }

    fn to_vec(&self, len: usize) -> Vec<f32> {
        let mut items = vec![0.0; len];
        // SAFETY: every array here has `len` elements.
        assert_eq!(unsafe { af::af_get_data_ptr(items.as_mut_ptr().cast(), self.0) }, AF_SUCCESS);
        items
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: no pointer is passed.
        unsafe { af::af_release_array(self.0) };
    }
}
