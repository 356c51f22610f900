//! Faults of reductions and sorts.

use std::cell::RefCell;

use arrayfuse::{Array, Complex32, DType, Rng, eval, f16};

use crate::support::{Child, assert_error, assert_values, both_ways, floats, sized};

const NAN: f32 = f32::NAN;

#[test]
fn empty_reductions() {
    both_ways(|step| {
        let empty = step(Array::zeros([0, 3], DType::F32)?);
        assert_values(step(empty.sum(0)?), &[0f32; 3]);
        assert_values(step(empty.prod(0)?), &[1f32; 3]);
        assert_values(step(empty.mean(0)?), &[NAN; 3]);
        assert_values(step(empty.var(0, 0)?), &[NAN; 3]);
        assert_values(step(step(empty.cast(DType::F64)).norm(0)?), &[0f64; 3]);
        assert_values(step(empty.all(0)?), &[true; 3]);
        assert_values(step(empty.any(0)?), &[false; 3]);
        assert_error!(empty.max(0), Shape, "max", "[0, 3]");
        assert_error!(empty.argmin(0), Shape, "argmin");
        assert_error!(empty.var(2, 0), Axis, "var");
        assert_eq!(step(empty.max(1)?), floats([]));
        Ok(())
    });
}

#[test]
fn composed_reductions_overflow_or_cancel() {
    both_ways(|step| {
        assert_values(step(step(Array::ones([70_000], DType::F16)?).mean(..)?), &[f16::ONE]);
        assert_values(step(Array::from([i64::MAX; 2]).mean(..)?), &[9.223_372_036_854_776e18]);
        assert_values(step(floats([3e38, 3e38]).mean(..)?), &[3e38f32]);
        let halves = Array::from([300., 400.].map(f16::from_f32));
        assert_values(step(halves.norm(..)?), &[f16::from_f32(500.)]);
        assert_values(step(floats([3e30, 4e30]).norm(..)?), &[5e30f32]);
        assert_values(step(floats([10_000., 10_001., 10_002.]).var(.., 0)?), &[0.666_666_7f32]);
        assert_values(step(Array::from([Complex32::I, -Complex32::I]).var(.., 0)?), &[1f32]);
        Ok(())
    });
}

/// The bits of sums over each choice of axes, which are the same fused or not.
fn sum_bits() -> Vec<u32> {
    let mut rng = Rng::new(18);
    let small = [(); 2].map(|()| rng.normal([1001, 37], DType::F32).unwrap());
    // Large enough to be shared among threads.
    let large = small.each_ref().map(|factor| factor.tile([sized(2, 20), 1]).unwrap());
    let found = RefCell::new(Vec::new());
    both_ways(|step| {
        let mut bits = Vec::new();
        for factors @ [a, b] in [&small, &large] {
            eval(factors)?;
            for axes in [&[0][..], &[1], &[0, 1]] {
                let sums = step(step(a * b.flip(0)?).sum(axes)?).to_vec::<f32>()?;
                bits.extend(sums.into_iter().map(f32::to_bits));
            }
        }
        let earlier = found.replace(bits.clone());
        assert!(earlier.is_empty() || earlier == bits);
        Ok(())
    });
    found.take()
}

#[test]
fn the_order_of_summation_follows_the_plan() {
    let printed = ["1", "2", "7"].map(|threads| {
        Child::new(threads).env("ARRAYFUSE_THREADS", threads).run(|| eprint!("{:?}", sum_bits()))
    });
    assert!(printed.iter().all(|bits| *bits == printed[0]));
}

#[test]
fn sort_keys() {
    both_ways(|step| {
        let x = floats([0., NAN, -0., f32::NEG_INFINITY, -NAN, 1.]);
        assert_values(step(x.argsort(0)?), &[3i64, 0, 2, 5, 1, 4]);
        assert_values(step(x.sort(0)?), &[f32::NEG_INFINITY, 0., -0., 1., NAN, NAN]);
        assert_values(step(floats([NAN, 0., -0., NAN, 1.]).unique()?), &[0., 1., NAN]);
        let parts = [(NAN, 0.), (1., NAN), (2., 1.), (2., 0.), (1., 5.)];
        let z = Array::from(parts.map(|(re, im)| Complex32::new(re, im)));
        assert_values(step(z.argsort(0)?), &[4i64, 3, 2, 1, 0]);
        Ok(())
    });
}

#[test]
fn which_complex_nan_wins() {
    // From position 37 on, each has a NaN part, and the other part tells which it is.
    let item = |i: usize| Complex32::new(if i < 37 { 1. } else { NAN }, i as f32);
    let z = Array::from_iter((0..1200).map(item));
    both_ways(|step| {
        assert_values(step(z.min(..)?), &[item(37)]);
        assert_values(step(z.reshape([40, 30])?.t().max(..)?), &[item(60)]);
        assert_values(step(z.reshape([600, 2])?.max(0)?), &[item(38), item(37)]);
        assert_values(step(z.cummax(0)?), &Vec::from_iter((0..1200).map(|i| item(i.min(37)))));
        Ok(())
    });
}
