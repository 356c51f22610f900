//! The one place where a solver is given to a device.

use super::{
    blocked,
    launch::{each, launch},
    parts::lengths,
};
use crate::{
    array::Array,
    error::Result,
    graph::Subject,
    kernel::{Linalg, Solver},
};

/// The longest side of a matrix whose SVD a GPU takes. One block of threads does all the sweeps.
const LONGEST_SVD: usize = 1024;
/// The same for square factors.
const LONGEST_FULL_SVD: usize = 2 * Solver::SMALL;

/// The most rows in a GPU's LU, QR or tridiagonal system. One block does all of a matrix, so more could outlast the
/// time that a driver with a display allows a kernel. Row numbers must also be exact in `F32`.
const MOST_ROWS: usize = 1 << 20;

/// The outputs of `solver` after its status, with no history. The inputs are stacks of one dtype and count.
///
/// A failure is reported about the `subject`. A derivative's own solves have none, and pass on what they get.
pub(super) fn run<const N: usize>(
    solver: Solver,
    inputs: &[&Array],
    subject: Option<Subject>,
) -> Result<[Array; N]> {
    let (whole, [_, rows, columns]) = (blocked::kernel_for(solver, inputs), lengths(inputs[0]));
    let outputs = if !inputs[0].device().is_cuda() || inputs.iter().any(|it| it.is_empty()) {
        launch(whole, inputs, subject)
    } else if is_left_to_host(solver, [rows, columns]) {
        let packed = Vec::from_iter(inputs.iter().copied().map(packed));
        launch(Linalg { on_host: true, ..whole }, &Vec::from_iter(&packed), subject)
    } else {
        blocked::run(solver, inputs, subject)
    };
    outputs.map(each)
}

/// The host copies all the memory that a view spans, so one with wide gaps is packed first.
fn packed(input: &Array) -> Array {
    let (low, high) = input.layout().range();
    if low.abs_diff(high) < 2 * input.len() {
        return input.clone();
    }
    input.detach().copied_to(input.dense_layout())
}

/// Whether a GPU has no good way to do it.
fn is_left_to_host(solver: Solver, [rows, columns]: [usize; 2]) -> bool {
    let (short, long) = (rows.min(columns), rows.max(columns));
    match solver {
        Solver::Eig { .. } => true,
        Solver::Eigh { .. } => short > Solver::SMALL,
        Solver::Svd { full, .. } => {
            short > Solver::SMALL || long > if full { LONGEST_FULL_SVD } else { LONGEST_SVD }
        }
        Solver::Lu | Solver::Qr { .. } => rows > MOST_ROWS,
        Solver::Tridiagonal => long > MOST_ROWS,
        Solver::Solve | Solver::Triangular { .. } | Solver::Cholesky => false,
    }
}
