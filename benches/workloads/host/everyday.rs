//! The single operations in `ndarray`. A vector is a matrix of one row.

use arrayfuse::{Array, Element, Result};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, concatenate};
use rayon::prelude::*;

use super::{matrix, rival, share, vector};
use crate::workload::Rival;

pub const ITEM_BINS: usize = 1 << 16;
pub const ROW_BINS: usize = 1 << 14;

/// Gives each thread a share of the lines along `axis` to fold.
fn folded<T: Element>(
    x: &Array,
    axis: usize,
    fold: fn(ArrayView2<f32>, Axis) -> Array1<T>,
) -> Result<Rival> {
    let (x, across) = (matrix(x)?, Axis(1 - axis));
    rival(move || {
        let shares = x.axis_chunks_iter(across, share(x.len_of(across))).into_par_iter();
        let parts: Vec<_> = shares.map(|part| fold(part, Axis(axis))).collect();
        let parts = Vec::from_iter(parts.iter().map(|part| part.view()));
        [concatenate(Axis(0), &parts).expect("vectors can be joined")]
    })
}

pub fn sum<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    folded(&inputs[0], AXIS, |x, axis| x.sum_axis(axis))
}

/// Few columns, so the threads share out the rows instead.
pub fn sum_tall(inputs: &[Array]) -> Result<Rival> {
    let x = matrix(&inputs[0])?;
    rival(move || {
        let pieces = x.axis_chunks_iter(Axis(0), 2048).into_par_iter();
        let sums = pieces.map(|piece| piece.map_axis(Axis(0), |column| column.sum()));
        [sums.reduce(|| Array1::zeros(x.ncols()), |total, sum| total + sum)]
    })
}

pub fn max<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    folded(&inputs[0], AXIS, |x, axis| match AXIS {
        0 => x.fold_axis(axis, f32::MIN, |most, &item| most.max(item)),
        _ => x.map_axis(axis, |row| row.fold(f32::MIN, |most, &item| most.max(item))),
    })
}

pub fn argmax<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    fn of(line: ArrayView1<f32>) -> i64 {
        let later =
            |best: (usize, f32), item: (usize, f32)| if item.1 > best.1 { item } else { best };
        line.iter().copied().enumerate().fold((0, f32::MIN), later).0 as i64
    }
    folded(&inputs[0], AXIS, |x, axis| x.map_axis(axis, of))
}

pub fn mean<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    folded(&inputs[0], AXIS, |x, axis| x.mean_axis(axis).expect("no axis is empty"))
}

pub fn var<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    folded(&inputs[0], AXIS, |x, axis| match AXIS {
        0 => x.var_axis(axis, 0.0),
        _ => x.map_axis(axis, |row| {
            let centred = &row - row.sum() / row.len() as f32;
            centred.dot(&centred) / row.len() as f32
        }),
    })
}

pub fn cumsum<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    let x = matrix(&inputs[0])?;
    rival(move || {
        let mut sums = Array2::zeros(x.raw_dim());
        if AXIS == 0 {
            let width = share(x.ncols());
            let shares = sums.axis_chunks_iter_mut(Axis(1), width).into_par_iter();
            shares.zip(x.axis_chunks_iter(Axis(1), width)).for_each(|(mut sums, x)| {
                sums.assign(&x);
                sums.accumulate_axis_inplace(Axis(0), |&above, sum| *sum += above);
            });
        } else {
            Zip::from(sums.rows_mut()).and(x.rows()).par_for_each(|mut sums, row| {
                // An `f32` total would drift over millions of items.
                let mut total = 0.0;
                sums.zip_mut_with(&row, |sum, &item| {
                    total += f64::from(item);
                    *sum = total as f32;
                });
            });
        }
        [sums]
    })
}

pub fn scatter_add_items(inputs: &[Array]) -> Result<Rival> {
    let (at, values) = (vector::<i64>(&inputs[0])?, vector::<f32>(&inputs[1])?);
    rival(move || {
        let mut totals = Array1::<f32>::zeros(ITEM_BINS);
        Zip::from(&at).and(&values).for_each(|&at, value| totals[at as usize] += value);
        [totals]
    })
}

pub fn scatter_add_rows(inputs: &[Array]) -> Result<Rival> {
    let (at, values) = (vector::<i64>(&inputs[0])?, matrix(&inputs[1])?);
    rival(move || {
        let mut totals = Array2::<f32>::zeros((ROW_BINS, values.ncols()));
        Zip::from(&at).and(values.rows()).for_each(|&at, row| {
            let mut total = totals.row_mut(at as usize);
            total += &row;
        });
        [totals]
    })
}

/// `concatenate` uses one thread, and along axis 1 it changes the order in memory.
pub fn concat<const AXIS: usize>(inputs: &[Array]) -> Result<Rival> {
    let parts = [matrix(&inputs[0])?, matrix(&inputs[1])?];
    let mut shape = parts[0].raw_dim();
    shape[AXIS] *= 2;
    rival(move || {
        let mut joined = Array2::zeros(shape);
        let halves = joined.axis_chunks_iter_mut(Axis(AXIS), shape[AXIS] / 2).into_par_iter();
        halves.zip(&parts).for_each(|(mut half, part)| half.assign(part));
        [joined]
    })
}

pub fn transpose(inputs: &[Array]) -> Result<Rival> {
    let x = matrix(&inputs[0])?;
    rival(move || {
        let mut turned = Array2::zeros(x.t().raw_dim());
        Zip::from(&mut turned).and(x.t()).par_for_each(|out, &item| *out = item);
        [turned]
    })
}

pub fn sort(inputs: &[Array]) -> Result<Rival> {
    let x = matrix(&inputs[0])?;
    rival(move || {
        let mut sorted = x.clone();
        let rows = sorted.as_slice_mut().expect("row-major").par_chunks_mut(x.ncols());
        rows.for_each(|row| match x.nrows() {
            1 => row.par_sort_unstable_by(f32::total_cmp),
            _ => row.sort_unstable_by(f32::total_cmp),
        });
        [sorted]
    })
}

pub fn argsort(inputs: &[Array]) -> Result<Rival> {
    let x = vector::<f32>(&inputs[0])?;
    rival(move || {
        let mut pairs = Vec::from_iter(x.iter().copied().zip(0u32..));
        pairs.par_sort_by(|a, b| a.0.total_cmp(&b.0));
        [Array1::from_iter(pairs.into_iter().map(|pair| i64::from(pair.1)))]
    })
}
