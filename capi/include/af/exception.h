/* Error messages. */
#ifndef AF_EXCEPTION_H
#define AF_EXCEPTION_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Takes this thread's message about its last failed call. Pass it to af_free_host afterwards. With
 * none pending, gives NULL and 0; or an empty string, if `length` is NULL.
 */
AFAPI void af_get_last_error(char **message, dim_t *length);

/** A fixed description of an error code. Do not free it. */
AFAPI const char *af_err_to_string(af_err error);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
