/* Gradients for neural networks. */
#ifndef AF_ML_H
#define AF_ML_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Takes the gradient at the `output` of af_convolve2_nn back to its filter, for
 * AF_CONV_GRADIENT_FILTER. Every other kind gives the gradient at its signal.
 */
AFAPI af_err af_convolve2_gradient_nn(af_array *out, af_array incoming_gradient, af_array signal,
                                      af_array filter, af_array output, unsigned stride_dims,
                                      const dim_t *strides, unsigned padding_dims,
                                      const dim_t *paddings, unsigned dilation_dims,
                                      const dim_t *dilations, af_conv_gradient_type kind);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
