// Fourier transforms.
#pragma once

#include "indexing.hpp"

namespace af {
namespace detail {

/// 1 over the number of points that a transform of `rank` has. As in the C functions, `lengths`
/// count only if all are positive.
inline double per_point(const dim4 &dims, unsigned rank, const dim4 &lengths = dim4()) {
    bool is_resized = true;
    for (unsigned axis = 0; axis < rank; ++axis) is_resized = is_resized && lengths[axis] > 0;
    double points = 1;
    for (unsigned axis = 0; axis < rank; ++axis)
        points *= static_cast<double>(is_resized ? lengths[axis] : dims[axis]);
    return 1 / points;
}

/// Calls whichever of three transforms has `rank`.
template <class One, class Two, class Three>
array transform_of_rank(unsigned rank, One one, Two two, Three three, const array &in, double scale,
                        const dim4 &lengths) {
    switch (rank) {
    case 1: return make(one, in.get(), scale, lengths[0]);
    case 2: return make(two, in.get(), scale, lengths[0], lengths[1]);
    case 3: return make(three, in.get(), scale, lengths[0], lengths[1], lengths[2]);
    default: throw exception("a Fourier transform needs 1 to 3 dimensions", AF_ERR_NOT_SUPPORTED);
    }
}

} // namespace detail

inline array fftNorm(const array &in, double scale, dim_t len0 = 0) {
    return detail::make(af_fft, in.get(), scale, len0);
}
inline array fft2Norm(const array &in, double scale, dim_t len0 = 0, dim_t len1 = 0) {
    return detail::make(af_fft2, in.get(), scale, len0, len1);
}
inline array fft3Norm(const array &in, double scale, dim_t len0 = 0, dim_t len1 = 0,
                      dim_t len2 = 0) {
    return detail::make(af_fft3, in.get(), scale, len0, len1, len2);
}
inline array ifftNorm(const array &in, double scale, dim_t len0 = 0) {
    return detail::make(af_ifft, in.get(), scale, len0);
}
inline array ifft2Norm(const array &in, double scale, dim_t len0 = 0, dim_t len1 = 0) {
    return detail::make(af_ifft2, in.get(), scale, len0, len1);
}
inline array ifft3Norm(const array &in, double scale, dim_t len0 = 0, dim_t len1 = 0,
                       dim_t len2 = 0) {
    return detail::make(af_ifft3, in.get(), scale, len0, len1, len2);
}

inline array fft(const array &in, dim_t len0 = 0) { return fftNorm(in, 1, len0); }
inline array fft2(const array &in, dim_t len0 = 0, dim_t len1 = 0) {
    return fft2Norm(in, 1, len0, len1);
}
inline array fft3(const array &in, dim_t len0 = 0, dim_t len1 = 0, dim_t len2 = 0) {
    return fft3Norm(in, 1, len0, len1, len2);
}

inline void fftInPlace(array &in, double scale = 1) {
    detail::check(af_fft_inplace(in.get(), scale));
}
inline void fft2InPlace(array &in, double scale = 1) {
    detail::check(af_fft2_inplace(in.get(), scale));
}
inline void fft3InPlace(array &in, double scale = 1) {
    detail::check(af_fft3_inplace(in.get(), scale));
}

// These six divide by the number of points.
inline array ifft(const array &in, dim_t len0 = 0) {
    return ifftNorm(in, detail::per_point(in.dims(), 1, len0), len0);
}
inline array ifft2(const array &in, dim_t len0 = 0, dim_t len1 = 0) {
    return ifft2Norm(in, detail::per_point(in.dims(), 2, dim4(len0, len1)), len0, len1);
}
inline array ifft3(const array &in, dim_t len0 = 0, dim_t len1 = 0, dim_t len2 = 0) {
    const double scale = detail::per_point(in.dims(), 3, dim4(len0, len1, len2));
    return ifft3Norm(in, scale, len0, len1, len2);
}
inline void ifftInPlace(array &in, double scale = 1) {
    detail::check(af_ifft_inplace(in.get(), scale * detail::per_point(in.dims(), 1)));
}
inline void ifft2InPlace(array &in, double scale = 1) {
    detail::check(af_ifft2_inplace(in.get(), scale * detail::per_point(in.dims(), 2)));
}
inline void ifft3InPlace(array &in, double scale = 1) {
    detail::check(af_ifft3_inplace(in.get(), scale * detail::per_point(in.dims(), 3)));
}

// Transforms along every axis that the array has. `idft` does not divide.
inline array dft(const array &in, double scale, const dim4 &lengths) {
    return detail::transform_of_rank(in.numdims(), af_fft, af_fft2, af_fft3, in, scale, lengths);
}
inline array dft(const array &in, const dim4 &lengths) { return dft(in, 1, lengths); }
inline array dft(const array &in) { return dft(in, dim4()); }
inline array idft(const array &in, double scale, const dim4 &lengths) {
    return detail::transform_of_rank(in.numdims(), af_ifft, af_ifft2, af_ifft3, in, scale, lengths);
}
inline array idft(const array &in, const dim4 &lengths) { return idft(in, 1, lengths); }
inline array idft(const array &in) { return idft(in, dim4()); }

/// A `scale` of 0 stands for 1.
template <int Rank> array fftR2C(const array &in, const dim4 &lengths, double scale = 1) {
    static_assert(Rank >= 1 && Rank <= 3);
    return detail::transform_of_rank(Rank, af_fft_r2c, af_fft2_r2c, af_fft3_r2c, in,
                                     scale == 0 ? 1 : scale, lengths);
}
template <int Rank> array fftR2C(const array &in, double scale = 1) {
    return fftR2C<Rank>(in, dim4(), scale);
}

/// With a `scale` of 0 it divides by the number of points.
template <int Rank> array fftC2R(const array &in, bool is_odd = false, double scale = 1) {
    static_assert(Rank >= 1 && Rank <= 3);
    dim4 real_dims = in.dims();
    real_dims[0] = 2 * (real_dims[0] - 1) + is_odd;
    if (scale == 0) scale = detail::per_point(real_dims, Rank);
    const auto transform = Rank == 1 ? af_fft_c2r : Rank == 2 ? af_fft2_c2r : af_fft3_c2r;
    return detail::make(transform, in.get(), scale, is_odd);
}

inline void setFFTPlanCacheSize(size_t size) { detail::check(af_set_fft_plan_cache_size(size)); }

} // namespace af
