// Backends, devices and memory.
#pragma once

#include "indexing.hpp"

namespace af {

inline void setBackend(Backend backend) { detail::check(af_set_backend(backend)); }
inline unsigned getBackendCount() { return detail::query(af_get_backend_count); }
/// The `Backend` values that can be chosen, ORed together.
inline int getAvailableBackends() { return detail::query(af_get_available_backends); }
inline Backend getActiveBackend() { return detail::query(af_get_active_backend); }
inline Backend getBackendId(const array &in) { return detail::query(af_get_backend_id, in.get()); }
inline int getDeviceId(const array &in) { return detail::query(af_get_device_id, in.get()); }

inline void info() { detail::check(af_info()); }
/// What `info` prints, for the caller to give to `freeHost`.
inline const char *infoString(bool verbose = false) {
    return detail::query(af_info_string, verbose);
}
inline void deviceInfo(char *name, char *platform, char *toolkit, char *compute) {
    detail::check(af_device_info(name, platform, toolkit, compute));
}

inline int getDeviceCount() { return detail::query(af_get_device_count); }
inline int getDevice() { return detail::query(af_get_device); }
inline void setDevice(int device) { detail::check(af_set_device(device)); }
inline bool isDoubleAvailable(int device) { return detail::query(af_get_dbl_support, device); }
inline bool isHalfAvailable(int device) { return detail::query(af_get_half_support, device); }
/// Finishes the work of `device`; -1 is the active one.
inline void sync(int device = -1) { detail::check(af_sync(device)); }

inline size_t getSizeOf(dtype type) { return detail::query(af_get_size_of, type); }

namespace detail {

inline void *allocate(af_err (*function)(void **, dim_t), size_t count, size_t size) {
    if (count > static_cast<size_t>(std::numeric_limits<dim_t>::max()) / size)
        throw exception("the size to allocate overflows", AF_ERR_NO_MEM);
    return query(function, static_cast<dim_t>(count * size));
}

} // namespace detail

#define AF_CXX_ALLOCATOR(name, allocator, free_name, deallocator)                  \
    inline void *name(size_t elements, dtype type) {                               \
        return detail::allocate(allocator, elements, getSizeOf(type));             \
    }                                                                              \
    template <class T> T *name(size_t elements) {                                  \
        return static_cast<T *>(detail::allocate(allocator, elements, sizeof(T))); \
    }                                                                              \
    inline void free_name(const void *memory) {                                    \
        detail::check(deallocator(const_cast<void *>(memory)));                    \
    }

AF_CXX_ALLOCATOR(alloc, af_alloc_device_v2, free, af_free_device_v2)
AF_CXX_ALLOCATOR(pinned, af_alloc_pinned, freePinned, af_free_pinned)
AF_CXX_ALLOCATOR(allocHost, af_alloc_host, freeHost, af_free_host)
#undef AF_CXX_ALLOCATOR

inline void *allocV2(size_t bytes) { return alloc<char>(bytes); }
inline void freeV2(const void *memory) { af::free(memory); }

inline void deviceMemInfo(size_t *alloc_bytes, size_t *alloc_buffers, size_t *lock_bytes,
                          size_t *lock_buffers) {
    detail::check(af_device_mem_info(alloc_bytes, alloc_buffers, lock_bytes, lock_buffers));
}
inline void printMemInfo(const char *msg = nullptr, int device = -1) {
    detail::check(af_print_mem_info(msg, device));
}
inline void deviceGC() { detail::check(af_device_gc()); }
inline void setMemStepSize(size_t bytes) { detail::check(af_set_mem_step_size(bytes)); }
inline size_t getMemStepSize() { return detail::query(af_get_mem_step_size); }

} // namespace af
