// The search of a sorted table. A thread bisects for several values side by side, so that their loads
// are in flight together. Every value takes the same number of steps, so no warp diverges.

template <int THREADS, class T, class Expr>
INLINE void run_search(const Space& space, const SearchParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    constexpr int N = W::PACKS;

    const Index first = block_index<Index>(space) * (THREADS * N) + Index(threadIdx.x);
    typename W::Site at;
    UNROLLED(p, N) {
        const Index position = first + p * THREADS;
        at.spot[p] = line_spot<W>(space, {0, position, 0}, position < Index(space.len));
    }
    const auto values = expr(at);

    // Each result is among `candidates` places, from the one that it has reached.
    Index places[N] = {};
#pragma unroll 1
    for (Index candidates = params.extent.len + 1; candidates > 1; candidates -= candidates / 2) {
        UNROLLED(p, N) {
            const Index next = places[p] + candidates / 2;
            const T element = global<T>(params.table)[(next - 1) * Index(params.extent.stride)];
            const T value = values[p];
            if (params.counts_ties ? !precedes(value, element) : precedes(element, value)) places[p] = next;
        }
    }
    UNROLLED(p, N) if (at.spot[p].count) global<i64>(params.places)[first + p * THREADS] = places[p];
}
