// The product of a sparse matrix and a dense one, which then goes through the expression.
//
// A block takes one of the tiles that src/kernel/sparse.rs lists. The pieces of a split row leave
// their sums in the scratch, and whichever block finishes last adds them up, always in the same
// order. No block ever waits for another, and no sum depends on timing.

// src/kernel/sparse.rs has both numbers too.
constexpr int TILE_ENTRIES = 1024, MAX_PIECES = 8192;

// One block's share of the product: `1 << across_bits` columns of a tile's rows. Neighbouring threads
// take neighbouring columns, and form a group.
template <int THREADS, class T, class I, class Expr> struct SparseBlock {
    using W = typename Expr::W;
    using Index = typename W::Index;
    struct alignas(4 * sizeof(I)) Tile { I first_row, end_row, first_entry, end_entry; };

    const Space& space;
    const SparseParams& params;
    const Expr& expr;
    Tile tile;
    Index number, strip, column, width;
    int across_bits, group, groups;

    // The caller knows the constants of a product with a vector.
    INLINE SparseBlock(const Space& space, const SparseParams& params, const Expr& expr, Split<Index> place, Index width, int across_bits)
        : space(space), params(params), expr(expr), tile(global<Tile>(params.tiles)[place.quotient]), number(place.quotient),
          strip(place.remainder), column((strip << across_bits) + Index(threadIdx.x & ((1 << across_bits) - 1))), width(width),
          across_bits(across_bits), group(threadIdx.x >> across_bits), groups(THREADS >> across_bits) {}

    INLINE int rows() const { return tile.end_row - tile.first_row; }

    // An entry's distance from the tile's first. A piece is cut off where its tile ends.
    INLINE Index start_of(int row) const {
        const I offset = global<I>(params.offsets)[tile.first_row + row];
        return min(max(offset, tile.first_entry), tile.end_entry) - tile.first_entry;
    }

    // The products of the entries `first`, `first + step` and so on with this thread's column of the
    // dense factor, or zeros from `end` on. All the loads of a kind are in flight together.
    template <int N> INLINE Items<T, N> terms(Index first, int step, Index end) const {
        const I* columns = global<I>(params.columns) + tile.first_entry;
        const T* values = global<T>(params.values) + tile.first_entry;
        Index rows[N] = {};
        Items<T, N> terms{}, elements{};
        UNROLLED(i, N) if (first + i * step < end) {
            rows[i] = columns[first + i * step];
            terms.item[i] = values[first + i * step];
        }
        UNROLLED(i, N) if (first + i * step < end) {
            elements.item[i] = global<T>(params.dense)[rows[i] * Index(params.dense_stride) + column];
        }
        UNROLLED(i, N) terms.item[i] = op::mul(terms[i], elements[i]);
        return terms;
    }

    // The sum of such products, however many there are.
    INLINE T sum_of_terms(Index first, int step, Index end) const {
        constexpr int BATCH = 4;
        T sum{};
#pragma unroll 1
        for (; first < end && column < width; first += BATCH * step) {
            const auto batch = terms<BATCH>(first, step, end);
            UNROLLED(i, BATCH) sum = op::add(sum, batch[i]);
        }
        return sum;
    }

    // Adds the sums of the lanes that differ only in the bits from `low` up to `high`.
    static INLINE T join_lanes(T sum, int low, int high) {
#pragma unroll 1
        for (int bit = low; bit < high; bit *= 2) sum = op::add(sum, exchange(sum, bit));
        return sum;
    }

    // Adds the sums of all the groups, for the first one. The whole block must call it.
    INLINE T join_groups(T sum) const {
        __shared__ T of_thread[THREADS];
        sum = join_lanes(sum, 1 << across_bits, WARP);
        __syncthreads();
        of_thread[threadIdx.x] = sum;
        __syncthreads();
        if (group == 0) UNROLLED(warp, THREADS / WARP - 1) sum = op::add(sum, of_thread[threadIdx.x + (warp + 1) * WARP]);
        return sum;
    }

    INLINE void finish(int row, T sum) const {
        if (column >= width) return;
        const Items<T, 1> product[] = {{sum}};
        expr(typename W::Site{W::spot(space, (Index(tile.first_row) + row) * width + column, 1)}, product);
    }

    // For a tile of one row, which may be a piece. All the groups share its entries.
    INLINE void run_single_row() const {
        T sum = join_groups(sum_of_terms(group, groups, tile.end_entry - tile.first_entry));
        if (number < Index(params.pieces)) {
            const I* offsets = global<I>(params.offsets) + tile.first_row;
            const Index first = number - divide(Index(tile.first_entry - offsets[0]), params.piece_len).quotient;
            const int count = divide(Index(offsets[1] - offsets[0] - 1), params.piece_len).quotient + 1;
            T* partials = global<T>(params.partials) + column;
            if (group == 0 && column < width) partials[i64(number) * width] = sum;
            u32* counters = params.counters ? global<u32>(params.counters) : own_counters<MAX_PIECES>;
            if (!arrives_last(counters + i64(strip) * params.pieces + first, count)) return;

            sum = T{};
#pragma unroll 1
            for (int piece = group; piece < count && column < width; piece += groups) {
                sum = op::add(sum, partials[i64(first + piece) * width]);
            }
            sum = join_groups(sum);
        }
        if (group == 0) finish(0, sum);
    }
};

