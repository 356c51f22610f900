//! Eigenvalues and eigenvectors of a general matrix: faer's, between balancing and a check of each vector.

use faer::{
    Accum, MatMut, MatRef, Par,
    dyn_stack::{MemStack, StackReq},
    linalg::{evd, matmul::matmul},
    reborrow::{Reborrow, ReborrowMut},
};
use num_complex::Complex64;

use super::{
    balance::balance,
    field::Field,
    refine::Hessenberg,
    room::{Part, copy, room_for, zeros},
    spectral::{eigen_room, eigh_room, hermitian, normalise, wanted},
};
use crate::{cpu_fallback::simd::Precision, kernel::Failure};

pub(super) fn room<T: Field>(order: usize, vectors: bool, par: Par) -> StackReq {
    let own = evd::evd_scratch::<T>(order, wanted(false), wanted(vectors), par, Default::default());
    let general = eigen_room::<T>(order, vectors).and(own.or(room_for::<T>(order, order)));
    general.or(eigh_room::<T>(order, vectors, par))
}

pub(super) fn eig<T: Field>(
    source: MatRef<'_, T>,
    (mut values, vectors): (MatMut<'_, T::Complex>, Option<MatMut<'_, T::Complex>>),
    par: Par,
    stack: &mut MemStack,
) -> Result<(), Failure> {
    let order = source.nrows();
    let (mut matrix, stack) = zeros::<T>(order, order, stack);
    let (mut found, stack) = zeros::<T>(order, 2, stack);
    let (mut basis, stack) = zeros::<T>(order, if vectors.is_some() { order } else { 0 }, stack);
    copy(matrix.rb_mut(), source, Part::All, par);
    let first_unit = normalise(matrix.rb_mut())?;
    let balance = balance(matrix.rb_mut());
    let unit = normalise(matrix.rb_mut())?;
    // faer does not say when its iteration gives up, but leaves values unwritten.
    found.rb_mut().col_mut(0).fill(T::of(f64::NAN));
    let wanted_basis = vectors.is_some().then(|| basis.rb_mut());
    // The general method gives a repeated value vectors that may be all but parallel.
    let has_ended = if is_hermitian(matrix.rb()) {
        hermitian(matrix.rb(), (found.rb_mut(), wanted_basis), par, stack).is_ok()
    } else {
        T::eig(matrix.rb(), found.rb_mut(), wanted_basis, par, stack).is_ok()
    };
    if !has_ended || !found.rb().is_all_finite() {
        return Err(Failure::Unconverged);
    }
    let value = |at: usize| found[(at, 0)].widen() + Complex64::I * found[(at, 1)].widen();
    (0..order).for_each(|at| values[(0, at)] = Field::narrow(value(at) * unit * first_unit));
    let Some(mut vectors) = vectors else { return Ok(()) };

    let (mut images, _) = zeros::<T>(order, order, stack);
    matmul(images.rb_mut(), Accum::Replace, matrix.rb(), basis.rb(), T::of(1.0), par);
    let size = |vector: &[Complex64]| vector.iter().map(Complex64::l1_norm).sum::<f64>();
    let norm = (0..order).map(|at| size(&unpacked(matrix.rb(), at, false))).fold(0.0, f64::max);
    let tolerance = (8.0 + 2.0 * (order as f64).sqrt()) * T::EPSILON * norm;
    let (mut hessenberg, mut at) = (None, 0);
    while at < order {
        let is_pair = T::IS_REAL && value(at).im != 0.0;
        let [mut vector, mut residual] = [&basis, &images].map(|it| unpacked(it.rb(), at, is_pair));
        residual.iter_mut().zip(&vector).for_each(|(image, entry)| *image -= value(at) * entry);
        let is_sound = size(&vector).is_normal() && size(&residual) <= tolerance * size(&vector);
        if !is_sound {
            // From a little way off, all the vectors of a repeated value grow alike, and so stay independent.
            let nearby = value(at) + 4.0 * T::EPSILON * norm;
            vector = hessenberg
                .get_or_insert_with(|| Hessenberg::of(matrix.rb(), par))
                .vector(nearby, at);
        }

        let scale = size(&vector).binade().recip();
        vector.iter_mut().zip(&balance.scales).for_each(|(entry, own)| *entry *= scale * own);
        let scale = size(&vector).binade().recip();
        for (entry, &row) in vector.iter().zip(&balance.origins) {
            vectors[(row, at)] = Field::narrow(entry * scale);
            if is_pair {
                vectors[(row, at + 1)] = Field::narrow(entry.conj() * scale);
            }
        }
        at += 1 + usize::from(is_pair);
    }
    Ok(())
}

fn is_hermitian<T: Field>(matrix: MatRef<'_, T>) -> bool {
    let is_mirrored = |i, j| matrix[(i, j)].widen() == matrix[(j, i)].widen().conj();
    (0..matrix.nrows()).all(|i| (0..=i).all(|j| is_mirrored(i, j)))
}

/// A column, or the first vector of a conjugate pair from its two columns.
fn unpacked<T: Field>(packed: MatRef<'_, T>, column: usize, is_pair: bool) -> Vec<Complex64> {
    let imaginary = |row| if is_pair { packed[(row, column + 1)].widen() } else { Complex64::ZERO };
    (0..packed.nrows())
        .map(|row| packed[(row, column)].widen() + Complex64::I * imaginary(row))
        .collect()
}
