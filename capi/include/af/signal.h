/* Fourier transforms, filters and interpolation. */
#ifndef AF_SIGNAL_H
#define AF_SIGNAL_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The Fourier transform along the first one, two or three axes, times `scale`. If every length is
 * positive, the input is first cut to those lengths, or padded with zeros.
 */
AFAPI af_err af_fft(af_array *out, af_array in, double scale, dim_t len0);
AFAPI af_err af_fft2(af_array *out, af_array in, double scale, dim_t len0, dim_t len1);
AFAPI af_err af_fft3(af_array *out, af_array in, double scale, dim_t len0, dim_t len1, dim_t len2);

/** The way back. It is the inverse only if `scale` is 1 over the number of points. */
AFAPI af_err af_ifft(af_array *out, af_array in, double scale, dim_t len0);
AFAPI af_err af_ifft2(af_array *out, af_array in, double scale, dim_t len0, dim_t len1);
AFAPI af_err af_ifft3(af_array *out, af_array in, double scale, dim_t len0, dim_t len1, dim_t len2);

/** Replace a complex array with its transform. */
AFAPI af_err af_fft_inplace(af_array array, double scale);
AFAPI af_err af_fft2_inplace(af_array array, double scale);
AFAPI af_err af_fft3_inplace(af_array array, double scale);
AFAPI af_err af_ifft_inplace(af_array array, double scale);
AFAPI af_err af_ifft2_inplace(af_array array, double scale);
AFAPI af_err af_ifft3_inplace(af_array array, double scale);

/** The transform of a real array. Of the n frequencies along axis 0 it keeps n / 2 + 1. */
AFAPI af_err af_fft_r2c(af_array *out, af_array in, double scale, dim_t len0);
AFAPI af_err af_fft2_r2c(af_array *out, af_array in, double scale, dim_t len0, dim_t len1);
AFAPI af_err af_fft3_r2c(af_array *out, af_array in, double scale, dim_t len0, dim_t len1,
                         dim_t len2);

/** The way back, from m frequencies along axis 0 to 2 * (m - 1) + is_odd real points. */
AFAPI af_err af_fft_c2r(af_array *out, af_array in, double scale, bool is_odd);
AFAPI af_err af_fft2_c2r(af_array *out, af_array in, double scale, bool is_odd);
AFAPI af_err af_fft3_c2r(af_array *out, af_array in, double scale, bool is_odd);

/** Has no effect. */
AFAPI af_err af_set_fft_plan_cache_size(size_t size);

/**
 * The convolution along the first one, two or three axes, or fewer if an operand has fewer. The
 * other axes are batches, and the signal has zeros around it. The result has the signal's type.
 *
 * AF_CONV_EXPAND gives all n + k - 1 results along an axis, and AF_CONV_DEFAULT the n from k / 2 on.
 * In the spatial domain, integer results are truncated. In the frequency domain, which
 * AF_CONV_AUTO picks for large filters, the filter is first converted to the signal's type.
 */
AFAPI af_err af_convolve1(af_array *out, af_array signal, af_array filter, af_conv_mode mode,
                          af_conv_domain domain);
AFAPI af_err af_convolve2(af_array *out, af_array signal, af_array filter, af_conv_mode mode,
                          af_conv_domain domain);
AFAPI af_err af_convolve3(af_array *out, af_array signal, af_array filter, af_conv_mode mode,
                          af_conv_domain domain);

/** The convolution in the frequency domain. */
AFAPI af_err af_fft_convolve1(af_array *out, af_array signal, af_array filter, af_conv_mode mode);
AFAPI af_err af_fft_convolve2(af_array *out, af_array signal, af_array filter, af_conv_mode mode);
AFAPI af_err af_fft_convolve3(af_array *out, af_array signal, af_array filter, af_conv_mode mode);

/** Convolves along axis 0 and then axis 1, with vectors that are converted to the signal's type. */
AFAPI af_err af_convolve2_sep(af_array *out, af_array column_filter, af_array row_filter,
                              af_array signal, af_conv_mode mode);

/**
 * A neural network's convolution of [x, y, channels, samples] with [x, y, channels, filters], which
 * gives [x, y, filters, samples]. Each list has a number for axes 0 and 1, and a missing one is 1.
 */
AFAPI af_err af_convolve2_nn(af_array *out, af_array signal, af_array filter, unsigned stride_dims,
                             const dim_t *strides, unsigned padding_dims, const dim_t *paddings,
                             unsigned dilation_dims, const dim_t *dilations);

/** A finite impulse response filter along axis 0: y[n] is the sum of b[k] * x[n - k]. */
AFAPI af_err af_fir(af_array *y, af_array b, af_array x);

/**
 * Filters each column of `x`, so that `a` convolved with `y` equals `b` convolved with `x`. The
 * coefficients are columns too: one pair for all of `x`, or a pair for each column of the result.
 */
AFAPI af_err af_iir(af_array *y, af_array b, af_array a, af_array x);

/**
 * The median of a window along dim 0. Of an even count it is the mean of the middle two. `edge_pad`
 * is AF_PAD_ZERO, or AF_PAD_SYM for a mirror that does not repeat the edge.
 */
AFAPI af_err af_medfilt1(af_array *out, af_array in, dim_t wind_width, af_border_type edge_pad);
/** As af_medfilt1, with a square window on each image. For a single column it is af_medfilt1. */
AFAPI af_err af_medfilt2(af_array *out, af_array in, dim_t wind_length, dim_t wind_width,
                         af_border_type edge_pad);
AFAPI af_err af_medfilt(af_array *out, af_array in, dim_t wind_length, dim_t wind_width,
                        af_border_type edge_pad);

/**
 * The values of a floating-point array at the positions `pos` along dim 0, where element i lies at
 * position i. `pos` is real and has the input's precision. It is one column that serves every line,
 * or has the input's other dims. Positions outside the grid, and NaN, give `off_grid`.
 */
AFAPI af_err af_approx1(af_array *out, af_array in, af_array pos, af_interp_type method,
                        float off_grid);
/** As af_approx1, along any dim, whose element i lies at position `start + i * step`. */
AFAPI af_err af_approx1_uniform(af_array *out, af_array in, af_array pos, int dim, double start,
                                double step, af_interp_type method, float off_grid);
/**
 * As af_approx1, over dims 0 and 1. `pos0` and `pos1` have equal dims, and hold the two coordinates
 * of each result. A method may have its name for one dim or for two.
 */
AFAPI af_err af_approx2(af_array *out, af_array in, af_array pos0, af_array pos1,
                        af_interp_type method, float off_grid);
/** As af_approx2, over any two dims, each with its own spacing. */
AFAPI af_err af_approx2_uniform(af_array *out, af_array in, af_array pos0, int dim0, double start0,
                                double step0, af_array pos1, int dim1, double start1, double step1,
                                af_interp_type method, float off_grid);

/** In these forms, `*out` is null, or an array of the result's dims and dtype to be written over. */
AFAPI af_err af_approx1_v2(af_array *out, af_array in, af_array pos, af_interp_type method,
                           float off_grid);
AFAPI af_err af_approx1_uniform_v2(af_array *out, af_array in, af_array pos, int dim, double start,
                                   double step, af_interp_type method, float off_grid);
AFAPI af_err af_approx2_v2(af_array *out, af_array in, af_array pos0, af_array pos1,
                           af_interp_type method, float off_grid);
AFAPI af_err af_approx2_uniform_v2(af_array *out, af_array in, af_array pos0, int dim0,
                                   double start0, double step0, af_array pos1, int dim1,
                                   double start1, double step1, af_interp_type method,
                                   float off_grid);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
