// Reductions: sibling folds of operands that are evaluated as they are folded, then an epilogue.
//
// Where a line has several segments, each has a block. The segments form groups, and whichever block
// of a group finishes last folds the group's totals, always in the same order. The groups form
// groups in turn, until one block is left. No block ever waits for another.

// A thread folds at most `1 << CHAIN_BITS` totals of a group. src/cuda/reduce.rs has both numbers too.
constexpr int CHAIN_BITS = 4, OWN_COUNTERS = 4096;

// Moves the fields of a state, one after another, to or from a slot of the partials.
template <bool STORES> struct Partial {
    u8* array;
    i64 slots, slot;

    INLINE Partial(const ReduceParams& params, i64 slot) : array(global<u8>(params.partials)), slots(params.slots), slot(slot) {}

    template <class T> INLINE void operator()(T& field) {
        T& place = reinterpret_cast<T*>(array)[slot];
        if constexpr (STORES) place = field;
        else field = place;
        array += slots * sizeof(T);
    }
};

// Joins the threads' N totals over all segments. Says whether this block is left with the results.
template <int ACROSS, int N, int THREADS, class W, bool ALONG, class Fold>
INLINE bool join_segments(const ReduceParams& params, const Seat<THREADS, W, ALONG>& seat, Fold* folds) {
    using Index = typename W::Index;
    // The totals that a thread asks for at once.
    constexpr int BATCH = N * sizeof(Fold) <= 8 ? 4 : N * sizeof(Fold) <= 16 ? 2 : 1;
    const int group_bits = seat.team_bits + CHAIN_BITS;
    const Index segments = value_of<Index>(params.order.segments), packs = params.packs;
    const Index pack = ALONG ? seat.outer : seat.outer * value_of<Index>(params.order.packs_across) + seat.column / N;
    u32* counters = params.counters ? global<u32>(params.counters) : own_counters<OWN_COUNTERS>;

    // The partials have a row for each segment, then one for each group, and so on. This level has
    // `count` rows from `first` on, and the block's is `own` among them.
    Index first = 0, count = segments, own = seat.segment;
    const auto slot = [&](Index row, int k) { return ((first + row) * N + k) * packs + pack; };
#pragma unroll 1
    for (;;) {
        join_team<ACROSS, N>(seat, folds);
        if (count == 1) return true;
        if (seat.member == 0) UNROLLED(k, N) each_field(folds[k], Partial<true>(params, slot(own, k)));
        const Index group = own >> group_bits, start = group << group_bits;
        const int size = min(count - start, Index(1) << group_bits);
        const Index counter = ((first + count - segments + group) * packs + pack) >> seat.across_bits;
        if (!arrives_last(counters + counter, size)) return false;

        UNROLLED(k, N) folds[k] = Fold::identity();
#pragma unroll 1
        for (int next = seat.member; next < size; next += BATCH << seat.team_bits) {
            Fold totals[BATCH][N];
            UNROLLED(b, BATCH) UNROLLED(k, N) {
                const Index row = start + min(next + (b << seat.team_bits), size - 1);
                each_field(totals[b][k], Partial<false>(params, slot(row, k)));
            }
            UNROLLED(b, BATCH) UNROLLED(k, N) {
                if (next + (b << seat.team_bits) < size) folds[k].take(totals[b][k]);
            }
        }
        first += count;
        count = ((count - 1) >> group_bits) + 1;
        own = group;
    }
}

// Joins the N totals of all the threads of a line. Says whether this thread is left with the results.
template <int ACROSS, int N, bool SEGMENTED, class Seat, class Fold>
INLINE bool join_line(const ReduceParams& params, const Seat& seat, Fold* folds) {
    if constexpr (SEGMENTED) {
        if (!join_segments<ACROSS, N>(params, seat, folds)) return false;
    } else {
        join_team<ACROSS, N>(seat, folds);
    }
    return !seat.idle && seat.member == 0;
}

// With an ACROSS of 0, packs lie along the reduced axes. Otherwise they lie across them, and each
// lane makes a result of its own.
template <int THREADS, int ACROSS, bool SEGMENTED, class Expr>
INLINE void run_reduce(const Space& space, const ReduceParams& params, const Expr& expr) {
    using W = typename Expr::W;
    constexpr bool ALONG = ACROSS == 0;

    const Seat<THREADS, W, ALONG> seat(space, params.order, SEGMENTED);
    Chains<W, typename Expr::Fold, ALONG> chains;
    constexpr int LINES = chains.LINES;
#pragma unroll 1
    for (int step = 0; step < seat.steps; step += W::PACKS) {
        const auto at = seat.round(space, step);
        chains.take(at, expr(at));
    }
    chains.join();
    if (!join_line<ALONG ? 1 : ACROSS, LINES, SEGMENTED>(params, seat, chains.lane)) return;

    decltype(result_of(chains.lane[0], 0)) results[LINES];
    UNROLLED(k, LINES) results[k] = result_of(chains.lane[k], params.order.len);
    expr.epilogue(seat.results(space), results);
}

// The same with packs along the reduced axes, where a team takes a stack of neighbouring lines, one
// for each pack of a round. What those lines have in common, such as the vector that a matrix is
// multiplied by, is then loaded once for all. The order counts stacks in place of lines.
template <int THREADS, bool SEGMENTED, class Expr>
INLINE void run_stacks(const Space& space, const ReduceParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Fold = typename Expr::Fold;
    constexpr int LINES = W::PACKS;

    Seat<THREADS, W, true> seat(space, params.order, SEGMENTED);
    const Index first_line = seat.outer * LINES, len = seat.len;
    const auto exists = [&](int line) { return (first_line + line) * len < Index(space.len); };
    Chains<W, Fold> chains[LINES];
#pragma unroll 1
    for (int step = 0; step < seat.steps; ++step) {
        const Index position = seat.position(step, seat.member);
        typename W::Site at;
        UNROLLED(p, LINES) at.spot[p] = W::spot(space, (first_line + p) * len + position, exists(p) ? len - position : 0);
        const auto operands = expr(at);
        UNROLLED(p, LINES) UNROLLED(k, W::WIDTH) {
            const Fold next = state_of<Fold>(operands, p * W::WIDTH + k, position + k);
            if (k < at.spot[p].count) chains[p].lane[k].take(next);
        }
    }
    Fold totals[LINES];
    UNROLLED(p, LINES) {
        chains[p].join();
        totals[p] = chains[p].lane[0];
    }
    if (!join_line<1, LINES, SEGMENTED>(params, seat, totals)) return;

    UNROLLED(p, LINES) if (exists(p)) {
        seat.outer = first_line + p;
        seat.first = seat.outer * len;
        const decltype(result_of(totals[p], 0)) results[] = {result_of(totals[p], params.order.len)};
        expr.epilogue(seat.results(space), results);
    }
}
