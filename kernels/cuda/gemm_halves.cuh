// Products of f16 or bf16 on the tensor cores, which add up in f32. `gemm_sums.cuh` describes what
// a struct of sums does.

// SIDE by DEPTH elements of a factor, in lines that run ALONG one axis.
//
// `ldmatrix` reads 16 bytes at the same place in each of eight lines, which in a plain array would
// all lie in the same banks. So the eight packs of each 128 bytes are swizzled: a pack's number is
// combined by exclusive or with that of its line. Shorter lines count 128 bytes at a time.
template <class T, int SIDE_, int DEPTH_, Along ALONG_> struct alignas(8 * WIDEST) SwizzledPanel {
    using Element = T;
    static constexpr int SIDE = SIDE_, DEPTH = DEPTH_, SWIZZLED = 7 * WIDEST;
    static constexpr Along ALONG = ALONG_;

    T items[SIDE * DEPTH];

    static INLINE constexpr int bytes_to(int side, int depth) {
        constexpr u32 LINE = (ALONG == Side ? SIDE : DEPTH) * sizeof(T), PERIOD = LINE < 8 * WIDEST ? 8 * WIDEST : LINE;
        const u32 plain = ALONG == Side ? depth * LINE + side * sizeof(T) : side * LINE + depth * sizeof(T);
        return plain ^ plain / PERIOD % 8 * WIDEST;
    }

    // Counts from a thread's own place, `own` bytes in, whose side and depth share no bit with these.
    INLINE T* at(int own, int side, int depth) {
        const int bytes = bytes_to(side, depth);
        return reinterpret_cast<T*>(reinterpret_cast<u8*>(this) + (own ^ (bytes & SWIZZLED)) + (bytes & ~SWIZZLED));
    }

    // The same place, as an address in shared memory.
    INLINE u32 address(int own, int side, int depth) {
        const int bytes = bytes_to(side, depth);
        return opaque(i32(__cvta_generic_to_shared(this)) + (own ^ (bytes & SWIZZLED))) + (bytes & ~SWIZZLED);
    }
};

// Four matrices of 8 by 8 halves, each in one word of every lane. With `g = lane / 4` and
// `t = lane % 4`, that word has side `g` at the depths `2t` and `2t + 1`.
using Matrices = Items<u32, 4>;

// Lanes `8i` to `8i + 7` give the addresses of the lines of matrix `i`, which run ALONG one axis.
template <Along ALONG> INLINE Matrices load_matrices(u32 address) {
    Matrices to;
    if constexpr (ALONG == Depth) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to.item[0]), "=r"(to.item[1]), "=r"(to.item[2]), "=r"(to.item[3]) : "r"(address) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to.item[0]), "=r"(to.item[1]), "=r"(to.item[2]), "=r"(to.item[3]) : "r"(address) : "memory");
    }
    return to;
}

// Adds the product of a 16 by 16 and a 16 by 8 matrix. The 8 by 8 parts of `a` go down its rows
// first, and those of `b` along its depth. A lane has these rows and columns of the sums:
//
//   c: (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
template <class T> INLINE void mma_halves(f32 (&c)[4], Matrices a, Items<u32, 2> b) {
    if constexpr (is_same<T, f16>) {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    } else {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }
}

// Warps form a grid, in which each has a square of 16 by 16 sums: one `ldmatrix` of each factor, and
// two `mma`s. That grid is repeated down and across the tile, and each repeat down is a band.
//
// A slice is a depth of 16. Steps are counted from the end of a segment, so every tile gives the
// tensor cores the same groups of 16 terms, and has the same bits.
template <class T, int THREADS, int ROWS, int COLUMNS, int OWN_ROWS> struct HalfSums {
    static constexpr int RUN = WIDEST / sizeof(f32), SQUARE = 16;
    static constexpr int BANDS = OWN_ROWS / 2, BAND_ROWS = ROWS / BANDS;
    static constexpr int WARPS_ACROSS = THREADS / WARP / (BAND_ROWS / SQUARE);
    static constexpr int REPEAT_COLUMNS = SQUARE * WARPS_ACROSS, REPEATS = COLUMNS / REPEAT_COLUMNS;
    static_assert(BAND_ROWS % SQUARE == 0 && COLUMNS % REPEAT_COLUMNS == 0);

    template <int SIDE, int DEPTH, Along READ> using PanelOf = SwizzledPanel<T, SIDE, DEPTH, READ>;
    template <int DEPTH> static constexpr int SLICES = DEPTH / SQUARE;
    struct Fragment { Matrices lhs[BANDS], rhs[REPEATS]; };

    // Half a warp writes 32 bytes of each of four rows, which swap columns to use all banks.
    struct alignas(WIDEST) Band {
        f32 sums[BAND_ROWS][COLUMNS];

        INLINE f32* at(u32 row, u32 column) { return &sums[row][column ^ row % 4 * 8 % COLUMNS]; }
    };

    INLINE HalfSums(const Contraction&) {
        const u32 warp = threadIdx.x / WARP;
        lane = threadIdx.x % WARP;
        row = warp / WARPS_ACROSS * SQUARE;
        column = warp % WARPS_ACROSS * SQUARE;
    }

    template <class Lhs, class Rhs> INLINE void read(Fragment& fragment, Lhs& lhs, Rhs& rhs, int slice) const {
        const u32 first = lane / 8 % 2 * 8, second = lane / 16 * 8;
        const int own_lhs = own_line<Lhs>(row + first, second), own_rhs = own_line<Rhs>(column + second, first);
        UNROLLED(i, BANDS) fragment.lhs[i] = load_matrices<Lhs::ALONG>(lhs.address(own_lhs, i * BAND_ROWS, slice * SQUARE));
        UNROLLED(j, REPEATS) {
            fragment.rhs[j] = load_matrices<Rhs::ALONG>(rhs.address(own_rhs, j * REPEAT_COLUMNS, slice * SQUARE));
        }
    }

    // Goes back and forth along the rows, so that each instruction can reuse an operand of the last.
    INLINE void add(const Fragment& fragment, int) {
        UNROLLED(i, BANDS) UNROLLED(n, 2 * REPEATS) {
            const int j = i % 2 ? 2 * REPEATS - 1 - n : n;
            const Matrices& b = fragment.rhs[j / 2];
            mma_halves<T>(sums[i][j], fragment.lhs[i], {b[j % 2 * 2], b[j % 2 * 2 + 1]});
        }
    }

    INLINE void write(int band, Band& to) const {
        UNROLLED(j, 2 * REPEATS) UNROLLED(k, 2) {
            const u32 across = column + j / 2 * REPEAT_COLUMNS + j % 2 * 8 + lane % 4 * 2;
            Pack<f32, 2>::of(sums[band][j] + 2 * k).store(to.at(row + lane / 4 + 8 * k, across));
        }
    }

  private:
    // Where this lane's line lies, of the 8 by 8 matrix that starts at this place.
    template <class Panel> INLINE int own_line(u32 side, u32 depth) const {
        return opaque(Panel::ALONG == Depth ? Panel::bytes_to(side + lane % 8, depth) : Panel::bytes_to(side, depth + lane % 8));
    }

    u32 lane, row, column;
    f32 sums[BANDS][2 * REPEATS][4] = {};
};
