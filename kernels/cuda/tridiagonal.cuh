// Tridiagonal systems, with partial pivoting. The leader of a team solves one alone, a piece at a time, and
// the crew moves the pieces. The pivot rows wait in the scratch, where neighbouring systems lie side by side.

template <int THREADS, class T, class Expr>
INLINE void run_tridiagonal(const Space& space, const LinalgParams& params, const Expr&) {
    // A row has three entries and a right-hand side, as the host's `BAND` says. A pivot row starts at the diagonal.
    constexpr int ROW = 4;
    const Team<T> team(space, params);
    if (team.matrices == 0) return;
    const Sheet<T> a = team.sheet();
    const i64 len = params.length;
    const int piece = columns_of(params.inputs[0]);
    const auto pivot_row = [&](i64 row, int k) -> T& {
        return global<T>(params.scratch)[(row * ROW + k) * params.count + team.matrix()];
    };

    T held[ROW] = {};
    i64 start = 0;
#pragma unroll 1
    for (; start < len; start += piece) {
        // Entry `k` of a row is `lag` places earlier in its input, which has `count` of them.
        const auto load = [&](const Stack& input, int k, int lag, i64 count) {
            team.load(shifted<T>(input, 0, start - lag), k, 0, [=](int, int at) { return u64(start - lag + at) < u64(count); });
        };
        load(params.inputs[1], 0, 1, len - 1);
        load(params.inputs[0], 1, 0, len);
        load(params.inputs[2], 2, 0, len - 1);
        load(params.inputs[3], 3, 0, len);
        const int rows = team.leads() ? min(len - start, i64(piece)) : 0;
#pragma unroll 1
        for (int at = 0; at < rows; ++at) {
            T next[ROW];
            UNROLLED(k, ROW) next[k] = a(k, at);
            if (start + at > 0) {
                if (merit(held[0]) < merit(next[0])) { UNROLLED(k, ROW) swap_values(held[k], next[k]); }
                UNROLLED(k, ROW) pivot_row(start + at - 1, k) = held[k];
                const T factor = merit(held[0]) > 0 ? quotient(next[0], held[0]) : T{};
                UNROLLED(k, ROW - 1) next[k + 1] = multiply_add(-factor, held[k + 1], next[k + 1]);
            }
            held[0] = next[1], held[1] = next[2], held[2] = T{}, held[3] = next[3];
        }
        team.sync();
    }
    if (team.leads()) { UNROLLED(k, ROW) pivot_row(len - 1, k) = held[k]; }

    T next = {}, after_next = {};
    Status status = Passed;
#pragma unroll 1
    for (start -= piece; start >= 0; start -= piece) {
        const int rows = min(len - start, i64(piece));
        team.sync();
        if (team.number < team.matrices) {
            SHARED_OUT(team, at, 0, rows) { UNROLLED(k, ROW) a(k, at) = pivot_row(start + at, k); }
        }
        team.sync();
#pragma unroll 1
        for (int at = team.leads() ? rows - 1 : -1; at >= 0; --at) {
            const T rest = multiply_add(-a(1, at), next, multiply_add(-a(2, at), after_next, a(3, at)));
            if (merit(a(0, at)) == 0) status = Singular;
            after_next = next;
            a(0, at) = next = quotient(rest, a(0, at));
        }
        team.store_from(shifted<T>(params.outputs[0], 0, start), 0, 0, [=](int, int at) { return at < rows; });
    }
    team.report(status);
}
