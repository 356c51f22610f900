//! QR by Householder reflections `1 - τ v vᴴ`, with LAPACK's signs. Lines are columns.

use super::{
    lines::{Lines, dot, subtract},
    number::{Number, greater, unit_for},
};
use crate::cpu_fallback::simd::Vector;

/// The [unit](unit_for) of some entries.
#[inline(always)]
pub(super) fn unit_of<X: Number>(entries: &[X]) -> X::Part {
    let mut reach = X::Part::of(0.0);
    for entry in entries {
        reach = greater(reach, entry.reach());
    }
    unit_for(reach)
}

/// The sum of the squared magnitudes of `scale` times each entry.
#[inline(always)]
pub(super) fn squares<X: Number>(entries: &[X], scale: X::Part) -> X::Part {
    let mut sum = X::Part::of(0.0);
    for entry in entries {
        sum = sum + entry.scaled(scale).norm_sqr();
    }
    sum
}

/// Leaves `R` in the first `height` entries of the columns, and below it each `v` without its leading 1. Each `τ`
/// goes to the one line of `taus`.
#[inline(always)]
pub(super) fn triangularise<X: Number>(columns: &mut Lines<X>, height: usize, taus: &mut Lines<X>) {
    let (zero, one) = (X::Part::of(0.0), X::Part::of(1.0));
    let steps = height.min(columns.count());
    taus.reshape(1, steps);
    for step in 0..steps {
        let column = &mut columns.line_mut(step)[step..height];
        let unit = unit_of(column);
        let scale = one / unit;
        let (head, below) = (column[0].scaled(scale), squares(&column[1..], scale));
        // A column that is already a real number over zeros is left as it is.
        let is_done = (below + (head - X::from_real(head.re())).norm_sqr()).equal(zero);
        let norm = (head.norm_sqr() + below).sqrt();
        let image = norm.or_else(head.re().less(zero), zero - norm);
        let gap = X::of(1.0).or_else(is_done, head - X::from_real(image));
        let tau = X::of(0.0).or_else(is_done, gap.over_real(zero - image));

        column[0] = column[0].or_else(is_done, X::from_real(image * unit));
        let reciprocal = X::of(1.0).over(gap);
        for entry in &mut column[1..] {
            *entry = entry.scaled(scale) * reciprocal;
        }
        taus[(0, step)] = tau;
        for later in step + 1..columns.count() {
            let (v, target) = columns.pair(step, later);
            reflect(&v[step + 1..height], tau.conjugate(), &mut target[step..height]);
        }
    }
}

/// The first `count` columns of the `Q` that [`triangularise`] has left in `columns` and `taus`.
#[inline(always)]
pub(super) fn accumulate<X: Number>(
    (columns, taus): (&Lines<X>, &Lines<X>),
    [height, count]: [usize; 2],
    q: &mut Lines<X>,
) {
    q.reshape(count, height);
    q.append_identity(0);
    for (step, &tau) in taus.line(0).iter().enumerate().rev() {
        for column in step..count {
            reflect(&columns.line(step)[step + 1..height], tau, &mut q.line_mut(column)[step..]);
        }
    }
}

#[inline(always)]
fn reflect<X: Number>(v: &[X], tau: X, target: &mut [X]) {
    let factor = tau * (target[0] + dot(v, &target[1..]));
    target[0] = target[0] - factor;
    subtract(&mut target[1..], factor, v);
}
