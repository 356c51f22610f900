/* Norms. */
#ifndef AF_LAPACK_H
#define AF_LAPACK_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * A norm of a vector or matrix. Only AF_NORM_VECTOR_P and AF_NORM_MATRIX_L_PQ read `p`, and only
 * the latter reads `q`.
 */
AFAPI af_err af_norm(double *out, af_array in, af_norm_type type, double p, double q);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
