// Radix selection: the positions of the values that have some consecutive ranks in their line.
//
// The keys of the first and the last of those ranks, the ends, are found a digit at a time, from the
// most significant. Each step counts the next digit among the keys that agree with an end so far. The
// values then fall into three groups: those tied with the first end, those between the ends, and those
// tied with the last. Each group is written in the order of its positions.
//
// A block that has a whole line takes every step in one launch. Otherwise each step is a launch, and the
// blocks of a line add up their counts in memory.

constexpr int ENDS = 2, GROUPS = 3;

template <class T> struct Sums { T before, total; };

// The sums over the block's earlier threads and over all of them. The whole block must call it.
template <int THREADS> INLINE Sums<u64> block_sums(u64 value) {
    __shared__ u64 total;
    const u64 before = sum_before<THREADS>(value);
    if (threadIdx.x == THREADS - 1) total = before + value;
    __syncthreads();
    return {before, total};
}

// What is known of the key that has some rank.
template <class Key> struct End {
    // The digits that have been found.
    Key prefix;
    // How many keys start with those, and its rank among them.
    i64 ties, rank;

    // Finds the next digit. Each thread has the count of its own.
    template <int THREADS> INLINE void narrow(u64 count) {
        __shared__ i64 found[3];
        const i64 before = sum_before<THREADS>(count);
        if (before <= rank && rank < before + i64(count)) {
            found[0] = threadIdx.x;
            found[1] = count;
            found[2] = rank - before;
        }
        __syncthreads();
        *this = {Key(prefix << DIGIT_BITS | found[0]), found[1], found[2]};
    }
};

// A block's part of a line.
template <int THREADS, class T, class Expr> struct LinePart {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Key = decltype(key_of(T{}));
    static constexpr int N = W::PACKS, TILE = THREADS * N;

    const Space& space;
    const Expr& expr;
    Index outer, column, number, line, start, end;
    Key inverted;

    // Neighbouring columns share sectors, so they go to neighbouring blocks.
    INLINE LinePart(const Space& space, const SelectionParams& params, const Expr& expr)
        : space(space), expr(expr), inverted(params.falling ? ~Key(0) : 0) {
        const auto across = divide(block_index<Index>(space), space.shape[2]);
        const auto along = divide(across.quotient, params.parts);
        outer = along.quotient;
        column = across.remainder;
        number = along.remainder;
        line = outer * value_of<Index>(space.shape[2]) + column;
        start = number * Index(params.part_len);
        end = start + min(value_of<Index>(space.shape[1]) - start, Index(params.part_len));
    }

    // Calls `visit(p, key)` for the N positions `STEP` apart from `first`, as far as the part has them.
    template <int STEP, class Visit> INLINE void read(Index first, Visit visit) const {
        constexpr Key USED = ~Key(0) >> 8 * (sizeof(Key) - sizeof(T));
        typename W::Site at;
        UNROLLED(p, N) {
            at.spot[p] = line_spot<W>(space, {outer, first + p * STEP, column}, first + p * STEP < end);
        }
        const auto values = expr(at);
        UNROLLED(p, N) if (at.spot[p].count) visit(p, (key_of(T(values[p])) ^ inverted) & USED);
    }

    // Calls `visit(key)` for each key, on one thread or another.
    template <class Visit> INLINE void each_key(Visit visit) const {
#pragma unroll 1
        for (Index tile = start; tile < end; tile += TILE) {
            read<THREADS>(tile + Index(threadIdx.x), [&](int, Key key) { visit(key); });
        }
    }
};

