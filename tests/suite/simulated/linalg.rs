//! What the dense solvers ask of a GPU.

use std::hash::{DefaultHasher, Hash, Hasher};

use arrayfuse::{DType, Device, Result, eval, linalg, raw, s};

use super::controls::{calls, kernels};
use crate::{
    linalg::random,
    support::{Child, TUNED, counts, isolated},
};

#[test]
#[ignore = "needs the simulator"]
fn a_batch_of_small_solves_is_one_launch() {
    isolated(|| {
        for (dtype, order) in TUNED.into_iter().flat_map(|it| [1, 3, 8, 32].map(|n| (it, n))) {
            let (a, b) =
                (random(1, &[9, order, order], dtype), random(2, &[9, order, order], dtype));
            for (a, b) in [(a.t(), random(1, &[order], dtype)), (a, b)] {
                let read = || drop(raw::to_bytes(&linalg::solve(&a, &b).unwrap()).unwrap());
                assert_eq!(kernels(read), 1, "{dtype} {:?}", b.shape());
            }
        }
    });
}

#[test]
#[ignore = "needs the simulator"]
fn blocked_solvers_never_wait_for_the_device() {
    isolated(|| {
        let a = random(1, &[2, 70, 70], DType::F32);
        let work = || -> Result<()> {
            let (q, r) = linalg::qr(&a)?;
            eval(&[q, r, linalg::solve(&a, &a)?, linalg::cholesky(&a)?])
        };
        let waits = [c"cuMemcpyDtoH", c"cuStreamSynchronize", c"cuEventSynchronize"];
        assert_eq!(calls(waits, || work().unwrap()), [0; 3]);
        assert_ne!(calls(waits, || drop(raw::to_bytes(&a))), [0; 3]);
        assert!(!counts(work).to_string().contains("on the host"));
    });
}

#[test]
#[ignore = "needs the simulator"]
fn the_host_is_sent_only_the_part_that_it_solves() {
    isolated(|| {
        let whole = random(1, &[8, 1 << 17], DType::F64);
        whole.eval().unwrap();
        let cpu = Device::cpu();
        cpu.reset_peak();
        linalg::eigvals(whole.slice(s![.., ..8]).unwrap()).unwrap().eval().unwrap();
        assert!(cpu.memory().peak < 1 << 20, "{}", cpu.memory().peak);
    });
}

/// A card with less shared memory keeps these panels in its scratch.
#[test]
#[ignore = "needs the simulator"]
fn results_have_the_same_bits_in_any_grid_and_with_any_shared_memory() {
    let digest = || -> Result<u64> {
        let (tall, small) =
            (random(1, &[4, 700, 12], DType::F64), random(1, &[500, 3, 3], DType::F64));
        let mut hasher = DefaultHasher::new();
        for a in [tall, small] {
            let (lu, (q, r), (u, s, vh)) = (linalg::lu(&a)?, linalg::qr(&a)?, linalg::svd(&a)?);
            for (product, expected) in [
                (lu.l().matmul(&lu.u())?, a.take_along_axis(&lu.permutation().unsqueeze(2)?, 1)?),
                (q.matmul(&r)?, a.clone()),
                ((&u * s.unsqueeze(1)?).matmul(&vh)?, a.clone()),
            ] {
                assert!(product.allclose(expected, 0.0, 1e-12)?);
            }
            for result in [lu.l(), lu.u(), q, r, u, s, vh] {
                raw::to_bytes(&result)?.hash(&mut hasher);
            }
        }
        Ok(hasher.finish())
    };
    let settings = [
        ("CUDA_SIM_BACKWARDS", "1"),
        ("CUDA_SIM_MAX_GRID", "3,2,2"),
        ("CUDA_SIM_COMPUTE_CAPABILITY", "7.5"),
    ];
    let [first, others @ ..] = settings.map(|(name, value)| {
        Child::new(value).env(name, value).run(|| eprintln!("{:x}", digest().unwrap()))
    });
    assert!(others.iter().all(|bits| *bits == first), "{first:?} {others:?}");
}
