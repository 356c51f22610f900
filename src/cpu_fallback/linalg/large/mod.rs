//! Solvers of one matrix at a time, on the `faer` crate.
//!
//! Threads share out the matrices of a batch, or else the work on each if they are few and large.

mod balance;
mod eig;
mod field;
mod lu;
mod panels;
mod probe;
mod qr;
mod refine;
mod room;
mod spectral;

use std::{
    marker::PhantomData,
    mem::MaybeUninit,
    slice,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use faer::{
    MatMut, MatRef, Par,
    dyn_stack::{MemStack, StackReq},
    linalg::{cholesky::llt::factor as llt, triangular_solve as triangular},
    reborrow::{Reborrow, ReborrowMut},
};
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use self::{
    field::Field,
    room::{Part, copy, par_for, room_for, zeros},
};
use super::{
    Problem,
    operands::{Matrices, Operands},
};
use crate::{
    cpu_fallback::{
        pointer,
        routine::{Invocation, Routine},
        threads::Threads,
    },
    dtype::DType,
    error::Result,
    kernel::{Address, Failure, Solver},
};

/// So many matrices keep the threads busy without sharing the work on any.
const MANY: usize = 16;

pub(super) fn build(
    problem: Problem,
    dtype: DType,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    match dtype {
        DType::F32 => OneByOne::<f32>::build(problem, threads),
        DType::F64 => OneByOne::<f64>::build(problem, threads),
        DType::C32 => OneByOne::<Complex32>::build(problem, threads),
        _ => OneByOne::<Complex64>::build(problem, threads),
    }
}

struct OneByOne<T> {
    problem: Problem,
    threads: &'static Threads,
    /// How the work on one matrix is shared out.
    par: Par,
    /// How many matrices are in hand at once, each with its own part of the scratch.
    workers: usize,
    worker_bytes: usize,
    entry: PhantomData<T>,
}

impl<T: Field> OneByOne<T> {
    fn build(problem: Problem, threads: &'static Threads) -> (Box<dyn Routine>, usize) {
        let par = if problem.count >= MANY { Par::Seq } else { par_for(problem.work()) };
        let workers = if par == Par::Seq { problem.count.min(threads.count()) } else { 1 };
        let worker_bytes = Self::room(problem, par).unaligned_bytes_required().max(1);
        let routine = Self { problem, threads, par, workers, worker_bytes, entry: PhantomData };
        (Box::new(routine), workers.saturating_mul(worker_bytes))
    }

    fn room(problem: Problem, par: Par) -> StackReq {
        let (Problem { rows, columns, .. }, short, long) =
            (problem, problem.short(), problem.long());
        match problem.linalg.solver {
            Solver::Lu => lu::room::<T>(rows),
            Solver::Cholesky => room_for::<T>(rows, rows).and(llt::cholesky_in_place_scratch::<T>(
                rows,
                par,
                Default::default(),
            )),
            Solver::Qr { full } => {
                let kept = if full { rows } else { short };
                room_for::<T>(rows, kept).and(qr::room::<T>(rows, columns, kept))
            }
            Solver::Eigh { vectors } => spectral::eigh_room::<T>(rows, vectors, par),
            Solver::Eig { vectors } => eig::room::<T>(rows, vectors, par),
            Solver::Svd { vectors: false, .. } => spectral::svd_room::<T>([long, short], 0, par),
            Solver::Svd { full, .. } => {
                spectral::svd_room::<T>([long, short], if full { long } else { short }, par)
            }
            Solver::Solve | Solver::Triangular { .. } | Solver::Tridiagonal => StackReq::EMPTY,
        }
    }

    /// # Safety
    /// The operands are this kernel's, and no other thread is given the same `matrix`.
    unsafe fn solve(
        &self,
        operands: &Operands,
        matrix: usize,
        stack: &mut MemStack,
    ) -> Result<(), Failure> {
        let (par, Operands { inputs, outputs, .. }) = (self.par, operands);
        // SAFETY: each output is seen once at a time, with the type that `Linalg::outputs` gives it.
        unsafe {
            let (source, own) =
                (view(inputs[0], matrix), |at: usize| view_mut::<T>(outputs[at], matrix));
            let real = |at: usize| view_mut::<T::Part>(outputs[at], matrix);
            let complex = |at: usize| view_mut::<T::Complex>(outputs[at], matrix);
            let solver = self.problem.linalg.solver;
            let outcome = match solver {
                Solver::Triangular { upper, unit } => {
                    substitute(source, [upper, unit], view(inputs[1], matrix), own(0), par)
                }
                Solver::Lu => {
                    let origins =
                        slice::from_raw_parts_mut(outputs[1].start(matrix), source.nrows());
                    real(2)[(0, 0)] = Field::of(pivoted(source, own(0), origins, par, stack));
                    Ok(())
                }
                Solver::Cholesky => cholesky(source, own(0), par, stack),
                Solver::Qr { .. } => {
                    qr::qr(source, [own(0), own(1)], par, stack);
                    Ok(())
                }
                Solver::Eigh { vectors } => {
                    spectral::eigh(source, (real(0), vectors.then(|| own(1))), par, stack)
                }
                Solver::Eig { vectors } => {
                    eig::eig(source, (complex(0), vectors.then(|| complex(1))), par, stack)
                }
                Solver::Svd { vectors, .. } => {
                    spectral::svd(source, (real(0), vectors.then(|| [own(1), own(2)])), par, stack)
                }
                Solver::Solve | Solver::Tridiagonal => unreachable!("those always have lanes"),
            };
            for at in (0..outputs.len()).filter(|_| outcome.is_err()) {
                match solver {
                    Solver::Eig { .. } => complex(at).fill(Field::of(f64::NAN)),
                    Solver::Eigh { .. } | Solver::Svd { .. } if at == 0 => {
                        real(at).fill(Field::of(f64::NAN))
                    }
                    _ => own(at).fill(T::of(f64::NAN)),
                }
            }
            outcome
        }
    }
}

impl<T: Field> Routine for OneByOne<T> {
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let (operands, next) = (Operands::new(self.problem, invocation), AtomicUsize::new(0));
        let bytes = self.workers * self.worker_bytes;
        // SAFETY: the scratch has these bytes, and is this run's own.
        let scratch =
            unsafe { slice::from_raw_parts_mut(pointer(scratch).cast::<MaybeUninit<u8>>(), bytes) };
        self.threads.in_rayon(panels::reserve, || {
            scratch.par_chunks_mut(self.worker_bytes).for_each(|room| {
                let claim =
                    || Some(next.fetch_add(1, Relaxed)).filter(|&at| at < self.problem.count);
                for matrix in std::iter::from_fn(claim) {
                    // SAFETY: the matrix is one of the batch, and is claimed once.
                    unsafe {
                        let outcome = self.solve(&operands, matrix, MemStack::new(room));
                        operands
                            .status
                            .start::<u8>(matrix)
                            .write(outcome.err().map_or(0, |it| it as u8));
                    }
                }
            });
        })
    }
}

