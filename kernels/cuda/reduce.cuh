// Reductions, with the expression evaluated as its values are folded.
//
// A team of threads takes a segment of the reduced axes. Each lane of each thread folds a short
// chain of values, and the chains meet in a tree: within the thread, the warp, then the block.
// Where there are several segments, a further pass folds their results. The order is fixed by the
// parameters and the width of a pack, and owes nothing to how many packs are read at once.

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

// The value of the thread whose lane differs in the bits of `mask`. The whole warp must call it.
template <class T> INLINE T exchange(T value, int mask) {
    auto pack = Pack<T, 1>::of(&value);
    UNROLLED(i, pack.WORDS) pack.word[i] = __shfl_xor_sync(0xffffffff, pack.word[i], mask);
    return pack[0];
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

// The first NaN, or else the first best value.
template <class T, class Index, bool LEAST> struct Search {
    T value;
    Index position;

    static INLINE Search identity() { return {extreme<T, LEAST>(), extreme<Index, true>()}; }

    INLINE void take(Search other) {
        const bool nan = op::not_equal(value, value);
        const bool other_nan = op::not_equal(other.value, other.value);
        const bool tie = (nan && other_nan) || op::equal(value, other.value);
        const bool beaten = LEAST ? op::less(other.value, value) : op::greater(other.value, value);
        if (tie ? other.position < position : other_nan || beaten) *this = other;
    }
};

template <class T, class Index> using ArgMin = Search<T, Index, true>;
template <class T, class Index> using ArgMax = Search<T, Index, false>;

template <class Fold> constexpr bool is_search = false;
template <class T, class Index, bool LEAST>
constexpr bool is_search<Search<T, Index, LEAST>> = true;

// Leaves the result of N lanes in the first.
template <int N, class Fold> INLINE void fold_lanes(Fold* folds) {
    if constexpr (N > 1) {
        UNROLLED(k, N / 2) folds[k].take(folds[k + N / 2]);
        fold_lanes<N / 2>(folds);
    }
}

// Leaves the whole team's result with its first member. Its members are `1 << across_bits` threads
// apart, which is at most ACROSS.
template <int THREADS, int ACROSS, int N, class Fold>
INLINE void fold_team(Fold* folds, const ReduceParams& params) {
    const int across = 1 << params.across_bits, span = across << params.team_bits;
    for (int mask = across; mask < min(span, WARP); mask *= 2) {
        UNROLLED(k, N) {
            Fold other{exchange(folds[k].value, mask)};
            if constexpr (is_search<Fold>) other.position = exchange(folds[k].position, mask);
            folds[k].take(other);
        }
    }
    if (span <= WARP) return;

    __shared__ Fold of_warp[THREADS / WARP][N][ACROSS];
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (lane < across) UNROLLED(k, N) of_warp[warp][k][lane] = folds[k];
    __syncthreads();
    if ((threadIdx.x & (span - 1)) >= across) return;
#pragma unroll 1
    for (int other = 1; other < span / WARP; ++other) {
        UNROLLED(k, N) folds[k].take(of_warp[warp + other][k][lane]);
    }
}

// With an ACROSS of 0, packs lie along the reduced axes. Otherwise they lie across them, and each
// lane makes a result of its own.
template <int THREADS, template <class, class> class Op, class T, int ACROSS, class Expr>
INLINE void run_reduce(const Space& space, const ReduceParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Fold = Op<T, Index>;
    constexpr bool ALONG = ACROSS == 0;
    constexpr int WIDTH = W::WIDTH, RESULTS = ALONG ? 1 : WIDTH;

    const int across_bits = ALONG ? 0 : params.across_bits, team_bits = params.team_bits;
    const int member = threadIdx.x >> across_bits & ((1 << team_bits) - 1);
    const int team = threadIdx.x >> (across_bits + team_bits);
    const int in_block = team << across_bits | (threadIdx.x & ((1 << across_bits) - 1));
    const Index item = block_index<Index>(space) * (THREADS >> team_bits) + in_block;
    // Threads with no item stay, as the shuffles and the barrier need them.
    const bool idle = item >= Index(params.items);

    const Index len = params.len, inner = ALONG ? 1 : params.inner;
    const auto pack = ALONG ? Split<Index>{item, 0} : divide(item, params.packs_across);
    const auto segment = divide(idle ? 0 : pack.quotient, params.segments);
    const Index column = pack.remainder * WIDTH, first = segment.quotient * len * inner + column;

    Fold folds[WIDTH];
    UNROLLED(k, WIDTH) folds[k] = Fold::identity();
#pragma unroll 1
    for (int step = 0; step < params.steps; step += W::PACKS) {
        typename W::Site at;
        Index positions[W::PACKS];
        UNROLLED(p, W::PACKS) {
            const Index round = segment.remainder * params.steps + step + p;
            const Index turn = (round << team_bits) + member;
            const Index position = idle ? len : min(ALONG ? turn * WIDTH : turn, len);
            positions[p] = position;
            const Index available = ALONG ? len - position : position < len ? inner - column : 0;
            at.spot[p] = W::spot(space, first + position * inner, available);
        }
        const auto values = expr(at);
        UNROLLED(p, W::PACKS) UNROLLED(k, WIDTH) {
            Fold next{values[p * WIDTH + k]};
            if constexpr (is_search<Fold>) next.position = positions[p] + (ALONG ? k : 0);
            if (k < at.spot[p].count) folds[k].take(next);
        }
    }
    if constexpr (ALONG) fold_lanes<WIDTH>(folds);
    fold_team<THREADS, ALONG ? 1 : ACROSS, RESULTS>(folds, params);
    if (idle || member > 0) return;

    const int count = min(inner - column, Index(RESULTS));
    const Index result = pack.quotient * inner + column;
    if (!is_search<Fold> || params.values) {
        Items<T, RESULTS> values;
        UNROLLED(k, RESULTS) values.item[k] = folds[k].value;
        store_items<RESULTS>(global<T>(params.values) + result, values.item, count);
    }
    if constexpr (is_search<Fold>) {
        Items<i64, RESULTS> positions;
        UNROLLED(k, RESULTS) {
            positions.item[k] = folds[k].position;
            if (params.earlier_positions && k < count) {
                const i64* earlier = global<i64>(params.earlier_positions);
                positions.item[k] = earlier[first + folds[k].position * inner + k];
            }
        }
        store_items<RESULTS>(global<i64>(params.positions) + result, positions.item, count);
    }
}
