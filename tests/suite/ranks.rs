//! `top_k` and `quantile`, and the selection that they share with `median`.

use arrayfuse::{Array, DType, Device, Dim, Keep, Order, Program, Result, eval, s};

use crate::support::{Dice, assert_error, assert_values, counted, counts, floats, sized};

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

/// Lines that are hard on a selection: full of ties, in order, and with their extremes in one stretch.
fn lines(len: usize) -> Vec<Vec<f32>> {
    let dice = &mut Dice(len as u64);
    let mut line =
        |value: fn(&mut Dice, usize) -> f32| Vec::from_iter((0..len).map(|at| value(dice, at)));
    vec![
        line(|dice, _| dice.real() as f32 * 100.),
        line(|dice, _| dice.pick(&[-INF, -1., -0., 0., 2.])),
        line(|_, _| 3.),
        line(|_, at| at as f32),
        line(|dice, at| if at / 20 == 9 { 1e6 } else { dice.below(50) as f32 }),
    ]
}

/// The positions of a stable sort that falls.
fn falling(line: &[f64]) -> Vec<i64> {
    let mut order = Vec::from_iter(0..line.len() as i64);
    order.sort_by(|&a, &b| (line[b as usize] + 0.).total_cmp(&(line[a as usize] + 0.)));
    order
}

#[test]
fn the_greatest_come_first_and_ties_keep_their_order() -> Result<()> {
    let (values, positions) = floats([1., NAN, -0., 0., INF, 1., NAN]).top_k(6, 0)?;
    assert_values(values, &[NAN, NAN, INF, 1., 1., -0.]);
    assert_values(positions, &[1i64, 6, 4, 0, 5, 2]);
    let x = Array::from([[1f32, 5., 2.], [4., 5., 0.]]);
    assert_eq!(x.top_k(1, 0)?.1, Array::from([[1, 0, 0]]));
    assert_values(x.top_k(0, -1)?.0, &[0f32; 0]);
    assert_eq!(Array::zeros([0, 300], DType::F32)?.top_k(2, 1)?.1.shape(), [0, 2]);
    let long = Array::from_iter((0..300).map(|at| if at % 100 == 7 { -NAN } else { at as f32 }));
    assert_values(long.top_k(4, 0)?.1, &[7i64, 107, 207, 299]);
    assert_values(long.median(0)?.is_nan(), &[true]);
    Ok(())
}

#[test]
fn selections_agree_with_a_stable_sort() -> Result<()> {
    let dtypes = [DType::F32, DType::I8, DType::F64, DType::U64, DType::I32, DType::Bool];
    for &dtype in &dtypes[..counted(2, dtypes.len())] {
        // The longer lines are shared among threads, or among blocks.
        for len in [301, sized(17_001, 140_001)] {
            let x = Array::from_vec(lines(len).concat(), [5, len])?.cast(dtype);
            let items = x.cast(DType::F64).to_vec::<f64>()?;
            let orders = Vec::from_iter(items.chunks(len).map(falling));
            let top =
                |k: usize| Vec::from_iter(orders.iter().flat_map(|order| &order[..k]).copied());
            assert_values(x.top_k(1, 1)?.1, &top(1));
            assert_values(x.top_k(150, 1)?.1, &top(150));
            let columns = x.t().to_order(Order::RowMajor)?;
            assert_values(columns.top_k(30, 0)?.1.t(), &top(30));

            let middle = |(line, order): (&[f64], &Vec<i64>)| line[order[len / 2] as usize];
            let medians = Array::from_iter(items.chunks(len).zip(&orders).map(middle));
            assert_eq!(x.median(1)?, medians);
            let first = x.slice(s![0])?;
            assert_eq!(first.quantile(0.5, 0)?, medians.slice(s![0])?);
        }
    }
    Ok(())
}

