//! Fused expressions, stencils, gathers and matrix products.

use arrayfuse::{DType, Result};

use crate::{
    catalogue::{Maker, Work, Workload, moving},
    inputs::{Scale, indices, uniform},
};

pub const WORKLOADS: &[(&str, Maker)] = &[
    ("chain", chain),
    ("reduce", reduce),
    ("math", math),
    ("gradient", gradient),
    ("slope", slope),
    ("gather_rows", gather_rows),
    ("gather_items", gather_items),
    ("heat", heat),
    ("small", small),
    ("gemm_f32", |scale| gemm(scale.cube_side(2048), DType::F32)),
    ("gemm_f64", |scale| gemm(scale.cube_side(2048), DType::F64)),
    ("gemm_c32", |scale| gemm(scale.cube_side(1024), DType::C32)),
    ("gemm_c64", |scale| gemm(scale.cube_side(1024), DType::C64)),
];

fn chain(scale: Scale) -> Result<Workload> {
    let n = scale.count(1 << 24);
    let (a, b, c) = (
        uniform(1, &[n], DType::F32)?,
        uniform(2, &[n], DType::F32)?,
        uniform(3, &[n], DType::F32)?,
    );
    moving(16 * n, move || Ok(vec![&a * &b + &c * 0.5 - &a]))
}

fn reduce(scale: Scale) -> Result<Workload> {
    let n = scale.count(1 << 24);
    let (a, b) = (uniform(1, &[n], DType::F32)?, uniform(2, &[n], DType::F32)?);
    moving(8 * n, move || Ok(vec![(&a - &b).square().sum(..)?]))
}

fn math(scale: Scale) -> Result<Workload> {
    let n = scale.count(1 << 22);
    let (x, y) = (uniform(1, &[n], DType::F64)?, uniform(2, &[n], DType::F64)?);
    moving(24 * n, move || Ok(vec![x.sin() * (-y.square()).exp() + (&x + 1.0).ln()]))
}

fn gradient(scale: Scale) -> Result<Workload> {
    let height = uniform(1, &[scale.side(4096); 2], DType::F32)?;
    moving(12 * height.len(), move || Ok(vec![height.gradient(0)?, height.gradient(1)?]))
}

fn slope(scale: Scale) -> Result<Workload> {
    let height = uniform(1, &[scale.side(4096); 2], DType::F32)?;
    moving(8 * height.len(), move || {
        let (dy, dx) = (height.gradient(0)?, height.gradient(1)?);
        Ok(vec![(dx.square() + dy.square()).sqrt().atan()])
    })
}

fn gather_rows(scale: Scale) -> Result<Workload> {
    let rows = scale.count(100_000);
    let (table, indices) = (uniform(1, &[rows, 256], DType::F32)?, indices(rows, rows)?);
    moving(8 * table.len() + 8 * rows, move || Ok(vec![table.gather(&indices, 0)?]))
}

fn gather_items(scale: Scale) -> Result<Workload> {
    let (len, count) = (scale.count(1 << 24), scale.count(1 << 22));
    let (table, indices) = (uniform(1, &[len], DType::F32)?, indices(count, len)?);
    moving(16 * count, move || Ok(vec![table.gather(&indices, 0)?]))
}

fn heat(scale: Scale) -> Result<Workload> {
    const STEPS: usize = 50;
    let start = uniform(1, &[scale.side(1024); 2], DType::F32)?;
    moving(STEPS * 8 * start.len(), move || {
        let mut u = start.clone();
        for _ in 0..STEPS {
            u = &u
                + 0.2
                    * (u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)? - 4.0 * &u);
        }
        Ok(vec![u])
    })
}

/// The cost of building, planning and launching an expression.
fn small(scale: Scale) -> Result<Workload> {
    const REPEATS: usize = 1000;
    let n = scale.count(1000);
    let (p, q) = (uniform(1, &[n], DType::F32)?, uniform(2, &[n], DType::F32)?);
    moving(REPEATS * 12 * p.len(), move || {
        let expression = || &p * &q + &p * 0.5 - &q;
        (1..REPEATS).try_for_each(|_| expression().eval())?;
        Ok(vec![expression()])
    })
}

fn gemm(side: usize, dtype: DType) -> Result<Workload> {
    let (a, b) = (uniform(1, &[side; 2], dtype)?, uniform(2, &[side; 2], dtype)?);
    let flops = if dtype.is_complex() { 8 } else { 2 } * side.pow(3);
    Ok(Workload { work: Work::Flops(flops), run: Box::new(move || Ok(vec![a.matmul(&b)?])) })
}
