//! Which code is generated, and when. None of this needs NVRTC or a device.

use rustc_hash::FxHashSet;

use super::lower;
use crate::{
    dtype::DType::*,
    kernel::{
        Access, BinaryOp, Boundary, Edge, Extent, Kernel, MAX_WORDS, ReduceOp, ScatterOp, Skeleton,
        Sort, UnaryOp,
        testing::{Sketch, samples},
    },
    layout::MAX_RANK,
};

/// The declarations that open the generated struct.
fn members(kernel: &Kernel) -> Vec<String> {
    let source = lower(kernel).source();
    source.lines().skip(1).take_while(|line| !line.is_empty()).map(|it| it.trim().into()).collect()
}

fn variants(kernels: impl Iterator<Item = Kernel>) -> usize {
    let passes = kernels.flat_map(|kernel| lower(&kernel).passes);
    passes.map(|pass| pass.variant).collect::<FxHashSet<_>>().len()
}

#[test]
fn a_gather_and_its_epilogue_read_as_written() {
    let mut sketch = Sketch::new(&[100, 64], 1);
    let index = sketch.load(sketch.strided(&[1, 0], 0), I64);
    let index = sketch.expr.unary(UnaryOp::Not, index);
    let row = sketch.gather(sketch.strided(&[0, 1], 0), Extent { len: 9, stride: 64 }, index, F32);
    let two = sketch.scalar(F32);
    let result = sketch.expr.binary(BinaryOp::Mul, row, two);
    let expected = r#"struct Expr {
    using W = Walk<i32, 2, 4, 4, Whole>;
    Dense<W, f32> a0;
    View<W, i64, Constant> a1;
    Gather<W, f32, Aligned> a2;
    Scalar<f32> s0;

    INLINE auto operator()(const W::Site& at) const {
        const auto x1 = a1.load(at);
        Items<i64, W::LANES> t1;
        UNROLLED(k, W::LANES) {
            const i64 v0 = x1[k];
            const i64 v1 = op::not_(v0);
            t1.item[k] = v1;
        }
        const auto x2 = a2.load(at, t1);
        Items<f32, W::LANES> t4;
        UNROLLED(k, W::LANES) {
            const f32 v2 = x2[k];
            const f32 v3 = s0.get();
            const f32 v4 = op::mul(v2, v3);
            t4.item[k] = v4;
        }
        a0.store(at, t4.item);
    }
};

extern "C" __global__ __launch_bounds__(256)
void map_kernel(const Params<MapParams, Expr> p) {
    static_assert(sizeof p == 192);
    run_map<256>(p.space, p.skeleton, p.expr);
}
"#;
    assert_eq!(lower(&sketch.map(&[result])).source(), expected);
}

#[test]
fn each_access_takes_its_own_path() {
    let whole = [
        "using W = Walk<i32, 2, 4, 1, Whole>;",
        "Dense<W, f32> a0;",
        "View<W, f32, Scattered> a1;",
        "View<W, f32, Backwards> a2;",
        "View<W, f32, Aligned> a3;",
        "View<W, f32, Constant> a4;",
    ];
    assert_eq!(members(&samples::views([48, 64], F32)), whole);
    let ragged = members(&samples::views([2, 63], F32));
    assert_eq!(ragged[1], "Dense<W, f32> a0;");
    assert_eq!(ragged[4], "View<W, f32, Forwards> a3;");
    assert_eq!(members(&samples::views([50, 63], F32))[2], "Transposed<W, f32, 0, 32> a1;");
    let store = |strides, gap| members(&samples::part(&[9, 48], strides, gap, F32)).remove(1);
    assert_eq!(store(&[-64, 1], 4), "View<W, f32, Aligned> a0;");
    assert_eq!(store(&[64, 1], 3), "View<W, f32, Forwards> a0;");
    let stencil = members(&samples::stencil([64, 64], Boundary::Wrap, F32));
    assert_eq!(
        stencil[3..5],
        ["View<W, f32, Aligned, Wrap<0>> a2;", "View<W, f32, Forwards, Wrap<1>> a3;"]
    );
}

