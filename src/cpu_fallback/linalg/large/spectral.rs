//! Hermitian eigenproblems and the SVD, by faer. It is given only finite matrices whose entries are near 1.
//!
//! faer reduces a matrix to two or three diagonals, and has two ways to finish. QR iteration is sound, but slow if there
//! are many vectors. Divide and conquer is fast, but can be wrong in the fourth digit where singular values cluster, and
//! gives NaN for a block of subnormal numbers. So it serves only for vectors, and what it gives is checked.

use faer::{
    Auto, MatMut, MatRef, Par,
    dyn_stack::{MemStack, StackReq},
    linalg::{
        evd::{self, ComputeEigenvectors, SelfAdjointEvdParams},
        svd::{self, ComputeSvdVectors, SvdParams},
    },
    perm::{swap_cols_idx, swap_rows_idx},
    reborrow::{Reborrow, ReborrowMut},
    unzip, zip,
};
use num_complex::Complex64;

use super::{
    field::Field,
    probe::{is_orthonormal, is_svd},
    qr::{self, Reflections},
    room::{Part, copy, room_for, zeros},
};
use crate::{cpu_fallback::simd::Precision, kernel::Failure};

/// Thresholds for faer, which divides and conquers from that order on.
const DIVIDING: usize = 128;
const NEVER_DIVIDING: usize = usize::MAX;

/// Divides a matrix by a power of two, and returns that.
pub(super) fn normalise<T: Field>(matrix: MatMut<'_, T>) -> Result<f64, Failure> {
    // The bits of a magnitude are in its order, with NaN last.
    let mut reach = 0;
    zip!(matrix.rb()).for_each(|unzip!(entry)| {
        let Complex64 { re, im } = T::widen(*entry);
        reach = reach.max(re.abs().to_bits()).max(im.abs().to_bits());
    });
    let unit = Some(f64::from_bits(reach).binade().max(T::LEAST)).filter(|unit| unit.is_finite());
    let scale = T::of(1.0 / unit.ok_or(Failure::NotFinite)?);
    zip!(matrix).for_each(|unzip!(entry)| *entry *= scale);
    unit.ok_or(Failure::NotFinite)
}

/// Writes a row of values from the first column of `found`, times `unit`.
fn write_values<T: Field>(
    mut values: MatMut<'_, T::Part>,
    found: MatRef<'_, T>,
    unit: f64,
) -> Result<(), Failure> {
    (0..values.ncols())
        .for_each(|at| values[(0, at)] = Field::of(found[(at, 0)].widen().re * unit));
    found.is_all_finite().then_some(()).ok_or(Failure::Unconverged)
}

pub(super) fn wanted(vectors: bool) -> ComputeEigenvectors {
    if vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

/// The matrix, the values and the vectors of an eigenproblem.
pub(super) fn eigen_room<T: Field>(order: usize, vectors: bool) -> StackReq {
    let columns = [order, 2, if vectors { order } else { 0 }];
    StackReq::all_of(&columns.map(|columns| room_for::<T>(order, columns)))
}

fn eigh_params<T: Field>(threshold: usize) -> SelfAdjointEvdParams {
    let mut params = <SelfAdjointEvdParams as Auto<T>>::auto();
    params.recursion_threshold = threshold;
    params
}

pub(super) fn eigh_room<T: Field>(order: usize, vectors: bool, par: Par) -> StackReq {
    let params = eigh_params::<T>(DIVIDING).into();
    let own = evd::self_adjoint_evd_scratch::<T>(order, wanted(vectors), par, params);
    eigen_room::<T>(order, vectors).and(own)
}

/// Reads the lower triangle. The eigenvalues go to the first column of `values`.
pub(super) fn hermitian<T: Field>(
    matrix: MatRef<'_, T>,
    (mut values, mut vectors): (MatMut<'_, T>, Option<MatMut<'_, T>>),
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let mut attempt = |threshold, vectors: Option<MatMut<'_, T>>| {
        let (values, params) =
            (values.rb_mut().col_mut(0).as_diagonal_mut(), eigh_params::<T>(threshold).into());
        evd::self_adjoint_evd(matrix, values, vectors, par, stack, params)
    };
    if let Some(mut vectors) = vectors.rb_mut().filter(|_| matrix.nrows() >= DIVIDING)
        && attempt(DIVIDING, Some(vectors.rb_mut())).is_ok()
        && is_orthonormal(vectors.rb())
    {
        return Ok(());
    }
    attempt(NEVER_DIVIDING, vectors).map_err(|_| Failure::Unconverged)
}

pub(super) fn eigh<T: Field>(
    source: MatRef<'_, T>,
    (values, vectors): (MatMut<'_, T::Part>, Option<MatMut<'_, T>>),
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let order = source.nrows();
    let (mut matrix, stack) = zeros::<T>(order, order, stack);
    let (mut found, stack) = zeros::<T>(order, 1, stack);
    let (mut basis, stack) = zeros::<T>(order, if vectors.is_some() { order } else { 0 }, stack);
    copy(matrix.rb_mut(), source, Part::Lower, par);
    (0..order).for_each(|at| matrix[(at, at)] = T::of(matrix[(at, at)].widen().re));
    let unit = normalise(matrix.rb_mut())?;
    hermitian(
        matrix.rb(),
        (found.rb_mut(), vectors.is_some().then(|| basis.rb_mut())),
        par,
        stack,
    )?;
    vectors.into_iter().for_each(|vectors| copy(vectors, basis.rb(), Part::All, par));
    write_values(values, found.rb(), unit)
}

