//! The workloads in `ndarray`, fused by hand with `Zip` and spread over the cores with rayon.

pub mod everyday;

use std::{cmp::Reverse, hint::black_box, mem};

use arrayfuse::{Array, Complex32, Complex64, DType, Element, Result};
use bytemuck::Zeroable;
use ndarray::{
    Array1, Array2, Array3, ArrayD, Axis, Dimension, Ix3, LinalgScalar, ShapeBuilder, Slice, Zip,
    arr0, linalg::general_mat_mul, s,
};
use rayon::prelude::*;

use crate::workload::Rival;

pub const HEAT_STEPS: usize = 50;
pub const SMALL_REPEATS: usize = 1000;

/// Fewer elements than this are not worth waking a thread for.
const PARALLEL: usize = 1 << 16;

macro_rules! map_collect {
    ($zip:expr, $body:expr) => {{
        let zip = $zip;
        if zip.size() < PARALLEL { zip.map_collect($body) } else { zip.par_map_collect($body) }
    }};
}

/// `$elements` is the work in all, as a `Zip` over rows counts only the rows.
macro_rules! for_each {
    ($elements:expr, $zip:expr, $body:expr) => {
        if $elements < PARALLEL { $zip.for_each($body) } else { $zip.par_for_each($body) }
    };
}

/// Defines `$name`, which calls `$generic` with the type of the first input.
macro_rules! by_dtype {
    ($name:ident, $generic:ident) => {
        pub fn $name(inputs: &[Array]) -> Result<Rival> {
            match inputs[0].dtype() {
                DType::F32 => $generic::<f32>(inputs),
                DType::F64 => $generic::<f64>(inputs),
                DType::C32 => $generic::<Complex32>(inputs),
                _ => $generic::<Complex64>(inputs),
            }
        }
    };
}

by_dtype!(gradient, gradient_of);
by_dtype!(gather, gather_of);
by_dtype!(matmul, matmul_of);

trait Number: Element + LinalgScalar + Zeroable {}

impl<T: Element + LinalgScalar + Zeroable> Number for T {}

/// `Array3::zeros` gets untouched pages for real numbers, but fills complex ones on one thread.
fn zeros<T: Number>(shape: impl ShapeBuilder<Dim = Ix3>) -> Array3<T> {
    let shape = shape.into_shape_with_order();
    Array3::from_shape_vec(shape, bytemuck::zeroed_vec(shape.size())).expect("a full shape")
}

/// A copy with the same order in memory, and with leading axes of length 1 up to the rank of `D`.
fn copy<T: Element, D: Dimension>(array: &Array) -> Result<ndarray::Array<T, D>> {
    let mut order = Vec::from_iter(0..array.ndim());
    order.sort_by_key(|&axis| Reverse(array.strides()[axis]));
    let stored = array.permute(&order[..])?;
    let mut back = Vec::from_iter(0..array.ndim());
    back.sort_by_key(|&place| order[place]);
    let copy = ArrayD::from_shape_vec(stored.shape(), stored.to_vec()?).expect("a full shape");
    let mut copy = copy.permuted_axes(back);
    while Some(copy.ndim()) < D::NDIM {
        copy.insert_axis_inplace(Axis(0));
    }
    Ok(copy.into_dimensionality().expect("no input has a higher rank than its rival takes"))
}

fn vector<T: Element>(array: &Array) -> Result<Array1<T>> {
    copy(array)
}

fn matrix(array: &Array) -> Result<Array2<f32>> {
    copy(array)
}

fn batch<T: Element>(array: &Array) -> Result<Array3<T>> {
    copy(array)
}

fn rival<T: Element, D: Dimension, const N: usize>(
    run: impl Fn() -> [ndarray::Array<T, D>; N] + 'static,
) -> Result<Rival> {
    let flat = |result: ndarray::Array<T, D>| {
        Array::from_vec(result.iter().copied().collect(), [result.len()])
    };
    let answer = run().into_iter().map(flat).collect::<Result<_>>()?;
    let run = move || {
        black_box(run());
        Ok(())
    };
    Ok(Rival { answer, run: Box::new(run) })
}

