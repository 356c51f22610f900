//! Maps that write parts of arrays, work in place, and share a launch.

use super::*;
use crate::kernel::{BinaryOp, UnaryOp};

fn part(offset: usize, strides: &[usize]) -> Access {
    let strides = strides.iter().map(|&stride| stride as isize).collect();
    Access { offset: offset as isize, strides, edges: Vec::new(), extra: None, tile: None }
}

#[test]
fn several_outputs_may_replace_the_inputs_that_they_are_made_from() {
    let layouts = [
        ([1, 1], [3, 3], 1),
        ([900, 77], [240, 3], 1),
        ([900, 95], [96, 1], 900 * 96),
        ([900, 3], [4, 1], 3600),
    ];
    for ((lengths, strides, distance), op) in
        layouts.into_iter().flat_map(|it| [(it, UnaryOp::Abs), (it, UnaryOp::Exp2)])
    {
        let parts = [0, 1, 2].map(|field| part(field * distance, &strides));
        let mut sketch = Sketch::new(&lengths, 3);
        sketch.accesses = parts.to_vec();
        let [x, y, z] = parts.map(|access| sketch.load(access, DType::F64));
        let expr = &mut sketch.expr;
        let difference = expr.binary(BinaryOp::Sub, y, z);
        let applied = expr.unary(op, difference);
        let results = [difference, x, expr.binary(BinaryOp::Mul, applied, x)];
        check_in_place(&[sketch.map(&results)], &[], &Random(0).values(3 * 900 * 96, f64::from));
    }
}

#[test]
fn an_interior_and_its_walls_share_a_launch() {
    const N: usize = 700;
    let parts = [
        (shape(&[N]), part(0, &[1])),
        (shape(&[N - 2, N - 2]), part(N + 1, &[N, 1])),
        (shape(&[N - 1]), part(N, &[N])),
        (shape(&[1]), part(N * N - 1, &[1])),
    ];
    let launch = parts.map(|(shape, access)| {
        let mut sketch = Sketch::new(&shape, 1);
        let (old, addend) = (sketch.load(access.clone(), DType::F64), sketch.scalar(DType::F64));
        let new = sketch.expr.binary(BinaryOp::Add, old, addend);
        sketch.part(access, new)
    });
    let addends = [0.5, 1.5, 2.5, 3.5].map(Scalar::new::<f64>);
    check_in_place(&launch, &addends, &Random(0).values(N * N, f64::from));
}
