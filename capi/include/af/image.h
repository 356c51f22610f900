/* Image gradients. */
#ifndef AF_IMAGE_H
#define AF_IMAGE_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The derivatives of a floating-point array along axis 0 (`dx`) and axis 1 (`dy`): central
 * differences inside, and one-sided ones at the edges. Axes 2 and 3 are batches.
 */
AFAPI af_err af_gradient(af_array *dx, af_array *dy, af_array in);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
