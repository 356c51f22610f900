// The segmented reduction: values with the same key are folded into that key's element of a target.
// src/kernel/segments.rs defines its segments, leaves and parts, and the order of the fold.
//
// The keys of each part have been sorted, so a segment is a run of slots. Blocks that run together
// then read the values of one part, which the cache can hold. There are up to four kinds of pass:
//
//   run_leaves    folds each leaf of each long segment, which is one of several leaves;
//   run_branches  joins FAN of those totals into one, and runs again until no more than FAN are left;
//   run_segments  finishes each segment;
//   run_parts     joins the segments of each key, if there are several parts.
//
// So no thread folds more than one leaf or a few totals. Only the last pass changes the target.

constexpr int LEAF = 32, FAN = 16, MOST_PARTS = 32;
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

    // Joins N totals in a tree. They lie `step` rows apart, and those past `rows` count as nothing.
    template <int N, class Index> static INLINE Totals join(const Value* first, Index rows, Index step, Index row_len) {
        if constexpr (N == 1) {
            return rows > 0 ? load(first) : nothing();
        } else {
            const Index half = N / 2 * step;
            Totals totals = join<N / 2>(first, rows, step, row_len);
            totals.take(join<N / 2>(first + i64(half) * row_len, rows - half, step, row_len));
            return totals;
        }
    }
};

// One thread's work: a pack of columns of one line, and a `number` that each pass reads in its own way.
template <int THREADS, class Fold, class T, class W> struct Segments {
    using Index = typename W::Index;
    using Total = Totals<Fold, W::WIDTH>;

    const Space& space;
    const SegmentParams& params;
    Index len, inner, line, number, column;
    bool idle;

    INLINE Segments(const Space& space, const SegmentParams& params) : space(space), params(params) {
        const Index item = block_index<Index>(space) * THREADS + threadIdx.x;
        const auto pack = divide(item, params.packs_across);
        const auto row = divide(pack.quotient, params.per_line);
        idle = item >= Index(params.items);
        len = value_of<Index>(space.shape[1]);
        inner = value_of<Index>(space.shape[2]);
        line = row.quotient;
        number = row.remainder;
        column = pack.remainder * W::WIDTH;
    }

    INLINE Index key_at(Index slot) const { return global<Index>(params.keys)[slot]; }

    // The bounds of the part that has this slot.
    INLINE Index part_start(Index slot) const { return slot & -Index(params.part_len); }
    INLINE Index part_end(Index slot) const { return min(part_start(slot) + Index(params.part_len), len); }

    // How many slots from `slot` up to `end` have this key.
    INLINE Index run_from(Index slot, Index end, Index key) const {
        return count_leading(end - slot, [&](Index n) { return key_at(slot + n) == key; });
    }

    INLINE T* element(Index key) const {
        return global<T>(params.target) + ((line * value_of<Index>(params.target_len) + key) * inner + column);
    }

    INLINE auto* leaf_total(Index entry) const {
        const Index row = line * (len / SLOTS_PER_ENTRY) + entry;
        return global<typename Total::Value>(params.leaf_totals) + (row * inner + column);
    }

    INLINE auto* segment_total(Index part, Index key) const {
        const Index row = (line * Index(params.parts) + part) * value_of<Index>(params.target_len) + key;
        return global<typename Total::Value>(params.segment_totals) + (row * inner + column);
    }

    // Folds the values of `count` slots in order, fetching a batch at a time.
    template <class Expr>
    INLINE Total fold_leaf(const Expr& expr, Total total, Index slot, int count) const {
#pragma unroll 1
        for (int done = 0; done < count; done += W::PACKS) {
            typename W::Site at;
            UNROLLED(p, W::PACKS) {
                const Index in_part = global<i64>(params.positions)[slot + min(done + p, count - 1)];
                at.spot[p] = line_spot<W>(space, {line, part_start(slot) + in_part, column}, done + p < count);
            }
            const auto values = expr(at);
            UNROLLED(p, W::PACKS) UNROLLED(k, W::WIDTH) {
                const auto value = cast<typename Total::Value>(values[p * W::WIDTH + k]);
                if (done + p < count) total.lane[k].take({value});
            }
        }
        return total;
    }

    // Joins the totals of a segment that has `leaves` more from this entry on.
    INLINE Total join_leaves(Index entry, Index leaves) const {
        return Total::template join<FAN>(leaf_total(entry), leaves, Index(params.span), inner);
    }
};

