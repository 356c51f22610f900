// One thread's share of a tile's sums, which lies in OWN_ROWS rows.
//
// A step is cut into slices. `read` brings a fragment up to date with what the thread needs of both
// panels for the next slice, and `add` adds its products. The finished tile goes to shared memory a
// band of rows at a time. The numbers of slices and bands must be constants once loops are
// unrolled, as registers cannot be indexed.

// Sums that are each one chain of fused multiply-adds, in the order of the contracted axis.
//
// Threads form a grid, in which each has a square of sums as wide as one access. That grid is
// repeated down and across the tile, and each repeat down is a band.
template <class Factor, int THREADS, int ROWS, int COLUMNS, int OWN_ROWS> struct LaneSums {
    using T = Widened<Factor>;
    static constexpr int RUN = WIDEST / sizeof(T), OWN_COLUMNS = ROWS * COLUMNS / (THREADS * OWN_ROWS);
    static constexpr int BANDS = OWN_ROWS / RUN, BAND_ROWS = ROWS / BANDS;
    static constexpr int REPEATS = OWN_COLUMNS / RUN, REPEAT_COLUMNS = COLUMNS / REPEATS;
    // A warp is 4 by 8, unless the grid is too thin for that.
    static constexpr int DOWN = BAND_ROWS / RUN, ACROSS = REPEAT_COLUMNS / RUN;
    static constexpr int LANES_ACROSS = DOWN < 4 ? WARP / DOWN : ACROSS < 8 ? ACROSS : 8;
    static constexpr int LANES_DOWN = WARP / LANES_ACROSS;
    static_assert(DOWN * ACROSS == THREADS && DOWN % LANES_DOWN == 0 && ACROSS % LANES_ACROSS == 0 && LANES_DOWN >= 2);
    template <int DEPTH> static constexpr int SLICES = DEPTH;
    using Run = Pack<T, RUN>;

    // A factor that is read along its depth is transposed as it is stored. For every size of
    // element, a padding of four spreads those stores over all banks.
    template <int SIDE, int DEPTH, Along READ> using PanelOf = Panel<T, SIDE, DEPTH, Side, READ == Depth ? 4 : 0>;

    struct alignas(WIDEST) Operands : Items<T, RUN> {};
    struct Fragment { Operands lhs[BANDS], rhs[REPEATS]; };

    // Finished sums. Neighbouring threads' rows swap the halves of each 128 bytes, to use all banks.
    struct alignas(WIDEST) Band {
        T sums[BAND_ROWS][COLUMNS];

        INLINE T* at(u32 row, u32 column) { return &sums[row][column ^ (row & RUN) * 4 % COLUMNS]; }
    };

    // The low bit of a lane counts rows and the next one columns. For either factor the lanes then
    // read in pairs, which lets shared memory serve a wide read in two passes instead of four.
    INLINE LaneSums(const Contraction&) {
        constexpr u32 WARPS_ACROSS = ACROSS / LANES_ACROSS;
        const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        row = (warp / WARPS_ACROSS * LANES_DOWN + lane / (2 * LANES_ACROSS) * 2 + lane % 2) * RUN;
        column = (warp % WARPS_ACROSS * LANES_ACROSS + lane / 2 % LANES_ACROSS) * RUN;
    }

    template <class Lhs, class Rhs> INLINE void read(Fragment& fragment, Lhs& lhs, Rhs& rhs, int depth) const {
        const int own_lhs = opaque(Lhs::bytes_to(row, 0)), own_rhs = opaque(Rhs::bytes_to(column, 0));
        UNROLLED(i, BANDS) fragment.lhs[i] = *reinterpret_cast<const Operands*>(lhs.at(own_lhs, i * BAND_ROWS, depth));
        UNROLLED(j, REPEATS) {
            fragment.rhs[j] = *reinterpret_cast<const Operands*>(rhs.at(own_rhs, j * REPEAT_COLUMNS, depth));
        }
    }

    // Goes back and forth along the rows, so that each instruction can reuse an operand of the last.
    INLINE void add(const Fragment& fragment, int) {
        UNROLLED(n, OWN_ROWS * OWN_COLUMNS) {
            const int i = n / OWN_COLUMNS, j = i % 2 ? OWN_COLUMNS - 1 - n % OWN_COLUMNS : n % OWN_COLUMNS;
            sums[i][j] = multiply_add(fragment.lhs[i / RUN][i % RUN], fragment.rhs[j / RUN][j % RUN], sums[i][j]);
        }
    }

    INLINE void write(int band, Band& to) const {
        UNROLLED(n, RUN * REPEATS) {
            const int i = n / REPEATS, j = n % REPEATS;
            // A wide store would tie each sum to the register bank of its operand from `rhs`, and a
            // bank gives one operand a cycle. Adding zero leaves the assembler free to part them.
            T run[RUN];
            UNROLLED(k, RUN) run[k] = op::add(sums[band * RUN + i][j * RUN + k], T{});
            Run::of(run).store(to.at(row + i, column + j * REPEAT_COLUMNS));
        }
    }

  private:
    u32 row, column;
    T sums[OWN_ROWS][OWN_COLUMNS] = {};
};

