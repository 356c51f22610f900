//! The library's other operations, under its own names and with its own rules. Python composes NumPy's from them.

use arrayfuse::{
    Array, BinaryOp, Connectivity, Keep, Mode, Pad, Side, UnaryOp,
    linalg::{self, Triangle},
};
use pyo3::prelude::*;

use crate::{
    array::{Fresh, Handle},
    device::Place,
    dtypes::Kind,
    error::{Result, add_functions, fail},
    operand::Value,
    sequences::Items,
    work::{lazily, waiting},
};

/// What the library returns, and what Python gets for it.
trait Outcome {
    type Converted;

    fn converted(self) -> Self::Converted;
}

impl Outcome for Array {
    type Converted = Fresh;

    fn converted(self) -> Fresh {
        Fresh(self)
    }
}

impl Outcome for (Array, Array) {
    type Converted = (Fresh, Fresh);

    fn converted(self) -> Self::Converted {
        (Fresh(self.0), Fresh(self.1))
    }
}

impl Outcome for (Array, Array, Array) {
    type Converted = (Fresh, Fresh, Fresh);

    fn converted(self) -> Self::Converted {
        (Fresh(self.0), Fresh(self.1), Fresh(self.2))
    }
}

/// Defines functions, each of which runs `lazily` or `waiting`.
macro_rules! primitives {
    ($($how:ident $name:ident($($parameter:ident: $type:ty),*) => $body:expr;)*) => {
        $(
            #[pyfunction]
            fn $name<'py>(py: Python<'py>, $($parameter: $type),*) -> Result<Bound<'py, PyAny>> {
                let outcome = $how(py, move || -> Result<_> { Ok($body) })?;
                Ok(pyo3::IntoPyObjectExt::into_bound_py_any(outcome.converted(), py)?)
            }
        )*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            add_functions!(module, zeros, ones, spread, known_range, $($name),*);
            Ok(())
        }
    };
}

/// A reduction, which may keep its axes with length 1.
macro_rules! fold {
    ($x:ident.$method:ident($axes:ident, $keep:ident $(, $rest:expr)*)) => {
        if $keep { $x.$method(Keep(&*$axes) $(, $rest)*)? } else { $x.$method(&*$axes $(, $rest)*)? }
    };
}

type Axes = Items<isize>;

