//! Scans, sorts and scatters.

use super::*;
use crate::kernel::{BinaryOp, ReduceOp, ScatterOp, Sort};

/// `[outer, len, inner]`: batches of lines, single slabs, strips, parts and shared lines.
const COUNTS: [[usize; 3]; 11] = [
    [1, 1, 1],
    [700, 3, 1],
    [50, 1, 7],
    [9, 64, 9],
    [5, 257, 1],
    [3, 2049, 2],
    [2, 40_000, 1],
    [1, 300_001, 1],
    [1, 140_000, 3],
    [1, 131, 1030],
    [3, 2, 2049],
];

/// A scan or a sort of a view, and the value that it works on.
fn over_lines<T: Element>(skeleton: Skeleton, view: Layout, buffer: &[T]) -> (Case, Value) {
    let stores_both = matches!(skeleton, Skeleton::Sort(Sort { values: true, positions: true }));
    let mut case = Case::new(view.shape, 1 + usize::from(stores_both));
    case.kernel.skeleton = skeleton;
    let value = case.load(Access::from(&view), buffer);
    (case, value)
}

fn along_lines<T: Element>(skeleton: Skeleton, view: Layout, buffer: &[T]) -> Outputs {
    let (mut case, value) = over_lines(skeleton, view, buffer);
    case.run(&[value])
}

/// A scatter into an array with `rows` rows, which holds `old`.
fn scatter<T: Element>(op: ScatterOp, counts: [usize; 3], rows: usize, old: &[T]) -> Case {
    let mut case = Case::new(shape(&counts), 1);
    case.kernel.set_scatter(op, rows);
    case.update(old);
    case
}

#[test]
fn scans_fold_each_prefix() {
    for (counts, seed) in COUNTS.into_iter().zip(0..) {
        let mut random = Random(seed);
        let (view, len) = random.view(shape(&counts));
        let buffer: Vec<_> = (0..len).map(|_| 2 * random.below(1 << 20) as i64 - 999_999).collect();
        for op in [ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Min, ReduceOp::Max] {
            let (mut case, value) = over_lines(Skeleton::Scan(op), view, &buffer);
            case.check(&[value]);
        }
    }
}

#[test]
fn a_scan_of_a_prologue_has_the_bits_of_a_scan_of_its_values() {
    for (counts, seed) in COUNTS.into_iter().zip(0..) {
        let mut random = Random(seed);
        let (view, len) = random.view(shape(&counts));
        let buffer = random.values(len, f64::from);
        let mut case = Case::new(view.shape, 1);
        case.kernel.skeleton = Skeleton::Scan(ReduceOp::Sum);
        let (value, divisor) = (case.load(Access::from(&view), &buffer), case.scalar(7.0));
        let quotient = case.kernel.expr.binary(BinaryOp::Div, value, divisor);
        let stored: Vec<_> = buffer.iter().map(|value| value / 7.0).collect();
        let expected = along_lines(Skeleton::Scan(ReduceOp::Sum), view, &stored);
        assert!(case.run(&[quotient]).0 == expected.0, "{view:?}");
    }
}

#[test]
fn long_running_sums_are_rounded_once() {
    for inner in [1, 3, 16] {
        let view = Layout::constant(shape(&[1, 300_000 / inner, inner]));
        let count = |at: usize| (at / inner + 1) as f64;
        let sums = along_lines(Skeleton::Scan(ReduceOp::Sum), view, &[0.1f32]).get::<f32>(0);
        assert!(
            sums.iter().enumerate().all(|(at, &sum)| sum == (count(at) * f64::from(0.1f32)) as f32)
        );
        let sums = along_lines(Skeleton::Scan(ReduceOp::Sum), view, &[0.1f64]).get::<f64>(0);
        assert!(sums.iter().enumerate().all(|(at, &sum)| sum == count(at) * 0.1));
    }
}

#[test]
fn running_sums_keep_infinities_and_negative_zero() {
    let values = [-0.0, -0.0, 0.1, f64::INFINITY, 1.0];
    let view = Layout::row_major(shape(&[1, values.len(), 1]));
    let sums = along_lines(Skeleton::Scan(ReduceOp::Sum), view, &values).get::<u64>(0);
    assert_eq!(sums, [-0.0, -0.0, 0.1, f64::INFINITY, f64::INFINITY].map(f64::to_bits));
}

fn check_sorts<T: Element>(counts: &[[usize; 3]], make: impl Fn(&mut Random) -> T) {
    for (counts, seed) in counts.iter().zip(0..) {
        let mut random = Random(seed);
        let (view, len) = random.view(shape(counts));
        let buffer: Vec<_> = (0..len).map(|_| make(&mut random)).collect();
        let sort = |values, positions| Skeleton::Sort(Sort { values, positions });
        let (mut case, value) = over_lines(sort(true, true), view, &buffer);
        let (both, expected) = (case.run(&[value]).0, case.expected().0);
        assert!(both == expected, "{} {view:?}", T::DTYPE);
        let apart =
            [sort(true, false), sort(false, true)].map(|it| along_lines(it, view, &buffer).0);
        assert!(apart.concat() == expected, "one at a time, {} {view:?}", T::DTYPE);
    }
}

#[test]
fn sorts_are_stable_and_keep_bits() {
    let float = |random: &mut Random| match random.below(8) {
        0 => {
            random.pick(&[0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1e-40])
        }
        _ => random.below(1 << 20) as f64 / 1e3 - 100.0,
    };
    check_sorts(&COUNTS, |random| float(random) as f32);
    check_sorts(&COUNTS[..8], float);
    check_sorts(&COUNTS[..8], |random| random.below(256) as i8);
    check_sorts(&COUNTS[..7], |random| random.below(1 << 16) as i16);
    check_sorts(&COUNTS[..6], |random| random.below(1 << 32) as i32);
    // Magnitudes of every size leave most keys in one bucket, step after step.
    check_sorts(&COUNTS[..8], |random| random.below(usize::MAX) as i64 >> random.below(64));
}

