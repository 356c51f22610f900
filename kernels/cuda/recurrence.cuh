// The recurrence. A thread takes one row. It keeps its RECENT latest results in registers, with their
// coefficients, and reads any older ones back from memory.

template <int THREADS, class T, int RECENT, class Expr>
INLINE void run_recurrence(const Space& space, const RecurrenceParams& params, const Expr&) {
    using Index = typename Expr::W::Index;
    const Index line = block_index<Index>(space) * THREADS + Index(threadIdx.x);
    const auto down = divide(line, space.shape[1]);
    if (down.quotient >= value_of<Index>(space.shape[0])) return;

    const Index len = value_of<Index>(space.shape[2]), order = params.order;
    const T* x = element_of<T>(params.input, down.quotient, down.remainder, 0);
    const T* a = element_of<T>(params.coefficients, down.quotient, down.remainder, 0);
    const i64 x_stride = params.input.strides[2], a_stride = params.coefficients.strides[2];
    T* y = global<T>(params.results) + i64(line) * len;

    T recent[RECENT] = {}, weights[RECENT] = {};
    UNROLLED(k, RECENT) if (k < order) weights[k] = a[k * a_stride];
    T next = *x;
#pragma unroll 1
    for (Index n = 0; n < len; ++n) {
        // The next load is in flight while this result is computed.
        const T value = next;
        if (n + 1 < len) next = x[(n + 1) * x_stride];
        const Index terms = min(n, order);
        T sum{};
#pragma unroll 4
        for (Index lag = terms; lag > RECENT; --lag) sum = sum + a[(lag - 1) * a_stride] * y[n - lag];
        UNROLLED(older, RECENT) {
            const int k = RECENT - 1 - older;
            if (k < terms) sum = sum + weights[k] * recent[k];
            if (k > 0) recent[k] = recent[k - 1];
        }
        y[n] = recent[0] = value - sum;
    }
}