primitives! {
    lazily arange(n: usize, dtype: Kind, device: Place) => device.0.scope(|| Array::arange(n, dtype.0))?;
    lazily linspace(first: f64, last: f64, n: usize, dtype: Kind, device: Place) =>
        device.0.scope(|| Array::linspace(first, last, n, dtype.0))?;

    lazily unary(name: &str, x: Value) => x.try_unary(named(UnaryOp::ALL, UnaryOp::name, name)?)?;
    lazily binary(name: &str, a: Value, b: Value) => a.try_binary(named(BinaryOp::ALL, BinaryOp::name, name)?, b.0)?;
    lazily select(condition: Value, a: Value, b: Value) => condition.try_select(a.0, b.0)?;

    lazily sum(x: Value, axes: Axes, keep: bool) => fold!(x.sum(axes, keep));
    lazily prod(x: Value, axes: Axes, keep: bool) => fold!(x.prod(axes, keep));
    lazily min(x: Value, axes: Axes, keep: bool) => fold!(x.min(axes, keep));
    lazily max(x: Value, axes: Axes, keep: bool) => fold!(x.max(axes, keep));
    lazily all(x: Value, axes: Axes, keep: bool) => fold!(x.all(axes, keep));
    lazily any(x: Value, axes: Axes, keep: bool) => fold!(x.any(axes, keep));
    lazily count_nonzero(x: Value, axes: Axes, keep: bool) => fold!(x.count_nonzero(axes, keep));
    lazily argmin(x: Value, axes: Axes, keep: bool) => fold!(x.argmin(axes, keep));
    lazily argmax(x: Value, axes: Axes, keep: bool) => fold!(x.argmax(axes, keep));
    lazily mean(x: Value, axes: Axes, keep: bool) => fold!(x.mean(axes, keep));
    lazily var(x: Value, axes: Axes, keep: bool, ddof: usize) => fold!(x.var(axes, keep, ddof));
    lazily deviation(x: Value, axes: Axes, keep: bool, ddof: usize) => fold!(x.std(axes, keep, ddof));
    lazily norm(x: Value, axes: Axes, keep: bool) => fold!(x.norm(axes, keep));
    lazily median(x: Value, axes: Axes, keep: bool) => fold!(x.median(axes, keep));
    lazily logsumexp(x: Value, axes: Axes, keep: bool) => fold!(x.logsumexp(axes, keep));
    lazily quantiles(x: Value, fractions: Vec<f64>, axes: Axes, keep: bool) =>
        if keep { x.quantiles(fractions, Keep(&*axes))? } else { x.quantiles(fractions, &*axes)? };
    lazily softmax(x: Value, axis: isize) => x.softmax(axis)?;

    lazily cumsum(x: Value, axis: isize) => x.cumsum(axis)?;
    lazily cumprod(x: Value, axis: isize) => x.cumprod(axis)?;
    lazily cummin(x: Value, axis: isize) => x.cummin(axis)?;
    lazily cummax(x: Value, axis: isize) => x.cummax(axis)?;
    lazily gradient(x: Value, axis: isize) => x.gradient(axis)?;

    lazily concat(arrays: Items<Value>, axis: isize) => Array::concat(&arrays, axis)?;
    lazily stack(arrays: Items<Value>, axis: isize) => Array::stack(&arrays, axis)?;
    lazily roll(x: Value, shift: isize, axis: isize) => x.roll(shift, axis)?;
    lazily pad(x: Value, widths: Vec<(usize, usize)>, mode: &str) => x.pad(&widths, padding(mode)?)?;
    lazily tile(x: Value, counts: Items<usize>) => x.tile(&*counts)?;
    lazily repeat(x: Value, count: usize, axis: isize) => x.repeat(count, axis)?;
    lazily tril(x: Value, k: isize) => x.tril(k)?;
    lazily triu(x: Value, k: isize) => x.triu(k)?;

    lazily gather(x: Value, indices: Value, axis: isize) => x.gather(&indices, axis)?;
    lazily take_along_axis(x: Value, indices: Value, axis: isize) => x.take_along_axis(&indices, axis)?;
    waiting checked_indices(indices: Value, len: usize) =>
        arrayfuse::raw::check_indices(&indices, len).map(|()| indices.0)?;
    waiting nonzero(x: Value) => x.nonzero()?;

    lazily sort(x: Value, axis: isize) => x.sort(axis)?;
    lazily argsort(x: Value, axis: isize) => x.argsort(axis)?;
    lazily top_k(x: Value, k: usize, axis: isize) => x.top_k(k, axis)?;
    waiting unique(x: Value) => x.unique()?;
    lazily searchsorted(table: Value, values: Value, is_right: bool) =>
        table.searchsorted(values, if is_right { Side::Right } else { Side::Left })?;
    lazily interp(x: Value, knots: Value, values: Value) => x.interp(knots, values)?;
    lazily bincount(x: Value, weights: Option<Value>, len: usize) =>
        weights.map_or_else(|| x.bincount(len), |weights| x.bincount_weighted(weights, len))?;
    lazily histogram(x: Value, weights: Option<Value>, bins: usize, low: f64, high: f64) => match weights {
        Some(weights) => x.histogram_weighted(weights, bins, low..high)?,
        None => x.histogram(bins, low..high)?,
    };

    lazily matmul(a: Value, b: Value) => a.matmul(&b)?;
    lazily dot(a: Value, b: Value) => a.dot(&b)?;
    lazily einsum(formula: &str, operands: Items<Value>) => arrayfuse::einsum(formula, &operands)?;

    lazily fft(x: Value, axes: Axes) => x.fft(&*axes)?;
    lazily ifft(x: Value, axes: Axes) => x.ifft(&*axes)?;
    lazily rfft(x: Value, axes: Axes) => x.rfft(&*axes)?;
    lazily irfft(x: Value, len: usize, axes: Axes) => x.irfft(len, &*axes)?;
    lazily convolve(x: Value, kernel: Value, mode: &str) => x.convolve(kernel, extent(mode)?)?;
    lazily correlate(x: Value, kernel: Value, mode: &str) => x.correlate(kernel, extent(mode)?)?;
    lazily rank_filter(x: Value, rank: usize, size: Vec<usize>, mode: &str) => x.rank_filter(rank, size, padding(mode)?)?;
    lazily lfilter(x: Value, b: Value, a: Value, axis: isize) => x.lfilter(b, a, axis)?;
    lazily label(x: Value, has_corners: bool) =>
        x.label(if has_corners { Connectivity::Eight } else { Connectivity::Four })?;

    lazily solve(a: Value, b: Value) => linalg::solve(a, b)?;
    lazily solve_triangular(a: Value, b: Value, is_lower: bool) =>
        linalg::solve_triangular(a, b, if is_lower { Triangle::Lower } else { Triangle::Upper })?;
    lazily solve_tridiagonal(below: Value, diagonal: Value, above: Value, b: Value) =>
        linalg::solve_tridiagonal(below, diagonal, above, b)?;
    lazily inv(a: Value) => linalg::inv(a)?;
    lazily lstsq(a: Value, b: Value) => linalg::lstsq(a, b)?;
    lazily pinv(a: Value) => linalg::pinv(a)?;
    lazily matrix_rank(a: Value) => linalg::matrix_rank(a)?;
    lazily matrix_power(a: Value, n: isize) => linalg::matrix_power(a, n)?;
    lazily cross(a: Value, b: Value) => linalg::cross(a, b)?;
    lazily lu(a: Value) => linalg::lu(a).map(|lu| (lu.permutation().clone(), lu.l(), lu.u()))?;
    lazily cholesky(a: Value) => linalg::cholesky(a)?;
    lazily qr(a: Value, is_full: bool) => if is_full { linalg::qr_full(a)? } else { linalg::qr(a)? };
    lazily svd(a: Value, is_full: bool) => if is_full { linalg::svd_full(a)? } else { linalg::svd(a)? };
    lazily svdvals(a: Value) => linalg::svdvals(a)?;
    lazily eigh(a: Value) => linalg::eigh(a)?;
    lazily eigvalsh(a: Value) => linalg::eigvalsh(a)?;
    lazily eig(a: Value) => linalg::eig(a)?;
    lazily eigvals(a: Value) => linalg::eigvals(a)?;
    lazily det(a: Value) => linalg::det(a)?;
    lazily slogdet(a: Value) => linalg::slogdet(a)?;
}

