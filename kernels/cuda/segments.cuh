// The segmented reduction: values with the same key are folded into that key's element of a target.
// src/kernel/segments.rs defines its segments, leaves and parts, and the order of the fold.
//
// The keys have been sorted, so a segment is a run of slots. There are up to three kinds of pass:
//
//   run_leaves    folds each leaf of each long segment, which is one of several leaves;
//   run_branches  joins FAN of those totals into one, and runs again until no more than FAN are left;
//   run_segments  finishes each segment, joins the parts of each key, and writes the target.
//
// So no thread folds more than one leaf or FAN totals, and only the last pass changes the target.

constexpr int LEAF = 32, FAN = 16;
// Leaf `n` of the segment that starts at `slot` keeps its total in entry `slot / SLOTS_PER_ENTRY + n`.
// A long segment has no more leaves than it has entries, so no two leaves share one.
constexpr int SLOTS_PER_ENTRY = LEAF / 2;

// For how many of `0..limit` a condition holds, given that those come first. The search gallops, so
// its time is logarithmic in the answer.
template <class Index, class Condition> INLINE Index count_leading(Index limit, Condition holds) {
    Index count = 0;
    bool rising = true;
    for (Index step = 1; step > 0; step = rising ? 2 * step : step / 2) {
        if (step <= limit - count && holds(count + step - 1)) count += step;
        else rising = false;
    }
    return count;
}

// A fold for each lane of a pack.
template <class Fold, int WIDTH> struct Totals {
    using Value = decltype(Fold::value);

    Fold lane[WIDTH];

    static INLINE Totals nothing() {
        Totals totals;
        UNROLLED(k, WIDTH) totals.lane[k] = neutral(Fold{});
        return totals;
    }

    template <class T> static INLINE Totals load(const T* from) {
        const auto pack = Pack<T, WIDTH>::load(from);
        Totals totals;
        UNROLLED(k, WIDTH) totals.lane[k] = {cast<Value>(pack[k])};
        return totals;
    }

    template <class T> INLINE void store(T* to) const {
        T items[WIDTH];
        UNROLLED(k, WIDTH) items[k] = cast<T>(lane[k].value);
        store_items<WIDTH, true>(to, items, WIDTH);
    }

    INLINE void take(const Totals& later) { UNROLLED(k, WIDTH) lane[k].take(later.lane[k]); }
};

// One thread's work: a pack of columns of one line, and a `number` that each pass reads in its own way.
template <class Fold, class T, class W> struct Segments {
    using Index = typename W::Index;
    using Total = Totals<Fold, W::WIDTH>;

    const Space& space;
    const SegmentParams& params;
    Index len, inner, line, number, column;
    bool idle;

    INLINE Segments(const Space& space, const SegmentParams& params, Index item)
        : space(space), params(params), idle(item >= Index(params.items)) {
        len = value_of<Index>(space.shape[1]);
        inner = value_of<Index>(space.shape[2]);
        const auto pack = divide(idle ? 0 : item, params.packs_across);
        const auto row = divide(pack.quotient, params.per_line);
        line = row.quotient;
        number = row.remainder;
        column = pack.remainder * W::WIDTH;
    }

    INLINE Index position(Index slot) const { return global<i64>(params.positions)[slot]; }

    // A number for the slot's segment: its key, and below that its part. It rises with the slot.
    INLINE Index segment_at(Index slot) const {
        const Index key = global<Index>(params.keys)[slot];
        return params.part_bits ? key << params.part_bits | position(slot) >> params.part_len_bits : key;
    }

    INLINE bool is_first_part(Index segment) const { return !(segment & ((1 << params.part_bits) - 1)); }

    // How many slots from `slot` on belong to `segment`.
    INLINE Index len_from(Index slot, Index segment) const {
        return count_leading(len - slot, [&](Index n) { return segment_at(slot + n) == segment; });
    }

    INLINE T* element(Index segment) const {
        const Index row = line * Index(params.target_len) + (segment >> params.part_bits);
        return global<T>(params.target) + (row * inner + column);
    }

    INLINE auto* entry(Index n) const {
        const Index row = line * (len / SLOTS_PER_ENTRY) + n;
        return global<typename Total::Value>(params.totals) + (row * inner + column);
    }

    // Folds the values of `count` slots in order, fetching a batch at a time.
    template <class Expr>
    INLINE Total fold_leaf(const Expr& expr, Index segment, bool is_first, Index slot, int count) const {
        Total total = is_first && is_first_part(segment) ? Total::load(element(segment)) : Total::nothing();
#pragma unroll 1
        for (int done = 0; done < count; done += W::PACKS) {
            typename W::Site at;
            UNROLLED(p, W::PACKS) {
                const Index origin = position(slot + min(done + p, count - 1));
                at.spot[p] = line_spot<W>(space, {line, origin, column}, done + p < count);
            }
            const auto values = expr(at);
            UNROLLED(p, W::PACKS) UNROLLED(k, W::WIDTH) {
                const auto value = cast<typename Total::Value>(values[p * W::WIDTH + k]);
                if (done + p < count) total.lane[k].take({value});
            }
        }
        return total;
    }

    // Joins N totals that lie `params.span` entries apart, from entry `first`, where a segment has
    // `left` more leaves.
    template <int N = FAN> INLINE Total join(Index first, Index left) const {
        if constexpr (N == 1) {
            return left > 0 ? Total::load(entry(first)) : Total::nothing();
        } else {
            const Index half = N / 2 * Index(params.span);
            Total total = join<N / 2>(first, left);
            total.take(join<N / 2>(first + half, left - half));
            return total;
        }
    }
};

