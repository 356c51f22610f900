// Morphology and connected regions.
#pragma once

#include "indexing.hpp"

namespace af {

inline array dilate(const array &in, const array &mask) {
    return detail::make(af_dilate, in.get(), mask.get());
}
inline array dilate3(const array &in, const array &mask) {
    return detail::make(af_dilate3, in.get(), mask.get());
}
inline array erode(const array &in, const array &mask) {
    return detail::make(af_erode, in.get(), mask.get());
}
inline array erode3(const array &in, const array &mask) {
    return detail::make(af_erode3, in.get(), mask.get());
}

inline array minfilt(const array &in, dim_t wind_length = 3, dim_t wind_width = 3,
                     borderType edge_pad = AF_PAD_ZERO) {
    return detail::make(af_minfilt, in.get(), wind_length, wind_width, edge_pad);
}
inline array maxfilt(const array &in, dim_t wind_length = 3, dim_t wind_width = 3,
                     borderType edge_pad = AF_PAD_ZERO) {
    return detail::make(af_maxfilt, in.get(), wind_length, wind_width, edge_pad);
}

inline array regions(const array &in, af::connectivity connectivity = AF_CONNECTIVITY_4,
                     dtype type = f32) {
    return detail::make(af_regions, in.get(), connectivity, type);
}

inline array confidenceCC(const array &in, const array &seedx, const array &seedy, unsigned radius,
                          unsigned multiplier, int iter, double segmentedValue) {
    return detail::make(af_confidence_cc, in.get(), seedx.get(), seedy.get(), radius, multiplier,
                        iter, segmentedValue);
}
// `seeds` has a row for each seed, and a column for each of the two dims.
inline array confidenceCC(const array &in, const array &seeds, unsigned radius, unsigned multiplier,
                          int iter, double segmentedValue) {
    return confidenceCC(in, seeds.col(0), seeds.col(1), radius, multiplier, iter, segmentedValue);
}
inline array confidenceCC(const array &in, size_t num_seeds, const unsigned *seedx,
                          const unsigned *seedy, unsigned radius, unsigned multiplier, int iter,
                          double segmentedValue) {
    const dim4 dims(static_cast<dim_t>(num_seeds));
    return confidenceCC(in, array(dims, seedx), array(dims, seedy), radius, multiplier, iter,
                        segmentedValue);
}

} // namespace af