#[pyfunction]
fn zeros(
    py: Python<'_>,
    shape: Items<usize>,
    dtype: Kind,
    device: Place,
) -> Result<Bound<'_, PyAny>> {
    Ok(Handle::row_major(device.0.scope(|| Array::zeros(&*shape, dtype.0))?)?.into_array(py)?)
}

#[pyfunction]
fn ones(
    py: Python<'_>,
    shape: Items<usize>,
    dtype: Kind,
    device: Place,
) -> Result<Bound<'_, PyAny>> {
    Ok(Handle::row_major(device.0.scope(|| Array::ones(&*shape, dtype.0))?)?.into_array(py)?)
}

/// A new row-major array of `values` broadcast.
#[pyfunction]
fn spread(py: Python<'_>, values: Value, shape: Items<usize>) -> Result<Bound<'_, PyAny>> {
    Ok(lazily(py, || Handle::row_major(values.broadcast_to(&*shape)?))?.into_array(py)?)
}

/// Bounds on some integers that follow from how they were made.
#[pyfunction]
fn known_range(integers: Value) -> (i128, i128) {
    arrayfuse::raw::known_range(&integers).into_inner()
}

fn named<Op: Copy>(all: &[Op], name_of: fn(Op) -> &'static str, name: &str) -> Result<Op> {
    match all.iter().find(|&&op| name_of(op) == name) {
        Some(&op) => Ok(op),
        None => fail!(PyValueError, "there is no operation {name:?}"),
    }
}

fn padding(mode: &str) -> Result<Pad> {
    Ok(match mode {
        "constant" => Pad::Zero,
        "edge" => Pad::Edge,
        "reflect" => Pad::Reflect,
        "wrap" => Pad::Wrap,
        _ => fail!(PyValueError, "mode {mode:?} is not supported"),
    })
}

fn extent(mode: &str) -> Result<Mode> {
    Ok(match mode {
        "full" => Mode::Full,
        "same" => Mode::Same,
        "valid" => Mode::Valid,
        _ => fail!(PyValueError, "mode must be one of 'valid', 'same', or 'full' (got {mode:?})"),
    })
}
