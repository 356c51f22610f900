// The CUDA stream and device ids, for mixing in kernels of one's own.
#pragma once

#include "exception.hpp"

namespace afcu {

inline cudaStream_t getStream(int id) { return af::detail::query(afcu_get_stream, id); }
/// CUDA's own number for the device `id`.
inline int getNativeId(int id) { return af::detail::query(afcu_get_native_id, id); }
/// Makes active the device that CUDA numbers `nativeId`.
inline void setNativeId(int nativeId) { af::detail::check(afcu_set_native_id(nativeId)); }

} // namespace afcu
