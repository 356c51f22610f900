// What reductions and scans share: the folds, and the teams of threads that take segments of a line.

template <class T, bool GREATEST> INLINE T extreme() {
    if constexpr (is_complex<T>) {
        const auto part = extreme<decltype(T::re), GREATEST>();
        return {part, part};
    } else if constexpr (is_float<T>) {
        return __uint_as_float(GREATEST ? 0x7f800000 : 0xff800000);
    } else if constexpr (is_signed<T>) {
        return T((1ull << (8 * sizeof(T) - 1)) - GREATEST);
    } else {
        return GREATEST ? T(~0ull) : T(0);
    }
}

// A float times a real number, part by part.
template <class T, class Real> INLINE T times(T value, Real factor) {
    if constexpr (is_complex<T>) return {value.re * factor, value.im * factor};
    else return value * factor;
}

// A fold's state starts as its `identity`, and `take`s in other states.
template <class T, class Index> struct Sum {
    T value;

    static INLINE Sum identity() { return {}; }
    INLINE void take(Sum other) { value = op::add(value, other.value); }
};

// A float sum that overflows only if its result does. Its extra is the sum of the values divided by
// HEADROOM, which serves wherever the plain sum is not finite.
template <class T, bool MEAN> struct TwoSums {
    using Real = decltype(op::abs(T{}));
    static constexpr Real HEADROOM = 0x1p64;

    T value, extra;

    static INLINE TwoSums identity() { return {}; }
    static INLINE TwoSums of(T value) { return {value, times(value, 1 / HEADROOM)}; }
    static INLINE TwoSums resumed(T value, T extra) { return {value, extra}; }
    INLINE void take(TwoSums other) { *this = {op::add(value, other.value), op::add(extra, other.extra)}; }

    INLINE T result(i64 count) const {
        const auto part = [&](Real plain, Real shrunk) {
            const bool fits = op::is_finite(plain);
            const Real sum = fits ? plain : shrunk;
            return (MEAN ? sum / Real(count) : sum) * (fits ? 1 : Real(HEADROOM));
        };
        if constexpr (is_complex<T>) return {part(value.re, extra.re), part(value.im, extra.im)};
        else return part(value, extra);
    }
};

template <class T, class Index> using WideSum = TwoSums<T, false>;
template <class T, class Index> using Mean = TwoSums<T, true>;

template <class T, class Index> struct Prod {
    T value;

    static INLINE Prod identity() { return {cast<T>(1)}; }
    INLINE void take(Prod other) { value = op::mul(value, other.value); }
};

// A float product that neither overflows nor underflows on the way: `value` times STEP to the power
// `extra`. The value is kept between 1 / LIMIT and LIMIT, so that the product of two is in range.
// One step brings any finite number back there and rounds nothing, and three take it out of range.
template <class T, class Index> struct ScaledProd {
    using Real = decltype(op::abs(T{}));
    static constexpr Real LIMIT = sizeof(Real) == 4 ? 0x1p60 : 0x1p500, STEP = sizeof(Real) == 4 ? 0x1p90 : 0x1p600;

    T value;
    i64 extra;

    static INLINE ScaledProd identity() { return {cast<T>(1), 0}; }
    static INLINE ScaledProd of(T value) { return resumed(value, 0); }
    INLINE void take(ScaledProd other) { *this = resumed(op::mul(value, other.value), extra + other.extra); }

    // Zeros and infinities take a step too, which leaves them as they are.
    static INLINE ScaledProd resumed(T value, i64 steps) {
        Real size;
        if constexpr (is_complex<T>) size = fmax(fabs(value.re), fabs(value.im));
        else size = fabs(value);
        const bool large = size > LIMIT, small = size < 1 / LIMIT;
        return {stepped(value, small, large), steps + (large - small)};
    }

    INLINE T result(i64) const {
        T product = value;
        UNROLLED(step, 3) product = stepped(product, extra > step, extra < -step);
        return product;
    }

    static INLINE T stepped(T value, bool up, bool down) { return times(value, up ? Real(STEP) : down ? 1 / STEP : 1); }
};

template <class T, class Index> struct Min {
    T value;

    static INLINE Min identity() { return {extreme<T, true>()}; }
    INLINE void take(Min other) { value = op::minimum(value, other.value); }
};

