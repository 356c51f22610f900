// Reductions, with the expression evaluated as its values are folded.
//
// A team of threads takes a segment of the reduced axes. Each lane of each thread folds a short
// chain of values, and the chains meet in a tree: within the thread, the warp, then the block.
// Where there are several segments, a further pass folds their results. The order is fixed by the
// parameters and the width of a pack, and owes nothing to how many packs are read at once.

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
        UNROLLED(k, N) folds[k].take(exchanged(folds[k], mask));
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
// lane makes a result of its own. With PARTIAL, the values being read have extras.
template <int THREADS, template <class, class> class Op, class T, int ACROSS, bool PARTIAL, class Expr>
INLINE void run_reduce(const Space& space, const ReduceParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Fold = Op<T, Index>;
    constexpr bool ALONG = ACROSS == 0;
    constexpr int WIDTH = W::WIDTH, RESULTS = ALONG ? 1 : WIDTH;

    const Seat<THREADS, W, ALONG> seat(space, params);
    Fold folds[WIDTH];
    UNROLLED(k, WIDTH) folds[k] = Fold::identity();
#pragma unroll 1
    for (int step = 0; step < params.steps; step += W::PACKS) {
        typename W::Site at;
        Index positions[W::PACKS];
        UNROLLED(p, W::PACKS) {
            positions[p] = seat.position(step + p, seat.member);
            at.spot[p] = seat.spot(space, positions[p]);
        }
        const auto values = expr(at);
        UNROLLED(p, W::PACKS) UNROLLED(k, WIDTH) {
            const bool inside = k < at.spot[p].count;
            Fold next = state_of<Fold, PARTIAL>(values[p * WIDTH + k], params.earlier_extras, at.spot[p].flat + k, inside);
            if constexpr (is_search<Fold>) next.position = positions[p] + (ALONG ? k : 0);
            if (inside) folds[k].take(next);
        }
    }
    if constexpr (ALONG) fold_lanes<WIDTH>(folds);
    fold_team<THREADS, ALONG ? 1 : ACROSS, RESULTS>(folds, params);
    if (seat.idle || seat.member > 0) return;

    const int count = min(seat.inner - seat.column, Index(RESULTS));
    if (!is_search<Fold> || params.values) {
        Items<T, RESULTS> values;
        UNROLLED(k, RESULTS) {
            values.item[k] = value_from(folds[k], params.count, params.extras != 0, params.extras, seat.result + k, k < count);
        }
        store_items<RESULTS>(global<T>(params.values) + seat.result, values.item, count);
    }
    if constexpr (is_search<Fold>) {
        Items<i64, RESULTS> positions;
        UNROLLED(k, RESULTS) {
            positions.item[k] = folds[k].position;
            if (params.earlier_extras && k < count) {
                const i64* earlier = global<i64>(params.earlier_extras);
                positions.item[k] = earlier[seat.first + folds[k].position * seat.inner + k];
            }
        }
        store_items<RESULTS>(global<i64>(params.extras) + seat.result, positions.item, count);
    }
}
