//! The loops of one fold, for values that are in memory.
//!
//! A reduction's input is taken as `[outer, len, inner]`, and folded along `len`. Each `[len, inner]`
//! is a *group*. Those that [fit a block](fits_block) are folded here, many at once.

mod extremum;
mod lines;
mod loops;
mod rescue;
mod sums;
mod terms;

use std::ops::Range;

pub(super) use extremum::{Leaders, Search};
pub(super) use loops::Loops;
pub(super) use sums::LINES_AT_ONCE;
pub(super) use terms::Terms;

use super::{copy, scratch::Scratch};
use crate::{
    dtype::DType,
    kernel::{BinaryOp, Expr, Instr, MAX_ROW, ReduceOp, UnaryOp, Value},
};

/// The most bytes that are folded in one go, and the most elements.
const SLAB_BYTES: usize = 8192;
const MAX_SLAB: usize = 4096;

/// A group this small is folded side by side with others, to keep the loops long.
const SMALL_GROUP: usize = 256;

/// The elements of `size` bytes in a slab.
pub(super) fn slab_len(size: usize) -> usize {
    MAX_SLAB.min(SLAB_BYTES / size)
}

/// The `[outer, len, inner]` of a fold over `axes`.
pub(super) fn counts(shape: &[usize], axes: &Range<usize>) -> [usize; 3] {
    [0..axes.start, axes.clone(), axes.end..shape.len()].map(|axes| shape[axes].iter().product())
}

/// Whether each group is a contiguous line that fills a vector and fits a block.
pub(super) fn is_by_lines(len: usize, inner: usize) -> bool {
    inner == 1 && (sums::LANES..=MAX_ROW).contains(&len)
}

pub(super) fn fits_block(len: usize, inner: usize) -> bool {
    is_by_lines(len, inner) || len * inner <= SMALL_GROUP
}

/// The last instruction of a fold's operand, if the fold carries it out itself. It changes no bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// A cast from this dtype.
    Widened(DType),
    Product,
    /// A product in which one factor serves a whole row.
    Scaled,
}

/// What a fold reads.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub form: Form,
    pub values: Value,
    pub factors: Option<Value>,
}

impl Operand {
    /// The operand itself, or what one of the commonest casts makes it from.
    pub(super) fn single(expr: &Expr, op: ReduceOp, operand: Value) -> Self {
        if let (Instr::Cast(values), dtype) = expr.instrs[operand.index()]
            && let form = Form::Widened(expr.dtype(values))
            && Loops::new(op, dtype, form).is_some()
        {
            return Self { form, values, factors: None };
        }
        Self { form: Form::Plain, values: operand, factors: None }
    }

    /// The two loads whose product is the operand, if the fold can multiply them itself.
    pub(super) fn factors(expr: &Expr, op: ReduceOp, operand: Value) -> Option<[Value; 2]> {
        let (factors, dtype) = match expr.instrs[operand.index()] {
            (Instr::Binary(BinaryOp::Mul, a, b), dtype) => ([a, b], dtype),
            (Instr::Unary(UnaryOp::Square, a), dtype) => ([a, a], dtype),
            _ => return None,
        };
        let are_loads =
            factors.iter().all(|it| matches!(expr.instrs[it.index()].0, Instr::Load(_)));
        (are_loads && Loops::new(op, dtype, Form::Product).is_some()).then_some(factors)
    }
}

pub(super) struct Fold {
    /// For a search, the loops that find its value.
    pub loops: Loops,
    pub search: Option<Search>,
    /// The size of the elements that are read.
    pub size: usize,
    /// The size of those that are folded.
    folded_size: usize,
    is_mean: bool,
}

impl Fold {
    /// The fold of values of `dtype`, in a form that [`Operand`] has found for them.
    pub(super) fn new(op: ReduceOp, dtype: DType, form: Form) -> Self {
        Self {
            loops: Loops::new(op, dtype, form).expect("the operand has a form with loops"),
            search: op.is_search().then(|| Search::new(op, dtype)),
            size: if let Form::Widened(from) = form { from.size() } else { dtype.size() },
            folded_size: dtype.size(),
            is_mean: op == ReduceOp::Mean,
        }
    }

