//! Where a solver's inputs and outputs lie in one run.

use smallvec::SmallVec;

use super::Problem;
use crate::{
    cpu_fallback::{address, pointer, routine::Invocation},
    kernel::{Address, Solver},
};

/// One input or output: a matrix for each of the batch.
#[derive(Clone, Copy)]
pub(super) struct Matrices {
    start: Address,
    /// In elements, from one matrix to the next.
    pitch: isize,
    pub shape: [usize; 2],
    pub strides: [isize; 2],
}

impl Matrices {
    /// The first element of one matrix, if `T` is the type of the elements.
    #[inline(always)]
    pub(super) fn start<T>(&self, matrix: usize) -> *mut T {
        pointer(self.start).cast::<T>().wrapping_offset(matrix as isize * self.pitch)
    }

    pub(super) fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        Self { shape: [columns, rows], strides: [across, down], ..self }
    }
}

pub(super) struct Operands {
    pub inputs: SmallVec<[Matrices; 4]>,
    pub status: Matrices,
    /// Those after the status.
    pub outputs: SmallVec<[Matrices; 4]>,
}

impl Operands {
    /// The SVD of a wide matrix is given as that of its transpose.
    pub(super) fn new(problem: Problem, invocation: Invocation<'_>) -> Self {
        let Problem { linalg, rows, columns, .. } = problem;
        let dtype = invocation.kernel.expr.result_dtype();
        let inputs = linalg.inputs([rows, columns]).into_iter().map(|shape| (dtype, shape));
        let outputs = linalg.outputs(dtype, [rows, columns]);
        let (stores, all) = (outputs.len(), outputs.into_iter().chain(inputs));
        let mut all = all.enumerate().map(|(access, (dtype, shape))| {
            let (start, strides) = (
                invocation.start(access, dtype.size()),
                invocation.kernel.accesses[access].strides,
            );
            Matrices {
                start: address(start),
                pitch: strides[0],
                shape,
                strides: [strides[1], strides[2]],
            }
        });
        let status = all.next().expect("the status is the first");
        let mut operands = Self {
            status,
            outputs: all.by_ref().take(stores - 1).collect(),
            inputs: all.collect(),
        };
        if matches!(linalg.solver, Solver::Svd { .. }) && rows < columns {
            operands.outputs[1..].reverse();
            for matrices in operands.outputs[1..].iter_mut().chain(&mut operands.inputs) {
                *matrices = matrices.transposed();
            }
        }
        operands
    }
}