template <int THREADS, class T, class Expr>
INLINE void run_selection(const Space& space, const SelectionParams& params, const Expr& expr) {
    using Part = LinePart<THREADS, T, Expr>;
    using Index = typename Part::Index;
    using Key = typename Part::Key;
    constexpr int N = Part::N, PLACES = sizeof(T);
    static_assert(THREADS == DIGITS);
    __shared__ u32 counts[ENDS][DIGITS];

    const Part part(space, params, expr);
    const Index parts = value_of<Index>(params.parts);
    End<Key> ends[ENDS] = {{0, 0, params.first}, {0, 0, params.first + params.count - 1}};
#pragma unroll 1
    for (int place = 0; place < PLACES; ++place) {
        u64* const of_line =
            global<u64>(params.counts) + (i64(part.line) * PLACES + place) * (ENDS * DIGITS);
        if (parts == 1 || place == params.step) {
            UNROLLED(e, ENDS) counts[e][threadIdx.x] = 0;
            __syncthreads();
            part.each_key([&](Key key) {
                const Key leading = key >> DIGIT_BITS * (PLACES - 1 - place), prefix = leading >> DIGIT_BITS;
                if (prefix != ends[0].prefix && prefix != ends[1].prefix) return;
                atomicAdd(&counts[prefix != ends[0].prefix][leading % DIGITS], 1);
            });
            __syncthreads();
            if (parts > 1) {
                UNROLLED(e, ENDS) {
                    const u64 count = counts[e][threadIdx.x];
                    if (count > 0) atomicAdd(of_line + e * DIGITS + threadIdx.x, count);
                }
                return;
            }
        }
        // Ends that agree so far share the counts of the first.
        const bool agree = ends[0].prefix == ends[1].prefix;
        UNROLLED(e, ENDS) {
            const int row = agree ? 0 : e;
            const u64 count = parts == 1 ? counts[row][threadIdx.x] : of_line[row * DIGITS + threadIdx.x];
            ends[e].template narrow<THREADS>(count);
        }
    }

    // A key that is in no group has the number GROUPS.
    const auto group_of = [&](Key key) {
        if (key < ends[0].prefix || key > ends[1].prefix) return GROUPS;
        return key == ends[0].prefix ? 0 : key == ends[1].prefix ? 2 : 1;
    };
    // The slot for the next value of each group. The ties whose ranks are not wanted get slots outside
    // the result.
    i64 next[GROUPS] = {-ends[0].rank, ends[0].ties - ends[0].rank, params.count - 1 - ends[1].rank};
    if (parts > 1) {
        u64* const sizes = global<u64>(params.group_sizes) + i64(part.line) * parts * GROUPS;
        if (params.step == PLACES) {
            u32 met[GROUPS] = {};
            part.each_key([&](Key key) { UNROLLED(g, GROUPS) met[g] += group_of(key) == g; });
            UNROLLED(g, GROUPS) {
                const u64 size = block_sums<THREADS>(met[g]).total;
                if (threadIdx.x == 0) sizes[part.number * GROUPS + g] = size;
            }
            return;
        }
        bool writes = false;
        UNROLLED(g, GROUPS) {
            u64 earlier = 0;
#pragma unroll 1
            for (Index other = threadIdx.x; other < part.number; other += THREADS) {
                earlier += sizes[other * GROUPS + g];
            }
            next[g] += block_sums<THREADS>(earlier).total;
            const i64 size = sizes[part.number * GROUPS + g];
            writes |= size > 0 && next[g] + size > 0 && next[g] < params.count;
        }
        if (!writes) return;
    }

    // Here a thread takes consecutive positions, and one sum counts all the groups in fields of 16 bits.
    const i64 inner = value_of<Index>(space.shape[2]);
    i64* const results = global<i64>(params.positions) + part.outer * params.count * inner + part.column;
#pragma unroll 1
    for (Index tile = part.start; tile < part.end; tile += Part::TILE) {
        const Index first = tile + Index(threadIdx.x) * N;
        int groups[N];
        u64 met = 0;
        UNROLLED(p, N) groups[p] = GROUPS;
        part.template read<1>(first, [&](int p, Key key) { groups[p] = group_of(key); });
        UNROLLED(p, N) met += u64(1) << 16 * groups[p];
        auto sums = block_sums<THREADS>(met);
        UNROLLED(p, N) if (groups[p] < GROUPS) {
            const int g = groups[p];
            const i64 slot = (g == 0 ? next[0] : g == 1 ? next[1] : next[2]) + u16(sums.before >> 16 * g);
            if (0 <= slot && slot < params.count) results[slot * inner] = first + p;
            sums.before += u64(1) << 16 * g;
        }
        UNROLLED(g, GROUPS) next[g] += u16(sums.total >> 16 * g);
    }
}
