// The map in square tiles, for transposed inputs whose rows are not whole sectors.
//
// A tile spans the last axis and AXIS, along which those inputs lie. A warp evaluates stretches of
// the tile's rows, but reads such an input down its columns, and the two meet in shared memory.

template <class W, int AXIS> struct Tile {
    using Index = typename W::Index;
    static constexpr int THREADS = 256, WARPS = THREADS / WARP, LAST = W::RANK - 1;
    static constexpr int SIDE = W::PACKS == 4 ? 32 : 64;
    static_assert(W::WIDTH == 1 && SIDE * SIDE == THREADS * W::PACKS);

    // Where a thread's element `p` lies: along the warp's stretch, and across it.
    static INLINE int along(int p) { return threadIdx.x % WARP + p % (SIDE / WARP) * WARP; }
    static INLINE int across(int p) { return threadIdx.x / WARP + p / (SIDE / WARP) * WARPS; }

    typename W::Coords corner, shape;

    INLINE typename W::Spot spot(int row, int column) const {
        auto at = corner;
        at.item[AXIS] += row;
        at.item[LAST] += column;
        Index flat = 0;
        UNROLLED(axis, W::RANK) flat = op::add(op::mul(flat, shape[axis]), at[axis]);
        return {flat, at[AXIS] < shape[AXIS] && at[LAST] < shape[LAST], at, shape};
    }
};

// Loads of one size take turns with one stage. Its odd pitch spreads a column over the banks.
template <int SIZE, int SIDE> INLINE Bits<SIZE>& staged(int row, int column) {
    __shared__ Bits<SIZE> stage[SIDE][SIDE + (SIZE < 4 ? 4 / SIZE : 1)];
    return stage[row][column];
}

template <class W, class T, int AXIS> struct Transposed : View<W, T, Scattered> {
    INLINE auto load(const typename W::Site& at) const {
        using Square = Tile<W, AXIS>;
        Square tile{at.spot[0].first, at.spot[0].shape};
        tile.corner.item[AXIS] -= Square::across(0);
        tile.corner.item[Square::LAST] -= Square::along(0);

        Items<T, W::PACKS> lanes;
        UNROLLED(p, W::PACKS) {
            lanes.item[p] = this->read(tile.spot(Square::along(p), Square::across(p)))[0];
        }
        UNROLLED(p, W::PACKS) {
            auto& slot = staged<sizeof(T), Square::SIDE>(Square::along(p), Square::across(p));
            slot = reinterpret<Bits<sizeof(T)>>(lanes[p]);
        }
        __syncthreads();
        UNROLLED(p, W::PACKS) {
            const auto slot = staged<sizeof(T), Square::SIDE>(Square::across(p), Square::along(p));
            lanes.item[p] = reinterpret<T>(slot);
        }
        __syncthreads();
        return lanes;
    }
};

template <int THREADS, int AXIS, class Expr>
INLINE void run_tiles(const Space& space, const TilesParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    using Square = Tile<W, AXIS>;
    static_assert(THREADS == Square::THREADS);

    // Neighbouring blocks share sectors at their borders, so they run at about the same time.
    const auto right = divide(block_index<Index>(space), params.across);
    const auto down = divide(right.quotient, params.down);
    Square tile;
    tile.corner.item[Square::LAST] = right.remainder * Square::SIDE;
    tile.corner.item[AXIS] = down.remainder * Square::SIDE;
    Index rest = down.quotient;
    UNROLLED(i, W::RANK) {
        const int axis = Square::LAST - i;
        tile.shape.item[axis] = value_of<Index>(space.shape[axis]);
        if (axis == AXIS || axis == Square::LAST) continue;
        const auto split = divide(rest, space.shape[axis]);
        tile.corner.item[axis] = split.remainder;
        rest = split.quotient;
    }

    typename W::Site at;
    UNROLLED(p, W::PACKS) at.spot[p] = tile.spot(Square::across(p), Square::along(p));
    expr(at);
}
