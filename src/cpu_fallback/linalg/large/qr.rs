//! Blocked QR, from Householder reflections `1 - τ v vᴴ` with LAPACK's signs.
//!
//! faer's own QR drops what is left of a column once that is under `16 m ε` of its length, which in `F32` is all of
//! it for half a million rows. A block of reflections is `1 - V T⁻¹ Vᴴ`, where `T` is upper triangular.

use faer::{
    Accum, ColMut, Conj, MatMut, MatRef, Par,
    dyn_stack::{MemStack, StackReq},
    linalg::{
        householder::{
            apply_block_householder_on_the_left_in_place_scratch as apply_room,
            apply_block_householder_on_the_left_in_place_with_conj as apply,
            apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_transpose,
        },
        matmul::{
            matmul,
            triangular::{self, BlockStructure},
        },
    },
    reborrow::{Reborrow, ReborrowMut},
    unzip, zip,
};

use super::{
    field::Field,
    room::{Part, copy, par_within, room_for, zeros},
};

const BLOCK: usize = 64;

/// A factorised matrix: `R`, with each `V` below it, and the `T`s side by side.
pub(super) struct Reflections<'a, T> {
    packed: MatMut<'a, T>,
    factors: MatMut<'a, T>,
    par: Par,
}

/// What [`Reflections::of`] takes, with room to apply them to `targets` columns.
pub(super) fn room<T: Field>(rows: usize, columns: usize, targets: usize) -> StackReq {
    let kept = [room_for::<T>(rows, columns), room_for::<T>(BLOCK, rows.min(columns))];
    StackReq::all_of(&kept).and(apply_room::<T>(rows, BLOCK, columns.max(targets)))
}

impl<'a, T: Field> Reflections<'a, T> {
    /// Also returns the memory that is left.
    pub(super) fn of(
        matrix: MatRef<'_, T>,
        par: Par,
        stack: &'a mut MemStack,
    ) -> (Self, &'a mut MemStack) {
        let ((rows, columns), steps) = (matrix.shape(), matrix.nrows().min(matrix.ncols()));
        let (mut packed, stack) = zeros(rows, columns, stack);
        let (mut factors, stack) = zeros(BLOCK, steps, stack);
        copy(packed.rb_mut(), matrix, Part::All, par);
        for first in (0..steps).step_by(BLOCK) {
            let width = BLOCK.min(steps - first);
            let (mut panel, rest) =
                packed.rb_mut().get_mut(first.., first..).split_at_col_mut(width);
            let mut factor = factors.rb_mut().submatrix_mut(0, first, width, width);
            factorise(panel.rb_mut(), factor.rb_mut(), par, stack);
            reduce(panel.rb(), factor.rb(), rest, par, stack);
        }
        (Self { packed, factors, par }, stack)
    }

    /// Copies the top of `R`.
    pub(super) fn r(&self, to: MatMut<'_, T>) {
        let top = self.packed.rb().subrows(0, to.nrows());
        copy(to, top, Part::Upper, self.par);
    }

    /// Multiplies `target` by `Q`. If it `is_identity`, the columns that a block cannot change are skipped.
    pub(super) fn apply(&self, mut target: MatMut<'_, T>, is_identity: bool, stack: &mut MemStack) {
        let steps = self.factors.ncols();
        for first in (0..steps).step_by(BLOCK).rev() {
            let width = BLOCK.min(steps - first);
            let basis = self.packed.rb().get(first.., first..first + width);
            let factor = self.factors.rb().submatrix(0, first, width, width);
            let target = target.rb_mut().get_mut(first.., if is_identity { first } else { 0 }..);
            let par = par_within(self.par, width * target.nrows() * target.ncols());
            if is_lone_and_complex(factor) {
                reflect(basis, factor[(0, 0)], target, par);
            } else {
                apply(basis, factor, Conj::No, target, par, stack);
            }
        }
    }
}

/// Multiplies `target` by the adjoint of a block.
fn reduce<T: Field>(
    basis: MatRef<'_, T>,
    factor: MatRef<'_, T>,
    target: MatMut<'_, T>,
    par: Par,
    stack: &mut MemStack,
) {
    if target.ncols() > 0 {
        let par = par_within(par, basis.ncols() * target.nrows() * target.ncols());
        if is_lone_and_complex(factor) {
            reflect(basis, T::conj_impl(&factor[(0, 0)]), target, par);
        } else {
            apply_transpose(basis, factor, Conj::Yes, target, par, stack);
        }
    }
}

