//! The Rust side of `scripts/time-functions`: the calls of `tools/wide/calls.py`, as a Rust user writes them.
//!
//! Each line of input is `NAME LAYOUT ITEMS DTYPE FOLDER`, where the folder has the operands as `.npy` files. The results
//! are saved there, and the answer is the seconds of the fastest run. With `--list` it prints the names that it has.

use std::{
    collections::BTreeMap,
    env,
    error::Error,
    fs, io,
    path::Path,
    time::{Duration, Instant},
};

use arrayfuse::{
    Array, BinaryOp, Connectivity, DType, Mode, Order, Pad, Result, Side, UnaryOp, einsum, eval,
    linalg::{self, Triangle},
    npy, s,
};

/// As in `tools/wide/timing.py`.
const BATCH: Duration = Duration::from_micros(300);
const TOTAL: Duration = Duration::from_millis(20);

struct Inputs {
    arrays: BTreeMap<String, Array>,
    n: usize,
    dtype: DType,
}

type Call = Box<dyn Fn(&Inputs) -> Result<Vec<Array>>>;

/// Rows of `"name" |operands| [results]`. Each result is evaluated by itself, unless it is in brackets with others.
macro_rules! calls {
    ($inputs:ident; $($name:literal |$($operand:ident),*| [$($result:expr),*];)*) => {[$((
        String::from($name),
        Box::new(|$inputs: &Inputs| {
            $(let $operand = &$inputs.arrays[stringify!($operand)];)*
            let mut results = Vec::new();
            $(Together::evaluate($result, &mut results)?;)*
            Ok(results)
        }) as Call,
    )),*]};
}

/// The results of one function.
trait Together {
    fn evaluate(self, results: &mut Vec<Array>) -> Result<()>;
}

impl Together for Array {
    fn evaluate(self, results: &mut Vec<Array>) -> Result<()> {
        self.eval().map(|()| results.push(self))
    }
}

impl<const N: usize> Together for [Array; N] {
    fn evaluate(self, results: &mut Vec<Array>) -> Result<()> {
        eval(&self).map(|()| results.extend(self))
    }
}

fn pair((first, second): (Array, Array)) -> [Array; 2] {
    [first, second]
}

fn triple((first, second, third): (Array, Array, Array)) -> [Array; 3] {
    [first, second, third]
}

