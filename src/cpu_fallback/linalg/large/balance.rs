//! Balancing: an exact similarity, after which the eigenvalues of a matrix that is not normal are found more accurately.

use faer::{
    MatMut,
    perm::{swap_cols_idx, swap_rows_idx},
    reborrow::ReborrowMut,
};

use super::field::Field;

/// Row `i` of an eigenvector of the balanced matrix, times `scales[i]`, is row `origins[i]` of one of the original.
pub(super) struct Balance {
    pub origins: Vec<usize>,
    pub scales: Vec<f64>,
}

/// The entries are finite, and none is far above 1.
pub(super) fn balance<T: Field>(mut matrix: MatMut<'_, T>) -> Balance {
    let order = matrix.nrows();
    let (mut origins, mut scales) = (Vec::from_iter(0..order), vec![1.0; order]);

    // A row or a column with nothing off the diagonal shows an eigenvalue. It moves to the end or to the front.
    let mut open = 0..order;
    while open.len() > 1 {
        let is_bare = |at: usize, is_row: bool| {
            let entry = |other| if is_row { matrix[(at, other)] } else { matrix[(other, at)] };
            open.clone().all(|other| other == at || entry(other).is_zero())
        };
        let (from, to) = if let Some(row) = open.clone().rfind(|&at| is_bare(at, true)) {
            open.end -= 1;
            (row, open.end)
        } else if let Some(column) = open.clone().find(|&at| is_bare(at, false)) {
            open.start += 1;
            (column, open.start - 1)
        } else {
            break;
        };
        swap_rows_idx(matrix.rb_mut(), from, to);
        swap_cols_idx(matrix.rb_mut(), from, to);
        origins.swap(from, to);
    }

    // Powers of two bring each row and its column to like lengths. Those include the diagonal, or a nearly triangular
    // matrix would be scaled so far that its vectors suffered.
    let limit = T::LEAST.recip().cbrt();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for at in open.clone() {
            let length = |entry: &dyn Fn(usize) -> T| {
                open.clone().map(|other| entry(other).widen().norm_sqr()).sum::<f64>().sqrt()
            };
            let (column, row) =
                (length(&|other| matrix[(other, at)]), length(&|other| matrix[(at, other)]));
            let factor = ((row / column).log2() / 2.0).round().exp2();
            let is_in_range = (1.0 / limit..limit).contains(&(scales[at] * factor));
            if is_in_range && column * factor + row / factor < 0.95 * (column + row) {
                matrix.rb_mut().col_mut(at).iter_mut().for_each(|entry| *entry *= T::of(factor));
                matrix
                    .rb_mut()
                    .row_mut(at)
                    .iter_mut()
                    .for_each(|entry| *entry *= T::of(1.0 / factor));
                scales[at] *= factor;
                has_changed = true;
            }
        }
    }
    Balance { origins, scales }
}
