// Convolutions, their gradients and inverses, and the patches of images.
#pragma once

#include "indexing.hpp"

namespace af {

inline array convolve1(const array &signal, const array &filter, convMode mode = AF_CONV_DEFAULT,
                       convDomain domain = AF_CONV_AUTO) {
    return detail::make(af_convolve1, signal.get(), filter.get(), mode, domain);
}
inline array convolve2(const array &signal, const array &filter, convMode mode = AF_CONV_DEFAULT,
                       convDomain domain = AF_CONV_AUTO) {
    return detail::make(af_convolve2, signal.get(), filter.get(), mode, domain);
}
inline array convolve3(const array &signal, const array &filter, convMode mode = AF_CONV_DEFAULT,
                       convDomain domain = AF_CONV_AUTO) {
    return detail::make(af_convolve3, signal.get(), filter.get(), mode, domain);
}

/// Along as many axes as both operands have, up to three.
inline array convolve(const array &signal, const array &filter, convMode mode = AF_CONV_DEFAULT,
                      convDomain domain = AF_CONV_AUTO) {
    return convolve3(signal, filter, mode, domain);
}
inline array convolve(const array &column_filter, const array &row_filter, const array &signal,
                      convMode mode = AF_CONV_DEFAULT) {
    return detail::make(af_convolve2_sep, column_filter.get(), row_filter.get(), signal.get(),
                        mode);
}
inline array filter(const array &image, const array &kernel) { return convolve(image, kernel); }

inline array fftConvolve1(const array &signal, const array &filter,
                          convMode mode = AF_CONV_DEFAULT) {
    return detail::make(af_fft_convolve1, signal.get(), filter.get(), mode);
}
inline array fftConvolve2(const array &signal, const array &filter,
                          convMode mode = AF_CONV_DEFAULT) {
    return detail::make(af_fft_convolve2, signal.get(), filter.get(), mode);
}
inline array fftConvolve3(const array &signal, const array &filter,
                          convMode mode = AF_CONV_DEFAULT) {
    return detail::make(af_fft_convolve3, signal.get(), filter.get(), mode);
}
inline array fftConvolve(const array &signal, const array &filter,
                         convMode mode = AF_CONV_DEFAULT) {
    return convolve(signal, filter, mode, AF_CONV_FREQ);
}

inline array fir(const array &b, const array &x) { return detail::make(af_fir, b.get(), x.get()); }

inline array convolve2NN(const array &signal, const array &filter, const dim4 &stride,
                         const dim4 &padding, const dim4 &dilation) {
    return detail::make(af_convolve2_nn, signal.get(), filter.get(), 2u, stride.get(), 2u,
                        padding.get(), 2u, dilation.get());
}
inline array convolve2GradientNN(const array &incoming_gradient, const array &signal,
                                 const array &filter, const array &output, const dim4 &stride,
                                 const dim4 &padding, const dim4 &dilation, convGradientType kind) {
    return detail::make(af_convolve2_gradient_nn, incoming_gradient.get(), signal.get(),
                        filter.get(), output.get(), 2u, stride.get(), 2u, padding.get(), 2u,
                        dilation.get(), kind);
}

inline array unwrap(const array &in, dim_t wx, dim_t wy, dim_t sx, dim_t sy, dim_t px = 0,
                    dim_t py = 0, bool is_column = true) {
    return detail::make(af_unwrap, in.get(), wx, wy, sx, sy, px, py, is_column);
}
inline array wrap(const array &in, dim_t ox, dim_t oy, dim_t wx, dim_t wy, dim_t sx, dim_t sy,
                  dim_t px = 0, dim_t py = 0, bool is_column = true) {
    return detail::make(af_wrap, in.get(), ox, oy, wx, wy, sx, sy, px, py, is_column);
}

inline array iterativeDeconv(const array &in, const array &psf, unsigned iterations,
                             float relaxation, iterativeDeconvAlgo algorithm) {
    return detail::make(af_iterative_deconv, in.get(), psf.get(), iterations, relaxation,
                        algorithm);
}
inline array inverseDeconv(const array &in, const array &psf, float gamma,
                           inverseDeconvAlgo algorithm) {
    return detail::make(af_inverse_deconv, in.get(), psf.get(), gamma, algorithm);
}

} // namespace af