#[rustfmt::skip]
fn calls() -> BTreeMap<String, Call> {
    let mut calls = BTreeMap::from(calls! { it;
        "astype" |x| [x.cast(DType::I16)];
        "where" |mask, x, y| [mask.select(x, y)];
        "clip" |x| [x.clamp(-1, 1)];
        "array_equal" |x| [x.equal(x).all(..)?];
        "allclose" |x| [Array::scalar(x.allclose(x, 1e-5, 1e-8)?)];
        "zeros" | | [Array::zeros(it.n, it.dtype)? + 1];
        "ones" | | [Array::ones(it.n, it.dtype)?];
        "arange" | | [Array::arange(it.n, it.dtype)?];
        "linspace" | | [Array::linspace(-1, 5, it.n, it.dtype)?];
        "eye" | | [Array::eye(it.n.isqrt(), it.dtype)? + 1];
        "zeros_like" |x| [x.zeros_like()];
        "ravel" |x| [x.flatten()];
        "flip" |x| [x.flip(0)?.flip(1)?];
        "diff" |x| [x.diff(-1)?];
        "tril" |x| [x.tril(0)?];
        "triu" |x| [x.triu(0)?];
        "transpose" |x| [x.t()];
        "linalg.diagonal" |x| [x.diagonal()?];
        "reshape" |x| [x.reshape([x.shape()[1], x.shape()[0]])?];
        "broadcast_to" |x| [x.broadcast_to([3, x.shape()[0], x.shape()[1]])?];
        "expand_dims" |x| [x.unsqueeze(1)?];
        "slice" |x| [x.slice(s![1..-1, ..;3])?];
        "ascontiguousarray" |x| [x.to_order(Order::RowMajor)?];
        "concatenate" |x, y| [Array::concat(&[x, y], 0)?, Array::concat(&[x, y], -1)?];
        "stack" |x, y| [Array::stack(&[x, y], 0)?, Array::stack(&[x, y], -1)?];
        "tile" |x| [x.tile([1, 2])?];
        "repeat" |x| [x.repeat(2, 0)?, x.repeat(3, 1)?];
        "roll" |x| [x.roll(5, 0)?.roll(-3, 1)?];
        "pad" |x| [x.pad(&[(2, 2); 2], Pad::Zero)?, x.pad(&[(3, 3); 2], Pad::Reflect)?];
        "gradient" |x| [[x.gradient(0)?, x.gradient(1)?]];
        "take" |v, i, x, rows| [v.gather(i, 0)?, x.gather(rows, 0)?];
        "take_along_axis" |x, columns| [x.take_along_axis(columns, 1)?];
        "scatter" |u, i, v| [u.scatter(i, v, 0)?];
        "add.at" |u, labels, v| [u.scatter_add(labels, v, 0)?];
        "mask" |x, mask| [x.filter(mask)?];
        "flatnonzero" |mask| [mask.nonzero()?];
        "sum" |x| [x.sum(..)?, x.sum(0)?, x.sum(1)?];
        "prod" |o| [o.prod(..)?, o.prod(0)?, o.prod(1)?];
        "mean" |x| [x.mean(..)?, x.mean(0)?, x.mean(1)?];
        "var" |x| [x.var(.., 0)?, x.var(0, 0)?, x.var(1, 0)?];
        "std" |x| [x.std(.., 0)?, x.std(0, 0)?, x.std(1, 0)?];
        "median" |x| [x.median(..)?, x.median(0)?, x.median(1)?];
        "min" |x| [x.min(..)?, x.min(0)?, x.min(1)?];
        "max" |x| [x.max(..)?, x.max(0)?, x.max(1)?];
        "argmin" |x| [x.argmin(..)?, x.argmin(0)?, x.argmin(1)?];
        "argmax" |x| [x.argmax(..)?, x.argmax(0)?, x.argmax(1)?];
        "count_nonzero" |x| [x.count_nonzero(..)?, x.count_nonzero(0)?, x.count_nonzero(1)?];
        "all" |o| [o.all(..)?, o.all(0)?, o.all(1)?];
        "any" |x| [x.any(..)?, x.any(0)?, x.any(1)?];
        "norm" |x| [x.norm(..)?, x.norm(1)?];
        "cumsum" |x| [x.cumsum(0)?, x.cumsum(1)?];
        "cumprod" |o| [o.cumprod(0)?, o.cumprod(1)?];
        "minimum.accumulate" |x| [x.cummin(0)?, x.cummin(1)?];
        "maximum.accumulate" |x| [x.cummax(0)?, x.cummax(1)?];
        "sort" |v, x| [v.sort(0)?, x.sort(0)?, x.sort(1)?];
        "argsort" |v, x| [v.argsort(0)?, x.argsort(0)?, x.argsort(1)?];
        "unique" |v| [v.unique()?];
        "searchsorted" |table, v| [table.searchsorted(v, Side::Left)?];
        "interp" |v, knots, table| [v.interp(knots, table)?];
        "bincount" |labels, v| [labels.bincount(it.n.isqrt())?, labels.bincount_weighted(v, it.n.isqrt())?];
        "histogram" |v| [v.histogram(100, -3.0..3.0)?];
        "top_k" |x| [x.top_k(5, 1)?.0];
        "quantile" |v, x| [v.quantile(0.9, 0)?, x.quantile(0.25, 1)?];
        "softmax" |x| [x.softmax(0)?, x.softmax(1)?];
        "logsumexp" |x| [x.logsumexp(..)?, x.logsumexp(1)?];
        "matmul" |a, b, x, row, stack| [a.matmul(b)?, x.matmul(row)?, stack.matmul(stack)?];
        "dot" |v, w| [v.dot(w)?];
        "einsum" |x, y, stack| [einsum("ij,ij->i", &[x, y])?, einsum("nij,nik->njk", &[stack, stack])?];
        "convolve" |v, taps| [v.convolve(taps, Mode::Same)?];
        "correlate" |v, taps| [v.correlate(taps, Mode::Same)?];
        "rank_filter" |x| [x.rank_filter(4, [3, 3], Pad::Edge)?];
        "label" |mask| [mask.label(Connectivity::Four)?];
        "lfilter" |x, taps| [x.lfilter(taps.slice(s![..3])?, Array::from([1.0, -0.5, 0.2]).cast(it.dtype), 1)?];
        "fft.fftn" |x| [x.fft(..)?];
        "fft.ifftn" |x| [x.ifft(..)?];
        "fft.rfftn" |x| [x.rfft(..)?];
        "fft.irfftn" |x| [x.irfft(2 * x.shape()[1] - 2, ..)?];
        "fft.fftshift" |x| [x.fftshift(..)?];
        "fft.fftfreq" | | [Array::fftfreq(it.n, 0.1, DType::F64)?];
        "linalg.solve" |spd, b, stack| [linalg::solve(spd, b)?, linalg::solve(stack, stack)?];
        "linalg.inv" |spd, stack| [linalg::inv(spd)?, linalg::inv(stack)?];
        "linalg.pinv" |spd, stack| [linalg::pinv(spd)?, linalg::pinv(stack)?];
        "linalg.cholesky" |spd, stack| [linalg::cholesky(spd)?, linalg::cholesky(stack)?];
        "linalg.det" |spd, stack| [linalg::det(spd)?, linalg::det(stack)?];
        "linalg.slogdet" |spd, stack| [pair(linalg::slogdet(spd)?), pair(linalg::slogdet(stack)?)];
        "linalg.eigvalsh" |spd, stack| [linalg::eigvalsh(spd)?, linalg::eigvalsh(stack)?];
        "linalg.svdvals" |spd, stack| [linalg::svdvals(spd)?, linalg::svdvals(stack)?];
        "linalg.trace" |spd, stack| [linalg::trace(spd)?, linalg::trace(stack)?];
        "linalg.matrix_rank" |spd, stack| [linalg::matrix_rank(spd)?, linalg::matrix_rank(stack)?];
        "linalg.qr" |spd, stack| [pair(linalg::qr(spd)?), pair(linalg::qr(stack)?)];
        "linalg.eigh" |spd, stack| [pair(linalg::eigh(spd)?), pair(linalg::eigh(stack)?)];
        "linalg.svd" |spd, stack| [triple(linalg::svd(spd)?), triple(linalg::svd(stack)?)];
        "linalg.eig" |a| [pair(linalg::eig(a)?)];
        "linalg.eigvals" |a| [linalg::eigvals(a)?];
        "linalg.matrix_power" |spd| [linalg::matrix_power(spd, 5)?];
        "linalg.outer" |row| [linalg::outer(row, row)?];
        "linalg.cross" |points| [linalg::cross(points, points.flip(0)?)?];
        "lstsq" |points, v| [linalg::lstsq(points, v.slice(s![..points.shape()[0]])?)?];
        "lu" |a| [linalg::lu(a).map(|lu| [lu.l(), lu.u()])?];
        "solve_triangular" |spd, b| [linalg::solve_triangular(spd, b, Triangle::Lower)?];
        "solve_tridiagonal" |u, v, w| [linalg::solve_tridiagonal(v.slice(s![1..])?, w.abs() + 20, v.slice(s![..-1])?, u)?];
    });
    // An elementwise function goes by the library's name, and takes whichever operands there are: `p` and `q`, or `x`
    // and then `y` or `p`.
    for &op in UnaryOp::ALL {
        calls.insert(op.name().into(), Box::new(move |it| evaluated(operands(it)[0].try_unary(op)?)));
    }
    for &op in BinaryOp::ALL {
        let call = move |it: &Inputs| evaluated(operands(it)[0].try_binary(op, operands(it)[1])?);
        calls.insert(op.name().into(), Box::new(call));
    }
    calls
}

