// af::grad in all four floating types, against a loop on the host and against ArrayFire's own data.
#include "check.hpp"

#include <fstream>
#include <string>

namespace {

using Numbers = std::vector<double>;

struct Case {
    af::dim4 dims;
    Numbers input, along0, along1;
};

/// Complex types get an imaginary part too. Scaling by -2 is exact, so it passes through the
/// differences.
template <class T> std::vector<T> convert(const Numbers &numbers) {
    using Real = typename af::dtype_traits<T>::base_type;
    std::vector<T> out;
    for (double x : numbers) {
        if constexpr (std::is_same_v<T, Real>) out.push_back(static_cast<Real>(x));
        else out.emplace_back(static_cast<Real>(x), static_cast<Real>(-2 * x));
    }
    return out;
}

template <class T> bool equals(const af::array &a, const Case &c, const Numbers &expected) {
    if (a.dims() != c.dims || a.type() != static_cast<af::dtype>(af::dtype_traits<T>::af_type))
        return false;
    std::vector<T> actual(expected.size());
    a.host(actual.data());
    return actual == convert<T>(expected);
}

template <class T> void check_type(const Case &c) {
    const af::array whole(c.dims, convert<T>(c.input).data());
    af::array dx, dy;
    af::grad(dx, dy, whole);
    EXPECT(equals<T>(dx, c, c.along0));
    EXPECT(equals<T>(dy, c, c.along1));

    // The same numbers inside a border that must not be read.
    const af::seq rows(1, static_cast<double>(c.dims[0])),
        cols(2, static_cast<double>(c.dims[1] + 1));
    af::array framed = af::constant(1e6, c.dims + af::dim4(3, 4, 0, 0), whole.type());
    framed(rows, cols) = whole;
    af::grad(dx, dy, framed(rows, cols));
    EXPECT(equals<T>(dx, c, c.along0));
    EXPECT(equals<T>(dy, c, c.along1));
}

void check_case(const Case &c) {
    check_type<float>(c);
    check_type<double>(c);
    check_type<af::cfloat>(c);
    check_type<af::cdouble>(c);
}

Numbers differences(const Numbers &in, size_t stride, size_t length) {
    Numbers out(in.size());
    for (size_t i = 0; i < in.size(); ++i) {
        const size_t position = i / stride % length;
        const size_t before = position > 0, after = position + 1 < length;
        if (before + after)
            out[i] = (in[i + after * stride] - in[i - before * stride]) / double(before + after);
    }
    return out;
}

void matches_a_host_loop() {
    for (const af::dim4 &dims :
         {af::dim4(5, 4), af::dim4(7, 3, 2, 2), af::dim4(6, 1), af::dim4(1, 2)}) {
        Numbers input;
        for (dim_t i = 0; i < dims.elements(); ++i)
            input.push_back(static_cast<double>(i * i * 37 % 101));
        const auto rows = static_cast<size_t>(dims[0]), cols = static_cast<size_t>(dims[1]);
        check_case({dims, input, differences(input, 1, rows), differences(input, rows, cols)});
    }
}

void matches_the_reference_files() {
    const char *root = std::getenv("ARRAYFUSE_REFERENCE_DATA");
    if (!root || !*root) {
        std::puts(
            "ARRAYFUSE_REFERENCE_DATA is not set, so ArrayFire's gradient files are left out.");
        return;
    }
    for (const char *name : {"grad", "grad2D", "grad3D"}) {
        const std::string path = std::string(root) + "/arrayfire/grad/" + name + ".test";
        std::ifstream file(path);
        Case c;
        dim_t inputs = 0, results = 0, size0 = 0, size1 = 0;
        file >> inputs >> c.dims >> results >> size0 >> size1;
        for (Numbers *numbers : {&c.input, &c.along0, &c.along1}) {
            numbers->resize(static_cast<size_t>(c.dims.elements()));
            for (double &x : *numbers) file >> x;
        }
        if (!file || inputs != 1 || results != 2 || size0 != c.dims.elements() || size1 != size0)
            throw af::exception(("cannot read " + path).c_str());
        check_case(c);
    }
}

/// More columns than a CUDA grid has blocks along its second axis.
void covers_a_very_wide_array() {
    const dim_t columns = 65535 * 8 + 1;
    const af::array ones = af::constant(1, 2, columns);
    af::array dx, dy;
    af::grad(dx, dy, ones);
    EXPECT(dx.dims() == af::dim4(2, columns) && dy.dims() == dx.dims());
    EXPECT(af::sum<float>(ones) == 2 * columns);
    EXPECT(af::sum<float>(dx) == 0);
    EXPECT(af::sum<float>(dy) == 0);
}

} // namespace

int main() {
    return check::run({matches_a_host_loop, matches_the_reference_files, covers_a_very_wide_array});
}
