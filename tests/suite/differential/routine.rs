//! *Routines*: the calls for which the reference has no scalar loops, such as transforms and solvers.
//!
//! Each has tests of its values in a file of its own. A random program adds what those lack: lazy operands of any
//! layout, and other work for the planner to fuse with it. [`super::plain_call`] says what one should give.

use arrayfuse::{
    Array, Connectivity, DType, Mode, Pad, Result, Rng, Side, SliceItem,
    linalg::{self, Triangle},
    raw, s,
    sparse::Csr,
};

/// Each variant is named after the call that it stands for, and holds its plain arguments.
#[derive(Clone, Debug)]
pub enum Routine {
    Fft(Vec<isize>),
    Ifft(Vec<isize>),
    Rfft(Vec<isize>),
    Irfft(usize, Vec<isize>),
    Fftshift(Vec<isize>),
    Ifftshift(Vec<isize>),
    Convolve(Mode),
    Correlate(Mode),
    MedianFilter(Vec<usize>, Pad),
    RankFilter(usize, Vec<usize>, Pad),
    /// The feedback's coefficients are the first row of its third argument.
    Lfilter(isize),
    Label(Connectivity),

    Searchsorted(Side),
    Interp,
    Bincount(usize),
    BincountWeighted(usize),
    Histogram(usize),
    HistogramWeighted(usize),
    TopKValues(usize, isize),
    TopKPositions(usize, isize),
    Quantile(f64, Vec<isize>),
    Quantiles(Vec<f64>, Vec<isize>),
    ArgminOver(Vec<isize>),
    ArgmaxOver(Vec<isize>),
    Softmax(isize),
    Logsumexp(Vec<isize>),
    Repeat(usize, isize),
    /// `update`, which squares the part.
    UpdatePart(Vec<SliceItem>),
    Keyed,

    RawSlice(Vec<SliceItem>),
    Strided(Part),
    AssignStrided(Part),

    /// The first argument has the values of the entries.
    SparseMatmul(Pattern),
    ToDense(Pattern),
    FromDense,

    Solver(Solver),
}

/// A part of a flattened array.
#[derive(Clone, Debug)]
pub struct Part {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
}

/// Where a sparse matrix has its entries.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub shape: [usize; 2],
    pub offsets: Vec<usize>,
    pub columns: Vec<usize>,
    pub is_transposed: bool,
}

/// The functions of `linalg`. One that has several results gives a vector of all that is not arbitrary in them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Solve,
    SolveTriangular(Triangle),
    /// Of the three middle diagonals of a matrix.
    SolveTridiagonal,
    Lstsq,
    LuSolve,
    Inv,
    Pinv,
    Det,
    Slogdet,
    Cholesky,
    Lu,
    Qr,
    QrFull,
    Eigh,
    Eigvalsh,
    Eig,
    Eigvals,
    Svd,
    SvdFull,
    Svdvals,
    MatrixRank,
    MatrixPower(i32),
    Trace,
    Outer,
    Cross,
}

impl Routine {
    pub fn call(&self, arrays: &[Array]) -> Result<Array> {
        let x = &arrays[0];
        match self {
            Self::Fft(axes) => x.fft(axes),
            Self::Ifft(axes) => x.ifft(axes),
            Self::Rfft(axes) => x.rfft(axes),
            Self::Irfft(len, axes) => x.irfft(*len, axes),
            Self::Fftshift(axes) => x.fftshift(axes),
            Self::Ifftshift(axes) => x.ifftshift(axes),
            Self::Convolve(mode) => x.convolve(&arrays[1], *mode),
            Self::Correlate(mode) => x.correlate(&arrays[1], *mode),
            Self::MedianFilter(size, mode) => x.median_filter(size, *mode),
            Self::RankFilter(rank, size, mode) => x.rank_filter(*rank, size, *mode),
            Self::Lfilter(axis) => x.lfilter(&arrays[1], arrays[2].slice(s![0])?, *axis),
            Self::Label(connectivity) => x.label(*connectivity),

            Self::Searchsorted(side) => x.searchsorted(&arrays[1], *side),
            Self::Interp => x.interp(&arrays[1], &arrays[2]),
            Self::Bincount(len) => x.bincount(*len),
            Self::BincountWeighted(len) => x.bincount_weighted(&arrays[1], *len),
            Self::Histogram(bins) => x.histogram(*bins, -3..4),
            Self::HistogramWeighted(bins) => x.histogram_weighted(&arrays[1], *bins, -3..4),
            Self::TopKValues(k, axis) => Ok(x.top_k(*k, *axis)?.0),
            Self::TopKPositions(k, axis) => Ok(x.top_k(*k, *axis)?.1),
            Self::Quantile(fraction, axes) => x.quantile(*fraction, axes),
            Self::Quantiles(fractions, axes) => x.quantiles(fractions, axes),
            Self::ArgminOver(axes) => x.argmin(axes),
            Self::ArgmaxOver(axes) => x.argmax(axes),
            Self::Softmax(axis) => x.softmax(*axis),
            Self::Logsumexp(axes) => x.logsumexp(axes),
            Self::Repeat(count, axis) => x.repeat(*count, *axis),
            Self::UpdatePart(items) => {
                let mut x = x.clone();
                x.update(items, |part| part.try_unary(arrayfuse::UnaryOp::Square)).map(|()| x)
            }
            Self::Keyed => Rng::keyed(x)?.uniform([5], DType::F32),

            Self::RawSlice(items) => raw::slice(x, items),
            Self::Strided(part) => raw::strided(x, &part.shape, &part.strides, part.offset),
            Self::AssignStrided(Part { shape, strides, offset }) => {
                let mut x = x.clone();
                raw::assign_strided(&mut x, shape, strides, *offset, &arrays[1]).map(|()| x)
            }

            Self::SparseMatmul(pattern) => pattern.with_values(x)?.matmul(&arrays[1]),
            Self::ToDense(pattern) => pattern.with_values(x)?.to_dense(),
            Self::FromDense => Csr::from_dense(x)?.to_dense(),

            Self::Solver(solver) => solver.call(x, &arrays[arrays.len() - 1]),
        }
    }
}

