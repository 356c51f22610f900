// Stockham's transform of the lines that a block holds.
//
// The points stay in registers. A *share* says which of them each thread has, in its numbered *slots*. Between two
// steps that want different shares, they change hands through shared memory. Each such exchange ends with a barrier,
// so the next may start at once.

constexpr __device__ int divide_up(int n, int by) { return (n + by - 1) / by; }

template <bool FIRST, class A, class B> struct EitherOf { using Type = A; };
template <class A, class B> struct EitherOf<false, A, B> { using Type = B; };
template <bool FIRST, class A, class B> using Either = typename EitherOf<FIRST, A, B>::Type;

// A block's lines, each with a team of threads and PITCH points of shared memory. Neighbouring threads take
// neighbouring lines if ACROSS, as suits columns, and otherwise neighbouring points.
template <class T, int THREADS_, int LINES_, int PITCH, bool ACROSS_> struct LineTile {
    using Real = T;
    using Point = Complex<T>;
    static constexpr int THREADS = THREADS_, LINES = LINES_, TEAM = THREADS / LINES;
    static constexpr bool ACROSS = ACROSS_;
    // Shared memory serves ALL_BANKS points at once, of which BANKS belong to one line.
    static constexpr int ALL_BANKS = 128 / sizeof(Point);
    static constexpr int BANKS = ACROSS ? divide_up(ALL_BANKS, LINES) : ALL_BANKS % TEAM == 0 ? TEAM : ALL_BANKS;

    static INLINE u32 line(u32 thread) { return LINES == 1 ? 0 : ACROSS ? thread % LINES : thread / TEAM; }
    static INLINE u32 member(u32 thread) { return LINES == 1 ? thread : ACROSS ? thread / LINES : thread % TEAM; }

    // Each share reads the thread's number afresh. Otherwise the compiler keeps the addresses that one step has
    // worked out for a much later one, and runs out of registers.
    static INLINE u32 thread() {
        u32 number;
        asm volatile("mov.u32 %0, %%tid.x;" : "=r"(number));
        __builtin_assume(number < THREADS);
        return number;
    }

    static INLINE Point* shared(u32 line) {
        extern __shared__ __align__(128) u8 dynamic_shared[];
        return reinterpret_cast<Point*>(dynamic_shared) + line * PITCH;
    }
};

// The share in which a team deals out the first STRIDE points of its line, in rounds. Whoever gets a point also
// gets those at multiples of STRIDE after it.
template <class Tile_, int LEN, int STRIDE_> struct Strided {
    using Tile = Tile_;
    static constexpr int STRIDE = STRIDE_, TEAM = Tile::TEAM, ROUNDS = divide_up(STRIDE, TEAM);
    static constexpr int SLOTS = ROUNDS * divide_up(LEN, STRIDE);
    u32 thread = Tile::thread();

    INLINE u32 line(int) const { return Tile::line(thread); }
    INLINE u32 start(int slot) const { return Tile::member(thread) + slot % ROUNDS * TEAM; }
    INLINE u32 point(int slot) const { return start(slot) + slot / ROUNDS * STRIDE; }
    INLINE bool is_used(int slot) const { return (slot % ROUNDS + 1) * TEAM <= STRIDE || start(slot) < STRIDE; }
    // Bounds on a slot's point in any thread, by which the compiler drops tests and whole slots.
    static INLINE int least(int slot) { return slot % ROUNDS * TEAM + slot / ROUNDS * STRIDE; }
    static INLINE int most(int slot) { return least(slot) + TEAM - 1; }
};

// The share in which neighbouring threads take neighbouring points, and run on from each line into the next.
template <class Tile_, int LEN> struct Consecutive {
    using Tile = Tile_;
    static constexpr int TOTAL = Tile::LINES * LEN, SLOTS = divide_up(TOTAL, Tile::THREADS);
    u32 thread = Tile::thread();

    INLINE u32 number(int slot) const { return thread + slot * Tile::THREADS; }
    INLINE u32 line(int slot) const { return number(slot) / LEN; }
    INLINE u32 point(int slot) const { return number(slot) % LEN; }
    INLINE bool is_used(int slot) const { return (slot + 1) * Tile::THREADS <= TOTAL || number(slot) < TOTAL; }
    static INLINE int least(int) { return 0; }
    static INLINE int most(int) { return LEN - 1; }
};

// The share of a pass, with a butterfly for each round. Where all rounds are full, every radix has the same.
template <class Tile, int LEN, int RADIX>
using Butterflies = Strided<Tile, LEN, LEN / RADIX % Tile::TEAM == 0 ? Tile::TEAM : LEN / RADIX>;

template <class Share_> struct Points : Share_ {
    using Share = Share_;
    typename Share::Tile::Point slot[Share::SLOTS] = {};
};

// How many points each line has. That is MOST if EXACT, and otherwise known only at the launch.
template <int MOST_, bool EXACT_ = true> struct Length {
    static constexpr int MOST = MOST_;
    static constexpr bool EXACT = EXACT_;
    u32 given;

    INLINE u32 value() const { return EXACT ? MOST : given; }

    template <class Share> INLINE bool covers(const Share& share, int slot) const {
        if (slot >= Share::SLOTS || Share::least(slot) >= MOST || !share.is_used(slot)) return false;
        return (EXACT && Share::most(slot) < MOST) || share.point(slot) < value();
    }
};