    pub(super) fn result_size(&self) -> usize {
        if self.search.is_some() { size_of::<i64>() } else { self.folded_size }
    }

    /// Whether lines of this length are long enough to be folded where they lie, and not transposed first.
    pub(super) fn takes_lines_of(&self, len: usize) -> bool {
        len >= self.loops.values.min_line
    }

    /// Makes results of `count` totals, each of `len` values. Returns whether they are final.
    ///
    /// # Safety
    /// The totals are those of `loops`, and `to` has room for the results and lies apart.
    pub(super) unsafe fn finish(
        &self,
        loops: &Loops,
        to: *mut u8,
        totals: *const u8,
        [count, len]: [usize; 2],
    ) -> bool {
        // SAFETY: passed on.
        unsafe {
            let Some(finish) = loops.finish else {
                to.copy_from_nonoverlapping(totals, count * self.folded_size);
                return true;
            };
            finish(to, totals, count, if self.is_mean { len as f64 } else { 1.0 })
        }
    }

    /// Writes the results of `count` packed groups that [fit a block](fits_block).
    ///
    /// # Safety
    /// The terms have these groups, with a line in each row if they are folded [by lines](is_by_lines),
    /// as a product must be. `to` has room for the results, and lies apart.
    pub(super) unsafe fn groups(&self, to: *mut u8, terms: Terms, [count, len, inner]: [usize; 3]) {
        // SAFETY: passed on.
        unsafe {
            if is_by_lines(len, inner) && self.takes_lines_of(len) {
                return match self.search {
                    Some(search) => search.lines(to, terms.values, count, len),
                    None => self.with_rescue(|loops| self.lines(loops, to, terms, count, len)),
                };
            }
            // Transposed, each group is a few columns of one matrix.
            let (width, mut matrix) =
                (count * inner, Scratch::new(count * len * inner * self.size));
            let matrix = matrix.start();
            let from = (terms.values, &[inner as isize, (len * inner) as isize, 1][..]);
            let strides = [width as isize, inner as isize, 1];
            copy::strided(self.size, &[len, count, inner], (matrix, &strides), from);
            let mut work = Scratch::new(len * width * self.loops.total_size);
            let work = work.start();
            if let Some(search) = self.search {
                return search.scan(
                    Leaders { values: work, rows: to.cast(), width },
                    matrix,
                    true,
                    0..len,
                );
            }
            self.with_rescue(|loops| {
                (loops.values.absorb)(work, &[Terms::packed(matrix, 0)], [1, len * width], true);
                loops.halve(work, len, width);
                self.finish(loops, to, work, [width, len])
            });
        }
    }

    /// Makes a second attempt if the first says that its results are not final.
    fn with_rescue(&self, attempt: impl Fn(&Loops) -> bool) {
        if !attempt(&self.loops) {
            attempt(&self.loops.for_rescue());
        }
    }

    /// Folds each line a slab at a time.
    unsafe fn lines(
        &self,
        loops: &Loops,
        to: *mut u8,
        terms: Terms,
        count: usize,
        len: usize,
    ) -> bool {
        let slab = slab_len(self.folded_size);
        // SAFETY: the slabs make up the lines, and the memory has a total for each line and for its next slab.
        unsafe {
            if len <= slab && loops.finish.is_none() {
                (loops.values.lines)(to, terms, count, len);
                return true;
            }
            let mut memory = Scratch::new(2 * count * loops.total_size);
            let (totals, later) = (memory.start(), memory.start().add(count * loops.total_size));
            (loops.values.lines)(totals, terms, count, len.min(slab));
            for first in (slab..len).step_by(slab) {
                let terms = terms.advanced(first * self.size);
                (loops.values.lines)(later, terms, count, slab.min(len - first));
                (loops.totals.absorb)(totals, &[Terms::packed(later, 0)], [1, count], false);
            }
            self.finish(loops, to, totals, [count, len])
        }
    }
}
