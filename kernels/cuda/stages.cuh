// Temporal blocking: a block takes one tile of a grid through the stages of several time steps.
//
// The tile buffers are in dynamic shared memory. The block goes down a table of turns, each of which
// runs one kernel on the tile. Kernels that differ only in their margins and buffers share their code,
// so a launch of many steps has no more instructions than one of two.

template <int... ITEMS> struct Numbers {
    static constexpr int PRODUCT = (1 * ... * ITEMS);

    static __device__ constexpr int at(int i) {
        const int items[] = {ITEMS...};
        return items[i];
    }
};

template <class Index> struct Interval { Index first, end; };

// The lengths of the grid. The `Space` before them counts tiles.
struct GridLens { i64 len[3]; };

// Where a kernel lies in the grid. Its six numbers have 40 bits each, so that they fit four words.
struct Box {
    u32 low[6];
    u8 high[8];

    template <class Index> INLINE Index origin(int axis) const { return number<Index>(2 * axis); }
    template <class Index> INLINE Index len(int axis) const { return number<Index>(2 * axis + 1); }

  private:
    template <class Index> INLINE Index number(int i) const { return u64(high[i]) << 32 | low[i]; }
};

// One kernel's turn.
template <int RANK, int SLOTS> struct Turn {
    // Which of the generated structs it has, and which of those in the parameters.
    int code, number;
    int starts_stage;
    int margins[RANK][2];
    // Where in shared memory each of its buffers starts, in the order in which its accesses name them.
    int places[SLOTS];
};

// How one axis of the grid is cut.
struct Cut {
    int room, core, before;
    bool is_periodic;
};

// Positions of a kernel that lie side by side in the tile.
template <class Index, int RANK> struct Part {
    Index position[RANK];
    // The coordinates in the tile of the first position.
    int place[RANK];
    int count[RANK];
};

// The block's tile.
template <class Index, int RANK> struct GridTile {
    Index len[RANK];
    // Where in the grid the tile starts. On a periodic axis that is never negative.
    Index corner[RANK];
    Interval<int> core[RANK];
    // A bit for each axis around whose end the tile reaches.
    u32 wrapped = 0;

    INLINE GridTile(const Space& tiles, const GridLens& grid, const Cut (&cuts)[RANK]) {
        using Tiles = Walk<Index, RANK, 1, 1, Whole>;
        const auto number = Tiles::spot(tiles, block_index<Index>(tiles), 1).first;
        UNROLLED(axis, RANK) {
            const Cut& cut = cuts[axis];
            const Index start = number[axis] * cut.core;
            len[axis] = grid.len[axis];
            core[axis] = {cut.before, opaque(cut.before + int(min(Index(cut.core), len[axis] - start)))};
            corner[axis] = start - cut.before;
            if (cut.is_periodic) {
                if (corner[axis] < 0) corner[axis] += len[axis];
                wrapped |= u32(corner[axis] + cut.room > len[axis]) << axis;
            }
        }
    }

    // Finds the part of a kernel that lies past the end of the grid along the axes of `laps`, and before
    // it along the others. It is false if there is none.
    INLINE bool find(const Box& box, const int (&margins)[RANK][2], u32 laps, Part<Index, RANK>& part) const {
        bool found = true;
        UNROLLED(axis, RANK) {
            const Index origin = box.origin<Index>(axis) - corner[axis] + (laps >> axis & 1 ? len[axis] : 0);
            const Index first = max(origin, Index(core[axis].first - margins[axis][0]));
            const Index end = min(origin + box.len<Index>(axis), Index(core[axis].end + margins[axis][1]));
            part.position[axis] = opaque(first - origin);
            part.place[axis] = first;
            part.count[axis] = opaque(int(end - first));
            found &= first < end;
        }
        return found;
    }
};

// How threads walk a part, whose lengths are at most `Spans`, in buffers that have `TileStrides`.
//
// A row is one step along the first axis, and so a whole plane in three dimensions. A thread's lanes, which are the
// positions that it takes at once, lie SPREAD rows apart, and neighbouring threads take
// neighbouring positions. BAND threads together take `LANES * SPREAD` rows. With a SPREAD of 1, the
// compiler loads an element once for all the lanes that read it.
template <class Base, class TileStrides, class Spans_, int SPREAD_, int BAND_> struct StageWalk : Base {
    using Spans = Spans_;
    static constexpr int SPREAD = SPREAD_, BAND = BAND_;

    struct Site : Base::Site {
        // Where in a buffer the first lane lies, in elements.
        int cell;
        // The shared address of the buffer in each slot.
        const u32* buffers;
        // Whether every lane is there, and no tap folds a row. The compiler always knows which.
        bool is_plain;
    };

    static __device__ constexpr int stride(int axis) { return TileStrides::at(axis); }

    // The lanes of which the first lies at these coordinates `inside` a part.
    template <class Index, int RANK>
    static INLINE Site site(const Part<Index, RANK>& part, const int (&inside)[RANK], const u32* buffers,
                            bool is_plain) {
        Site at{{}, 0, buffers, is_plain};
        UNROLLED(axis, RANK) at.cell += part.place[axis] * stride(axis);
        at.cell = opaque(at.cell);
        UNROLLED(axis, RANK) at.cell += inside[axis] * stride(axis);
        UNROLLED(k, Base::LANES) {
            auto& spot = at.spot[k];
            UNROLLED(axis, RANK) spot.first.item[axis] = part.position[axis] + inside[axis];
            spot.first.item[0] += k * SPREAD;
            spot.count = is_plain || k * SPREAD < part.count[0] - inside[0];
        }
        return at;
    }

    // The first lane's element of one of the kernel's buffers. That of lane `k` lies `pitch(k)` further on.
    template <class T> static INLINE T* element(const Site& at, int slot) {
        return static_cast<T*>(__cvta_shared_to_generic(at.buffers[slot] + at.cell * u32(sizeof(T))));
    }

    static INLINE int pitch(int k) { return k * SPREAD * stride(0); }
};

