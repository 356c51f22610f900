/*
 * Making, reading, evaluating and releasing arrays.
 *
 * Arrays have up to four axes and are column-major. Every `af_array` that a call gives out is a new
 * handle, to be passed once to af_release_array.
 */
#ifndef AF_ARRAY_H
#define AF_ARRAY_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Copies `data` from the host into a new array. */
AFAPI af_err af_create_array(af_array *out, const void *data, unsigned ndims, const dim_t *dims,
                             af_dtype type);

/** Makes an array whose elements are unspecified. */
AFAPI af_err af_create_handle(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type);

/** Gives another handle with the same value. A later write to one does not change the other. */
AFAPI af_err af_copy_array(af_array *out, af_array in);
AFAPI af_err af_retain_array(af_array *out, af_array in);

/** Ends a handle. Releasing NULL succeeds. */
AFAPI af_err af_release_array(af_array array);

/** Overwrites the first `bytes` bytes of `array` from host or device memory. */
AFAPI af_err af_write_array(af_array array, const void *data, size_t bytes, af_source source);

/** Copies every element to the host buffer `data`, which must be large enough. */
AFAPI af_err af_get_data_ptr(void *data, af_array array);

/** Copies the first element to the host. */
AFAPI af_err af_get_scalar(void *value, af_array array);

/** How many users the array's buffer has. */
AFAPI af_err af_get_data_ref_count(int *count, af_array array);

/** Computes pending expressions now. */
AFAPI af_err af_eval(af_array array);
AFAPI af_err af_eval_multiple(int count, af_array *arrays);

/** The flag by which a program says that it calls af_eval itself. */
AFAPI af_err af_set_manual_eval_flag(bool manual);
AFAPI af_err af_get_manual_eval_flag(bool *manual);

/** The element count, the type and the length of each axis. */
AFAPI af_err af_get_elements(dim_t *count, af_array array);
AFAPI af_err af_get_type(af_dtype *type, af_array array);
AFAPI af_err af_get_dims(dim_t *d0, dim_t *d1, dim_t *d2, dim_t *d3, af_array array);

/** The number of axes up to the last one longer than 1: 0 if empty, and 1 for a single element. */
AFAPI af_err af_get_numdims(unsigned *ndims, af_array array);

/** Tests of the shape. A single element is a scalar, and not a vector. */
AFAPI af_err af_is_empty(bool *result, af_array array);
AFAPI af_err af_is_scalar(bool *result, af_array array);
AFAPI af_err af_is_row(bool *result, af_array array);
AFAPI af_err af_is_column(bool *result, af_array array);
AFAPI af_err af_is_vector(bool *result, af_array array);

/** Tests of the element type. "Double" and "single" include the complex types. */
AFAPI af_err af_is_complex(bool *result, af_array array);
AFAPI af_err af_is_real(bool *result, af_array array);
AFAPI af_err af_is_double(bool *result, af_array array);
AFAPI af_err af_is_single(bool *result, af_array array);
AFAPI af_err af_is_half(bool *result, af_array array);
AFAPI af_err af_is_realfloating(bool *result, af_array array);
AFAPI af_err af_is_floating(bool *result, af_array array);
AFAPI af_err af_is_integer(bool *result, af_array array);
AFAPI af_err af_is_bool(bool *result, af_array array);

/** Always false: all arrays are dense. */
AFAPI af_err af_is_sparse(bool *result, af_array array);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
