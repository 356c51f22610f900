use arrayfuse::{Array, Complex64, DType, Result, autodiff};

use crate::support::{Dice, Model, assert_error, assert_values, counted, floats, sized};

/// Complex if the dtype is.
fn draw(dice: &mut Dice, shape: &[usize], dtype: DType) -> Model {
    let imaginary = f64::from(u8::from(dtype.is_complex()));
    Model::from_fn(shape, |_| Complex64::new(dice.real(), dice.real() * imaginary))
}

/// Rows whose first coefficient outweighs the rest, so that the filter is stable.
fn denominators(dice: &mut Dice, shape: [usize; 2], dtype: DType) -> Model {
    let mut a = draw(dice, &shape, dtype);
    a.values.iter_mut().step_by(shape[1]).for_each(|first| *first += 2.0 * shape[1] as f64);
    a
}

/// The difference equation, with a row of `b` and of `a` for each row of `x`.
fn by_definition(x: &Model, b: &Model, a: &Model) -> Model {
    let mut y: Vec<Complex64> = Vec::new();
    Model::from_fn(&x.shape, |at| {
        let (row, n) = (at[0], at[1]);
        let forward = (0..b.shape[1].min(n + 1)).map(|k| b.at(&[row, k]) * x.at(&[row, n - k]));
        let back = (1..a.shape[1].min(n + 1)).map(|k| a.at(&[row, k]) * y[y.len() - k]);
        let value = (forward.sum::<Complex64>() - back.sum::<Complex64>()) / a.at(&[row, 0]);
        y.push(value);
        value
    })
}

#[test]
fn filters_follow_the_difference_equation() -> Result<()> {
    let dice = &mut Dice(6);
    use DType::*;
    let cases = [(F32, 3), (C64, 12), (F64, 2), (C32, 6), (F64, 1), (F32, 9), (F64, 300)];
    for (dtype, count) in cases.into_iter().take(counted(3, 7)) {
        let [rows, len] = [35, sized(20, 200)];
        let (x, b) = (draw(dice, &[rows, len], dtype), draw(dice, &[rows, 3], dtype));
        let a = denominators(dice, [rows, count], dtype);
        let expected = by_definition(&x, &b, &a).to_array(C64);
        let tolerance = if matches!(dtype, F32 | C32) { 1e-6 } else { 1e-14 };
        let (b, a) = (b.to_array(dtype), a.to_array(dtype));
        let along_columns = x.t().to_array(dtype).lfilter(&b, &a, 0)?;
        for y in [x.to_array(dtype).lfilter(&b, &a, -1)?, along_columns.t()] {
            assert_eq!(y.dtype(), dtype);
            y.eval()?;
            assert!(y.cast(C64).allclose(&expected, 0.0, tolerance)?, "{dtype}, {count}");
        }
    }
    Ok(())
}

#[test]
fn coefficients_and_lines_broadcast() -> Result<()> {
    let (impulse, one) = (Array::from([[1, 0, 0, 0]]), Array::from([1]));
    let fibonacci_and_powers = Array::from([[1, -1, -1], [2, -4, 0]]);
    let y = impulse.lfilter(&one, fibonacci_and_powers, 1)?;
    assert_values(y, &[1f64, 1., 2., 3., 0.5, 1., 2., 4.]);
    let y =
        Array::from([[1f32, 2.], [3., 4.]]).lfilter(floats([1., 10., 7.]), floats([1., -1.]), 1)?;
    assert_values(y, &[1f32, 13., 3., 37.]);
    assert_eq!(Array::zeros([3, 0], DType::F32)?.lfilter(&one, &one, 1)?.shape(), [3, 0]);
    Ok(())
}

#[test]
fn first_and_second_derivatives_match_differences() -> Result<()> {
    let (dice, dtype) = (&mut Dice(8), DType::C64);
    let point =
        [draw(dice, &[2, 7], dtype), draw(dice, &[2], dtype), denominators(dice, [1, 3], dtype)]
            .map(|it| it.to_array(dtype));
    let direction = point.each_ref().map(|it| draw(dice, it.shape(), dtype).to_array(dtype));
    // The loss so far along the direction, and its derivative by that distance, which is tracked.
    let at = |distance: &Array| -> Result<[Array; 2]> {
        let [x, b, a] = [0, 1, 2].map(|it| &point[it] + distance * &direction[it]);
        let loss = x.lfilter(b, a, 1)?.abs().square().sum(..)?;
        let slope = autodiff::vjp(&loss, &loss.ones_like(), &[distance])?.remove(0);
        Ok([loss, slope])
    };
    const STEP: f64 = 1e-5;
    let distances = [-STEP, 0.0, STEP].map(|it| Array::scalar(it).require_grad());
    let (before, [_, slope], after) = (at(&distances[0])?, at(&distances[1])?, at(&distances[2])?);
    let curvature = distances[1].grad(&slope.backward()?).expect("the slope is tracked");
    for (order, derivative) in [slope, curvature].into_iter().enumerate() {
        let difference =
            (after[order].item::<f64>()? - before[order].item::<f64>()?) / (2.0 * STEP);
        let derivative = derivative.item::<f64>()?;
        assert!((derivative / difference - 1.0).abs() < 1e-7, "{derivative} is not {difference}");
    }
    Ok(())
}

#[test]
fn bad_coefficients_are_refused() -> Result<()> {
    let (x, one) = (Array::zeros([2, 5], DType::F32)?, floats([1.]));
    assert_error!(x.lfilter(&one, &one, 2), Axis);
    for shape in [&[0][..], &[], &[3, 2], &[1, 2, 2]] {
        let bad = Array::zeros(shape, DType::F32)?;
        assert_error!(x.lfilter(&bad, &one, 1), Shape, "lfilter");
        assert_error!(x.lfilter(&one, &bad, 1), Shape, "lfilter");
    }
    Ok(())
}
