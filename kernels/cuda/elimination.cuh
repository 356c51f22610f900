// Gaussian elimination and its kin: solves, LU and Cholesky. A team's threads take turns at the rows.

// The greatest value of each N neighbouring lanes.
template <int N> INLINE u32 greatest_among(u32 value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (N == WARP) return __reduce_max_sync(ALL_LANES, value);
#endif
    UNROLLED(bit, 5) if (1 << bit < N) value = max(value, exchange(value, 1 << bit));
    return value;
}

// Of each N lanes that run, the least `key` of those with the greatest merit. Merits are ordered as their bits are.
template <int N, class R> INLINE int key_of_best(bool runs, R merit, int key) {
    const auto bits = Pack<R, 1>::of(&merit);
    UNROLLED(i, bits.WORDS) {
        const u32 word = runs ? bits.word[bits.WORDS - 1 - i] : 0;
        runs &= word == greatest_among<N>(word);
    }
    return ~greatest_among<N>(runs ? ~key : 0);
}

// As `eliminate`, to the bit, for at most N rows and columns and a team of at least N threads. Each thread holds
// a row in registers. Rows stay with their threads, and only their places are exchanged.
template <int N, class T> INLINE Real<T> eliminate_in_registers(const Team<T>& team, int rows, int width, int len) {
    const Sheet<T> a = team.sheet();
    const bool has_row = team.rank < rows;
    const int lane = team.crew_rank, steps = min(rows - 1, width);
    T own[N];
    UNROLLED(column, N) own[column] = has_row && column < width ? a(team.rank, column) : T{};

    int place = team.rank;
    Real<T> sign = 1;
    UNROLLED(step, N - 1) {
        if (step >= steps) break;
        const int key = key_of_best<N>(has_row && place >= step, merit(own[step]), place * WARP + lane);
        const int best_place = key >> 5, best_lane = key & (WARP - 1);
        if (best_place != step) sign = -sign;
        place = lane == best_lane ? step : place == step ? best_place : place;

        const bool is_below = has_row && place > step;
        const T pivot = shuffle(own[step], best_lane), one = cast<T>(1);
        const T factor = quotient(is_below ? own[step] : one, merit(pivot) == 0 ? one : pivot);
        if (is_below) own[step] = factor;
        UNROLLED(column, N) {
            if (column <= step) continue;
            const T above = shuffle(own[column], best_lane);
            if (is_below) own[column] = multiply_add(-factor, above, own[column]);
        }
    }
    team.sync();
    UNROLLED(column, N) if (has_row && column < width) a(place, column) = own[column];
#pragma unroll 1
    for (int column = width; column < len; ++column) {
        const T carried = has_row ? a(team.rank, column) : T{};
        team.sync();
        if (has_row) a(place, column) = carried;
    }
    team.sync();
    return sign;
}

// LU with partial pivoting of the first `width` columns. The exchanges reach to column `len`. It returns the sign
// of the permutation. HELD is the size of a row in registers, or 0.
template <int HELD, class T, bool WIDE> INLINE Real<T> eliminate(const Team<T, WIDE>& team, int rows, int width, int len) {
    if constexpr (HELD > 0) return eliminate_in_registers<HELD>(team, rows, width, len);
    const Sheet<T> a = team.sheet();
    Real<T> sign = 1;
#pragma unroll 1
    for (int step = 0; step < min(rows - 1, width); ++step) {
        // Each thread looks at the rows that it has just written, so no barrier is needed first.
        const auto best = team.best(step, rows, [&](int row) { return merit(a(row, step)); });
        team.sync();
        if (best.place != step) {
            SHARED_OUT(team, column, 0, len) swap_values(a(step, column), a(best.place, column));
            sign = -sign;
        }
        team.sync();
        const T pivot = best.merit == 0 ? cast<T>(1) : a(step, step);
        SHARED_OUT(team, row, step + 1, rows) {
            const T factor = quotient(a(row, step), pivot);
            a(row, step) = factor;
            subtract(&a(row, step + 1), factor, &a(step, step + 1), a.pitch, width - step - 1);
        }
    }
    team.sync();
    return sign;
}

// The sheet has a triangular matrix and then some right-hand sides, which become the solutions. Threads take a
// row each if the sides are few, and otherwise take turns at the sides. Both ways give the same bits.
template <class T> INLINE void substitute(const Team<T>& team, int order, int sides, bool is_upper, bool is_unit) {
    const Sheet<T> a = team.sheet(), x = a.from(0, order);
    const int first_row = is_upper ? order - 1 : 0, direction = is_upper ? -1 : 1;
    const auto divided = [=](T rest, int row) { return is_unit ? rest : quotient(rest, a(row, row)); };
    if (order <= team.size && 8 * (sides - 1) < order) {
        const int last = order - 1, own_row = first_row + direction * min(team.rank, last);
#pragma unroll 1
        for (int side = 0; side < sides; ++side) {
            T own = team.rank < order ? x(own_row, side) : T{};
#pragma unroll 2
            for (int step = 0, row = first_row; step < order; ++step, row += direction) {
                const T known = divided(shuffle(own, team.crew_rank - team.rank + step), row);
                if (team.rank > step) own = multiply_add(-a(own_row, row), known, own);
                if (team.rank == step) own = known;
            }
            if (team.rank < order) x(own_row, side) = own;
        }
    } else {
        SHARED_OUT(team, side, 0, sides) {
#pragma unroll 1
            for (int step = 0, row = first_row; step < order; ++step, row += direction) {
                T rest = x(row, side);
                const T *entry = &a(row, first_row), *known = &x(first_row, side);
#pragma unroll 4
                for (int left = step; left > 0; --left, entry += direction * a.pitch, known += direction) {
                    rest = multiply_add(-*entry, *known, rest);
                }
                x(row, side) = divided(rest, row);
            }
        }
    }
    team.sync();
}

