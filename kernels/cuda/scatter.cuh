// Writing values at indices. Threads take neighbouring packs of the values' space.
//
// Where the order of two writes to one element would show, the indices have been wrapped and
// stably sorted. The space's middle axis then counts slots in that order, and each run of equal
// indices is written by one thread. No element has two writers, except in a sum of integers.

enum Writing {
    // No two values have the same index, and a negative index drops its value.
    Distinct,
    // Integers are added, in any order.
    Atomic,
    // The indices are sorted, and the last of each run is written.
    Last,
};

template <class T, class Coords, class Index>
INLINE T* target_of(const Space& space, const ScatterParams& params, Coords at, Index index) {
    const Index row = at[0] * Index(params.target_len) + index;
    return global<T>(params.target) + (row * value_of<Index>(space.shape[2]) + at[2]);
}

template <int THREADS, Writing WRITING, class T, class Key, class Expr>
INLINE void run_scatter(const Space& space, const ScatterParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    const Key* keys = global<Key>(params.indices);
    const Index first = block_index<Index>(space) * (THREADS * W::PACKS) + threadIdx.x;

    typename W::Site at;
    Key indices[W::PACKS];
    UNROLLED(p, W::PACKS) {
        const Index flat = (first + p * THREADS) * W::WIDTH;
        const auto spot = W::spot(space, flat, Index(space.len) - flat);
        const Index slot = spot.first[1];
        indices[p] = keys[slot * Index(params.index_stride)];
        at.spot[p] = spot;
        if constexpr (WRITING == Last) {
            const Index next = min(slot + 1, spot.shape[1] - 1);
            const bool is_last = next == slot || keys[next] != indices[p];
            const Index origin = global<i64>(params.positions)[slot];
            const typename W::Coords from{spot.first[0], origin, spot.first[2]};
            at.spot[p] = line_spot<W>(space, from, spot.count && is_last);
        }
    }
    const auto values = expr(at);
    UNROLLED(p, W::PACKS) {
        if (!at.spot[p].count || (WRITING == Distinct && indices[p] < 0)) continue;
        const Index index = indices[p] + (indices[p] < 0 ? Index(params.target_len) : 0);
        T* to = target_of<T>(space, params, at.spot[p].first, index);
        if constexpr (WRITING == Atomic) {
            using Word = decltype(op::total(T()));
            static_assert(W::WIDTH == 1 && sizeof(Word) == sizeof(T));
            atomicAdd(reinterpret_cast<Word*>(to), Word(values[p]));
        } else {
            store_items<W::WIDTH, true>(to, values.item + p * W::WIDTH, W::WIDTH);
        }
    }
}

template <class T> INLINE T accumulated(T sum, T value) {
    if constexpr (is_same<T, bool>) return sum || value;
    else if constexpr (is_half<T>) return cast<T>(cast<f32>(sum) + cast<f32>(value));
    else return op::add(sum, value);
}

// The thread at the start of a run adds its values in order, fetching a batch at a time. Adding is
// quick and fetching slow, so once few runs are left in a warp, all its lanes fetch for one.
template <int THREADS, class T, class Expr>
INLINE void run_accumulate(const Space& space, const ScatterParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    constexpr int WIDTH = W::WIDTH, BATCH = W::PACKS, FEW = 8;
    const Index* keys = global<Index>(params.indices);
    const int lane = threadIdx.x % WARP;

    const Index flat = (block_index<Index>(space) * THREADS + threadIdx.x) * WIDTH;
    const auto home = W::spot(space, flat, Index(space.len) - flat);
    Index next = home.first[1];
    const Index len = home.shape[1], key = keys[next];
    const bool owner = home.count && (next == 0 || keys[next - 1] != key);
    T* target = target_of<T>(space, params, home.first, key);
    const auto initial = Pack<T, WIDTH>::load(target, owner ? WIDTH : 0);
    T sums[WIDTH];
    UNROLLED(k, WIDTH) sums[k] = initial[k];

    bool open = owner, begun = false;
#pragma unroll 1
    for (u32 runs; (runs = __ballot_sync(ALL_LANES, open)); begun = true) {
        const bool together = begun && __popc(runs) <= FEW;
        const int client = together ? __ffs(runs) - 1 : lane;
        const Index outer = shuffle(home.first[0], client), column = shuffle(home.first[2], client);
        const Index wanted = shuffle(key, client);
        const Index first = shuffle(next, client) + (together ? lane : 0);
        const int step = together ? WARP : 1;

        typename W::Site at;
        UNROLLED(p, BATCH) {
            const Index slot = min(first + p * step, len - 1);
            const bool asks = (together || open) && first + p * step < len;
            const bool in_run = asks & (keys[slot] == wanted);
            const Index origin = global<i64>(params.positions)[slot];
            at.spot[p] = line_spot<W>(space, {outer, origin, column}, in_run);
        }
        const auto values = expr(at);

        int taken = 0;
        UNROLLED(p, BATCH) {
            if (together) {
                const int found = __popc(__ballot_sync(ALL_LANES, at.spot[p].count));
                taken += found;
#pragma unroll 8
                for (int from = 0; from < found; ++from) UNROLLED(k, WIDTH) {
                    const T value = shuffle(values[p * WIDTH + k], from);
                    if (lane == client) sums[k] = accumulated(sums[k], value);
                }
            } else if (at.spot[p].count) {
                ++taken;
                UNROLLED(k, WIDTH) sums[k] = accumulated(sums[k], values[p * WIDTH + k]);
            }
        }
        if (lane == client) {
            next += taken;
            open = taken == BATCH * step;
        }
    }
    if (owner) store_items<WIDTH, true>(target, sums, WIDTH);
}
