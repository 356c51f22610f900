//! Reductions, and the operations on whole lines.

use std::cmp::Ordering;

use arrayfuse::{BinaryOp, Complex64, DType};

use super::{
    Result,
    elementwise::{arithmetic, extreme},
    rules::{self, inexact, real, require, spliced, total},
    sums::{Product, Sum},
};
use crate::differential::{
    claim::Claim,
    grid::Grid,
    number::{Format, Number},
    script::{Along, Fold, Refusal},
};

/// The relative error of a statistic that is summed pairwise in `f64`.
const WIDE_ERROR: f64 = 64.0 * f64::EPSILON;

pub fn reduce(fold: Fold, x: &Grid, axes: &[isize], keeps: bool) -> Result<Grid<Claim>> {
    let mut reduced = rules::axes(axes, x.rank())?;
    reduced.sort_unstable();
    let kept: Vec<usize> = (0..x.rank()).filter(|axis| !reduced.contains(axis)).collect();
    let [count, results] =
        [&reduced, &kept].map(|axes| axes.iter().map(|&axis| x.shape[axis]).product());
    require(count > 0 || !matches!(fold, Fold::Min | Fold::Max), Refusal::Shape)?;
    let dtype = match fold {
        Fold::Sum | Fold::Prod => total(x.dtype),
        Fold::Min | Fold::Max => x.dtype,
        Fold::All | Fold::Any => DType::Bool,
        Fold::CountNonzero => DType::I64,
        Fold::Mean | Fold::Median => inexact(x.dtype),
        Fold::Norm | Fold::Var(_) | Fold::Std(_) => real(inexact(x.dtype)),
    };
    let len = |axis| if reduced.contains(&axis) { keeps.then_some(1) } else { Some(x.shape[axis]) };
    let shape: Vec<usize> = (0..x.rank()).filter_map(len).collect();
    let rows = x.permuted(&[&kept[..], &reduced].concat()).with_shape(&[results, count]);
    Ok(rows.along(1, dtype, 1, |row| vec![folded(fold, row, dtype)]).with_shape(&shape))
}

fn folded(fold: Fold, row: &[Number], dtype: DType) -> Claim {
    let nonzero = || row.iter().filter(|x| x.is_true()).count();
    match fold {
        Fold::Sum => Sum::of(row.iter().copied()).pairwise(dtype),
        Fold::Prod => {
            let mut product = Product::new(dtype);
            row.iter().for_each(|&factor| product.multiply(factor));
            product.claim()
        }
        Fold::Min => running_extremes(Ordering::Less, row, dtype)[row.len() - 1],
        Fold::Max => running_extremes(Ordering::Greater, row, dtype)[row.len() - 1],
        Fold::All => Claim::Exact(Number::truth(nonzero() == row.len())),
        Fold::Any => Claim::Exact(Number::truth(nonzero() > 0)),
        Fold::CountNonzero => Claim::Exact(Number::Int(nonzero() as i128)),
        Fold::Median if row.iter().any(|x| x.is_nan()) => Claim::SomeNan,
        Fold::Median if !row.is_empty() => {
            mean(&sorted(row)[(row.len() - 1) / 2..=row.len() / 2], dtype)
        }
        Fold::Mean | Fold::Median => mean(row, dtype),
        Fold::Norm => norm(row),
        Fold::Var(ddof) => spread(row, ddof, |variance, scale| variance * scale * scale),
        Fold::Std(ddof) => spread(row, ddof, |variance, scale| variance.sqrt() * scale),
    }
}

fn wide_sum(row: &[Number]) -> Sum {
    Sum::of(row.iter().map(|x| Number::Float(x.complex())))
}