#[test]
fn a_sample_that_misleads_changes_no_result() -> Result<()> {
    // Among so many rows, some have a sample whose pivots miss the wanted ranks.
    let (rows, dice) = (counted(4, 8000), &mut Dice(3));
    let x = Array::from_iter((0..rows * 260).map(|_| dice.real() as f32)).reshape([rows, 260])?;
    assert_eq!(x.median(1)?, x.sort(1)?.slice(s![.., 129..131])?.mean(1)?);
    Ok(())
}

#[test]
fn a_long_line_is_not_sorted_whole() -> Result<()> {
    let x = Array::from(lines(sized(17_001, 140_001)).remove(0));
    let profile = counts(|| eval(&[x.top_k(5, 0)?.0, x.quantile(0.9, 0)?, x.median(0)?]));
    // A sort would need several times the line's own bytes.
    assert!(profile.allocated_bytes < x.len() * size_of::<f32>(), "{profile}");
    Ok(())
}

#[test]
fn quantiles_interpolate_between_ranks() -> Result<()> {
    let x = Array::from([[40f32, 10., 30., 20.], [1., NAN, 2., 3.]]);
    assert_values(x.quantile(0.25, 1)?, &[17.5, NAN]);
    assert_values(x.quantiles([0., 0.5, 1.], -1)?, &[10., NAN, 25., NAN, 40., NAN]);
    assert_eq!(x.quantile(1, Keep(0))?.shape(), [1, 4]);
    assert_eq!(x.quantiles([0.1; 3], Keep(..))?.shape(), [3, 1, 1]);
    assert_eq!(x.quantiles([], 0)?.shape(), [0, 4]);
    assert_values(floats([]).quantile(0.3, 0)?, &[NAN]);
    assert_values(floats([6.]).quantile(0.3, 0)?, &[6f32]);
    assert_values(Array::from([-(1i64 << 60), 1 << 60]).quantile(0.75, 0)?, &[2f64.powi(59)]);
    let long = Array::from_iter((0..=2048).map(|at| (at * 1000 % 2049) as f32));
    assert_values(long.quantiles([1. / 4096., 1.], 0)?, &[0.5f32, 2048.]);
    Ok(())
}

#[test]
fn quantiles_beside_infinities_and_the_ends_of_the_range() -> Result<()> {
    let fractions = [0., 0.25, 0.5, 0.75, 1.];
    assert_values(floats([-INF, 2., INF]).quantiles(fractions, 0)?, &[-INF, -INF, 2., INF, INF]);
    assert_values(floats([-INF, INF]).quantile(0.5, 0)?.is_nan(), &[true]);
    assert_values(Array::from([f64::MIN, f64::MAX]).quantile(0.5, 0)?, &[0f64]);
    Ok(())
}

#[test]
fn ranks_work_in_a_program() -> Result<()> {
    let program = Program::builder()
        .parameter("x", DType::F32, [Dim::range(2, 301)])
        .build(|p| Ok(vec![p["x"].top_k(2, 0)?.1, p["x"].quantiles([0.5, 1.], 0)?]))?
        .compile(&Device::current())?;
    for len in [5i64, 301] {
        let outputs = program.eval(&[("x", &Array::from_iter((0..len).map(|at| at as f32)))])?;
        assert_values(&outputs[0], &[len - 1, len - 2]);
        assert_values(&outputs[1], &[(len / 2) as f32, (len - 1) as f32]);
    }
    Ok(())
}

#[test]
fn bad_ranks_are_refused() {
    let x = floats([1., 2.]);
    assert_error!(x.top_k(3, 0), Shape, "top_k", "k is 3", "length 2");
    assert_error!(x.top_k(1, 1), Axis, "top_k");
    assert_error!(x.quantile(1.5, 0), Shape, "quantile", "1.5");
    assert_error!(x.quantiles([0.5, f64::NAN], 0), Shape, "NaN");
    assert_error!(x.quantile(0.5, 1), Axis, "quantile");
    assert_error!(x.cast(DType::C32).quantile(0.5, 0), DType, "C32");
}
