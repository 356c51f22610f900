//! Solvers that work on several small matrices at once, one in each lane of a vector.
//!
//! The arithmetic is that of a single matrix. Where lanes would take different branches, as in choosing a pivot, they
//! take both under a mask. Threads share out the groups of matrices.

mod elimination;
mod group;
mod householder;
mod jacobi;
mod lines;
mod number;

use std::{marker::PhantomData, ops::Range};

use self::{
    elimination::{cholesky, eliminate, substitute, tridiagonal},
    group::Group,
    householder::{accumulate, squares, triangularise, unit_of},
    jacobi::{Goal, Outcome, Rotation, Tournament, rotate, sort},
    lines::Lines,
    number::Number,
};
use super::{Problem, operands::Operands};
use crate::{
    cpu_fallback::{
        routine::{Invocation, Routine},
        simd::{ForVector, Points, Vector},
        threads::{Cost, Threads},
    },
    dtype::DType,
    error::Result,
    kernel::{Address, Failure, Solver},
};

/// The work of one multiplication, or of moving one entry of one lane.
const STEP_COST: Cost = 24;
/// The work of a group whose matrices are as small as can be.
const GROUP_COST: Cost = 2048;

pub(super) fn build(problem: Problem, dtype: DType, threads: &'static Threads) -> Box<dyn Routine> {
    let request = Request { problem, is_complex: dtype.is_complex(), threads };
    // One long system would take several times its memory, for nothing.
    let is_alone = problem.linalg.solver == Solver::Tridiagonal && problem.count == 1;
    if is_alone { request.portable::<1>(dtype) } else { request.best(dtype) }
}

struct Request {
    problem: Problem,
    is_complex: bool,
    threads: &'static Threads,
}

impl ForVector for Request {
    type Output = Box<dyn Routine>;

    fn make<V: Vector>(self) -> Self::Output {
        let Self { problem, is_complex, threads } = self;
        let tournament = Tournament::new(problem.short());
        match is_complex {
            true => {
                Box::new(Batched::<Points<V>> { problem, tournament, threads, number: PhantomData })
            }
            false => Box::new(Batched::<V> { problem, tournament, threads, number: PhantomData }),
        }
    }
}

struct Batched<X> {
    problem: Problem,
    tournament: Tournament,
    threads: &'static Threads,
    number: PhantomData<fn() -> X>,
}

impl<X: Number> Batched<X> {
    fn groups(&self) -> usize {
        self.problem.count.div_ceil(X::Part::LANES)
    }
}

impl<X: Number> Routine for Batched<X> {
    fn heap_bytes(&self) -> usize {
        match self.problem.linalg.solver {
            Solver::Tridiagonal => {
                4 * self.problem.columns * size_of::<X>() * self.groups().min(self.threads.count())
            }
            _ => 0,
        }
    }

    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        let (problem, lanes) = (self.problem, X::Part::LANES);
        let operands = Operands::new(problem, invocation);
        let cost =
            GROUP_COST + STEP_COST * (problem.work() + 2 * lanes * problem.rows * problem.columns);
        self.threads.share(self.groups(), cost, |groups| {
            let mut worker = Worker::<X>::new(&operands, &self.tournament);
            X::Part::enter(
                #[inline(always)]
                || {
                    for first in groups {
                        worker.members = first * lanes..problem.count.min((first + 1) * lanes);
                        worker.solve(problem.linalg.solver);
                    }
                },
            );
        });
        Ok(())
    }
}

#[inline(always)]
fn status_of<V: Vector>(failure: Failure) -> V {
    V::of(f64::from(failure as u8))
}

/// One thread's working memory, and the group that it is solving, which no other thread is given.
struct Worker<'a, X: Number> {
    operands: &'a Operands,
    members: Range<usize>,
    tournament: &'a Tournament,
    matrix: Lines<X>,
    taus: Lines<X>,
    q: Lines<X>,
    keys: Lines<X::Part>,
    rotations: Vec<Rotation<X>>,
}

