// The sort of long lines, by one digit of their keys at a time, from the least significant.
//
// A block takes a tile of a line. `run_count` counts the tile's digits, a scan adds the counts up
// from tile to tile, and `run_rank` moves the values. It orders them in shared memory first, so
// that those with one digit leave together. Keys are never stored, so values keep their bits.

constexpr int DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

template <int BYTES> struct KeyOf { using Type = u32; };
template <> struct KeyOf<8> { using Type = u64; };

// An unsigned number that rises with the value. The zeros share one, and NaNs share the greatest.
template <class T> INLINE auto key_of(T value) {
    using Key = typename KeyOf<sizeof(T)>::Type;
    constexpr Key SIGN = Key(1) << (8 * sizeof(T) - 1);
    if constexpr (is_float<T>) {
        const Key bits = reinterpret<Key>(value);
        return value != value ? ~Key(0) : value < 0 ? ~bits : bits | SIGN;
    } else {
        return Key(value) ^ (is_signed<T> ? SIGN : 0);
    }
}

template <class T> INLINE int digit_of(T value, const RadixParams& params) {
    return u32(key_of(value) >> params.shift) % DIGITS;
}

// A block's tile. Each warp has an unbroken share of it, which it reads a row of lanes at a time.
template <int THREADS, class W> struct Stretch {
    using Index = typename W::Index;
    static constexpr int LEN = THREADS * W::PACKS;

    Index outer, column, tile, line, start;
    int count;

    // Neighbouring columns share sectors, so they go to neighbouring blocks.
    INLINE Stretch(const Space& space, const RadixParams& params) {
        const auto across = divide(block_index<Index>(space), space.shape[2]);
        const auto along = divide(across.quotient, params.tiles);
        outer = along.quotient;
        column = across.remainder;
        tile = along.remainder;
        line = outer * value_of<Index>(space.shape[2]) + column;
        start = tile * LEN;
        const Index len = value_of<Index>(space.shape[1]);
        count = max(Index(0), min(min(len, Index(params.count) - outer * len) - start, Index(LEN)));
    }

    static INLINE int slot(int p) {
        return (threadIdx.x / WARP * W::PACKS + p) * WARP + threadIdx.x % WARP;
    }

    INLINE typename W::Site site(const Space& space) const {
        typename W::Site at;
        UNROLLED(p, W::PACKS) {
            at.spot[p] = line_spot<W>(space, {outer, start + slot(p), column}, slot(p) < count);
        }
        return at;
    }

    // The count of this thread's digit in a tile of the line.
    INLINE Index& counted(const RadixParams& params, Index in_tile) const {
        const Index row = line * value_of<Index>(params.tiles) + in_tile;
        return global<Index>(params.counts)[row * DIGITS + threadIdx.x];
    }
};

template <int THREADS, class Expr>
INLINE void run_count(const Space& space, const RadixParams& params, const Expr& expr) {
    using W = typename Expr::W;
    static_assert(THREADS == DIGITS);
    __shared__ u32 counts[DIGITS];

    const Stretch<THREADS, W> stretch(space, params);
    const auto at = stretch.site(space);
    const auto values = expr(at);
    counts[threadIdx.x] = 0;
    __syncthreads();
    UNROLLED(p, W::PACKS) if (at.spot[p].count) atomicAdd(&counts[digit_of(values[p], params)], 1);
    __syncthreads();
    stretch.counted(params, stretch.tile) = counts[threadIdx.x];
}

// The lanes that have this digit. Ballots take the same time whatever the digits; `match` does not.
INLINE u32 peers_of(int digit) {
    u32 peers = ALL_LANES;
    UNROLLED(bit, DIGIT_BITS) {
        // Spelt out, as NVRTC would test the bit twice and select a mask.
        u32 agreeing;
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0;"
                     "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                     : "=r"(agreeing) : "r"(digit & 1 << bit));
        peers &= agreeing;
    }
    return peers;
}