fn mean(row: &[Number], dtype: DType) -> Claim {
    let count = row.len() as f64;
    // Huge values are added at a scale at which no order overflows.
    let scale = if largest_part(row) > 1e200 { 2f64.powi(-100) } else { 1.0 };
    let (row, count) = match scale {
        1.0 => (row.to_vec(), count),
        _ => (row.iter().map(|x| Number::Float(x.complex() * scale)).collect(), count * scale),
    };
    match wide_sum(&row).pairwise(DType::C64) {
        _ if row.is_empty() => Claim::SomeNan,
        Claim::Near { value, .. } if dtype.is_complex() && !value.is_finite() => Claim::Alike,
        Claim::Near { value, slack } => Claim::near(
            value / count,
            slack / count + 2.0 * Format::of(DType::F64).ulp(value.norm() / count),
        ),
        other => other,
    }
}

/// The greatest magnitude of any part that is not NaN.
fn largest_part(row: &[Number]) -> f64 {
    row.iter().map(|x| x.complex()).fold(0.0, |largest, z| z.re.abs().max(z.im.abs()).max(largest))
}

fn sum_of_squares(values: impl Iterator<Item = Complex64>) -> f64 {
    Sum::of(values.map(|z| Number::real(z.norm_sqr()))).value().re
}

fn norm(row: &[Number]) -> Claim {
    let scale = largest_part(row).clamp(f64::MIN_POSITIVE, f64::MAX);
    let root = sum_of_squares(row.iter().map(|x| x.complex() / scale)).sqrt();
    match root * scale {
        overflown if overflown.is_infinite() && root.is_finite() => Claim::Open,
        norm => Claim::near(norm, 64.0 * Format::of(DType::F64).ulp(norm)),
    }
}

/// A statistic that `finish` makes from the variance of the values divided by a scale, and that scale.
fn spread(row: &[Number], ddof: usize, finish: fn(f64, f64) -> f64) -> Claim {
    if row.is_empty() || row.iter().any(|x| !x.complex().is_finite()) {
        return Claim::SomeNan;
    }
    if row.len() <= ddof {
        return Claim::Open;
    }
    let offsets: Vec<Number> = row.iter().map(|x| Number::Float(x.minus(row[0]))).collect();
    let scale = libm::scalbn(1.0, libm::ilogb(largest_part(&offsets)).clamp(-1000, 1000));
    let scaled = |(x, offset): (&Number, &Number)| match offset.complex() {
        offset if offset.is_finite() => Number::Float(offset / scale),
        _ => Number::Float(x.complex() / scale - row[0].complex() / scale),
    };
    let offsets: Vec<Number> = row.iter().zip(&offsets).map(scaled).collect();
    let count = row.len() as f64;
    let (mean, freedom) = (wide_sum(&offsets).value() / count, count - ddof as f64);
    let variance = sum_of_squares(offsets.iter().map(|x| x.complex() - mean)) / freedom;
    // Narrow values are not moved before their mean is taken, and subnormal ones may be rounded.
    let least = f64::from_bits(1);
    let size = match row[0] {
        Number::Int(_) => largest_part(row).min(2f64.powi(32)),
        Number::Float(_) => largest_part(row).min(f32::MAX.into()),
    };
    let of_the_mean = ((WIDE_ERROR * size + 4.0 * count * least) / scale).powi(2) * count / freedom;
    let [value, most] = [0.0, WIDE_ERROR * variance + of_the_mean.min(f64::MAX)]
        .map(|error| finish(variance + error, scale));
    if most.is_infinite() && value.is_finite() {
        return Claim::Open;
    }
    Claim::near(value, if value.is_finite() { most - value + 2.0 * least } else { 0.0 })
}

/// Which of several complex numbers that differ only in the signs of zeros is not promised.
fn running_extremes(towards: Ordering, line: &[Number], dtype: DType) -> Vec<Claim> {
    let mut best = None;
    let claim = |&x: &Number| match *best.insert(extreme(towards, best.unwrap_or(x), x, dtype)) {
        best if !dtype.is_complex() || best.is_nan() => Claim::Exact(best),
        best => Claim::near(best.complex(), 0.0),
    };
    line.iter().map(claim).collect()
}