impl<'a, X: Number> Worker<'a, X> {
    fn new(operands: &'a Operands, tournament: &'a Tournament) -> Self {
        let (matrix, taus, q, keys) = (Lines::new(), Lines::new(), Lines::new(), Lines::new());
        Self { operands, members: 0..0, tournament, matrix, taus, q, keys, rotations: Vec::new() }
    }

    #[inline(always)]
    fn input(&self, position: usize) -> Group<X::Element> {
        // SAFETY: every input has the kernel's dtype, and is only read.
        unsafe { Group::new(self.operands.inputs[position], &self.members) }
    }

    /// # Safety
    /// That output holds `T`s.
    #[inline(always)]
    unsafe fn output_of<T: Copy>(&self, position: usize) -> Group<T> {
        // SAFETY: the members are this thread's alone, and the caller vouches for the type.
        unsafe { Group::new(self.operands.outputs[position], &self.members) }
    }

    #[inline(always)]
    fn solve(&mut self, solver: Solver) {
        // SAFETY: each method is given the outputs that `Linalg::outputs` lists for its solver, with their types.
        let (status, statuses) = unsafe {
            let status = match solver {
                Solver::Solve | Solver::Triangular { .. } => self.system(solver, self.output_of(0)),
                Solver::Tridiagonal => {
                    let inputs = [self.input(0), self.input(1), self.input(2), self.input(3)];
                    let solution = self.output_of(0);
                    tridiagonal(&inputs, &mut self.matrix, &solution)
                }
                Solver::Lu => self.lu(self.output_of(0), self.output_of(1), self.output_of(2)),
                Solver::Cholesky => self.cholesky(self.output_of(0)),
                Solver::Qr { .. } => self.qr(self.output_of(0), self.output_of(1)),
                Solver::Eigh { vectors } => {
                    self.eigh(self.output_of(0), vectors.then(|| self.output_of(1)))
                }
                Solver::Svd { vectors, .. } => self.svd(
                    self.output_of(0),
                    vectors.then(|| [self.output_of(1), self.output_of(2)]),
                ),
                Solver::Eig { .. } => unreachable!("it has no lanes"),
            };
            (status, Group::<u8>::new(self.operands.status, &self.members))
        };
        statuses.set_integer(0, status);
    }

    /// Puts the rows of `source` in the working matrix, with room for `more` entries after each.
    #[inline(always)]
    fn load(&mut self, source: Group<X::Element>, more: usize) -> [usize; 2] {
        let [count, len] = source.shape();
        self.matrix.reshape(count, len + more);
        source.load(&mut self.matrix, 0);
        [count, len]
    }

    #[inline(always)]
    fn system(&mut self, solver: Solver, solutions: Group<X::Element>) -> X::Part {
        let [order, sides] = solutions.shape();
        self.load(self.input(0), sides);
        self.input(1).load(&mut self.matrix, order);
        let (is_upper, is_unit) = match solver {
            Solver::Triangular { upper, unit } => (upper, unit),
            _ => {
                eliminate(&mut self.matrix, order - 1, order + sides);
                (true, false)
            }
        };
        let status = substitute(&mut self.matrix, is_upper, is_unit);
        solutions.fill(
            #[inline(always)]
            |row, side| self.matrix[(row, order + side)],
        );
        status
    }

    #[inline(always)]
    fn lu(&mut self, factors: Group<X::Element>, origins: Group<i64>, sign: Reals<X>) -> X::Part {
        // Each row carries its number through the exchanges.
        let [rows, columns] = self.load(self.input(0), 1);
        for row in 0..rows {
            self.matrix[(row, columns)] = X::of(row as f64);
        }
        sign.set(0, 0, eliminate(&mut self.matrix, rows.min(columns), columns));
        factors.fill(
            #[inline(always)]
            |row, column| self.matrix[(row, column)],
        );
        for row in 0..rows {
            origins.set_integer(row, self.matrix[(row, columns)].re());
        }
        Number::of(0.0)
    }

