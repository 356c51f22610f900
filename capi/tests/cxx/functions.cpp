// The free functions that compute on arrays, with `std` in scope too, as many programs have it.
#include "check.hpp"

#include <algorithm>
#include <string>

using namespace af;
using namespace std;
using check::near;

namespace {

// Beside std::array, this name alone needs its namespace.
using af::array;

/// The columns are (4, 1, 7) and (2, 8, 5).
array table() { return array(dim4(3, 2), {4.f, 1.f, 7.f, 2.f, 8.f, 5.f}); }

void elementwise() {
    const array x{0.25, 0.75}, y{2.5, -7.25};
#define LIKE_STD(name) HOLDS(name(x), name(0.25), name(0.75))
    LIKE_STD(acos);
    LIKE_STD(asin);
    LIKE_STD(asinh);
    LIKE_STD(atan);
    LIKE_STD(atanh);
    LIKE_STD(cbrt);
    LIKE_STD(cos);
    LIKE_STD(cosh);
    LIKE_STD(erf);
    LIKE_STD(erfc);
    LIKE_STD(exp);
    LIKE_STD(expm1);
    LIKE_STD(lgamma);
    LIKE_STD(log);
    LIKE_STD(log10);
    LIKE_STD(log1p);
    LIKE_STD(log2);
    LIKE_STD(sin);
    LIKE_STD(sinh);
    LIKE_STD(sqrt);
    LIKE_STD(tan);
    LIKE_STD(tanh);
    LIKE_STD(tgamma);
    HOLDS(acosh(y(0)), acosh(2.5));
    HOLDS(rsqrt(x(0)), 2);
    HOLDS(sigmoid(x(0)), 1 / (1 + exp(-0.25)));
    HOLDS(pow2(y(0)), exp2(2.5));
    HOLDS(factorial(array{4.0}), 24);
    HOLDS(abs(y), 2.5, 7.25);
    HOLDS(sign(y), 0, 1);
    HOLDS(round(y), 3, -7);
    HOLDS(trunc(y), 2, -7);
    HOLDS(floor(y), 2, -8);
    HOLDS(ceil(y), 3, -7);

    const array odd{0.0, Inf, NaN};
    HOLDS(af::iszero(odd), 1, 0, 0);
    HOLDS(isInf(odd), 0, 1, 0);
    HOLDS(isNaN(odd), 0, 0, 1);

    const array z = af::complex(x, y);
    HOLDS(real(z), 0.25, 0.75);
    HOLDS(imag(conjg(z)), -2.5, 7.25);
    HOLDS(arg(af::complex(0.0, y)), Pi / 2, -Pi / 2);
    EXPECT(af::complex(x).scalar<cdouble>() == cdouble(0.25));

    HOLDS(min(x, y), 0.25, -7.25);
    HOLDS(max(y, 0.0), 2.5, 0);
    HOLDS(min(y(0), y(1)), -7.25);
    HOLDS(max(y(1), y(0)), 2.5);
    HOLDS(pow(y, 2), 6.25, 52.5625);
    HOLDS(pow(16, x), 2, 8);
    HOLDS(root(2, x(0)), 0.5);
    HOLDS(mod(y, 4), 2.5, -3.25);
    HOLDS(rem(y, 4), -1.5, 0.75);
    HOLDS(atan2(x(0), y(0)), atan2(0.25, 2.5));
    HOLDS(hypot(x(1), 1), 1.25);
    HOLDS(clamp(y, -1, 1), 1, -1);
    HOLDS(af::clamp(y, x, 2), 2, 0.75);
    HOLDS(af::clamp(y, -1, x), 0.25, -1);
    HOLDS(clamp(y, -x, x), 0.25, -0.75);
}

void making_arrays() {
    EXPECT(constant(1.0, 2).type() == f32 && constant(1, 2, 3).dims() == dim4(2, 3) &&
           constant(1LL, 2).type() == s64);
    EXPECT(constant(1, 2, 3, 4, u8).dims() == dim4(2, 3, 4) &&
           constant(1, 2, 3, 4, 5).elements() == 120);
    EXPECT(constant(~0ULL, dim4(1)).scalar<unsigned long long>() == ~0ULL);
    EXPECT(constant(cdouble(1, 2), 1).scalar<cdouble>() == cdouble(1, 2));
    HOLDS(constant(cfloat(1, 2), 1, f32), 1);
    HOLDS(constant(constant(1.5, 1, f16).scalar<half>(), 2), 1.5, 1.5);
    HOLDS(identity(2, 2), 1, 0, 0, 1);
    EXPECT(identity(3).dims() == dim4(3) && identity(2, 2, 2, s32).isinteger() &&
           identity(1, 2, 3, 4).dims(3) == 4);
    HOLDS(range(2, 2), 0, 1, 0, 1);
    HOLDS(range(dim4(2, 2), 1, s32), 0, 0, 1, 1);
    HOLDS(iota(dim4(2), dim4(1, 2)), 0, 1, 0, 1);
}

void rearranging() {
    const array a = table(), v{1, 2};
    HOLDS(diag(a), 4, 8);
    HOLDS(diag(v, 0, false), 1, 0, 0, 2);
    HOLDS(lower(a), 4, 1, 7, 0, 8, 5);
    HOLDS(upper(a, true), 1, 0, 0, 2, 1, 0);
    HOLDS(join(0, v, v + 2), 1, 2, 3, 4);
    HOLDS(join(1, v, v + 2, v).row(0), 1, 3, 1);
    HOLDS(join(1, v, v, v, v + 2).row(1), 2, 2, 2, 4);
    HOLDS(tile(v, 2), 1, 2, 1, 2);
    EXPECT(tile(v, dim4(1, 2, 3)).dims() == dim4(2, 2, 3) && flat(a).dims() == dim4(6));
    THROWS(AF_ERR_SIZE, tile(v, dim4(-1)));
    const dim4 wide(2, 3);
    EXPECT(moddims(a, wide).dims() == wide && moddims(a, 2, 3).dims() == wide &&
           moddims(a, 2, wide.get()).dims() == wide);
    HOLDS(reorder(a, 1, 0), 4, 2, 1, 8, 7, 5);
    HOLDS(shift(a, 1), 7, 4, 1, 5, 2, 8);
    HOLDS(flip(a, 1), 2, 8, 5, 4, 1, 7);
    HOLDS(pad(v, dim4(1, 0, 0, 0), dim4(2, 0, 0, 0), AF_PAD_ZERO), 0, 1, 2, 0, 0);
}

void choosing() {
    const array v{1, 2}, first = v == 1;
    HOLDS(select(first, v, -v), 1, -2);
    HOLDS(select(first, v, 0), 1, 0);
    HOLDS(select(first, 9.0, v), 9, 2);
    array changed = v;
    replace(changed, first, v * 5);
    replace(changed, !first, 3);
    HOLDS(changed, 3, 10);
    HOLDS(v, 1, 2);

    const auto keeps_every_bit = [&](auto big) {
        using T = decltype(big);
        array wide = constant(T{}, 2);
        EXPECT(select(first, big, wide).template scalar<T>() == big);
        EXPECT(select(!first, wide, big).template scalar<T>() == big);
        replace(wide, !first, big);
        EXPECT(wide.scalar<T>() == big);
    };
    keeps_every_bit(-(1LL << 60) - 1);
    keeps_every_bit(~0ULL - 1);
}

void reductions() {
    const array a = table(), row = a.row(0), gaps{2.0, NaN, 3.0};
    HOLDS(sum(a), 12, 15);
    HOLDS(sum(a, 1), 6, 9, 12);
    HOLDS(sum(row), 6);
    HOLDS(product(row), 8);
    HOLDS(min(a), 1, 2);
    HOLDS(max(a, 1), 4, 8, 7);
    HOLDS(allTrue(a > 1), 0, 1);
    HOLDS(anyTrue(a > 7), 0, 1);
    HOLDS(count(a > 4), 1, 2);
    HOLDS(sum(gaps, 0, 10), 15);
    HOLDS(product(gaps, 0, 10), 60);

    EXPECT(sum<float>(a) == 27 && product<int>(a) == 2240 && min<double>(a) == 1 &&
           max<unsigned>(a) == 8);
    EXPECT(allTrue<bool>(a) && !anyTrue<bool>(a > 8) && count<int>(a > 4) == 3);
    EXPECT(sum<double>(gaps, 0) == 5 && product<double>(gaps, 1) == 6);
    EXPECT(sum<cfloat>(af::complex(a, -a)) == cfloat(27, -27));
    HOLDS(join(0, sum<array>(a), product<array>(a), min<array>(a), max<array>(a)), 27, 2240, 1, 8);
    HOLDS(join(0, allTrue<array>(a > 1), anyTrue<array>(a > 1)), 0, 1);
    HOLDS(count<array>(a), 6);
    HOLDS(join(0, sum<array>(gaps, 0), product<array>(gaps, 1)), 5, 6);

    array values, places;
    min(values, places, a);
    HOLDS(values, 1, 2);
    HOLDS(places, 1, 0);
    max(values, places, a, 1);
    HOLDS(values, 4, 8, 7);
    HOLDS(places, 0, 1, 0);
    max(values, places, a, array(dim4(1, 2), {2u, 1u}), 0);
    HOLDS(values, 4, 2);
    HOLDS(places, 0, 0);
    float value = 0;
    unsigned place = 0;
    min(&value, &place, a);
    EXPECT(value == 1 && place == 1);
    max(&value, &place, a);
    EXPECT(value == 8 && place == 4);
}

void reductions_by_key() {
    const array keys{5, 5, 9, 9}, values{2.f, 3.f, 0.f, 4.f}, gaps{2.0, NaN, 3.0, 4.0};
    array k, v;
    sumByKey(k, v, keys, values);
    HOLDS(k, 5, 9);
    HOLDS(v, 5, 4);
    productByKey(k, v, keys, values);
    HOLDS(v, 6, 0);
    minByKey(k, v, keys, values);
    HOLDS(v, 2, 0);
    maxByKey(k, v, keys, values.T());
    HOLDS(v, 3, 4);
    allTrueByKey(k, v, keys, values);
    HOLDS(v, 1, 0);
    anyTrueByKey(k, v, keys, values);
    HOLDS(v, 1, 1);
    countByKey(k, v, keys, values);
    HOLDS(v, 2, 1);
    sumByKey(k, v, keys, gaps, 0, 10);
    HOLDS(v, 12, 7);
    productByKey(k, v, keys, gaps, 0, 10);
    HOLDS(v, 20, 12);
    HOLDS(scanByKey(keys, values), 2, 5, 0, 4);
}

void scans_and_sorts() {
    const array v{4, 1, 7, 1}, w{7, 9};
    HOLDS(accum(v), 4, 5, 12, 13);
    HOLDS(scan(v), 4, 5, 12, 13);
    HOLDS(scan(v, 0, AF_BINARY_MUL, false), 1, 4, 4, 28);
    HOLDS(diff1(v), -3, 6, -6);
    HOLDS(diff2(v), 9, -12);
    HOLDS(where(v == 1), 1, 3);
    HOLDS(sort(v), 1, 1, 4, 7);
    HOLDS(sort(v, 0, false), 7, 4, 1, 1);
    array sorted = v, other;
    sort(sorted, other, sorted);
    HOLDS(sorted, 1, 1, 4, 7);
    HOLDS(other, 1, 3, 0, 2);
    sort(sorted, other, v, array{10, 20, 30, 40});
    HOLDS(other, 20, 40, 10, 30);
    HOLDS(setUnique(v), 1, 4, 7);
    HOLDS(setUnion(v, w), 1, 4, 7, 9);
    HOLDS(setIntersect(v, w), 7);

    HOLDS(setunique(v), 1, 4, 7);
    HOLDS(setunion(v, w), 1, 4, 7, 9);
    HOLDS(setintersect(v, w), 7);
    HOLDS(join(0, alltrue(v - 1), anytrue(v - 1)), 0, 1);
    EXPECT(!alltrue<bool>(v - 1) && anytrue<bool>(v - 1));
}

void statistics() {
    const array v{4.0, 1.0, 7.0}, row = v.T(), weights{1.0, 2.0, 1.0};
    HOLDS(mean(row), 4);
    HOLDS(mean(table(), 1), 3, 4.5, 6);
    HOLDS(mean(v, weights), 3.25);
    HOLDS(var(row), 6);
    HOLDS(var(row, true), 9);
    HOLDS(var(row, AF_VARIANCE_SAMPLE), 9);
    HOLDS(var(v, weights), 6.1875);
    HOLDS(stdev(row), sqrt(6));
    HOLDS(stdev(row, AF_VARIANCE_SAMPLE), 3);
    HOLDS(median(row), 4);
    HOLDS(cov(v, v, AF_VARIANCE_SAMPLE), 9);
    HOLDS(cov(v, 2 * v, AF_VARIANCE_POPULATION), 12);
    af_array from_c = nullptr;
    EXPECT(af_cov(&from_c, v.get(), v.get(), false) == AF_SUCCESS);
    HOLDS(cov(v, v), array(from_c).scalar<double>());

    EXPECT(near(mean<double>(v), 4) && near(mean<float>(v, weights), 3.25) &&
           median<double>(v) == 4);
    EXPECT(near(var<double>(v), 6) && near(var<double>(v, AF_VARIANCE_SAMPLE), 9) &&
           near(var<double>(v, weights), 6.1875));
    EXPECT(near(stdev<double>(v), sqrt(6)) && near(stdev<double>(v, AF_VARIANCE_SAMPLE), 3));
    EXPECT(near(corrcoef<double>(v, 1 - v), -1));

    array first, second;
    meanvar(first, second, row, array());
    HOLDS(first, 4);
    HOLDS(second, 6);
    topk(first, second, v, 2);
    HOLDS(first, 7, 4);
    HOLDS(second, 2, 0);
}

void linear_algebra() {
    const array a(dim4(2, 2), {1.f, 2.f, 3.f, 4.f}), b(dim4(2, 2), {0.f, 1.f, 2.f, 0.f}),
        v{3.f, 4.f};
    HOLDS(matmul(a, b), 3, 4, 2, 4);
    HOLDS(matmulNT(a, b), 6, 8, 1, 2);
    HOLDS(matmulTN(a, b), 2, 4, 2, 6);
    HOLDS(matmulTT(a, b), 4, 8, 1, 3);
    HOLDS(matmul(a, b, v), 17, 28);
    HOLDS(matmul(v.T(), a, b), 25, 22);
    HOLDS(matmul(a, b, b, v), 30, 44);
    HOLDS(matmul(v.T(), a, b, b), 22, 50);
    HOLDS(dot(v, v), 25);
    const array z{cfloat(1, 2), cfloat(0, 1)};
    EXPECT(dot<float>(v, v) == 25 && dot<cfloat>(z, z) == cfloat(-4, 4) &&
           dot<cfloat>(z, z, AF_MAT_CONJ) == cfloat(6));
    HOLDS(imag(transpose(z, true)), -2, -1);
    array turned = a;
    transposeInPlace(turned);
    HOLDS(turned, 1, 3, 2, 4);
    HOLDS(transpose(a), 1, 3, 2, 4);
    EXPECT(near(norm(v), 5) && near(norm(v, AF_NORM_VECTOR_1), 7));
}

void random_numbers() {
    setDefaultRandomEngineType(AF_RANDOM_ENGINE_PHILOX);
    setSeed(0);
    HOLDS(randu(3), 0.60095352, 0.02775878, 0.98055059);
    EXPECT(randu(2, 3).dims() == dim4(2, 3) && randu(2, 3, 4, u8).type() == u8 &&
           randn(1, 2, 3, 4).dims(3) == 4);

    setSeed(7);
    EXPECT(getSeed() == 7 && getDefaultRandomEngine().getSeed() == 7 && getSeed() == 7);
    randomEngine engine(AF_RANDOM_ENGINE_DEFAULT, 7);
    EXPECT(check::read(randn(dim4(4), f32, engine)) == check::read(randn(4)));
    engine.setType(AF_RANDOM_ENGINE_PHILOX);
    engine.setSeed(0);
    randomEngine copied = engine;
    EXPECT(copied.getType() == AF_RANDOM_ENGINE_PHILOX && copied.getSeed() == 0 &&
           copied.get() != nullptr);
    HOLDS(randu(dim4(1), f32, copied), 0.60095352);
}

} // namespace

int main() {
    return check::run({elementwise, making_arrays, rearranging, choosing, reductions,
                       reductions_by_key, scans_and_sorts, statistics, linear_algebra,
                       random_numbers});
}
