// Arithmetic on the host with cfloat and cdouble.
#pragma once

#include <complex>
#include <istream>
#include <ostream>

namespace af {

namespace detail {

inline std::complex<float> to_std(const cfloat &z) { return {z.real, z.imag}; }
inline std::complex<double> to_std(const cdouble &z) { return {z.real, z.imag}; }
inline cfloat from_std(const std::complex<float> &z) { return {z.real(), z.imag()}; }
inline cdouble from_std(const std::complex<double> &z) { return {z.real(), z.imag()}; }
inline cdouble widen(const cfloat &z) { return {z.real, z.imag}; }

} // namespace detail

#define AF_CXX_COMPLEX_OPERATOR(C, Real, op)                                            \
    inline C operator op(const C &a, const C &b) {                                      \
        return detail::from_std(detail::to_std(a) op detail::to_std(b));                \
    }                                                                                   \
    inline C operator op(const C &a, double b) { return a op C(static_cast<Real>(b)); } \
    inline C operator op(double a, const C &b) { return C(static_cast<Real>(a)) op b; }

#define AF_CXX_COMPLEX_ARITHMETIC(op)                               \
    AF_CXX_COMPLEX_OPERATOR(cfloat, float, op)                      \
    AF_CXX_COMPLEX_OPERATOR(cdouble, double, op)                    \
    inline cdouble operator op(const cfloat &a, const cdouble &b) { \
        return detail::widen(a) op b;                               \
    }                                                               \
    inline cdouble operator op(const cdouble &a, const cfloat &b) { return a op detail::widen(b); }

AF_CXX_COMPLEX_ARITHMETIC(+)
AF_CXX_COMPLEX_ARITHMETIC(-)
AF_CXX_COMPLEX_ARITHMETIC(*)
AF_CXX_COMPLEX_ARITHMETIC(/)
#undef AF_CXX_COMPLEX_ARITHMETIC
#undef AF_CXX_COMPLEX_OPERATOR

#define AF_CXX_COMPLEX_FUNCTIONS(C, Real)                                           \
    inline Real real(const C &z) { return z.real; }                                 \
    inline Real imag(const C &z) { return z.imag; }                                 \
    inline Real abs(const C &z) { return std::abs(detail::to_std(z)); }             \
    inline C conj(const C &z) { return {z.real, -z.imag}; }                         \
    inline bool operator==(const C &a, const C &b) {                                \
        return a.real == b.real && a.imag == b.imag;                                \
    }                                                                               \
    inline bool operator!=(const C &a, const C &b) { return !(a == b); }            \
    inline std::ostream &operator<<(std::ostream &out, const C &z) {                \
        return out << '(' << z.real << ", " << z.imag << ')';                       \
    }                                                                               \
    inline std::istream &operator>>(std::istream &in, C &z) {                       \
        char punctuation;                                                           \
        return in >> punctuation >> z.real >> punctuation >> z.imag >> punctuation; \
    }

AF_CXX_COMPLEX_FUNCTIONS(cfloat, float)
AF_CXX_COMPLEX_FUNCTIONS(cdouble, double)
#undef AF_CXX_COMPLEX_FUNCTIONS

} // namespace af
