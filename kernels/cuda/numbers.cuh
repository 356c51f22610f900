// Arithmetic that the dense solvers write once for real and complex numbers.

template <class T> struct RealOf { using Type = T; };
template <class T> struct RealOf<Complex<T>> { using Type = T; };
template <class T> using Real = typename RealOf<T>::Type;

template <class T> constexpr T EPSILON = is_same<T, f32> ? 0x1p-23 : 0x1p-52;

template <class T> INLINE Real<T> real_part(T x) { return cast<Real<T>>(x); }

template <class T> INLINE T conjugate(T x) {
    if constexpr (is_complex<T>) return op::conj(x);
    else return x;
}

template <class T> INLINE Real<T> norm_squared(T x) {
    if constexpr (is_complex<T>) return x.re * x.re + x.im * x.im;
    else return x * x;
}

// The greater of |re| and |im|, which cannot overflow.
template <class T> INLINE Real<T> reach(T x) {
    if constexpr (is_complex<T>) return plane::extent(x);
    else return fabs(x);
}

// |re| + |im|, by which pivots are chosen. NaN wins, so that it is passed on and not taken for a zero pivot.
template <class T> INLINE Real<T> merit(T x) {
    Real<T> size;
    if constexpr (is_complex<T>) size = fabs(x.re) + fabs(x.im);
    else size = fabs(x);
    return size == size ? size : plane::infinity<Real<T>>();
}

// A power of two by which numbers up to `reach` can be divided exactly, to bring them near 1.
INLINE f32 unit_for(f32 reach) { return fmax(__uint_as_float(__float_as_uint(reach) & 0x7f800000), 0x1p-126f); }
INLINE f64 unit_for(f64 reach) {
    return fmax(__longlong_as_double(__double_as_longlong(reach) & 0x7ff0000000000000), 0x1p-1022);
}

// Complex numbers are scaled exactly first, so that no square leaves the range, and `x / x` is 1.
template <class T> INLINE T quotient(T x, T divisor) {
    if constexpr (is_complex<T>) {
        const Real<T> unit = unit_for(reach(divisor));
        // A result near the greatest number needs some room on the way.
        const Real<T> scale = (reach(x) > unit ? Real<T>(0.25) : Real<T>(1)) / unit;
        return x * scale * conjugate(divisor * scale) / norm_squared(divisor * scale);
    } else {
        return x / divisor;
    }
}

template <class T> INLINE void swap_values(T& a, T& b) {
    const T first = a;
    a = b;
    b = first;
}