/// The length of each thread's share of `len`.
fn share(len: usize) -> usize {
    len.div_ceil(rayon::current_num_threads())
}

pub fn chain(inputs: &[Array]) -> Result<Rival> {
    let (a, b, c) = (vector::<f32>(&inputs[0])?, vector(&inputs[1])?, vector(&inputs[2])?);
    let formula = |&a: &f32, &b: &f32, &c: &f32| a * b + c * 0.5 - a;
    rival(move || [map_collect!(Zip::from(&a).and(&b).and(&c), formula)])
}

/// A fold over floats is not vectorised, and `dot` is.
pub fn reduce(inputs: &[Array]) -> Result<Rival> {
    const PIECE: usize = 4096;
    let (a, b) = (vector::<f32>(&inputs[0])?, vector::<f32>(&inputs[1])?);
    rival(move || {
        let pieces = [&a, &b].map(|x| x.axis_chunks_iter(Axis(0), PIECE).into_par_iter());
        let [a_pieces, b_pieces] = pieces;
        let squares = a_pieces.zip(b_pieces).with_min_len(PARALLEL / PIECE).map(|(a, b)| {
            let difference = &a - &b;
            difference.dot(&difference)
        });
        [arr0(squares.sum::<f32>())]
    })
}

pub fn math(inputs: &[Array]) -> Result<Rival> {
    let (x, y) = (vector::<f64>(&inputs[0])?, vector(&inputs[1])?);
    let formula = |&x: &f64, &y: &f64| x.sin() * (-y * y).exp() + (x + 1.0).ln();
    rival(move || [map_collect!(Zip::from(&x).and(&y), formula)])
}

fn gradient_of<T: Number>(inputs: &[Array]) -> Result<Rival> {
    // A transposed matrix is walked as it is stored.
    let height = batch::<T>(&inputs[0])?;
    let stored = if height.is_standard_layout() { [0, 1, 2] } else { [0, 2, 1] };
    let height = height.permuted_axes(stored);
    let half = T::one() / (T::one() + T::one());
    rival(move || {
        [Axis(stored[1]), Axis(stored[2])].map(|axis| {
            let (mut result, len) = (zeros::<T>(height.raw_dim()), height.len_of(axis));
            // Where each part starts, its length, where the two sides start, and their weight.
            for (start, count, later, earlier, weight) in [
                (1, len - 2, 2, 0, half),
                (0, 1, 1, 0, T::one()),
                (len - 1, 1, len - 1, len - 2, T::one()),
            ] {
                let part = |start| Slice::from(start..start + count);
                let zip = Zip::from(result.slice_axis_mut(axis, part(start)))
                    .and(height.slice_axis(axis, part(later)))
                    .and(height.slice_axis(axis, part(earlier)));
                let difference =
                    |out: &mut T, &later: &T, &earlier: &T| *out = (later - earlier) * weight;
                for_each!(zip.size(), zip, difference);
            }
            result.permuted_axes(stored)
        })
    })
}

pub fn slope(inputs: &[Array]) -> Result<Rival> {
    let height = matrix(&inputs[0])?;
    let last = height.nrows() - 1;
    let sides = move |at: usize| {
        (at.saturating_sub(1), (at + 1).min(last), if at == 0 || at == last { 1.0 } else { 0.5 })
    };
    rival(move || {
        let mut result = Array2::zeros(height.raw_dim());
        Zip::indexed(result.rows_mut()).par_for_each(|y, mut out| {
            let (north, south, y_weight) = sides(y);
            let [north, row, south] = [north, y, south].map(|y| height.row(y));
            for (x, out) in out.iter_mut().enumerate() {
                let (west, east, x_weight) = sides(x);
                let (dy, dx) =
                    ((south[x] - north[x]) * y_weight, (row[east] - row[west]) * x_weight);
                *out = (dx * dx + dy * dy).sqrt().atan();
            }
        });
        [result]
    })
}