// Adds the product of a 16 by 8 and an 8 by 8 matrix, which a warp holds between its lanes. With
// `g = lane / 4` and `t = lane % 4`, a lane has these rows and columns:
//
//   a: (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4)
//   b: (t, g), (t + 4, g)
//   c: (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
INLINE void mma(f64 (&c)[4], Items<f64, 4> a, Items<f64, 2> b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
    UNROLLED(i, 4) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(c[i % 2 * 2]), "+d"(c[i % 2 * 2 + 1]) : "d"(a[i]), "d"(b[i / 2]));
    }
#endif
}

// Sums of f64 or c64 on the tensor cores. Warps form a grid, in which each has the result of one
// `mma`. That grid is repeated down and across the tile, and each repeat down is a band.
//
// An `mma` is also a complex product of 8 by 4 and 4 by 8 elements, in four real ones:
//
//   | c.re |    | a.re  -a.im |  | b.re |
//   | c.im | += | a.im   a.re |  | b.im |
//
// Conjugating either factor changes only signs in the middle matrix.
template <class T, int THREADS, int ROWS, int COLUMNS, int OWN_ROWS> struct TensorSums {
    static constexpr int RUN = WIDEST / sizeof(T), MMA_DEPTH = 4 * RUN;
    static constexpr int BANDS = OWN_ROWS / RUN, BAND_ROWS = ROWS / BANDS;
    static constexpr int WARPS_ACROSS = THREADS / WARP / (BAND_ROWS / (8 * RUN));
    static constexpr int REPEAT_COLUMNS = 8 * WARPS_ACROSS, REPEATS = COLUMNS / REPEAT_COLUMNS;
    static_assert(BAND_ROWS % (8 * RUN) == 0 && COLUMNS % REPEAT_COLUMNS == 0);

    // Nothing is transposed. The lanes that shared memory serves together read four depths of 32
    // bytes of the side, and the padding spreads those over all banks.
    template <int SIDE, int DEPTH, Along READ>
    using PanelOf = Panel<T, SIDE, DEPTH, READ, READ == Depth ? 4 : SECTOR / sizeof(T)>;

    // A slice is one band at one depth. Two fragments for all bands would leave no registers over.
    template <int DEPTH> static constexpr int SLICES = DEPTH / MMA_DEPTH * BANDS;
    struct Fragment { T lhs[RUN * RUN], rhs[REPEATS][RUN]; };

    // Odd rows swap columns, to use the banks that even ones leave.
    struct alignas(WIDEST) Band {
        T sums[BAND_ROWS][COLUMNS];

        INLINE T* at(u32 row, u32 column) { return &sums[row][column ^ row % 2 * (is_complex<T> ? 1 : 8 % COLUMNS)]; }
    };

    INLINE TensorSums(const Contraction& contraction)
        : lhs_sign(contraction.lhs.conjugate), rhs_sign(contraction.rhs.conjugate) {
        const u32 warp = threadIdx.x / WARP;
        g = threadIdx.x % WARP / 4;
        t = threadIdx.x % 4;
        row = warp / WARPS_ACROSS * 8 * RUN;
        column = warp % WARPS_ACROSS * 8;
    }

    template <class Lhs, class Rhs> INLINE void read(Fragment& fragment, Lhs& lhs, Rhs& rhs, int slice) const {
        const int own_lhs = opaque(Lhs::bytes_to(row + g, t)), own_rhs = opaque(Rhs::bytes_to(column + g, t));
        const int band = slice % BANDS, depth = slice / BANDS * MMA_DEPTH;
        UNROLLED(k, RUN * RUN) fragment.lhs[k] = *lhs.at(own_lhs, band * BAND_ROWS + k % 2 * 8, depth + k / 2 * 4);
        if (band > 0) return;
        UNROLLED(j, REPEATS) UNROLLED(k, RUN) fragment.rhs[j][k] = *rhs.at(own_rhs, j * REPEAT_COLUMNS, depth + 4 * k);
    }

    INLINE void add(const Fragment& fragment, int slice) {
        const auto a = operand(fragment.lhs);
        UNROLLED(j, REPEATS) mma(sums[slice % BANDS][j], a, reinterpret<Items<f64, 2>>(Pack<T, RUN>::of(fragment.rhs[j])));
    }

    INLINE void write(int band, Band& to) const {
        UNROLLED(j, REPEATS) UNROLLED(k, 2) {
            const f64* c = sums[band][j];
            const int across = column + 2 * t + j * REPEAT_COLUMNS;
            if constexpr (is_complex<T>) *to.at(row + g, across + k) = {c[k], c[k + 2]};
            else Pack<T, 2>::of(c + 2 * k).store(to.at(row + g + 8 * k, across));
        }
    }

  private:
    INLINE Items<f64, 4> operand(const T* a) const {
        const auto flip = [](f64 x, u64 sign) { return reinterpret<f64>(reinterpret<u64>(x) ^ sign); };
        if constexpr (is_complex<T>) {
            // The assembler copies a part that it only passes on, once for each `mma`. It cannot
            // tell that `plus` is zero, and so makes all four in place.
            const u64 plus = lhs_sign << 1, minus = 1ull << 63;
            return {flip(a->re, plus), flip(a->im, lhs_sign),
                    flip(a->im, minus ^ lhs_sign ^ rhs_sign), flip(a->re, rhs_sign)};
        } else {
            return {a[0], a[1], a[2], a[3]};
        }
    }

    const u64 lhs_sign, rhs_sign;
    int g, t, row, column;
    f64 sums[BANDS][REPEATS][4] = {};
};
