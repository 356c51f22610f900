//! Memory runs out: the cache is freed, the call gives an error, and every array stays whole.

#![cfg(target_os = "linux")]

use std::fmt::Write;

use arrayfuse::{Array, DType, Device, Error, Result, raw};

use crate::support::{
    Child, assert_error, assert_values,
    caps::with_memory,
    floats, is_simulated,
    jobs::{Job, Stock, jobs},
};

const MIB: usize = 1 << 20;
/// Enough for a graph's few nodes and an error's text, which come from Rust's own allocator.
const CRUMBS: usize = MIB / 2;

/// More jobs, which on a GPU would only add compilations.
const HOST_JOBS: &[Job] = &[
    ("unique", |x, _| x.unique()),
    ("argsort", |x, _| x.flatten().argsort(0)),
    ("complex matmul", |x, _| x.cast(DType::C64).slice(arrayfuse::s![..256])?.matmul(&x.t())),
    ("from_bytes", |x, stock| {
        raw::from_bytes(bytemuck::cast_slice(&stock.values), x.shape(), DType::F32)
    }),
    ("collect", |_, stock| {
        let collected: Array = stock.values.iter().copied().filter(|&x| x < 4.0).collect();
        collected.eval().map(|()| collected)
    }),
    #[cfg(feature = "ndarray")]
    ("ndarray", |x, _| Array::try_from(x.to_ndarray::<f32>()?.t())),
];

/// Gives each job more and more room, through `squeeze`, until it succeeds. Returns those that
/// needed none.
fn sweep(
    stock: &Stock,
    jobs: &[Job],
    step: usize,
    squeeze: impl Fn(usize, &mut dyn FnMut()),
) -> Vec<&'static str> {
    let needs_none = |&job: &Job| {
        let answer = stock.answer(job);
        let succeeds = |steps: usize| match stock.attempt(job, &answer, |run| {
            Device::current().release_cached();
            squeeze(steps * step, run)
        }) {
            Ok(()) => true,
            Err(Error::OutOfMemory { .. }) => false,
            Err(other) => panic!("{}: {other}", job.0),
        };
        (0..200).position(succeeds).unwrap_or_else(|| panic!("{} never fits", job.0)) == 0
    };
    jobs.iter().copied().filter(needs_none).map(|(name, _)| name).collect()
}

fn sweep_the_host() {
    Child::frugal("host").run(|| {
        let squeeze = |room, run: &mut dyn FnMut()| with_memory(CRUMBS + room, run);
        let jobs = [&jobs(), HOST_JOBS].concat();
        let content = sweep(&Stock::new(768), &jobs, 3 * MIB / 2, squeeze);
        // One row fits the crumbs, and an array is already on the host.
        assert!(content.iter().all(|job| ["reduce", "to"].contains(job)), "{content:?}");
    });
}

/// Runs `body` with all but `room` bytes of the GPU's memory taken.
fn with_gpu_memory(room: usize, body: &mut dyn FnMut()) {
    use cudarc::driver::result::{free_sync, malloc_sync, mem_get_info};

    raw::stream(&Device::current()).unwrap();
    // SAFETY: the context is current, and the ballast is never used.
    unsafe {
        let ballast = malloc_sync(mem_get_info().unwrap().0 - room).unwrap();
        body();
        free_sync(ballast).unwrap();
    }
}

/// A real GPU is shared with the other tests, so there the host's memory is what runs out.
#[test]
fn every_job_fails_cleanly_until_it_has_room() {
    if !is_simulated() {
        return sweep_the_host();
    }
    Child::new("GPU").env("CUDA_SIM_MEMORY", "1M").run(|| {
        let in_place = ["assign in place"];
        assert_eq!(sweep(&Stock::new(40), &jobs(), 3200, with_gpu_memory), in_place);
    });
}

#[test]
fn an_impossible_size_is_an_error_that_names_it() -> Result<()> {
    let x = floats([1.0, 2.0]);
    let (huge, device) = (x.broadcast_to([1 << 50, 2])? + 1.0, x.device().to_string());
    assert_error!(huge.eval(), OutOfMemory, &device, &(1u64 << 53).to_string());
    assert_error!(huge.to_vec::<f32>(), OutOfMemory);
    assert_error!(huge.nonzero(), OutOfMemory);
    assert_error!(huge.unique(), OutOfMemory);
    let collected: Array = (0..1i64 << 50).collect();
    assert_eq!(collected.shape(), [1 << 50]);
    assert_error!(collected.eval(), OutOfMemory, "cpu");
    #[cfg(feature = "ndarray")]
    assert_error!(Array::try_from(ndarray::arr1(&[1u8]).broadcast(1 << 55).unwrap()), OutOfMemory);
    assert_values(x + 1, &[2f32, 3.]);
    Ok(())
}

