/* Choosing between the CPU and CUDA. */
#ifndef AF_BACKEND_H
#define AF_BACKEND_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Sets or reads the back end on which this thread makes new arrays. */
AFAPI af_err af_set_backend(af_backend backend);
AFAPI af_err af_get_active_backend(af_backend *backend);

/** How many back ends work on this machine. */
AFAPI af_err af_get_backend_count(unsigned *count);

/** The back ends that work on this machine, as a union of af_backend bits. */
AFAPI af_err af_get_available_backends(int *backends);

/** Where an array lives. */
AFAPI af_err af_get_backend_id(af_backend *backend, af_array array);
AFAPI af_err af_get_device_id(int *device, af_array array);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
