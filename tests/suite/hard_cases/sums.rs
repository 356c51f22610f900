//! Sums whose partial results leave the range of their dtype.

use arrayfuse::{Array, Complex64, DType, Order, Result, eval, s};

use crate::support::{TUNED, assert_values, both_ways, floats, sized};

#[test]
fn the_order_of_a_sum_does_not_overflow_its_result() {
    both_ways(|step| {
        assert_values(step(step(floats([3e38, -3e38]).tile([2])?).sum(..)?), &[0f32]);
        let x = floats([-3e38, 0., 0., 0., 3e38, 3e38, 0., 0.]);
        assert_values(step(x.cumsum(0)?).slice(s![3..])?, &[-3e38f32, 0., 3e38, 3e38, 3e38]);
        let x = Array::from([1e308, 1e308, -1e308]);
        assert_values(step(x.cumsum(0)?), &[1e308, f64::INFINITY, 1e308]);
        Ok(())
    });
}

#[test]
fn one_sums_overflow_costs_no_other_its_small_values() -> Result<()> {
    let (huge, least) = (f64::MAX, f64::from_bits(1));
    let lines = Array::from([
        [huge, huge, -huge, 0.],
        [least, least, least, least],
        [huge, huge, huge, huge],
        [-huge, -huge, f64::INFINITY, 0.],
        [huge, f64::NAN, 0., 0.],
    ]);
    let sums = [huge, 4. * least, f64::INFINITY, f64::INFINITY, f64::NAN];
    assert_values(lines.sum(1)?, &sums);
    assert_values(lines.cumsum(1)?.slice(s![.., -1])?, &sums);
    assert_values(lines.mean(1)?, &[huge / 4., least, huge, f64::INFINITY, f64::NAN]);
    let z = Array::complex(lines.slice(s![0])?, lines.slice(s![1])?);
    assert_values(z.sum(..)?, &[Complex64::new(huge, 4. * least)]);
    for dtype in [DType::C32, DType::C64] {
        let z = Array::complex(floats([1., 2.]), floats([f32::INFINITY, 0.])).cast(dtype);
        assert_values(z.mean(..)?.cast(DType::C64), &[Complex64::new(1.5, f64::INFINITY)]);
    }
    Ok(())
}

/// The first half of each line climbs far out of range, and the second half comes back.
#[test]
fn long_sums_come_back_into_range_along_any_axis() -> Result<()> {
    let long = sized(10_000, 300_000);
    for dtype in TUNED {
        let huge = 2f64.powi(if dtype.size() > 8 || dtype == DType::F64 { 1023 } else { 127 });
        for [lines, half] in [[1, long], [3, long], [300, 20], [70, 2]] {
            let line =
                Array::from_iter((0..=2 * half).map(|at| if at <= half { huge } else { -huge }));
            let rows = line.cast(dtype).tile([lines, 1])?;
            let columns = rows.t().to_order(Order::RowMajor)?;
            eval(&[&rows, &columns])?;
            let ends = [rows.cumsum(1)?.slice(s![.., -1])?, columns.cumsum(0)?.slice(s![-1])?];
            for result in [rows.sum(1)?, columns.sum(0)?].iter().chain(&ends) {
                assert_eq!(*result, rows.slice(s![.., 0])?, "{dtype}, {lines} of {half}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_subnormal_spread_keeps_its_size() -> Result<()> {
    let x = Array::from([0., 2e-319]).tile([sized(4096, 65_536)])?;
    assert!((x.std(.., 0)?.item::<f64>()? / 1e-319 - 1.0).abs() < 1e-3);
    Ok(())
}
