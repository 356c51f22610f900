// The lengths of an array's four axes.
#pragma once

#include <istream>
#include <ostream>
#include <type_traits>

namespace af {

class dim4 {
public:
    dim_t dims[4];

    constexpr dim4() : dims{} {}
    constexpr dim4(dim_t d0, dim_t d1 = 1, dim_t d2 = 1, dim_t d3 = 1) : dims{d0, d1, d2, d3} {}

    /// The first `count` lengths, then ones. A template, so that `dim4(3, 0)` does not read 0 as a
    /// pointer.
    template <class Length, std::enable_if_t<std::is_integral_v<Length>, int> = 0>
    constexpr dim4(unsigned count, const Length *lengths) : dims{1, 1, 1, 1} {
        for (unsigned axis = 0; axis < count && axis < 4; ++axis)
            dims[axis] = static_cast<dim_t>(lengths[axis]);
    }

    constexpr dim_t elements() const { return dims[0] * dims[1] * dims[2] * dims[3]; }

    /// The number of axes up to the last one that is not 1 long: 1 for a single element, 0 for
    /// none.
    constexpr dim_t ndims() const {
        if (!dims[0] || !dims[1] || !dims[2] || !dims[3]) return 0;
        dim_t count = 4;
        while (count > 1 && dims[count - 1] == 1) --count;
        return count;
    }

    constexpr dim_t &operator[](unsigned axis) { return dims[axis]; }
    constexpr const dim_t &operator[](unsigned axis) const { return dims[axis]; }
    constexpr dim_t *get() { return dims; }
    constexpr const dim_t *get() const { return dims; }

    constexpr bool operator==(const dim4 &other) const {
        return dims[0] == other[0] && dims[1] == other[1] && dims[2] == other[2] &&
               dims[3] == other[3];
    }
    constexpr bool operator!=(const dim4 &other) const { return !(*this == other); }

#define AF_CXX_AXISWISE(op)                                                      \
    constexpr dim4 &operator op##=(const dim4 &other) {                          \
        for (unsigned axis = 0; axis < 4; ++axis) dims[axis] op## = other[axis]; \
        return *this;                                                            \
    }                                                                            \
    friend constexpr dim4 operator op(dim4 a, const dim4 &b) { return a op## = b; }

    AF_CXX_AXISWISE(+)
    AF_CXX_AXISWISE(-)
    AF_CXX_AXISWISE(*)
#undef AF_CXX_AXISWISE

    friend std::ostream &operator<<(std::ostream &out, const dim4 &d) {
        return out << d[0] << ' ' << d[1] << ' ' << d[2] << ' ' << d[3];
    }
    friend std::istream &operator>>(std::istream &in, dim4 &d) {
        return in >> d[0] >> d[1] >> d[2] >> d[3];
    }
};

namespace detail {

/// `ndims` in the type that the C functions take.
constexpr unsigned rank(const dim4 &dims) { return static_cast<unsigned>(dims.ndims()); }

} // namespace detail
} // namespace af
