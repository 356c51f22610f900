//! Kernels that many tests use.

use std::ops::Range;

use super::Sketch;
use crate::{
    dtype::DType,
    kernel::{
        Access, BinaryOp, Boundary, Extent, Factor, Instr, Kernel, Matmul, ReduceOp, ScatterOp,
        Skeleton,
    },
};

/// `a * b + scalar` over dense arrays.
pub(crate) fn chain(shape: &[usize], dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let [a, b] = [(); 2].map(|()| sketch.load(sketch.dense(), dtype));
    let (product, two) = (sketch.expr.binary(BinaryOp::Mul, a, b), sketch.scalar(dtype));
    let result = sketch.expr.binary(BinaryOp::Add, product, two);
    sketch.map(&[result])
}

/// The sum of a matrix's four neighbours.
pub(crate) fn stencil(shape: [usize; 2], boundary: Boundary, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let shifts = [(0, -1), (0, 1), (1, -1), (1, 1)];
    let result = sketch.sum(&shifts.map(|(axis, by)| sketch.shifted(axis, by, boundary)), dtype);
    sketch.map(&[result])
}

/// The sum of a matrix's transpose, its mirror image, a row and a column.
pub(crate) fn views(shape: [usize; 2], dtype: DType) -> Kernel {
    let [rows, columns] = shape.map(|len| len as isize);
    let mut sketch = Sketch::new(&shape, 1);
    let strides = [[1, rows], [columns, -1], [0, 1], [1, 0]];
    let result = sketch.sum(&strides.map(|strides| sketch.strided(&strides, 0)), dtype);
    sketch.map(&[result])
}

/// Picks `shape[0]` rows, or single items, from among `from`.
pub(crate) fn gather(shape: &[usize], from: usize, dtype: DType, index_dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let index = sketch.load(sketch.strided(&[1, 0][..shape.len()], 0), index_dtype);
    let extra = Extent { len: from, stride: shape[1..].iter().product::<usize>() as isize };
    let result = sketch.gather(sketch.strided(&[0, 1][..shape.len()], 0), extra, index, dtype);
    sketch.map(&[result])
}

pub(crate) fn gradient(shape: &[usize], axes: &[usize], dtype: DType) -> Kernel {
    let sketch = Sketch::new(shape, axes.len());
    let source = sketch.dense();
    sketch.gradient(source, dtype, axes)
}

pub(crate) fn reduce(shape: &[usize], axes: Range<usize>, op: ReduceOp, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    sketch.reduce(op, axes, value)
}

/// The least and the greatest of a dense array.
pub(crate) fn extremes(shape: &[usize], axes: Range<usize>, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 2);
    let value = sketch.load(sketch.dense(), dtype);
    let results = [ReduceOp::Min, ReduceOp::Max].map(|op| sketch.fold(op, value));
    sketch.folds(axes, 2, &results)
}

/// The phases of a softmax, in operations that round nothing: `y = (x + max(x)) * weight` and then
/// `y + sum(y)`, beside `sum(y)` itself. There are `inputs` dense arrays in `x`.
pub(crate) fn rows(shape: [usize; 2], inputs: usize, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 2);
    let x = sketch.sum(&vec![sketch.dense(); inputs], dtype);
    let (greatest, weight) =
        (sketch.fold(ReduceOp::Max, x), sketch.load(sketch.strided(&[0, 1], 0), dtype));
    let shifted = sketch.expr.binary(BinaryOp::Add, x, greatest);
    let y = sketch.expr.binary(BinaryOp::Mul, shifted, weight);
    let total = sketch.fold(ReduceOp::Sum, y);
    let result = sketch.expr.binary(BinaryOp::Add, y, total);
    sketch.folds(1..2, 1, &[total, result])
}

