// How host types map to element types.
#pragma once

#include "complex.hpp"

#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

using intl = long long;
using uintl = unsigned long long;

namespace af {

class array;
class array_proxy;
class seq;

using trans = af_mat_prop;

inline constexpr double Pi = 3.14159265358979323846;
inline constexpr double Inf = std::numeric_limits<double>::infinity();
inline constexpr double NaN = std::numeric_limits<double>::quiet_NaN();

namespace detail {

template <class T> struct traits;

#define AF_CXX_TRAITS(T, Base, stored, constant, name) \
    template <> struct traits<T> {                     \
        enum { af_type = stored, ctype = constant };   \
        using base_type = Base;                        \
        static const char *getName() { return name; }  \
    };

AF_CXX_TRAITS(half, half, f16, f16, "half")
AF_CXX_TRAITS(float, float, f32, f32, "float")
AF_CXX_TRAITS(double, double, f64, f32, "double")
AF_CXX_TRAITS(cfloat, float, c32, c32, "std::complex<float>")
AF_CXX_TRAITS(cdouble, double, c64, c64, "std::complex<double>")
AF_CXX_TRAITS(bool, bool, b8, f32, "bool")
AF_CXX_TRAITS(char, char, b8, f32, "char")
AF_CXX_TRAITS(signed char, signed char, s8, f32, "schar")
AF_CXX_TRAITS(unsigned char, unsigned char, u8, f32, "uchar")
AF_CXX_TRAITS(short, short, s16, s16, "short")
AF_CXX_TRAITS(unsigned short, unsigned short, u16, u16, "ushort")
AF_CXX_TRAITS(int, int, s32, f32, "int")
AF_CXX_TRAITS(unsigned, unsigned, u32, f32, "uint")
AF_CXX_TRAITS(long long, long long, s64, s64, "long")
AF_CXX_TRAITS(unsigned long long, unsigned long long, u64, u64, "ulong")
#undef AF_CXX_TRAITS

template <> struct traits<long> : traits<std::conditional_t<sizeof(long) == 8, long long, int>> {};
template <>
struct traits<unsigned long>
    : traits<std::conditional_t<sizeof(long) == 8, unsigned long long, unsigned>> {};
template <> struct traits<std::complex<float>> : traits<cfloat> {};
template <> struct traits<std::complex<double>> : traits<cdouble> {};

} // namespace detail

/// `af_type` is the element type that stores a `T`, and `ctype` is the one that `constant` picks
/// for a `T`. A program may specialise this for a type of its own.
template <class T> struct dtype_traits : detail::traits<T> {};

namespace detail {

template <class T> inline constexpr dtype dtype_of = static_cast<dtype>(dtype_traits<T>::af_type);

template <class T>
inline constexpr bool is_complex =
    std::is_same_v<T, cfloat> || std::is_same_v<T, cdouble> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A number, an unscoped enumerator, or a class that converts to a number. This layer's own classes
/// are ruled out first, since they may still be incomplete.
template <class T>
inline constexpr bool is_real =
    std::conjunction_v<std::negation<std::is_same<T, array>>,
                       std::negation<std::is_same<T, array_proxy>>,
                       std::negation<std::is_same<T, seq>>, std::is_convertible<const T &, double>>;

template <class T> using if_real = std::enable_if_t<is_real<T>, int>;
template <class T> using if_scalar = std::enable_if_t<is_real<T> || is_complex<T>, int>;
template <class T> using if_element = std::enable_if_t<std::is_arithmetic_v<T> || is_complex<T>, int>;

template <class Number> struct overload {
    static Number pick(Number);
};
template <class... Numbers> struct overloads : overload<Numbers>... {
    using overload<Numbers>::pick...;
};
using numbers = overloads<bool, char, signed char, unsigned char, short, unsigned short, int,
                          unsigned, long, unsigned long, long long, unsigned long long, float, double>;

/// The built-in type that a real `T` converts to best, or `double` if there is no best.
template <class T, class = void> struct best_number {
    using type = double;
};
template <class T>
struct best_number<T, std::void_t<decltype(numbers::pick(std::declval<const T &>()))>> {
    using type = decltype(numbers::pick(std::declval<const T &>()));
};

/// A real scalar as a built-in number. A `long double` stays as it is.
template <class T> constexpr auto as_number(const T &x) {
    if constexpr (std::is_arithmetic_v<T>) return x;
    else return static_cast<typename best_number<T>::type>(x);
}

constexpr bool is_complex_type(dtype type) { return type == c32 || type == c64; }

/// The element type of a scalar operand taken alone.
template <class T> constexpr dtype scalar_type() {
    if constexpr (is_complex<T>) return dtype_of<T>;
    else return dtype_of<typename best_number<T>::type>;
}

/// The element type that a scalar takes beside an array: it never raises the array's precision.
constexpr dtype operand_type(dtype scalar, dtype array) {
    if (is_complex_type(scalar)) return array == f64 || array == c64 ? c64 : c32;
    if (array == f32 || array == f64 || is_complex_type(array)) return array;
    if (scalar == f32 || scalar == f64) return array == f16 ? f16 : f32;
    return scalar;
}

/// The nearest half-precision number, ties to even.
inline half to_half(double x) {
    constexpr double overflow = 65520, least_normal = 0x1p-14;
    const double magnitude = std::fabs(x);
    int bits = std::isnan(x) ? 0x7e00 : 0x7c00;
    if (magnitude < overflow) {
        const int exponent = std::ilogb(std::fmax(magnitude, least_normal));
        // The leading bit of the significand, and any carry, add themselves to the exponent.
        const double significand = std::nearbyint(std::ldexp(magnitude, 10 - exponent));
        bits = ((exponent + 14) << 10) + static_cast<int>(significand);
    }
    half result{};
    result.data_ = static_cast<unsigned short>(std::signbit(x) ? bits | 0x8000 : bits);
    return result;
}

/// The two doubles of a whole-array reduction as a `T`.
template <class T> T from_parts(double re, [[maybe_unused]] double im) {
    if constexpr (is_complex<T>) {
        using Real = typename dtype_traits<T>::base_type;
        return T{static_cast<Real>(re), static_cast<Real>(im)};
    } else if constexpr (std::is_same_v<T, half>) {
        return to_half(re);
    } else {
        return static_cast<T>(re);
    }
}

} // namespace detail
} // namespace af