template <class T> INLINE Status status_of_pivots(const Team<T>& team, int order) {
    const Sheet<T> a = team.sheet();
    int status = Passed;
    SHARED_OUT(team, row, 0, order) if (merit(a(row, row)) == 0) status = Singular;
    return Status(team.greatest(status));
}

// A crew takes a strip of the right-hand sides, and has its own copy of the matrix.
template <int THREADS, class T, int HELD, class Expr>
INLINE void run_solve(const Space& space, const LinalgParams& params, const Expr&) {
    const Team<T> team(space, params);
    if (team.matrices == 0) return;
    const int order = rows_of(params.inputs[0]), width = columns_of(params.inputs[1]);
    const i64 first_side = team.strip * width;
    const int sides = min(params.length - first_side, i64(width));
    const bool is_triangular = params.is_triangular, is_upper = params.is_upper, is_unit = params.is_unit;
    const auto is_side = [=](int, int side) { return side < sides; };

    team.load(params.inputs[0], 0, 0, [=](int row, int column) {
        return !is_triangular || (row == column ? !is_unit : (row < column) == is_upper);
    });
    team.load(shifted<T>(params.inputs[1], 0, first_side), 0, order, is_side);
    if (!is_triangular) {
        eliminate<HELD>(team, order, order, order + sides);
        substitute(team, order, sides, false, true);
    }
    substitute(team, order, sides, is_upper || !is_triangular, is_unit);
    team.report(is_unit ? Passed : status_of_pivots(team, order));
    team.store_from(shifted<T>(params.outputs[0], 0, first_side), 0, order, is_side);
}

// Each row carries its number through the exchanges, in one more column.
template <int THREADS, class T, bool WIDE, int HELD, class Expr>
INLINE void run_lu(const Space& space, const LinalgParams& params, const Expr&) {
    const Team<T, WIDE> team(space, params);
    if (team.matrices == 0) return;
    const int rows = rows_of(params.inputs[0]), columns = columns_of(params.inputs[0]);
    team.load(params.inputs[0], 0, 0);
    team.fill(team.sheet().from(0, columns), rows, 1, [](int row, int) { return cast<T>(row); });
    const Real<T> sign = eliminate<HELD>(team, rows, columns, columns + 1);
    team.store_from(params.outputs[0], 0, 0);
    team.store(params.outputs[1], [=](Sheet<T> a, int row, int) { return i64(real_part(a(row, columns))); });
    if (team.leads()) global<Real<T>>(params.outputs[2].address)[team.matrix()] = sign;
    team.report(Passed);
}

// A crew takes a strip of the rows below the first square, and has its own copy of that square. The diagonal
// keeps its pivots until it is stored.
template <int THREADS, class T, class Expr>
INLINE void run_cholesky(const Space& space, const LinalgParams& params, const Expr&) {
    using R = Real<T>;
    const Team<T> team(space, params);
    if (team.matrices == 0) return;
    const Sheet<T> a = team.sheet();
    const int order = columns_of(params.inputs[0]), height = rows_of(params.inputs[1]);
    const i64 first_below = team.strip * height;
    const int below = min(params.length - first_below, i64(height));
    const auto is_below = [=](int row, int) { return row < below; };

    team.load(params.inputs[0], 0, 0, [](int row, int column) { return row >= column; });
    if (below > 0) team.load(shifted<T>(params.inputs[1], order + first_below, 0), order, 0, is_below);
    Status status = Passed;
#pragma unroll 1
    for (int step = 0; step < order; ++step) {
        SHARED_OUT(team, row, step, order + below) {
            T rest = a(row, step);
#pragma unroll 4
            for (int k = 0; k < step; ++k) rest = multiply_add(-a(row, k), conjugate(a(step, k)), rest);
            a(row, step) = rest;
        }
        team.sync();
        const R pivot = real_part(a(step, step));
        if (!(pivot > 0 && plane::finite(pivot))) status = Indefinite;
        const R root = status == Passed ? sqrt(pivot) : plane::not_a_number<R>();
        SHARED_OUT(team, row, step + 1, order + below) a(row, step) = a(row, step) / root;
        team.sync();
    }
    SHARED_OUT(team, row, 0, order) a(row, row) = cast<T>(sqrt(real_part(a(row, row))));
    team.report(status);
    if (team.strip == 0) team.store_from(params.outputs[0], 0, 0);
    if (below > 0) team.store_from(shifted<T>(params.outputs[1], order + first_below, 0), order, 0, is_below);
}
