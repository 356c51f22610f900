// Smoothing, and edge detectors.
#pragma once

#include "arith.hpp"

namespace af {

inline array gaussianKernel(int rows, int cols, double sig_r = 0, double sig_c = 0) {
    return detail::make(af_gaussian_kernel, rows, cols, sig_r, sig_c);
}
/// The older name.
inline array gaussiankernel(int rows, int cols, double sig_r = 0, double sig_c = 0) {
    return gaussianKernel(rows, cols, sig_r, sig_c);
}

inline array bilateral(const array &in, float spatial_sigma, float chromatic_sigma,
                       bool is_color = false) {
    return detail::make(af_bilateral, in.get(), spatial_sigma, chromatic_sigma, is_color);
}
inline array meanShift(const array &in, float spatial_sigma, float chromatic_sigma, unsigned iter,
                       bool is_color = false) {
    return detail::make(af_mean_shift, in.get(), spatial_sigma, chromatic_sigma, iter, is_color);
}
inline array anisotropicDiffusion(const array &in, float timestep, float conductance,
                                  unsigned iterations, fluxFunction fftype = AF_FLUX_EXPONENTIAL,
                                  diffusionEq diffusionKind = AF_DIFFUSION_GRAD) {
    return detail::make(af_anisotropic_diffusion, in.get(), timestep, conductance, iterations,
                        fftype, diffusionKind);
}

inline void sobel(array &dx, array &dy, const array &img, unsigned ker_size = 3) {
    detail::make_two(dx, dy, af_sobel_operator, img.get(), ker_size);
}
/// The magnitude of the two derivatives, or with `isFast` the sum of their absolute values.
inline array sobel(const array &img, unsigned ker_size = 3, bool isFast = false) {
    array dx, dy;
    sobel(dx, dy, img, ker_size);
    return isFast ? abs(dx) + abs(dy) : sqrt(dx * dx + dy * dy);
}

inline array canny(const array &in, cannyThreshold thresholdType, float lowThresholdRatio,
                   float highThresholdRatio, unsigned sobelWindow = 3, bool isFast = false) {
    return detail::make(af_canny, in.get(), thresholdType, lowThresholdRatio, highThresholdRatio,
                        sobelWindow, isFast);
}

} // namespace af
