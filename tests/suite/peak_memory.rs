//! Work that is one kernel needs at most a tenth more memory than its inputs and outputs.

use arrayfuse::{Array, DType, Device, Result, Rng, eval};

use crate::support::{TUNED, counts, isolated, sized};

fn bytes(arrays: &[Array]) -> usize {
    arrays.iter().map(|array| array.len() * array.dtype().size()).sum()
}

fn uniform<const N: usize>(shape: [usize; 2], dtype: DType) -> [Array; N] {
    let mut rng = Rng::new(1);
    [(); N].map(|()| rng.uniform(shape, DType::F32).unwrap().cast(dtype))
}

fn indices(count: usize, len: usize) -> Array {
    Array::from(&Vec::from_iter((0..count).map(|i| (i * 7919 % len) as i64))[..])
}

#[track_caller]
fn assert_lean<const N: usize>(inputs: [Array; N], work: fn(&[Array; N]) -> Result<Vec<Array>>) {
    let device = Device::current();
    eval(&inputs).unwrap();
    device.reset_peak();
    let outputs = work(&inputs).unwrap();
    eval(&outputs).unwrap();
    let (needed, peak) = (bytes(&inputs) + bytes(&outputs), device.memory().peak);
    assert!((needed..=needed + needed / 10).contains(&peak), "{peak} bytes for {needed}");
    // Counted on a second run, as the first use of indices also checks their range.
    assert_eq!(counts(|| eval(&work(&inputs)?)).launches, 1);
}

#[test]
fn fused_workloads_keep_no_temporaries() {
    isolated(|| {
        let side = sized(128, 1024);
        let square = [side; 2];
        assert_lean(uniform(square, DType::F32), |[a, b, c]| Ok(vec![a * b + c * 0.5 - a]));
        assert_lean(uniform(square, DType::F32), |[a, b]| Ok(vec![(a - b).square().sum(..)?]));
        assert_lean(uniform(square, DType::F64), |[x, y]| {
            Ok(vec![x.sin() * (-y.square()).exp() + (x + 1.0).ln()])
        });
        assert_lean(uniform(square, DType::F32), |[z]| Ok(vec![z.gradient(0)?, z.gradient(1)?]));
        assert_lean(uniform(square, DType::F32), |[z]| {
            Ok(vec![(z.gradient(1)?.square() + z.gradient(0)?.square()).sqrt().atan()])
        });
        for (shape, count) in [(square, side), ([side * side, 1], side * side / 4)] {
            let [table] = uniform(shape, DType::F32);
            assert_lean([table, indices(count, shape[0])], |[table, at]| {
                Ok(vec![table.gather(at, 0)?])
            });
        }
    });
}

#[test]
fn square_products_keep_no_copies() {
    isolated(|| {
        for dtype in TUNED {
            assert_lean(uniform([sized(64, 1024); 2], dtype), |[a, b]| Ok(vec![a.matmul(b)?]));
        }
    });
}
