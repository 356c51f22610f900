/*
 * Factorisations, solvers and norms, for f32, f64, c32 and c64. A matrix has m rows and n columns,
 * and k is the lesser. A singular matrix is no error: what is divided by its zero pivot is infinite
 * or NaN.
 */
#ifndef AF_LAPACK_H
#define AF_LAPACK_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The m by m `u`, the k falling values `s` and the n by n `vt` whose product is `in`. The form in
 * place needs m >= n. In each column of `u`, the first entry that is not near 0 is positive.
 */
AFAPI af_err af_svd(af_array *u, af_array *s, af_array *vt, af_array in);
AFAPI af_err af_svd_inplace(af_array *u, af_array *s, af_array *vt, af_array in);

/** LU with partial pivoting. Row i of `lower` times `upper` is row `pivot[i]` of `in`. */
AFAPI af_err af_lu(af_array *lower, af_array *upper, af_array *pivot, af_array in);

/**
 * Leaves both factors in `in`, without the ones on the lower one's diagonal. With `is_lapack_piv`,
 * `pivot` has the row that each of the k steps exchanged with its own, counted from 1.
 */
AFAPI af_err af_lu_inplace(af_array *pivot, af_array in, bool is_lapack_piv);

/**
 * The unitary m by m `q` and the upper triangular `r` whose product is `in`. `tau` has the factors
 * of the k Householder reflections that make up `q`.
 */
AFAPI af_err af_qr(af_array *q, af_array *r, af_array *tau, af_array in);

/** Leaves R in `in`, and under it each reflection's vector without its leading 1. */
AFAPI af_err af_qr_inplace(af_array *tau, af_array in);

/**
 * Cholesky's upper or lower factor, from that triangle of `in`. The other triangle is zero in
 * `out`, and is left alone in place. `info` is 0, or the order of the first leading square that is
 * not positive definite; the call succeeds either way.
 */
AFAPI af_err af_cholesky(af_array *out, int *info, af_array in, bool is_upper);
AFAPI af_err af_cholesky_inplace(int *info, af_array in, bool is_upper);

/**
 * The `x` for which `a` times `x` is `b`: by least squares if m > n, and of least norm if m < n.
 * Axes 2 and 3 are batches. With AF_MAT_LOWER or AF_MAT_UPPER only that triangle is read, and with
 * AF_MAT_DIAG_UNIT too its diagonal counts as ones.
 */
AFAPI af_err af_solve(af_array *x, af_array a, af_array b, af_mat_prop options);

/** The same from what af_lu_inplace gives with `is_lapack_piv`. `options` must be AF_MAT_NONE. */
AFAPI af_err af_solve_lu(af_array *x, af_array a, af_array piv, af_array b, af_mat_prop options);

/** The inverse of a square matrix. `options` must be AF_MAT_NONE. */
AFAPI af_err af_inverse(af_array *out, af_array in, af_mat_prop options);

/**
 * The pseudoinverse of each matrix of a batch. Singular values under `tol` * max(m, n) times the
 * greatest count as 0. `options` must be AF_MAT_NONE.
 */
AFAPI af_err af_pinverse(af_array *out, af_array in, double tol, af_mat_prop options);

/**
 * The number of rows of the R of af_qr that have a magnitude above `tol`. If one of them has none on
 * the diagonal, it is at most the number of singular values above `tol`.
 */
AFAPI af_err af_rank(unsigned *rank, af_array in, double tol);

/** The determinant of a square matrix. */
AFAPI af_err af_det(double *real, double *imag, af_array in);

/** Always true. */
AFAPI af_err af_is_lapack_available(bool *out);

/**
 * A norm of a vector or matrix. Only AF_NORM_VECTOR_P and AF_NORM_MATRIX_L_PQ read `p`, and only
 * the latter reads `q`. AF_NORM_MATRIX_2 is the greatest singular value.
 */
AFAPI af_err af_norm(double *out, af_array in, af_norm_type type, double p, double q);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