    #[inline(always)]
    fn cholesky(&mut self, factor: Group<X::Element>) -> X::Part {
        self.load(self.input(0), 0);
        let status = cholesky(&mut self.matrix);
        factor.fill(
            #[inline(always)]
            |row, column| self.triangle(row, column),
        );
        status
    }

    #[inline(always)]
    fn triangle(&self, line: usize, position: usize) -> X {
        if position <= line { self.matrix[(line, position)] } else { X::of(0.0) }
    }

    #[inline(always)]
    fn qr(&mut self, q: Group<X::Element>, r: Group<X::Element>) -> X::Part {
        let [_, height] = self.load(self.input(0).transposed(), 0);
        triangularise(&mut self.matrix, height, &mut self.taus);
        accumulate((&self.matrix, &self.taus), q.shape(), &mut self.q);
        q.fill(
            #[inline(always)]
            |row, column| self.q[(column, row)],
        );
        r.fill(
            #[inline(always)]
            |row, column| self.triangle(column, row),
        );
        Number::of(0.0)
    }

    #[inline(always)]
    fn eigh(&mut self, values: Reals<X>, vectors: Option<Group<X::Element>>) -> X::Part {
        let (source, order) = (self.input(0), values.shape()[1]);
        self.matrix.reshape(order, 2 * order);
        for row in 0..order {
            for column in 0..row {
                let entry: X = source.get(row, column);
                (self.matrix[(column, row)], self.matrix[(row, column)]) =
                    (entry, entry.conjugate());
            }
            self.matrix[(row, row)] = X::from_real(source.get::<X>(row, row).re());
        }
        let Outcome { unit, taint, status } =
            rotate(&mut self.matrix, order, Goal::Entry, self.tournament, &mut self.rotations);
        self.keys.reshape(order, 1);
        for column in 0..order {
            self.keys[(column, 0)] = self.matrix[(column, column)].re();
        }
        sort(&mut self.matrix, &mut self.keys);
        values.fill(
            #[inline(always)]
            |_, column| self.keys[(column, 0)] * unit,
        );
        if let Some(vectors) = vectors {
            vectors.fill(
                #[inline(always)]
                |row, column| self.matrix[(column, order + row)].scaled(taint),
            );
        }
        status
    }

    /// The rotated columns are orthogonal, and their lengths are the singular values. `U` is their `Q`, which
    /// is orthonormal even where they are zero or mere rounding.
    #[inline(always)]
    fn svd(&mut self, values: Reals<X>, vectors: Option<[Group<X::Element>; 2]>) -> X::Part {
        let zero = X::Part::of(0.0);
        let [count, height] = self.load(self.input(0).transposed(), values.shape()[1]);
        let Outcome { unit, taint, status } = rotate(
            &mut self.matrix,
            height,
            Goal::InnerProduct,
            self.tournament,
            &mut self.rotations,
        );
        self.keys.reshape(count, 1);
        for column in 0..count {
            let entries = &self.matrix.line(column)[..height];
            let own_unit = unit_of(entries);
            self.keys[(column, 0)] =
                zero - squares(entries, X::Part::of(1.0) / own_unit).sqrt() * own_unit;
        }
        sort(&mut self.matrix, &mut self.keys);
        values.fill(
            #[inline(always)]
            |_, column| self.keys[(column, 0)].abs() * unit,
        );
        let Some([u, vh]) = vectors else { return status };

        triangularise(&mut self.matrix, height, &mut self.taus);
        accumulate((&self.matrix, &self.taus), u.shape(), &mut self.q);
        u.fill(
            #[inline(always)]
            |row, column| self.q[(column, row)].scaled(taint),
        );
        vh.fill(
            #[inline(always)]
            |row, column| {
                let sign = (zero - taint).or_else(self.matrix[(row, row)].re().less(zero), taint);
                self.matrix[(row, height + column)].conjugate().scaled(sign)
            },
        );
        status
    }
}

/// An output with the real dtype of `X`.
type Reals<X> = Group<<<X as Number>::Part as Vector>::Real>;