// What an entry holds: leaf number `leaf` of a segment that has `leaves`, or nothing if that is 0.
template <class Index> struct alignas(2 * sizeof(Index)) Holding { Index leaf, leaves; };

// A thread's number is an entry. If that holds a leaf, the segment covers the entry's last slot.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_leaves(const Space& space, const SegmentParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    const Index item = block_index<Index>(space) * THREADS + threadIdx.x;
    const Segments<Op<Wide, Index>, T, typename Expr::W> work(space, params, item);
    if (work.idle) return;

    const Index slot = (work.number + 1) * SLOTS_PER_ENTRY - 1, segment = work.segment_at(slot);
    const Index before = count_leading(slot, [&](Index n) { return work.segment_at(slot - 1 - n) == segment; });
    const Index start = slot - before, len = before + work.len_from(slot, segment);
    const Index leaf = work.number - start / SLOTS_PER_ENTRY, leaves = (len + LEAF - 1) / LEAF;
    const bool holds = leaves > 1 && leaf < leaves;
    if (work.line == 0 && work.column == 0) {
        global<Holding<Index>>(params.holdings)[work.number] = {leaf, holds ? leaves : 0};
    }
    if (!holds) return;
    const int count = min(len - leaf * LEAF, Index(LEAF));
    work.fold_leaf(expr, segment, leaf == 0, start + leaf * LEAF, count).store(work.entry(work.number));
}

// A thread's number is an entry. Each total stays in the entry of the first leaf that it covers.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_branches(const Space& space, const SegmentParams& params, const Expr&) {
    using Index = typename Expr::W::Index;
    const Index item = block_index<Index>(space) * THREADS + threadIdx.x, span = params.span;
    const Segments<Op<Wide, Index>, T, typename Expr::W> work(space, params, item);
    if (work.idle) return;

    const auto [leaf, leaves] = global<Holding<Index>>(params.holdings)[work.number];
    if ((leaf & (FAN * span - 1)) == 0 && leaf + span < leaves) {
        work.join(work.number, leaves - leaf).store(work.entry(work.number));
    }
}

// With one part, a thread's number is a slot, and it works if a segment starts there. With several,
// there are many values for each key: its number is a key, and the block has a thread for each part.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_segments(const Space& space, const SegmentParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    using Work = Segments<Op<Wide, Index>, T, typename Expr::W>;
    const int across = THREADS >> params.part_bits, part = (threadIdx.x << params.part_bits) / THREADS;
    const Work work(space, params, block_index<Index>(space) * across + (threadIdx.x & (across - 1)));

    Index segment, start = work.number;
    if (params.part_bits) {
        segment = work.number << params.part_bits | part;
        start = count_leading(work.len, [&](Index slot) { return work.segment_at(slot) < segment; });
    } else {
        segment = work.segment_at(start);
        if (work.idle || (start > 0 && work.segment_at(start - 1) == segment)) return;
    }
    auto total = Work::Total::nothing();
    if (!work.idle) {
        const Index len = work.len_from(start, segment);
        total = len > LEAF ? work.join(start / SLOTS_PER_ENTRY, (len + LEAF - 1) / LEAF)
                           : work.fold_leaf(expr, segment, true, start, len);
    }

    __shared__ typename Work::Total of_thread[THREADS];
    for (int span = 1; span * across < THREADS; span *= 2) {
        if ((part & (2 * span - 1)) == span) of_thread[threadIdx.x] = total;
        __syncthreads();
        if ((part & (2 * span - 1)) == 0) total.take(of_thread[threadIdx.x + span * across]);
    }
    if (!work.idle && part == 0) total.store(work.element(segment));
}
