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

// A fold's state starts as its `identity`, and `take`s in other states.
template <class T, class Index> struct Sum {
    T value;

    static INLINE Sum identity() { return {}; }
    INLINE void take(Sum other) { value = op::add(value, other.value); }
};

template <class T, class Index> struct Prod {
    T value;

    static INLINE Prod identity() { return {cast<T>(1)}; }
    INLINE void take(Prod other) { value = op::mul(value, other.value); }
};

// A float product that neither overflows nor underflows on the way: `value` times STEP to the power
// `exponent`. The value is kept between 1 / LIMIT and LIMIT, so that the product of two is in range.
// One step brings any finite number back there and rounds nothing, and three take it out of range.
template <class T, class Index> struct ScaledProd {
    static constexpr bool SINGLE = is_same<T, f32> || is_same<T, c32>;
    using Real = decltype(op::abs(T{}));
    static constexpr Real LIMIT = SINGLE ? 0x1p60 : 0x1p500, STEP = SINGLE ? 0x1p90 : 0x1p600;

    T value;
    i64 exponent;

    static INLINE ScaledProd identity() { return {cast<T>(1), 0}; }
    INLINE void take(ScaledProd other) { *this = of(op::mul(value, other.value), exponent + other.exponent); }

    // Zeros and infinities take a step too, which leaves them as they are.
    static INLINE ScaledProd of(T value, i64 exponent) {
        Real size;
        if constexpr (is_complex<T>) size = fmax(fabs(value.re), fabs(value.im));
        else size = fabs(value);
        const bool large = size > LIMIT, small = size < 1 / LIMIT;
        return {stepped(value, small, large), exponent + (large - small)};
    }

    INLINE T unscaled() const {
        T result = value;
        UNROLLED(step, 3) result = stepped(result, exponent > step, exponent < -step);
        return result;
    }

    static INLINE T stepped(T value, bool up, bool down) {
        const Real factor = up ? Real(STEP) : down ? 1 / STEP : 1;
        if constexpr (is_complex<T>) return {value.re * factor, value.im * factor};
        else return value * factor;
    }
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
template <class Fold> constexpr bool is_scaled = false;
template <class T, class Index> constexpr bool is_scaled<ScaledProd<T, Index>> = true;

// The fold of nothing. For a sum that is -0, which leaves both zeros as they are.
template <class Fold> INLINE Fold neutral(Fold) { return Fold::identity(); }
template <class T, class Index> INLINE Sum<T, Index> neutral(Sum<T, Index>) {
    return {op::neg(T{})};
}

// The state of one value. If that is a product which an earlier pass left, `extras[at]` is its exponent.
template <class Fold, class T, class Index> INLINE Fold state_of(T value, u64 extras, Index at) {
    if constexpr (is_scaled<Fold>) return Fold::of(value, extras ? global<i64>(extras)[at] : 0);
    else return {value};
}

// The value to store for a state. If a later pass will read a product, its exponent goes to `extras[at]`.
template <class Fold, class Index> INLINE auto value_from(Fold fold, u64 extras, Index at) {
    if constexpr (is_scaled<Fold>) {
        if (!extras) return fold.unscaled();
        global<i64>(extras)[at] = fold.exponent;
    }
    return fold.value;
}

// The state of the thread whose lane differs in the bits of `mask`.
template <class Fold> INLINE Fold exchanged(Fold fold, int mask) {
    fold.value = exchange(fold.value, mask);
    if constexpr (is_search<Fold>) fold.position = exchange(fold.position, mask);
    if constexpr (is_scaled<Fold>) fold.exponent = exchange(fold.exponent, mask);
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
