//! Jacobi's method, for Hermitian eigenproblems and the SVD.
//!
//! Each line is a column of the matrix, followed by that column of the product of the rotations so far. A *sweep*
//! rotates each pair of columns once. All lanes take the same steps, and one that needs no rotation gets the identity.

use num_traits::Float;

use super::{
    householder::{squares, unit_of},
    lines::{Lines, dot},
    number::{Mask, Number, greater},
    status_of,
};
use crate::{cpu_fallback::simd::Vector, kernel::Failure};

/// Ten are rare.
const MAX_SWEEPS: usize = 60;

/// What a rotation sets to zero.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// An entry of a Hermitian matrix, which is rotated from both sides.
    Entry,
    /// The inner product of two columns.
    InnerProduct,
}

/// The rounds of a sweep. The pairs of one round share no column, so their rotations are found side by side.
pub(super) struct Tournament(Vec<Vec<[usize; 2]>>);

impl Tournament {
    /// The last column stays in its seat, and the others move round a ring.
    pub(super) fn new(columns: usize) -> Self {
        let ring = columns.next_multiple_of(2) - 1;
        let round = |round: usize| {
            let pair = |seat: usize| {
                let a = (round + seat) % ring;
                let b = if seat == 0 { ring } else { (round + ring - seat) % ring };
                [a.min(b), a.max(b)]
            };
            (0..=ring / 2).map(pair).filter(|&[_, later]| later < columns).collect()
        };
        Self((0..ring).map(round).collect())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rotation<X: Number> {
    pair: [usize; 2],
    cosine: X::Part,
    sine: X,
    /// What becomes of the 2 by 2 block: its diagonal, and the entry above that.
    block: ([X::Part; 2], X),
}

impl<X: Number> Rotation<X> {
    /// The smaller of the rotations that make `[[a, b], [conj(b), d]]` diagonal, in the lanes where it `is_needed`.
    #[inline(always)]
    fn new(pair: [usize; 2], [a, d]: [X::Part; 2], b: X, is_needed: Mask<X>) -> Self {
        let (zero, one) = (X::Part::of(0.0), X::Part::of(1.0));
        let half_gap = (d - a) * Number::of(0.5);
        let radius = (half_gap * half_gap + b.norm_sqr()).sqrt();
        let ratio = one / (half_gap + (zero - radius).or_else(half_gap.less(zero), radius));
        let ratio = ratio.or_else(is_needed, zero);
        let (tangent, shift) = (b.scaled(ratio), b.norm_sqr() * ratio);
        let cosine = one / (one + tangent.norm_sqr()).sqrt();
        let block = ([a - shift, d + shift], X::of(0.0).or_else(is_needed, b));
        Self { pair, cosine, sine: tangent.scaled(cosine), block }
    }

    #[inline(always)]
    fn apply(&self, columns: &mut Lines<X>, goal: Goal) {
        let &Self { pair: [p, q], cosine, sine, block: ([a, d], b) } = self;
        let (first, second) = columns.pair(p, q);
        for (x, y) in first.iter_mut().zip(second) {
            (*x, *y) = (x.scaled(cosine) - sine.conjugate() * *y, sine * *x + y.scaled(cosine));
        }
        if goal == Goal::Entry {
            // The rotation from the left is the mirror image of this one, but for the block where they cross.
            for other in 0..columns.count() {
                columns[(other, p)] = columns[(p, other)].conjugate();
                columns[(other, q)] = columns[(q, other)].conjugate();
            }
            (columns[(p, p)], columns[(q, q)]) = (X::from_real(a), X::from_real(d));
            (columns[(q, p)], columns[(p, q)]) = (b, b.conjugate());
        }
    }
}

/// How a matrix was brought near 1, and how its rotations ended.
pub(super) struct Outcome<V> {
    /// What its values are to be multiplied by.
    pub unit: V,
    /// What its vectors are to be multiplied by: 1, or NaN if an entry was not finite.
    pub taint: V,
    pub status: V,
}

/// Rotates the matrix in the first `height` entries of the `columns` until it meets the goal.
#[inline(always)]
pub(super) fn rotate<X: Number>(
    columns: &mut Lines<X>,
    height: usize,
    goal: Goal,
    tournament: &Tournament,
    rotations: &mut Vec<Rotation<X>>,
) -> Outcome<X::Part> {
    let (zero, one) = (X::Part::of(0.0), X::Part::of(1.0));
    let (unit, taint) = normalise(columns, height);
    columns.append_identity(height);

    // An entry is negligible beside its own two diagonal entries, or else beside the rounding of the largest.
    let epsilon = X::Part::splat(Float::epsilon());
    let slack = if goal == Goal::Entry { 0.5 } else { 2.0 + (height as f64).sqrt() };
    let (relative, absolute) =
        ((epsilon * Number::of(slack)).norm_sqr(), epsilon.norm_sqr().norm_sqr());
    let mut unfinished = zero;
    for _ in 0..MAX_SWEEPS {
        unfinished = zero;
        for round in &tournament.0 {
            rotations.clear();
            for &[p, q] in round {
                let (a, d, b) = match goal {
                    Goal::Entry => (columns[(p, p)], columns[(q, q)], columns[(q, p)]),
                    Goal::InnerProduct => {
                        let (x, y) = (&columns.line(p)[..height], &columns.line(q)[..height]);
                        (dot(x, x), dot(y, y), dot(x, y))
                    }
                };
                let is_needed = (relative * (a.re() * d.re()).abs() + absolute).less(b.norm_sqr());
                if X::Part::any(is_needed) {
                    unfinished =
                        status_of::<X::Part>(Failure::Unconverged).or_else(is_needed, unfinished);
                    rotations.push(Rotation::new([p, q], [a.re(), d.re()], b, is_needed));
                }
            }
            for rotation in rotations.iter() {
                rotation.apply(columns, goal);
            }
        }
        if !X::Part::any(zero.less(unfinished)) {
            break;
        }
    }
    let status = unfinished.or_else(taint.equal(one), status_of(Failure::NotFinite));
    Outcome { unit: unit * taint, taint, status }
}

/// Divides the matrix by its unit, and returns that and its taint. One that is not finite becomes zeros.
#[inline(always)]
fn normalise<X: Number>(columns: &mut Lines<X>, height: usize) -> (X::Part, X::Part) {
    let (zero, one) = (X::Part::of(0.0), X::Part::of(1.0));
    let (mut unit, mut taint) = (zero, one);
    for column in 0..columns.count() {
        let entries = &columns.line(column)[..height];
        (unit, taint) = (greater(unit, unit_of(entries)), taint + squares(entries, zero));
    }
    let (scale, is_finite) = (one / unit, taint.equal(one));
    for column in 0..columns.count() {
        for entry in &mut columns.line_mut(column)[..height] {
            *entry = entry.scaled(scale).or_else(is_finite, X::of(0.0));
        }
    }
    (unit, taint)
}

/// Puts the columns in the order of their rising `keys`, by insertion.
#[inline(always)]
pub(super) fn sort<X: Number>(columns: &mut Lines<X>, keys: &mut Lines<X::Part>) {
    for newest in 1..columns.count() {
        for place in (1..=newest).rev() {
            let is_early = keys[(place, 0)].less(keys[(place - 1, 0)]);
            if !X::Part::any(is_early) {
                break;
            }
            keys.swap_where(is_early, place - 1, place);
            columns.swap_where(is_early, place - 1, place);
        }
    }
}
