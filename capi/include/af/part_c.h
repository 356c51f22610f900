/* */
#ifndef AF_PART_C_H
#define AF_PART_C_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For af/image.h. */

/**
 * The greatest pixel under a mask of two dims, for each image. The mask is centred at half its
 * lengths, and a place counts if its value, cast to the image's dtype, is above 0. NaN is skipped,
 * and zeros lie beyond the edges.
 */
AFAPI af_err af_dilate(af_array *out, af_array in, af_array mask);
/** As af_dilate, for the least pixel. The pixels at the edges continue beyond them. */
AFAPI af_err af_erode(af_array *out, af_array in, af_array mask);
/** As af_dilate and af_erode, for volumes and a mask of three dims. Nothing lies beyond the edges. */
AFAPI af_err af_dilate3(af_array *out, af_array in, af_array mask);
AFAPI af_err af_erode3(af_array *out, af_array in, af_array mask);

/**
 * af_erode and af_dilate with a full square. The two lengths must be equal and at least 2, and
 * `edge_pad` must be AF_PAD_ZERO.
 */
AFAPI af_err af_minfilt(af_array *out, af_array in, dim_t wind_length, dim_t wind_width,
                        af_border_type edge_pad);
AFAPI af_err af_maxfilt(af_array *out, af_array in, dim_t wind_length, dim_t wind_width,
                        af_border_type edge_pad);

/**
 * Numbers the connected regions of one b8 image from 1, in the order in which they start in memory.
 * The background is 0. `ty` is f32, f64, or an integer of 16 or 32 bits.
 */
AFAPI af_err af_regions(af_array *out, af_array in, af_connectivity connectivity, af_dtype ty);

/**
 * Sets to `segmented_value` the pixels that connect to a seed through values within `multiplier`
 * standard deviations of a sample's mean, and the rest to 0. The first sample is the pixels within
 * `radius` of the seeds, and each of `iter` more is the region found last. `seedx` and `seedy` are
 * columns of positions along dims 0 and 1. The image is f32, u32, u16 or u8.
 */
AFAPI af_err af_confidence_cc(af_array *out, af_array in, af_array seedx, af_array seedy,
                              unsigned radius, unsigned multiplier, int iter,
                              double segmented_value);

/* For af/signal.h. */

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

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
