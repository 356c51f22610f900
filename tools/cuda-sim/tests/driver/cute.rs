//! The fragment layouts of `mma.sync`, against an independent account of them.
//!
//! NVIDIA's CuTe decides which lane holds which element in the kernel below, so a layout cannot be
//! wrong in the simulator and in this test alike. `tools/shell/cute.sh` provides its headers.

use crate::gpu::{Gpu, ok};
use crate::matrix::SHAPES;
use crate::nvrtc::compile_with;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

/// The room for one row-major matrix. Each shape has three: `A`, `B` transposed, and `C`.
const ROOM: usize = 256;

const SOURCE: &str = r#"
#include <cute/tensor.hpp>
using namespace cute;

template <class Atom, int M, int K> __device__ void multiply(double* data) {
    auto a = make_tensor(make_gmem_ptr(data), Shape<Int<M>, Int<K>>{}, LayoutRight{});
    auto b = make_tensor(make_gmem_ptr(data + 256), Shape<_8, Int<K>>{}, LayoutRight{});
    auto c = make_tensor(make_gmem_ptr(data + 512), Shape<Int<M>, _8>{}, LayoutRight{});
    auto mma = make_tiled_mma(Atom{});
    auto mine = mma.get_slice(threadIdx.x);
    auto left = mine.partition_fragment_A(a);
    auto right = mine.partition_fragment_B(b);
    auto sum = mine.partition_fragment_C(c);
    copy(mine.partition_A(a), left);
    copy(mine.partition_B(b), right);
    copy(mine.partition_C(c), sum);
    gemm(mma, left, right, sum);
    copy(sum, mine.partition_C(c));
}

extern "C" __global__ void k(double (*shapes)[768]) {
    multiply<SM80_8x8x4_F64F64F64F64_TN, 8, 4>(shapes[0]);
    multiply<SM90_16x8x4_F64F64F64F64_TN, 16, 4>(shapes[1]);
    multiply<SM90_16x8x8_F64F64F64F64_TN, 16, 8>(shapes[2]);
    multiply<SM90_16x8x16_F64F64F64F64_TN, 16, 16>(shapes[3]);
}"#;

/// Kept on disk, since the headers take many seconds to compile.
static PTX: LazyLock<String> = LazyLock::new(|| {
    let packages = std::env::var("CUDA_SIM_CUTE").expect("CUDA_SIM_CUTE names CuTe's packages");
    let versions = std::fs::read_to_string(format!("{packages}/requirements")).unwrap();
    let made_from = (SOURCE, versions, std::env::var("ARRAYFUSE_NVRTC").ok());
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(made_from);
    let path = format!("{}/cute-{key:016x}.ptx", env!("CARGO_TARGET_TMPDIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|_| {
        let folders =
            ["cutlass_library/source/include", "nvidia/cu13/include", "nvidia/cu13/include/cccl"];
        let includes = folders.map(|folder| format!("-I{packages}/{folder}"));
        let mut options = vec!["-arch=compute_90", "-std=c++17", "-default-device"];
        options.extend(includes.iter().map(String::as_str));
        let ptx = compile_with(SOURCE, &options);
        let partial = format!("{path}.{}", std::process::id());
        std::fs::write(&partial, &ptx).and_then(|()| std::fs::rename(partial, path)).unwrap();
        ptx
    })
});

/// For each shape, whether `ptx` leaves `A * B + C` in `C`.
fn verdicts(gpu: &Gpu, ptx: &str) -> [bool; 4] {
    // Distinct integers with no pattern, whose sums of products are exact.
    let scattered = std::iter::successors(Some(1u64), |value| Some(value * 16_807 % 1_000_003));
    let before: Vec<_> = scattered.take(SHAPES.len() * 3 * ROOM).map(|it| it as f64).collect();
    let data = gpu.upload(&before);
    ok(gpu.run(ptx, 32, data));
    let after = gpu.download::<f64>(data, before.len());
    std::array::from_fn(|shape| {
        let (m, k) = SHAPES[shape];
        let [a, b, c] = [0, 1, 2].map(|matrix| (3 * shape + matrix) * ROOM);
        (0..m * 8).all(|at| {
            let terms = (0..k).map(|i| before[a + at / 8 * k + i] * before[b + at % 8 * k + i]);
            after[c + at] == terms.sum::<f64>() + before[c + at]
        })
    })
}

#[test]
#[ignore = "needs NVRTC and CuTe"]
fn every_shape_has_the_layout_that_cute_expects() {
    let ptx = &*PTX;
    assert_eq!(verdicts(&Gpu::new(), ptx), [true; 4]);
}

/// Exchanging two operands has the effect of a simulator that takes each for the other.
#[test]
#[ignore = "needs NVRTC and CuTe"]
fn a_wrong_layout_fails_the_check() {
    // The variables that the headers declare are unused, and slow to load many times.
    let ptx: String = PTX.split_inclusive('\n').filter(|it| !it.starts_with(".global")).collect();
    let gpu = Gpu::new();
    for (shape, (m, k)) in SHAPES.into_iter().enumerate() {
        let start = ptx.find(&format!("mma.sync.aligned.m{m}n8k{k}.")).unwrap();
        let (before, rest) = ptx.split_at(start + ptx[start..].find('{').unwrap());
        let (operands, after) = rest.split_once(';').unwrap();
        let pieces: Vec<_> = operands.split_inclusive(['{', ',', '}']).collect();
        let registers: Vec<_> = (0..pieces.len()).filter(|&at| pieces[at].contains('%')).collect();
        assert_eq!(registers.len(), m / 2 + m * k / 32 + k / 4);

        // Every two neighbours, among the results and then among the sources.
        let (results, sources) = registers.split_at(m / 4);
        for pair in results.windows(2).chain(sources.windows(2)) {
            let mut wrong: Vec<_> = pieces.iter().map(|piece| piece.to_string()).collect();
            for (to, from) in [(pair[0], pair[1]), (pair[1], pair[0])] {
                let name = |at: usize| pieces[at].trim_matches([' ', ',', '}']);
                wrong[to] = pieces[to].replace(name(to), name(from));
            }
            let wrong = wrong.concat();
            let expected: [_; 4] = std::array::from_fn(|other| other != shape);
            assert_eq!(verdicts(&gpu, &format!("{before}{wrong};{after}")), expected, "{wrong}");
        }
    }
}
