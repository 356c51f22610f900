// Transforms of lines that are too long for a block: Stockham's passes again, but over global memory.
//
// A line is seen as a matrix, and a pass transforms its columns: each is one butterfly, of hundreds of points. Two
// such passes are the four-step algorithm, with its transpose made by the first one's stores. PAIRED and CHIRPED
// are as in `transform.cuh`. A phase that is not the kernel's own just reads or writes the scratch.

enum Step {
    Opening,
    Middle,
    // In Bluestein's convolution: the last pass of the transform, the filter, and the first pass of the way back.
    Turning,
    Closing,
};

// A root of unity as a coarse one times a fine one. The table has the fine one less 1, which keeps its low digits.
template <class Point> INLINE Point refined(Point coarse, Point fine) { return times_plus(coarse, fine, coarse); }

// exp(-2πi k / n), for a paired line of `n` real points.
template <class Point, class Index> INLINE Point half_root(const TransformParams& params, Index k) {
    const int bits = params.halves.fine_bits;
    const Point *coarse = global<const Point>(params.halves.coarse), *fine = global<const Point>(params.halves.fine);
    return refined(coarse[k >> bits], fine[k & ((1 << bits) - 1)]);
}

// A column of one of the array's lines.
template <class Index> struct Column {
    Index line, number;
    bool is_present;

    // Columns are counted so that neighbours lie side by side in memory. With IS_ROW, so do a line's points.
    template <bool IS_ROW> static INLINE Column at(const TransformParams& params, Index count) {
        const auto inner = IS_ROW ? Split<Index>{count, 0} : divide(count, params.inner);
        const auto outer = divide(inner.quotient, params.columns);
        const Index line = outer.quotient * (IS_ROW ? 1 : value_of<Index>(params.inner)) + inner.remainder;
        return {line, outer.remainder, count < Index(params.lines)};
    }
};

template <int THREADS, class T, int AXIS, int LINES, int PITCH, bool IS_ROW, Fourier KIND, Step STEP, bool PAIRED,
          bool CHIRPED, int... RADICES, class Phases>
