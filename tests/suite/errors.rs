//! Bad arguments give an error that names the cause, and leave everything working.

use std::panic;

use arrayfuse::{Array, BinaryOp, DType, Result};

use crate::support::{assert_error, assert_values, floats, isolated};

#[test]
fn mismatched_shapes() -> Result<()> {
    let (a, b) = (Array::ones([2, 3], DType::F32)?, Array::ones([4], DType::F32)?);
    assert_error!(a.try_binary(BinaryOp::Mul, &b), Shape, "mul", "[2, 3] and [4]");
    assert_error!(a.greater(0).try_select(&b, 1.0), Shape, "select", "[4]");
    assert_error!(a.broadcast_to([3, 3]), Shape, "[2, 3]", "[3, 3]");
    assert_error!(a.squeeze(0), Shape, "axis 0");
    assert_error!(a.item::<f32>(), Shape, "6 elements");
    assert_error!(Array::from_slice(&[1, 2, 3], [2, 2]), Shape, "4 elements", "3");
    assert_values(a + 1, &[2f32; 6]);
    Ok(())
}

#[test]
fn operators_panic_with_the_error_at_the_callers_line() {
    isolated(|| {
        let (sender, receiver) = std::sync::mpsc::channel();
        panic::set_hook(Box::new(move |info| sender.send(info.to_string()).unwrap()));
        let (a, b) = (floats([1.0, 2.0]), floats([1.0, 2.0, 3.0]));
        let outcomes = [panic::catch_unwind(|| &a + &b), panic::catch_unwind(|| a.hypot(&b))];
        drop(panic::take_hook());
        for (outcome, op) in outcomes.into_iter().zip([BinaryOp::Add, BinaryOp::Hypot]) {
            let (report, error) = (receiver.recv().unwrap(), a.try_binary(op, &b).unwrap_err());
            assert!(
                outcome.is_err() && report.contains(file!()) && report.contains(&error.to_string()),
                "{report}"
            );
        }
        assert_values(a + 1, &[2f32, 3.]);
    });
}

#[test]
fn bad_axes() {
    let x = floats([1.0, 2.0]);
    assert_error!(x.gradient(1), Axis, "gradient", "axis 1", "rank 1");
    assert_error!(x.flip(-2), Axis, "-2");
    assert_error!(x.gather(&Array::from([0]), usize::MAX), Axis, "18446744073709551615");
    assert_error!(x.unsqueeze(0).unwrap().permute([0]), Axis, "permute");
    assert_error!(x.sum(0..usize::MAX), Axis, "axis 1");
    assert_values(x.gradient(0).unwrap(), &[1f32, 1.]);
}

#[test]
fn wrong_dtypes() {
    let x = floats([1.0]);
    assert_error!(x.to_vec::<f64>(), DType, "F32", "f64");
    assert_error!(x.gather(&x, 0), DType, "indices", "F32");
    assert_error!(x.try_select(1, 2), DType, "Bool");
}