/// A matrix is first reduced to its square `R` if it is this tall.
fn is_tall(rows: usize, columns: usize) -> bool {
    2 * rows > 3 * columns
}

/// Keeps faer from its own QR.
fn svd_params<T: Field>(threshold: usize) -> SvdParams {
    let mut params = <SvdParams as Auto<T>>::auto();
    params.qr_ratio_threshold = f64::INFINITY;
    params.recursion_threshold = threshold;
    params
}

/// `u_columns` is 0 if there are to be no vectors.
pub(super) fn svd_room<T: Field>(
    [rows, columns]: [usize; 2],
    u_columns: usize,
    par: Par,
) -> StackReq {
    let v_columns = columns.min(u_columns);
    let vectors = if u_columns > 0 { ComputeSvdVectors::Full } else { ComputeSvdVectors::No };
    let params = svd_params::<T>(DIVIDING);
    let own = |rows| svd::svd_scratch::<T>(rows, columns, vectors, vectors, par, params.into());
    let kept = [[rows, columns], [columns, 1], [rows, u_columns], [columns, v_columns]];
    StackReq::all_of(&kept.map(|[rows, columns]| room_for::<T>(rows, columns))).and(
        match is_tall(rows, columns) {
            true => qr::room::<T>(rows, columns, u_columns).and(own(columns)),
            false => own(rows),
        },
    )
}

/// The source is not wide.
pub(super) fn svd<T: Field>(
    source: MatRef<'_, T>,
    (values, vectors): (MatMut<'_, T::Part>, Option<[MatMut<'_, T>; 2]>),
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let ((rows, columns), has_vectors) = (source.shape(), vectors.is_some());
    let u_columns = vectors.as_ref().map_or(0, |[u, _]| u.ncols());
    let (mut matrix, stack) = zeros::<T>(rows, columns, stack);
    let (mut found, stack) = zeros::<T>(columns, 1, stack);
    let (mut left, stack) = zeros::<T>(rows, u_columns, stack);
    let (mut right, stack) = zeros::<T>(columns, columns.min(u_columns), stack);
    copy(matrix.rb_mut(), source, Part::All, par);
    let unit = normalise(matrix.rb_mut())?;

    let mut decompose = |matrix: MatRef<'_, T>, u: Option<MatMut<'_, T>>, stack: &mut MemStack| {
        squarish_svd(matrix, (found.rb_mut(), u.map(|u| [u, right.rb_mut()])), par, stack)
    };
    if is_tall(rows, columns) {
        let (reflections, stack) = Reflections::of(matrix.rb(), par, stack);
        let mut square = matrix.subrows_mut(0, columns);
        reflections.r(square.rb_mut());
        left.rb_mut().diagonal_mut().fill(T::of(1.0));
        decompose(
            square.rb(),
            has_vectors.then(|| left.rb_mut().get_mut(..columns, ..columns)),
            stack,
        )?;
        if has_vectors {
            reflections.apply(left.rb_mut(), false, stack);
        }
    } else {
        decompose(matrix.rb(), has_vectors.then(|| left.rb_mut()), stack)?;
    }
    // faer can leave values that are nearly equal out of order.
    for newest in 1..columns {
        for place in (1..=newest).rev() {
            if found[(place, 0)].widen().re <= found[(place - 1, 0)].widen().re {
                break;
            }
            swap_rows_idx(found.rb_mut(), place - 1, place);
            for basis in [&mut left, &mut right].into_iter().filter(|_| has_vectors) {
                swap_cols_idx(basis.rb_mut(), place - 1, place);
            }
        }
    }
    if let Some([u, mut vh]) = vectors {
        copy(u, left.rb(), Part::All, par);
        vh.copy_from(right.rb().adjoint());
    }
    write_values(values, found.rb(), unit)
}

/// The values go to a column, and the vectors are `U` and `V`.
fn squarish_svd<T: Field>(
    matrix: MatRef<'_, T>,
    (mut values, mut vectors): (MatMut<'_, T>, Option<[MatMut<'_, T>; 2]>),
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let mut attempt = |threshold, s: MatMut<'_, T>, vectors: Option<[MatMut<'_, T>; 2]>| {
        let (u, v) = vectors.map(|[u, v]| (u, v)).unzip();
        let params = svd_params::<T>(threshold).into();
        svd::svd(matrix, s.col_mut(0).as_diagonal_mut(), u, v, par, stack, params)
    };
    if let Some([u, v]) = vectors.as_mut().filter(|_| matrix.ncols() >= DIVIDING)
        && attempt(DIVIDING, values.rb_mut(), Some([u.rb_mut(), v.rb_mut()])).is_ok()
        && is_svd(matrix, [(*u).rb(), values.rb(), (*v).rb()])
        && is_orthonormal((*u).rb())
        && is_orthonormal((*v).rb())
    {
        return Ok(());
    }
    attempt(NEVER_DIVIDING, values, vectors).map_err(|_| Failure::Unconverged)
}
