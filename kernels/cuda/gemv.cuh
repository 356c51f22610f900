// A matrix times a vector. Each element of the matrix is used once, so it goes straight to registers.
//
// A team of threads takes a segment of a group of RUN lines of the matrix, where RUN elements fill
// the widest access. Its members take squares of RUN by RUN elements in turn, and their sums meet
// in a tree. A square is RUN packs along either axis, so the order owes nothing to the layout.

// N neighbouring elements `stride` apart, in packs of WIDTH. From `count` on they are zeros.
template <int N, int WIDTH, class T, class Index>
INLINE Items<T, N> read_run(const T* from, i64 stride, Index count, u64 conjugate) {
    Items<T, N> run;
    UNROLLED(p, N / WIDTH) {
        Pack<T, WIDTH> pack{};
        if (p * WIDTH < count) pack = Pack<T, WIDTH>::load(from + p * stride);
        pack = conjugated(pack, conjugate);
        UNROLLED(k, WIDTH) run.item[p * WIDTH + k] = pack[k];
    }
    return run;
}

// The matrix is the contraction's `lhs`, and neighbouring threads read ALONG one of its axes. With a
// VECTOR_WIDTH of 0 there is no vector, and the lines are summed.
template <int THREADS, class T, Along ALONG, int WIDTH, int VECTOR_WIDTH, class Expr>
INLINE void run_gemv(const Space& space, const GemvParams& gemv, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    constexpr int RUN = WIDEST / sizeof(T), SQUARES = RUN == 4 ? 2 : 4;
    static_assert(W::LANES == 1);
    const GemmFactor &matrix = gemv.contraction.lhs, &vector = gemv.contraction.rhs;
    const Index len = gemv.len;

    // Each team has an item: one group in one segment. Teams past the last item have no lines.
    const u32 team_size = 1 << gemv.team_bits, teams = THREADS >> gemv.team_bits;
    struct Item {
        Segment<W> segment;
        Index line, lines;
    };
    const auto item_of = [&](u32 team) {
        const Index item = block_index<Index>(space) * teams + team, last = gemv.items - 1;
        const auto group = divide(min(item, last), gemv.groups);
        const Index line = group.remainder * RUN;
        return Item{{space, gemv.contraction, group.quotient, len}, line, item <= last ? len - line : 0};
    };
    const u32 member_step = ALONG == Depth ? 1 : teams, team_step = ALONG == Depth ? team_size : 1;
    const u32 member = threadIdx.x / member_step & (team_size - 1);
    const auto [segment, line, lines] = item_of(threadIdx.x / team_step & (teams - 1));

    const i64 side_stride = ALONG == Side && WIDTH > 1 ? 1 : matrix.side_stride;
    const i64 depth_stride = ALONG == Depth && WIDTH > 1 ? 1 : matrix.depth_stride;
    const i64 vector_stride = VECTOR_WIDTH > 1 ? 1 : vector.depth_stride;
    const Index first = segment.start + member * RUN, turn = team_size * RUN;
    const T* square = segment.template origin<T>(matrix) + line * side_stride + first * depth_stride;
    const T* weight = segment.template origin<T>(vector) + first * vector_stride;

    T sums[RUN] = {};
#pragma unroll 1
    for (Index left = segment.end - first; left > 0; left -= SQUARES * turn) {
        Items<T, RUN> runs[SQUARES][RUN], weights[SQUARES];
        UNROLLED(s, SQUARES) {
            const Index depths = left - s * turn;
            UNROLLED(i, RUN) {
                runs[s][i] = ALONG == Depth
                    ? read_run<RUN, WIDTH>(square + i * side_stride, depth_stride, i < lines ? depths : 0, matrix.conjugate)
                    : read_run<RUN, WIDTH>(square + i * depth_stride, side_stride, i < depths ? lines : 0, matrix.conjugate);
            }
            if constexpr (VECTOR_WIDTH > 0) {
                weights[s] = read_run<RUN, VECTOR_WIDTH>(weight, vector_stride, depths, vector.conjugate);
            }
            square += turn * depth_stride;
            weight += turn * vector_stride;
        }
        UNROLLED(s, SQUARES) UNROLLED(k, RUN) UNROLLED(i, RUN) {
            const T element = ALONG == Depth ? runs[s][i][k] : runs[s][k][i];
            if constexpr (VECTOR_WIDTH > 0) sums[i] = multiply_add(element, weights[s][k], sums[i]);
            else sums[i] = op::add(sums[i], element);
        }
    }

    __shared__ __align__(WIDEST) T of_thread[THREADS][RUN];
    Pack<T, RUN>::of(sums).store(of_thread[threadIdx.x]);
    __syncthreads();
#pragma unroll 1
    for (u32 half = team_size / 2; half > 0; half /= 2) {
        if (member < half) {
            const auto other = Pack<T, RUN>::load(of_thread[threadIdx.x + half * member_step]);
            UNROLLED(i, RUN) sums[i] = op::add(sums[i], other[i]);
            Pack<T, RUN>::of(sums).store(of_thread[threadIdx.x]);
        }
        __syncthreads();
    }

    // Neighbouring threads pass neighbouring results through the expression.
#pragma unroll 1
    for (u32 result = threadIdx.x; result < teams * RUN; result += THREADS) {
        const Item item = item_of(result / RUN);
        const Index i = result % RUN;
        if (i >= item.lines) continue;
        typename W::Site at{W::spot(space, item.segment.matrix.flat + item.line + i, 1)};
        at.spot[0].flat += item.segment.shift;
        const Items<T, 1> product[] = {{of_thread[result / RUN * team_step][i]}};
        expr(at, product);
    }
}
