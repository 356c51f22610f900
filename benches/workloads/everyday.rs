//! Single operations, where fusion has nothing to offer: reductions, scans, scatters, copies,
//! random numbers and sorts.

use arrayfuse::{Array, DType, Order, Result, Rng};

use crate::{
    catalogue::{Maker, Workload, moving},
    inputs::{Scale, indices, uniform},
};

pub const WORKLOADS: &[(&str, Maker)] = &[
    ("sum_0", |scale| folding(square(scale)?, |x| x.sum(0))),
    ("sum_1", |scale| folding(square(scale)?, |x| x.sum(1))),
    ("sum_tall_0", |scale| folding(tall(scale)?, |x| x.sum(0))),
    ("sum_tall_1", |scale| folding(tall(scale)?, |x| x.sum(1))),
    ("max_0", |scale| folding(square(scale)?, |x| x.max(0))),
    ("max_1", |scale| folding(square(scale)?, |x| x.max(1))),
    ("argmax_0", |scale| folding(square(scale)?, |x| x.argmax(0))),
    ("argmax_1", |scale| folding(square(scale)?, |x| x.argmax(1))),
    ("argmax_tall_0", |scale| folding(tall(scale)?, |x| x.argmax(0))),
    ("argmax_tall_1", |scale| folding(tall(scale)?, |x| x.argmax(1))),
    ("mean_0", |scale| folding(square(scale)?, |x| x.mean(0))),
    ("mean_1", |scale| folding(square(scale)?, |x| x.mean(1))),
    ("var_0", |scale| folding(square(scale)?, |x| x.var(0, 0))),
    ("var_1", |scale| folding(square(scale)?, |x| x.var(1, 0))),
    ("cumsum", |scale| mapping(flat(scale)?, |x| x.cumsum(0))),
    ("cumsum_0", |scale| mapping(square(scale)?, |x| x.cumsum(0))),
    ("cumsum_1", |scale| mapping(square(scale)?, |x| x.cumsum(1))),
    ("scatter_add_items", |scale| scatter_add(flat(scale)?, 1 << 16)),
    ("scatter_add_rows", |scale| scatter_add(rows(scale)?, 1 << 14)),
    ("concat_0", |scale| concat(scale, 0)),
    ("concat_1", |scale| concat(scale, 1)),
    ("transpose", |scale| mapping(square(scale)?, |x| x.t().to_order(Order::RowMajor))),
    ("normal_f32", |scale| normal(scale, DType::F32)),
    ("normal_f64", |scale| normal(scale, DType::F64)),
    ("sort", |scale| mapping(flat(scale)?, |x| x.sort(0))),
    ("argsort", |scale| mapping(flat(scale)?, |x| x.argsort(0))),
    ("sort_rows", |scale| mapping(rows(scale)?, |x| x.sort(1))),
];

type Operation = fn(&Array) -> Result<Array>;

fn flat(scale: Scale) -> Result<Array> {
    uniform(1, &[scale.count(1 << 22)], DType::F32)
}

fn square(scale: Scale) -> Result<Array> {
    uniform(1, &[scale.side(4096); 2], DType::F32)
}

fn tall(scale: Scale) -> Result<Array> {
    uniform(1, &[scale.count(1 << 22), 4], DType::F32)
}

fn rows(scale: Scale) -> Result<Array> {
    uniform(1, &[scale.count(1 << 16), 64], DType::F32)
}

/// An operation whose result is small beside its input.
fn folding(x: Array, operation: Operation) -> Result<Workload> {
    moving(4 * x.len(), move || Ok(vec![operation(&x)?]))
}

/// An operation with a result for each element.
fn mapping(x: Array, operation: Operation) -> Result<Workload> {
    let bytes = (4 + operation(&x)?.dtype().size()) * x.len();
    moving(bytes, move || Ok(vec![operation(&x)?]))
}

fn scatter_add(values: Array, bins: usize) -> Result<Workload> {
    let indices = indices(values.shape()[0], bins)?;
    let shape = [&[bins], &values.shape()[1..]].concat();
    moving(4 * values.len() + 8 * indices.len(), move || {
        Ok(vec![Array::zeros(&shape[..], DType::F32)?.scatter_add(&indices, &values, 0)?])
    })
}

fn concat(scale: Scale, axis: usize) -> Result<Workload> {
    let part = |stream| uniform(stream, &[scale.side(2048); 2], DType::F32);
    let parts = [part(1)?, part(2)?];
    moving(16 * parts[0].len(), move || Ok(vec![Array::concat(&parts, axis)?]))
}

fn normal(scale: Scale, dtype: DType) -> Result<Workload> {
    let len = scale.count(1 << 22);
    moving(dtype.size() * len, move || Ok(vec![Rng::new(1).normal([len], dtype)?]))
}