/// In a block of one reflection, faer reads only the real part of `T`.
fn is_lone_and_complex<T: Field>(factor: MatRef<'_, T>) -> bool {
    factor.ncols() == 1 && factor[(0, 0)].widen().im != 0.0
}

/// Multiplies `target` by `1 - v vᴴ / divisor`. The first entry of `v` counts as 1.
fn reflect<T: Field>(v: MatRef<'_, T>, divisor: T, target: MatMut<'_, T>, par: Par) {
    let (v, one) = (v.get(1.., ..), T::of(1.0));
    for column in target.col_iter_mut() {
        let (mut head, tail) = column.as_mat_mut().split_at_row_mut(1);
        let first = head[(0, 0)];
        matmul(head.rb_mut(), Accum::Add, v.adjoint(), tail.rb(), one, par);
        head[(0, 0)] /= divisor;
        matmul(tail, Accum::Add, v, head.rb(), T::of(-1.0), par);
        head[(0, 0)] = first - head[(0, 0)];
    }
}

/// Leaves the column's real image in its first entry, and below that `v` without its leading 1. Returns `1 / τ`.
fn make_reflection<T: Field>(column: ColMut<'_, T>) -> T {
    let (mut head, tail) = column.split_at_row_mut(1);
    let (entry, below) = (head[0].widen(), T::from_real_impl(&tail.norm_l2()).widen().re);
    if below.hypot(entry.im) < T::LEAST {
        head[0] = T::of(entry.re);
        return T::of(f64::INFINITY);
    }
    let length = entry.norm().hypot(below);
    let image = if entry.re < 0.0 { length } else { -length };
    let divisor = (1.0 - entry / image).inv();
    let scale = T::narrow(divisor / -image);
    zip!(tail).for_each(|unzip!(entry)| *entry *= scale);
    head[0] = T::of(image);
    T::narrow(divisor)
}

/// Makes one block of reflections from a panel that is not wide, by halves.
fn factorise<T: Field>(
    panel: MatMut<'_, T>,
    mut factor: MatMut<'_, T>,
    par: Par,
    stack: &mut MemStack,
) {
    let (rows, width) = panel.shape();
    if width == 1 {
        factor[(0, 0)] = make_reflection(panel.col_mut(0));
        return;
    }
    let half = width / 2;
    let (mut left, mut right) = panel.split_at_col_mut(half);
    let (mut first, mut joint, _, second) = factor.split_at_mut(half, half);
    factorise(left.rb_mut(), first.rb_mut(), par, stack);
    reduce(left.rb(), first.rb(), right.rb_mut(), par, stack);
    factorise(right.rb_mut().get_mut(half.., ..), second, par, stack);

    // The corner of `T` holds the inner products of the two halves' vectors.
    let (left, right, one) = (left.rb(), right.rb(), T::of(1.0));
    let (full, unit_lower) = (BlockStructure::Rectangular, BlockStructure::UnitTriangularLower);
    let (above, corner) = (left.get(half..width, ..).adjoint(), right.get(half..width, ..));
    triangular::matmul(
        joint.rb_mut(),
        full,
        Accum::Replace,
        above,
        full,
        corner,
        unit_lower,
        one,
        Par::Seq,
    );
    let par = par_within(par, rows * half * half);
    matmul(joint, Accum::Add, left.get(width.., ..).adjoint(), right.get(width.., ..), one, par);
}

/// Writes `Q` and `R`.
pub(super) fn qr<T: Field>(
    matrix: MatRef<'_, T>,
    [q, r]: [MatMut<'_, T>; 2],
    par: Par,
    stack: &mut MemStack,
) {
    let (mut basis, stack) = zeros::<T>(q.nrows(), q.ncols(), stack);
    let (reflections, stack) = Reflections::of(matrix, par, stack);
    reflections.r(r);
    basis.rb_mut().diagonal_mut().fill(T::of(1.0));
    reflections.apply(basis.rb_mut(), true, stack);
    copy(q, basis.rb(), Part::All, par);
}