#[test]
fn the_cache_makes_way_for_buffers_and_for_vectors() {
    Child::frugal("cached").run(|| {
        let evaluated = |bytes| Array::ones([bytes], DType::U8).and_then(|x| x.eval().map(|()| x));
        let kept = evaluated(4 * MIB).unwrap();
        let needs: [&dyn Fn() -> Result<()>; 2] =
            [&|| evaluated(5 * MIB).map(drop), &|| kept.to_vec::<u8>().map(drop)];
        for need in needs {
            drop(evaluated(32 * MIB));
            assert!(Device::cpu().memory().cached >= 32 * MIB);
            with_memory(CRUMBS, need).unwrap();
            assert!(Device::cpu().memory().cached < 32 * MIB);
        }
    });
}

#[test]
fn a_first_large_solver_has_room_for_its_threads_or_says_so() {
    Child::frugal("first solver").run(|| {
        let a = Array::eye(300, DType::F64).unwrap() * 2.0;
        a.eval().unwrap();
        let succeeds = |steps: usize| {
            let logarithm = || arrayfuse::linalg::slogdet(&a)?.1.item::<f64>();
            match with_memory(CRUMBS + steps * 8 * MIB, logarithm) {
                Ok(found) => (found - 300.0 * 2f64.ln()).abs() < 1e-9,
                Err(Error::OutOfMemory { .. }) => false,
                Err(other) => panic!("{other}"),
            }
        };
        assert!((0..20_000).position(succeeds).is_some_and(|steps| steps > 0));
    });
}

#[test]
fn a_first_map_in_place_needs_no_memory() {
    Child::frugal("in place").run(|| {
        let y = Array::from(vec![1f32; 1 << 20]) + 1.0;
        with_memory(CRUMBS / 2, || y.eval()).unwrap();
        assert!(y.to_vec::<f32>().unwrap().iter().all(|&item| item == 2.0));
    });
}

#[test]
fn filling_memory_with_arrays_of_any_size_ends_in_an_error() {
    Child::frugal("filled").run(|| {
        for len in [1, 1000, 100_000, 200_000, 3_000_000] {
            let (values, mut arrays) = (vec![1f32; len / 4 + 1], Vec::with_capacity(1 << 16));
            let error = with_memory(16 * MIB, || {
                loop {
                    let sum = Array::from_slice(&values, [values.len()]).map(|x| x + 1.0);
                    match sum.and_then(|sum| sum.eval().map(|()| sum)) {
                        Ok(sum) => arrays.push(sum),
                        Err(error) => break error,
                    }
                }
            });
            assert_error!(Err::<(), _>(error), OutOfMemory, "cpu");
            assert!(arrays[0].to_vec::<f32>().unwrap() == vec![2.0; values.len()]);
            drop(arrays);
            Device::cpu().release_cached();
        }
    });
}

#[test]
fn printing_needs_no_more_memory_than_the_values() {
    struct Digits(usize);

    impl Write for Digits {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text.matches('1').count();
            Ok(())
        }
    }

    Child::frugal("printing").run(|| {
        // No axis is long enough to be elided.
        let (x, mut digits) = (Array::ones([6; 7], DType::U8).unwrap(), Digits(0));
        with_memory(10 * MIB, || write!(digits, "{x}")).unwrap();
        assert_eq!(digits.0, x.len());
        let large = Array::ones([6; 8], DType::C64).unwrap();
        assert!(with_memory(10 * MIB, || large.to_string()).starts_with("<error: out of memory"));
    });
}

#[test]
fn work_goes_on_alone_while_threads_cannot_start() {
    let sum = || Array::arange(1 << 22, DType::I64).and_then(|x| x.sum(..)?.item::<i64>());
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    Child::frugal("no room").env("ARRAYFUSE_THREADS", "16").run(|| {
        let before = threads();
        for room in (0..20).map(|steps| CRUMBS + steps * MIB) {
            assert_eq!(with_memory(room, sum).unwrap(), (1 << 43) - (1 << 21));
        }
        sum().unwrap();
        assert_eq!(threads(), before + 15);
    });
    let refused = Child::frugal("refused").env("ARRAYFUSE_THREADS", "4");
    let warnings = refused.run(|| {
        let no_more = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls only change this process's settings. Root would be exempt.
        unsafe { (libc::setrlimit(libc::RLIMIT_NPROC, &no_more), libc::setuid(65534)) };
        assert_eq!([sum().unwrap(), sum().unwrap()], [(1 << 43) - (1 << 21); 2]);
    });
    assert!(warnings.is_none_or(|warnings| warnings.matches("using one thread").count() == 1));
}
