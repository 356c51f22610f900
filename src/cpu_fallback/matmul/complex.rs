//! Complex products, summed in an order that their shape alone decides.
//!
//! A lazy conjugate is applied to its source as it is read, and a stored one has strides of its own,
//! yet both must give the same bits. `gemm` picks its loops by strides and conjugation, so it is only
//! given factors that all take one of them.

use std::{array, hint::black_box, ops::Neg, slice};

use num_complex::Complex;

use super::product::{Float, Matrix, Product, multiply_floats};
use crate::cpu_fallback::{copy, loops::vectorized, scratch::Scratch};

/// The depth of the panels that `gemm` is given.
const PANEL_DEPTH: usize = 512;
/// For this many results or fewer, `gemm` has another loop if both factors lie along their depth.
const FEW_RESULTS: usize = 256;
/// The interleaved parts in which a matrix times a vector takes each sum.
const LANES: usize = 8;
/// The sums that are taken side by side when the matrix lies across its depth.
const STRIP: usize = 512;

pub(super) trait Part: Float + Neg<Output = Self> {}

impl<T: Float + Neg<Output = T>> Part for T {}

pub(super) unsafe fn multiply<T: Part>(product: &Product)
where
    Complex<T>: Float,
{
    let &Product { rows, columns, depth, lhs, rhs, out, out_stride } = product;
    let by_vector = |matrix, vector, len, out_stride| MatrixByVector::<T> {
        matrix,
        vector,
        len,
        depth,
        out: out.cast(),
        out_stride,
    };
    // SAFETY: each of these uses only the product's three matrices.
    unsafe {
        match (rows, columns) {
            (_, 1) => by_vector(lhs, rhs, rows, out_stride).run(),
            (1, _) => by_vector(rhs, lhs, columns, 1).run(),
            _ => by_panels::<T>(product),
        }
    }
}

/// `gemm` walks a negative depth stride backwards.
fn is_plain(factor: Matrix) -> bool {
    !factor.conjugate && factor.depth_stride >= 0
}

unsafe fn by_panels<T: Part>(product: &Product)
where
    Complex<T>: Float,
{
    let &Product { rows, columns, depth, lhs, rhs, .. } = product;
    let takes_other_loop = !product.is_tiny()
        && rows * columns <= FEW_RESULTS
        && lhs.depth_stride == 1
        && rhs.depth_stride == 1;
    let mut factors =
        [(lhs, rows, is_plain(lhs)), (rhs, columns, is_plain(rhs) && !takes_other_loop)].map(
            |(factor, len, is_read_in_place)| {
                let bytes = len * depth.min(PANEL_DEPTH) * size_of::<Complex<T>>();
                (factor, len, (!is_read_in_place).then(|| Scratch::new(bytes)))
            },
        );
    for first in (0..depth).step_by(PANEL_DEPTH) {
        let depth = PANEL_DEPTH.min(depth - first);
        let [lhs, rhs] = factors.each_mut().map(|(factor, len, scratch)| {
            let panel = Matrix { start: factor.at::<Complex<T>>(0, first).cast(), ..*factor };
            // Few results need a copy across the depth. Other copies keep their source's order.
            let lies_along_depth =
                rows * columns > FEW_RESULTS && panel.depth_stride.abs() < panel.outer_stride.abs();
            // SAFETY: the panel is inside its factor, and the scratch has room for it.
            scratch.as_mut().map_or(panel, |to| unsafe {
                copied::<T>(panel, [*len, depth], lies_along_depth, to.start())
            })
        });
        // SAFETY: the panels are readable, and the first of them has written `out`.
        unsafe {
            multiply_floats::<Complex<T>>(&Product { depth, lhs, rhs, ..*product }, first > 0)
        };
    }
}

/// A dense copy at `to`, with any conjugate applied.
unsafe fn copied<T: Part>(
    factor: Matrix,
    [len, depth]: [usize; 2],
    lies_along_depth: bool,
    to: *mut u8,
) -> Matrix {
    let strides = if lies_along_depth { [depth as isize, 1] } else { [1, len as isize] };
    let from = (factor.start, &[factor.outer_stride, factor.depth_stride][..]);
    // SAFETY: the caller vouches for both sides, and the copy fills all that is then read.
    unsafe {
        copy::strided(size_of::<Complex<T>>(), &[len, depth], (to, &strides), from);
        if factor.conjugate {
            let items = slice::from_raw_parts_mut(to.cast::<Complex<T>>(), len * depth);
            vectorized(
                #[inline(always)]
                || items.iter_mut().for_each(|z| *z = Complex::new(z.re, -z.im)),
            );
        }
    }
    Matrix { start: to, outer_stride: strides[0], depth_stride: strides[1], conjugate: false }
}

struct MatrixByVector<T> {
    matrix: Matrix,
    vector: Matrix,
    len: usize,
    depth: usize,
    out: *mut Complex<T>,
    out_stride: usize,
}

/// Parts of the matrix, as they lie, summed with the weights' real parts and with their imaginary ones.
type Sums<T, const PARTS: usize> = [[T; PARTS]; 2];

