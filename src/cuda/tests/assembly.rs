//! Every skeleton becomes machine code for every generation of GPU, and stays in its registers.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{lower_for, machine};
use crate::{
    cuda::{self, Machine, driver::assemble},
    dtype::DType,
    kernel::{Boundary, Kernel, ReduceOp, ScatterOp, Skeleton, Sort, testing::samples},
};

const ARCHITECTURES: [u32; 4] = [75, 80, 90, 120];
const SPACES: [&str; 3] = [".global", ".shared", ".param"];
const DTYPES: [DType; 4] = [DType::F32, DType::F64, DType::C32, DType::C64];

/// A name, and the kernel for a dtype.
type Case = (&'static str, fn(DType) -> Kernel);

const CASES: &[Case] = &[
    ("chain", |dtype| samples::chain(&[1 << 24], dtype)),
    ("stencil", |dtype| samples::stencil([1024, 1024], Boundary::Wrap, dtype)),
    ("ragged views", |dtype| samples::views([1001, 999], dtype)),
    ("gather of rows", |dtype| samples::gather(&[1000, 256], 1000, dtype, DType::I64)),
    ("gather of items", |dtype| samples::gather(&[1000], 1000, dtype, DType::I32)),
    ("gradient", |dtype| samples::gradient(&[4096, 4096], &[0, 1], dtype)),
    ("ragged gradient", |dtype| samples::gradient(&[1001, 999, 3], &[1, 0], dtype)),
    ("sum", |dtype| samples::reduce(&[1 << 24], 0..1, ReduceOp::WideSum, dtype)),
    ("search of columns", |dtype| samples::reduce(&[1001, 999], 0..1, ReduceOp::ArgMax, dtype)),
    ("long columns", |dtype| samples::reduce(&[1 << 16, 99], 0..1, ReduceOp::WideSum, dtype)),
    ("extremes", |dtype| samples::extremes(&[1 << 24], 0..1, dtype)),
    ("rows", |dtype| samples::rows([1000, 4096], 1, dtype)),
    ("components", |dtype| samples::components(1 << 20, 9, dtype)),
    ("ragged transpose", |dtype| samples::transpose([1001, 999], dtype)),
    ("thin transpose", |dtype| samples::transpose([9999, 3], dtype)),
    ("ragged part", |dtype| samples::part(&[1001, 999], &[-1024, 1], 1, dtype)),
    ("philox", |_| samples::philox(1 << 24)),
    ("scan of rows", |dtype| samples::lines([1001, 999, 1], SUM, dtype)),
    ("scan of columns", |dtype| samples::lines([1, 200, 1000], SUM, dtype)),
    ("running product", |dtype| samples::lines([1, 200, 1000], PRODUCT, dtype)),
    ("short sort", |dtype| samples::lines([1000, 100, 1], ARGSORT, dtype.real())),
    ("long sort", |dtype| samples::lines([1, 1 << 16, 1], ARGSORT, dtype.real())),
    ("scatter", |dtype| samples::scatter([1, 99, 1], 9, ScatterOp::Replace, dtype, DType::I64)),
    ("marks", |dtype| samples::scatter([1, 8192, 1], 9, ScatterOp::Replace, dtype, DType::I64)),
    ("sum of rows", |dtype| samples::scatter([1, 8192, 64], 9, ScatterOp::Add, dtype, DType::I64)),
];

const SUM: Skeleton = Skeleton::Scan(ReduceOp::WideSum);
const PRODUCT: Skeleton = Skeleton::Scan(ReduceOp::Prod);
const ARGSORT: Skeleton = Skeleton::Sort(Sort { values: false, positions: true });

#[test]
#[ignore = "needs NVRTC"]
fn accesses_stay_wide_with_64_bit_indices() {
    let machine = Machine { narrow_limit: 0, ..machine() };
    let rows = samples::gather(&[64, 64], 64, DType::F32, DType::I32);
    for kernel in [rows, samples::gradient(&[64, 64], &[0, 1], DType::F32)] {
        let variant = &lower_for(&kernel, &machine).passes[0].variant;
        let (image, _) = assemble(&variant.name(), &variant.translation_unit(), 90).unwrap();
        let ptx = image.ptx.to_string_lossy();
        assert!(ptx.contains("ld.global.v4") && ptx.contains("st.global.v4"), "{variant}");
    }
}

/// Each case meets every dtype and every architecture. With `ARRAYFUSE_WHOLE_SWEEPS` set it meets
/// every pair of them, which takes four times as long.
#[test]
#[ignore = "needs NVRTC"]
fn skeletons_compile_with_no_spills() {
    let is_whole = std::env::var_os("ARRAYFUSE_WHOLE_SWEEPS").is_some();
    let mut jobs = FxHashMap::default();
    for (turn, sm) in ARCHITECTURES.into_iter().enumerate() {
        let mut machine = machine();
        machine.limits.compute_capability = (sm / 10, sm % 10);
        for (number, &(name, kernel)) in CASES.iter().enumerate() {
            let sample = [DTYPES[(number + turn) % DTYPES.len()]];
            for &dtype in if is_whole { &DTYPES[..] } else { &sample } {
                let passes = lower_for(&kernel(dtype), &machine).passes;
                jobs.extend(passes.into_iter().map(|pass| ((pass.variant, sm), (name, dtype))));
            }
        }
        let walled = cuda::lower(&samples::walled_grid(1001, DTYPES[turn]), &machine).unwrap();
        jobs.insert((walled.passes[0].variant.clone(), sm), ("walled grid", DTYPES[turn]));
    }
    jobs.into_par_iter().for_each(|((variant, sm), (name, dtype))| {
        let (image, log) = assemble(&variant.name(), &variant.translation_unit(), sm)
            .unwrap_or_else(|log| panic!("{name} in {dtype} for sm_{sm}:\n{variant}\n{log}"));
        assert!(image.cubin.starts_with(b"\x7fELF"));
        let ptx = image.ptx.to_string_lossy();
        let is_access = |word: &&str| word.starts_with("ld.") || word.starts_with("st.");
        let is_generic = |word: &&str| !SPACES.iter().any(|space| word.contains(space));
        let generic = ptx.split_whitespace().filter(is_access).find(is_generic);
        assert_eq!(generic, None, "{name} in {dtype} for sm_{sm} has lost track of an address");
        assert!(
            log.contains(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"),
            "{name} in {dtype} for sm_{sm} uses local memory:\n{log}"
        );
    });
}
