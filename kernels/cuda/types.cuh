// The element types, and the casts between them. NVRTC comes with no headers, so none is used.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// The half types only store. Arithmetic casts them to f32 and back.
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

template <class T> struct alignas(2 * sizeof(T)) Complex { T re, im; };
using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_complex = is_same<T, c32> || is_same<T, c64>;
template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;
template <class T>
constexpr bool is_unsigned = is_same<T, u8> || is_same<T, u16> || is_same<T, u32> || is_same<T, u64>;
template <class T> constexpr bool is_integer = is_signed<T> || is_unsigned<T>;

namespace convert {

template <class Half> __device__ f32 from_half(Half x) {
    if constexpr (is_same<Half, bf16>) {
        return __uint_as_float(u32(x.bits) << 16);
    } else {
        f32 wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
        return wide;
    }
}

template <class Half> __device__ Half to_half(f32 x) {
    u16 bits;
    if constexpr (is_same<Half, f16>) {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    } else {
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
        const u32 wide = __float_as_uint(x);
        bits = x != x ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
#endif
    }
    return {bits};
}

// Truncates to f32, and sets the last bit if that lost anything. Rounding the result to a half
// type is then the same as rounding `x` once.
template <class T> __device__ f32 to_odd(T x) {
    if constexpr (sizeof(T) < 4 || is_same<T, f32>) {
        return f32(x);
    } else {
        f32 cut;
        if constexpr (is_same<T, f64>) cut = __double2float_rz(x);
        else if constexpr (is_same<T, i64>) cut = __ll2float_rz(x);
        else if constexpr (is_same<T, u64>) cut = __ull2float_rz(x);
        else if constexpr (is_same<T, i32>) cut = __int2float_rz(x);
        else cut = __uint2float_rz(x);
        return __uint_as_float(__float_as_uint(cut) | (T(cut) != x));
    }
}

// Truncates and saturates. The intrinsics do both, but only some of them take NaN to 0.
template <class To, class Float> __device__ To saturate(Float x) {
    constexpr bool single = is_same<Float, f32>;
    To n;
    if constexpr (is_same<To, i64>) n = single ? __float2ll_rz(x) : __double2ll_rz(x);
    else if constexpr (is_same<To, u64>) n = single ? __float2ull_rz(x) : __double2ull_rz(x);
    else if constexpr (is_same<To, i32>) n = single ? __float2int_rz(x) : __double2int_rz(x);
    else if constexpr (is_same<To, u32>) n = single ? __float2uint_rz(x) : __double2uint_rz(x);
    else {
        constexpr i32 count = 1 << 8 * sizeof(To), lowest = is_signed<To> ? -count / 2 : 0;
        n = min(max(saturate<i32>(x), lowest), lowest + count - 1);
    }
    return x == x ? n : To(0);
}

} // namespace convert

// Converts between any two element types, rounding once. Integers wrap. Floats truncate and
// saturate to integers, with NaN as 0. A complex number loses its imaginary part, except to bool.
template <class To, class From> __device__ To cast(From x) {
    if constexpr (is_same<To, From>) return x;
    else if constexpr (is_half<From>) return cast<To>(convert::from_half(x));
    else if constexpr (is_complex<To>) {
        using Part = decltype(To::re);
        if constexpr (is_complex<From>) return {Part(x.re), Part(x.im)};
        else return {Part(x), Part(0)};
    } else if constexpr (is_complex<From>) {
        if constexpr (is_same<To, bool>) return x.re != 0 || x.im != 0;
        else return cast<To>(x.re);
    } else if constexpr (is_half<To>) return convert::to_half<To>(convert::to_odd(x));
    else if constexpr (is_float<From> && is_integer<To>) return convert::saturate<To>(x);
    else return To(x);
}

// The same number, of which the compiler knows nothing. It would otherwise spare a register by working
// the number out again at each use, inside the loops.
template <class T> __device__ __forceinline__ T opaque(T number) {
    if constexpr (sizeof(T) == 4) asm("" : "+r"(number));
    else asm("" : "+l"(number));
    return number;
}
