// The rank filter. A thread takes one window, and finds the key of its rank a bit at a time, by counting the
// keys below a trial. That needs no memory, and neighbouring threads read neighbouring values from the cache.

// Visits the values of the window that starts at `corner`, in row-major order.
template <class T, class Visit> INLINE void visit_window(const T* corner, const RankParams& params, Visit visit) {
#pragma unroll 1
    for (int row = 0; row < params.rows; ++row) {
        const T* value = corner + row * params.input.strides[1];
#pragma unroll 4
        for (int column = 0; column < params.columns; ++column, value += params.input.strides[2]) {
            visit(*value, row, column);
        }
    }
}

template <int THREADS, class T, class Expr>
INLINE void run_rank_filter(const Space& space, const RankParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    using Key = typename KeyOf<sizeof(T)>::Type;
    constexpr Key TOP = Key(1) << (8 * sizeof(T) - 1), ALL = TOP | (TOP - 1);

    const Index result = block_index<Index>(space) * THREADS + Index(threadIdx.x);
    if (result >= Index(space.len)) return;
    const auto along = divide(result, space.shape[2]);
    const auto down = divide(along.quotient, space.shape[1]);
    const T* corner = element_of<T>(params.input, down.quotient, down.remainder, along.remainder);

    // The greatest key with at most `rank` of the window's below it, and their number.
    Key key = 0;
    int below = 0;
#pragma unroll 1
    for (Key bit = TOP; bit != 0; bit >>= 1) {
        int count = 0;
        visit_window(corner, params, [&](T value, int, int) { count += (key_of(value) & ALL) < (key | bit); });
        if (count <= params.rank) {
            key |= bit;
            below = count;
        }
    }

    int found_row = 0, found_column = 0;
    bool has_nan = false;
    visit_window(corner, params, [&](T value, int row, int column) {
        const bool is_nan = value != value;
        has_nan |= is_nan;
        if (is_nan || (!has_nan && (key_of(value) & ALL) == key && below++ == params.rank)) {
            found_row = row;
            found_column = column;
        }
    });
    const i64 input_columns = i64(value_of<Index>(space.shape[2])) + params.columns - 1;
    store_result(space, expr, result, (i64(down.remainder) + found_row) * input_columns + along.remainder + found_column);
}
