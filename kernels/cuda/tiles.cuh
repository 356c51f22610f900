// The map in tiles, for transposed inputs whose rows are not whole sectors.
//
// A tile spans the last axis, and ROWS steps of AXIS, along which those inputs lie. Threads
// evaluate it row by row, but read such an input column by column, by way of shared memory.

template <class W, int AXIS, int ROWS> struct Tile {
    using Index = typename W::Index;
    static constexpr int THREADS = 256, COLUMNS = THREADS * W::PACKS / ROWS, LAST = W::RANK - 1;
    static_assert(W::WIDTH == 1);

    struct Cell { int row, column; };

    // A thread's cell `p`. All sizes are powers of two, so the terms never carry into each other.
    static INLINE Cell by_rows(int p) {
        return {p * THREADS / COLUMNS + int(threadIdx.x / COLUMNS),
                p * THREADS % COLUMNS + int(threadIdx.x % COLUMNS)};
    }

    static INLINE Cell by_columns(int p) {
        return {p * THREADS % ROWS + int(threadIdx.x % ROWS),
                p * THREADS / ROWS + int(threadIdx.x / ROWS)};
    }

    // Loads of one size take turns with one stage. Its padding spreads a warp over the banks.
    template <int SIZE> static INLINE Bits<SIZE>& staged(Cell cell) {
        constexpr int SHORT = ROWS < COLUMNS ? ROWS : COLUMNS, LONG = ROWS + COLUMNS - SHORT;
        constexpr int PADDING = ((SHORT < WARP ? 4 * WARP / SHORT : 4) + SIZE - 1) / SIZE;
        __shared__ Bits<SIZE> stage[SHORT][LONG + PADDING];
        return ROWS == SHORT ? stage[cell.row][cell.column] : stage[cell.column][cell.row];
    }

    typename W::Coords corner, shape;

    INLINE typename W::Spot spot(Cell cell) const {
        auto at = corner;
        at.item[AXIS] += cell.row;
        at.item[LAST] += cell.column;
        Index flat = 0;
        UNROLLED(axis, W::RANK) flat = op::add(op::mul(flat, shape[axis]), at[axis]);
        return {flat, at[AXIS] < shape[AXIS] && at[LAST] < shape[LAST], at, shape};
    }
};

template <class W, class T, int AXIS, int ROWS> struct Transposed : View<W, T, Scattered> {
    INLINE auto load(const typename W::Site& at) const {
        constexpr int SIZE = sizeof(T);
        Tile<W, AXIS, ROWS> tile{at.spot[0].first, at.spot[0].shape};
        tile.corner.item[AXIS] -= tile.by_rows(0).row;
        tile.corner.item[tile.LAST] -= tile.by_rows(0).column;

        Items<T, W::PACKS> lanes;
        UNROLLED(p, W::PACKS) lanes.item[p] = this->read(tile.spot(tile.by_columns(p)))[0];
        UNROLLED(p, W::PACKS) {
            tile.template staged<SIZE>(tile.by_columns(p)) = reinterpret<Bits<SIZE>>(lanes[p]);
        }
        __syncthreads();
        UNROLLED(p, W::PACKS) {
            lanes.item[p] = reinterpret<T>(tile.template staged<SIZE>(tile.by_rows(p)));
        }
        __syncthreads();
        return lanes;
    }
};

template <int THREADS, int AXIS, int ROWS, class Expr>
INLINE void run_tiles(const Space& space, const TilesParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    Tile<W, AXIS, ROWS> tile;
    static_assert(THREADS == tile.THREADS);

    const auto right = divide(block_index<Index>(space), params.across);
    const auto down = divide(right.quotient, params.down);
    tile.corner.item[tile.LAST] = right.remainder * tile.COLUMNS;
    tile.corner.item[AXIS] = down.remainder * ROWS;
    Index rest = down.quotient;
    UNROLLED(i, W::RANK) {
        const int axis = tile.LAST - i;
        tile.shape.item[axis] = value_of<Index>(space.shape[axis]);
        if (axis == AXIS || axis == tile.LAST) continue;
        const auto split = divide(rest, space.shape[axis]);
        tile.corner.item[axis] = split.remainder;
        rest = split.quotient;
    }

    typename W::Site at;
    UNROLLED(p, W::PACKS) at.spot[p] = tile.spot(tile.by_rows(p));
    expr(at);
}
