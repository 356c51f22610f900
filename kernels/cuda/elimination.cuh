// Gaussian elimination and its kin: solves, LU and Cholesky. A team's threads take turns at the rows.

// Takes `steps` steps of LU with partial pivoting, and returns the sign of the permutation. Rows have `len`
// entries, which are all exchanged, but only the first `width` are eliminated.
template <class T, bool WIDE>
INLINE Real<T> eliminate(const Team<T, WIDE>& team, int rows, int steps, int width, int len) {
    const Sheet<T> a = team.sheet();
    Real<T> sign = 1;
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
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

// The sheet has a triangular matrix and then some right-hand sides, which become the solutions. Threads take
// turns at the sides if there are enough, and otherwise at the rows. Both ways give the same bits.
template <class T> INLINE Status substitute(const Team<T>& team, int order, int sides, bool is_upper, bool is_unit) {
    const Sheet<T> a = team.sheet(), x = a.from(0, order);
    const auto row_at = [=](int step) { return is_upper ? order - 1 - step : step; };
    const auto divided = [=](T rest, int row) { return is_unit ? rest : quotient(rest, a(row, row)); };
    if (2 * sides > team.size) {
        SHARED_OUT(team, side, 0, sides) {
#pragma unroll 1
            for (int step = 0; step < order; ++step) {
                const int row = row_at(step);
                T rest = x(row, side);
#pragma unroll 4
                for (int earlier = 0; earlier < step; ++earlier) {
                    rest = multiply_add(-a(row, row_at(earlier)), x(row_at(earlier), side), rest);
                }
                x(row, side) = divided(rest, row);
            }
        }
    } else {
#pragma unroll 1
        for (int step = 0; step < order; ++step) {
            const int row = row_at(step);
            if (team.rank < sides) x(row, team.rank) = divided(x(row, team.rank), row);
            team.sync();
            SHARED_OUT(team, later, step + 1, order) {
                subtract(&x(row_at(later), 0), a(row_at(later), row), &x(row, 0), a.pitch, sides);
            }
            team.sync();
        }
    }
    int status = Passed;
    SHARED_OUT(team, row, 0, order) if (!is_unit && merit(a(row, row)) == 0) status = Singular;
    return Status(team.greatest(status));
}

// A crew takes a strip of the right-hand sides, and has its own copy of the matrix.
template <int THREADS, class T, class Expr>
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
    if (!is_triangular) eliminate(team, order, order - 1, order + sides, order + sides);
    team.report(substitute(team, order, sides, is_upper || !is_triangular, is_unit));
    team.store_from(shifted<T>(params.outputs[0], 0, first_side), 0, order, is_side);
}

// Each row carries its number through the exchanges, in one more column.
template <int THREADS, class T, bool WIDE, class Expr>
INLINE void run_lu(const Space& space, const LinalgParams& params, const Expr&) {
    const Team<T, WIDE> team(space, params);
    if (team.matrices == 0) return;
    const int rows = rows_of(params.inputs[0]), columns = columns_of(params.inputs[0]);
    team.load(params.inputs[0], 0, 0);
    team.fill(team.sheet().from(0, columns), rows, 1, [](int row, int) { return cast<T>(row); });
    const Real<T> sign = eliminate(team, rows, min(rows, columns), columns, columns + 1);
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
