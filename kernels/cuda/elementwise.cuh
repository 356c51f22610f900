// One function for each operation in the op table that is not composed, under the same name. Those here serve
// bool, the integers and the floats, and complex numbers too wherever an operator is all that they use.

namespace op {

// The type in which arithmetic on T is total. Integers wrap only as unsigned types that are too
// wide to be promoted to int.
template <class T> __device__ auto total(T x) {
    if constexpr (!is_integer<T>) return x;
    else if constexpr (sizeof(T) == 8) return u64(x);
    else return u32(x);
}

template <class T> __device__ bool negative(T x) {
    if constexpr (is_unsigned<T>) return false;
    else return x < 0;
}

template <class T> __device__ T neg(T x) { return T(-total(x)); }
template <class T> __device__ T add(T a, T b) { return T(total(a) + total(b)); }
template <class T> __device__ T sub(T a, T b) { return T(total(a) - total(b)); }
template <class T> __device__ T mul(T a, T b) { return T(total(a) * total(b)); }
template <class T> __device__ T square(T x) { return mul(x, x); }
template <class T> __device__ T recip(T x) { return 1 / x; }

template <class T> __device__ T abs(T x) {
    if constexpr (is_float<T>) return fabs(x);
    else return negative(x) ? neg(x) : x;
}

template <class T> __device__ T sign(T x) { return x > 0 ? T(1) : negative(x) ? T(-1) : abs(x); }

// Dividing the most negative integer by -1 overflows, so -1 is kept from the hardware, as 0 is.
template <class T> __device__ T div(T a, T b) {
    if constexpr (is_float<T>) return a / b;
    else return b == 0 ? T(0) : is_signed<T> && b == T(-1) ? neg(a) : T(a / b);
}

template <class T> __device__ T rem(T a, T b) {
    if constexpr (is_float<T>) return fmod(a, b);
    else return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T> __device__ T rem_euclid(T a, T b) {
    const T remainder = rem(a, b);
    return negative(remainder) ? add(remainder, abs(b)) : remainder;
}

// Only integers come here.
template <class T> __device__ T floor_div(T a, T b) {
    return sub(div(a, b), T(rem(a, b) != 0 && negative(T(a ^ b))));
}

template <class T> __device__ T pow(T base, T power) {
    if constexpr (is_float<T>) {
        return power == 2 ? base * base : ::pow(base, power);
    } else {
        // Of the truncated reciprocals only those of 1 and -1 are not 0.
        if (negative(power) && abs(base) != 1) return 0;
        T product = 1;
        for (auto bits = total(negative(power) ? T(power & 1) : power); bits != 0; bits >>= 1) {
            if (bits & 1) product = mul(product, base);
            base = square(base);
        }
        return product;
    }
}

template <class T> __device__ T not_(T x) {
    if constexpr (is_same<T, bool>) return !x;
    else return T(~x);
}

template <class T> __device__ T bitand_(T a, T b) { return T(a & b); }
template <class T> __device__ T bitor_(T a, T b) { return T(a | b); }
template <class T> __device__ T bitxor(T a, T b) { return T(a ^ b); }

// A negative count is a very large one as an unsigned number.
template <class T> __device__ T shl(T x, T count) { return total(count) < 8 * sizeof(T) ? T(total(x) << count) : T(0); }
template <class T> __device__ T shr(T x, T count) { return total(count) < 8 * sizeof(T) ? T(x >> count) : T(-negative(x)); }

template <class T> __device__ bool equal(T a, T b) { return a == b; }
template <class T> __device__ bool not_equal(T a, T b) { return !(a == b); }
template <class T> __device__ bool less(T a, T b) { return a < b; }
template <class T> __device__ bool less_equal(T a, T b) { return a <= b; }
template <class T> __device__ bool greater(T a, T b) { return b < a; }
template <class T> __device__ bool greater_equal(T a, T b) { return b <= a; }

template <class T> __device__ bool is_nan(T x) { return x != x; }
template <class T> __device__ bool is_infinite(T x) { return plane::infinite(x); }
template <class T> __device__ bool is_finite(T x) { return plane::finite(x); }

// The hardware's fmin and fmax put -0 below +0, but drop a NaN.
template <class T> __device__ T minimum(T a, T b) {
    if constexpr (is_float<T>) return is_nan(a) || is_nan(b) ? plane::not_a_number<T>() : fmin(a, b);
    else return b < a ? b : a;
}

template <class T> __device__ T maximum(T a, T b) {
    if constexpr (is_float<T>) return is_nan(a) || is_nan(b) ? plane::not_a_number<T>() : fmax(a, b);
    else return a < b ? b : a;
}

template <class T> __device__ T relu(T x) { return x <= 0 ? T(0) : x; }

template <class T> __device__ T sigmoid(T x) {
    const T decay = ::exp(-fabs(x));
    return (x < 0 ? decay : T(1)) / (1 + decay);
}

// A float's bits are its sign and then its magnitude. As integers, those of magnitudes are in order, with NaN
// after infinity. The functions that work on them take the half types too.
template <class T> __device__ auto to_bits(T x) {
    if constexpr (is_half<T>) return u32(x.bits);
    else if constexpr (is_same<T, f32>) return __float_as_uint(x);
    else return u64(__double_as_longlong(x));
}

template <class T, class Bits> __device__ T from_bits(Bits bits) {
    if constexpr (is_half<T>) return {u16(bits)};
    else if constexpr (is_same<T, f32>) return __uint_as_float(bits);
    else return __longlong_as_double(bits);
}

template <class T> constexpr u64 SIGN_BIT = 1ull << (8 * sizeof(T) - 1);
template <class T>
constexpr u64 INFINITY_BITS = is_same<T, f16> ? 0x7c00 : is_same<T, bf16> ? 0x7f80 : is_same<T, f32> ? 0x7f800000 : 0x7ffull << 52;

template <class T> __device__ bool sign_bit(T x) { return to_bits(x) >> (8 * sizeof(T) - 1); }

template <class T> __device__ T copysign(T a, T b) {
    constexpr decltype(to_bits(a)) SIGN = SIGN_BIT<T>;
    return from_bits<T>((to_bits(a) & ~SIGN) | (to_bits(b) & SIGN));
}

template <class T> __device__ T next_after(T a, T b) {
    using Bits = decltype(to_bits(a));
    constexpr Bits SIGN = SIGN_BIT<T>, INFINITE = INFINITY_BITS<T>;
    const Bits from = to_bits(a), to = to_bits(b), size = from & ~SIGN, goal = to & ~SIGN;
    // A zero leaves on the side of its goal.
    const Bits start = size == 0 ? to & SIGN : from;
    const bool grows = ((start ^ to) & SIGN) == 0 && goal > size;
    const Bits number = start == to ? to : grows ? start + 1 : start - 1;
    return from_bits<T>(size > INFINITE || goal > INFINITE ? SIGN - 1 : number);
}

template <class T> __device__ T arg(T x) { return is_nan(x) ? x : sign_bit(x) ? T(plane::PI) : T(0); }
template <class T> __device__ T hypot(T a, T b) { return abs(complex(a, b)); }
template <class T> __device__ T atan2(T y, T x) { return ::atan2(y, x); }

// CUDA documents each of these as within 4 ulp, but for erfc and the gamma functions.
#define FROM_CUDA(name, function) template <class T> __device__ T name(T x) { return ::function(x); }
FROM_CUDA(sqrt, sqrt)
FROM_CUDA(rsqrt, rsqrt)
FROM_CUDA(cbrt, cbrt)
FROM_CUDA(exp, exp)
FROM_CUDA(exp2, exp2)
FROM_CUDA(expm1, expm1)
FROM_CUDA(ln, log)
FROM_CUDA(ln_1p, log1p)
FROM_CUDA(log2, log2)
FROM_CUDA(log10, log10)
FROM_CUDA(sin, sin)
FROM_CUDA(cos, cos)
FROM_CUDA(tan, tan)
FROM_CUDA(asin, asin)
FROM_CUDA(acos, acos)
FROM_CUDA(atan, atan)
FROM_CUDA(sinh, sinh)
FROM_CUDA(cosh, cosh)
FROM_CUDA(tanh, tanh)
FROM_CUDA(asinh, asinh)
FROM_CUDA(acosh, acosh)
FROM_CUDA(atanh, atanh)
FROM_CUDA(erf, erf)
FROM_CUDA(erfc, erfc)
FROM_CUDA(gamma, tgamma)
FROM_CUDA(ln_gamma, lgamma)
FROM_CUDA(floor, floor)
FROM_CUDA(ceil, ceil)
FROM_CUDA(round, rint)
FROM_CUDA(trunc, trunc)
#undef FROM_CUDA

} // namespace op
