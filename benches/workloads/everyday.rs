//! Single operations, where fusion has nothing to offer: reductions, scans, scatters, copies,
//! random numbers and sorts.

use arrayfuse::{Array, DType, Order, Result, Rng};

use crate::{
    catalogue::Maker,
    host::everyday as host,
    inputs::{Scale, indices, uniform},
    workload::{RivalMaker, Work::Bytes, Workload, bytes},
};

pub const WORKLOADS: &[(&str, Maker)] = &[
    ("sum_0", |scale| single(square(scale)?, |x| x.sum(0), host::sum::<0>)),
    ("sum_1", |scale| single(square(scale)?, |x| x.sum(1), host::sum::<1>)),
    ("sum_tall_0", |scale| single(tall(scale)?, |x| x.sum(0), host::sum_tall)),
    ("sum_tall_1", |scale| single(tall(scale)?, |x| x.sum(1), host::sum::<1>)),
    ("max_0", |scale| single(square(scale)?, |x| x.max(0), host::max::<0>)),
    ("max_1", |scale| single(square(scale)?, |x| x.max(1), host::max::<1>)),
    ("argmax_0", |scale| single(square(scale)?, |x| x.argmax(0), host::argmax::<0>)),
    ("argmax_1", |scale| single(square(scale)?, |x| x.argmax(1), host::argmax::<1>)),
    ("argmax_tall_0", |scale| single(tall(scale)?, |x| x.argmax(0), host::argmax::<0>)),
    ("argmax_tall_1", |scale| single(tall(scale)?, |x| x.argmax(1), host::argmax::<1>)),
    ("mean_0", |scale| single(square(scale)?, |x| x.mean(0), host::mean::<0>)),
    ("mean_1", |scale| single(square(scale)?, |x| x.mean(1), host::mean::<1>)),
    ("var_0", |scale| single(square(scale)?, |x| x.var(0, 0), host::var::<0>)),
    ("var_1", |scale| single(square(scale)?, |x| x.var(1, 0), host::var::<1>)),
    ("cumsum", |scale| single(flat(scale)?, |x| x.cumsum(0), host::cumsum::<1>)),
    ("cumsum_0", |scale| single(square(scale)?, |x| x.cumsum(0), host::cumsum::<0>)),
    ("cumsum_1", |scale| single(square(scale)?, |x| x.cumsum(1), host::cumsum::<1>)),
    ("scatter_add_items", |scale| {
        scatter_add(flat(scale)?, host::ITEM_BINS, host::scatter_add_items)
    }),
    ("scatter_add_rows", |scale| scatter_add(rows(scale)?, host::ROW_BINS, host::scatter_add_rows)),
    ("concat_0", |scale| concat(scale, 0, host::concat::<0>)),
    ("concat_1", |scale| concat(scale, 1, host::concat::<1>)),
    ("transpose", |scale| {
        single(square(scale)?, |x| x.t().to_order(Order::RowMajor), host::transpose)
    }),
    ("normal_f32", |scale| Ok(normal(scale, DType::F32))),
    ("normal_f64", |scale| Ok(normal(scale, DType::F64))),
    ("sort", |scale| single(flat(scale)?, |x| x.sort(0), host::sort)),
    ("argsort", |scale| single(flat(scale)?, |x| x.argsort(0), host::argsort)),
    ("sort_rows", |scale| single(rows(scale)?, |x| x.sort(1), host::sort)),
];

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

fn single(x: Array, operation: fn(&Array) -> Result<Array>, rival: RivalMaker) -> Result<Workload> {
    let moved = bytes(&[operation(&x)?, x.clone()]);
    Ok(Workload::new(Bytes(moved), [x], move |[x]| Ok(vec![operation(x)?])).beside(rival))
}

fn scatter_add(values: Array, bins: usize, rival: RivalMaker) -> Result<Workload> {
    let shape = [&[bins], &values.shape()[1..]].concat();
    let inputs = [indices(values.shape()[0], bins)?, values];
    let workload = Workload::new(Bytes(bytes(&inputs)), inputs, move |[at, values]| {
        Ok(vec![Array::zeros(&shape[..], DType::F32)?.scatter_add(at, values, 0)?])
    });
    Ok(workload.beside(rival))
}

fn concat(scale: Scale, axis: usize, rival: RivalMaker) -> Result<Workload> {
    let part = |stream| uniform(stream, &[scale.side(2048); 2], DType::F32);
    let parts = [part(1)?, part(2)?];
    let workload = Workload::new(Bytes(2 * bytes(&parts)), parts, move |parts| {
        Ok(vec![Array::concat(parts, axis)?])
    });
    Ok(workload.beside(rival))
}

/// `ndarray` has no random numbers.
fn normal(scale: Scale, dtype: DType) -> Workload {
    let len = scale.count(1 << 22);
    Workload::new(Bytes(dtype.size() * len), [], move |[]| {
        Ok(vec![Rng::new(1).normal([len], dtype)?])
    })
}
