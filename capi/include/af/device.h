/* Devices, their memory, and the kernel cache. */
#ifndef AF_DEVICE_H
#define AF_DEVICE_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Starts the back end now. Otherwise the first call that needs it does. */
AFAPI af_err af_init(void);

/** Prints a description of the library and its devices. */
AFAPI af_err af_info(void);

/** The same description, as a string to pass to af_free_host. */
AFAPI af_err af_info_string(char **text, bool verbose);

/** Describes the current device into buffers of at least 64, 10, 64 and 10 bytes. */
AFAPI af_err af_device_info(char *name, char *platform, char *toolkit, char *compute);

/**
 * The devices of the active back end, and this thread's choice among them. Choosing a GPU makes its
 * primary context current on the thread.
 */
AFAPI af_err af_get_device_count(int *count);
AFAPI af_err af_set_device(int device);
AFAPI af_err af_get_device(int *device);

/** Whether `device` computes in f64, and in f16. */
AFAPI af_err af_get_dbl_support(bool *available, int device);
AFAPI af_err af_get_half_support(bool *available, int device);

/**
 * Finishes the work of `device`; -1 means the current one. Only elementwise expressions are left
 * for af_eval.
 */
AFAPI af_err af_sync(int device);

/** Memory on the current device. The _v2 forms mean the same on these back ends. */
AFAPI af_err af_alloc_device(void **ptr, dim_t bytes);
AFAPI af_err af_alloc_device_v2(void **ptr, dim_t bytes);
AFAPI af_err af_free_device(void *ptr);
AFAPI af_err af_free_device_v2(void *ptr);

/** Host memory meant for transfers to and from the device. */
AFAPI af_err af_alloc_pinned(void **ptr, dim_t bytes);
AFAPI af_err af_free_pinned(void *ptr);

/** Ordinary host memory. af_free_host also frees the strings that the library gives out. */
AFAPI af_err af_alloc_host(void **ptr, dim_t bytes);
AFAPI af_err af_free_host(void *ptr);

/** Makes an array of the device memory at `data`, which then belongs to the library. */
AFAPI af_err af_device_array(af_array *out, void *data, unsigned ndims, const dim_t *dims,
                             af_dtype type);

/** Evaluates and locks `array`, and gives the device address of its elements. */
AFAPI af_err af_get_device_ptr(void **ptr, af_array array);

/** A locked array's memory stays in place for the caller's use until it is unlocked. */
AFAPI af_err af_lock_array(af_array array);
AFAPI af_err af_unlock_array(af_array array);
AFAPI af_err af_is_locked_array(bool *result, af_array array);

/** Older names for af_lock_array and af_unlock_array. */
AFAPI af_err af_lock_device_ptr(af_array array);
AFAPI af_err af_unlock_device_ptr(af_array array);

/** The memory that the current device holds, and the part of it that is in use. */
AFAPI af_err af_device_mem_info(size_t *alloc_bytes, size_t *alloc_buffers, size_t *lock_bytes,
                                size_t *lock_buffers);

/** Prints `message` and the memory use of `device`; -1 means the current one. */
AFAPI af_err af_print_mem_info(const char *message, int device);

/** Gives unused memory back to the system. */
AFAPI af_err af_device_gc(void);

/** The step in which the memory manager is asked to round allocations. */
AFAPI af_err af_set_mem_step_size(size_t bytes);
AFAPI af_err af_get_mem_step_size(size_t *bytes);

/** Sets the folder for compiled kernels. The environment's choice wins unless `override_env`. */
AFAPI af_err af_set_kernel_cache_directory(const char *path, int override_env);

/** Copies that folder's name to `path`. With a NULL `path`, gives the size needed in `length`. */
AFAPI af_err af_get_kernel_cache_directory(size_t *length, char *path);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
