// Evenly spaced positions along an axis.
#pragma once

#include "exception.hpp"
#include "types.hpp"

#include <cmath>

namespace af {

constexpr bool isSpan(const af_seq &s) { return s.begin == 1 && s.end == 1 && s.step == 0; }

/// How many values `s` holds, with its bounds taken as they stand; 0 for `span`.
constexpr size_t seqElements(const af_seq &s) {
    if (s.step == 0) return 0;
    const double steps = (s.end - s.begin) / s.step;
    const double count = (steps < 0 ? -steps : steps) + 1;
    return count < 0x1p63 ? static_cast<size_t>(count) : 0;
}

/// How many positions `s` picks from an axis of `length`, where negative bounds count from its end.
inline dim_t calcDim(const af_seq &s, const dim_t &length) {
    if (isSpan(s)) return length;
    const auto place = [&](double at) {
        return std::signbit(at) ? at + static_cast<double>(length) : at;
    };
    return static_cast<dim_t>(seqElements({place(s.begin), place(s.end), s.step}));
}

/// The values from `begin` to `end` inclusive: an index, or an f32 column where an array is wanted.
class seq {
public:
    af_seq s;
    size_t size;
    /// Whether this is the variable of a `gfor`.
    bool m_gfor = false;

    /// The first `length` positions. A negative `length` is a last position, so `seq(end)` is the
    /// whole axis.
    constexpr seq(double length = 0) : seq(af_seq{0, length < 0 ? length : length - 1, 1}) {}
    constexpr seq(const af_seq &bounds) : s(bounds), size(seqElements(bounds)) {}
    constexpr seq(seq other, bool is_gfor) : s(other.s), size(other.size), m_gfor(is_gfor) {}
    seq(double begin, double end, double step = 1) : seq(af_seq{begin, end, step}) {
        if (step == 0 && begin != end)
            throw exception("a seq with step 0 never reaches its end", AF_ERR_ARG);
        // Bounds of unlike sign count from opposite ends, so their order depends on the axis.
        // As in ArrayFire, equal bounds count as rising.
        if (std::signbit(begin) == std::signbit(end) && (end < begin) != (step < 0))
            throw exception("a seq's step leads away from its end", AF_ERR_ARG);
    }

    seq &operator=(const af_seq &bounds) { return *this = seq(bounds, m_gfor); }

    operator array() const;

    // Templates match the number exactly, and so win over the operators of array.
    template <class T, detail::if_real<T> = 0> seq operator+(const T &x) const {
        return mapped(1, static_cast<double>(x));
    }
    template <class T, detail::if_real<T> = 0> seq operator-(const T &x) const {
        return mapped(1, -static_cast<double>(x));
    }
    template <class T, detail::if_real<T> = 0> seq operator*(const T &x) const {
        return mapped(static_cast<double>(x), 0);
    }
    template <class T, detail::if_real<T> = 0> friend seq operator+(const T &x, const seq &y) {
        return y + x;
    }
    template <class T, detail::if_real<T> = 0> friend seq operator-(const T &x, const seq &y) {
        return -y + x;
    }
    template <class T, detail::if_real<T> = 0> friend seq operator*(const T &x, const seq &y) {
        return y * x;
    }
    /// Adds -0.0, so that a bound of 0 changes its sign like any other.
    seq operator-() const { return mapped(-1, -0.0); }

private:
    seq mapped(double scale, double shift) const {
        return seq(af_seq{s.begin * scale + shift, s.end * scale + shift, s.step * scale}, m_gfor);
    }
};

/// The whole of an axis.
inline constexpr seq span{af_seq{1, 1, 0}};
/// The last position of an axis; `end - 1` is the one before.
inline constexpr int end = -1;

} // namespace af
