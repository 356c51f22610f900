// The whole C++ layer. Programs reach it through <arrayfire.h> or any header in af/.
#ifndef AF_CXX_ALL_HPP
#define AF_CXX_ALL_HPP

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#error "the C++ layer of this library needs C++17 or later"
#endif

// The C declarations, on which every file below rests.
#include <arrayfire.h>

#include "algorithm.hpp"
#include "arith.hpp"
#include "blas.hpp"
#include "colour.hpp"
#include "compatible.hpp"
#include "convolve.hpp"
#include "data.hpp"
#include "device.hpp"
#include "event.hpp"
#include "fft.hpp"
#include "geometry.hpp"
#include "image_files.hpp"
#include "image_filters.hpp"
#include "internal.hpp"
#include "lapack.hpp"
#include "morphology.hpp"
#include "random.hpp"
#include "signal.hpp"
#include "sparse.hpp"
#include "statistics.hpp"
#include "timing.hpp"
#include "util.hpp"
#include "vision.hpp"
#include "window.hpp"

#endif
