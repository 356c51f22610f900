//! Small tasks that between them use every skeleton and every copy, to be run while things fail.

use std::path::PathBuf;

use arrayfuse::{
    Array, CompiledProgram, DType, Device, Dim, Program, Result, npy, profile, raw, s,
};
use tempfile::TempDir;

/// A task on an `F32` matrix that nothing else holds, so that it may be updated in place.
pub type Job = (&'static str, fn(Array, &Stock) -> Result<Array>);

pub const JOBS: &[Job] = &[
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
];

/// What jobs draw on. It outlives their failures, and must not be harmed by them.
pub struct Stock {
    pub values: Vec<f32>,
    matrix: Array,
    indices: Array,
    program: CompiledProgram,
    folder: TempDir,
}

impl Stock {
    /// With matrices of `side` by `side`.
    pub fn new(side: usize) -> Self {
        let values: Vec<f32> = (0..side * side).map(|at| (at * 7919 % 5) as f32).collect();
        let program = Program::builder()
            .parameter("x", DType::F32, [Dim::fixed(side), Dim::fixed(side)])
            .build(|p| Ok(vec![p["x"].gradient(0)?.sum(0)?]));
        Self {
            matrix: Array::from_slice(&values, [side, side]).unwrap(),
            indices: (0..side as i64).map(|at| at / 2).collect(),
            program: program.unwrap().compile(&Device::current()).unwrap(),
            folder: tempfile::tempdir().unwrap(),
            values,
        }
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("saved")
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
            assert!(raw::to_bytes(&array).unwrap() == answer, "{name} is wrong after {outcome:?}");
        }
        assert!(self.matrix.to_vec::<f32>().unwrap() == self.values, "{name} harmed its input");
        assert_eq!(in_use(), before, "{name} leaks after {outcome:?}");
        outcome
    }
}
