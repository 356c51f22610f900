// The maps before, between and after transforms, evaluated at the points that a thread holds.

enum Fourier { Forward, Inverse, RealForward, RealInverse };

constexpr __device__ bool is_inverse(Fourier kind) { return kind == Inverse || kind == RealInverse; }

// What a phase sees of a point: all of it, its real part, or its two parts as neighbouring real elements.
enum Format { Complexes, Reals, Pairs };

constexpr __device__ Format format_of(bool is_real, bool is_paired) {
    return !is_real ? Complexes : is_paired ? Pairs : Reals;
}

// A point of the whole array. Its line is numbered in row-major order over the other axes.
template <class Index> struct Place {
    Index line, point;
    bool is_present;
};

// The pack at position `along` of a line, in a phase whose lines have `len` positions.
template <class W, int AXIS, class Index>
INLINE typename W::Spot spot_in_line(const Space& space, Index len, Index line, Index along, bool is_present) {
    constexpr int OUTERMOST = AXIS == 0 ? 1 : 0;
    typename W::Coords at;
    Index rest = line, inner = 1, outer = line, within = 0;
    UNROLLED(i, W::RANK) {
        const int axis = W::RANK - 1 - i;
        if (axis == AXIS) {
            at.item[axis] = along;
            outer = AXIS == 0 ? 0 : rest;
        } else {
            const auto split = axis == OUTERMOST ? Split<Index>{0, rest} : divide(rest, space.shape[axis]);
            at.item[axis] = split.remainder;
            rest = split.quotient;
            if (axis > AXIS) {
                within += split.remainder * inner;
                inner *= value_of<Index>(space.shape[axis]);
            }
        }
    }
    // Nothing is read or written at a point that is absent, but its position may wrap around.
    const Index flat = op::add(op::mul(op::add(op::mul(outer, len), along), inner), within);
    auto spot = W::spot(space, flat, is_present ? W::WIDTH : 0, at);
    spot.shape.item[AXIS] = len;
    return spot;
}

// Evaluates a phase at as many points as its lanes take. They are its head, and are replaced by its result unless it
// stores. Point `i` is at `locate(i)`.
template <int AXIS, Format FORMAT, class Phase, class T, int COUNT, class Locate>
INLINE void evaluate_lanes(const Space& space, const Phase& phase, Complex<T> (&points)[COUNT], Locate locate) {
    using W = typename Phase::W;
    using Index = typename W::Index;
    constexpr int PARTS = W::LANES / COUNT;
    typename W::Site at;
    UNROLLED(p, W::PACKS) {
        const int k = p * W::WIDTH;
        const Place<Index> place = locate(k / PARTS);
        const Index along = place.point * PARTS + k % PARTS;
        at.spot[p] = spot_in_line<W, AXIS>(space, Index(phase.len), place.line, along, place.is_present);
    }
    Items<Either<FORMAT == Complexes, Complex<T>, T>, W::LANES> head[1];
    UNROLLED(k, W::LANES) {
        if constexpr (FORMAT == Complexes) head[0].item[k] = points[k];
        else head[0].item[k] = k % PARTS ? points[k / PARTS].im : points[k / PARTS].re;
    }
    if constexpr (is_same<decltype(phase(at, head)), void>) {
        phase(at, head);
    } else {
        const auto result = phase(at, head);
        UNROLLED(i, COUNT) {
            if constexpr (FORMAT == Complexes) points[i] = result[i];
            else if constexpr (FORMAT == Reals) points[i] = {result[i], 0};
            else points[i] = {result[2 * i], result[2 * i + 1]};
        }
    }
}

// Evaluates a phase at all of a thread's points, each of which is at `locate(line, point)`. A long expression is
// compiled only once, in a loop. The points then wait in shared memory, as a loop cannot index registers.
template <int AXIS, Format FORMAT, class Phase, class Share, class Len, class Locate>
INLINE Points<Share> evaluated(const Space& space, const Phase& phase, Points<Share> points, Len len, Locate locate) {
    using Tile = typename Share::Tile;
    using Point = typename Tile::Point;
    constexpr int COUNT = Phase::W::LANES / (FORMAT == Pairs ? 2 : 1);
    const auto has = [&](int slot) { return len.covers(points, slot); };
    const auto evaluate_from = [&](int first, Point (&some)[COUNT]) {
        evaluate_lanes<AXIS, FORMAT>(space, phase, some, [&](int i) {
            auto place = locate(points.line(first + i), points.point(first + i));
            place.is_present &= has(first + i);
            return place;
        });
    };
    if constexpr (Phase::IS_LOOPED) {
        const auto parked = [&](int slot) { return Tile::shared(points.line(slot)) + points.point(slot); };
        UNROLLED(i, Share::SLOTS) if (has(i)) *parked(i) = points.slot[i];
#pragma unroll 1
        for (int first = 0; first < Share::SLOTS; first += COUNT) {
            Point some[COUNT] = {};
            UNROLLED(i, COUNT) if (has(first + i)) some[i] = *parked(first + i);
            evaluate_from(first, some);
            UNROLLED(i, COUNT) if (has(first + i)) *parked(first + i) = some[i];
        }
        UNROLLED(i, Share::SLOTS) points.slot[i] = has(i) ? *parked(i) : Point{};
        __syncthreads();
    } else {
        UNROLLED(turn, divide_up(Share::SLOTS, COUNT)) {
            const int first = turn * COUNT;
            Point some[COUNT] = {};
            UNROLLED(i, COUNT) if (first + i < Share::SLOTS) some[i] = points.slot[first + i];
            evaluate_from(first, some);
            UNROLLED(i, COUNT) if (first + i < Share::SLOTS) points.slot[first + i] = some[i];
        }
    }
    return points;
}
