//! Gaussian elimination and its kin. Those that can fail return the status.

use super::{
    group::Group,
    lines::{Lines, dot, subtract},
    number::Number,
    status_of,
};
use crate::{cpu_fallback::simd::Vector, kernel::Failure};

/// The size of a possible pivot. NaN wins, so that it is passed on and not taken for a zero pivot.
#[inline(always)]
fn merit<X: Number>(entry: X) -> X::Part {
    let size = entry.size();
    size.or_else(size.equal(size), Number::of(f64::INFINITY))
}

/// Takes `steps` steps of LU with partial pivoting, and returns the sign of the permutation. Whole rows are
/// exchanged, but only their first `width` entries are eliminated.
#[inline(always)]
pub(super) fn eliminate<X: Number>(rows: &mut Lines<X>, steps: usize, width: usize) -> X::Part {
    let (zero, mut sign) = (X::Part::of(0.0), X::Part::of(1.0));
    for step in 0..steps {
        let (mut best, mut chosen) = (merit(rows[(step, step)]), zero);
        for row in step + 1..rows.count() {
            let merit = merit(rows[(row, step)]);
            let wins = best.less(merit);
            (best, chosen) =
                (merit.or_else(wins, best), X::Part::of(row as f64).or_else(wins, chosen));
        }
        for row in step + 1..rows.count() {
            let is_chosen = chosen.equal(Number::of(row as f64));
            if X::Part::any(is_chosen) {
                rows.swap_where(is_chosen, step, row);
            }
        }
        sign = sign.or_else(chosen.equal(zero), zero - sign);

        let pivot = X::of(1.0).or_else(best.equal(zero), rows[(step, step)]);
        for row in step + 1..rows.count() {
            let (upper, lower) = rows.pair(step, row);
            let factor = lower[step].over(pivot);
            lower[step] = factor;
            subtract(&mut lower[step + 1..width], factor, &upper[step + 1..width]);
        }
    }
    sign
}

/// Each row holds that of a triangular matrix, and then that of some right-hand sides, which become the solutions.
#[inline(always)]
pub(super) fn substitute<X: Number>(rows: &mut Lines<X>, is_upper: bool, is_unit: bool) -> X::Part {
    let (order, mut status) = (rows.count(), X::Part::of(0.0));
    let sides = order..rows.line(0).len();
    for step in 0..order {
        let row = if is_upper { order - 1 - step } else { step };
        let (solved, pivot) = (if is_upper { row + 1..order } else { 0..row }, rows[(row, row)]);
        for side in sides.clone() {
            let mut rest = rows[(row, side)];
            for other in solved.clone() {
                rest = rest - rows[(row, other)] * rows[(other, side)];
            }
            rows[(row, side)] = if is_unit { rest } else { rest.over(pivot) };
        }
        if !is_unit {
            status = or_singular(status, pivot);
        }
    }
    status
}

#[inline(always)]
fn or_singular<X: Number>(status: X::Part, pivot: X) -> X::Part {
    status_of::<X::Part>(Failure::Singular).or_else(pivot.size().equal(Number::of(0.0)), status)
}

/// Replaces the lower triangle by its factor.
#[inline(always)]
pub(super) fn cholesky<X: Number>(rows: &mut Lines<X>) -> X::Part {
    let (zero, failed) = (X::Part::of(0.0), status_of::<X::Part>(Failure::Indefinite));
    let mut status = zero;
    for step in 0..rows.count() {
        let known = &rows.line(step)[..step];
        let pivot = rows[(step, step)].re() - dot(known, known).re();
        status = status.or_else(zero.less(pivot), failed);
        status = status.or_else(pivot.less(Number::of(f64::INFINITY)), failed);
        let root = pivot.sqrt();
        rows[(step, step)] = X::from_real(root);
        for row in step + 1..rows.count() {
            let (upper, lower) = rows.pair(step, row);
            lower[step] = (lower[step] - dot(&upper[..step], &lower[..step])).over_real(root);
        }
    }
    status
}

/// Solves a tridiagonal system. Each of the `pivot_rows` has three entries, as an exchange fills in one, and a
/// right-hand side.
#[inline(always)]
pub(super) fn tridiagonal<X: Number>(
    [diagonal, below, above, side]: &[Group<X::Element>; 4],
    pivot_rows: &mut Lines<X>,
    solution: &Group<X::Element>,
) -> X::Part {
    let (len, zero) = (diagonal.shape()[1], X::of(0.0));
    pivot_rows.reshape(len, 4);
    let mut held =
        [diagonal.get(0, 0), if len > 1 { above.get(0, 0) } else { zero }, zero, side.get(0, 0)];
    for row in 1..len {
        let last = if row + 1 < len { above.get(0, row) } else { zero };
        let mut next = [below.get(0, row - 1), diagonal.get(0, row), last, side.get(0, row)];
        let wins = merit(held[0]).less(merit(next[0]));
        for (a, b) in held.iter_mut().zip(&mut next) {
            (*a, *b) = (b.or_else(wins, *a), a.or_else(wins, *b));
        }
        pivot_rows.line_mut(row - 1).copy_from_slice(&held);
        let factor = next[0].over(held[0]).or_else(X::Part::of(0.0).less(merit(held[0])), zero);
        held = [
            next[1] - factor * held[1],
            next[2] - factor * held[2],
            zero,
            next[3] - factor * held[3],
        ];
    }
    pivot_rows.line_mut(len - 1).copy_from_slice(&held);

    let (mut later, mut status) = ([zero; 2], X::Part::of(0.0));
    for row in (0..len).rev() {
        let &[pivot, first, second, side] = pivot_rows.line(row) else {
            unreachable!("it has four")
        };
        later = [(side - second * later[1] - first * later[0]).over(pivot), later[0]];
        solution.set(0, row, later[0]);
        status = or_singular(status, pivot);
    }
    status
}
