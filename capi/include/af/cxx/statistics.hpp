// Means, spreads and order statistics.
#pragma once

#include "indexing.hpp"

// A `dim` of -1 means the first axis longer than 1, and the forms with a type take in the whole
// array. `isbiased` keeps ArrayFire's meaning: true divides by n - 1.

namespace af {

inline array mean(const array &in, dim_t dim = -1) {
    return detail::make(af_mean, in.get(), detail::axis_or_first(dim, in));
}
inline array mean(const array &in, const array &weights, dim_t dim = -1) {
    return detail::make(af_mean_weighted, in.get(), weights.get(), detail::axis_or_first(dim, in));
}
template <class T> T mean(const array &in) { return detail::number<T>(af_mean_all, in.get()); }
template <class T> T mean(const array &in, const array &weights) {
    return detail::number<T>(af_mean_all_weighted, in.get(), weights.get());
}

inline array var(const array &in, bool isbiased = false, dim_t dim = -1) {
    return detail::make(af_var, in.get(), isbiased, detail::axis_or_first(dim, in));
}
inline array var(const array &in, varBias bias, dim_t dim = -1) {
    return detail::make(af_var_v2, in.get(), bias, detail::axis_or_first(dim, in));
}
inline array var(const array &in, const array &weights, dim_t dim = -1) {
    return detail::make(af_var_weighted, in.get(), weights.get(), detail::axis_or_first(dim, in));
}
template <class T> T var(const array &in, bool isbiased = false) {
    return detail::number<T>(af_var_all, in.get(), isbiased);
}
template <class T> T var(const array &in, varBias bias) {
    return detail::number<T>(af_var_all_v2, in.get(), bias);
}
template <class T> T var(const array &in, const array &weights) {
    return detail::number<T>(af_var_all_weighted, in.get(), weights.get());
}

/// An empty `weights` weighs every element alike.
inline void meanvar(array &mean, array &var, const array &in, const array &weights,
                    varBias bias = AF_VARIANCE_POPULATION, dim_t dim = -1) {
    detail::make_two(mean, var, af_meanvar, in.get(), weights.get(), bias,
                     detail::axis_or_first(dim, in));
}

inline array stdev(const array &in, varBias bias, dim_t dim = -1) {
    return detail::make(af_stdev_v2, in.get(), bias, detail::axis_or_first(dim, in));
}
inline array stdev(const array &in, dim_t dim = -1) {
    return stdev(in, AF_VARIANCE_POPULATION, dim);
}
template <class T> T stdev(const array &in, varBias bias = AF_VARIANCE_POPULATION) {
    return detail::number<T>(af_stdev_all_v2, in.get(), bias);
}

inline array cov(const array &x, const array &y, bool isbiased = false) {
    return detail::make(af_cov, x.get(), y.get(), isbiased);
}
inline array cov(const array &x, const array &y, varBias bias) {
    return detail::make(af_cov_v2, x.get(), y.get(), bias);
}
template <class T> T corrcoef(const array &x, const array &y) {
    return detail::number<T>(af_corrcoef, x.get(), y.get());
}

inline array median(const array &in, dim_t dim = -1) {
    return detail::make(af_median, in.get(), detail::axis_or_first(dim, in));
}
template <class T> T median(const array &in) { return detail::number<T>(af_median_all, in.get()); }

inline void topk(array &values, array &indices, const array &in, int k, int dim = -1,
                 topkFunction order = AF_TOPK_MAX) {
    detail::make_two(values, indices, af_topk, in.get(), k, dim, order);
}

} // namespace af
