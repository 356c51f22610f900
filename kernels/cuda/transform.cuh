// Transforms of lines that fit a block: a phase, a transform and a phase, perhaps with one more of each.
//
// A real line of even length is PAIRED: it is transformed as half as many complex points. A line is CHIRPED if it
// has a large prime factor. Bluestein's algorithm then makes it a convolution of at least twice its length, and one
// kernel serves all the lengths that are padded alike.

// Whether a warp that moves a share to or from memory wastes at most a seventh of the sectors that it touches.
template <class Share, class Len, int POINT_BYTES> constexpr __device__ bool is_coalesced() {
    constexpr int SECTOR = 32 / POINT_BYTES, STRIDE = Share::STRIDE, TEAM = Share::TEAM;
    if (Share::Tile::ACROSS || Share::Tile::LINES == 1) return true;
    if (Len::EXACT && Len::MOST % SECTOR == 0 && STRIDE % SECTOR == 0 && TEAM % SECTOR == 0) return true;
    // Each unbroken run of points wastes all but one point of a sector, on average.
    const double runs = TEAM % WARP == 0 && STRIDE % WARP == 0 ? 1 : 1 + double(WARP) * Share::ROUNDS / STRIDE;
    return 7 * runs * (SECTOR - 1) <= WARP;
}

// The share in which a phase is evaluated: the one at hand, unless its runs are too short.
template <class Share, class Len, Format FORMAT>
using Coalesced = Either<is_coalesced<Share, Len, sizeof(typename Share::Tile::Real) * (FORMAT == Reals ? 1 : 2)>(),
                         Share, Consecutive<typename Share::Tile, Len::MOST>>;

// A transform of a tile's whole lines.
template <class Core, Fourier KIND, bool PAIRED, bool CHIRPED> struct LineTransform {
    using Tile = typename Core::Tile;
    using Point = typename Tile::Point;
    using First = typename Core::First;
    // The complex points that are transformed, and the frequencies that a real transform keeps.
    using All = Length<CHIRPED ? Core::LEN / 2 : Core::LEN, !CHIRPED>;
    using Kept = Length<(PAIRED ? All::MOST : All::MOST / 2) + 1, !CHIRPED>;
    using KeptShare = Coalesced<Strided<Tile, Kept::MOST, Tile::TEAM>, Kept, Complexes>;
    static constexpr Format OPERAND = format_of(KIND == RealForward, PAIRED);
    static constexpr Format RESULT = format_of(KIND == RealInverse, PAIRED);
    using OperandShare = Either<KIND == RealInverse, KeptShare, Coalesced<First, All, OPERAND>>;

    const TransformParams& params;

    INLINE All all() const { return {u32(params.points)}; }
    INLINE Kept kept() const { return {(PAIRED ? all().value() : all().value() / 2) + 1}; }

    template <bool IS_KEPT> INLINE auto length() const {
        if constexpr (IS_KEPT) return kept();
        else return all();
    }

    INLINE auto operand_len() const { return length<KIND == RealInverse>(); }
    INLINE auto result_len() const { return length<KIND == RealForward>(); }

    // The result is in a share that suits a phase.
    template <class Share> INLINE auto operator()(const Points<Share>& operand) const {
        auto points = completed(operand);
        if constexpr (is_inverse(KIND)) {
            UNROLLED(i, First::SLOTS) points.slot[i] = swapped(points.slot[i]);
        }
        auto result = forward(points);
        using Last = typename decltype(result)::Share;
        if constexpr (KIND == RealForward && PAIRED) {
            const u32 len = all().value();
            return remade<KeptShare>(result, all(), kept(), [&](const Point* line, u32 k) {
                const bool is_end = k == 0 || k == len;
                return untangled(line[is_end ? 0 : k], line[is_end ? 0 : len - k], half_root(k), is_end);
            });
        } else {
            UNROLLED(i, Last::SLOTS) {
                if (is_inverse(KIND)) result.slot[i] = swapped(result.slot[i]) * typename Tile::Real(params.scale);
                if (KIND == RealForward && result.point(i) == 0) result.slot[i].im = 0;
            }
            return exchanged<Coalesced<Last, decltype(result_len()), RESULT>>(result, result_len());
        }
    }

  private:
    INLINE Point half_root(u32 k) const { return global<const Point>(params.halves.coarse)[k]; }

    // All the points to be transformed, in the share of the first pass.
    template <class Share> INLINE Points<First> completed(const Points<Share>& operand) const {
        if constexpr (KIND == RealInverse) {
            const u32 len = all().value();
            return remade<First>(operand, kept(), all(), [&](const Point* line, u32 k) {
                if constexpr (PAIRED) return tangled(line[k], line[len - k], half_root(k), k == 0);
                else return reflected(line[min(k, len - k)], k, len);
            });
        } else {
            return exchanged<First>(operand, all());
        }
    }

    // Multiplies by the chirp, whose table runs on to `All::MOST` so that no load needs a branch. On the way in it
    // also pads with zeros, and on the way out it undoes `convolved`'s swap.
    template <bool IS_OUT, class Share> INLINE Points<Share> chirped(const Points<Share>& points) const {
        Points<Share> product;
        // As in `convolved`, this holds the loads back until there are registers for them.
        if (IS_OUT) __syncthreads();
        UNROLLED(i, Share::SLOTS) if (Length<All::MOST>{}.covers(product, i)) {
            const bool is_padding = !IS_OUT && product.point(i) >= all().value();
            const Point point = is_padding ? Point{} : IS_OUT ? swapped(points.slot[i]) : points.slot[i];
            product.slot[i] = times(point, global<const Point>(params.chirp)[product.point(i)]);
        }
        return product;
    }

    INLINE auto forward(const Points<First>& points) const {
        if constexpr (CHIRPED) {
            const auto filter = [&](u32 k) { return global<const Point>(params.filter)[k]; };
            return chirped<true>(Core::convolved(chirped<false>(points), params.twiddles, filter));
        } else {
            return Core::forward(points, params.twiddles);
        }
    }
};

// SECOND is the kind of the second transform, if there are three phases. It takes what the first gives.
template <int THREADS, class T, int AXIS, int LINES, int PITCH, bool ACROSS, Fourier FIRST, Fourier SECOND,
          bool PAIRED, bool CHIRPED, int... RADICES, class Phases>
INLINE void run_transform(const Space& space, const TransformParams& params, const Phases& phases) {
    using Index = typename Phases::Index;
    using Core = Stockham<LineTile<T, THREADS, LINES, PITCH, ACROSS>, RADICES...>;
    const Index first_line = block_index<Index>(space) * LINES;
    const auto locate = [&](u32 line, u32 point) {
        const Index number = first_line + Index(line);
        return Place<Index>{number, Index(point), LINES == 1 || number < Index(params.lines)};
    };

    using One = LineTransform<Core, FIRST, PAIRED, CHIRPED>;
    const One one{params};
    const Points<typename One::OperandShare> nothing;
    const auto operand = evaluated<AXIS, One::OPERAND>(space, phases.phase0, nothing, one.operand_len(), locate);
    const auto result = evaluated<AXIS, One::RESULT>(space, phases.phase1, one(operand), one.result_len(), locate);
    if constexpr (Phases::COUNT == 3) {
        using Two = LineTransform<Core, SECOND, PAIRED, CHIRPED>;
        const Two two{params};
        evaluated<AXIS, Two::RESULT>(space, phases.phase2, two(result), two.result_len(), locate);
    }
}
