use std::ops::Range;

use super::*;
use crate::kernel::ReduceOp;

/// `[outer, len, inner]`: short lines, small groups, single slabs, trees, strips and parts.
pub(super) const COUNTS: [[usize; 3]; 21] = [
    [70, 11, 1],
    [70, 27, 1],
    [70, 32, 1],
    [70, 95, 1],
    [40, 700, 1],
    [3, 40, 300],
    [1, 1, 1],
    [700, 3, 1],
    [50, 1, 7],
    [9, 64, 4],
    [5, 257, 1],
    [3, 1025, 1],
    [21, 4100, 1],
    [1, 17 * 1024 + 1, 1],
    [2, 150_001, 1],
    [1, 40_000, 3],
    [2, 70, 600],
    [1, 131, 1030],
    [3, 2, 2049],
    [300, 33, 9],
    [1, 1, 3000],
];

/// The fold of a view, and the case that computes it.
fn reduction<T: Element>(
    op: ReduceOp,
    axes: Range<usize>,
    view: Layout,
    buffer: &[T],
) -> (Case, Value) {
    let mut case = Case::new(view.shape, 1);
    case.kernel.set_folds(axes, 1);
    let value = case.load(Access::from(&view), buffer);
    let fold = case.kernel.fold(op, value);
    (case, fold)
}

pub(super) fn reduce<T: Element>(
    op: ReduceOp,
    axes: Range<usize>,
    view: Layout,
    buffer: &[T],
) -> Outputs {
    let (mut case, fold) = reduction(op, axes, view, buffer);
    case.run(&[fold])
}

#[test]
fn every_plan_folds_each_element_once() {
    for (counts @ [outer, len, inner], seed) in COUNTS.into_iter().flat_map(|c| [c; 3]).zip(0..) {
        let mut random = Random(seed);
        let (view, buffer_len) = match seed % 3 {
            0 => random.view(shape(&counts)),
            1 => (Layout::row_major(shape(&counts)), outer * len * inner),
            _ => (Layout::dense(shape(&counts), [1, 0, 2]), outer * len * inner),
        };
        // Few enough values for ties, and enough for the extremes to lie anywhere.
        let buffer: Vec<_> = (0..buffer_len).map(|_| random.below(len) as i64 - 9).collect();
        use ReduceOp::*;
        for op in [Sum, Prod, Min, Max, ArgMin, ArgMax] {
            let (mut case, fold) = reduction(op, 1..2, view, &buffer);
            case.check(&[fold]);
        }
    }
}

#[test]
fn the_first_nan_wins_and_zeros_tie() {
    let mut values = vec![0.0f32; 200_000];
    let view = Layout::row_major(shape(&[values.len()]));
    values[70_000] = -0.0;
    assert_eq!(reduce(ReduceOp::ArgMin, 0..1, view, &values).get::<i64>(0), [0]);
    (values[5], values[90_001], values[90_002], values[190_000]) =
        (9.0, f32::NAN, f32::NAN, f32::NAN);
    for op in [ReduceOp::ArgMin, ReduceOp::ArgMax] {
        assert_eq!(reduce(op, 0..1, view, &values).get::<i64>(0), [90_001]);
    }
}

#[test]
fn a_sums_bits_depend_only_on_the_three_counts() {
    let mut random = Random(1);
    for (lengths, axes) in [
        ([1, 1001, 37, 5], 0..4),
        ([1, 1001, 37, 5], 1..3),
        ([7, 11, 13, 90], 0..2),
        ([40, 30, 5, 7], 2..4),
    ] {
        let (view, len) = random.view(shape(&lengths));
        let buffer: Vec<_> = (0..len).map(|_| random.below(1 << 24) as f32 / 77.0).collect();
        let dense = gathered(&Access::from(&view), view.shape, &buffer);
        let counts = [0..axes.start, axes.clone(), axes.end..4];
        let merged = Layout::row_major(shape(&counts.map(|axes| lengths[axes].iter().product())));
        let split = reduce(ReduceOp::Sum, axes, view, &buffer).get::<u32>(0);
        assert_eq!(split, reduce(ReduceOp::Sum, 1..2, merged, &dense).get::<u32>(0));
    }
}

#[test]
fn long_sums_are_as_good_as_pairwise() {
    for inner in [1, 3, 1024] {
        let len = (1 << 24) / inner;
        let view = Layout::constant(shape(&[len, inner]));
        let exact = len as f64 * f64::from(0.1f32);
        for sum in reduce(ReduceOp::Sum, 0..1, view, &[0.1f32]).get::<f32>(0) {
            assert!((f64::from(sum) / exact - 1.0).abs() < 4.0 * f64::from(f32::EPSILON));
        }
    }
}

#[test]
fn a_cast_inside_a_sum_changes_no_bit() {
    for counts in COUNTS {
        let (mut random, view) = (Random(2), Layout::row_major(shape(&counts)));
        let scale = |random: &mut Random| random.pick(&[1e-9, 1.0, -1e9]);
        let narrow: Vec<_> =
            (0..view.len()).map(|_| random.below(1 << 24) as f32 * scale(&mut random)).collect();
        let wide: Vec<f64> = narrow.iter().copied().map(f64::from).collect();
        let mut case = Case::new(view.shape, 1);
        case.kernel.set_folds(1..2, 1);
        let value = case.load(Access::from(&view), &narrow);
        let cast = case.push(Instr::Cast(value), DType::F64);
        let sum = case.kernel.fold(ReduceOp::Sum, cast);
        assert_eq!(
            case.run(&[sum]).get::<u64>(0),
            reduce(ReduceOp::Sum, 1..2, view, &wide).get::<u64>(0)
        );
    }
}