#[test]
fn short_lines_of_every_length_are_sorted() {
    let counts: Vec<_> =
        (1..70).chain([100, 255, 256, 1000]).map(|len| [19, len, 1 + len % 2]).collect();
    check_sorts(&counts, |random| random.below(1 << 10) as f32 - 500.0);
    check_sorts(&counts, |random| random.pick(&[0.0, 1.5, -2.0, f64::NAN, f64::INFINITY]));
    check_sorts(&counts, |random| random.below(usize::MAX) as u64);
    // Keys that differ only in the bits which give way to their positions.
    check_sorts(&counts, |random| random.pick(&[i64::MIN, 0, 1 << 62]) + random.below(5000) as i64);
}

#[test]
fn scatters_meet_values_in_the_stated_order() {
    let ops = [ScatterOp::Add, ScatterOp::Replace, ScatterOp::Place];
    let counts = COUNTS[..7].iter().chain(&[[1, 3000, 300], [2, 40, 4500]]);
    let spread = counts.flat_map(|&counts| ops.map(|op| (counts, op, counts[1] / 3 + 1)));
    // Long segments in one part and in many, and arrays with far more rows than there are values.
    let sums = [[1, 3000, 20], [2, 9000, 3], [1, 150_000, 1], [1, 9000, 17], [2, 300, 2]]
        .into_iter()
        .flat_map(|counts| [1, 7, 100_000].map(|rows| (counts, ScatterOp::Add, rows)));
    for (([outer, len, inner], op, rows), seed) in spread.chain(sums).zip(0..) {
        let mut random = Random(seed);
        let (view, buffer_len) = random.view(shape(&[outer, len, inner]));
        let values: Vec<_> = (0..buffer_len).map(|_| random.below(1 << 24) as f32 / 77.0).collect();
        let rows = if op == ScatterOp::Place { len } else { rows };
        let index = |at| match op {
            ScatterOp::Place => random.pick(&[-1, (len - 1 - at) as i32]),
            _ if at % 3 == 0 => -1,
            _ => random.below(2 * rows) as i32 - rows as i32,
        };
        let indices: Vec<_> = (0..len).map(index).collect();

        let old = random.values(outer * rows * inner, f32::from);
        // The prologue, if there is one, changes no value and no index.
        let written = |computes_values: bool, computes_indices: bool| {
            let mut case = scatter(op, [outer, len, inner], rows, &old);
            let mut along = Layout::constant(view.shape);
            along.strides[1] = 1;
            let mut value = case.load(Access::from(&view), &values);
            let mut index = case.load(Access::from(&along), &indices);
            if computes_values {
                let least = case.scalar(f32::MIN);
                value = case.kernel.expr.binary(BinaryOp::Maximum, value, least);
            }
            if computes_indices {
                index = case.kernel.expr.cast(index, DType::I64);
            }
            (case, [value, index])
        };

        let (mut plain, results) = written(false, false);
        let expected = plain.check(&results).get::<f32>(0);
        for computes @ (values, indices) in [(true, false), (false, true), (true, true)] {
            let (mut case, results) = written(values, indices);
            assert!(
                case.run(&results).get::<f32>(0) == expected,
                "{op:?} of {view:?}, {computes:?}"
            );
        }
    }
}

#[test]
fn a_scatter_takes_one_value_or_one_index_for_all() {
    for (len, op) in [(5, ScatterOp::Replace), (3000, ScatterOp::Add)] {
        let mut case = scatter(op, [2, len, 1], 3, &[1.0f64; 6]);
        let results = [case.scalar(2.0f64), case.scalar(-2i32)];
        let total = if op == ScatterOp::Add { 6001.0 } else { 2.0 };
        assert_eq!(case.run(&results).get::<f64>(0), [1.0, total, 1.0, 1.0, total, 1.0]);
    }
}

#[test]
fn a_histogram_of_integers_wraps_as_one_sum_would() {
    let (len, rows) = (100_000, 37);
    let mut random = Random(5);
    let indices: Vec<_> = (0..len).map(|_| random.below(rows) as i64).collect();
    let mut case = scatter(ScatterOp::Add, [1, len, 1], rows, &random.values(rows, i32::from));
    let index = case.load(Access::from(&Layout::row_major(case.kernel.shape)), &indices);
    let weight = case.scalar(-7_000_001i32);
    case.check(&[weight, index]);
}

#[test]
fn a_map_writes_only_its_part() {
    for steps in [[1, 1], [-1, 1], [2, -1], [-2, 3]] {
        let (lengths, array) = ([70, 1500], Layout::row_major(shape(&[150, 4600])));
        let mut part = Access::from(&array);
        for (axis, step) in steps.into_iter().enumerate() {
            let last = array.shape[axis] as isize - 2;
            part.offset += part.strides[axis] * if step < 0 { last } else { 1 };
            part.strides[axis] *= step;
        }
        let mut case = Case::new(shape(&lengths), 1);
        case.kernel.accesses[0] = part;
        case.update(&vec![-1i64; array.len()]);
        let numbers = case.input::<i64>(Access::from(&Layout::row_major(shape(&lengths))), &[]);
        let value = case.push(Instr::Position(numbers), DType::I64);
        case.check(&[value]);
    }
}
