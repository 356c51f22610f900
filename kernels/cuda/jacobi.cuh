// Jacobi's method, for Hermitian eigenproblems and the SVD.
//
// The sheet has the matrix, below it the product of the rotations so far if vectors are wanted, and last a row
// of values. A *sweep* rotates each pair of columns once, in rounds whose pairs share no column. A team has a
// group of threads for each pair of a round.

// Few matrices need more than ten sweeps.
constexpr int MAX_SWEEPS = 60;

// The smaller of the rotations that make `[[a, b], [conj(b), d]]` diagonal.
template <class T> struct Rotation {
    using R = Real<T>;
    // What it takes from `a` and adds to `d`.
    R shift, cosine;
    T sine;

    INLINE Rotation(R a, R d, T b) {
        const R half_gap = (d - a) / 2, radius = sqrt(half_gap * half_gap + norm_squared(b));
        const R ratio = 1 / (half_gap < 0 ? half_gap - radius : half_gap + radius);
        const T tangent = b * ratio;
        shift = norm_squared(b) * ratio;
        cosine = 1 / sqrt(1 + norm_squared(tangent));
        sine = tangent * cosine;
    }

    // Rotates two columns' entries from the right, or two rows' by the adjoint from the left.
    template <bool FROM_LEFT> INLINE void apply(T& first, T& second) const {
        const T x = first, y = second, turn = FROM_LEFT ? conjugate(sine) : sine;
        first = multiply_add(-conjugate(turn), y, x * cosine);
        second = multiply_add(turn, x, y * cosine);
    }
};

template <class T, bool WIDE> struct Jacobi {
    using R = Real<T>;
    const Team<T, WIDE>& team;
    // The matrix has `height` rows, and `len` with the rotations.
    int height, columns, len;
    Sheet<T> a, values;
    // What the matrix has been divided by.
    R unit;
    Status status;

    // Brings the matrix near 1. One that is not finite becomes zeros.
    INLINE Jacobi(const Team<T, WIDE>& team, int height, int columns)
        : team(team), height(height), columns(columns), len(height + (team.params.has_vectors ? columns : 0)),
          a(team.sheet()), values(a.from(len, 0)) {
        R most = 0;
        SHARED_OUT(team, row, 0, height) {
#pragma unroll 1
            for (int column = 0; column < columns; ++column) {
                // Halves cannot overflow, so their merit is infinite only for an entry that is not finite.
                const bool is_finite = plane::finite(merit(a(row, column) * R(0.5)));
                most = fmax(most, is_finite ? reach(a(row, column)) : plane::infinity<R>());
            }
        }
        unit = unit_for(team.greatest(most));
        status = plane::finite(unit) ? Passed : NotFinite;
        const R scale = 1 / unit;
        team.fill(a, len, columns, [&](int row, int column) {
            return row >= height ? cast<T>(row - height == column) : status == Passed ? a(row, column) * scale : T{};
        });
    }

    // Makes a HERMITIAN matrix diagonal from both sides, or else the columns orthogonal. A matrix that has
    // converged is left alone while the crew's others go on.
    template <bool HERMITIAN> INLINE void rotate() {
        // An entry is negligible beside its own two diagonal entries, or else beside the rounding of the largest.
        const R slack = HERMITIAN ? R(0.5) : 2 + sqrt(R(height));
        const R relative = norm_squared(EPSILON<R> * slack), absolute = norm_squared(norm_squared(EPSILON<R>));
        // The last column keeps seat 0 and the others move round a ring. An odd count leaves that seat empty.
        const Group group = team.group_for(columns / 2);
        const int ring = (columns - 1) | 1, seat = group.number + columns % 2;
        const bool has_pair = group.number < columns / 2;

        bool has_rotated = true;
#pragma unroll 1
        for (int sweep = 0; sweep < MAX_SWEEPS && team.any_in_crew(has_rotated); ++sweep) {
            has_rotated = false;
#pragma unroll 1
            for (int round = 0; round < ring; ++round) {
                const int ahead = round + seat - (round + seat < ring ? 0 : ring);
                const int behind = seat == 0 ? ring : round - seat + (round < seat ? ring : 0);
                const int p = min(ahead, behind), q = max(ahead, behind);
                R pp = 0, qq = 0;
                T pq = {};
                if constexpr (HERMITIAN) {
                    if (has_pair) pp = real_part(a(p, p)), qq = real_part(a(q, q)), pq = a(p, q);
                    team.sync();
                } else {
#pragma unroll 2
                    for (int row = has_pair ? group.member : height; row < height; row += group.size) {
                        const T x = a(row, p), y = a(row, q);
                        pp += norm_squared(x), qq += norm_squared(y), pq = multiply_add(conjugate(x), y, pq);
                    }
                    pp = team.sum(pp, group.size), qq = team.sum(qq, group.size), pq = team.sum(pq, group.size);
                }
                const bool is_needed = norm_squared(pq) > relative * fabs(pp * qq) + absolute;
                has_rotated |= is_needed;
                // A rotation that is not needed goes unused, but a zero would send the division down its slow path.
                const Rotation<T> rotation(pp, qq, is_needed ? pq : cast<T>(1));
#pragma unroll 2
                for (int row = is_needed ? group.member : len; row < len; row += group.size) {
                    rotation.template apply<false>(a(row, p), a(row, q));
                }
                team.sync();
                if constexpr (HERMITIAN) {
#pragma unroll 2
                    for (int column = is_needed ? group.member : columns; column < columns; column += group.size) {
                        rotation.template apply<true>(a(p, column), a(q, column));
                    }
                    team.sync();
                    if (is_needed && group.member == 0) {
                        a(p, p) = cast<T>(pp - rotation.shift), a(q, q) = cast<T>(qq + rotation.shift);
                        a(p, q) = a(q, p) = T{};
                    }
                    team.sync();
                }
            }
        }
        if (team.greatest(int(has_rotated))) status = Unconverged;
    }

    // Sorts the columns by falling `sign * value`, and stores the values and the status.
    INLINE void store_values(R sign) const {
        team.sync();
#pragma unroll 1
        for (int place = 0; place + 1 < columns; ++place) {
            const int best = team.best(place, columns, [&](int column) { return sign * real_part(values(0, column)); }).place;
            team.sync();
            if (best != place) { SHARED_OUT(team, row, 0, len + 1) swap_values(a(row, place), a(row, best)); }
            team.sync();
        }
        // The unit of a matrix that is not finite is infinite, and its values are zero, which makes NaN.
        SHARED_OUT(team, column, 0, columns) values(0, column) = values(0, column) * unit;
        team.store(team.params.outputs[0], [&](Sheet<T> own, int, int column) { return real_part(own(len, column)); });
        team.report(status);
    }

    // Makes the vectors in a part of the sheet NaN, if the matrix was not finite.
    INLINE void taint(Sheet<T> part, int rows, int count) const {
        team.fill(part, status == NotFinite ? rows : 0, count, [](int, int) { return T{} * plane::not_a_number<R>(); });
    }
};

