//! Public operations give the CPU's results when every kernel counts in 64 bits.

use std::{collections::BTreeSet, ptr};

use super::adjusted;
use crate::{
    Array, Connectivity,
    DType::{self, *},
    Device, Order, Pad, Result, Rng, Side,
    cuda::Cuda,
    s,
};

/// Whole numbers from -5 to 5, so that sums are exact in any order.
fn data(shape: &[usize], dtype: DType) -> Array {
    let items = (0..shape.iter().product()).map(|i: usize| (i * i % 1009 % 11) as i8 - 5);
    let array = Device::cpu().scope(|| Array::from_vec(items.collect(), shape).unwrap());
    array.cast(dtype).to(&Device::current()).unwrap()
}

/// Asserts that `operation` agrees with the CPU, and runs these skeletons' wide variants alone.
#[track_caller]
fn check(skeletons: &[&str], operation: impl Fn() -> Result<Array>) {
    let cuda = adjusted(|machine| machine.narrow_limit = 0);
    let device = Device::new("cuda:0".into(), Some(0), Ok(Box::new(cuda)));
    // SAFETY: the back end is the one just given, and lives as long as the process.
    let cuda = unsafe { &*ptr::from_ref(device.backend().unwrap()).cast::<Cuda>() };

    let [found, expected] = [device, Device::cpu()].map(|device| {
        let result = device.scope(&operation).unwrap();
        assert_eq!(result.device(), device);
        result.eval().unwrap();
        result.to(&Device::cpu()).unwrap()
    });
    assert!(found == expected, "{found}\nis not\n{expected}");

    let mut names = BTreeSet::new();
    for variant in cuda.functions.variants() {
        assert!(variant.to_string().contains("using W = Walk<i64,"), "{variant}");
        names.insert(variant.name());
    }
    assert_eq!(names, skeletons.iter().map(|name| format!("{name}_kernel")).collect());
}

#[test]
#[ignore = "needs a CUDA device"]
fn maps_and_transposes() {
    check(&["map"], || {
        let x = data(&[9, 37], F32);
        let padded = x.flip(1)?.pad(&[(2, 0), (0, 3)], Pad::Reflect)?.slice(s![..9, 3..])?;
        let noise = Rng::new(1).uniform([9, 37], F32)?;
        Ok(padded * x.roll(5, 1)? + Array::arange(37, F32)? + noise)
    });
    check(&["pieces"], || Array::concat(&[data(&[9, 37], U8), data(&[9, 6], U8)], 1));
    check(&["map"], || data(&[64, 32], F32).to_order(Order::ColumnMajor));
    check(&["tiles"], || data(&[67, 131], F32).to_order(Order::ColumnMajor));
}

#[test]
#[ignore = "needs a CUDA device"]
fn gathers_and_gradients() {
    check(&["map", "reduce"], || data(&[6, 36], F32).gather(&data(&[50], I32), 0));
    check(&["map", "reduce"], || data(&[7, 6], C64).take_along_axis(&data(&[7, 9], I64), 1));
    check(&["gradient"], || {
        let x = data(&[19, 523], F32);
        Ok(x.gradient(0)? * x.gradient(1)?)
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn reductions_and_scans() {
    check(&["reduce"], || data(&[2, 20_001], F32).sum(1));
    check(&["reduce"], || data(&[1100, 35], F32).argmax(0));
    check(&["totals", "scan"], || data(&[2, 20_001], F32).cumsum(1));
    check(&["scan"], || data(&[30, 35], F32).cummax(0));
}

#[test]
#[ignore = "needs a CUDA device"]
fn products() {
    check(&["gemm"], || Ok(data(&[2, 35, 17], F32).matmul(&data(&[2, 17, 33], F32))? + 1));
    check(&["reduce"], || data(&[70, 33], F64).matmul(&data(&[33], F64)));
}

#[test]
#[ignore = "needs a CUDA device"]
fn searches_and_selections() {
    check(&["search"], || {
        Array::from([-2f32, 0., 0., 3.]).searchsorted(data(&[9, 37], F32), Side::Right)
    });
    check(&["map", "selection", "sort"], || Ok(data(&[20_000], I16).top_k(5, 0)?.1));
}

#[test]
#[ignore = "needs a CUDA device"]
fn filters() {
    check(&["map", "rank_filter"], || data(&[9, 37], I16).median_filter([6, 5], Pad::Edge));
    check(&["map", "label"], || data(&[2, 9, 37], I8).greater(0).label(Connectivity::Eight));
    check(&["map", "recurrence"], || {
        data(&[9, 37], F32).lfilter(Array::from([2f32]), Array::from([1f32, -1., 1.]), 1)
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn sorts_and_scatters() {
    check(&["sort"], || data(&[3, 100], F32).sort(1));
    check(&["count", "scan", "rank"], || data(&[5000], I16).argsort(0));
    // The reduction checks the indices.
    let scatter = |dtype| (data(&[6, 4], dtype), data(&[50], I32), data(&[50, 4], dtype));
    check(&["reduce", "sort", "scatter"], || {
        let (base, indices, values) = scatter(F32);
        base.scatter(&indices, values, 0)
    });
    for (dtype, skeletons) in [(F32, &["sort", "leaves", "segments"][..]), (I32, &["tally"])] {
        check(&[&["reduce"], skeletons].concat(), || {
            let (base, indices, values) = scatter(dtype);
            base.scatter_add(&indices, values, 0)
        });
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn transforms() {
    let there_and_back = |shape: &[usize], axis: usize| {
        Ok(data(shape, F32).rfft(axis)?.irfft(shape[axis], axis)?.round())
    };
    check(&["transform"], || there_and_back(&[3, 74, 5], 1));
    check(&["four_step", "untangle"], || there_and_back(&[20_000, 2], 0));
}
