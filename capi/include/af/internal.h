/* How an array lies in memory. Strides and offsets count elements. */
#ifndef AF_INTERNAL_H
#define AF_INTERNAL_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Makes an array whose elements lie in `data` at the given offset and strides. */
AFAPI af_err af_create_strided_array(af_array *out, const void *data, dim_t offset, unsigned ndims,
                                     const dim_t *dims, const dim_t *strides, af_dtype type,
                                     af_source source);

/** The distance between neighbours along each axis. */
AFAPI af_err af_get_strides(dim_t *s0, dim_t *s1, dim_t *s2, dim_t *s3, af_array array);

/** The buffer that holds the array, where in it the array starts, and its size. */
AFAPI af_err af_get_raw_ptr(void **ptr, af_array array);
AFAPI af_err af_get_offset(dim_t *offset, af_array array);
AFAPI af_err af_get_allocated_bytes(size_t *bytes, af_array array);

/** Whether the elements follow one another with no gaps. */
AFAPI af_err af_is_linear(bool *result, af_array array);

/** Whether the array has a buffer of its own, as opposed to being a view of another's. */
AFAPI af_err af_is_owner(bool *result, af_array array);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
