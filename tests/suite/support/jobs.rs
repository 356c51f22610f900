//! Small tasks that between them use every skeleton and every copy, to be run while things fail.

use std::path::PathBuf;

use arrayfuse::{
    Array, CompiledProgram, Connectivity, DType, Device, Dim, Mode, Pad, Program, Result, Side,
    autodiff::{checkpoint, jvp},
    linalg::{self, Lu},
    npy, profile, raw, s,
    sparse::{self, Csr},
};
use tempfile::TempDir;

use super::sampled;

/// A task on an `F32` matrix that nothing else holds, so that it may be updated in place.
pub type Job = (&'static str, fn(Array, &Stock) -> Result<Array>);

/// All the jobs, or on the simulator a [sample](sampled) of those that compile most.
pub fn jobs() -> Vec<Job> {
    let of_gpus = Device::current().is_cuda().then_some(THROUGH_THE_HOST);
    [LIGHT_JOBS, of_gpus.as_slice(), &sampled(HEAVY_JOBS.iter().copied(), 0, 6)].concat()
}

/// As a halo goes between two GPUs whose MPI reads only the host's memory.
const THROUGH_THE_HOST: Job = ("through pinned memory", |x, _| {
    let (source, range) = raw::row_major(&x)?;
    let pinned = raw::Storage::allocate_pinned(&x.device(), range.len())?;
    let target = raw::Storage::allocate_unpooled(&x.device(), range.len())?;
    // SAFETY: both blocks are new, and each is filled before it is read.
    unsafe {
        pinned.copy_from(0, &source, range.clone())?;
        target.copy_from(0, &pinned, 0..range.len())?;
        target.to_array(x.shape(), x.dtype())
    }
});

const LIGHT_JOBS: &[Job] = &[
    ("map", |x, stock| Ok(x.t() + stock.matrix.t() + &stock.matrix)),
    ("map in place", |x, _| Ok(x + 1.0)),
    ("profiled map in place", |x, _| {
        let y = x + 1.0;
        // Whether or not this fails, `y` must read right.
        let _ = profile(|| y.eval());
        Ok(y)
    }),
    ("assign in place", |mut x, _| x.assign(s![1..], 7.0).map(|()| x)),
    ("assign to a copy", |x, stock| {
        let mut y = stock.matrix.clone();
        y.assign(s![0], x.slice(s![1])?).map(|()| y)
    }),
    ("scatter in place", |x, stock| x.scatter_add(&stock.indices, &stock.matrix, 0)),
    ("concat", |x, stock| Array::concat(&[&x, &stock.matrix], 0)),
    ("gather", |x, stock| x.gather(&(&stock.indices - stock.indices.flip(0)?), 0)),
    ("gradient", |x, _| x.gradient(0)),
    ("reduce", |x, _| x.sum(0)),
    ("matmul", |x, stock| x.matmul(&stock.matrix.t())),
    ("scan", |x, _| x.flatten().cumsum(0)),
    ("sort", |x, _| x.flatten().sort(0)),
    ("transform", |x, _| x.rfft(1)?.irfft(x.shape()[1], 1)),
    ("filter", |x, _| x.filter(&x.greater(1.0))),
    ("program", |x, stock| Ok(stock.program.eval(&[("x", &x)])?.remove(0))),
    ("backward", |x, _| {
        let x = x.require_grad();
        Ok(x.grad(&(&x * &x).backward()?).unwrap())
    }),
    ("from_slice", |x, stock| Array::from_slice(&stock.values, x.shape())),
    ("to", |x, _| x.to(&Device::cpu())?.to(&x.device())),
    ("npy", |x, stock| npy::save(stock.file(), &x).and_then(|()| npy::load(stock.file()))),
    ("npz", |x, stock| {
        npy::save_npz(stock.file(), &[("x", &x)])?;
        Ok(npy::load_npz(stock.file())?.remove("x").unwrap())
    }),
    ("npy in parts", |x, stock| {
        let draft = npy::Draft::create(stock.file(), x.shape(), x.dtype())?;
        npy::Draft::write(draft.path(), x.shape(), &[0, 0], &x)?;
        draft.finish()?;
        npy::Reader::open(stock.file())?.read(&[1..x.shape()[0], 1..x.shape()[1]])
    }),
];

const HEAVY_JOBS: &[Job] = &[
    ("small solves", |x, _| linalg::inv(blocks(&x)?)),
    ("transform of any length", |x, _| x.flatten().slice(s![5..])?.fft(0)),
    ("transform of two axes", |x, _| (x.fft(..)? * &x).ifft(..)),
    ("direct convolution", |x, _| x.convolve(x.slice(s![..2, ..2])?, Mode::Same)),
    ("spectral convolution", |x, _| x.correlate(x.slice(s![..24, ..24])?, Mode::Full)),
    ("rank filter", |x, _| x.median_filter([3, 9], Pad::Edge)),
    ("sparse product", |x, stock| stock.sparse.t()?.matmul(&x)),
    ("lfilter", |x, _| {
        let a = Array::from_slice(&[2f32, -1.0], [2])?;
        x.lfilter(a.slice(s![..1])?, &a, 1)
    }),
    ("label", |x, _| x.label(Connectivity::Four)),
    ("interp", |x, stock| x.interp(&stock.indices, &stock.indices)),
    ("histogram", |x, _| x.histogram_weighted(&x, x.len(), 0..5)),
    ("bincount", |x, _| x.cast(DType::I32).bincount(x.len())),
    ("searchsorted", |x, stock| stock.indices.searchsorted(&x, Side::Left)),
    ("top_k", |x, _| Ok(x.flatten().top_k(x.len() / 2, 0)?.0)),
    ("quantile", |x, _| Ok(&x - x.quantile(0.3, ..)?)),
    ("softmax", |x, _| x.softmax(1)),
    ("shared factors", |x, stock| stock.factors.solve(x.reshape([4, x.len() / 4])?)),
    ("large solve", |x, _| linalg::solve(large(&x)?, large(&x)?)),
    ("solver on the host", |x, _| Ok(linalg::eig(large(&x)?)?.1)),
    ("cholesky", |x, _| linalg::cholesky(large(&x)?)),
    ("qr", |x, _| Ok(linalg::qr(large(&x)?)?.0)),
    ("eigh", |x, _| Ok(linalg::eigh(large(&x)?)?.1)),
    ("svd", |x, _| Ok(linalg::svd(large(&x)?)?.0)),
    ("small decompositions", |x, _| Ok(linalg::eigh(blocks(&x)?)?.1 + linalg::svd(blocks(&x)?)?.0)),
    ("checkpoint", |x, _| {
        let x = x.require_grad();
        let y = checkpoint(|x| Ok(vec![&x[0] * &x[0]]), &[&x])?.remove(0);
        Ok(x.grad(&y.backward()?).unwrap())
    }),
    ("jvp", |x, stock| {
        let x = x.require_grad();
        jvp(&(&x * &x), &[&x], &[&stock.matrix])
    }),
    ("tridiagonal", |x, _| {
        let off = x.slice(s![.., 1..])?;
        linalg::solve_tridiagonal(&off, &x + 9.0, &off, &x)
    }),
    ("sparse assembly", |x, _| Csr::from_dense(&x)?.t()?.to_dense()),
    ("Matrix Market", |x, stock| {
        sparse::save(stock.file(), &Csr::from_dense(x.slice(s![..;2, ..;2])?)?.t()?)?;
        Ok(sparse::load(stock.file())?.values())
    }),
    ("strided assign", |x, stock| {
        let (mut y, side) = (stock.matrix.clone(), x.shape()[0]);
        raw::check_indices(&(&stock.indices + 1), side)?;
        raw::assign_strided(&mut y, [side], &[side as isize + 1], 0, x.slice(s![0])?).map(|()| y)
    }),
];

/// Many regular matrices of 4 by 4.
fn blocks(x: &Array) -> Result<Array> {
    Ok(x.reshape([x.len() / 16, 4, 4])? + 20 * Array::eye(4, DType::F32)?)
}

/// A positive definite matrix that is too large for one kernel of a GPU, and grows with `x`.
fn large(x: &Array) -> Result<Array> {
    let side = 33.max(x.shape()[0] / 3);
    let corner = x.tile([2, 2])?.slice(s![..side, ..side])?.cast(DType::F64);
    Ok(corner + 8 * side as i32 * Array::eye(side, DType::F64)?)
}

/// What jobs draw on. It outlives their failures, and must not be harmed by them.
pub struct Stock {
    pub values: Vec<f32>,
    matrix: Array,
    indices: Array,
    program: CompiledProgram,
    sparse: Csr,
    factors: Lu,
    folder: TempDir,
}

impl Stock {
    /// With matrices of `side` by `side`.
    pub fn new(side: usize) -> Self {
        let values: Vec<f32> = (0..side * side).map(|at| (at * 7919 % 5) as f32).collect();
        let program = Program::builder()
            .parameter("x", DType::F32, [Dim::fixed(side), Dim::fixed(side)])
            .build(|p| Ok(vec![p["x"].gradient(0)?.sum(0)?]));
        let (rows, ones) = (Array::from_iter(0..side), Array::from(vec![1f32; side]));
        let small =
            Array::from([[2f32, 1., 0., 0.], [0., 2., 1., 0.], [0., 0., 2., 1.], [1., 0., 0., 2.]]);
        Self {
            sparse: Csr::from_triplets(&rows, Array::from_iter((0..side).rev()), ones, [side; 2])
                .unwrap(),
            factors: linalg::lu(small).unwrap(),
            matrix: Array::from_slice(&values, [side, side]).unwrap(),
            indices: (0..side as i64).map(|at| at / 2).collect(),
            program: program.unwrap().compile(&Device::current()).unwrap(),
            folder: tempfile::tempdir().unwrap(),
            values,
        }
    }

    /// Each thread has its own. It is named after an address, since a thread that is ending has no id to ask for.
    fn file(&self) -> PathBuf {
        thread_local!(static MARK: u8 = const { 0 });
        MARK.with(|mark| self.folder.path().join(format!("{mark:p}")))
    }

    /// A job's own matrix.
    pub fn input(&self) -> Array {
        Array::from_slice(&self.values, self.matrix.shape()).unwrap()
    }

    /// What a job gives when nothing fails.
    pub fn answer(&self, (_, job): Job) -> Vec<u8> {
        raw::to_bytes(&job(self.input(), self).unwrap()).unwrap()
    }

    /// Has `trouble` run a job and read its result, and returns how that went. Whatever happened,
    /// any array that the job gave must read as `answer` afterwards, and nothing may stay allocated.
    pub fn attempt(
        &self,
        (name, job): Job,
        answer: &[u8],
        trouble: impl FnOnce(&mut dyn FnMut()),
    ) -> Result<()> {
        let in_use = || Device::current().memory().in_use;
        let (before, mut input, mut result) = (in_use(), Some(self.input()), None);
        let mut outcome = None;
        trouble(&mut || {
            let given = job(input.take().unwrap(), self);
            outcome = Some(given.and_then(|array| raw::to_bytes(result.insert(array))));
        });
        let outcome = outcome.unwrap().map(|bytes| assert!(bytes == answer, "{name} is wrong"));
        if let Some(array) = result {
            let is_right = raw::to_bytes(&array).is_ok_and(|bytes| bytes == answer);
            assert!(is_right, "{name} is wrong after {outcome:?}");
        }
        assert!(self.matrix.to_vec::<f32>().unwrap() == self.values, "{name} harmed its input");
        assert_eq!(in_use(), before, "{name} leaks after {outcome:?}");
        outcome
    }
}
