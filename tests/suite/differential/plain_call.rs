//! What a [`Routine`] should give: the result of the *plain call*, on the CPU and on row-major copies of its operands.
//!
//! Another layout or another device may add in another order, so most results need only be near that one.

use arrayfuse::{Complex64, Device, Result};

use super::{
    claim::Claim,
    grid::{Grid, for_each_index},
    library::{attempt, upload},
    number::{Format, Kind, Number, kind},
    reference::{Expected, Input},
    routine::{Routine, Solver},
    run,
    script::Refusal,
};

/// How far apart two results may be, in roundings of their [`scale`].
const EPSILONS: f64 = 64.0;

/// Numbers between this and its reciprocal neither overflow nor underflow in a short product.
const LARGEST: f64 = 1e9;

pub fn expect(routine: &Routine, inputs: &[Input]) -> Result<Expected, Refusal> {
    let grids = Vec::from_iter(inputs.iter().map(|input| input.grid));
    let call = || routine.call(&grids.iter().copied().map(upload).collect::<Result<Vec<_>>>()?);
    let plain = Device::cpu().scope(|| run::read(&attempt(call)))?;
    let has_spoiled_input = inputs.iter().any(|input| input.is_spoiled);
    if has_spoiled_input && matches!(routine, Routine::FromDense) {
        return Err(Refusal::Index);
    }

    let (dtype, scale) = (plain.grid.dtype, scale(routine, &grids, &plain.grid));
    let claim = |value: Number| match scale {
        _ if kind(dtype) < Kind::Float && !matches!(routine, Routine::Solver(_)) => {
            Claim::Exact(value)
        }
        Some(_) if kind(dtype) < Kind::Float => Claim::Exact(value),
        Some(0.0) => Claim::near(value.complex(), 0.0),
        Some(scale) if value.complex().is_finite() => {
            let (own, wide) = (Format::of(dtype), Format::accumulator(dtype));
            let slack = own.ulp(value.complex().norm()) + EPSILONS * wide.epsilon() * scale;
            Claim::near(value.complex(), slack)
        }
        _ => Claim::Open,
    };
    let is_spoiled = plain.is_spoiled || has_spoiled_input;
    Ok(Expected { claims: plain.grid.map(dtype, claim), is_spoiled })
}

/// The size to which the rounding errors are in proportion. It is 0 if they are the same everywhere, and `None` if
/// these operands may magnify them.
fn scale(routine: &Routine, inputs: &[&Grid], result: &Grid) -> Option<f64> {
    use {self::Solver::*, Routine::*};
    let of_sums = |factors: &[&Grid]| {
        let terms = factors.iter().map(|grid| grid.items.len()).min().unwrap_or(1) as f64;
        Some(factors.iter().map(|grid| greatest(grid)).product::<Option<f64>>()? * terms)
    };
    let of_operands = match routine {
        Fft(_) | Ifft(_) | Rfft(_) | Irfft(..) | Solver(Eigh | Eigvalsh | Svd | Svdvals) => {
            greatest(inputs[0])?
        }
        // Complex terms may cancel.
        Softmax(_) | Logsumexp(_) if inputs[0].dtype.is_complex() => return None,
        Softmax(_) => 1.0,
        Logsumexp(_) => 1.0 + greatest(inputs[0])?,
        Convolve(_) | Correlate(_) | Solver(Trace | Outer | Cross) => of_sums(inputs)?,
        SparseMatmul(_) => of_sums(inputs)? * inputs[0].items.len().isqrt() as f64,
        Lfilter(_) => of_sums(&inputs[..2])? / dominant_entry(inputs[2])?,
        // The order of the eigenvalues is arbitrary.
        Solver(Eig) => return None,
        Solver(_) => of_sums(&inputs[1..])? / dominant_entry(inputs[0])?,
        _ => return Some(0.0),
    };
    let finite = result.items.iter().map(|item| item.complex().norm()).filter(|it| it.is_finite());
    let order = if let Solver(_) = routine { inputs[0].shape.last().map_or(1, |&n| n) } else { 1 };
    let scale = (of_operands + finite.fold(0.0, f64::max)) * (order as f64).sqrt();
    (1.0 / LARGEST..LARGEST * LARGEST).contains(&scale).then_some(scale)
}

/// The greatest magnitude, if none is huge or NaN and not all are tiny.
fn greatest(grid: &Grid) -> Option<f64> {
    let mut sizes = grid.items.iter().map(|item| item.complex().norm());
    let greatest = sizes.try_fold(0.0, |most, size| (size < LARGEST).then(|| size.max(most)))?;
    (greatest > 1.0 / LARGEST).then_some(greatest)
}

/// The greatest entry, if each matrix is *dominant*, and so well conditioned. Then each entry of its diagonal has a
/// real part of at least a quarter of that, and of at least twice the sum of the rest of its row and of its column.
fn dominant_entry(matrices: &Grid) -> Option<f64> {
    let (greatest, (batch, &[rows, columns])) =
        (greatest(matrices)?, matrices.shape.split_last_chunk()?);
    let mut is_dominant = true;
    for_each_index(batch, |matrix| {
        let at = |row, column| matrices.at(&[matrix, &[row, column]].concat()).complex();
        for place in 0..rows.min(columns) {
            let entry = at(place, place);
            let row: f64 = (0..columns).map(|it| at(place, it)).map(Complex64::norm).sum();
            let column: f64 = (0..rows).map(|it| at(it, place)).map(Complex64::norm).sum();
            is_dominant &= entry.re >= (greatest / 4.0).max(2.0 * (row.max(column) - entry.norm()));
        }
    });
    is_dominant.then_some(greatest)
}