// By a vector. The threads go over the tile's entries in the order of memory, whatever rows those are
// in, and leave their products in shared memory. A team of threads then adds up each row.
template <int THREADS, class T, class I, class Expr>
INLINE void run_sparse_by_vector(const Space& space, const SparseParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    const SparseBlock<THREADS, T, I, Expr> block(space, params, expr, {block_index<Index>(space), 0}, 1, 0);
    const int rows = block.rows();
    if (rows == 1) return block.run_single_row();

    // The gaps keep rows whose length is a power of two from starting in one bank.
    __shared__ T products[TILE_ENTRIES + TILE_ENTRIES / WARP];
    const auto product = [&](u32 entry) -> T& { return products[entry + entry / WARP]; };
    constexpr int BATCH = sizeof(T) < 16 ? 8 : 4;
    const int entries = block.tile.end_entry - block.tile.first_entry;
#pragma unroll 1
    for (int first = threadIdx.x; first < entries; first += BATCH * THREADS) {
        const auto batch = block.template terms<BATCH>(first, THREADS, entries);
        UNROLLED(i, BATCH) product(first + i * THREADS) = batch[i];
    }
    __syncthreads();

    const auto sum_of = [&](int first, int step, int end) {
        T sum{};
#pragma unroll 4
        for (int entry = first; entry < end; entry += step) sum = op::add(sum, product(entry));
        return sum;
    };
    // Teams are as large as lets all the rows be taken at once.
    const int team_bits = min(max(__clz(rows - 1) - __clz(THREADS - 1), 0), 5), team = 1 << team_bits;
    const int lane = threadIdx.x % WARP, member = lane & (team - 1);
#pragma unroll 1
    for (int first_row = 0; first_row < rows; first_row += THREADS >> team_bits) {
        const int row = first_row + (threadIdx.x >> team_bits);
        const int start = block.start_of(min(row, rows)), end = block.start_of(min(row + 1, rows));
        const bool is_long = end - start > WARP * team;
        T sum = block.join_lanes(sum_of(start + member, team, is_long ? start : end), 1, team);

        // A row that would hold up the other teams is added up by the whole warp.
#pragma unroll 1
        for (u32 waiting = __ballot_sync(ALL_LANES, is_long && member == 0); waiting; waiting &= waiting - 1) {
            const int owner = __ffs(waiting) - 1;
            const T total = block.join_lanes(sum_of(shuffle(start, owner) + lane, WARP, shuffle(end, owner)), 1, WARP);
            if (lane == owner) sum = total;
        }
        if (member == 0 && row < rows) block.finish(row, sum);
    }
}

// By a matrix. A group takes each row, and reads a stretch of a dense row for each of its entries.
// A row with more than a group's share of a tile is left for all the groups together.
template <int THREADS, class T, class I, class Expr>
INLINE void run_sparse_by_matrix(const Space& space, const SparseParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    const auto place = divide(block_index<Index>(space), params.strips);
    const SparseBlock<THREADS, T, I, Expr> block(space, params, expr, place, params.width, params.across_bits);
    const int rows = block.rows(), share = (TILE_ENTRIES / THREADS) << block.across_bits;
    if (rows == 1) return block.run_single_row();

    // No two long rows start within one share of the entries, so that gives each a place in this list.
    __shared__ int long_rows[THREADS];
    long_rows[threadIdx.x] = -1;
    __syncthreads();
    bool has_long_row = false;
#pragma unroll 1
    for (int row = block.group; row < rows; row += block.groups) {
        const int start = block.start_of(row), end = block.start_of(row + 1);
        if (end - start <= share) {
            block.finish(row, block.sum_of_terms(start, 1, end));
        } else if (threadIdx.x == block.group << block.across_bits) {
            long_rows[start / (TILE_ENTRIES / THREADS) >> block.across_bits] = row;
            has_long_row = true;
        }
    }
    if (!__syncthreads_or(has_long_row)) return;
#pragma unroll 1
    for (int slot = 0; slot < block.groups; ++slot) {
        const int row = long_rows[slot];
        if (row < 0) continue;
        const T sum = block.join_groups(block.sum_of_terms(block.start_of(row) + block.group, block.groups, block.start_of(row + 1)));
        if (block.group == 0) block.finish(row, sum);
    }
}
