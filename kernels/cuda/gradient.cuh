// Differences along one or two axes, from one read of the source.
//
// A block stages a box of packs in shared memory, with a halo, and finds every neighbour there.
// The box is cut from the row-major order and not from the axes. An axis whose neighbours are near
// in that order needs only a longer halo on each line, so a thin array is one long line and keeps
// every lane busy. An axis whose neighbours are far makes the lines, or the planes. A line owns the
// pairs of packs that start in it, so that global accesses are wide and fill whole sectors whatever
// the lengths are.

template <class T> INLINE auto widened(T x) {
    if constexpr (is_half<T>) return cast<f32>(x);
    else return x;
}

template <class T> INLINE T difference(T before, T after, bool central) {
    if constexpr (is_complex<T>) {
        return {difference(before.re, after.re, central), difference(before.im, after.im, central)};
    } else {
        // Halving first could round a subnormal number, so that is done only where the difference overflows.
        using Wide = decltype(widened(after));
        const Wide high = widened(after), low = widened(before), factor = central ? 0.5 : 1;
        const Wide rise = widened(cast<T>(high - low));
        return cast<T>(op::is_finite(rise) ? rise * factor : high * factor - low * factor);
    }
}

// One block's share of the space. A place in it is a plane, a line and a pack.
template <class W> struct Box {
    using Index = typename W::Index;
    using Place = Items<int, 3>;

    Items<Index, 3> origin;
    Place owned, staged, halo;
    Index lines, line_len;

    INLINE Box(const GradientParams& params, Index block)
        : lines(params.lines), line_len(params.line_len) {
        const auto across = divide(block, params.boxes[1]);
        const auto down = divide(across.quotient, params.boxes[0]);
        origin = {down.quotient, down.remainder, across.remainder};
        UNROLLED(i, 3) {
            owned.item[i] = params.owned[i].low;
            staged.item[i] = params.staged[i].low;
            halo.item[i] = u32(staged[i] - owned[i]) / 2;
            origin.item[i] *= owned[i];
        }
    }

    static INLINE Place place(int number, const Divisor (&extent)[3]) {
        const auto across = divide(number, extent[2]), down = divide(across.quotient, extent[1]);
        return {down.quotient, down.remainder, across.remainder};
    }

    INLINE Index line_start(Place at) const {
        return ((origin[0] + at[0]) * lines + origin[1] + at[1]) * line_len;
    }

    // Lines that are not whole packs are cut at multiples of this many elements.
    static constexpr int CUT = W::PACKING == Spanning ? 2 * W::WIDTH : 1;

    // The elements from the start of a line to its first pack.
    static INLINE int lead(Index line_start) { return -line_start & (CUT - 1); }

    INLINE Index flat(Place at) const {
        return line_start(at) + lead(line_start(at)) + (origin[2] + at[2]) * W::WIDTH;
    }

    INLINE int slot(Place at) const {
        return ((at[0] + halo[0]) * staged[1] + at[1] + halo[1]) * staged[2] + at[2] + halo[2];
    }
};

// Fills the stage, with zeros outside the space. All of a thread's loads are in flight together.
template <int THREADS, int SLOTS, class T, class W, class Source>
INLINE void stage_box(const Space& space, const GradientParams& params, const Box<W>& box,
                      const Source& source, T* stage) {
    using Index = typename W::Index;
    decltype(source.read({})) packs[SLOTS / THREADS];
    UNROLLED(i, SLOTS / THREADS) {
        auto at = box.place(i * THREADS + threadIdx.x, params.staged);
        const bool in_box = at[0] < box.staged[0];
        UNROLLED(level, 3) at.item[level] -= box.halo[level];
        const Index flat = in_box ? box.flat(at) : -1;
        const Index available = flat < 0 ? 0 : Index(space.len) - flat;
        packs[i] = source.read(W::spot(space, max(flat, Index(0)), available));
    }
    UNROLLED(i, SLOTS / THREADS) {
        T items[W::WIDTH];
        UNROLLED(k, W::WIDTH) items[k] = cast<T>(packs[i][k]);
        Pack<T, W::WIDTH>::of(items).store(stage + (i * THREADS + threadIdx.x) * W::WIDTH);
    }
}

// The differences along AXIS for the pack `own`, which is staged at `centre`.
template <int AXIS, class W, class T>
INLINE auto differences(const typename W::Spot& at, const T* centre, Pack<T, W::WIDTH> own,
                        typename W::Index line_start, Neighbours neighbours) {
    constexpr int WIDTH = W::WIDTH;
    const auto beside = [&](int side) {
        if constexpr (AXIS == W::RANK - 1) {
            Items<T, WIDTH> lanes;
            UNROLLED(k, WIDTH) {
                const int next = k + side;
                lanes.item[k] = next < 0 || next == WIDTH ? centre[next] : own[next];
            }
            return lanes;
        } else if constexpr (W::PACKING == Spanning) {
            const auto next_line = line_start + side * neighbours.line_distance;
            const int drift = Box<W>::lead(line_start) - Box<W>::lead(next_line);
            const int distance = side * neighbours.staged_distance + drift;
            return Window<T, WIDTH>::load(centre + distance, distance & (WIDTH - 1));
        } else {
            return Pack<T, WIDTH>::load(centre + side * neighbours.staged_distance);
        }
    };
    const auto before = beside(-1), after = beside(1);
    Items<T, WIDTH> lanes;
    // Few packs are near an end of the axis, and the others need no look at each lane.
    constexpr int REACH = AXIS == W::RANK - 1 || W::PACKING == Spanning ? WIDTH : 1;
    if (at.first[AXIS] > 0 && at.first[AXIS] + REACH < at.shape[AXIS]) {
        UNROLLED(k, WIDTH) lanes.item[k] = difference(before[k], after[k], true);
        return lanes;
    }
    UNROLLED(k, WIDTH) {
        const auto position = at.lane(k)[AXIS];
        const bool first = position == 0, last = position == at.shape[AXIS] - 1;
        const T low = first ? own[k] : before[k], high = last ? own[k] : after[k];
        lanes.item[k] = difference(low, high, !first && !last);
    }
    return lanes;
}

// T is the type of the differences. The stage holds SLOTS packs.
template <int THREADS, int SLOTS, class T, int... AXES, class Expr>
INLINE void run_gradient(const Space& space, const GradientParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    __shared__ __align__(WIDEST) T stage[SLOTS * W::WIDTH];

    const Box<W> box(params, block_index<Index>(space));
    stage_box<THREADS, SLOTS>(space, params, box, expr.source, stage);
    __syncthreads();

    const int owned = box.owned[0] * box.owned[1] * box.owned[2];
#pragma unroll 1
    for (int number = threadIdx.x; number < owned; number += THREADS) {
        const auto place = box.place(number, params.owned);
        const Index line_start = box.line_start(place), flat = box.flat(place);
        const bool outside = box.origin[0] + place[0] >= Index(params.planes) ||
                             box.origin[1] + place[1] >= box.lines ||
                             (flat & -box.CUT) >= line_start + box.line_len;
        if (outside) continue;

        const typename W::Site at{W::spot(space, flat, Index(space.len) - flat)};
        const T* centre = stage + box.slot(place) * W::WIDTH;
        const auto own = Pack<T, W::WIDTH>::load(centre);
        const Neighbours* neighbours = params.neighbours;
        const Items<T, W::WIDTH> heads[] = {
            differences<AXES, W>(at.spot[0], centre, own, line_start, *neighbours++)...};
        expr(at, heads);
    }
}
