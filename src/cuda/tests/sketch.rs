//! A short way to write a kernel.

use smallvec::SmallVec;

use crate::{
    dtype::{DType, Scalar},
    kernel::{
        Access, BinaryOp, Boundary, Edge, Expr, Extent, Factor, Gradient, Instr, Kernel, Matmul,
        Reduce, ReduceOp, Scatter, ScatterOp, Skeleton, Value,
    },
    layout::{Layout, Shape},
};

/// A kernel that lacks only its skeleton and its results.
pub(super) struct Sketch {
    shape: Shape,
    pub expr: Expr,
    accesses: Vec<Access>,
    scalars: SmallVec<[Scalar; 4]>,
}

impl Sketch {
    pub(super) fn new(shape: &[usize], outputs: usize) -> Self {
        let shape: Shape = shape.iter().copied().collect();
        let accesses = vec![Access::from(&Layout::row_major(shape)); outputs];
        Self { shape, expr: Expr::default(), accesses, scalars: SmallVec::new() }
    }

    pub(super) fn dense(&self) -> Access {
        Access::from(&Layout::row_major(self.shape))
    }

    /// The access with these strides whose lowest element lies `gap` into its buffer.
    pub(super) fn strided(&self, strides: &[isize], gap: isize) -> Access {
        let axes = self.shape.iter().zip(strides);
        let below: isize = axes.map(|(&len, &stride)| (len as isize - 1) * stride.min(0)).sum();
        Access { offset: gap - below, strides: strides.iter().copied().collect(), ..self.dense() }
    }

    /// A dense array of this shape, read from `start` along `axis`.
    pub(super) fn shifted(&self, axis: usize, start: isize, boundary: Boundary) -> Access {
        Access {
            edges: vec![Edge { axis, start, len: self.shape[axis], boundary }],
            ..self.dense()
        }
    }

    pub(super) fn access(&mut self, access: Access) -> u16 {
        self.accesses.push(access);
        self.accesses.len() as u16 - 1
    }

    pub(super) fn load(&mut self, access: Access, dtype: DType) -> Value {
        let access = self.access(access);
        self.expr.push(Instr::Load(access), dtype)
    }

    pub(super) fn gather(
        &mut self,
        access: Access,
        extra: Extent,
        at: Value,
        dtype: DType,
    ) -> Value {
        let access = self.access(Access { extra: Some(extra), ..access });
        self.expr.push(Instr::Gather(access, at), dtype)
    }

    pub(super) fn scalar(&mut self, value: i128, dtype: DType) -> Value {
        self.scalars.push(Scalar::integer(value, dtype));
        self.expr.push(Instr::Scalar(self.scalars.len() as u16 - 1), dtype)
    }

    /// Loads each access, and adds them up.
    pub(super) fn sum(&mut self, accesses: &[Access], dtype: DType) -> Value {
        let loads: Vec<_> = accesses.iter().map(|it| self.load(it.clone(), dtype)).collect();
        loads.into_iter().reduce(|a, b| self.expr.binary(BinaryOp::Add, a, b)).unwrap()
    }

    pub(super) fn finish(mut self, skeleton: Skeleton, results: &[Value]) -> Kernel {
        self.expr.results = results.into();
        let Self { shape, expr, accesses, scalars } = self;
        Kernel { skeleton, expr, shape, accesses, scalars }
    }

    pub(super) fn map(self, results: &[Value]) -> Kernel {
        self.finish(Skeleton::Map, results)
    }

    /// Stores `result` in a part of an array.
    pub(super) fn part(mut self, store: Access, result: Value) -> Kernel {
        self.accesses[0] = store;
        self.map(&[result])
    }

