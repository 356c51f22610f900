/* Finding features in images, and matching them. */
#ifndef AF_VISION_H
#define AF_VISION_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * FAST corners of a grey image: pixels for which `arc_length` (9 to 16) in a row of the 16 around
 * them are all brighter by `thr`, or all darker. Only the first `feature_ratio` times the number of
 * pixels are kept, and with `non_max` only those that outscore their neighbours. None lies within
 * `edge` of the border. x is the position along axis 1.
 */
AFAPI af_err af_fast(af_features *out, af_array in, float thr, unsigned arc_length, bool non_max,
                     float feature_ratio, unsigned edge);

/**
 * Harris corners of an f32 or f64 image: the best `max_corners`, or if that is 0, all that score
 * `min_response`. The window has `block_size` pixels a side, or about 6 `sigma` if that is 0. It is
 * Gaussian unless `sigma` is below 0.5. x is the position along axis 1.
 */
AFAPI af_err af_harris(af_features *out, af_array in, unsigned max_corners, float min_response,
                       float sigma, unsigned block_size, float k_thr);

/**
 * SUSAN corners: pixels for which fewer than `geom_thr` of those within `radius` (at most 9) differ
 * by less than about `diff_thr`. `feature_ratio` and `edge` are as for af_fast, but x is the
 * position along axis 0.
 */
AFAPI af_err af_susan(af_features *out, af_array in, unsigned radius, float diff_thr,
                      float geom_thr, float feature_ratio, unsigned edge);

/** The image under a Gaussian blur of `radius1`, less the image under one of `radius2`. */
AFAPI af_err af_dog(af_array *out, af_array in, int radius1, int radius2);

/**
 * For each pixel, how much the window that starts there differs from the template, by a measure
 * from AF_SAD to AF_LSSD. Zeros lie beyond the image.
 */
AFAPI af_err af_match_template(af_array *out, af_array search_img, af_array template_img,
                               af_match_type m_type);

/**
 * For each descriptor of `query`, a column with the indices of the `n_dist` (at most 256) nearest in
 * `train`, nearest first, and one with their distances. Descriptors lie along axis `dist_dim`. The
 * distance is AF_SAD, AF_SSD or AF_SHD: the number of bits that differ, which af_hamming_matcher uses.
 */
AFAPI af_err af_nearest_neighbour(af_array *idx, af_array *dist, af_array query, af_array train,
                                  dim_t dist_dim, unsigned n_dist, af_match_type dist_type);
AFAPI af_err af_hamming_matcher(af_array *idx, af_array *dist, af_array query, af_array train,
                                dim_t dist_dim, unsigned n_dist);

/**
 * The projective map that best takes f32 source points to their partners, out of up to `iterations`
 * random samples, and the number of pairs that it fits. The row (x, y, 1) times `H` is a multiple of
 * the mapped point. `H` is scaled to end in 1, or to a norm of 1 if it ends in 0. If no sample fixes a
 * map, `H` is 0.
 */
AFAPI af_err af_homography(af_array *H, int *inliers, af_array x_src, af_array y_src,
                           af_array x_dst, af_array y_dst, af_homography_type htype,
                           float inlier_thr, unsigned iterations, af_dtype otype);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