#[test]
fn lengths_make_few_variants() {
    let lens = || (2..300).chain([4096, 65_537, 524_281]);
    assert_eq!(variants(lens().chain([1]).map(|n| samples::chain(&[n], F32))), 1);
    assert_eq!(variants(lens().map(|n| samples::gather(&[n], n, F32, I32))), 1);
    assert_eq!(variants(lens().map(|n| samples::gather(&[7, n], 9, F32, I32))), 2);
    assert_eq!(variants(lens().map(|n| samples::stencil([9, n], Boundary::Wrap, F32))), 2);
    for shape in [|n| [n, 2], |n| [2, n], |n| [n, 1000]] as [fn(usize) -> [usize; 2]; 3] {
        assert!(variants(lens().map(|n| samples::gradient(&shape(n), &[0, 1], F32))) <= 2);
    }
    // Lines of several segments have a variant of their own.
    assert_eq!(variants(lens().map(|n| samples::reduce(&[n], 0..1, ReduceOp::Sum, F32))), 2);
    assert!(variants(lens().map(|n| samples::reduce(&[9, n], 1..2, ReduceOp::Sum, F32))) <= 4);
    assert!(variants(lens().map(|n| samples::reduce(&[9, n], 0..1, ReduceOp::Sum, F32))) <= 3);
    assert!(variants(lens().map(|n| samples::transpose([n, 1001], F32))) <= 5);

    let (sum, sort) =
        (Skeleton::Scan(ReduceOp::Sum), Skeleton::Sort(Sort { values: false, positions: true }));
    assert_eq!(variants(lens().map(|n| samples::lines([1, n, 1], sum.clone(), F32))), 2);
    assert!(variants(lens().map(|n| samples::lines([9, n, 1], sum.clone(), F32))) <= 5);
    assert!(variants(lens().map(|n| samples::lines([1, n, 1], sort.clone(), F32))) <= 5);
    assert!(
        variants(lens().map(|n| samples::scatter([1, n, 1], n, ScatterOp::Add, F32, I64))) <= 10
    );
}

#[test]
fn scratch_follows_the_values() {
    let sort = |shape, positions: bool| {
        lower(&samples::lines(shape, Skeleton::Sort(Sort { values: !positions, positions }), F32))
            .scratch_bytes
    };
    assert_eq!(sort([1 << 20, 7, 1], true), 0);
    assert!(sort([1, 1 << 20, 1], false) < 5 << 20);
    assert!(sort([1, 1 << 20, 1], true) < 13 << 20);
    assert!(sort([1 << 10, 4609, 1], false) < (5 * 4609) << 10);

    let scatter = |n| lower(&samples::scatter([1, 1000, 8], n, ScatterOp::Add, F32, I64));
    assert_eq!(scatter(1 << 26).scratch_bytes, scatter(2).scratch_bytes);
    let ranks = |n| {
        let passes = lower(&samples::scatter([1, 9000, 1], n, ScatterOp::Add, F32, I64)).passes;
        passes.iter().filter(|pass| pass.variant.name() == "rank_kernel").count()
    };
    assert_eq!([1, 256, 257, 1 << 24].map(ranks), [1, 1, 2, 3]);
}

#[test]
fn far_positions_and_offsets_take_64_bits() {
    let is_wide = |kernel: &Kernel| members(kernel)[0].contains("i64");
    assert!(!is_wide(&samples::chain(&[(1 << 30) - 1], U8)));
    assert!(is_wide(&samples::chain(&[(1 << 31) + 5], U8)));
    assert!(is_wide(&samples::gather(&[4, 256], 1 << 23, U8, I32)));
    let dense = Sketch::new(&[3], 1).dense();
    let far_edge = vec![Edge { axis: 0, start: -1 << 40, len: 3, boundary: Boundary::Clamp }];
    for access in
        [Sketch::new(&[3], 1).strided(&[-1 << 30], 0), Access { edges: far_edge, ..dense }]
    {
        let mut sketch = Sketch::new(&[3], 1);
        let value = sketch.load(access, U8);
        assert!(is_wide(&sketch.map(&[value])));
    }
}

#[test]
fn the_fullest_kernel_fits_the_parameter_space() {
    const ACCESS_WORDS: usize = 1 + crate::layout::MAX_RANK + 2;
    // Each access takes all the words that it may, and scalars take the rest.
    let mut sketch = Sketch::new(&[2; MAX_RANK], 1);
    let mut value = sketch.scalar(I64);
    let (extra, gathers) = (Extent { len: 2, stride: 1 }, MAX_WORDS / ACCESS_WORDS - 2);
    for _ in 0..gathers {
        value = sketch.gather(sketch.dense(), extra, value, I64);
    }
    for _ in 1..MAX_WORDS - (gathers + 2) * ACCESS_WORDS {
        sketch.scalar(I64);
    }
    let source = sketch.strided(&[3; MAX_RANK], 0);
    let kernel = sketch.gradient(source, F32, &[0]);
    assert!((3600..=4096).contains(&lower(&kernel).passes[0].grid.parameters.bytes()));
}
