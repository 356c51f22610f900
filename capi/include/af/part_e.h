/* Smoothing and edges. */
#ifndef AF_PART_E_H
#define AF_PART_E_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A Gaussian in f32 whose elements add up to 1. A sigma of 0 stands for a quarter of the length. */
AFAPI af_err af_gaussian_kernel(af_array *out, int rows, int cols, double sigma_r, double sigma_c);

/**
 * The mean of the pixels within 1.5 `spatial_sigma`, weighted by Gaussians of their distance and of
 * their difference in value. Each channel is filtered alone. The result is f32, or f64 for f64.
 */
AFAPI af_err af_bilateral(af_array *out, af_array in, float spatial_sigma, float chromatic_sigma,
                          bool is_color);

/**
 * Moves each pixel up to `iter` times to the mean of those within 1.5 `spatial_sigma` whose colour is
 * within `chromatic_sigma`, and gives it the colour that it ends with, cut to whole numbers. With
 * `is_color`, axis 2 holds three channels.
 */
AFAPI af_err af_mean_shift(af_array *out, af_array in, float spatial_sigma, float chromatic_sigma,
                           unsigned iter, bool is_color);

/**
 * Smooths an image by `iterations` steps of a diffusion that edges hold back. A higher `conductance`
 * lets it cross steeper ones. A `timestep` of 0.125 is stable. The result is f32, or f64 for f64.
 */
AFAPI af_err af_anisotropic_diffusion(af_array *out, af_array in, float timestep, float conductance,
                                      unsigned iterations, af_flux_function fftype,
                                      af_diffusion_eq diffusion_kind);

/** Sobel's derivatives along axis 0 (`dx`) and axis 1 (`dy`). `ker_size` is 3. Integers give s32. */
AFAPI af_err af_sobel_operator(af_array *dx, af_array *dy, af_array img, unsigned ker_size);

/**
 * A b8 mask of the thin edges that are steeper than the low threshold, and somewhere steeper than the
 * high one. The ratios are of the steepest slope. With Otsu's method, the high threshold is found
 * from the image, and the low ratio is of that. `sobel_window` is 3. With `is_fast`, a slope is
 * |dx| + |dy|.
 */
AFAPI af_err af_canny(af_array *out, af_array in, af_canny_threshold threshold_type,
                      float low_threshold_ratio, float high_threshold_ratio, unsigned sobel_window,
                      bool is_fast);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
