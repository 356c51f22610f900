// Features of images, and matching them.
#pragma once

#include "indexing.hpp"

namespace af {

/// A list of points in an image, each with a score, an orientation and a size.
class features {
public:
    features() : features(size_t{0}) {}
    features(size_t n) : handle_(detail::query(af_create_features, static_cast<dim_t>(n))) {}
    /// Takes `list` over.
    features(af_features list) noexcept : handle_(list) {}

    size_t getNumFeatures() const {
        return static_cast<size_t>(detail::query(af_get_features_num, get()));
    }
    array getX() const { return column(af_get_features_xpos); }
    array getY() const { return column(af_get_features_ypos); }
    array getScore() const { return column(af_get_features_score); }
    array getOrientation() const { return column(af_get_features_orientation); }
    array getSize() const { return column(af_get_features_size); }
    af_features get() const noexcept { return handle_.get(); }

private:
    array column(af_err (*lend)(af_array *, af_features)) const {
        return detail::make(af_retain_array, detail::query(lend, get()));
    }

    detail::handle<af_retain_features, af_release_features> handle_;
};

inline features fast(const array &in, float thr = 20.0f, unsigned arc_length = 9,
                     bool non_max = true, float feature_ratio = 0.05f, unsigned edge = 3) {
    return detail::query(af_fast, in.get(), thr, arc_length, non_max, feature_ratio, edge);
}
inline features harris(const array &in, unsigned max_corners = 500, float min_response = 1e5f,
                       float sigma = 1.0f, unsigned block_size = 0, float k_thr = 0.04f) {
    return detail::query(af_harris, in.get(), max_corners, min_response, sigma, block_size, k_thr);
}
inline features susan(const array &in, unsigned radius = 3, float diff_thr = 32.0f,
                      float geom_thr = 10.0f, float feature_ratio = 0.05f, unsigned edge = 3) {
    return detail::query(af_susan, in.get(), radius, diff_thr, geom_thr, feature_ratio, edge);
}

inline array dog(const array &in, int radius1, int radius2) {
    return detail::make(af_dog, in.get(), radius1, radius2);
}

inline array matchTemplate(const array &searchImg, const array &templateImg,
                           matchType mType = AF_SAD) {
    return detail::make(af_match_template, searchImg.get(), templateImg.get(), mType);
}

inline void nearestNeighbour(array &idx, array &dist, const array &query, const array &train,
                             dim_t dist_dim = 0, unsigned n_dist = 1,
                             matchType dist_type = AF_SSD) {
    detail::make_two(idx, dist, af_nearest_neighbour, query.get(), train.get(), dist_dim, n_dist,
                     dist_type);
}
inline void hammingMatcher(array &idx, array &dist, const array &query, const array &train,
                           dim_t dist_dim = 0, unsigned n_dist = 1) {
    detail::make_two(idx, dist, af_hamming_matcher, query.get(), train.get(), dist_dim, n_dist);
}

inline void homography(array &H, int &inliers, const array &x_src, const array &y_src,
                       const array &x_dst, const array &y_dst,
                       af_homography_type htype = AF_HOMOGRAPHY_RANSAC, float inlier_thr = 3.0f,
                       unsigned iterations = 1000, dtype otype = f32) {
    H = detail::make(af_homography, &inliers, x_src.get(), y_src.get(), x_dst.get(), y_dst.get(),
                     htype, inlier_thr, iterations, otype);
}

} // namespace af
