//! The solver skeleton. Small matrices go side by side in the [`lanes`] of a vector, and [`large`] ones one at a time.

mod lanes;
mod large;
mod operands;

use super::{routine::Routine, threads::Threads};
use crate::kernel::{Kernel, Linalg, Skeleton, Solver};

/// Jacobi's method does several times the work of a reduction to tridiagonal form, which lanes repay up to here.
const MAX_JACOBI: usize = 16;

pub(super) fn build(kernel: &Kernel, threads: &'static Threads) -> (Box<dyn Routine>, usize) {
    let Skeleton::Linalg(linalg) = kernel.skeleton else {
        unreachable!("the registry sends only solvers here")
    };
    let problem =
        Problem { linalg, count: kernel.shape[0], rows: kernel.shape[1], columns: kernel.shape[2] };
    let (short, long) = (problem.short(), problem.long().max(linalg.sides));
    let suits_lanes = match linalg.solver {
        Solver::Solve | Solver::Tridiagonal => true,
        Solver::Eig { .. } => false,
        Solver::Eigh { .. } | Solver::Svd { .. } if short > MAX_JACOBI => false,
        _ => short <= Solver::SMALL && long <= 2 * Solver::SMALL,
    };
    let dtype = kernel.expr.result_dtype();
    if suits_lanes {
        (lanes::build(problem, dtype, threads), 0)
    } else {
        large::build(problem, dtype, threads)
    }
}

/// A solver, and the shape of its first input.
#[derive(Clone, Copy)]
struct Problem {
    linalg: Linalg,
    count: usize,
    rows: usize,
    columns: usize,
}

impl Problem {
    fn short(self) -> usize {
        self.rows.min(self.columns)
    }

    fn long(self) -> usize {
        self.rows.max(self.columns)
    }

    /// Roughly the multiplications for one matrix.
    fn work(self) -> usize {
        let (short, long) = (self.short(), self.long());
        let (steps, factor) = match self.linalg.solver {
            Solver::Tridiagonal => (1, 16),
            Solver::Triangular { .. } => (self.linalg.sides, 1),
            Solver::Solve => (short / 3 + self.linalg.sides, 1),
            Solver::Lu | Solver::Cholesky => (short.div_ceil(3), 1),
            Solver::Qr { full } => (if full { self.rows } else { short }, 2),
            Solver::Eigh { .. } | Solver::Eig { .. } | Solver::Svd { .. } => (short, 16),
        };
        (short * long).saturating_mul(steps * factor)
    }
}
