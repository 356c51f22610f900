// Operators and elementwise functions.
#pragma once

#include "indexing.hpp"

namespace af {
namespace detail {

inline array binary(binary_function function, const array &a, const array &b) {
    return make(function, a.get(), b.get(), gforGet());
}

/// A scalar as an operator's operand beside `other`.
template <class Scalar> array operand(const Scalar &x, const array &other) {
    return array(filled(x, other.dims(), operand_type(scalar_type<Scalar>(), other.type())));
}

/// A scalar as a named function's argument beside `other`: it takes that array's type, or that of
/// its real part.
inline array argument(double x, const array &other) {
    const dtype type = other.type();
    return array(filled(x, other.dims(), type == c32 ? f32 : type == c64 ? f64 : type));
}

inline array bound(double x, const array &other) {
    return array(filled(x, other.dims(), other.type()));
}

} // namespace detail

#define AF_CXX_OPERATOR(op, function)                              \
    inline array operator op(const array &a, const array &b) {     \
        return detail::binary(function, a, b);                     \
    }                                                              \
    template <class Scalar, detail::if_scalar<Scalar> = 0>         \
    array operator op(const array &a, const Scalar &b) {           \
        return detail::binary(function, a, detail::operand(b, a)); \
    }                                                              \
    template <class Scalar, detail::if_scalar<Scalar> = 0>         \
    array operator op(const Scalar &a, const array &b) {           \
        return detail::binary(function, detail::operand(a, b), b); \
    }

AF_CXX_OPERATOR(+, af_add)
AF_CXX_OPERATOR(-, af_sub)
AF_CXX_OPERATOR(*, af_mul)
AF_CXX_OPERATOR(/, af_div)
AF_CXX_OPERATOR(%, af_mod)
AF_CXX_OPERATOR(==, af_eq)
AF_CXX_OPERATOR(!=, af_neq)
AF_CXX_OPERATOR(<, af_lt)
AF_CXX_OPERATOR(<=, af_le)
AF_CXX_OPERATOR(>, af_gt)
AF_CXX_OPERATOR(>=, af_ge)
AF_CXX_OPERATOR(&&, af_and)
AF_CXX_OPERATOR(||, af_or)
AF_CXX_OPERATOR(&, af_bitand)
AF_CXX_OPERATOR(|, af_bitor)
AF_CXX_OPERATOR(^, af_bitxor)
AF_CXX_OPERATOR(<<, af_bitshiftl)
AF_CXX_OPERATOR(>>, af_bitshiftr)
#undef AF_CXX_OPERATOR

#define AF_CXX_BINARY(name, function)                                                            \
    inline array name(const array &a, const array &b) { return detail::binary(function, a, b); } \
    inline array name(const array &a, double b) {                                                \
        return detail::binary(function, a, detail::argument(b, a));                              \
    }                                                                                            \
    inline array name(double a, const array &b) {                                                \
        return detail::binary(function, detail::argument(a, b), b);                              \
    }

AF_CXX_BINARY(atan2, af_atan2)
AF_CXX_BINARY(complex, af_cplx2)
AF_CXX_BINARY(hypot, af_hypot)
AF_CXX_BINARY(max, af_maxof)
AF_CXX_BINARY(min, af_minof)
AF_CXX_BINARY(mod, af_mod)
AF_CXX_BINARY(pow, af_pow)
AF_CXX_BINARY(rem, af_rem)
AF_CXX_BINARY(root, af_root)
#undef AF_CXX_BINARY

// Without these, std::min and std::max would be the better match for two parts.
inline array min(const array_proxy &a, const array_proxy &b) {
    return detail::binary(af_minof, a, b);
}
inline array max(const array_proxy &a, const array_proxy &b) {
    return detail::binary(af_maxof, a, b);
}

#define AF_CXX_UNARY_AS(name, function) \
    inline array name(const array &in) { return detail::make(function, in.get()); }
#define AF_CXX_UNARY(name) AF_CXX_UNARY_AS(name, af_##name)

AF_CXX_UNARY(abs)
AF_CXX_UNARY(acos)
AF_CXX_UNARY(acosh)
AF_CXX_UNARY(arg)
AF_CXX_UNARY(asin)
AF_CXX_UNARY(asinh)
AF_CXX_UNARY(atan)
AF_CXX_UNARY(atanh)
AF_CXX_UNARY(cbrt)
AF_CXX_UNARY(ceil)
AF_CXX_UNARY(conjg)
AF_CXX_UNARY(cos)
AF_CXX_UNARY(cosh)
AF_CXX_UNARY(erf)
AF_CXX_UNARY(erfc)
AF_CXX_UNARY(exp)
AF_CXX_UNARY(expm1)
AF_CXX_UNARY(factorial)
AF_CXX_UNARY(floor)
AF_CXX_UNARY(imag)
AF_CXX_UNARY(iszero)
AF_CXX_UNARY(lgamma)
AF_CXX_UNARY(log)
AF_CXX_UNARY(log10)
AF_CXX_UNARY(log1p)
AF_CXX_UNARY(log2)
AF_CXX_UNARY(pow2)
AF_CXX_UNARY(real)
AF_CXX_UNARY(round)
AF_CXX_UNARY(rsqrt)
AF_CXX_UNARY(sigmoid)
AF_CXX_UNARY(sign)
AF_CXX_UNARY(sin)
AF_CXX_UNARY(sinh)
AF_CXX_UNARY(sqrt)
AF_CXX_UNARY(tan)
AF_CXX_UNARY(tanh)
AF_CXX_UNARY(tgamma)
AF_CXX_UNARY(trunc)
AF_CXX_UNARY_AS(complex, af_cplx)
AF_CXX_UNARY_AS(isInf, af_isinf)
AF_CXX_UNARY_AS(isNaN, af_isnan)
#undef AF_CXX_UNARY
#undef AF_CXX_UNARY_AS

inline array clamp(const array &in, const array &lo, const array &hi) {
    return detail::make(af_clamp, in.get(), lo.get(), hi.get(), gforGet());
}
inline array clamp(const array &in, const array &lo, double hi) {
    return clamp(in, lo, detail::bound(hi, lo));
}
inline array clamp(const array &in, double lo, const array &hi) {
    return clamp(in, detail::bound(lo, hi), hi);
}
inline array clamp(const array &in, double lo, double hi) {
    return clamp(in, detail::bound(lo, in), detail::bound(hi, in));
}

using batchFunc_t = array (*)(const array &, const array &);

/// Calls `function` with axes of length 1 stretching to match.
inline array batchFunc(const array &a, const array &b, batchFunc_t function) {
    const detail::batch_scope scope;
    return function(a, b);
}

} // namespace af