/// `select` would use one thread.
fn gather_of<T: Number>(inputs: &[Array]) -> Result<Rival> {
    let at = vector::<i64>(&inputs[1])?.mapv(|index| index as usize);
    if inputs[0].ndim() == 1 {
        let table = vector::<T>(&inputs[0])?;
        return rival(move || [map_collect!(Zip::from(&at), |&at| table[at])]);
    }
    let table = batch::<T>(&inputs[0])?;
    rival(move || {
        let shape = [table.dim().0, at.len(), table.dim().2];
        let mut result = zeros::<T>(shape.set_f(!table.is_standard_layout()));
        if table.is_standard_layout() {
            for_each!(result.len(), Zip::indexed(result.rows_mut()), |(layer, row), mut out| {
                out.assign(&table.index_axis(Axis(0), layer).row(at[row]));
            });
        } else {
            let columns = Zip::from(result.lanes_mut(Axis(1))).and(table.lanes(Axis(1)));
            columns.par_for_each(|mut out, column| {
                out.zip_mut_with(&at, |out, &at| *out = column[at])
            });
        }
        [result]
    })
}

/// Two grids take turns, each with a halo that stands in for the wrap.
pub fn heat(inputs: &[Array]) -> Result<Rival> {
    let start = matrix(&inputs[0])?;
    let side = start.nrows();
    let inner = s![1..=side, 1..=side];
    rival(move || {
        let [mut u, mut next] = [(); 2].map(|()| Array2::<f32>::zeros((side + 2, side + 2)));
        u.slice_mut(inner).assign(&start);
        for _ in 0..HEAT_STEPS {
            for at in 1..=side {
                (u[[0, at]], u[[side + 1, at]]) = (u[[side, at]], u[[1, at]]);
                (u[[at, 0]], u[[at, side + 1]]) = (u[[at, side]], u[[at, 1]]);
            }
            Zip::from(next.slice_mut(inner))
                .and(u.slice(inner))
                .and(u.slice(s![..-2, 1..=side]))
                .and(u.slice(s![2.., 1..=side]))
                .and(u.slice(s![1..=side, ..-2]))
                .and(u.slice(s![1..=side, 2..]))
                .par_for_each(|next, u, n, s, w, e| *next = u + 0.2 * (n + s + w + e - 4.0 * u));
            mem::swap(&mut u, &mut next);
        }
        [u.slice_move(inner)]
    })
}

pub fn small(inputs: &[Array]) -> Result<Rival> {
    let (p, q) = (vector::<f32>(&inputs[0])?, vector::<f32>(&inputs[1])?);
    rival(move || {
        let expression =
            || map_collect!(Zip::from(black_box(&p)).and(&q), |p, q| p * q + p * 0.5 - q);
        (1..SMALL_REPEATS).for_each(|_| drop(black_box(expression())));
        [expression()]
    })
}

/// `ndarray`'s own product, with no BLAS. Threads share out the batch, or else the rows.
fn matmul_of<T: Number>(inputs: &[Array]) -> Result<Rival> {
    let (a, b) = (batch::<T>(&inputs[0])?, batch::<T>(&inputs[1])?);
    let (layers, m, n) = (a.dim().0, a.dim().1, b.dim().2);
    let rows = if layers == 1 && a.len() >= PARALLEL / 4 { share(m) } else { m };
    rival(move || {
        let mut c = zeros::<T>((layers, m, n));
        let layers = c.outer_iter_mut().into_par_iter().zip(a.outer_iter()).zip(b.outer_iter());
        layers.for_each(|((mut c, a), b)| {
            let parts = c.axis_chunks_iter_mut(Axis(0), rows).into_par_iter();
            parts.zip(a.axis_chunks_iter(Axis(0), rows)).for_each(|(mut c, a)| {
                if n == 1 {
                    c.column_mut(0).assign(&a.dot(&b.column(0)));
                } else {
                    general_mat_mul(T::one(), &a, &b, T::zero(), &mut c);
                }
            });
        });
        [c]
    })
}
