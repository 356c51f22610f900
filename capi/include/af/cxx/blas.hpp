// Matrix products and transposes.
#pragma once

#include "indexing.hpp"

namespace af {

inline array matmul(const array &a, const array &b, matProp optLhs = AF_MAT_NONE,
                    matProp optRhs = AF_MAT_NONE) {
    return detail::make(af_matmul, a.get(), b.get(), optLhs, optRhs);
}
inline array matmulNT(const array &a, const array &b) {
    return matmul(a, b, AF_MAT_NONE, AF_MAT_TRANS);
}
inline array matmulTN(const array &a, const array &b) {
    return matmul(a, b, AF_MAT_TRANS, AF_MAT_NONE);
}
inline array matmulTT(const array &a, const array &b) {
    return matmul(a, b, AF_MAT_TRANS, AF_MAT_TRANS);
}

// A chain is bracketed so that the product made on the way is the smaller one.
inline array matmul(const array &a, const array &b, const array &c) {
    const bool left_first = a.dims(0) * b.dims(1) < b.dims(0) * c.dims(1);
    return left_first ? matmul(matmul(a, b), c) : matmul(a, matmul(b, c));
}
inline array matmul(const array &a, const array &b, const array &c, const array &d) {
    const bool left_first = a.dims(0) * c.dims(1) < b.dims(0) * d.dims(1);
    return left_first ? matmul(matmul(a, b, c), d) : matmul(a, matmul(b, c, d));
}

inline array dot(const array &a, const array &b, matProp optLhs = AF_MAT_NONE,
                 matProp optRhs = AF_MAT_NONE) {
    return detail::make(af_dot, a.get(), b.get(), optLhs, optRhs);
}
template <class T>
T dot(const array &a, const array &b, matProp optLhs = AF_MAT_NONE, matProp optRhs = AF_MAT_NONE) {
    return detail::number<T>(af_dot_all, a.get(), b.get(), optLhs, optRhs);
}

inline array transpose(const array &in, bool conjugate = false) {
    return conjugate ? in.H() : in.T();
}
inline void transposeInPlace(array &in, bool conjugate = false) {
    detail::check(af_transpose_inplace(in.get(), conjugate));
}

} // namespace af