// An access to a tile buffer, SHIFT elements from each position. It has no parameters.
template <class W, class T, int SLOT, int SHIFT> struct Tap {
    static INLINE auto load(const typename W::Site& at) {
        const T* first = W::template element<T>(at, SLOT);
        Items<T, W::LANES> lanes;
        UNROLLED(k, W::LANES) lanes.item[k] = at.spot[k].count ? first[SHIFT + W::pitch(k)] : T{};
        return lanes;
    }

    static INLINE void store(const typename W::Site& at, const T* lanes) {
        T* first = W::template element<T>(at, SLOT);
        UNROLLED(k, W::LANES) if (at.spot[k].count) first[SHIFT + W::pitch(k)] = lanes[k];
    }
};

// A load from a tile buffer through edges. It reads SHIFT elements from each position where none of them
// folds. The start of an edge that repeats is the one nearest to 0, which may be negative.
template <class W, class T, int SLOT, int SHIFT, class... Edges> struct EdgeTap : Edges... {
    using Index = typename W::Index;

    INLINE auto load(const typename W::Site& at) const {
        const T* first = W::template element<T>(at, SLOT);
        Items<T, W::LANES> lanes;
        UNROLLED(k, W::LANES) {
            u32 shift = SHIFT;
            const bool found = (bool(at.spot[k].count) & ... & follow<Edges>(at, k, shift));
            lanes.item[k] = found ? (first + int(shift))[W::pitch(k)] : T{};
        }
        return lanes;
    }

    // Leaves the rows that no edge folds.
    INLINE void exclude_folded(Interval<Index>& rows) const { (exclude<Edges>(rows), ...); }

  private:
    template <class Along> INLINE void exclude(Interval<Index>& rows) const {
        if constexpr (Along::AXIS == 0) {
            const Along& edge = *this;
            rows.first = max(rows.first, -Index(edge.start));
            rows.end = min(rows.end, edge.template len<Index>() - Index(edge.start));
        }
    }

    // Adds to `shift` how far an edge folds lane `k`. It is false for a zero.
    template <class Along> INLINE bool follow(const typename W::Site& at, int k, u32& shift) const {
        if (Along::AXIS == 0 && at.is_plain) return true;
        const Along& edge = *this;
        const Index position = at.spot[k].first[Along::AXIS];
        Index folded = edge.shift(position + lap(edge));
        const bool found = edge.fold(folded);
        shift += u32(folded - (position + Index(edge.start))) * W::stride(Along::AXIS);
        return found;
    }

    // What keeps a position from going negative before it is divided by the period.
    template <int AXIS, bool REPEATS> static INLINE Index lap(const Boundary<AXIS, REPEATS>& edge) {
        return REPEATS && Index(edge.start) < 0 ? value_of<Index>(edge.period) : 0;
    }
};

template <int THREADS, class Expr, class Index, int RANK>
INLINE void run_part(const Part<Index, RANK>& part, const u32* buffers, const Expr& expr) {
    using W = typename Expr::W;
    constexpr int HEIGHT = W::LANES * W::SPREAD, ROW_LEN = W::Spans::PRODUCT / W::Spans::at(0);
    Interval<Index> plain_rows{part.position[0], part.position[0] + part.count[0]};
    expr.exclude_folded(plain_rows);
    // The rows of the part at which a thread's lanes may start, and all be plain.
    const Interval<Index> plain_starts{plain_rows.first - part.position[0],
                                       opaque(plain_rows.end - part.position[0] - (HEIGHT - W::SPREAD))};

    const u32 items = opaque((u32(part.count[0]) + HEIGHT - 1) / HEIGHT * W::BAND);
#pragma unroll 1
    for (u32 item = threadIdx.x; item < items; item += THREADS) {
        int inside[RANK];
        u32 rest = item % W::BAND;
        bool is_there = rest < ROW_LEN * W::SPREAD;
        UNROLLED(i, RANK - 1) {
            const int axis = RANK - 1 - i;
            inside[axis] = rest % W::Spans::at(axis);
            rest /= W::Spans::at(axis);
            is_there &= inside[axis] < part.count[axis];
        }
        inside[0] = item / W::BAND * HEIGHT + (W::SPREAD > 1 ? rest : 0);
        if (!is_there) continue;

        if (W::LANES > 1 && inside[0] >= plain_starts.first && inside[0] < plain_starts.end) {
            expr(W::site(part, inside, buffers, true));
        } else if (inside[0] < part.count[0]) {
            expr(W::site(part, inside, buffers, false));
        }
    }
}

template <int THREADS, class Index, int RANK, int SLOTS, class Expr, int COUNT>
INLINE void run_turn(const GridTile<Index, RANK>& tile, const Turn<RANK, SLOTS>& turn,
                     const Expr (&kernels)[COUNT]) {
    const Expr& expr = kernels[COUNT > 1 ? turn.number : 0];
    // It goes through the subsets of the wrapped axes. Most tiles have only the empty one.
    u32 laps = 0;
#pragma unroll 1
    do {
        Part<Index, RANK> part;
        if (tile.find(expr.box, turn.margins, laps, part)) {
            extern __shared__ __align__(128) u8 dynamic_shared[];
            const u32 start = __cvta_generic_to_shared(dynamic_shared);
            u32 buffers[SLOTS];
            UNROLLED(slot, SLOTS) buffers[slot] = opaque(start + turn.places[slot]);
            run_part<THREADS>(part, buffers, expr);
        }
        laps = (laps - tile.wrapped) & tile.wrapped;
    } while (laps);
}
