// How an array lies in its buffer. Offsets and strides count elements.
#pragma once

#include "indexing.hpp"

namespace af {

inline array createStridedArray(const void *data, dim_t offset, const dim4 &dims,
                                const dim4 &strides, dtype type, source from) {
    return detail::make(af_create_strided_array, data, offset, detail::rank(dims), dims.get(),
                        strides.get(), type, from);
}

inline dim4 getStrides(const array &in) {
    dim4 s;
    detail::check(af_get_strides(&s[0], &s[1], &s[2], &s[3], in.get()));
    return s;
}
inline dim_t getOffset(const array &in) { return detail::query(af_get_offset, in.get()); }
inline void *getRawPtr(const array &in) { return detail::query(af_get_raw_ptr, in.get()); }
inline bool isLinear(const array &in) { return detail::query(af_is_linear, in.get()); }
inline bool isOwner(const array &in) { return detail::query(af_is_owner, in.get()); }

} // namespace af