/// A step of a stencil on a square grid: its interior, and four walls that copy the lines next to
/// them. Each map stores to one array and loads from another.
pub(crate) fn walled_grid(side: usize, dtype: DType) -> Vec<Kernel> {
    let (n, inside) = (side as isize, side - 2);
    let mut sketch = Sketch::new(&[inside; 2], 1);
    let sum = sketch.sum(&[1, n, n + 2, 2 * n + 1].map(|gap| sketch.strided(&[n, 1], gap)), dtype);
    let store = sketch.strided(&[n, 1], n + 1);
    let mut maps = vec![sketch.part(store, sum)];
    for (len, stride, to, inwards) in
        [(side, 1, 0, n), (side, 1, n * (n - 1), -n), (inside, n, n, 1), (inside, n, 2 * n - 1, -1)]
    {
        let mut sketch = Sketch::new(&[len], 1);
        let (value, factor) =
            (sketch.load(sketch.strided(&[stride], to + inwards), dtype), sketch.scalar(dtype));
        let (result, store) =
            (sketch.expr.binary(BinaryOp::Mul, value, factor), sketch.strided(&[stride], to));
        maps.push(sketch.part(store, result));
    }
    maps
}

/// Moves each of a field's components to the next, times a scalar.
pub(crate) fn components(len: usize, count: usize, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&[len], count);
    let factor = sketch.scalar(dtype);
    let results = Vec::from_iter((0..count).map(|i| {
        let [store, load] =
            [(i + 1) % count, i].map(|it| sketch.strided(&[count as isize], it as isize));
        sketch.accesses[i] = store;
        let value = sketch.load(load, dtype);
        sketch.expr.binary(BinaryOp::Mul, value, factor)
    }));
    sketch.map(&results)
}

/// A scan or a sort of a dense array.
pub(crate) fn lines(shape: [usize; 3], skeleton: Skeleton, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    sketch.finish(skeleton, &[value])
}

/// Writes dense values among `n` rows. The indices are every other element of a buffer, backwards.
pub(crate) fn scatter(
    shape: [usize; 3],
    n: usize,
    op: ScatterOp,
    dtype: DType,
    index_dtype: DType,
) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.dense(), dtype);
    let index = sketch.load(sketch.strided(&[0, -2, 0], 0), index_dtype);
    sketch.scatter(op, n, value, index)
}

/// Copies the transpose of a dense matrix.
pub(crate) fn transpose(shape: [usize; 2], dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(&shape, 1);
    let value = sketch.load(sketch.strided(&[1, shape[0] as isize], 0), dtype);
    sketch.map(&[value])
}

/// Copies a dense array to a part with these strides, which starts `gap` into its array.
pub(crate) fn part(shape: &[usize], strides: &[isize], gap: isize, dtype: DType) -> Kernel {
    let mut sketch = Sketch::new(shape, 1);
    let (value, store) = (sketch.load(sketch.dense(), dtype), sketch.strided(strides, gap));
    sketch.part(store, value)
}

/// Both halves of the Philox blocks of dense counters and keys.
pub(crate) fn philox(len: usize) -> Kernel {
    let mut sketch = Sketch::new(&[len], 2);
    let [low, high, key] = [(); 3].map(|()| sketch.load(sketch.dense(), DType::U64));
    let halves =
        [0, 1].map(|half| sketch.expr.push(Instr::Philox(half, low, high, key), DType::U64));
    sketch.map(&halves)
}

/// `lhs @ rhs + bias`, through accesses 1, 2 and 3. A factor's strides are those of the batch
/// axes, of its side and of its depth. The bias and the result of halves are `F32`.
pub(crate) fn strided_product(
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
    let sums = dtype.widened();
    let (head, bias) = (sketch.expr.push(Instr::Head(0), sums), sketch.load(bias, sums));
    let result = sketch.expr.binary(BinaryOp::Add, head, bias);
    sketch.finish(Skeleton::Matmul(Matmul { dtype, lhs, rhs }), &[result])
}

/// The same for dense matrices, each of which may be the transpose of one in row-major order.
pub(crate) fn product([m, n, k]: [usize; 3], transposed: [bool; 2], dtype: DType) -> Kernel {
    let lhs = if transposed[0] { [1, m as isize] } else { [k as isize, 1] };
    let rhs = if transposed[1] { [k as isize, 1] } else { [1, n as isize] };
    strided_product(&[m, n], k, [&lhs, &rhs], dtype)
}
