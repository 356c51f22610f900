/* The elements of c32 and c64 arrays. */
#ifndef AF_COMPLEX_H
#define AF_COMPLEX_H

#include <af/defines.h>

/* In C++ the types belong to `af`, so that argument-dependent lookup finds their operators. */
#ifdef __cplusplus
namespace af {
#endif

typedef struct af_cfloat {
    float real;
    float imag;
#ifdef __cplusplus
    constexpr af_cfloat(float re = 0, float im = 0) : real(re), imag(im) {}
#endif
} af_cfloat;

typedef struct af_cdouble {
    double real;
    double imag;
#ifdef __cplusplus
    constexpr af_cdouble(double re = 0, double im = 0) : real(re), imag(im) {}
#endif
} af_cdouble;

#ifdef __cplusplus
using cfloat = af_cfloat;
using cdouble = af_cdouble;
} // namespace af

using af::af_cdouble;
using af::af_cfloat;

#include <af/cxx/all.hpp>
#endif

#endif