impl Pattern {
    fn with_values(&self, values: &Array) -> Result<Csr> {
        let [offsets, columns] = [&self.offsets, &self.columns].map(|it| Array::from(it.clone()));
        let matrix = Csr::from_parts(offsets, columns, values, self.shape)?;
        if self.is_transposed { matrix.t() } else { Ok(matrix) }
    }
}

impl Solver {
    /// Those that take one array ignore `b`.
    fn call(self, a: &Array, b: &Array) -> Result<Array> {
        match self {
            Self::Solve => linalg::solve(a, b),
            Self::SolveTriangular(triangle) => linalg::solve_triangular(a, b, triangle),
            Self::SolveTridiagonal => {
                let [below, above] = [a.slice(s![.., 1..]), a.t().slice(s![.., 1..])];
                linalg::solve_tridiagonal(below?.diagonal()?, a.diagonal()?, above?.diagonal()?, b)
            }
            Self::Lstsq => linalg::lstsq(a, b),
            Self::LuSolve => linalg::lu(a)?.solve(b),
            Self::Inv => linalg::inv(a),
            Self::Pinv => linalg::pinv(a),
            Self::Det => linalg::det(a),
            Self::Slogdet => linalg::slogdet(a).and_then(|(sign, log)| joined(&[sign, log])),
            Self::Cholesky => linalg::cholesky(a),
            Self::Lu => linalg::lu(a).and_then(|lu| joined(&[lu.l(), lu.u()])),
            Self::Qr => linalg::qr(a).and_then(|(q, r)| joined(&[q.matmul(&r)?, r.abs()])),
            Self::QrFull => linalg::qr_full(a).and_then(|(q, r)| q.matmul(&r)),
            Self::Eigh => linalg::eigh(a).and_then(|(w, v)| rebuilt(&v, &w, &v.adjoint())),
            Self::Eigvalsh => linalg::eigvalsh(a),
            Self::Eig => linalg::eig(a).and_then(|(w, v)| v.matmul(&w.unsqueeze(-1)?)),
            Self::Eigvals => linalg::eigvals(a)?.square().sum(-1),
            Self::Svd => linalg::svd(a).and_then(|(u, s, vh)| rebuilt(&u, &s, &vh)),
            Self::SvdFull => {
                linalg::svd_full(a).and_then(|(u, s, _)| joined(&[u.matmul(&u.adjoint())?, s]))
            }
            Self::Svdvals => linalg::svdvals(a),
            Self::MatrixRank => linalg::matrix_rank(a),
            Self::MatrixPower(n) => linalg::matrix_power(a, n),
            Self::Trace => linalg::trace(a),
            Self::Outer => linalg::outer(a, b),
            Self::Cross => linalg::cross(a, b),
        }
    }
}

/// The sine of a matrix from its decomposition. Unlike the vectors, it has no arbitrary sign.
fn rebuilt(left: &Array, values: &Array, right: &Array) -> Result<Array> {
    (left * values.sin().unsqueeze(-2)?).matmul(right)
}

fn joined(parts: &[Array]) -> Result<Array> {
    Array::concat(&Vec::from_iter(parts.iter().map(Array::flatten)), 0)
}
