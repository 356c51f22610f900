// Factorisations, solvers and norms.
#pragma once

#include "indexing.hpp"

namespace af {
namespace detail {

/// As `make_two`, for three factors of `in`.
inline void factorise(array &first, array &second, array &third,
                      af_err (*function)(af_array *, af_array *, af_array *, af_array),
                      const array &in) {
    af_array factors[3] = {};
    check(function(&factors[0], &factors[1], &factors[2], in.get()));
    first.set(factors[0]);
    second.set(factors[1]);
    third.set(factors[2]);
}

} // namespace detail

inline void svd(array &u, array &s, array &vt, const array &in) {
    detail::factorise(u, s, vt, af_svd, in);
}
inline void svdInPlace(array &u, array &s, array &vt, array &in) {
    detail::factorise(u, s, vt, af_svd_inplace, in);
}

inline void lu(array &lower, array &upper, array &pivot, const array &in) {
    detail::factorise(lower, upper, pivot, af_lu, in);
}
inline void luInPlace(array &pivot, array &in, bool is_lapack_piv = true) {
    pivot = detail::make(af_lu_inplace, in.get(), is_lapack_piv);
}
inline void lu(array &out, array &pivot, const array &in, bool is_lapack_piv = true) {
    out = in.copy();
    luInPlace(pivot, out, is_lapack_piv);
}

inline void qr(array &q, array &r, array &tau, const array &in) {
    detail::factorise(q, r, tau, af_qr, in);
}
inline void qrInPlace(array &tau, array &in) { tau = detail::make(af_qr_inplace, in.get()); }
inline void qr(array &out, array &tau, const array &in) {
    out = in.copy();
    qrInPlace(tau, out);
}

/// Returns 0, or the order of the first leading square that is not positive definite.
inline int cholesky(array &out, const array &in, bool is_upper = true) {
    af_array factor = nullptr;
    int info = 0;
    detail::check(af_cholesky(&factor, &info, in.get(), is_upper));
    out.set(factor);
    return info;
}
inline int choleskyInPlace(array &in, bool is_upper = true) {
    return detail::query(af_cholesky_inplace, in.get(), is_upper);
}

inline array solve(const array &a, const array &b, matProp options = AF_MAT_NONE) {
    return detail::make(af_solve, a.get(), b.get(), options);
}
inline array solveLU(const array &a, const array &piv, const array &b,
                     matProp options = AF_MAT_NONE) {
    return detail::make(af_solve_lu, a.get(), piv.get(), b.get(), options);
}
inline array inverse(const array &in, matProp options = AF_MAT_NONE) {
    return detail::make(af_inverse, in.get(), options);
}
inline array pinverse(const array &in, double tol = 1e-6, matProp options = AF_MAT_NONE) {
    return detail::make(af_pinverse, in.get(), tol, options);
}

inline unsigned rank(const array &in, double tol = 1e-5) {
    return detail::query(af_rank, in.get(), tol);
}
template <class T> T det(const array &in) { return detail::number<T>(af_det, in.get()); }
inline double norm(const array &in, normType type = AF_NORM_EUCLID, double p = 1, double q = 1) {
    return detail::query(af_norm, in.get(), type, p, q);
}

inline bool isLAPACKAvailable() { return detail::query(af_is_lapack_available); }

} // namespace af
