// Colour spaces, histograms and other statistics of images.
#pragma once

#include "algorithm.hpp"

namespace af {

inline array rgb2gray(const array &in, float rPercent = 0.2126f, float gPercent = 0.7152f,
                      float bPercent = 0.0722f) {
    return detail::make(af_rgb2gray, in.get(), rPercent, gPercent, bPercent);
}
inline array gray2rgb(const array &in, float rFactor = 1, float gFactor = 1, float bFactor = 1) {
    return detail::make(af_gray2rgb, in.get(), rFactor, gFactor, bFactor);
}
inline array hsv2rgb(const array &in) { return detail::make(af_hsv2rgb, in.get()); }
inline array rgb2hsv(const array &in) { return detail::make(af_rgb2hsv, in.get()); }
inline array ycbcr2rgb(const array &in, YCCStd standard = AF_YCC_601) {
    return detail::make(af_ycbcr2rgb, in.get(), standard);
}
inline array rgb2ycbcr(const array &in, YCCStd standard = AF_YCC_601) {
    return detail::make(af_rgb2ycbcr, in.get(), standard);
}
inline array colorSpace(const array &image, CSpace to, CSpace from) {
    return detail::make(af_color_space, image.get(), to, from);
}

inline array histogram(const array &in, unsigned nbins, double minval, double maxval) {
    return detail::make(af_histogram, in.get(), nbins, minval, maxval);
}
/// The bins span the values of the whole batch.
inline array histogram(const array &in, unsigned nbins) {
    return in.isempty() ? in : histogram(in, nbins, min<double>(in), max<double>(in));
}
inline array histEqual(const array &in, const array &hist) {
    return detail::make(af_hist_equal, in.get(), hist.get());
}

inline array sat(const array &in) { return detail::make(af_sat, in.get()); }

inline array moments(const array &in, momentType moment = AF_MOMENT_FIRST_ORDER) {
    return detail::make(af_moments, in.get(), moment);
}
inline void moments(double *out, const array &in, momentType moment = AF_MOMENT_FIRST_ORDER) {
    detail::check(af_moments_all(out, in.get(), moment));
}

// Older names.
inline array colorspace(const array &image, CSpace to, CSpace from) {
    return colorSpace(image, to, from);
}
inline array histequal(const array &in, const array &hist) { return histEqual(in, hist); }

} // namespace af