// What an entry holds: leaf number `leaf` of a segment that has `leaves`, or nothing if that is 0.
template <class Index> struct alignas(2 * sizeof(Index)) Holding { Index leaf, leaves; };

// A thread's number is an entry. If that holds a leaf, the segment covers the entry's last slot.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_leaves(const Space& space, const SegmentParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    using Work = Segments<THREADS, Op<Wide, Index>, T, typename Expr::W>;
    const Work work(space, params);
    if (work.idle) return;

    const Index slot = (work.number + 1) * SLOTS_PER_ENTRY - 1, key = work.key_at(slot);
    const auto has_key = [&](Index n) { return work.key_at(slot - 1 - n) == key; };
    const Index before = count_leading(slot - work.part_start(slot), has_key);
    const Index start = slot - before, len = before + work.run_from(slot, work.part_end(slot), key);
    const Index leaf = work.number - start / SLOTS_PER_ENTRY, leaves = (len + LEAF - 1) / LEAF;
    const bool holds = leaves > 1 && leaf < leaves;
    if (work.line == 0 && work.column == 0) {
        global<Holding<Index>>(params.holdings)[work.number] = {leaf, holds ? leaves : 0};
    }
    if (!holds) return;

    const bool is_first = leaf == 0 && work.part_start(slot) == 0;
    const auto total = is_first ? Work::Total::load(work.element(key)) : Work::Total::nothing();
    const int count = min(len - leaf * LEAF, Index(LEAF));
    work.fold_leaf(expr, total, start + leaf * LEAF, count).store(work.leaf_total(work.number));
}

// A thread's number is an entry. Each total stays in the entry of the first leaf that it covers.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_branches(const Space& space, const SegmentParams& params, const Expr&) {
    using Index = typename Expr::W::Index;
    const Segments<THREADS, Op<Wide, Index>, T, typename Expr::W> work(space, params);
    if (work.idle) return;

    const Index span = params.span;
    const auto [leaf, leaves] = global<Holding<Index>>(params.holdings)[work.number];
    if ((leaf & (FAN * span - 1)) == 0 && leaf + span < leaves) {
        work.join_leaves(work.number, leaves - leaf).store(work.leaf_total(work.number));
    }
}

// With one part, a thread's number is a slot, and it works if a segment starts there. With several,
// there are many values for each key, and its number is a part and a key.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_segments(const Space& space, const SegmentParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    using Work = Segments<THREADS, Op<Wide, Index>, T, typename Expr::W>;
    const Work work(space, params);
    if (work.idle) return;

    Index part = 0, key, start = work.number, end = work.len;
    if (params.parts > 1) {
        const auto segment = divide(work.number, params.target_len);
        part = segment.quotient;
        key = segment.remainder;
        const Index first = part * Index(params.part_len);
        end = work.part_end(first);
        start = first + count_leading(end - first, [&](Index n) { return work.key_at(first + n) < key; });
    } else {
        key = work.key_at(start);
        if (start > 0 && work.key_at(start - 1) == key) return;
    }

    const Index len = work.run_from(start, end, key);
    auto total = part == 0 ? Work::Total::load(work.element(key)) : Work::Total::nothing();
    total = len > LEAF ? work.join_leaves(start / SLOTS_PER_ENTRY, (len + LEAF - 1) / LEAF)
                       : work.fold_leaf(expr, total, start, len);
    if (params.parts > 1) total.store(work.segment_total(part, key));
    else total.store(work.element(key));
}

// A thread's number is a key.
template <int THREADS, template <class, class> class Op, class T, class Wide, class Expr>
INLINE void run_parts(const Space& space, const SegmentParams& params, const Expr&) {
    using Index = typename Expr::W::Index;
    using Work = Segments<THREADS, Op<Wide, Index>, T, typename Expr::W>;
    const Work work(space, params);
    if (work.idle) return;

    const Index table_len = value_of<Index>(params.target_len) * work.inner;
    Work::Total::template join<MOST_PARTS>(work.segment_total(0, work.number), Index(params.parts), Index(1), table_len)
        .store(work.element(work.number));
}