/// # Safety
/// The operand is an input that holds `T`s and has this matrix.
unsafe fn view<'a, T>(operand: Matrices, matrix: usize) -> MatRef<'a, T> {
    let ([rows, columns], [down, across]) = (operand.shape, operand.strides);
    // SAFETY: the access stays inside its buffer, which nothing writes.
    unsafe { MatRef::from_raw_parts(operand.start(matrix), rows, columns, down, across) }
}

/// # Safety
/// The operand is an output that holds `T`s and has this matrix, which nothing else sees meanwhile.
unsafe fn view_mut<'a, T>(operand: Matrices, matrix: usize) -> MatMut<'a, T> {
    let ([rows, columns], [down, across]) = (operand.shape, operand.strides);
    // faer looks for a stride of 1, which an axis of length 1 may be said to have.
    let [down, across] = [down, across].map(|stride| stride.max(1));
    // SAFETY: an output is dense, so no two entries overlap.
    unsafe { MatMut::from_raw_parts_mut(operand.start(matrix), rows, columns, down, across) }
}

fn substitute<T: Field>(
    matrix: MatRef<'_, T>,
    [is_upper, is_unit]: [bool; 2],
    sides: MatRef<'_, T>,
    mut solutions: MatMut<'_, T>,
    par: Par,
) -> Result<(), Failure> {
    if !is_unit && matrix.diagonal().column_vector().iter().any(T::is_zero) {
        return Err(Failure::Singular);
    }
    copy(solutions.rb_mut(), sides, Part::All, par);
    match (is_upper, is_unit) {
        (false, false) => triangular::solve_lower_triangular_in_place(matrix, solutions, par),
        (false, true) => triangular::solve_unit_lower_triangular_in_place(matrix, solutions, par),
        (true, false) => triangular::solve_upper_triangular_in_place(matrix, solutions, par),
        (true, true) => triangular::solve_unit_upper_triangular_in_place(matrix, solutions, par),
    }
    Ok(())
}

/// Writes the factors and the permutation, and returns the sign of that.
fn pivoted<T: Field>(
    source: MatRef<'_, T>,
    mut factors: MatMut<'_, T>,
    origins: &mut [MaybeUninit<i64>],
    par: Par,
    stack: &mut MemStack,
) -> f64 {
    let mut swaps = vec![0; source.nrows().min(source.ncols())];
    copy(factors.rb_mut(), source, Part::All, par);
    lu::factorise(factors, &mut swaps, par, stack);
    (0..).zip(&mut *origins).for_each(|(row, origin)| _ = origin.write(row));
    swaps.iter().enumerate().for_each(|(row, distance)| origins.swap(row, row + distance));
    swaps.iter().filter(|&&distance| distance > 0).fold(1.0, |sign, _| -sign)
}

fn cholesky<T: Field>(
    source: MatRef<'_, T>,
    factor: MatMut<'_, T>,
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let order = source.nrows();
    let (mut matrix, stack) = zeros::<T>(order, order, stack);
    copy(matrix.rb_mut(), source, Part::Lower, par);
    (0..order).for_each(|at| matrix[(at, at)] = T::of(matrix[(at, at)].widen().re));
    llt::cholesky_in_place(matrix.rb_mut(), Default::default(), par, stack, Default::default())
        .map_err(|_| Failure::Indefinite)?;
    (0..order).for_each(|at| matrix[(at, at)] = T::of(matrix[(at, at)].widen().re));
    copy(factor, matrix.rb(), Part::Lower, par);
    matrix.rb().diagonal().column_vector().is_all_finite().then_some(()).ok_or(Failure::Indefinite)
}