/// NumPy's order: numbers, then those whose imaginary part, real part or both are NaN.
fn argsort(line: &[Number]) -> Vec<usize> {
    let nans = |z: Complex64| (z.re.is_nan(), z.im.is_nan());
    let by = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or(Ordering::Equal);
    let mut positions: Vec<usize> = (0..line.len()).collect();
    positions.sort_by(|&a, &b| {
        line[a].order(line[b]).unwrap_or_else(|| {
            let (a, b) = (line[a].complex(), line[b].complex());
            nans(a).cmp(&nans(b)).then(by(a.re, b.re)).then(by(a.im, b.im))
        })
    });
    positions
}

fn sorted(line: &[Number]) -> Vec<Number> {
    argsort(line).into_iter().map(|at| line[at]).collect()
}

pub fn unique(x: &Grid) -> Grid {
    let mut items = sorted(&x.items);
    items.dedup_by(|later, earlier| later == earlier || earlier.is_nan());
    Grid::vector(x.dtype, items)
}

pub fn along(method: Along, x: &Grid, axis: isize) -> Result<Grid<Claim>> {
    let axis = rules::axis(axis, x.rank())?;
    let len = x.shape[axis];
    let place = |at: usize| Claim::Exact(Number::Int(at as i128));
    let towards = match method {
        Along::Argmin | Along::Cummin => Ordering::Less,
        _ => Ordering::Greater,
    };
    Ok(match method {
        Along::Argmin | Along::Argmax => {
            require(len > 0, Refusal::Shape)?;
            let places = x.along(axis, DType::I64, 1, |line| {
                let better = |best: usize, at: usize| {
                    if line[at].order(line[best]) == Some(towards) { at } else { best }
                };
                vec![place(
                    line.iter().position(|x| x.is_nan()).unwrap_or((0..len).fold(0, better)),
                )]
            });
            places.with_shape(&spliced(&x.shape, axis, &[]))
        }
        Along::Cumsum => x.along(axis, total(x.dtype), len, |line| {
            let mut sum = Sum::default();
            let claim = |&term: &Number| {
                sum.add(term);
                sum.pairwise(total(x.dtype))
            };
            line.iter().map(claim).collect()
        }),
        Along::Cumprod => x.along(axis, total(x.dtype), len, |line| {
            let mut product = Product::new(total(x.dtype));
            let claim = |&factor: &Number| {
                product.multiply(factor);
                product.claim()
            };
            line.iter().map(claim).collect()
        }),
        Along::Cummin | Along::Cummax => {
            x.along(axis, x.dtype, len, |line| running_extremes(towards, line, x.dtype))
        }
        Along::Sort => x.along(axis, x.dtype, len, sorted).map(x.dtype, Claim::Exact),
        Along::Argsort => x.along(axis, DType::I64, len, argsort).map(DType::I64, place),
        Along::Diff => x.along(axis, x.dtype, len.saturating_sub(1), |line| {
            let difference = |pair: &[Number]| arithmetic(BinaryOp::Sub, pair[1], pair[0], x.dtype);
            line.windows(2)
                .filter_map(difference)
                .map(|step| Claim::Exact(step.cast(x.dtype)))
                .collect()
        }),
        Along::Gradient => {
            let dtype = inexact(x.dtype);
            x.along(axis, dtype, len, |line| (0..len).map(|at| slope(line, at, dtype)).collect())
        }
        Along::Squeeze | Along::Unsqueeze | Along::Flip => unreachable!("{method:?} is a view"),
    })
}

fn slope(line: &[Number], at: usize, dtype: DType) -> Claim {
    let (before, after) = (at.saturating_sub(1), (at + 1).min(line.len() - 1));
    if before == after {
        return Claim::Exact(Number::zero(dtype));
    }
    let rise = line[after].minus(line[before]);
    let (run, [high, low]) =
        ((after - before) as f64, [after, before].map(|at| line[at].complex()));
    let part = |rise: f64, high: f64, low: f64| match Format::of(dtype).round(rise) {
        rise if rise.is_finite() => rise / run,
        _ => high / run - low / run,
    };
    let slope = Complex64::new(part(rise.re, high.re, low.re), part(rise.im, high.im, low.im));
    Claim::Exact(Number::Float(slope).cast(dtype))
}
