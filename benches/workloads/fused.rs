//! Fused expressions, stencils, gathers and matrix products, written as a user would write them.

use arrayfuse::{
    Array,
    DType::{self, C32, C64, F32, F64},
    Result,
};

use crate::{
    catalogue::Maker,
    host,
    inputs::{Scale, indices, uniform},
    workload::{
        Work::{Bytes, Flops},
        Workload, bytes,
    },
};

pub const FUSED: &[(&str, Maker)] = &[
    ("chain", |scale| chain(scale.count(1 << 24))),
    ("reduce", |scale| reduce(scale.count(1 << 24))),
    ("math", |scale| math(scale.count(1 << 22))),
    ("gradient", |scale| gradient(square(scale, 4096)?)),
    ("slope", |scale| slope(square(scale, 4096)?)),
    ("gather_rows", |scale| {
        let rows = scale.count(100_000);
        gather(uniform(1, &[rows, 256], F32)?, rows)
    }),
    ("gather_items", |scale| {
        gather(uniform(1, &[scale.count(1 << 24)], F32)?, scale.count(1 << 22))
    }),
    ("heat", |scale| heat(square(scale, 1024)?)),
    ("small", |scale| small(scale.count(1000))),
];

pub const GEMM: &[(&str, Maker)] = &[
    ("gemm_f32", |scale| gemm(scale.cube_side(2048), F32)),
    ("gemm_f64", |scale| gemm(scale.cube_side(2048), F64)),
    ("gemm_c32", |scale| gemm(scale.cube_side(1024), C32)),
    ("gemm_c64", |scale| gemm(scale.cube_side(1024), C64)),
];

fn square(scale: Scale, side: usize) -> Result<Array> {
    uniform(1, &[scale.side(side); 2], F32)
}

fn pair(shape: &[usize], dtype: DType) -> Result<[Array; 2]> {
    Ok([uniform(1, shape, dtype)?, uniform(2, shape, dtype)?])
}

pub fn chain(n: usize) -> Result<Workload> {
    let ([a, b], c) = (pair(&[n], F32)?, uniform(3, &[n], F32)?);
    Ok(Workload::new(Bytes(16 * n), [a, b, c], |[a, b, c]| Ok(vec![a * b + c * 0.5 - a]))
        .beside(host::chain))
}

pub fn reduce(n: usize) -> Result<Workload> {
    Ok(Workload::new(Bytes(8 * n), pair(&[n], F32)?, |[a, b]| Ok(vec![(a - b).square().sum(..)?]))
        .beside(host::reduce))
}

pub fn math(n: usize) -> Result<Workload> {
    let workload = Workload::new(Bytes(24 * n), pair(&[n], F64)?, |[x, y]| {
        Ok(vec![x.sin() * (-y.square()).exp() + (x + 1.0).ln()])
    });
    Ok(workload.beside(host::math))
}

/// Along the last two axes.
pub fn gradient(height: Array) -> Result<Workload> {
    let inputs = [height];
    let workload = Workload::new(Bytes(3 * bytes(&inputs)), inputs, |[height]| {
        Ok(vec![height.gradient(-2)?, height.gradient(-1)?])
    });
    Ok(workload.beside(host::gradient))
}

fn slope(height: Array) -> Result<Workload> {
    let workload = Workload::new(Bytes(8 * height.len()), [height], |[height]| {
        let (dy, dx) = (height.gradient(0)?, height.gradient(1)?);
        Ok(vec![(dx.square() + dy.square()).sqrt().atan()])
    });
    Ok(workload.beside(host::slope))
}

/// Picks `count` items of a vector, or rows of each matrix.
pub fn gather(table: Array, count: usize) -> Result<Workload> {
    let axis = table.ndim().saturating_sub(2);
    let len = table.shape()[axis];
    let moved = 2 * table.dtype().size() * (table.len() / len) * count + 8 * count;
    let workload =
        Workload::new(Bytes(moved), [table, indices(count, len)?], move |[table, at]| {
            Ok(vec![table.gather(at, axis)?])
        });
    Ok(workload.beside(host::gather))
}

fn heat(start: Array) -> Result<Workload> {
    let workload = Workload::new(Bytes(host::HEAT_STEPS * 8 * start.len()), [start], |[start]| {
        let mut u = start.clone();
        for _ in 0..host::HEAT_STEPS {
            let around = u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)?;
            u = &u + 0.2 * (around - 4.0 * &u);
        }
        Ok(vec![u])
    });
    Ok(workload.beside(host::heat))
}

/// The cost of building, planning and launching an expression.
fn small(n: usize) -> Result<Workload> {
    let workload =
        Workload::new(Bytes(host::SMALL_REPEATS * 12 * n), pair(&[n], F32)?, |[p, q]| {
            let expression = || p * q + p * 0.5 - q;
            (1..host::SMALL_REPEATS).try_for_each(|_| expression().eval())?;
            Ok(vec![expression()])
        });
    Ok(workload.beside(host::small))
}

pub fn gemm(side: usize, dtype: DType) -> Result<Workload> {
    Ok(product(pair(&[side; 2], dtype)?))
}

/// Of two matrices, or of two equally long batches of them.
pub fn product([a, b]: [Array; 2]) -> Workload {
    let flops = if a.dtype().is_complex() { 8 } else { 2 } * a.len() * b.shape()[b.ndim() - 1];
    Workload::new(Flops(flops), [a, b], |[a, b]| Ok(vec![a.matmul(b)?])).beside(host::matmul)
}
