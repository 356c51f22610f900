/* Image files, interpolation, geometry, colour and histograms. */
#ifndef AF_PART_D_H
#define AF_PART_D_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- For signal.h ---- */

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

/* ---- For image.h ---- */

/* Files: BMP, GIF, HDR, ICO, JPEG, PNG, PNM, TGA and TIFF. An image is [height, width, channels],
 * and its channels are grey; red, green and blue; or those three and alpha. */

/** Always true. */
AFAPI af_err af_is_image_io_available(bool *out);
/**
 * Reads a file as f32, with values as they are stored, so up to 255 for 8 bits. It has 3 or 4
 * channels if `is_color`, or else 1. A file that claims over 2^28 pixels gives AF_ERR_SIZE.
 */
AFAPI af_err af_load_image(af_array *out, const char *filename, bool is_color);
/** As af_load_image, with the file's own channels and dtype: u8, u16 or f32. */
AFAPI af_err af_load_image_native(af_array *out, const char *filename);
/**
 * Writes the first image of `in` with 8 bits a channel, in the format that the name ends with.
 * Values are multiplied by 255 if none is over 1, and divided by 257 if the greatest is from 256
 * to 65535. A failed save leaves the old file whole.
 */
AFAPI af_err af_save_image(const char *filename, af_array in);
/** As af_save_image, with u8, u16 or f32 values as they are. The format must have that dtype. */
AFAPI af_err af_save_image_native(const char *filename, af_array in);
/** As af_save_image, but nothing is divided. `*saved` is a handle, and not the file's address. */
AFAPI af_err af_save_image_memory(void **saved, af_array in, af_image_format format);
/** Reads what af_save_image_memory made, as f32 with its own channels. */
AFAPI af_err af_load_image_memory(af_array *out, const void *saved);
/** Releases what af_save_image_memory made. */
AFAPI af_err af_delete_image_memory(void *saved);

/* Geometry. Dims 2 and 3 are batches, and the result has the input's dtype. `method` is
 * AF_INTERP_NEAREST, AF_INTERP_LOWER or one of the AF_INTERP_BI* values. */

/** Stretches an image to new lengths. Its first pixel stays in place. */
AFAPI af_err af_resize(af_array *out, af_array in, dim_t odim0, dim_t odim1, af_interp_type method);
/**
 * Reads the pixel (x, y) of the result from the position `[x y 1] * transform` in the input, or
 * gives 0 if that is outside. `transform` is f32: 3 by 2, or 3 by 3 for a perspective, whose third
 * column gives a divisor. If `inverse` is false it maps the input to the result, and is inverted
 * first. Its batch broadcasts against the input's. If a length is 0, both are the input's.
 */
AFAPI af_err af_transform(af_array *out, af_array in, af_array transform, dim_t odim0, dim_t odim1,
                          af_interp_type method, bool inverse);
/** As af_transform, but an array in `*out` is written over, and its own lengths count. */
AFAPI af_err af_transform_v2(af_array *out, af_array in, af_array transform, dim_t odim0,
                             dim_t odim1, af_interp_type method, bool inverse);
/** Where a 3 by 3 matrix maps (0, 0), (0, d0), (d1, d0) and (d1, 0), as four rows. */
AFAPI af_err af_transform_coordinates(af_array *out, af_array transform, float d0, float d1);
/**
 * Turns an image anticlockwise about its middle by `theta` radians. Unless `crop`, the result is
 * large enough to hold all of it. b8 gives u8.
 */
AFAPI af_err af_rotate(af_array *out, af_array in, float theta, bool crop, af_interp_type method);
/** The af_transform that reads (x, y) from (x + trans0, y + trans1). */
AFAPI af_err af_translate(af_array *out, af_array in, float trans0, float trans1, dim_t odim0,
                          dim_t odim1, af_interp_type method);
/**
 * The af_transform that reads (x, y) from (x / scale0, y / scale1). If a scale or a length is 0,
 * that pair follows from the other.
 */
AFAPI af_err af_scale(af_array *out, af_array in, float scale0, float scale1, dim_t odim0,
                      dim_t odim1, af_interp_type method);
/**
 * The af_transform that reads (x, y) from (x + y tan skew1, y + x tan skew0). With `inverse` that
 * position is divided by 1 - tan skew0 tan skew1, or if either angle is 0, the two are swapped.
 */
AFAPI af_err af_skew(af_array *out, af_array in, float skew0, float skew1, dim_t odim0, dim_t odim1,
                     af_interp_type method, bool inverse);

/* Colour. Channels lie along dim 2, and dim 3 is a batch. */

/** The weighted sum of three channels. Integers give f32. */
AFAPI af_err af_rgb2gray(af_array *out, af_array in, float red, float green, float blue);
/** One channel times three factors. Integers give f32, unless all the factors are 1. */
AFAPI af_err af_gray2rgb(af_array *out, af_array in, float red, float green, float blue);
/** Between RGB and hue, saturation and value, all f32 or f64 from 0 to 1. Alpha is kept. */
AFAPI af_err af_hsv2rgb(af_array *out, af_array in);
AFAPI af_err af_rgb2hsv(af_array *out, af_array in);
/** Between RGB from 0 to 1, and a luma from 16 to 235 with two chromas from 16 to 240. */
AFAPI af_err af_ycbcr2rgb(af_array *out, af_array in, af_ycc_std standard);
AFAPI af_err af_rgb2ycbcr(af_array *out, af_array in, af_ycc_std standard);
/** Any of those, to or from AF_RGB. Grey has the weights of BT.709, and YCbCr those of BT.601. */
AFAPI af_err af_color_space(af_array *out, af_array image, af_cspace_t to, af_cspace_t from);

/* Statistics, each over dims 0 and 1. */

/** u32 counts in equal bins from `minval` to `maxval`. Values beyond them count in the end bins. */
AFAPI af_err af_histogram(af_array *out, af_array in, unsigned nbins, double minval, double maxval);
/**
 * Spreads values evenly over the levels of `hist`, which is a u32 column with a bin for each of
 * 0, 1, 2 and so on.
 */
AFAPI af_err af_hist_equal(af_array *out, af_array in, af_array hist);
/** The summed-area table: each element is the sum of all up to it along both dims. */
AFAPI af_err af_sat(af_array *out, af_array in);
/**
 * The moments that `moment` has bits for, as an f32 column for each image. M00 is its sum, M01
 * weights each pixel by its position along dim 0, M10 by that along dim 1, and M11 by both.
 */
AFAPI af_err af_moments(af_array *out, af_array in, af_moment_type moment);
/** As af_moments, for one image. `out` has room for each moment that is asked for. */
AFAPI af_err af_moments_all(double *out, af_array in, af_moment_type moment);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
