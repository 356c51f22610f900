//! What a kernel means, worked out one position at a time.
//!
//! A fold or a scan of floats is rounded only at its end, so it serves for values whose sums are exact.

mod arithmetic;
mod lines;
mod places;

pub(super) use arithmetic::key;
use num_complex::Complex64;
pub(crate) use places::{locate, positions};

use super::values::{decode, element, rounded, value_of};
use crate::{
    dtype::{DType, Number, Scalar},
    kernel::{Factor, Gradient, Instr, Kernel, Matmul, Skeleton, Value},
    layout::Shape,
};

/// A kernel, the bytes behind each of its accesses, and its scalars.
pub(crate) struct Reference<'a> {
    pub kernel: &'a Kernel,
    pub buffers: &'a [Vec<u8>],
    pub scalars: &'a [Scalar],
}

impl Reference<'_> {
    /// Each result of the expression at each position.
    pub(crate) fn results(&self) -> Vec<Vec<Scalar>> {
        let Kernel { shape, expr, skeleton, .. } = self.kernel;
        let mut values: Vec<Vec<Scalar>> = Vec::new();
        for &(instr, dtype) in &expr.instrs {
            values.push(match (instr, skeleton) {
                (Instr::Fold(op, operand), Skeleton::Reduce(reduce)) => {
                    lines::fold(op, *shape, &reduce.axes, &values[operand.index()])
                }
                (Instr::Head(_), Skeleton::Matmul(matmul)) => self.products(matmul, dtype),
                _ => Vec::from_iter(positions(*shape).enumerate().map(|(number, at)| {
                    self.value(instr, dtype, at, |operand| values[operand.index()][number])
                })),
            });
        }
        expr.results.iter().map(|result| values[result.index()].clone()).collect()
    }

    /// The bytes behind the stores, afterwards.
    pub(crate) fn outputs(&self) -> Vec<Vec<u8>> {
        let (kernel, mut results) = (self.kernel, self.results());
        let mut arrays = self.buffers[..kernel.output_dtypes().len()].to_vec();
        match kernel.skeleton {
            Skeleton::Scatter(scatter) => {
                lines::scatter(scatter.op, kernel, &results, &mut arrays[0]);
                return arrays;
            }
            Skeleton::Scan(op) => results = vec![lines::scan(op, kernel.shape, &results[0])],
            Skeleton::Sort(sort) => {
                let [values, origins] = lines::sort(kernel.shape, &results[0]);
                let wanted = [sort.values.then_some(values), sort.positions.then_some(origins)];
                results = wanted.into_iter().flatten().collect();
            }
            _ => {}
        }
        (0..arrays.len()).for_each(|i| self.store(i, &results[i], &mut arrays[i]));
        arrays
    }

    /// Writes a result to the array behind its store, which grows as far as it must.
    pub(super) fn store(&self, store: usize, values: &[Scalar], array: &mut Vec<u8>) {
        for (at, value) in positions(self.kernel.shape).zip(values) {
            let (place, size) = (locate(&self.kernel.accesses[store], at, 0), value.dtype().size());
            let start = place.unwrap() as usize * size;
            array.resize(array.len().max(start + size), 0);
            array[start..][..size].copy_from_slice(value.bytes());
        }
    }

    fn value(
        &self,
        instr: Instr,
        dtype: DType,
        at: Shape,
        operand: impl Fn(Value) -> Scalar,
    ) -> Scalar {
        let access = |number: u16| &self.kernel.accesses[usize::from(number)];
        let number = |value| operand(value).to_number();
        let round = |number| Scalar::rounded(number, dtype);
        match (instr, &self.kernel.skeleton) {
            (Instr::Load(from), _) => self.read(from.into(), at, 0, dtype),
            (Instr::Gather(from, index), _) => {
                let len = access(from).extra.unwrap().len as i128;
                let along = operand(index).to_integer().unwrap().rem_euclid(len);
                self.read(from.into(), at, along as usize, dtype)
            }
            (Instr::Position(of), _) => Scalar::new(locate(access(of), at, 0).unwrap()),
            (Instr::Scalar(scalar), _) => self.scalars[usize::from(scalar)],
            (Instr::Head(head), Skeleton::Gradient(gradient)) => {
                rounded(self.difference(gradient, gradient.axes[usize::from(head)], at), dtype)
            }
            (Instr::Cast(a), _) => round(number(a)),
            (Instr::Unary(op, a), _) => round(arithmetic::unary(op, number(a))),
            (Instr::Binary(op, a, b), _) => round(arithmetic::binary(op, number(a), number(b))),
            (Instr::Select(condition, a, b), _) => {
                operand(if number(condition) == Number::Integer(0) { b } else { a })
            }
            _ => panic!("the reference lacks {instr:?}"),
        }
    }

    fn read(&self, access: usize, at: Shape, along: usize, dtype: DType) -> Scalar {
        match locate(&self.kernel.accesses[access], at, along) {
            Some(place) => element(&self.buffers[access], place as usize, dtype),
            None => Scalar::integer(0, dtype),
        }
    }

    fn difference(&self, gradient: &Gradient, axis: usize, at: Shape) -> Complex64 {
        let (mut before, mut after) = (at, at);
        before[axis] = at[axis].saturating_sub(1);
        after[axis] = (at[axis] + 1).min(self.kernel.shape[axis] - 1);
        let read = |at| value_of(self.read(gradient.source, at, 0, gradient.source_dtype));
        (read(after) - read(before)) / (after[axis] - before[axis]) as f64
    }

    /// In `F32`, each is a chain of fused multiply-adds. Others are summed in `f64`.
    fn products(&self, &Matmul { dtype, lhs, rhs }: &Matmul, result: DType) -> Vec<Scalar> {
        let factors = [lhs, rhs].map(|Factor { access, conjugate }| {
            let mut values = decode(&self.buffers[access], dtype);
            values.iter_mut().filter(|_| conjugate).for_each(|value| *value = value.conj());
            (&self.kernel.accesses[access], values)
        });
        let product = |at| {
            let [lhs, rhs] = factors.each_ref().map(|(access, values)| {
                let (first, depth) = (locate(access, at, 0).unwrap(), access.extra.unwrap());
                (0..depth.len as isize).map(move |k| values[(first + k * depth.stride) as usize])
            });
            lhs.zip(rhs).fold(Complex64::ZERO, |sum, (a, b)| match dtype {
                DType::F32 => f64::from((a.re as f32).mul_add(b.re as f32, sum.re as f32)).into(),
                _ if dtype.is_complex() => a * b + sum,
                _ => (a.re * b.re + sum.re).into(),
            })
        };
        positions(self.kernel.shape).map(|at| rounded(product(at), result)).collect()
    }
}
