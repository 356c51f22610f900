//! LU by recursion on the columns, around faer's products. faer's own gives NaN after a zero pivot.

use faer::{
    Accum, MatMut, Par,
    dyn_stack::{MemStack, StackReq},
    linalg::{matmul::matmul, triangular_solve::solve_unit_lower_triangular_in_place},
    perm::swap_rows_idx,
    reborrow::{Reborrow, ReborrowMut},
};

use super::{field::Field, room::par_within};
use crate::cpu_fallback::loops::vectorized;

/// So few columns are eliminated one by one, in a column-major copy.
const PANEL: usize = 8;

pub(super) fn room<T: Field>(rows: usize) -> StackReq {
    StackReq::new::<T>(rows * PANEL)
}

/// Factorises in place, best in row-major order. Step `i` exchanges row `i` with the one `swaps[i]` below it.
pub(super) fn factorise<T: Field>(
    matrix: MatMut<'_, T>,
    swaps: &mut [usize],
    par: Par,
    stack: &mut MemStack,
) {
    let (mut panel, _) = stack.make_with(matrix.nrows() * PANEL, |_| T::of(0.0));
    recurse(matrix, swaps, par, &mut panel);
}

fn recurse<T: Field>(matrix: MatMut<'_, T>, swaps: &mut [usize], par: Par, panel: &mut [T]) {
    let (rows, columns) = matrix.shape();
    if columns <= PANEL {
        return vectorized(
            #[inline(always)]
            || eliminate(matrix, swaps, panel),
        );
    }
    let first = if columns > rows { rows } else { (columns / 2).next_multiple_of(PANEL) };
    let ((mut left, mut right), (earlier, later)) =
        (matrix.split_at_col_mut(first), swaps.split_at_mut(first));
    recurse(left.rb_mut(), earlier, par, panel);
    exchange(right.rb_mut(), earlier);

    let ((corner, below), (mut beside, mut rest)) =
        (left.split_at_row_mut(first), right.split_at_row_mut(first));
    let work = first * (columns - first);
    solve_unit_lower_triangular_in_place(
        corner.rb(),
        beside.rb_mut(),
        par_within(par, work * first / 2),
    );
    if rows > first {
        let update = par_within(par, work * (rows - first));
        matmul(rest.rb_mut(), Accum::Add, below.rb(), beside.rb(), T::of(-1.0), update);
        recurse(rest, later, par, panel);
        exchange(below, later);
    }
}

fn exchange<T: Field>(mut matrix: MatMut<'_, T>, swaps: &[usize]) {
    for (row, &distance) in swaps.iter().enumerate().filter(|&(_, &distance)| distance > 0) {
        swap_rows_idx(matrix.rb_mut(), row, row + distance);
    }
}

#[inline(always)]
fn eliminate<T: Field>(mut matrix: MatMut<'_, T>, swaps: &mut [usize], panel: &mut [T]) {
    let (rows, columns) = matrix.shape();
    let panel = &mut panel[..rows * columns];
    for row in 0..rows {
        for column in 0..columns {
            panel[column * rows + row] = matrix[(row, column)];
        }
    }
    for (step, swap) in swaps.iter_mut().enumerate() {
        *swap = pivot(&panel[step * rows..][step..rows]);
        panel.chunks_exact_mut(rows).for_each(|column| column.swap(step, step + *swap));
        let (done, later) = panel.split_at_mut((step + 1) * rows);
        let (pivot, factors) =
            done[step * rows + step..].split_first_mut().expect("it has a pivot");
        if !pivot.is_zero() {
            T::divide_all(factors, *pivot);
        }
        for column in later.chunks_exact_mut(rows) {
            let top = column[step];
            for (entry, &factor) in column[step + 1..].iter_mut().zip(&*factors) {
                *entry -= factor * top;
            }
        }
    }
    for row in 0..rows {
        for column in 0..columns {
            matrix[(row, column)] = panel[column * rows + row];
        }
    }
}

#[inline(always)]
fn pivot<T: Field>(column: &[T]) -> usize {
    // The bits of a magnitude are in its order, and integers make a vector loop.
    let merit = |entry: &T| {
        (entry.widen().l1_norm().abs().to_bits() as i64).min(f64::INFINITY.to_bits() as i64)
    };
    let best = column.iter().map(merit).fold(0, i64::max);
    column.iter().position(|entry| merit(entry) == best).unwrap_or(0)
}
