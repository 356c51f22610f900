/* Patches of images, and deconvolution. */
#ifndef AF_PART_A_H
#define AF_PART_A_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Lays each patch of wx by wy elements out as a column, or as a row. The patches are sx and sy
 * apart, in an image with px and py zeros on each side.
 */
AFAPI af_err af_unwrap(af_array *out, af_array in, dim_t wx, dim_t wy, dim_t sx, dim_t sy, dim_t px,
                       dim_t py, bool is_column);

/** Puts such patches back into an image of ox by oy, and adds them where they overlap. */
AFAPI af_err af_wrap(af_array *out, af_array in, dim_t ox, dim_t oy, dim_t wx, dim_t wy, dim_t sx,
                     dim_t sy, dim_t px, dim_t py, bool is_column);

/**
 * As af_wrap, but `*out` must be an array to add the result to, or NULL for a new one. If `*out`
 * came from af_index, the array that it is a part of is updated too.
 */
AFAPI af_err af_wrap_v2(af_array *out, af_array in, dim_t ox, dim_t oy, dim_t wx, dim_t wy,
                        dim_t sx, dim_t sy, dim_t px, dim_t py, bool is_column);

/**
 * Undoes the blur of `psf` by Landweber's iteration, the default, or by Richardson and Lucy's, which
 * does not use `relaxation`. The result is f32. Landweber's is too large by a constant factor: the
 * number of pixels after padding.
 */
AFAPI af_err af_iterative_deconv(af_array *out, af_array in, af_array psf, unsigned iterations,
                                 float relaxation, af_iterative_deconv_algo algorithm);

/**
 * Undoes the blur of `psf` by a Wiener filter, the default, or with Tikhonov's regularisation. The
 * result is f32, and has the same factor as Landweber's.
 */
AFAPI af_err af_inverse_deconv(af_array *out, af_array in, af_array psf, float gamma,
                               af_inverse_deconv_algo algorithm);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
