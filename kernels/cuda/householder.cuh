// QR by Householder reflections `1 - τ v vᴴ`, with LAPACK's signs. Each `v` lies below the diagonal of its
// step, without its leading 1.

// Applies the reflection of `step` to the later columns, up to `end`.
template <class T, bool WIDE> INLINE void reflect(const Team<T, WIDE>& team, int step, T tau, int height, int end) {
    const Sheet<T> a = team.sheet();
    const Group group = team.group_for(end - step - 1);
    const int top = step + 1 + group.member, count = (height - top + group.size - 1) / group.size;
    const T* v = &a(top, step);
#pragma unroll 1
    for (int first = step + 1; first < end; first += group.count) {
        const int column = first + group.number;
        T product = {};
        if (column < end) {
            if (group.member == 0) product = a(step, column);
            // Summed in runs, so that rounding does not pile up along a tall column.
            constexpr int RUN = 128;
#pragma unroll 1
            for (int row = top; row < height;) {
                T part = {};
#pragma unroll 4
                for (const int stop = min(height, row + RUN * group.size); row < stop; row += group.size) {
                    part = multiply_add(conjugate(a(row, step)), a(row, column), part);
                }
                product = product + part;
            }
        }
        const T factor = tau * team.sum(product, group.size);
        if (column < end) {
            if (group.member == 0) a(step, column) = a(step, column) - factor;
            subtract(&a(top, column), factor, v, group.size, count);
        }
    }
    team.sync();
}

// Leaves `R` and the reflections in the sheet, and each `τ` in the row `taus`.
template <class T, bool WIDE> INLINE void triangularise(const Team<T, WIDE>& team, int height, int columns, Sheet<T> taus) {
    using R = Real<T>;
    const Sheet<T> a = team.sheet();
#pragma unroll 1
    for (int step = 0; step < min(height, columns); ++step) {
        R most = 0, below = 0;
        SHARED_OUT(team, row, step, height) most = fmax(most, reach(a(row, step)));
        const R unit = unit_for(team.greatest(most)), scale = 1 / unit;
        SHARED_OUT(team, row, step + 1, height) below += norm_squared(a(row, step) * scale);
        below = team.sum(below, team.size);

        const T head = a(step, step) * scale;
        // A column that is already a real number over zeros is left as it is.
        const bool is_done = below + norm_squared(head - cast<T>(real_part(head))) == 0;
        const R norm = sqrt(norm_squared(head) + below), image = real_part(head) < 0 ? norm : -norm;
        const T gap = is_done ? cast<T>(1) : head - cast<T>(image);
        const T tau = is_done ? T{} : gap / -image, reciprocal = quotient(cast<T>(1), gap);
        team.sync();
        SHARED_OUT(team, row, step + 1, height) a(row, step) = a(row, step) * scale * reciprocal;
        if (team.rank == 0) {
            a(step, step) = cast<T>(is_done ? real_part(a(step, step)) : image * unit);
            taus(0, step) = tau;
        }
        team.sync();
        reflect(team, step, conjugate(tau), height, columns);
    }
}

// Overwrites the reflections by the first `columns` of their product `Q`, or by the `W` with `Q = 1 - W Vᴴ`.
template <class T, bool WIDE>
INLINE void accumulate(const Team<T, WIDE>& team, int height, int steps, int columns, Sheet<T> taus, bool makes_w) {
    const Sheet<T> a = team.sheet();
    team.fill(a.from(0, steps), height, columns - steps, [=](int row, int extra) { return cast<T>(row == steps + extra); });
#pragma unroll 1
    for (int step = steps - 1; step >= 0; --step) {
        const T tau = taus(0, step);
        reflect(team, step, tau, height, columns);
        SHARED_OUT(team, row, 0, height) {
            const T w = row < step ? T{} : row == step ? tau : tau * a(row, step);
            a(row, step) = makes_w ? w : cast<T>(row == step) - w;
        }
        team.sync();
    }
}

template <int THREADS, class T, bool WIDE, class Expr>
INLINE void run_qr(const Space& space, const LinalgParams& params, const Expr&) {
    const Team<T, WIDE> team(space, params);
    if (team.matrices == 0) return;
    const int height = rows_of(params.inputs[0]), columns = columns_of(params.inputs[0]);
    const Sheet<T> taus = team.sheet().from(height, 0);
    team.load(params.inputs[0], 0, 0);
    triangularise(team, height, columns, taus);
    team.store(params.outputs[1], [](Sheet<T> a, int row, int column) { return row <= column ? a(row, column) : T{}; });
    if (params.is_panel) {
        team.store(params.outputs[2], [](Sheet<T> a, int row, int column) {
            return row > column ? a(row, column) : cast<T>(row == column);
        });
    }
    accumulate(team, height, min(height, columns), columns_of(params.outputs[0]), taus, params.is_panel);
    team.store_from(params.outputs[0], 0, 0);
    team.report(Passed);
}