impl<T: Part> MatrixByVector<T> {
    /// Both loops add the same terms in the same order, so the choice is only one of speed.
    unsafe fn run(self) {
        let Self { matrix, vector, len, .. } = self;
        vectorized(
            #[inline(always)]
            // SAFETY: passed on. A stride that is known to be 1 lets its loop be vectorised.
            || unsafe {
                match (matrix.outer_stride, matrix.depth_stride, vector.depth_stride) {
                    (_, 1, 1) => self.along_depth(1, 1),
                    (1, ..) if len >= 2 * LANES => self.across_depth(),
                    (_, step, vector_step) => self.along_depth(step, vector_step),
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn along_depth(&self, step: isize, vector_step: isize) {
        let weights = self.vector.at::<[T; 2]>(0, 0);
        for line in 0..self.len {
            let items = self.matrix.at::<[T; 2]>(line, 0);
            let whole = self.depth / LANES * LANES;
            let mut sums: Sums<T, { 2 * LANES }> = Default::default();
            for first in (0..whole as isize).step_by(LANES) {
                let [by_re, by_im] = &mut sums;
                for (part, (by_re, by_im)) in by_re.iter_mut().zip(by_im).enumerate() {
                    let at = first + part as isize / 2;
                    // SAFETY: `at` is below the depth.
                    let (item, [re, im]) = unsafe {
                        ((*items.offset(at * step))[part % 2], *weights.offset(at * vector_step))
                    };
                    (*by_re, *by_im) = (*by_re + item * re, *by_im + item * im);
                }
            }
            // Indexed at run time where it lies, it could not stay in registers above.
            let mut sums = black_box(sums);
            for (lane, at) in (whole as isize..self.depth as isize).enumerate() {
                // SAFETY: as above.
                let (item, weight) =
                    unsafe { (*items.offset(at * step), *weights.offset(at * vector_step)) };
                add_products(&mut sums, 2 * lane, [&item], [weight]);
            }
            let lanes = 0..LANES.min(self.depth);
            let total = lanes.fold(Complex::default(), |total, lane| self.plus(total, &sums, lane));
            // SAFETY: `out` has a place for each line.
            unsafe { self.out.add(line * self.out_stride).write(total) };
        }
    }

    /// For a matrix whose outer stride is 1.
    #[inline(always)]
    unsafe fn across_depth(&self) {
        const AT_ONCE: usize = 4;
        let mut sums: Sums<T, { 2 * STRIP }> = [[T::default(); _]; 2];
        for first in (0..self.len).step_by(STRIP) {
            let width = STRIP.min(self.len - first);
            // SAFETY: `step` is below the depth.
            let row = |step| unsafe {
                slice::from_raw_parts(self.matrix.at::<[T; 2]>(first, step).cast(), 2 * width)
            };
            // SAFETY: likewise.
            let weight = |step| unsafe { *self.vector.at::<[T; 2]>(0, step) };
            for lane in 0..LANES.min(self.depth) {
                sums.iter_mut().for_each(|sums| sums[..2 * width].fill(T::default()));
                let mut step = lane;
                while step + (AT_ONCE - 1) * LANES < self.depth {
                    let steps: [usize; AT_ONCE] = array::from_fn(|n| step + n * LANES);
                    add_products(&mut sums, 0, steps.map(row), steps.map(weight));
                    step += AT_ONCE * LANES;
                }
                for step in (step..self.depth).step_by(LANES) {
                    add_products(&mut sums, 0, [row(step)], [weight(step)]);
                }
                for at in 0..width {
                    // SAFETY: `out` has a place for each line, and the first lane has written it.
                    unsafe {
                        let out = self.out.add((first + at) * self.out_stride);
                        out.write(self.plus(
                            if lane == 0 { Complex::default() } else { *out },
                            &sums,
                            at,
                        ));
                    }
                }
            }
        }
    }

    /// Conjugation changes only the signs of the real sums. A total starts as +0, and so no sign of
    /// a zero reaches it.
    #[inline(always)]
    fn plus<const PARTS: usize>(
        &self,
        total: Complex<T>,
        [by_re, by_im]: &Sums<T, PARTS>,
        at: usize,
    ) -> Complex<T> {
        let negated_if = |negates: bool, x: T| if negates { -x } else { x };
        let (of_matrix, of_vector, re, im) =
            (self.matrix.conjugate, self.vector.conjugate, 2 * at, 2 * at + 1);
        Complex::new(
            total.re + (by_re[re] + negated_if(of_matrix == of_vector, by_im[im])),
            total.im + (negated_if(of_vector, by_im[re]) + negated_if(of_matrix, by_re[im])),
        )
    }
}

/// Adds each row of parts in turn, times its weight, to the sums from `first` on.
#[inline(always)]
fn add_products<T: Part, const PARTS: usize, const ROWS: usize>(
    sums: &mut Sums<T, PARTS>,
    first: usize,
    rows: [&[T]; ROWS],
    weights: [[T; 2]; ROWS],
) {
    let len = rows[0].len();
    let ([by_re, by_im], rows) =
        (sums.each_mut().map(|sums| &mut sums[first..][..len]), rows.map(|row| &row[..len]));
    for part in 0..len {
        for n in 0..ROWS {
            by_re[part] = by_re[part] + rows[n][part] * weights[n][0];
            by_im[part] = by_im[part] + rows[n][part] * weights[n][1];
        }
    }
}
