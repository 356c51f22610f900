//! Solvers for a GPU, whose kernels take only *panels*: matrices of at most [`Solver::SMALL`] columns.
//!
//! A wider matrix is cut into two runs of columns. The first is factorised, matrix products bring the second up to
//! date, and then that is factorised too. So nearly all the arithmetic is in large products.

mod cholesky;
mod lu;
mod qr;
mod triangular;

use super::{
    launch::{each, launch},
    parts::{block, lengths},
};
use crate::{
    array::Array,
    error::Result,
    graph::Subject,
    kernel::{Linalg, Solver},
};

const PANEL: usize = Solver::SMALL;

/// As [`call::run`](super::call::run), for stacks on a GPU that are not empty.
pub(super) fn run(
    solver: Solver,
    inputs: &[&Array],
    subject: Option<Subject>,
) -> Result<Vec<Array>> {
    let (a, [_, rows, columns]) = (|| inputs[0].detach(), lengths(inputs[0]));
    let exceeds_panel = columns > PANEL;
    Ok(match solver {
        Solver::Triangular { upper, unit } if exceeds_panel => {
            vec![triangular::solve(&a(), &inputs[1].detach(), upper, unit, subject)?]
        }
        Solver::Cholesky if exceeds_panel => vec![cholesky::factorise(&a(), subject)?],
        Solver::Lu if exceeds_panel => lu::factorise(&a())?.into(),
        Solver::Qr { full } if exceeds_panel || (full && rows > PANEL) => {
            qr::factorise(&a(), full)?.into()
        }
        _ => launch(kernel_for(solver, inputs), inputs, subject)?,
    })
}

/// The kernel that takes these inputs whole, on their own device.
pub(super) fn kernel_for(solver: Solver, inputs: &[&Array]) -> Linalg {
    let sides = inputs[inputs.len() - 1].shape()[2];
    Linalg { solver, sides, on_host: false, is_panel: false }
}

fn leaf<const N: usize>(
    solver: Solver,
    inputs: &[&Array],
    subject: Option<Subject>,
) -> Result<[Array; N]> {
    launch(kernel_for(solver, inputs), inputs, subject).map(each)
}

/// How many of a matrix's columns are factorised first. That is about half, in whole panels, or the leading square
/// of a wide matrix.
fn first_run(a: &Array) -> usize {
    let [_, rows, columns] = lengths(a);
    if rows < columns { rows } else { columns.div_ceil(PANEL) / 2 * PANEL }
}

/// The first `count` rows, and the others.
fn split_rows(stack: &Array, count: usize) -> [Array; 2] {
    let [_, rows, columns] = lengths(stack);
    [0..count, count..rows].map(|rows| block(stack, rows, 0..columns))
}

fn above(upper: &Array, lower: &Array) -> Result<Array> {
    Array::concat(&[upper, lower], 1)
}

fn beside(left: &Array, right: &Array) -> Result<Array> {
    Array::concat(&[left, right], 2)
}

/// `stack`, with zeros before its rows and after them.
fn between_zeros(stack: &Array, [before, after]: [usize; 2]) -> Result<Array> {
    let [count, _, columns] = lengths(stack);
    let zeros = |rows| block(stack, 0..1, 0..1).zeros_like().broadcast_to([count, rows, columns]);
    Array::concat(&[&zeros(before)?, stack, &zeros(after)?], 1)
}