fn operands(inputs: &Inputs) -> [&Array; 2] {
    let mut given = ["x", "y", "p", "q"].into_iter().filter_map(|name| inputs.arrays.get(name));
    let first = given.next().expect("the call has an operand");
    [first, given.next().unwrap_or(first)]
}

fn evaluated(array: Array) -> Result<Vec<Array>> {
    array.eval().map(|()| vec![array])
}

/// As `viewed` in `tools/wide/operands.py`.
fn viewed(stored: Array, layout: &str) -> Result<Array> {
    match layout {
        "sliced" => stored.slice(s![Ellipsis, ..;2]),
        "transposed" if stored.ndim() > 1 => Ok(stored.t()),
        "transposed" => stored.flip(0),
        _ => Ok(stored),
    }
}

fn fastest(run: impl Fn() -> Result<Vec<Array>>) -> Result<Duration> {
    let timed = |repeats: u32| {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| run().map(drop)).map(|()| start.elapsed() / repeats)
    };
    let first = timed(1)?;
    let repeats = BATCH.div_duration_f64(first) as u32 + 1;
    let rounds = (TOTAL.div_duration_f64(first * repeats) as u32).clamp(2, 9);
    (1..rounds).try_fold(first, |best, _| Ok(best.min(timed(repeats)?)))
}

fn answer(calls: &BTreeMap<String, Call>, request: &str) -> Result<f64, Box<dyn Error>> {
    let [name, layout, n, dtype, folder] = Vec::from_iter(request.splitn(5, ' '))[..] else {
        return Err("expected NAME LAYOUT ITEMS DTYPE FOLDER".into());
    };
    let mut arrays = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let operand = path.file_stem().unwrap_or_default().to_string_lossy().into();
        arrays.insert(operand, viewed(npy::load(&path)?, layout)?);
    }
    let dtype =
        DType::ALL.iter().find(|known| known.to_string() == dtype).ok_or("no such dtype")?;
    let (call, inputs) = (&calls[name], Inputs { arrays, n: n.parse()?, dtype: *dtype });
    for (number, result) in call(&inputs)?.iter().enumerate() {
        npy::save(Path::new(folder).join(format!("result-{number}.npy")), result)?;
    }
    Ok(fastest(|| call(&inputs))?.as_secs_f64())
}

fn main() -> io::Result<()> {
    let calls = calls();
    if env::args().any(|argument| argument == "--list") {
        calls.keys().for_each(|name| println!("{name}"));
    } else if env::args().any(|argument| argument == "--serve") {
        for request in io::stdin().lines() {
            match answer(&calls, &request?) {
                Ok(seconds) => println!("{seconds}"),
                Err(error) => println!("{}", error.to_string().replace('\n', " ")),
            }
        }
    } else {
        println!("scripts/time-functions runs this benchmark.");
    }
    Ok(())
}
