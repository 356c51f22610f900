//! What a kernel means, one position at a time, for numbers that `f64` holds exactly.

use num_complex::Complex64;

use crate::{
    dtype::{DType, Number, Scalar},
    kernel::{
        Access, BinaryOp, Factor, Gradient, Instr, Kernel, Matmul, Reduce, ReduceOp, Skeleton,
    },
    layout::Shape,
};

pub(super) fn value_of(scalar: Scalar) -> Complex64 {
    match scalar.to_number() {
        Number::Integer(n) => (n as f64).into(),
        Number::Float(x) => x.into(),
        Number::Complex(z) => z,
    }
}

pub(super) fn rounded(value: Complex64, dtype: DType) -> Scalar {
    let integer = dtype.is_integer().then_some(Number::Integer(value.re as i128));
    Scalar::rounded(integer.unwrap_or(Number::Complex(value)), dtype)
}

/// A kernel, and the elements behind each access that it reads.
pub(super) struct Reference<'a> {
    pub kernel: &'a Kernel,
    pub buffers: &'a [Vec<Complex64>],
}

impl Reference<'_> {
    pub(super) fn outputs(&self) -> Vec<Vec<Complex64>> {
        let Kernel { shape, expr, skeleton, .. } = self.kernel;
        let mut outputs = vec![Vec::new(); expr.results.len()];
        for flat in 0..shape.iter().product() {
            let values = self.values(coordinates(*shape, flat));
            for (output, result) in outputs.iter_mut().zip(&expr.results) {
                output.push(values[result.index()]);
            }
        }
        match skeleton {
            Skeleton::Reduce(reduce) => vec![self.reduce(reduce, &outputs[0])],
            // A map over an array that is already there writes a part of it.
            Skeleton::Map if !self.buffers[0].is_empty() => {
                let mut array = self.buffers[0].clone();
                for (flat, &value) in outputs[0].iter().enumerate() {
                    let at = coordinates(*shape, flat);
                    array[offset(&self.kernel.accesses[0], at).unwrap() as usize] = value;
                }
                vec![array]
            }
            _ => outputs,
        }
    }

    fn values(&self, at: Shape) -> Vec<Complex64> {
        let mut values: Vec<Complex64> = Vec::new();
        for &(instr, dtype) in &self.kernel.expr.instrs {
            let value = match (instr, &self.kernel.skeleton) {
                (Instr::Load(access), _) => self.read(access.into(), at, 0),
                (Instr::Gather(access, index), _) => {
                    let extra = self.kernel.accesses[usize::from(access)].extra.unwrap();
                    let index = (values[index.index()].re as isize).rem_euclid(extra.len as isize);
                    self.read(access.into(), at, index * extra.stride)
                }
                (Instr::Position(access), _) => {
                    (offset(&self.kernel.accesses[usize::from(access)], at).unwrap() as f64).into()
                }
                (Instr::Scalar(scalar), _) => value_of(self.kernel.scalars[usize::from(scalar)]),
                (Instr::Head(head), Skeleton::Gradient(gradient)) => {
                    self.difference(gradient, gradient.axes[usize::from(head)], at)
                }
                (Instr::Head(_), Skeleton::Matmul(matmul)) => self.product(matmul, at),
                (Instr::Cast(a), _) => values[a.index()],
                (Instr::Binary(BinaryOp::Add, a, b), _) => values[a.index()] + values[b.index()],
                (Instr::Binary(BinaryOp::Mul, a, b), _) => values[a.index()] * values[b.index()],
                _ => panic!("the reference lacks {instr:?}"),
            };
            values.push(value_of(rounded(value, dtype)));
        }
        values
    }

    fn read(&self, access: usize, at: Shape, moved: isize) -> Complex64 {
        let offset = offset(&self.kernel.accesses[access], at);
        offset.map_or(0.0.into(), |offset| self.buffers[access][(offset + moved) as usize])
    }

    fn difference(&self, gradient: &Gradient, axis: usize, at: Shape) -> Complex64 {
        let (mut before, mut after) = (at, at);
        before[axis] = at[axis].saturating_sub(1);
        after[axis] = (at[axis] + 1).min(self.kernel.shape[axis] - 1);
        let step = self.read(gradient.source, after, 0) - self.read(gradient.source, before, 0);
        step / (after[axis] - before[axis]) as f64
    }

    /// In `F32`, as a chain of fused multiply-adds.
    fn product(&self, &Matmul { dtype, lhs, rhs }: &Matmul, at: Shape) -> Complex64 {
        let line = |Factor { access, conjugate }| {
            let access_of = &self.kernel.accesses[access];
            let (first, depth) = (offset(access_of, at).unwrap(), access_of.extra.unwrap());
            (0..depth.len as isize)
                .map(move |k| self.buffers[access][(first + k * depth.stride) as usize])
                .map(move |value| if conjugate { value.conj() } else { value })
        };
        line(lhs).zip(line(rhs)).fold(Complex64::ZERO, |sum, (a, b)| match dtype {
            DType::F32 => f64::from((a.re as f32).mul_add(b.re as f32, sum.re as f32)).into(),
            _ if dtype.is_complex() => a * b + sum,
            _ => (a.re * b.re + sum.re).into(),
        })
    }

    fn reduce(&self, Reduce { op, axes }: &Reduce, values: &[Complex64]) -> Vec<Complex64> {
        let len: usize = self.kernel.shape[axes.clone()].iter().product();
        let inner: usize = self.kernel.shape[axes.end..].iter().product();
        let fold = |result: usize| {
            let first = result / inner * len * inner + result % inner;
            let run = || (0..len).map(|i| values[first + i * inner]);
            let best = |sign: f64| {
                let key = |z: Complex64| (sign * z.re, sign * z.im);
                let better = |a: (usize, Complex64), b: (usize, Complex64)| {
                    if !a.1.is_nan() && (b.1.is_nan() || key(b.1) > key(a.1)) { b } else { a }
                };
                run().enumerate().reduce(better).unwrap()
            };
            match op {
                ReduceOp::Sum | ReduceOp::WideSum => run().sum(),
                ReduceOp::Mean => run().sum::<Complex64>() / len as f64,
                ReduceOp::Prod => run().product(),
                ReduceOp::Min => best(-1.0).1,
                ReduceOp::Max => best(1.0).1,
                ReduceOp::ArgMin => (best(-1.0).0 as f64).into(),
                ReduceOp::ArgMax => (best(1.0).0 as f64).into(),
            }
        };
        (0..values.len() / len).map(fold).collect()
    }
}

fn coordinates(shape: Shape, flat: usize) -> Shape {
    let (mut at, mut rest) = (shape, flat);
    for position in at.iter_mut().rev() {
        (rest, *position) = (rest / *position, rest % *position);
    }
    at
}

fn offset(access: &Access, mut at: Shape) -> Option<isize> {
    for edge in &access.edges {
        at[edge.axis] = edge.boundary.fold(edge.start + at[edge.axis] as isize, edge.len)?;
    }
    let steps =
        at.iter().zip(&access.strides).map(|(&position, stride)| position as isize * stride);
    Some(access.offset + steps.sum::<isize>())
}
