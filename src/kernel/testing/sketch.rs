//! A short way to write a kernel.

use std::ops::{Deref, DerefMut, Range};

use crate::{
    dtype::DType,
    kernel::{
        Access, BinaryOp, Boundary, Edge, Expr, Extent, Gradient, Instr, Kernel, Reduce, ReduceOp,
        Scatter, ScatterOp, Skeleton, Value,
    },
    layout::{Layout, Shape},
};

/// A kernel that is still being written. It starts as a map with dense stores and no instructions.
#[derive(Debug)]
pub(crate) struct Sketch(Kernel);

impl Deref for Sketch {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.0
    }
}

impl DerefMut for Sketch {
    fn deref_mut(&mut self) -> &mut Kernel {
        &mut self.0
    }
}

impl Sketch {
    pub(crate) fn new(shape: &[usize], outputs: usize) -> Self {
        let shape: Shape = shape.iter().copied().collect();
        let accesses = vec![Access::from(&Layout::row_major(shape)); outputs];
        Self(Kernel { skeleton: Skeleton::Map, expr: Expr::default(), shape, accesses })
    }

    pub(crate) fn dense(&self) -> Access {
        Access::from(&Layout::row_major(self.shape))
    }

    /// The access with these strides whose lowest element lies `gap` into its buffer.
    pub(crate) fn strided(&self, strides: &[isize], gap: isize) -> Access {
        let axes = self.shape.iter().zip(strides);
        let below: isize = axes.map(|(&len, &stride)| (len as isize - 1) * stride.min(0)).sum();
        Access { offset: gap - below, strides: strides.iter().copied().collect(), ..self.dense() }
    }

    /// A dense array of this shape, read from `start` along `axis`.
    pub(crate) fn shifted(&self, axis: usize, start: isize, boundary: Boundary) -> Access {
        Access {
            edges: vec![Edge { axis, start, len: self.shape[axis], boundary }],
            ..self.dense()
        }
    }

    pub(crate) fn access(&mut self, access: Access) -> u16 {
        self.accesses.push(access);
        self.accesses.len() as u16 - 1
    }

    pub(crate) fn load(&mut self, access: Access, dtype: DType) -> Value {
        let access = self.access(access);
        self.expr.push(Instr::Load(access), dtype)
    }

    pub(crate) fn gather(
        &mut self,
        access: Access,
        extra: Extent,
        at: Value,
        dtype: DType,
    ) -> Value {
        let access = self.access(Access { extra: Some(extra), ..access });
        self.expr.push(Instr::Gather(access, at), dtype)
    }

    pub(crate) fn scalar(&mut self, dtype: DType) -> Value {
        let number = self.expr.scalars().count() as u16;
        self.expr.push(Instr::Scalar(number), dtype)
    }

    pub(crate) fn position(&mut self, access: Access) -> Value {
        let access = self.access(access);
        self.expr.push(Instr::Position(access), DType::I64)
    }

    pub(crate) fn fold(&mut self, op: ReduceOp, operand: Value) -> Value {
        let dtype = op.result_dtype(self.expr.dtype(operand));
        self.expr.push(Instr::Fold(op, operand), dtype)
    }

    /// A dense array with an element for each fold over `axes`.
    pub(crate) fn folded(&self, axes: Range<usize>) -> Access {
        let mut kept = self.shape;
        kept[axes.clone()].fill(1);
        let mut access = Access::from(&Layout::row_major(kept));
        access.strides[axes].fill(0);
        access
    }

    /// Loads each access, and adds them up.
    pub(crate) fn sum(&mut self, accesses: &[Access], dtype: DType) -> Value {
        let loads: Vec<_> = accesses.iter().map(|it| self.load(it.clone(), dtype)).collect();
        loads.into_iter().reduce(|a, b| self.expr.binary(BinaryOp::Add, a, b)).unwrap()
    }

    pub(crate) fn finish(self, skeleton: Skeleton, results: &[Value]) -> Kernel {
        Kernel { skeleton, ..self.yielding(results) }
    }

    pub(crate) fn map(self, results: &[Value]) -> Kernel {
        self.finish(Skeleton::Map, results)
    }

    /// Stores `result` in a part of an array.
    pub(crate) fn part(mut self, store: Access, result: Value) -> Kernel {
        self.accesses[0] = store;
        self.map(&[result])
    }

    /// Stores the difference along each axis.
    pub(crate) fn gradient(
        mut self,
        source: Access,
        source_dtype: DType,
        axes: &[usize],
    ) -> Kernel {
        let source = self.access(source).into();
        let heads = (0..axes.len() as u16).map(Instr::Head);
        let heads: Vec<_> =
            heads.map(|head| self.expr.push(head, source_dtype.inexact())).collect();
        self.finish(
            Skeleton::Gradient(Gradient { source, source_dtype, axes: axes.into() }),
            &heads,
        )
    }

    /// Makes it a reduction, which stores the first `folded` results once for each fold, and the others at each position.
    pub(crate) fn set_folds(&mut self, axes: Range<usize>, folded: usize) {
        let store = self.folded(axes.clone());
        self.accesses[..folded].fill(store);
        self.skeleton = Skeleton::Reduce(Reduce { axes });
    }

    pub(crate) fn folds(mut self, axes: Range<usize>, folded: usize, results: &[Value]) -> Kernel {
        self.set_folds(axes, folded);
        self.yielding(results)
    }

    pub(crate) fn reduce(mut self, op: ReduceOp, axes: Range<usize>, value: Value) -> Kernel {
        let result = self.fold(op, value);
        self.folds(axes, 1, &[result])
    }

    /// Makes it a scatter among `n` rows.
    pub(crate) fn set_scatter(&mut self, op: ScatterOp, n: usize) {
        let inner = self.shape[2] as isize;
        let extra = Some(Extent { len: n, stride: inner });
        self.accesses[0] = Access { extra, ..self.strided(&[n as isize * inner, 0, 1], 0) };
        self.skeleton = Skeleton::Scatter(Scatter { op });
    }

    pub(crate) fn scatter(mut self, op: ScatterOp, n: usize, value: Value, index: Value) -> Kernel {
        self.set_scatter(op, n);
        self.yielding(&[value, index])
    }

    fn yielding(mut self, results: &[Value]) -> Kernel {
        self.expr.results = results.into();
        self.0
    }
}
