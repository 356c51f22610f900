// What reductions and scans share: the folds, and the teams of threads that take segments.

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
