//! `searchsorted` and `interp`.

use arrayfuse::{Array, Complex64, DType, Device, Dim, Program, Result, Side, s};

use crate::support::{Dice, assert_error, assert_values, counts, derivatives, floats};

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

#[test]
fn a_search_orders_nan_as_a_sort_does() -> Result<()> {
    let (sorted, values) = (floats([1., 2., 2., INF, NAN, NAN]), floats([2., INF, NAN, -INF]));
    assert_values(sorted.searchsorted(&values, Side::Left)?, &[1i64, 3, 4, 0]);
    assert_values(sorted.searchsorted(&values, Side::Right)?, &[3i64, 4, 6, 0]);
    assert_values(floats([-0., 0.]).searchsorted(floats([0., -0.]), Side::Right)?, &[2i64, 2]);
    Ok(())
}

#[test]
fn searches_agree_with_counting() -> Result<()> {
    let dice = &mut Dice(7);
    for len in [1, 2, 3, 8, 255, 1000] {
        let mut draw = |count| Vec::from_iter((0..count).map(|_| dice.below(len + 2) as f32));
        let (mut table, mut values) = (draw(len), draw(1500));
        table.sort_by(f32::total_cmp);
        // A run of values that rise is looked for in a part of the table.
        values[..1000].sort_by(f32::total_cmp);
        // Both are read through strides.
        let [sorted, sought] = [&table, &values].map(|items| {
            Array::from_iter(items.iter().rev().flat_map(|&item| [NAN, item])).slice(s![..;-2])
        });
        let (sorted, sought) = (sorted?, sought?);
        for side in [Side::Left, Side::Right] {
            let place = |&value: &f32| {
                table.iter().filter(|&&it| it < value || side == Side::Right && it == value).count()
            };
            let expected = Vec::from_iter(values.iter().map(|value| place(value) as i64));
            assert_values(sorted.searchsorted(&sought, side)?, &expected);
        }
    }
    Ok(())
}

#[test]
fn a_search_keeps_the_shape_and_the_bits_of_its_values() -> Result<()> {
    let sorted = Array::from([1i64 << 24, (1 << 24) + 1, 1 << 60, (1 << 60) + 1]);
    assert_values(sorted.searchsorted(floats([16_777_216.]), Side::Right)?, &[1i64]);
    let values = Array::from([[0, (1i64 << 60) + 1], [1 << 60, i64::MAX]]);
    assert_eq!(sorted.searchsorted(values.t(), Side::Left)?, Array::from([[0, 2], [3, 4]]));
    assert_eq!(sorted.searchsorted(Array::scalar(1i64 << 30), Side::Left)?, Array::scalar(2));
    assert_values(floats([]).searchsorted(floats([1., 2.]), Side::Right)?, &[0i64, 0]);
    assert_eq!(sorted.searchsorted(Array::zeros([0, 3], DType::I64)?, Side::Left)?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn interpolation_at_knots_steps_and_infinities() -> Result<()> {
    let x = floats([-INF, 0., 0.5, 1., 2., 3., 9., NAN]);
    let knots = floats([0., 1., 1., 3.]);
    assert_values(
        x.interp(&knots, floats([2., 4., 10., 0.]))?,
        &[2., 2., 3., 10., 5., 0., 0., NAN],
    );
    assert_values(
        x.interp(&knots, floats([INF, 4., 10., -INF]))?,
        &[INF, INF, INF, 10., -INF, -INF, -INF, NAN],
    );
    assert_values(floats([-1., 5.]).interp(floats([2.]), floats([7.]))?, &[7f32, 7.]);
    let values = Array::from([Complex64::new(0., 4.), Complex64::new(8., 0.)]);
    assert_values(floats([0.25]).interp(floats([0., 1.]), values)?, &[Complex64::new(2., 3.)]);
    // Timestamps keep their differences.
    let times = Array::from([1i64 << 60, (1 << 60) + 4]);
    assert_values(Array::from([(1i64 << 60) + 1]).interp(times, Array::from([0, 8]))?, &[2f64]);
    Ok(())
}

#[test]
fn interpolation_has_finite_derivatives_at_and_outside_its_knots() {
    let inputs = [floats([-INF, 0., 2., INF]), floats([0., 2.]), floats([1., 7.])];
    let found = derivatives(inputs, |[x, knots, values]| x.interp(knots, values));
    assert_eq!(found, [floats([0., 3., 0., 0.]), floats([-3., 0.]), floats([2., 2.])]);
}

#[test]
fn interpolation_takes_a_search_and_one_map() -> Result<()> {
    let [x, knots] = [5000, 100].map(|len| Array::from_iter((0..len).map(|at| at as f32)));
    assert_eq!(counts(|| x.interp(&knots, &knots)?.eval()).launches, 2);
    Ok(())
}

#[test]
fn searches_work_in_a_program() -> Result<()> {
    let program =
        Program::builder().parameter("knots", DType::F32, [Dim::range(1, 8)]).build(|p| {
            let (knots, x) = (&p["knots"], floats([1.5, 9.]));
            Ok(vec![knots.searchsorted(&x, Side::Left)?, x.interp(knots, knots)?])
        })?;
    let outputs = program.compile(&Device::current())?.eval(&[("knots", &floats([1., 2., 4.]))])?;
    assert_values(&outputs[0], &[1i64, 3]);
    assert_values(&outputs[1], &[1.5f32, 4.]);
    Ok(())
}

#[test]
fn bad_tables_are_refused() {
    let x = floats([1., 2.]);
    assert_error!(
        Array::from([[1., 2.]]).searchsorted(&x, Side::Left),
        Shape,
        "searchsorted",
        "[1, 2]"
    );
    assert_error!(x.searchsorted(x.cast(DType::C32), Side::Left), DType, "C32");
    assert_error!(x.interp(&x, floats([1.])), Shape, "interp", "[1] and [2]");
    assert_error!(x.interp(floats([]), floats([])), Shape, "at least one");
}
