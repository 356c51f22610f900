// Reductions, scans, differences, sorting and sets.
#pragma once

#include "indexing.hpp"

// A `dim` of -1 means the first axis longer than 1. The forms with a type, such as `sum<float>(a)`,
// reduce the whole array; `sum<array>(a)` leaves that result on the device.

namespace af {

#define AF_CXX_REDUCTION(name, c_name)                                                             \
    inline array name(const array &in, int dim = -1) {                                             \
        return detail::make(c_name, in.get(), detail::axis_or_first(dim, in));                     \
    }                                                                                              \
    template <class T> T name(const array &in) {                                                   \
        if constexpr (std::is_same_v<T, array>) return detail::make(c_name##_all_array, in.get()); \
        else return detail::number<T>(c_name##_all, in.get());                                     \
    }                                                                                              \
    inline void name##ByKey(array &keys_out, array &vals_out, const array &keys,                   \
                            const array &vals, int dim = -1) {                                     \
        detail::make_two(keys_out, vals_out, c_name##_by_key, keys.get(), vals.get(),              \
                         detail::axis_or_first(dim, vals));                                        \
    }

AF_CXX_REDUCTION(sum, af_sum)
AF_CXX_REDUCTION(product, af_product)
AF_CXX_REDUCTION(min, af_min)
AF_CXX_REDUCTION(max, af_max)
AF_CXX_REDUCTION(allTrue, af_all_true)
AF_CXX_REDUCTION(anyTrue, af_any_true)
AF_CXX_REDUCTION(count, af_count)
#undef AF_CXX_REDUCTION

// The forms that read each NaN as `nanval`.
#define AF_CXX_NAN_REDUCTION(name)                                                              \
    inline array name(const array &in, int dim, double nanval) {                                \
        return detail::make(af_##name##_nan, in.get(), detail::axis_or_first(dim, in), nanval); \
    }                                                                                           \
    template <class T> T name(const array &in, double nanval) {                                 \
        if constexpr (std::is_same_v<T, array>)                                                 \
            return detail::make(af_##name##_nan_all_array, in.get(), nanval);                   \
        else return detail::number<T>(af_##name##_nan_all, in.get(), nanval);                   \
    }                                                                                           \
    inline void name##ByKey(array &keys_out, array &vals_out, const array &keys,                \
                            const array &vals, int dim, double nanval) {                        \
        detail::make_two(keys_out, vals_out, af_##name##_by_key_nan, keys.get(), vals.get(),    \
                         detail::axis_or_first(dim, vals), nanval);                             \
    }

AF_CXX_NAN_REDUCTION(sum)
AF_CXX_NAN_REDUCTION(product)
#undef AF_CXX_NAN_REDUCTION

// The forms that also give the position of the extreme.
#define AF_CXX_EXTREME(name)                                                              \
    inline void name(array &val, array &idx, const array &in, int dim = -1) {             \
        detail::make_two(val, idx, af_i##name, in.get(), detail::axis_or_first(dim, in)); \
    }                                                                                     \
    template <class T> void name(T *val, unsigned *idx, const array &in) {                \
        *val = detail::number<T>(af_i##name##_all, idx, in.get());                        \
    }

AF_CXX_EXTREME(min)
AF_CXX_EXTREME(max)
#undef AF_CXX_EXTREME

/// The maximum of the first `ragged_len` elements of each run along `dim`.
inline void max(array &val, array &idx, const array &in, const array &ragged_len, int dim) {
    detail::make_two(val, idx, af_max_ragged, in.get(), ragged_len.get(), dim);
}

inline array accum(const array &in, int dim = 0) { return detail::make(af_accum, in.get(), dim); }
inline array scan(const array &in, int dim = 0, binaryOp op = AF_BINARY_ADD,
                  bool inclusive_scan = true) {
    return detail::make(af_scan, in.get(), dim, op, inclusive_scan);
}
inline array scanByKey(const array &key, const array &in, int dim = 0, binaryOp op = AF_BINARY_ADD,
                       bool inclusive_scan = true) {
    return detail::make(af_scan_by_key, key.get(), in.get(), dim, op, inclusive_scan);
}

inline array diff1(const array &in, int dim = 0) { return detail::make(af_diff1, in.get(), dim); }
inline array diff2(const array &in, int dim = 0) { return detail::make(af_diff2, in.get(), dim); }

/// Central differences, one-sided at the edges: `dx` along axis 0 and `dy` along axis 1.
inline void grad(array &dx, array &dy, const array &in) {
    detail::make_two(dx, dy, af_gradient, in.get());
}

inline array sort(const array &in, unsigned dim = 0, bool isAscending = true) {
    return detail::make(af_sort, in.get(), dim, isAscending);
}
inline void sort(array &out, array &indices, const array &in, unsigned dim = 0,
                 bool isAscending = true) {
    detail::make_two(out, indices, af_sort_index, in.get(), dim, isAscending);
}
inline void sort(array &out_keys, array &out_values, const array &keys, const array &values,
                 unsigned dim = 0, bool isAscending = true) {
    detail::make_two(out_keys, out_values, af_sort_by_key, keys.get(), values.get(), dim,
                     isAscending);
}

inline array setUnique(const array &in, bool is_sorted = false) {
    return detail::make(af_set_unique, in.get(), is_sorted);
}
inline array setUnion(const array &a, const array &b, bool is_unique = false) {
    return detail::make(af_set_union, a.get(), b.get(), is_unique);
}
inline array setIntersect(const array &a, const array &b, bool is_unique = false) {
    return detail::make(af_set_intersect, a.get(), b.get(), is_unique);
}

} // namespace af
