// Maps of an image's plane.
#pragma once

#include "indexing.hpp"

namespace af {

inline array resize(const array &in, dim_t odim0, dim_t odim1,
                    interpType method = AF_INTERP_NEAREST) {
    return detail::make(af_resize, in.get(), odim0, odim1, method);
}
inline array resize(float scale0, float scale1, const array &in,
                    interpType method = AF_INTERP_NEAREST) {
    // A length that no dim_t holds, or NaN, becomes 0 and is refused.
    const auto scaled = [&](unsigned dim, float factor) {
        const float length = static_cast<float>(in.dims(dim)) * factor;
        return length > 0 && length < 9e18f ? static_cast<dim_t>(length) : 0;
    };
    return resize(in, scaled(0, scale0), scaled(1, scale1), method);
}
inline array resize(float scale, const array &in, interpType method = AF_INTERP_NEAREST) {
    return resize(scale, scale, in, method);
}

inline array transform(const array &in, const array &matrix, dim_t odim0 = 0, dim_t odim1 = 0,
                       interpType method = AF_INTERP_NEAREST, bool inverse = true) {
    return detail::make(af_transform, in.get(), matrix.get(), odim0, odim1, method, inverse);
}
inline array transformCoordinates(const array &matrix, float d0, float d1) {
    return detail::make(af_transform_coordinates, matrix.get(), d0, d1);
}

inline array rotate(const array &in, float theta, bool crop = true,
                    interpType method = AF_INTERP_NEAREST) {
    return detail::make(af_rotate, in.get(), theta, crop, method);
}
inline array translate(const array &in, float trans0, float trans1, dim_t odim0 = 0,
                       dim_t odim1 = 0, interpType method = AF_INTERP_NEAREST) {
    return detail::make(af_translate, in.get(), trans0, trans1, odim0, odim1, method);
}
inline array scale(const array &in, float scale0, float scale1, dim_t odim0 = 0, dim_t odim1 = 0,
                   interpType method = AF_INTERP_NEAREST) {
    return detail::make(af_scale, in.get(), scale0, scale1, odim0, odim1, method);
}
inline array skew(const array &in, float skew0, float skew1, dim_t odim0 = 0, dim_t odim1 = 0,
                  bool inverse = true, interpType method = AF_INTERP_NEAREST) {
    return detail::make(af_skew, in.get(), skew0, skew1, odim0, odim1, method, inverse);
}

} // namespace af