// Lines of another share and length. Each point is `make(line, point)`, from the old line in shared memory.
template <class To, class From, class FromLength, class ToLength, class Make>
INLINE Points<To> remade(const Points<From>& from, FromLength from_len, ToLength to_len, Make make) {
    using Tile = typename To::Tile;
    UNROLLED(i, From::SLOTS) {
        if (from_len.covers(from, i)) Tile::shared(from.line(i))[from.point(i)] = from.slot[i];
    }
    __syncthreads();
    Points<To> to;
    UNROLLED(i, To::SLOTS) {
        if (to_len.covers(to, i)) to.slot[i] = make(Tile::shared(to.line(i)), to.point(i));
    }
    __syncthreads();
    return to;
}

template <class To, class From, class Len> INLINE Points<To> exchanged(const Points<From>& from, Len len) {
    using Point = typename To::Tile::Point;
    if constexpr (is_same<To, From>) return from;
    else return remade<To>(from, len, len, [](const Point* line, u32 point) { return line[point]; });
}

// Where a pass leaves a point in shared memory. It writes runs of DONE points, DONE * RADIX apart, and gaps spread
// those over the banks. The gaps add at most an eighth to a line.
template <class Tile, int DONE, int RADIX> struct Gaps {
    static constexpr int BANKS = Tile::BANKS, SPAN = DONE * RADIX;
    // Runs that divide the banks need a gap only when they come round to the same ones. Any other run should start
    // in the bank after the last one's end.
    static constexpr bool DIVIDES = BANKS % DONE == 0;
    static constexpr int PERIOD = DIVIDES ? SPAN / common_divisor(SPAN, BANKS) * BANKS : SPAN;
    static constexpr int WANTED = DIVIDES ? (RADIX % 2 ? 0 : DONE % BANKS) : (SPAN * BANKS + DONE - SPAN) % BANKS;
    static constexpr int GAP = 8 * WANTED <= PERIOD ? WANTED : 0;

    static INLINE u32 place(u32 point) { return point + point / PERIOD * GAP; }

    // In two parts where that is the same, as the second is then a constant.
    template <class Share> static INLINE u32 place_of(const Share& share, int slot) {
        if (Share::STRIDE % PERIOD != 0 && PERIOD % Share::STRIDE != 0) return place(share.point(slot));
        return place(share.start(slot)) + place(slot / Share::ROUNDS * Share::STRIDE);
    }
};

template <int FIRST, int...> constexpr int first_of = FIRST;

// The passes that are left once transforms of DONE points are complete. Point `r` of this pass's butterfly `j` is
// multiplied by `twiddles[r * DONE + j % DONE]`.
template <int LEN, int DONE, int RADIX, int... LATER, class Share, class Point>
INLINE auto stockham_passes(Points<Share> points, const Point* twiddles) {
    using Tile = typename Share::Tile;
    using Spacing = Gaps<Tile, DONE, RADIX>;
    constexpr int ROUNDS = Share::SLOTS / RADIX;
    Point* line = Tile::shared(points.line(0));
    UNROLLED(round, ROUNDS) {
        const u32 j = Tile::member(points.thread) + round * Tile::TEAM, k = j % DONE;
        Point own[RADIX];
        UNROLLED(r, RADIX) {
            own[r] = points.slot[round + r * ROUNDS];
            if (DONE > 1 && r > 0) own[r] = times(own[r], (twiddles + k)[r * DONE]);
        }
        butterfly(own);
        UNROLLED(r, RADIX) {
            // The last pass leaves its results where it found its operands.
            if (sizeof...(LATER) == 0) points.slot[round + r * ROUNDS] = own[r];
            else if (points.is_used(round)) (line + Spacing::place((j - k) * RADIX + k))[r * DONE] = own[r];
        }
    }
    if constexpr (sizeof...(LATER) == 0) {
        return points;
    } else {
        using Next = Butterflies<Tile, LEN, first_of<LATER...>>;
        __syncthreads();
        Points<Next> next;
        UNROLLED(i, Next::SLOTS) if (next.is_used(i)) next.slot[i] = line[Spacing::place_of(next, i)];
        __syncthreads();
        return stockham_passes<LEN, DONE * RADIX, LATER...>(next, twiddles);
    }
}

// The forward transform of a tile's lines, in a pass for each radix.
template <class Tile_, int... RADICES> struct Stockham {
    using Tile = Tile_;
    using Point = typename Tile::Point;
    static constexpr int LEN = (RADICES * ...);
    using First = Butterflies<Tile, LEN, first_of<RADICES...>>;

    static INLINE auto forward(const Points<First>& points, u64 twiddles) {
        return stockham_passes<LEN, 1, RADICES...>(points, global<const Point>(twiddles));
    }

    // Transforms, multiplies frequency `k` by `filter(k)`, and transforms back. The results are left `swapped`.
    template <class Filter> static INLINE auto convolved(const Points<First>& points, u64 twiddles, Filter filter) {
        auto spectrum = forward(points, twiddles);
        using Last = typename decltype(spectrum)::Share;
        // This keeps the filter's loads from moving up among the last pass's, where there are no registers for them.
        __syncthreads();
        UNROLLED(i, Last::SLOTS) {
            if (spectrum.is_used(i)) spectrum.slot[i] = swapped(times(spectrum.slot[i], filter(spectrum.point(i))));
        }
        return forward(exchanged<First>(spectrum, Length<LEN>{}), twiddles);
    }
};
