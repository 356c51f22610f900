/*
 * ArrayFire's interface for C99 and C++17, as far as this library has it. af/cuda.h and
 * af/macros.h are included separately.
 *
 * There is no include guard: the first header below brings in the C++ layer, which includes this
 * file again to get the rest.
 */
#include <af/algorithm.h>
#include <af/arith.h>
#include <af/array.h>
#include <af/backend.h>
#include <af/blas.h>
#include <af/complex.h>
#include <af/constants.h>
#include <af/data.h>
#include <af/defines.h>
#include <af/device.h>
#include <af/event.h>
#include <af/exception.h>
#include <af/features.h>
#include <af/half.h>
#include <af/image.h>
#include <af/index.h>
#include <af/internal.h>
#include <af/lapack.h>
#include <af/ml.h>
#include <af/random.h>
#include <af/seq.h>
#include <af/signal.h>
#include <af/sparse.h>
#include <af/statistics.h>
#include <af/util.h>
#include <af/version.h>
#include <af/vision.h>
