// Making arrays and rearranging their elements.
#pragma once

#include "arith.hpp"

namespace af {

inline array tile(const array &in, unsigned x, unsigned y = 1, unsigned z = 1, unsigned w = 1) {
    return detail::make(af_tile, in.get(), x, y, z, w);
}
inline array tile(const array &in, const dim4 &times) {
    const auto along = [&](unsigned axis) {
        if (times[axis] != static_cast<unsigned>(times[axis]))
            throw exception("tile: a count is negative or too large", AF_ERR_SIZE);
        return static_cast<unsigned>(times[axis]);
    };
    return tile(in, along(0), along(1), along(2), along(3));
}

#define AF_CXX_CONSTANT_TYPE dtype type = static_cast<dtype>(dtype_traits<T>::ctype)

template <class T> array constant(T value, const dim4 &dims, AF_CXX_CONSTANT_TYPE) {
    if constexpr (std::is_same_v<T, half>)
        return constant(array(1, &value).as(f32).scalar<float>(), dims, type);
    else return array(detail::filled(value, dims, type));
}
template <class T> array constant(T value, dim_t d0, AF_CXX_CONSTANT_TYPE) {
    return constant(value, dim4(d0), type);
}
template <class T> array constant(T value, dim_t d0, dim_t d1, AF_CXX_CONSTANT_TYPE) {
    return constant(value, dim4(d0, d1), type);
}
template <class T> array constant(T value, dim_t d0, dim_t d1, dim_t d2, AF_CXX_CONSTANT_TYPE) {
    return constant(value, dim4(d0, d1, d2), type);
}
template <class T>
array constant(T value, dim_t d0, dim_t d1, dim_t d2, dim_t d3, AF_CXX_CONSTANT_TYPE) {
    return constant(value, dim4(d0, d1, d2, d3), type);
}
#undef AF_CXX_CONSTANT_TYPE

#define AF_CXX_GENERATOR(name)                                                                   \
    inline array name(const dim4 &dims, dtype type = f32) {                                      \
        return detail::make(af_##name, detail::rank(dims), dims.get(), type);                    \
    }                                                                                            \
    inline array name(dim_t d0, dtype type = f32) { return name(dim4(d0), type); }               \
    inline array name(dim_t d0, dim_t d1, dtype type = f32) { return name(dim4(d0, d1), type); } \
    inline array name(dim_t d0, dim_t d1, dim_t d2, dtype type = f32) {                          \
        return name(dim4(d0, d1, d2), type);                                                     \
    }                                                                                            \
    inline array name(dim_t d0, dim_t d1, dim_t d2, dim_t d3, dtype type = f32) {                \
        return name(dim4(d0, d1, d2, d3), type);                                                 \
    }

AF_CXX_GENERATOR(identity)
AF_CXX_GENERATOR(randn)
AF_CXX_GENERATOR(randu)
#undef AF_CXX_GENERATOR

/// Each element's position along `seq_dim`; a negative one means axis 0.
inline array range(const dim4 &dims, int seq_dim = -1, dtype type = f32) {
    return detail::make(af_range, detail::rank(dims), dims.get(), seq_dim < 0 ? 0 : seq_dim, type);
}
inline array range(dim_t d0, dim_t d1 = 1, dim_t d2 = 1, dim_t d3 = 1, int seq_dim = -1,
                   dtype type = f32) {
    return range(dim4(d0, d1, d2, d3), seq_dim, type);
}
/// Two integers are two lengths. Without this they would match the forms above equally well.
template <class Length, std::enable_if_t<std::is_integral_v<Length>, int> = 0>
array range(Length d0, int d1) {
    return range(dim4(static_cast<dim_t>(d0), d1));
}

/// 0, 1, 2 and so on through `dims`, then tiled.
inline array iota(const dim4 &dims, const dim4 &tile_dims = dim4(1), dtype type = f32) {
    return detail::make(af_iota, detail::rank(dims), dims.get(), detail::rank(tile_dims),
                        tile_dims.get(), type);
}

inline seq::operator array() const {
    const double count = (s.end - s.begin + s.step) / s.step;
    if (!(count >= 0 && count < 0x1p63))
        throw exception("only a seq that reaches its end converts to an array", AF_ERR_SIZE);
    const dim_t length = static_cast<dim_t>(count);
    return s.begin + s.step * (m_gfor ? range(1, 1, 1, length, 3) : range(length));
}

inline array diag(const array &in, int num = 0, bool extract = true) {
    return detail::make(extract ? af_diag_extract : af_diag_create, in.get(), num);
}
inline array lower(const array &in, bool is_unit_diag = false) {
    return detail::make(af_lower, in.get(), is_unit_diag);
}
inline array upper(const array &in, bool is_unit_diag = false) {
    return detail::make(af_upper, in.get(), is_unit_diag);
}

inline array join(int dim, const array &a, const array &b) {
    return detail::make(af_join, dim, a.get(), b.get());
}
inline array join(int dim, const array &a, const array &b, const array &c) {
    const af_array parts[] = {a.get(), b.get(), c.get()};
    return detail::make(af_join_many, dim, 3u, parts);
}
inline array join(int dim, const array &a, const array &b, const array &c, const array &d) {
    const af_array parts[] = {a.get(), b.get(), c.get(), d.get()};
    return detail::make(af_join_many, dim, 4u, parts);
}

inline array moddims(const array &in, unsigned ndims, const dim_t *dims) {
    return detail::make(af_moddims, in.get(), ndims, dims);
}
inline array moddims(const array &in, const dim4 &dims) {
    return moddims(in, detail::rank(dims), dims.get());
}
inline array moddims(const array &in, dim_t d0, dim_t d1 = 1, dim_t d2 = 1, dim_t d3 = 1) {
    return array(in, d0, d1, d2, d3);
}

inline array flat(const array &in) { return detail::make(af_flat, in.get()); }
inline array flip(const array &in, unsigned dim) { return detail::make(af_flip, in.get(), dim); }
inline array reorder(const array &in, unsigned x, unsigned y = 1, unsigned z = 2, unsigned w = 3) {
    return detail::make(af_reorder, in.get(), x, y, z, w);
}
inline array shift(const array &in, int x, int y = 0, int z = 0, int w = 0) {
    return detail::make(af_shift, in.get(), x, y, z, w);
}
inline array pad(const array &in, const dim4 &before, const dim4 &after, borderType fill) {
    return detail::make(af_pad, in.get(), 4u, before.get(), 4u, after.get(), fill);
}

namespace detail {

/// Whichever of three C functions takes a `T` without loss.
template <class T, class Double, class Signed, class Unsigned>
constexpr auto lossless([[maybe_unused]] Double of_double, [[maybe_unused]] Signed of_signed,
                        [[maybe_unused]] Unsigned of_unsigned) {
    if constexpr (scalar_type<T>() == s64) return of_signed;
    else if constexpr (scalar_type<T>() == u64) return of_unsigned;
    else return of_double;
}

} // namespace detail

/// `a` where `cond` holds, else `b`.
inline array select(const array &cond, const array &a, const array &b) {
    return detail::make(af_select, cond.get(), a.get(), b.get());
}
template <class T, detail::if_real<T> = 0>
array select(const array &cond, const array &a, const T &b) {
    return detail::make(
        detail::lossless<T>(af_select_scalar_r, af_select_scalar_r_long, af_select_scalar_r_ulong),
        cond.get(), a.get(), detail::as_number(b));
}
template <class T, detail::if_real<T> = 0>
array select(const array &cond, const T &a, const array &b) {
    return detail::make(
        detail::lossless<T>(af_select_scalar_l, af_select_scalar_l_long, af_select_scalar_l_ulong),
        cond.get(), detail::as_number(a), b.get());
}

/// Keeps `a` where `cond` holds, and writes `b` elsewhere.
inline void replace(array &a, const array &cond, const array &b) {
    detail::check(af_replace(a.get(), cond.get(), b.get()));
}
template <class T, detail::if_real<T> = 0>
void replace(array &a, const array &cond, const T &b) {
    const auto function =
        detail::lossless<T>(af_replace_scalar, af_replace_scalar_long, af_replace_scalar_ulong);
    detail::check(function(a.get(), cond.get(), detail::as_number(b)));
}

} // namespace af
