// The matrix product. A block computes one tile of it, walking the contracted axis in steps:
//
//   global memory ──Loader──► shared memory, two panels a factor ──Accumulator──► registers
//
// The loads for one step are in flight during the arithmetic of the step before, and a step has
// one barrier. The finished tile goes back through shared memory to the expression.
//
// Each element is one chain of fused multiply-adds, in the order of the contracted axis. Its bits
// therefore depend on nothing but its row and its column: not on the tile, the layout or the card.

constexpr int SECTOR = 32;

// Which elements of a factor neighbouring threads read: those along its depth, which is the
// contracted axis, or along its side, which is the product's rows or columns.
enum Along { Depth, Side };

template <class T> INLINE T multiply_add(T a, T b, T sum) {
    if constexpr (is_complex<T>) {
        return {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
    } else if constexpr (is_float<T>) {
        return fma(a, b, sum);
    } else {
        return op::add(op::mul(a, b), sum);
    }
}

// Brings one factor to shared memory, a panel of SIDE by DEPTH elements at a time, in packs of WIDTH.
template <class T, class Index, int THREADS, int SIDE, int DEPTH, Along ALONG, int WIDTH> struct Loader {
    using Packed = Pack<T, WIDTH>;
    static constexpr int PACKS = SIDE * DEPTH / (THREADS * WIDTH);
    static_assert(PACKS * THREADS * WIDTH == SIDE * DEPTH && DEPTH * sizeof(T) % SECTOR == 0);

    // Packs along the depth are transposed as they are stored. A warp reads one sector from each of
    // several lines, and for every size of element a padding of four spreads those over all banks.
    struct alignas(WIDEST) Panel { T at[DEPTH][SIDE + (ALONG == Depth ? 4 : 0)]; };

    // Starts at position `first` of a side of `len`, and at depth `start`.
    INLINE Loader(const GemmFactor& factor, Index batch_offset, Index first, Index len, int start)
        : depth_stride(ALONG == Depth && WIDTH > 1 ? 1 : factor.depth_stride),
          conjugate(factor.conjugate),
          own(place(threadIdx.x)),
          origin(global<T>(factor.address) + batch_offset + (start + own.depth) * depth_stride) {
        // Past the end of the side the last pack is read again. That feeds only products which are
        // never stored, and spares the loop all tests.
        const Index last = len - (ALONG == Side ? WIDTH : 1);
        const auto line = [&](int p) { return min(first + own.side + place(p * THREADS).side, last); };
        const Index side_stride = ALONG == Side && WIDTH > 1 ? 1 : factor.side_stride;
        origin += line(0) * side_stride;
        UNROLLED(p, PACKS) offset[p] = (line(p) - line(0)) * side_stride;
    }

    // Asks for the next panel, whose first `skipped` depths are zeros.
    INLINE void fetch(int skipped = 0) {
        UNROLLED(p, PACKS) {
            const int deeper = place(p * THREADS).depth;
            const bool wanted = skipped == 0 || own.depth + deeper >= skipped;
            packs[p] = wanted ? Packed::load(origin + offset[p] + deeper * depth_stride) : Packed{};
        }
        origin += DEPTH * depth_stride;
    }

    INLINE void stash(Panel& panel) const {
        UNROLLED(p, PACKS) {
            const int depth = own.depth + place(p * THREADS).depth, side = own.side + place(p * THREADS).side;
            Packed pack = packs[p];
            if constexpr (is_complex<T>) {
                // An element's last word holds the sign of its imaginary part.
                UNROLLED(k, WIDTH) pack.word[(k + 1) * sizeof(T) / 4 - 1] ^= conjugate << 31;
            }
            if constexpr (ALONG == Side) {
                pack.store(&panel.at[depth][side]);
            } else {
                UNROLLED(k, WIDTH) panel.at[depth + k][side] = pack[k];
            }
        }
    }

  private:
    struct Place { int side, depth; };

    // Where a panel's nth pack starts. All sizes are powers of two, so that the places of a
    // thread's number and of a multiple of THREADS add up to the place of their sum.
    static INLINE Place place(u32 n) {
        constexpr u32 ACROSS = SIDE / WIDTH, IN_SECTOR = SECTOR / sizeof(T) / WIDTH;
        if constexpr (ALONG == Side) return {int(n % ACROSS * WIDTH), int(n / ACROSS)};
        else return {int(n / IN_SECTOR % SIDE), int((n / (IN_SECTOR * SIDE) * IN_SECTOR + n % IN_SECTOR) * WIDTH)};
    }

    const i64 depth_stride;
    const u32 conjugate;
    const Place own;
    const T* origin;
    // From the first pack's line to each other's. Many are equal, and then share a register.
    Index offset[PACKS];
    Packed packs[PACKS];
};

// One thread's share of a tile, OWN_ROWS by OWN_COLUMNS sums.
//
// Threads form a grid, in which a warp is 4 by 8 and each has a square of sums as wide as one
// access. That grid is repeated down and across the tile, and each repeat down is a band.
template <class T, int THREADS, int ROWS, int COLUMNS, int OWN_ROWS> struct Accumulator {
    static constexpr int RUN = WIDEST / sizeof(T), OWN_COLUMNS = ROWS * COLUMNS / (THREADS * OWN_ROWS);
    static constexpr int BANDS = OWN_ROWS / RUN, BAND_ROWS = ROWS / BANDS;
    static constexpr int REPEATS = OWN_COLUMNS / RUN, REPEAT_COLUMNS = COLUMNS / REPEATS;
    static_assert(BAND_ROWS % (4 * RUN) == 0 && REPEAT_COLUMNS % (8 * RUN) == 0);
    using Run = Pack<T, RUN>;

    // What a thread needs of both panels at one depth.
    struct alignas(WIDEST) Operands : Items<T, RUN> {};
    struct Fragment { Operands lhs[BANDS], rhs[REPEATS]; };

    // Finished sums. Neighbouring threads' rows swap the halves of each 128 bytes, to use all banks.
    struct alignas(WIDEST) Band {
        T sums[BAND_ROWS][COLUMNS];

        INLINE T* at(u32 row, u32 column) { return &sums[row][column ^ (row & RUN) * 4]; }
    };

    // The low bit of a lane counts rows and the next one columns. For either factor the lanes then
    // read in pairs, which lets shared memory serve a wide read in two passes instead of four.
    INLINE Accumulator() {
        constexpr u32 WARPS_ACROSS = REPEAT_COLUMNS / (8 * RUN);
        const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        row = (warp / WARPS_ACROSS * 4 + lane / 16 * 2 + lane % 2) * RUN;
        column = (warp % WARPS_ACROSS * 8 + lane / 2 % 8) * RUN;
    }

    INLINE Fragment read(const T* lhs, const T* rhs) const {
        Fragment fragment;
        UNROLLED(i, BANDS) fragment.lhs[i] = *reinterpret_cast<const Operands*>(lhs + row + i * BAND_ROWS);
        UNROLLED(j, REPEATS) fragment.rhs[j] = *reinterpret_cast<const Operands*>(rhs + column + j * REPEAT_COLUMNS);
        return fragment;
    }

    // Goes back and forth along the rows, so that each instruction can reuse an operand of the last.
    INLINE void add(const Fragment& fragment) {
        UNROLLED(n, OWN_ROWS * OWN_COLUMNS) {
            const int i = n / OWN_COLUMNS, j = i % 2 ? OWN_COLUMNS - 1 - n % OWN_COLUMNS : n % OWN_COLUMNS;
            sums[i][j] = multiply_add(fragment.lhs[i / RUN][i % RUN], fragment.rhs[j / RUN][j % RUN], sums[i][j]);
        }
    }

    // `band` must be a constant once loops are unrolled, as registers cannot be indexed.
    INLINE void write(int band, Band& to) const {
        UNROLLED(n, RUN * REPEATS) {
            const int i = n / REPEATS, j = n % REPEATS;
            Run::of(&sums[band * RUN + i][j * RUN]).store(to.at(row + i, column + j * REPEAT_COLUMNS));
        }
    }

  private:
    u32 row, column;
    T sums[OWN_ROWS][OWN_COLUMNS] = {};
};

// Where a block's tile starts.
template <class W> struct Corner {
    using Index = typename W::Index;
    static constexpr int ROW = W::RANK - 2, COLUMN = W::RANK - 1;

    Index m, n, row, column;
    // The first element of the tile's matrix.
    typename W::Spot matrix;

    // Blocks go down a stripe of a few rows of tiles before they go across, so that those which run
    // together cover a squarish patch, and find each other's panels in the L2 cache.
    INLINE Corner(const Space& space, const GemmParams& gemm, int rows, int columns)
        : m(value_of<Index>(space.shape[ROW])), n(value_of<Index>(space.shape[COLUMN])) {
        const auto batch = divide(block_index<Index>(space), gemm.tiles);
        const auto stripe = divide(batch.remainder, gemm.stripe_tiles);
        const bool last = stripe.quotient == Index(gemm.whole_stripes);
        const auto tile = divide(stripe.remainder, last ? gemm.last_stripe_height : gemm.stripe_height);
        row = (stripe.quotient * value_of<Index>(gemm.stripe_height) + tile.remainder) * rows;
        column = tile.quotient * columns;
        matrix = W::spot(space, batch.quotient * m * n, 0);
    }

    INLINE Index batch_offset(const GemmFactor& factor) const {
        Index offset = 0;
        UNROLLED(axis, ROW) offset += matrix.first[axis] * Index(factor.batch_stride[axis]);
        return offset;
    }

    // The pack at this place in the tile.
    INLINE auto spot(const Space& space, int down, int across) const {
        auto at = matrix.first;
        at.item[ROW] = min(row + down, m - 1);
        at.item[COLUMN] = column + across;
        const Index flat = matrix.flat + at[ROW] * n + at[COLUMN];
        return W::spot(space, flat, row + down < m ? n - at[COLUMN] : 0, at);
    }
};

// Adds up a tile, and leaves the panels free for other uses.
template <int DEPTH, class Index, class Lhs, class Rhs, class Panels, class Sums>
INLINE void contract(Index steps, int skipped, Lhs& lhs, Rhs& rhs, Panels* panels, Sums& sums) {
    // The next loads go before the barrier, which the assembler cannot move them past. Behind it,
    // they would sink down to their use to save registers, and nothing would hide their latency.
    const auto advance = [&](Panels& next) {
        lhs.stash(next.lhs);
        rhs.stash(next.rhs);
        if (--steps > 0) {
            lhs.fetch();
            rhs.fetch();
        }
        __syncthreads();
    };
    int current = 0;
    const auto read = [&](int depth) { return sums.read(panels[current].lhs.at[depth], panels[current].rhs.at[depth]); };

    lhs.fetch(skipped);
    rhs.fetch(skipped);
    advance(panels[current]);
    auto next = read(0);
#pragma unroll 1
    do {
        UNROLLED(depth, DEPTH) {
            const auto fragment = next;
            // Changing panels one depth early leaves arithmetic to do during the first read from the
            // new ones. The last step stashes its own packs again, to no effect.
            if (depth == DEPTH - 1) {
                current ^= 1;
                advance(panels[current]);
            }
            next = read((depth + 1) % DEPTH);
            sums.add(fragment);
        }
    } while (steps >= 0);
    __syncthreads();
}

// Passes a tile through the expression, with neighbouring threads on neighbouring packs. The loops
// stay rolled, so the expression is compiled once.
template <int THREADS, int COLUMNS, class T, class Sums, class W, class Expr>
INLINE void finish(const Space& space, const Corner<W>& corner, const Sums& sums, typename Sums::Band& staged, const Expr& expr) {
    constexpr u32 ACROSS = COLUMNS / W::WIDTH, PACKS = Sums::BAND_ROWS * ACROSS;
    static_assert(W::WIDTH <= Sums::RUN && PACKS % (THREADS * W::PACKS) == 0);

    sums.write(0, staged);
#pragma unroll 1
    for (int band = 0;;) {
        __syncthreads();
#pragma unroll 1
        for (u32 first = threadIdx.x; first < PACKS; first += THREADS * W::PACKS) {
            typename W::Site at;
            typename W::template Lanes<Pack<T, W::WIDTH>> product[1];
            UNROLLED(p, W::PACKS) {
                const u32 down = (first + p * THREADS) / ACROSS, across = (first + p * THREADS) % ACROSS * W::WIDTH;
                at.spot[p] = corner.spot(space, band * Sums::BAND_ROWS + down, across);
                product[0].pack[p] = Pack<T, W::WIDTH>::load(staged.at(down, across));
            }
            expr(at, product);
        }
        if (++band == Sums::BANDS || corner.row + band * Sums::BAND_ROWS >= corner.m) return;
        __syncthreads();
        UNROLLED(i, Sums::BANDS - 1) if (band == i + 1) sums.write(i + 1, staged);
    }
}

template <int THREADS, class T, int ROWS, int COLUMNS, int DEPTH, int OWN_ROWS,
          Along LHS_ALONG, int LHS_WIDTH, Along RHS_ALONG, int RHS_WIDTH, class Expr>
INLINE void run_gemm(const Space& space, const GemmParams& gemm, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Lhs = Loader<T, Index, THREADS, ROWS, DEPTH, LHS_ALONG, LHS_WIDTH>;
    using Rhs = Loader<T, Index, THREADS, COLUMNS, DEPTH, RHS_ALONG, RHS_WIDTH>;
    using Sums = Accumulator<T, THREADS, ROWS, COLUMNS, OWN_ROWS>;
    struct Panels {
        typename Lhs::Panel lhs;
        typename Rhs::Panel rhs;
    };
    __shared__ union {
        Panels panels[2];
        typename Sums::Band band;
    } shared;

    // The short step comes first, where zeros change no sum, so that all in the loop are whole.
    const Index steps = (Index(gemm.depth) + DEPTH - 1) / DEPTH;
    const int skipped = steps * DEPTH - Index(gemm.depth);

    const Corner<W> corner(space, gemm, ROWS, COLUMNS);
    Lhs lhs(gemm.lhs, corner.batch_offset(gemm.lhs), corner.row, corner.m, -skipped);
    Rhs rhs(gemm.rhs, corner.batch_offset(gemm.rhs), corner.column, corner.n, -skipped);
    Sums sums;
    contract<DEPTH>(steps, skipped, lhs, rhs, shared.panels, sums);
    finish<THREADS, COLUMNS, T>(space, corner, sums, shared.band, expr);
}
