/* Matrix products and transposes. */
#ifndef AF_BLAS_H
#define AF_BLAS_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The matrix product, with each side as it is, transposed, or conjugated and transposed. Axes 2 and
 * 3 are batches. `lhs` may be sparse, in CSR; `rhs` is then one matrix, and takes no option.
 */
AFAPI af_err af_matmul(af_array *out, af_array lhs, af_array rhs, af_mat_prop lhs_option,
                       af_mat_prop rhs_option);

/**
 * Sets `*c` to alpha * a * b + beta * `*c`. `*c` must be an array to update, or NULL for a new one.
 * If `*c` came from af_index, the array that it is a part of is updated too.
 * `alpha` and `beta` point to host numbers of the result's type.
 */
AFAPI af_err af_gemm(af_array *c, af_mat_prop a_option, af_mat_prop b_option, const void *alpha,
                     af_array a, af_array b, const void *beta);

/** The inner product of two columns, as an array or on the host. AF_MAT_CONJ conjugates a side. */
AFAPI af_err af_dot(af_array *out, af_array lhs, af_array rhs, af_mat_prop lhs_option,
                    af_mat_prop rhs_option);
AFAPI af_err af_dot_all(double *real, double *imag, af_array lhs, af_array rhs,
                        af_mat_prop lhs_option, af_mat_prop rhs_option);

/** Swaps axes 0 and 1. */
AFAPI af_err af_transpose(af_array *out, af_array in, bool conjugate);
AFAPI af_err af_transpose_inplace(af_array array, bool conjugate);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
