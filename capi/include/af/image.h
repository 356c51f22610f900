/* Images: files, geometry, colour, filters and regions. */
#ifndef AF_IMAGE_H
#define AF_IMAGE_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Files: BMP, GIF, HDR, ICO, JPEG, PNG, PNM, TGA and TIFF. An image is [height, width, channels],
 * and its channels are grey; red, green and blue; or those three and alpha. */

/** Always true. */
AFAPI af_err af_is_image_io_available(bool *out);
/**
 * Reads a file as f32, with values as they are stored, so up to 255 for 8 bits. It has 3 or 4
 * channels if `is_color`, or else 1. A palette or CMYK gives RGB, and of several images the first
 * is read. A file that claims over 2^28 pixels gives AF_ERR_SIZE.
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

/* Smoothing and edges. */

/**
 * The derivatives of a floating-point array along axis 0 (`dx`) and axis 1 (`dy`): central
 * differences inside, and one-sided ones at the edges. Axes 2 and 3 are batches.
 */
AFAPI af_err af_gradient(af_array *dx, af_array *dy, af_array in);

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

/* Morphology and regions. */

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
 * The background is 0. `ty` is f32, f64, or an integer of 16 or 32 bits, and gives AF_ERR_TYPE if
 * it cannot number them all.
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

/* Patches and deconvolution. */

/**
 * Lays each patch of wx by wy elements out as a column, or as a row. The patches are sx and sy
 * apart, in an image with px and py zeros on each side.
 */
AFAPI af_err af_unwrap(af_array *out, af_array in, dim_t wx, dim_t wy, dim_t sx, dim_t sy, dim_t px,
                       dim_t py, bool is_column);

/** Puts such patches back into an image of ox by oy, and adds them where they overlap. */
AFAPI af_err af_wrap(af_array *out, af_array in, dim_t ox, dim_t oy, dim_t wx, dim_t wy, dim_t sx,
                     dim_t sy, dim_t px, dim_t py, bool is_column);

/**
 * As af_wrap, but `*out` must be an array to add the result to, or NULL for a new one. If `*out`
 * came from af_index, the array that it is a part of is updated too.
 */
AFAPI af_err af_wrap_v2(af_array *out, af_array in, dim_t ox, dim_t oy, dim_t wx, dim_t wy,
                        dim_t sx, dim_t sy, dim_t px, dim_t py, bool is_column);

/**
 * Undoes the blur of `psf` by Landweber's iteration, the default, or by Richardson and Lucy's, which
 * does not use `relaxation`. The result is f32. Landweber's is too large by a constant factor: the
 * number of pixels after padding.
 */
AFAPI af_err af_iterative_deconv(af_array *out, af_array in, af_array psf, unsigned iterations,
                                 float relaxation, af_iterative_deconv_algo algorithm);

/**
 * Undoes the blur of `psf` by a Wiener filter, the default, or with Tikhonov's regularisation. The
 * result is f32, and has the same factor as Landweber's.
 */
AFAPI af_err af_inverse_deconv(af_array *out, af_array in, af_array psf, float gamma,
                               af_inverse_deconv_algo algorithm);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
