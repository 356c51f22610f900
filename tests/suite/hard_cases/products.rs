//! Products whose partial results leave the range of their dtype.

use arrayfuse::{Array, Complex64, DType, Result, s};

use crate::support::{TUNED, assert_values, both_ways, derivative, floats, sized};

#[test]
fn the_order_of_a_product_does_not_overflow_its_result() {
    both_ways(|step| {
        assert_values(step(step(Array::arange(200, DType::F32)?).prod(..)?), &[0f32]);
        assert!(step(floats([1e30, 1e-30, 1e30, 1e-30]).prod(..)?).allclose(1.0, 1e-6, 0.0)?);
        assert!(step(floats([1e-30, 1e-30, 1e30, 1e30]).prod(..)?).allclose(1.0, 1e-6, 0.0)?);
        assert_values(step(step(floats([2., 0.5]).tile([128])?).prod(..)?), &[1f32]);
        let halves = step(Array::arange(100, DType::F32)? * 0.5);
        assert_values(step(halves.cumprod(0)?), &[0f32; 100]);
        Ok(())
    });
}

#[test]
fn a_product_that_is_out_of_range_or_undefined_says_so() -> Result<()> {
    let (huge, tiny, least) = (2f32.powi(100), 2f32.powi(-100), f32::from_bits(1));
    let lines = Array::from([
        [huge, -huge, huge, huge],
        [tiny, tiny, tiny, -tiny],
        [f32::INFINITY, tiny, tiny, tiny],
        [f32::INFINITY, 1., 0., 1.],
        [huge, huge, f32::NAN, 0.],
        [least, least, huge, 2f32.powi(49)],
    ]);
    assert_values(lines.prod(1)?, &[-f32::INFINITY, -0., f32::INFINITY, f32::NAN, f32::NAN, least]);
    let running = floats([huge, huge, tiny, tiny, tiny, tiny, huge, huge]).cumprod(0)?;
    assert_values(running, &[huge, f32::INFINITY, huge, 1., tiny, 0., tiny, 1.]);
    Ok(())
}

/// The first half of each line climbs far out of range, and the second half comes back.
#[test]
fn long_products_come_back_into_range_along_any_axis() -> Result<()> {
    let long = sized(10_000, 300_000);
    for dtype in TUNED {
        let huge = 2f64.powi(if dtype.size() > 8 || dtype == DType::F64 { 1000 } else { 120 });
        for [lines, half] in [[1, long], [3, long], [300, 20], [70, 2]] {
            let factor = |at: usize| Complex64::from(if at < half { huge } else { huge.recip() });
            let mut line = Vec::from_iter((0..2 * half).map(factor));
            line.push(if dtype.is_complex() { Complex64::new(3., 4.) } else { 3f64.into() });
            let last = Array::from([line[2 * half]]).cast(dtype);
            let rows = Array::from(line).cast(dtype).tile([lines, 1])?;
            let columns = rows.t().to_order(arrayfuse::Order::RowMajor)?;
            arrayfuse::eval(&[&rows, &columns])?;
            let (by_rows, by_columns) = (rows.cumprod(1)?, columns.cumprod(0)?);
            let ends = [by_rows.slice(s![.., -1])?, by_columns.slice(s![-1])?];
            for result in [rows.prod(1)?, columns.prod(0)?].iter().chain(&ends) {
                assert_eq!(*result, last.broadcast_to([lines])?, "{dtype}, {lines} of {half}");
            }
        }
    }
    Ok(())
}

#[test]
fn the_derivative_of_a_product_is_in_range_where_the_true_one_is() {
    let (huge, tiny) = (2f64.powi(900), 2f64.powi(-900));
    let x = Array::from([huge, huge, 3., tiny, tiny]);
    assert_values(derivative(x, |x| x.prod(..)), &[3. * tiny, 3. * tiny, 1., 3. * huge, 3. * huge]);
    let x = Array::from([huge, huge, 0., tiny, tiny]);
    assert_values(derivative(x, |x| x.prod(..)), &[0., 0., 1., 0., 0.]);

    let x = Array::from([tiny, tiny, huge, huge]);
    assert_values(derivative(x, |x| x.cumprod(0)?.slice(s![-1])), &[huge, huge, tiny, tiny]);

    let (huge, tiny) = (2f32.powi(100), 2f32.powi(-100));
    let x = floats([huge, huge, 3., tiny, tiny]);
    let expected = [3. * tiny, 3. * tiny, 1., 3. * huge, 3. * huge];
    assert_values(derivative(x.clone(), |x| x.prod(..)), &expected);
    assert_values(derivative(x, |x| x.cumprod(0)?.slice(s![-1])), &expected);
    let x = floats([huge, huge, 0., tiny, tiny]);
    assert_values(derivative(x, |x| x.cumprod(0)?.slice(s![-1])), &[0f32, 0., 1., 0., 0.]);
}