template <class T, class Index> struct Max {
    T value;

    static INLINE Max identity() { return {extreme<T, false>()}; }
    INLINE void take(Max other) { value = op::maximum(value, other.value); }
};

template <class Fold> constexpr bool is_search = false;
// Whether it keeps an `extra` beside its value, and makes its `result` from the two.
template <class Fold> constexpr bool has_extra = false;
template <class T, bool MEAN> constexpr bool has_extra<TwoSums<T, MEAN>> = true;
template <class T, class Index> constexpr bool has_extra<ScaledProd<T, Index>> = true;

// The fold of nothing. For a sum that is -0, which leaves both zeros as they are.
template <class Fold> INLINE Fold neutral(Fold) { return Fold::identity(); }
template <class T, class Index> INLINE Sum<T, Index> neutral(Sum<T, Index>) {
    return {op::neg(T{})};
}
template <class T> INLINE TwoSums<T, false> neutral(TwoSums<T, false>) {
    return {op::neg(T{}), op::neg(T{})};
}

// The state of one value. With PARTIAL an earlier pass left that, and its extra is `extras[at]`.
template <class Fold, bool PARTIAL, class T, class Index>
INLINE Fold state_of(T value, u64 extras, Index at, bool inside) {
    if constexpr (!has_extra<Fold>) return {value};
    else if constexpr (!PARTIAL) return Fold::of(value);
    else return inside ? Fold::resumed(value, global<decltype(Fold::extra)>(extras)[at]) : Fold{};
}

// What to store for the fold of `count` values. If that is `partial`, its extra goes to `extras[at]`.
template <class Fold, class Index>
INLINE auto value_from(Fold fold, i64 count, bool partial, u64 extras, Index at, bool inside) {
    if constexpr (has_extra<Fold>) {
        if (!partial) return fold.result(count);
        if (inside) global<decltype(Fold::extra)>(extras)[at] = fold.extra;
    }
    return fold.value;
}

// The state of the thread whose lane differs in the bits of `mask`.
template <class Fold> INLINE Fold exchanged(Fold fold, int mask) {
    fold.value = exchange(fold.value, mask);
    if constexpr (is_search<Fold>) fold.position = exchange(fold.position, mask);
    if constexpr (has_extra<Fold>) fold.extra = exchange(fold.extra, mask);
    return fold;
}

// A thread's place in its team, and their segment. With ALONG, packs lie along the folded axes.
template <int THREADS, class W, bool ALONG> struct Seat {
    using Index = typename W::Index;

    int across_bits, team_bits, member, steps;
    // Threads with no item stay, as the shuffles and the barriers need them.
    bool idle;
    Index len, inner, column, segment;
    // Where the thread's lines start, and where its segment's result belongs.
    Index first, result;

    INLINE Seat(const Space& space, const ReduceParams& params) {
        across_bits = ALONG ? 0 : params.across_bits;
        team_bits = params.team_bits;
        steps = params.steps;
        member = threadIdx.x >> across_bits & ((1 << team_bits) - 1);
        const int team = threadIdx.x >> (across_bits + team_bits);
        const int in_block = team << across_bits | (threadIdx.x & ((1 << across_bits) - 1));
        const Index item = block_index<Index>(space) * (THREADS >> team_bits) + in_block;
        idle = item >= Index(params.items);

        len = params.len;
        inner = ALONG ? 1 : params.inner;
        const auto pack = ALONG ? Split<Index>{item, 0} : divide(item, params.packs_across);
        const auto line = divide(idle ? 0 : pack.quotient, params.segments);
        column = pack.remainder * W::WIDTH;
        segment = line.remainder;
        first = line.quotient * len * inner + column;
        result = pack.quotient * inner + column;
    }

    // How far along the line a pack lies: `turn` packs past the first of the team's `step`.
    INLINE Index position(int step, int turn) const {
        const Index packs = ((segment * steps + step) << team_bits) + turn;
        return idle ? len : min(ALONG ? packs * W::WIDTH : packs, len);
    }

    INLINE typename W::Spot spot(const Space& space, Index position) const {
        const Index available = ALONG ? len - position : position < len ? inner - column : 0;
        return W::spot(space, first + position * inner, available);
    }
};
