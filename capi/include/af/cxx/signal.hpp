// Interpolation, and median and recursive filters.
#pragma once

#include "indexing.hpp"

namespace af {

inline array approx1(const array &in, const array &pos, interpType method = AF_INTERP_LINEAR,
                     float off_grid = 0) {
    return detail::make(af_approx1, in.get(), pos.get(), method, off_grid);
}
inline array approx1(const array &in, const array &pos, int dim, double start, double step,
                     interpType method = AF_INTERP_LINEAR, float off_grid = 0) {
    return detail::make(af_approx1_uniform, in.get(), pos.get(), dim, start, step, method,
                        off_grid);
}
inline array approx2(const array &in, const array &pos0, const array &pos1,
                     interpType method = AF_INTERP_LINEAR, float off_grid = 0) {
    return detail::make(af_approx2, in.get(), pos0.get(), pos1.get(), method, off_grid);
}
inline array approx2(const array &in, const array &pos0, int dim0, double start0, double step0,
                     const array &pos1, int dim1, double start1, double step1,
                     interpType method = AF_INTERP_LINEAR, float off_grid = 0) {
    return detail::make(af_approx2_uniform, in.get(), pos0.get(), dim0, start0, step0, pos1.get(),
                        dim1, start1, step1, method, off_grid);
}

inline array medfilt(const array &in, dim_t wind_length = 3, dim_t wind_width = 3,
                     borderType edge_pad = AF_PAD_ZERO) {
    return detail::make(af_medfilt, in.get(), wind_length, wind_width, edge_pad);
}
inline array medfilt1(const array &in, dim_t wind_width = 3, borderType edge_pad = AF_PAD_ZERO) {
    return detail::make(af_medfilt1, in.get(), wind_width, edge_pad);
}
inline array medfilt2(const array &in, dim_t wind_length = 3, dim_t wind_width = 3,
                      borderType edge_pad = AF_PAD_ZERO) {
    return detail::make(af_medfilt2, in.get(), wind_length, wind_width, edge_pad);
}

inline array iir(const array &b, const array &a, const array &x) {
    return detail::make(af_iir, b.get(), a.get(), x.get());
}

} // namespace af