    /// Stores the difference along each axis.
    pub(super) fn gradient(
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

    pub(super) fn reduce(
        mut self,
        op: ReduceOp,
        axes: std::ops::Range<usize>,
        value: Value,
    ) -> Kernel {
        let mut kept = self.shape;
        kept[axes.clone()].fill(1);
        self.accesses[0] = Access::from(&Layout::row_major(kept));
        self.accesses[0].strides[axes.clone()].fill(0);
        self.finish(Skeleton::Reduce(Reduce { op, axes }), &[value])
    }
}

/// `a * b + 2` over dense arrays.
pub(super) fn chain(shape: &[usize], dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let [a, b] = [(); 2].map(|()| sketch.load(sketch.dense(), dtype));
    let (product, two) = (sketch.expr.binary(BinaryOp::Mul, a, b), sketch.scalar(2, dtype));
    let result = sketch.expr.binary(BinaryOp::Add, product, two);
    sketch.map(&[result])
}

/// The sum of a matrix's four neighbours.
pub(super) fn stencil(shape: [usize; 2], boundary: Boundary, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let shifts = [(0, -1), (0, 1), (1, -1), (1, 1)];
    let result = sketch.sum(&shifts.map(|(axis, by)| sketch.shifted(axis, by, boundary)), dtype);
    sketch.map(&[result])
}

/// The sum of a matrix's transpose, its mirror image, a row and a column.
pub(super) fn views(shape: [usize; 2], dtype: DType) -> Kernel {
    let [rows, columns] = shape.map(|len| len as isize);
    let mut sketch = Sketch::new(&shape, 1);
    let strides = [[1, rows], [columns, -1], [0, 1], [1, 0]];
    let result = sketch.sum(&strides.map(|strides| sketch.strided(&strides, 0)), dtype);
    sketch.map(&[result])
}

/// Picks `shape[0]` rows, or single items, from among `from`.
pub(super) fn gather(shape: &[usize], from: usize, dtype: DType, index_dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let index = sketch.load(sketch.strided(&[1, 0][..shape.len()], 0), index_dtype);
    let extra = Extent { len: from, stride: shape[1..].iter().product::<usize>() as isize };
    let result = sketch.gather(sketch.strided(&[0, 1][..shape.len()], 0), extra, index, dtype);
    sketch.map(&[result])
}

pub(super) fn gradient(shape: &[usize], axes: &[usize], dtype: DType) -> Kernel {
    let sketch = Sketch::new(shape, axes.len());
    let source = sketch.dense();
    sketch.gradient(source, dtype, axes)
}

pub(super) fn reduce(
    shape: &[usize],
    axes: std::ops::Range<usize>,
    op: ReduceOp,
    dtype: DType,
) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    sketch.reduce(op, axes, value)
}

/// A scan or a sort of a dense array.
pub(super) fn lines(shape: [usize; 3], skeleton: Skeleton, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    sketch.finish(skeleton, &[value])
}

/// Writes dense values among `n` rows. The indices are every other element of a buffer, backwards.
pub(super) fn scatter(
    shape: [usize; 3],
    n: usize,
    op: ScatterOp,
    dtype: DType,
    index_dtype: DType,
) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    let indices = sketch.access(sketch.strided(&[0, -2, 0], 0)).into();
    let inner = shape[2] as isize;
    let extra = Some(Extent { len: n, stride: inner });
    sketch.accesses[0] = Access { extra, ..sketch.strided(&[n as isize * inner, 0, 1], 0) };
    sketch.finish(Skeleton::Scatter(Scatter { op, indices, index_dtype }), &[value])
}

/// Copies the transpose of a dense matrix.
pub(super) fn transpose(shape: [usize; 2], dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.strided(&[1, shape[0] as isize], 0), dtype);
    sketch.map(&[value])
}

/// Copies a dense array to a part with these strides, which starts `gap` into its array.
pub(super) fn part(shape: &[usize], strides: &[isize], gap: isize, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let (value, store) = (sketch.load(sketch.dense(), dtype), sketch.strided(strides, gap));
    sketch.part(store, value)
}

/// Both halves of the Philox blocks of dense counters and keys.
pub(super) fn philox(len: usize) -> Kernel {
    let mut sketch = Sketch::new(&[len], 2);
    let [low, high, key] = [(); 3].map(|()| sketch.load(sketch.dense(), DType::U64));
    let halves =
        [0, 1].map(|half| sketch.expr.push(Instr::Philox(half, low, high, key), DType::U64));
    sketch.map(&halves)
}

/// `lhs @ rhs + bias`, through accesses 1, 2 and 3. A factor's strides are those of the batch
/// axes, of its side and of its depth.
pub(super) fn strided_product(
    shape: &[usize],
    depth: usize,
    strides: [&[isize]; 2],
    dtype: DType,
) -> Kernel {
    let (mut sketch, rank) = (Sketch::new(shape, 1), shape.len());
    let [lhs, rhs] = [0, 1].map(|factor| {
        let (&stride, strides) = strides[factor].split_last().unwrap();
        let mut strides = strides.to_vec();
        strides.insert(rank - 1 - factor, 0);
        let first = sketch.strided(&strides, (1 - depth as isize) * stride.min(0));
        let access = sketch.access(Access { extra: Some(Extent { len: depth, stride }), ..first });
        Factor { access: access.into(), conjugate: false }
    });
    let mut bias = sketch.dense();
    bias.strides[..rank - 1].fill(0);
    let (head, bias) = (sketch.expr.push(Instr::Head(0), dtype), sketch.load(bias, dtype));
    let result = sketch.expr.binary(BinaryOp::Add, head, bias);
    sketch.finish(Skeleton::Matmul(Matmul { dtype, lhs, rhs }), &[result])
}

/// The same for dense matrices, each of which may be the transpose of one in row-major order.
pub(super) fn product([m, n, k]: [usize; 3], transposed: [bool; 2], dtype: DType) -> Kernel {
    let lhs = if transposed[0] { [1, m as isize] } else { [k as isize, 1] };
    let rhs = if transposed[1] { [k as isize, 1] } else { [1, n as isize] };
    strided_product(&[m, n], k, [&lhs, &rhs], dtype)
}
