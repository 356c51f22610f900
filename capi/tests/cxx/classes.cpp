// The classes of the C++ layer: array with its operators and indexing, and the small types around
// it.
#include "check.hpp"

#include <atomic>
#include <sstream>

using namespace af;

namespace {

static_assert(std::is_nothrow_move_constructible_v<array> &&
              std::is_nothrow_move_assignable_v<array>);
static_assert(std::is_nothrow_move_constructible_v<af::index> &&
              std::is_nothrow_move_assignable_v<af::index>);
static_assert(std::is_nothrow_move_constructible_v<randomEngine> &&
              std::is_nothrow_move_assignable_v<randomEngine>);
static_assert(!std::is_assignable_v<decltype(std::declval<const array &>()(0)), int>,
              "a const array is read-only");

/// 3 rows and 4 columns that hold 0 to 11.
array grid() { return iota(dim4(3, 4)).copy(); }

template <class T> std::string text(const T &value) {
    std::ostringstream out;
    out << value;
    return out.str();
}

void dims() {
    const dim_t lengths[] = {2, 3, 4};
    dim4 d(3, lengths);
    EXPECT(d == dim4(2, 3, 4) && d != dim4(2, 3) && d.elements() == 24 && d.ndims() == 3 &&
           d.get()[3] == 1);
    EXPECT(dim4().ndims() == 0 && dim4(3, 0).ndims() == 0 && dim4(1).ndims() == 1 &&
           dim4(1, 1, 1, 2).ndims() == 4);
    EXPECT(d + d == dim4(4, 6, 8, 2) && d * d == dim4(4, 9, 16) && d - d == dim4());
    std::istringstream("5 6 7 8") >> d;
    EXPECT(text(d) == "5 6 7 8");
}

void complex_numbers() {
    const cfloat f(3, 4);
    cdouble d(1, -2);
    EXPECT(real(f) == 3 && imag(d) == -2 && abs(f) == 5 && abs(cdouble(0, 2)) == 2 &&
           conj(f) == cfloat(3, -4));
    EXPECT(f + f == cfloat(6, 8) && f - 1 == cfloat(2, 4) && 2 * f == cfloat(6, 8) && f / 2 != f);
    EXPECT(f * d == cdouble(11, -2) && d - f == cdouble(-2, -6) && d / d == cdouble(1) &&
           conj(d) == cdouble(1, 2));
    std::istringstream("(7, 8)") >> d;
    EXPECT(text(d) == "(7, 8)" && text(f) == "(3, 4)");
    EXPECT(dtype(dtype_traits<std::complex<double>>::af_type) == c64 &&
           dtype(dtype_traits<double>::ctype) == f32);
    EXPECT(std::string(dtype_traits<unsigned>::getName()) == "uint");
}

void sequences() {
    HOLDS(seq(3), 0, 1, 2);
    HOLDS(seq(5, 1, -2), 5, 3, 1);
    HOLDS(seq(0, 0.3, 0.1), 0, 0.1, 0.2, 0.3);
    HOLDS(2 * (seq(3) + 1) - 1, 1, 3, 5);
    HOLDS(10 - seq(1, 3) * 2, 8, 6, 4);
    HOLDS(1 + -seq(2), 1, 0);
    HOLDS(seq(2) / 2, 0, 0.5);
    seq s;
    s = af_make_seq(2, 8, 3);
    EXPECT(s.size == 3 && seqElements(s.s) == 3 && isSpan(span.s) &&
           calcDim(seq(1, end).s, 5) == 4);
    EXPECT(af::index().isspan() && !af::index(0).isspan() && af::index(s).get().idx.seq.step == 3);
    THROWS(AF_ERR_ARG, seq(3, 1));
    THROWS(AF_ERR_ARG, seq(1, 3, 0));
    THROWS(AF_ERR_ARG, seq(1, 1, -1));
    THROWS(AF_ERR_ARG, seq(end, end, -1));
    THROWS(AF_SUCCESS, seq(1, 1), seq(1, 1, 0), seq(end, 0, -1));
    THROWS(AF_ERR_SIZE, static_cast<void>(array(span)));
}

void constructors() {
    EXPECT(array().dims() == dim4(0) && array().isempty() && array().type() == f32);
    EXPECT(array(2).dims() == dim4(2) && array(2, s32).type() == s32 &&
           array(2, 3, u8).dims() == dim4(2, 3));
    EXPECT(array(2, 3, 4).dims(2) == 4 && array(1, 2, 3, 4, c32).bytes() == 192 &&
           array(dim4(2, 2), f64).isdouble());

    const int data[] = {1, 2, 3, 4};
    EXPECT(array(4, data).iscolumn() && array(1, 4, data).isrow() &&
           array(1, 1, 4, data).numdims() == 3);
    EXPECT(array(1, 2, 1, 2, data, afHost).dims() == dim4(1, 2, 1, 2));
    HOLDS(array(dim4(2, 2), data), 1, 2, 3, 4);
    HOLDS(array({2, 2}, {1.f, 2.f, 3.f, 4.f}).T(), 1, 3, 2, 4);
    EXPECT(array{1, 2, 3}.type() == s32 && array{1.5}.type() == f64);
    THROWS(AF_ERR_SIZE, array(dim4(2, 2), {1, 2, 3}));
    EXPECT(array(grid(), 2, 6).dims() == dim4(2, 6) && array(grid(), dim4(12)).isvector());
}

void ownership() {
    array a = grid(), b = a;
    b(0) = 9;
    EXPECT(a.scalar<float>() == 0 && b.scalar<float>() == 9);

    const af_array handle = b.get();
    array &alias = b;
    b = alias;
    b = std::move(alias);
    array moved = std::move(b);
    EXPECT(moved.get() == handle && b.get() == nullptr);
    b = a;
    EXPECT(b.elements() == 12);

    // A handle that was released is refused from then on.
    moved.set(nullptr);
    dim_t count = 0;
    EXPECT(af_get_elements(&count, handle) != AF_SUCCESS);
}

void queries_and_transfers() {
    array a = grid();
    EXPECT(a.elements() == 12 && a.numdims() == 2 && a.bytes() == 48 && a.nonzeros() == 11);
    EXPECT(a.issingle() && a.isreal() && a.isfloating() && a.isrealfloating() && a(0).isscalar());
    EXPECT(!a.isscalar() && !a.isvector() && !a.iscomplex() && !a.isinteger() && !a.issparse() &&
           !a.ishalf());
    EXPECT(a.as(f16).ishalf() && a.as(b8).isbool() && a.as(s8).isinteger());
    EXPECT(&eval(a) == &a && a.allocated() >= 48);

    float *copy = a.col(3).host<float>();
    EXPECT(copy[0] == 9 && copy[2] == 11);
    freeHost(copy);
    THROWS(AF_ERR_TYPE, a.host<int>());
    THROWS(AF_ERR_TYPE, a.scalar<double>());
    THROWS(AF_ERR_ARG, a.dims(4));

    const float front[] = {7, 8};
    a.write(front, sizeof front);
    HOLDS(a.col(0), 7, 8, 2);

    array target(3, 4);
    target.write(a.device<float>(), a.bytes(), afDevice);
    EXPECT(a.isLocked());
    a.unlock();
    EXPECT(!a.isLocked());
    HOLDS(target.col(0), 7, 8, 2);
    a.col(0).lock();
    EXPECT(!a.isLocked() && !a.col(0).isLocked());
    a.lock();
    a.col(0).unlock();
    EXPECT(a.isLocked());
    a.unlock();

    EXPECT(array{cfloat(1, 2), cfloat(3, 4)}.H()(1).scalar<cfloat>() == cfloat(3, -4));
    EXPECT(constant(1.5, 1, f16).scalar<half>().data_ == 0x3e00);
}

void operators() {
    const array a{6, 3}, b{2, 3};
    HOLDS(a + b, 8, 6);
    HOLDS(a - 1, 5, 2);
    HOLDS(10 - a, 4, 7);
    HOLDS(a * b, 12, 9);
    HOLDS(a / b, 3, 1);
    HOLDS(a % 4, 2, 3);
    HOLDS(a == b, 0, 1);
    HOLDS(a != b, 1, 0);
    HOLDS(4 < a, 1, 0);
    HOLDS(a <= b, 0, 1);
    HOLDS(a > b, 1, 0);
    HOLDS(b >= 3, 0, 1);
    HOLDS(a && (b - 2), 0, 1);
    HOLDS(false || (b - 3), 1, 0);
    HOLDS(a & b, 2, 3);
    HOLDS(a | 1, 7, 3);
    HOLDS(a ^ b, 4, 0);
    HOLDS(1 << b, 4, 8);
    HOLDS(a >> 1, 3, 1);
    HOLDS(-a, -6, -3);
    HOLDS(~a, -7, -4);
    HOLDS(!(b - 2), 1, 0);
    HOLDS(-a(0) * b(1), -18);

    array c = a;
    HOLDS(c += b, 8, 6);
    HOLDS(c -= 1, 7, 5);
    HOLDS(c *= 2.9, 14, 10);
    HOLDS(c /= b, 7, 3);
    HOLDS(c = 4.5, 4, 4);
    HOLDS(a, 6, 3);
}

void scalar_types() {
    const auto of = [](dtype type) { return constant(1, 2, type); };
    enum { two = 2 };
    EXPECT((of(f32) * 2.0).type() == f32 && (of(f32) * 2LL).type() == f32 &&
           (2.f * of(f64)).type() == f64);
    EXPECT((of(f16) * 2.0).type() == f16 && (of(f16) * 2).type() == f16 &&
           (of(c32) * 2.0).type() == c32);
    EXPECT((of(s32) * 0.5).type() == f32 && (of(s64) * 0.5).type() == f32 &&
           (of(u8) + 1).type() == s32);
    EXPECT((of(s32) + 1u).type() == u32 && (of(s32) + 1LL).type() == s64 &&
           (1ULL + of(s32)).type() == u64);
    EXPECT((of(u8) + short(1)).type() == s16 &&
           (of(u8) + static_cast<unsigned short>(1)).type() == u16);
    EXPECT((of(b8) + static_cast<signed char>(1)).type() == s8 &&
           (of(s8) + static_cast<unsigned char>(1)).type() == u8);
    EXPECT((of(b8) & true).type() == b8 && (of(u8) + char(1)).type() == u8 &&
           (of(s64) + 1L).type() == s64);
    EXPECT((of(f32) * cdouble(0, 1)).type() == c32 && (cfloat(0, 1) * of(f64)).type() == c64);
    HOLDS(of(f32) * two, 2, 2);
    EXPECT((of(f64) * 0.1).scalar<double>() == 0.1);
    EXPECT((of(s64) + (1LL << 60)).scalar<long long>() == (1LL << 60) + 1);
    EXPECT((of(f32) * cfloat(2, 3)).scalar<cfloat>() == cfloat(2, 3));
}

template <class Number> struct Wrapped {
    Number value;
    operator Number() const { return value; }
};

void scalars_that_convert_to_numbers() {
    const Wrapped<float> two{2};
    array a{1.f, 3.f};
    HOLDS(a * two, 2, 6);
    HOLDS(two - a, 1, -1);
    HOLDS(select(a > two, a, two), 2, 3);
    HOLDS(constant(two, 1, f32), 2);
    EXPECT((seq(2) + two).s.begin == 2);
    a += two;
    a(0) = two;
    HOLDS(a, 2, 5);

    // The type that it converts to decides, and loses no bits.
    constexpr long long odd = (1LL << 53) + 1;
    const std::atomic<long long> counter{odd};
    EXPECT((array{0} + counter).scalar<long long>() == odd);
    EXPECT((array{0} + Wrapped<int>{1}).type() == s32 && (array{0} + two).type() == f32);
}

void halves_and_bools_on_the_host() {
    const array a{1.f, 2.f};
    EXPECT(mean<af_half>(a).data_ == 0x3e00 && var<af_half>(a).data_ == 0x3400);
    const std::pair<double, int> halves[] = {
        {0, 0},           {-0.0, 0x8000},        {0x1p-25, 0},          {0x3p-25, 2},
        {0x1p-14, 0x400}, {1 + 0x1p-11, 0x3c00}, {2 - 0x1p-11, 0x4000}, {-65519, 0xfbff},
        {65520, 0x7c00},  {NaN, 0x7e00}};
    for (const auto &[x, bits] : halves) EXPECT(detail::to_half(x).data_ == bits);

    const char bytes[] = {74, 0};
    const array flags(2, bytes);
    bool first = flags.scalar<bool>(), both[2], *copy = flags.host<bool>();
    flags.host(both);
    for (const bool *flag : {&first, both + 0, copy})
        EXPECT(*reinterpret_cast<const char *>(flag) == 1);
    freeHost(copy);
    EXPECT(flags.scalar<char>() == 74);
}

void reading_parts() {
    const array a = grid();
    HOLDS(a(4), 4);
    HOLDS(a(end), 11);
    HOLDS(a(seq(2, 4)), 2, 3, 4);
    HOLDS(a(end - 1, seq(end, 0, -2)), 10, 4);
    HOLDS(a(span, 1), 3, 4, 5);
    HOLDS(a.row(1), 1, 4, 7, 10);
    HOLDS(a.rows(1, 2).col(2), 7, 8);
    HOLDS(a.cols(2, end).row(0), 6, 9);
    HOLDS(a.col(1).rows(0, 1), 3, 4);
    HOLDS(a.row(0).cols(1, 2), 3, 6);
    EXPECT(a(span).dims() == dim4(12) && array(a.row(0))(seq(2)).dims() == dim4(1, 2));

    const array cube(a, 2, 2, 3);
    HOLDS(cube.slice(1), 4, 5, 6, 7);
    HOLDS(cube.slices(1, 2).slice(1), 8, 9, 10, 11);
    HOLDS(cube(0, 1).slices(1, 2), 6, 10);

    const array picks{2, 0};
    HOLDS(a(picks, picks), 8, 6, 2, 0);
    HOLDS(a(picks(0)), 2);
    HOLDS(a(a > 9), 10, 11);
    EXPECT(a(a > 99).isempty());
    HOLDS(lookup(a.row(1), picks), 7, 1);
    HOLDS(lookup(a.cols(0, 0), picks, 0), 2, 0);
    THROWS(AF_ERR_SIZE, a(3, 0).eval());

    // A part keeps its own hold on an index array and on the handles that it lends.
    const auto kept = a(picks + 1);
    const af_array lent = kept.get();
    HOLDS(kept, 3, 1);
    dim_t count = 0;
    EXPECT(af_get_elements(&count, lent) == AF_SUCCESS && count == 2);
}

void writing_parts() {
    array a = constant(0, 2, 3);
    a(span, 1) = 5;
    a(end) = 7;
    a.row(0) += 1;
    HOLDS(a, 1, 0, 6, 5, 1, 7);
    a.col(0) = a.col(2);
    a.cols(1, 2) *= 2;
    HOLDS(a, 1, 7, 12, 10, 2, 14);
    a(a > 9) = -1;
    a(a > 99) = 3;
    HOLDS(a, 1, 7, -1, -1, 2, -1);
    a(array{5, 0}) = array{8.f, 9.f};
    a(1, array{0, 1}) -= a(0, array{0, 1});
    a.rows(0, 0) /= 2;
    HOLDS(a, 4.5, -2, -0.5, 0, 1, 8);
    EXPECT(a.dims() == dim4(2, 3) && a.type() == f32);

    array row = range(dim4(1, 4), 1, s32);
    row(seq(1, 2)) = seq(8, 9);
    row(seq(1, end)) = row(seq(0, end - 1));
    HOLDS(row, 0, 0, 8, 9);
    copy(row, array{3}, 0, 1);
    HOLDS(row, 0, 3, 8, 9);
    row(seq(end, 0, -1)) = row;
    HOLDS(row, 9, 8, 3, 0);

    array cube = constant(cfloat(0, 0), 1, 1, 3);
    cube.slices(0, 1) = cfloat(1, 2);
    cube.slice(1) = 4;
    HOLDS(real(cube) + 10 * imag(cube), 21, 4, 0);

    THROWS(AF_ERR_SIZE, a.cols(0, 1) = constant(1, 3, 3));
    THROWS(AF_ERR_SIZE, a(seq(2)) = constant(1, 3));
    THROWS(AF_ERR_SIZE, a(0, 0, 1) = 1);
    HOLDS(a, 4.5, -2, -0.5, 0, 1, 8);
}

void batches() {
    const array a = grid();
    array b = constant(0, 3, 4), totals = constant(0, 4);
    gfor (seq i, 4) {
        b(span, i) = a(span, i) * i;
        totals(i) = sum(a(span, i));
    }
    HOLDS(b.row(1), 0, 4, 14, 30);
    HOLDS(totals, 3, 12, 21, 30);

    gfor (seq i, 0, 2) b(span, i) = a(span, i + 1) - a(span, i);
    HOLDS(b.row(2), 3, 3, 3, 33);
    gfor (seq i, 1, 2) b(i, span) = a.row(0);
    gfor (seq i, 2) b(0, i) += 1;
    HOLDS(b.cols(0, 1), 4, 0, 0, 4, 3, 3);

    THROWS(AF_ERR_RUNTIME, gfor (seq i, 2) where(a(i)));
    EXPECT(!gforGet() && gforToggle());
    gforSet(false);

    const batchFunc_t less = [](const array &x, const array &y) { return x < y; };
    HOLDS(batchFunc(array{1, 3}, array{2, 4}.T(), less), 1, 0, 1, 1);
    THROWS(AF_ERR_SIZE, batchFunc(array{1, 3}, array{1, 2, 3}, less));
    THROWS(AF_ERR_SIZE, less(array{1, 3}, array{2, 4}.T()));
}

void exceptions() {
    try {
        matmul(grid(), grid());
        EXPECT(!"an exception");
    } catch (const af::exception &error) {
        const std::string heading =
            "ArrayFire Exception (" + std::string(af_err_to_string(AF_ERR_SIZE)) + ":203):\n";
        EXPECT(text(error).rfind(heading, 0) == 0 && text(error).size() > heading.size());
    }
    EXPECT(af::exception().err() == AF_ERR_UNKNOWN && text(af::exception("why")) == "why");
    EXPECT(text(af::exception("a.cpp", 7, AF_ERR_ARG)).find("a.cpp:7") != std::string::npos);
    EXPECT(text(af::exception("why", "f", "a.cpp", 7, AF_ERR_ARG)).find("why\nIn function f") !=
           std::string::npos);
    EXPECT(text(af::exception(std::string(5000, 'x').c_str(), "a.cpp", 7, AF_ERR_ARG)).size() <
           5000);
}

} // namespace

int main() {
    return check::run({dims, complex_numbers, sequences, constructors, ownership,
                       queries_and_transfers, operators, scalar_types,
                       scalars_that_convert_to_numbers, halves_and_bools_on_the_host, reading_parts,
                       writing_parts, batches, exceptions});
}
