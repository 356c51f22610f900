//! `bincount`, `histogram` and their weighted forms.

use arrayfuse::{Array, DType, Device, Dim, Program, Result, eval};

use crate::support::{assert_error, assert_values, counts, floats};

#[test]
fn integers_are_counted() -> Result<()> {
    let x = Array::from([[3, 0], [3, 1]]);
    assert_values(x.bincount(5)?, &[1i64, 1, 0, 2, 0]);
    let weights = Array::from([[1f32, 2.], [4., 8.]]);
    assert_values(x.t().bincount_weighted(weights, 4)?, &[4f32, 8., 0., 3.]);
    assert_values(Array::zeros([0], DType::I32)?.bincount(2)?, &[0i64, 0]);
    assert_values(Array::zeros([0], DType::I32)?.bincount(0)?, &[0i64; 0]);
    Ok(())
}

#[test]
fn an_integer_with_no_bin_is_reported_at_the_read() -> Result<()> {
    let x = Array::from([0, 2, -1]);
    let counted = x.bincount(3)?;
    assert_error!(counted.eval(), Index, "bincount", "index -1", "length 3");
    assert_error!(Array::from([0, 3]).bincount(3)?.eval(), Index, "index 3");
    // The check of a gather, which takes negative indices, does not serve for this one.
    let lazy = floats([0., 2., -1.]).cast(DType::I32);
    assert_error!(eval(&[x.gather(&lazy, 0)?, lazy.bincount(3)?]), Index, "index -1");
    Ok(())
}

#[test]
fn a_value_on_an_edge_is_in_the_bin_above_it() -> Result<()> {
    for (bins, low, high) in [(10, 0.0, 1.0), (49, -0.3, 0.7), (1000, 1000.0, 1000.1)] {
        for dtype in [DType::F32, DType::F64] {
            let edges = Array::linspace(low, high, bins + 1, dtype)?;
            let just_below = match dtype {
                DType::F32 => {
                    Array::from_iter(edges.to_vec::<f32>()?.into_iter().map(f32::next_down))
                }
                _ => Array::from_iter(edges.to_vec::<f64>()?.into_iter().map(f64::next_down)),
            };
            let mut expected = vec![1i64; bins];
            assert_values(just_below.histogram(bins, low..high)?, &expected);
            expected[bins - 1] = 2;
            assert_values((just_below.maximum(edges)).histogram(bins, low..high)?, &expected);
        }
    }
    Ok(())
}

#[test]
fn values_outside_the_range_are_not_counted() -> Result<()> {
    let infinite = floats([1.0, f32::INFINITY, f32::NEG_INFINITY]);
    assert_values(infinite.histogram(2, -1e300..1e300)?, &[0i64, 1]);
    let x = floats([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.1, 1.1, 3e38, -0., 1.]);
    assert_values(x.histogram(2, 0..1)?, &[1i64, 1]);
    assert_values(x.histogram_weighted(&x, 2, 0..1)?, &[0f32, 1.]);
    assert_values(x.histogram(2, 1.0..1.0)?, &[0i64, 2]);
    assert_values(floats([]).histogram(2, 0..1)?, &[0i64, 0]);
    Ok(())
}

#[test]
fn a_large_weight_does_not_swallow_the_next_bin() -> Result<()> {
    assert_values(
        floats([0.5, 1.5]).histogram_weighted(floats([1e9, 1.]), 2, 0..2)?,
        &[1e9f32, 1.],
    );
    Ok(())
}

#[test]
fn a_histogram_stores_no_bin_numbers() -> Result<()> {
    let x = Array::from_iter((0..20_000).map(|at| at as f32));
    let profile = counts(|| x.histogram(4, 0..20_000)?.eval());
    assert!(profile.allocated_bytes < x.len(), "{profile}");
    assert_eq!(profile.launches, 2, "{profile}");
    Ok(())
}

#[test]
fn histograms_work_in_a_program() -> Result<()> {
    let program = Program::builder()
        .parameter("x", DType::I32, [Dim::range(0, 8)])
        .build(|p| Ok(vec![p["x"].bincount(4)?, p["x"].histogram(2, 0..4)?]))?
        .compile(&Device::current())?;
    let outputs = program.eval(&[("x", &Array::from([3, 2, 0]))])?;
    assert_values(&outputs[0], &[1i64, 0, 1, 1]);
    assert_values(&outputs[1], &[1i64, 2]);
    assert_error!(program.eval(&[("x", &Array::from([3, -2, 0]))]), Index, "index -2");
    Ok(())
}

#[test]
fn bad_bins_are_refused() {
    let x = floats([1., 2.]);
    assert_error!(x.bincount(3), DType, "bincount", "F32");
    assert_error!(Array::from([1]).bincount(usize::MAX), Shape, "bincount");
    assert_error!(Array::from([1]).bincount_weighted(&x, 3), Shape, "[2]", "[1]");
    assert_error!(x.histogram(0, 0..1), Shape, "histogram", "one bin");
    assert_error!(x.histogram(usize::MAX, 0..1), Shape, "histogram");
    assert_error!(x.histogram(2, 1.0..0.0), Shape, "1.0..0.0");
    assert_error!(x.histogram(2, 0.0..f64::NAN), Shape, "finite");
    assert_error!(x.histogram(1 << 40, 0..1), Shape, "F32", "edges");
    assert_error!(x.cast(DType::C32).histogram(2, 0..1), DType, "C32");
}
