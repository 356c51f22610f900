//! Triangular solves by blocks.

use super::{PANEL, above, first_run, leaf, split_rows};
use crate::{
    array::{Array, Keep},
    error::Result,
    graph::Subject,
    kernel::Solver,
    linalg::parts::{diagonal, lengths, split_columns},
};

/// The solution of [`Solver::Triangular`].
pub(super) fn solve(
    a: &Array,
    b: &Array,
    upper: bool,
    unit: bool,
    subject: Option<Subject>,
) -> Result<Array> {
    let report = match subject.filter(|_| !unit) {
        Some(subject) => Some(Report { subject, is_singular: diagonal(a)?.equal(0).any(Keep(2))? }),
        None => None,
    };
    substitute(a, b, [upper, unit], report)
}

/// The first block to be solved reports for all, so that the error names the first matrix with a zero pivot anywhere.
struct Report {
    subject: Subject,
    is_singular: Array,
}

fn substitute(
    a: &Array,
    b: &Array,
    kind @ [upper, unit]: [bool; 2],
    report: Option<Report>,
) -> Result<Array> {
    if lengths(a)[1] <= PANEL {
        let a = report.as_ref().map_or_else(|| a.clone(), |it| it.is_singular.select(0, a));
        let subject = report.map(|it| it.subject);
        return leaf(Solver::Triangular { upper, unit }, &[&a, b], subject).map(|[x]| x);
    }
    let cut = first_run(a);
    let (a, b) = (split_rows(a, cut).map(|rows| split_columns(&rows, cut)), split_rows(b, cut));
    let (first, second) = (usize::from(upper), usize::from(!upper));
    let known = substitute(&a[first][first], &b[first], kind, report)?;
    let rest = &b[second] - a[second][first].matmul(&known)?;
    let rest = substitute(&a[second][second], &rest, kind, None)?;
    if upper { above(&rest, &known) } else { above(&known, &rest) }
}
