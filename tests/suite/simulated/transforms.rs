//! What Fourier transforms ask of the driver: their launches, their variants and their tables.

use arrayfuse::{
    Array,
    DType::{self, *},
    Device, Dim, Program, Result, Rng,
    raw::Storage,
};

use super::controls::{calls, kernels};
use crate::support::{Child, counts, isolated};

/// Made on the CPU, so that they take no kernel.
fn random(seed: u64, shape: &[usize], dtype: DType) -> Array {
    let part = |seed| Rng::new(seed).normal(shape, F64).unwrap();
    let values = Device::cpu().scope(|| Array::complex(part(seed), part(!seed)).cast(dtype));
    values.to(&Device::current()).unwrap()
}

fn stored(array: Array) -> Array {
    array.eval().map(|()| array).unwrap()
}

fn on_cpu(array: &Array) -> Array {
    array.to(&Device::cpu()).unwrap()
}

/// Checks a filter against the CPU's, and against its own steps to the bit. Returns the kernels that it took.
fn filter_kernels(len: usize, dtype: DType) -> u64 {
    let filter = |x: &Array, h: &Array, step: fn(Array) -> Array| {
        step(step(x.fft(1).unwrap()) * h).ifft(1).unwrap()
    };
    let (x, h) = (random(1, &[3, len], dtype), random(2, &[len], dtype));
    let fused = filter(&x, &h, |it| it);
    let count = kernels(|| fused.eval().unwrap());

    let [fused, stepwise] = [fused, filter(&x, &h, stored)].map(|it| on_cpu(&it));
    assert!(fused == stepwise, "{dtype} lines of {len}");
    let expected = filter(&on_cpu(&x), &on_cpu(&h), |it| it);
    let tolerance = if dtype == C32 { 1e-5 } else { 1e-13 };
    assert!(fused.allclose(&expected, 0.0, tolerance).unwrap(), "{dtype} lines of {len}");
    count
}

#[test]
#[ignore = "needs the simulator"]
fn a_filter_of_any_length_to_4096_is_one_launch() {
    isolated(|| {
        // The last has the most bytes: it is padded to 8,192 points.
        for (len, dtype) in [(2, C32), (360, C64), (37, C32), (4096, C32), (4093, C64)] {
            assert_eq!(filter_kernels(len, dtype), 1, "{dtype} lines of {len}");
        }
    });
}

/// Each transform is a convolution of three passes, on more blocks than a grid may have.
#[test]
#[ignore = "needs the simulator"]
fn a_card_with_little_shared_memory_takes_more_passes() {
    let child = Child::new("Turing").env("CUDA_SIM_COMPUTE_CAPABILITY", "7.5");
    child.env("CUDA_SIM_MAX_GRID", "5,1,1").env("CUDA_SIM_BACKWARDS", "1").run(|| {
        assert!(filter_kernels(2039, C64) > 6);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn awkward_lengths_share_their_kernels() {
    isolated(|| {
        let compiles = |x: Array| counts(|| x.fft(1)?.eval()).compiles;
        assert_eq!([41, 43, 47].map(|len| compiles(random(1, &[len, len], C32))), [1, 0, 0]);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_table_is_uploaded_once_and_yields_to_an_array() {
    const CARD: usize = 1 << 20;
    Child::new("small card").env("CUDA_SIM_MEMORY", "1M").run(|| {
        let device = Device::current();
        let uploads = |x: &Array| calls([c"cuMemcpyHtoD"], || drop(stored(x.fft(0).unwrap())));
        let x = stored(random(1, &[4096], C32));
        assert_eq!([uploads(&x), uploads(&x)], [[1], [0]]);
        assert!(device.memory().cached >= 4096 * C32.size());
        device.release_cached();
        assert_eq!(device.memory().cached, 0);
        assert_eq!(uploads(&x), [1]);
        drop(x);
        Storage::allocate(&device, CARD).unwrap();
    });
}

/// The simulator faults on a read of freed memory.
#[test]
#[ignore = "needs the simulator"]
fn a_graph_finds_its_table_again() {
    isolated(|| {
        let turns = |x: &Array| (0..8).try_fold(x.clone(), |x, _| x.fft(0)?.cumsum(0));
        let builder = Program::builder().parameter("x", C32, [Dim::fixed(12)]);
        let program = builder.build(move |p| -> Result<_> { Ok(vec![turns(&p["x"])?]) }).unwrap();
        let (program, x) = (program.compile(&Device::current()).unwrap(), random(1, &[12], C32));
        let expected = on_cpu(&turns(&x).unwrap());
        let replay = || assert!(on_cpu(&program.eval(&[("x", &x)]).unwrap()[0]) == expected);
        for _ in 0..2 {
            assert!(calls([c"cuGraphLaunch"], || (0..5).for_each(|_| replay())) > [0]);
            Device::current().release_cached();
        }
    });
}
