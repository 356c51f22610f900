/* Generating, reshaping and combining arrays. */
#ifndef AF_DATA_H
#define AF_DATA_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An array of one repeated value. It takes no memory until something needs its elements stored. */
AFAPI af_err af_constant(af_array *out, double value, unsigned ndims, const dim_t *dims,
                         af_dtype type);
AFAPI af_err af_constant_complex(af_array *out, double real, double imag, unsigned ndims,
                                 const dim_t *dims, af_dtype type);

/** The same for s64 and u64, whose values a double cannot all hold. */
AFAPI af_err af_constant_long(af_array *out, long long value, unsigned ndims, const dim_t *dims);
AFAPI af_err af_constant_ulong(af_array *out, unsigned long long value, unsigned ndims,
                               const dim_t *dims);

/** Ones on the diagonal of each matrix, and zeros elsewhere. */
AFAPI af_err af_identity(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type);

/** Each element is its own position along `seq_dim`. */
AFAPI af_err af_range(af_array *out, unsigned ndims, const dim_t *dims, int seq_dim, af_dtype type);

/** Counts from 0 through an array of shape `dims`, and repeats that array `tile_dims` times. */
AFAPI af_err af_iota(af_array *out, unsigned ndims, const dim_t *dims, unsigned tile_ndims,
                     const dim_t *tile_dims, af_dtype type);

/** Puts a vector on a diagonal, or reads one off. A positive `diagonal` lies above the main one. */
AFAPI af_err af_diag_create(af_array *out, af_array in, int diagonal);
AFAPI af_err af_diag_extract(af_array *out, af_array in, int diagonal);

/** Keeps one triangle and zeroes the other. `unit_diagonal` puts ones on the diagonal. */
AFAPI af_err af_lower(af_array *out, af_array in, bool unit_diagonal);
AFAPI af_err af_upper(af_array *out, af_array in, bool unit_diagonal);

/** Concatenates along `dim`. */
AFAPI af_err af_join(af_array *out, int dim, af_array first, af_array second);
AFAPI af_err af_join_many(af_array *out, int dim, unsigned count, const af_array *inputs);

/** Repeats `in` the given number of times along each axis. */
AFAPI af_err af_tile(af_array *out, af_array in, unsigned x, unsigned y, unsigned z, unsigned w);

/** Permutes the axes: those of the result are axes x, y, z and w of `in`. */
AFAPI af_err af_reorder(af_array *out, af_array in, unsigned x, unsigned y, unsigned z, unsigned w);

/** Rotates the elements by the given distance along each axis. */
AFAPI af_err af_shift(af_array *out, af_array in, int x, int y, int z, int w);

/** The same elements in the same order, with another shape or as one column. */
AFAPI af_err af_moddims(af_array *out, af_array in, unsigned ndims, const dim_t *dims);
AFAPI af_err af_flat(af_array *out, af_array in);

/** Reverses axis `dim`. */
AFAPI af_err af_flip(af_array *out, af_array in, unsigned dim);

/** Extends each axis at its start and at its end, filling as `border` says. */
AFAPI af_err af_pad(af_array *out, af_array in, unsigned before_ndims, const dim_t *before,
                    unsigned after_ndims, const dim_t *after, af_border_type border);

/** Takes `a` where the b8 `condition` holds, and `b` elsewhere. */
AFAPI af_err af_select(af_array *out, af_array condition, af_array a, af_array b);
AFAPI af_err af_select_scalar_r(af_array *out, af_array condition, af_array a, double b);
AFAPI af_err af_select_scalar_r_long(af_array *out, af_array condition, af_array a, long long b);
AFAPI af_err af_select_scalar_r_ulong(af_array *out, af_array condition, af_array a,
                                      unsigned long long b);
AFAPI af_err af_select_scalar_l(af_array *out, af_array condition, double a, af_array b);
AFAPI af_err af_select_scalar_l_long(af_array *out, af_array condition, long long a, af_array b);
AFAPI af_err af_select_scalar_l_ulong(af_array *out, af_array condition, unsigned long long a,
                                      af_array b);

/** Keeps `a` where `condition` holds, and overwrites it with `b` elsewhere. */
AFAPI af_err af_replace(af_array a, af_array condition, af_array b);
AFAPI af_err af_replace_scalar(af_array a, af_array condition, double b);
AFAPI af_err af_replace_scalar_long(af_array a, af_array condition, long long b);
AFAPI af_err af_replace_scalar_ulong(af_array a, af_array condition, unsigned long long b);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