template <int THREADS, class T, class Expr>
INLINE void run_eigh(const Space& space, const LinalgParams& params, const Expr&) {
    const Team<T> team(space, params);
    if (team.matrices == 0) return;
    const Sheet<T> a = team.sheet();
    const int order = rows_of(params.inputs[0]);
    team.load(params.inputs[0], 0, 0, [](int row, int column) { return row >= column; });
    SHARED_OUT(team, row, 0, order) {
#pragma unroll 1
        for (int column = 0; column < row; ++column) a(column, row) = conjugate(a(row, column));
        a(row, row) = cast<T>(real_part(a(row, row)));
    }
    team.sync();

    Jacobi<T, false> jacobi(team, order, order);
    jacobi.template rotate<true>();
    SHARED_OUT(team, column, 0, order) jacobi.values(0, column) = a(column, column);
    jacobi.store_values(-1);
    if (!params.has_vectors) return;
    jacobi.taint(a.from(order, 0), order, order);
    team.store_from(params.outputs[1], order, 0);
}

// The matrix is not wide. Its rotated columns are orthogonal, and their lengths are the singular values. `U` is
// their `Q`, which is orthonormal even where they are zero or mere rounding.
template <int THREADS, class T, bool WIDE, class Expr>
INLINE void run_svd(const Space& space, const LinalgParams& params, const Expr&) {
    using R = Real<T>;
    const Team<T, WIDE> team(space, params);
    if (team.matrices == 0) return;
    const Sheet<T> a = team.sheet();
    const int height = rows_of(params.inputs[0]), columns = columns_of(params.inputs[0]);
    team.load(params.inputs[0], 0, 0);

    Jacobi<T, WIDE> jacobi(team, height, columns);
    jacobi.template rotate<false>();
    SHARED_OUT(team, column, 0, columns) {
        R most = 0, squares = 0;
#pragma unroll 2
        for (int row = 0; row < height; ++row) most = fmax(most, reach(a(row, column)));
        const R unit = unit_for(most), scale = 1 / unit;
#pragma unroll 2
        for (int row = 0; row < height; ++row) squares += norm_squared(a(row, column) * scale);
        jacobi.values(0, column) = cast<T>(sqrt(squares) * unit);
    }
    jacobi.store_values(1);
    if (!params.has_vectors) return;

    triangularise(team, height, columns, jacobi.values);
    jacobi.taint(a.from(height, 0), columns, columns);
    // Each vector of `V` takes the sign of its entry on the diagonal of `R`.
    team.store(params.outputs[2], [=](Sheet<T> own, int vector, int at) {
        const T entry = conjugate(own(height + at, vector));
        return real_part(own(vector, vector)) < 0 ? -entry : entry;
    });
    accumulate(team, height, columns, columns_of(params.outputs[1]), jacobi.values, false);
    jacobi.taint(a, height, columns_of(params.outputs[1]));
    team.store_from(params.outputs[1], 0, 0);
}