// The sum over the block's earlier threads. The whole block must call it, and meet at a barrier before
// it calls it again.
template <int THREADS, class T> INLINE T sum_before(T value) {
    __shared__ T of_warp[THREADS / WARP];
    T before = 0;
    UNROLLED(bit, 5) {
        const T other = exchange(value, 1 << bit);
        if (threadIdx.x >> bit & 1) before += other;
        value += other;
    }
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    UNROLLED(warp, THREADS / WARP - 1) if (warp < threadIdx.x / WARP) before += of_warp[warp];
    return before;
}

template <int THREADS, class T, bool POSITIONS, class Expr>
INLINE void run_rank(const Space& space, const RadixParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Tile = Stretch<THREADS, W>;
    constexpr int N = W::PACKS, WARPS = THREADS / WARP;
    static_assert(THREADS == DIGITS);
    __shared__ T ordered[Tile::LEN];
    __shared__ Index origins[POSITIONS ? Tile::LEN : 1];
    // How many of each digit a warp has met, and later the slot of the first of them.
    __shared__ u16 met[WARPS][DIGITS];
    // For each digit, from a slot of `ordered` to a place in the line.
    __shared__ Index leaps[DIGITS];

    const Tile stretch(space, params);
    const auto values = expr(stretch.site(space));
    const Index in_line = stretch.counted(params, value_of<Index>(params.tiles) - 1);
    const Index in_earlier_tiles = stretch.tile > 0 ? stretch.counted(params, stretch.tile - 1) : 0;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;

    UNROLLED(i, DIGITS / WARP) met[warp][i * WARP + lane] = 0;
    __syncwarp();
    // Each value's digit, and above that how many of the warp's earlier values have it.
    u32 ranked[N];
    UNROLLED(p, N) {
        // Lanes past the end of the line have the last digit, and so come after every value.
        const int padding = Tile::slot(p) < stretch.count ? 0 : DIGITS - 1;
        const int digit = digit_of(values[p], params) | padding;
        const u32 peers = peers_of(digit);
        const u32 rank = met[warp][digit] + __popc(peers & ((1u << lane) - 1));
        ranked[p] = rank * DIGITS + digit;
        __syncwarp();
        if (peers >> lane == 1) met[warp][digit] = rank + 1;
        __syncwarp();
    }
    __syncthreads();

    // Here a thread stands for a digit. One scan serves both counts, as the tile's fits 16 bits.
    int in_tile = 0;
    UNROLLED(other, WARPS) in_tile += met[other][threadIdx.x];
    const u64 before = sum_before<THREADS>(u64(in_line) << 16 | in_tile);
    int slot = u16(before);
    leaps[threadIdx.x] = Index(before >> 16) + in_earlier_tiles - slot;
    UNROLLED(other, WARPS) {
        const int count = met[other][threadIdx.x];
        met[other][threadIdx.x] = slot;
        slot += count;
    }
    __syncthreads();

    const Index len = value_of<Index>(space.shape[1]), inner = value_of<Index>(space.shape[2]);
    Index origin[N];
    UNROLLED(p, N) {
        origin[p] = stretch.start + Tile::slot(p);
        if (POSITIONS && params.earlier_positions && Tile::slot(p) < stretch.count) {
            origin[p] = global<Index>(params.earlier_positions)[stretch.line * len + origin[p]];
        }
    }
    UNROLLED(p, N) {
        const int to = met[warp][ranked[p] % DIGITS] + ranked[p] / DIGITS;
        ordered[to] = values[p];
        if constexpr (POSITIONS) origins[to] = origin[p];
    }
    __syncthreads();

    const Index first =
        params.last ? stretch.outer * len * inner + stretch.column : stretch.line * len;
    const Index step = params.last ? inner : 1;
    UNROLLED(p, N) {
        const int from = p * THREADS + threadIdx.x;
        if (from >= stretch.count) break;
        const T value = ordered[from];
        const Index to = first + (leaps[digit_of(value, params)] + from) * step;
        if (!POSITIONS || params.values) global<T>(params.values)[to] = value;
        if constexpr (POSITIONS) {
            if (params.last) global<i64>(params.positions)[to] = origins[from];
            else global<Index>(params.positions)[to] = origins[from];
        }
    }
}
