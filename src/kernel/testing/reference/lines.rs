//! The skeletons that work along lines. Each takes its values at every position, in row-major order.

use std::ops::Range;

use super::{
    arithmetic::{beats, binary, join, key},
    places::{lines, locate, positions},
};
use crate::{
    dtype::{Number, Scalar},
    kernel::{
        BinaryOp, Kernel, LINE_AXIS, ReduceOp, ScatterOp,
        segments::{LEAF, Parts},
        testing::values::element,
    },
    layout::Shape,
};

/// The result of the fold that each position takes part in.
pub(super) fn fold(
    op: ReduceOp,
    shape: Shape,
    axes: &Range<usize>,
    values: &[Scalar],
) -> Vec<Scalar> {
    let counts = [&shape[..axes.start], &shape[axes.clone()], &shape[axes.end..]];
    let mut results = values.to_vec();
    for line in lines(counts.map(|lens| lens.iter().product())) {
        let value = |i: usize| values[line[i]].to_number();
        let result = if op.is_search() {
            let better = |best, i| if beats(op, value(i), value(best)) { i } else { best };
            Number::Integer((1..line.len()).fold(0, better) as i128)
        } else {
            (1..line.len()).fold(value(0), |so_far, i| join(op, so_far, value(i)))
        };
        let result = Scalar::rounded(result, op.result_dtype(values[0].dtype()));
        line.into_iter().for_each(|at| results[at] = result);
    }
    results
}

pub(super) fn scan(op: ReduceOp, shape: Shape, values: &[Scalar]) -> Vec<Scalar> {
    let mut results = values.to_vec();
    for line in lines([shape[0], shape[1], shape[2]]) {
        let mut so_far = values[line[0]].to_number();
        for &at in &line[1..] {
            so_far = join(op, so_far, values[at].to_number());
            results[at] = Scalar::rounded(so_far, values[at].dtype());
        }
    }
    results
}

/// The sorted values, and where in its line each came from.
pub(super) fn sort(shape: Shape, values: &[Scalar]) -> [Vec<Scalar>; 2] {
    let (mut sorted, mut origins) = (values.to_vec(), values.to_vec());
    for line in lines([shape[0], shape[1], shape[2]]) {
        let mut order = Vec::from_iter(line.iter().map(|&at| key(values[at].to_number())).zip(0..));
        order.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        for (&at, (_, origin)) in line.iter().zip(order) {
            (sorted[at], origins[at]) = (values[line[origin]], Scalar::new(origin));
        }
    }
    [sorted, origins]
}

/// Updates the bytes of `array` with the values and the indices that are the kernel's `results`.
pub(super) fn scatter(op: ScatterOp, kernel: &Kernel, results: &[Vec<Scalar>], array: &mut [u8]) {
    let (store, dtype) = (&kernel.accesses[0], kernel.expr.result_dtype());
    let rows = store.extra.unwrap().len;
    let mut arriving = vec![Vec::new(); array.len() / dtype.size()];
    for (number, at) in positions(kernel.shape).enumerate() {
        let index = results[1][number].to_integer().unwrap();
        if op != ScatterOp::Place || index >= 0 {
            let place = locate(store, at, index.rem_euclid(rows as i128) as usize).unwrap();
            arriving[place as usize].push((at[LINE_AXIS], results[0][number]));
        }
    }
    let parts = Parts::new(kernel.shape[LINE_AXIS], rows);
    let add = |a: Scalar, b: Scalar| {
        Scalar::rounded(binary(BinaryOp::Add, a.to_number(), b.to_number()), dtype.widened())
    };
    for (place, values) in arriving.iter().enumerate() {
        let Some(&(_, mut new)) = values.last() else { continue };
        if op == ScatterOp::Add {
            let total = segmented(parts, element(array, place, dtype), values, &add);
            new = Scalar::rounded(total.to_number(), dtype);
        }
        array[place * dtype.size()..][..dtype.size()].copy_from_slice(new.bytes());
    }
}

/// The plainest statement of the order of a [segmented reduction](crate::kernel::segments).
/// `values` are those of one key, each with its position in the list.
fn segmented<T: Copy>(
    parts: Parts,
    element: T,
    values: &[(usize, T)],
    join: &impl Fn(T, T) -> T,
) -> T {
    fn tree<T: Copy>(totals: &[Option<T>], join: &impl Fn(T, T) -> T) -> Option<T> {
        if totals.len() <= 1 {
            return totals.first().copied().flatten();
        }
        let (first, second) = totals.split_at(totals.len().next_power_of_two() / 2);
        tree(first, join).into_iter().chain(tree(second, join)).reduce(join)
    }

    let of_part = |part| {
        let in_part = values.iter().filter(|(position, _)| position / parts.len == part);
        let segment: Vec<T> = in_part.map(|&(_, value)| value).collect();
        let mut start = (part == 0).then_some(element);
        let leaves: Vec<_> = (segment.chunks(LEAF))
            .map(|leaf| start.take().into_iter().chain(leaf.iter().copied()).reduce(join))
            .collect();
        start.or(tree(&leaves, join))
    };
    tree(&Vec::from_iter((0..parts.count).map(of_part)), join).expect("part 0 has the element")
}
