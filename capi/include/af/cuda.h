/* Sharing devices and streams with a program's own CUDA code. */
#ifndef AF_CUDA_H
#define AF_CUDA_H

#include <af/defines.h>

/* CUDA's own declarations where they can be found, and otherwise the one that is needed here. */
#if defined(__has_include)
#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#endif
#endif
#ifndef __DRIVER_TYPES_H__
typedef struct CUstream_st *cudaStream_t;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The stream on which the work of `device` is queued. */
AFAPI af_err afcu_get_stream(cudaStream_t *stream, int device);

/** CUDA's own number for `device`. */
AFAPI af_err afcu_get_native_id(int *native_id, int device);

/** Makes current the device to which CUDA gives the number `native_id`. */
AFAPI af_err afcu_set_native_id(int native_id);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#include <af/cxx/cuda.hpp>
#endif

#endif
