// How threads walk the iteration space: a pack at a time, in row-major order.

// A kernel's one argument.
template <class Skeleton, class Expr> struct Params {
    Space space;
    Skeleton skeleton;
    Expr expr;
};

template <class Index> INLINE Index block_index(const Space& space) {
    return Index(space.first_block) + Index(blockIdx.x);
}

template <class Index> INLINE Index value_of(Divisor divisor) {
    if constexpr (sizeof(Index) == 4) return divisor.low;
    else return u64(divisor.high) << 32 | divisor.low;
}

template <class Index> struct Split { Index quotient, remainder; };

// Divides a number that is not negative.
template <class Index> INLINE Split<Index> divide(Index n, Divisor by) {
    Index quotient;
    if constexpr (sizeof(Index) == 4) {
        quotient = __umulhi(2 * u32(n), by.high) >> (32 - __clz(by.low - 1));
    } else {
        quotient = u64(n) / value_of<u64>(by);
    }
    return {quotient, n - quotient * value_of<Index>(by)};
}

// How packs lie in the rows, which run along the last axis.
enum Packing {
    // Rows are whole numbers of packs.
    Whole,
    // The last pack of a row may be short.
    Ragged,
    // A pack may start anywhere in a row, and run on into the next.
    Spanning,
};

// A thread evaluates PACKS packs of WIDTH consecutive positions at once: its lanes.
template <class Index_, int RANK_, int WIDTH_, int PACKS_, Packing PACKING_> struct Walk {
    using Index = Index_;
    static constexpr int RANK = RANK_, WIDTH = WIDTH_, PACKS = PACKS_, LANES = WIDTH * PACKS;
    static constexpr Packing PACKING = PACKING_;

    using Coords = Items<Index, RANK>;

    // Where one pack is. Whatever a kernel does not use of it is never computed.
    struct Spot {
        // The row-major position of the first lane.
        Index flat;
        // The lanes that are inside the space. The others touch no memory, and hold anything.
        int count;
        Coords first;
        Coords shape;

        INLINE Coords lane(int k) const {
            Coords at = first;
            if constexpr (PACKING != Spanning) {
                at.item[RANK - 1] += k;
            } else {
                UNROLLED(step, WIDTH - 1) {
                    bool carry = step < k;
                    UNROLLED(i, RANK) {
                        const int axis = RANK - 1 - i;
                        at.item[axis] += carry;
                        carry = carry && axis > 0 && at[axis] == shape[axis];
                        if (carry) at.item[axis] = 0;
                    }
                }
            }
            return at;
        }

        INLINE Index column() const { return first[RANK - 1]; }
        INLINE Index row_len() const { return shape[RANK - 1]; }

        INLINE bool is_whole_in_row() const {
            return count == WIDTH && (PACKING != Spanning || column() + WIDTH <= row_len());
        }
    };

    // Where a thread's packs are.
    struct Site { Spot spot[PACKS]; };

    // The pack at `flat`, cut off after `available` lanes. With none, `flat` may lie outside.
    static INLINE Spot spot(const Space& space, Index flat, Index available) {
        Coords first;
        Index rest = flat;
        UNROLLED(i, RANK - 1) {
            const auto split = divide(rest, space.shape[RANK - 1 - i]);
            first.item[RANK - 1 - i] = split.remainder;
            rest = split.quotient;
        }
        first.item[0] = rest;
        return spot(space, flat, available, first);
    }

    // The same, for a skeleton that knows the coordinates too.
    static INLINE Spot spot(const Space& space, Index flat, Index available, Coords first) {
        const bool whole = PACKING == Whole || available >= WIDTH;
        const int count = available <= 0 ? 0 : whole ? WIDTH : available;
        Spot spot{flat, count, first};
        UNROLLED(axis, RANK) spot.shape.item[axis] = value_of<Index>(space.shape[axis]);
        return spot;
    }

    // The packs that one access gave, read by lane.
    template <class Packed> struct Lanes {
        Packed pack[PACKS];

        INLINE auto operator[](int k) const { return pack[k / WIDTH][k % WIDTH]; }
    };

    // Calls `read(spot, first_lane)` for each pack.
    template <class Read> static INLINE auto each_pack(const Site& at, Read read) {
        Lanes<decltype(read(at.spot[0], 0))> lanes;
        UNROLLED(p, PACKS) lanes.pack[p] = read(at.spot[p], p * WIDTH);
        return lanes;
    }
};

// The whole pack at these coordinates of an `outer` by `len` by `inner` space, or none of it.
template <class W>
INLINE typename W::Spot line_spot(const Space& space, typename W::Coords at, bool present) {
    using Index = typename W::Index;
    const Index row = op::add(op::mul(at[0], value_of<Index>(space.shape[1])), at[1]);
    const Index flat = op::add(op::mul(row, value_of<Index>(space.shape[2])), at[2]);
    return W::spot(space, flat, present ? W::WIDTH : 0, at);
}