INLINE void run_four_step(const Space& space, const TransformParams& params, const Phases& phases) {
    using Index = typename Phases::Index;
    using Point = Complex<T>;
    using Tile = LineTile<T, THREADS, LINES, PITCH, true>;
    using Core = Stockham<Tile, RADICES...>;
    using First = typename Core::First;
    constexpr int LEN = Core::LEN;
    constexpr Length<LEN> whole{};

    const Index first_column = block_index<Index>(space) * LINES;
    const auto own_column = [&] {
        return Column<Index>::template at<IS_ROW>(params, first_column + Index(Tile::line(Tile::thread())));
    };
    Column<Index> own = own_column();
    const Index columns = value_of<Index>(params.columns), len = params.points;
    // Where a point of the thread's column lies in its line. The last pass's results lie there too.
    const auto along = [&](u32 point) { return own.number + Index(point) * columns; };
    const auto chirp = [&](Index at) { return global<const Point>(params.chirp)[at]; };
    // Loads the column, or else the frequencies that mirror it. Padding is absent.
    constexpr bool IS_HALF = STEP == Opening && KIND == RealInverse;
    const auto load = [&](bool is_mirror) {
        constexpr Format FORMAT = format_of(STEP == Opening && KIND == RealForward, PAIRED);
        return evaluated<AXIS, FORMAT>(space, phases.phase0, Points<First>{}, whole, [&](u32, u32 point) {
            const Index at = along(point), source = IS_HALF && !PAIRED ? min(at, len - at) : is_mirror ? len - at : at;
            const bool is_padding = STEP == Opening && CHIRPED && at >= len;
            return Place<Index>{own.line, source, own.is_present && !is_padding};
        });
    };

    auto points = load(false);
    // Its place in one of the transforms that earlier passes have completed.
    const Index k = STEP == Opening ? 0 : STEP == Middle ? divide(own.number, params.done).remainder : own.number;
    if constexpr (STEP == Opening) {
        Points<First> mirrors;
        if constexpr (IS_HALF && PAIRED) mirrors = load(true);
        UNROLLED(i, First::SLOTS) {
            const Index at = along(points.point(i));
            Point point = points.slot[i];
            points.slot[i] = {};
            if (!points.is_used(i) || (CHIRPED && at >= len)) continue;
            if (IS_HALF && PAIRED) point = tangled(point, mirrors.slot[i], half_root<Point>(params, at), at == 0);
            if (IS_HALF && !PAIRED) point = reflected(point, at, len);
            if (is_inverse(KIND)) point = swapped(point);
            points.slot[i] = CHIRPED ? times(point, chirp(at)) : point;
        }
    } else {
        const int bits = params.turns.fine_bits;
        const Point* coarse = global<const Point>(params.turns.coarse) + (k >> bits) * LEN;
        const Point* fine = global<const Point>(params.turns.fine) + (k & ((1 << bits) - 1));
        UNROLLED(i, First::SLOTS) if (points.is_used(i)) {
            const u32 point = points.point(i);
            points.slot[i] = times(points.slot[i], refined(coarse[point], fine[point << bits]));
        }
    }

    auto result = [&] {
        const Point* column = global<const Point>(params.filter) + own.number;
        const auto filter = [&](u32 point) { return column[Index(point) * columns]; };
        if constexpr (STEP == Turning) return Core::convolved(points, params.twiddles, filter);
        else return Core::forward(points, params.twiddles);
    }();
    using Last = typename decltype(result)::Share;
    // Finding it again takes fewer registers than keeping it.
    own = own_column();

    if constexpr (STEP == Closing) {
        const Index kept = KIND == RealForward ? len / 2 + 1 : len;
        const auto is_kept = [&](u32 point) { return (!CHIRPED && KIND != RealForward) || along(point) < kept; };
        UNROLLED(i, Last::SLOTS) if (result.is_used(i) && is_kept(result.point(i))) {
            Point& point = result.slot[i];
            if (CHIRPED) point = times(swapped(point), chirp(along(result.point(i))));
            if (is_inverse(KIND)) point = swapped(point) * T(params.scale);
            if (KIND == RealForward && along(result.point(i)) == 0) point.im = 0;
        }
        constexpr Format FORMAT = format_of(KIND == RealInverse, PAIRED);
        evaluated<AXIS, FORMAT>(space, phases.phase1, result, whole, [&](u32, u32 point) {
            return Place<Index>{own.line, along(point), own.is_present && is_kept(point)};
        });
    } else if constexpr (STEP == Middle) {
        const Index done = value_of<Index>(params.done);
        evaluated<AXIS, Complexes>(space, phases.phase1, result, whole, [&](u32, u32 point) {
            return Place<Index>{own.line, (own.number - k) * LEN + k + Index(point) * done, own.is_present};
        });
    } else {
        // Each column's results follow one another along the line.
        const auto stored = exchanged<Either<IS_ROW, Consecutive<Tile, LEN>, Last>>(result, whole);
        evaluated<AXIS, Complexes>(space, phases.phase1, stored, whole, [&](u32 line, u32 point) {
            // The columns of all the rows follow one another too, so the scratch is taken as one long row.
            const Index count = first_column + Index(line);
            if (IS_ROW) return Place<Index>{0, count * LEN + Index(point), count < Index(params.lines)};
            return Place<Index>{own.line, own.number * LEN + Index(point), own.is_present};
        });
    }
}

// The last pass of a paired forward transform. A thread takes two frequencies that mirror each other.
template <int THREADS, class T, int AXIS, bool IS_ROW, class Phases>
INLINE void run_untangle(const Space& space, const TransformParams& params, const Phases& phases) {
    using Index = typename Phases::Index;
    using Point = Complex<T>;
    const auto own = Column<Index>::template at<IS_ROW>(params, block_index<Index>(space) * THREADS + threadIdx.x);
    const Index k = own.number, len = params.points;
    Point pair[2] = {};
    evaluate_lanes<AXIS, Complexes>(space, phases.phase0, pair, [&](int i) {
        return Place<Index>{own.line, i == 0 || k == 0 ? k : len - k, own.is_present};
    });
    const Point root = half_root<Point>(params, k);
    Point results[2] = {untangled(pair[0], pair[1], root, k == 0),
                        untangled(pair[1], pair[0], -conjugated(root), k == 0)};
    evaluate_lanes<AXIS, Complexes>(space, phases.phase1, results, [&](int i) {
        return Place<Index>{own.line, i == 0 ? k : len - k, own.is_present && (i == 0 || 2 * k < len)};
    });
}
