// Connected regions, by a forest in which each true element points to an earlier one of its region. Each root
// ends up as its region's first element, whatever the timing, so numbering the roots in order gives the labels.
//
// A block takes a tile of consecutive elements of one plane, and a launch takes one of these steps.
enum LabelStep {
    // Each element points to the start of its run, as far as its warp can see.
    LinkRuns,
    // The trees of neighbours become one.
    JoinTrees,
    // Each root notes its number in its tile, as a negative parent.
    CountRoots,
    // One block for each plane turns the tiles' counts into those of all the tiles before.
    AddUpCounts,
    WriteLabels,
};

// The parents in one plane, which other threads change meanwhile. That of a root is negative.
struct Forest {
    static constexpr int ROOT = -1;
    volatile int* parents;

    // It halves the path on the way. Any ancestor is a valid parent, so those writes may race.
    INLINE int root_of(int element) const {
        for (int parent; (parent = parents[element]) >= 0;) {
            const int further = parents[parent];
            if (further < 0) return parent;
            parents[element] = further;
            element = further;
        }
        return element;
    }

    INLINE void join(int a, int b) const {
        while ((a = root_of(a)) != (b = root_of(b))) {
            if (atomicCAS(const_cast<int*>(parents) + max(a, b), ROOT, min(a, b)) == ROOT) return;
        }
    }
};

// The sum of `count` over this thread and the block's earlier ones, and over all. The whole block must call it.
template <int THREADS> INLINE int2 running_count(int count) {
    __shared__ int of_warp[THREADS / WARP];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    for (int distance = 1; distance < WARP; distance *= 2) {
        const int earlier = shuffle(count, max(lane - distance, 0));
        if (lane >= distance) count += earlier;
    }
    if (lane == WARP - 1) of_warp[warp] = count;
    __syncthreads();
    int total = 0;
    UNROLLED(other, THREADS / WARP) {
        total += of_warp[other];
        if (other < warp) count += of_warp[other];
    }
    __syncthreads();
    return {count, total};
}

template <int THREADS, class Expr>
INLINE void run_label(const Space& space, const LabelParams& params, const Expr& expr) {
    using Index = typename Expr::W::Index;
    const Index block = block_index<Index>(space), tiles = value_of<Index>(params.tiles);
    int* const counts = global<int>(params.counts);
    if (params.step == AddUpCounts) {
        int earlier = 0;
#pragma unroll 1
        for (Index first = 0; first < tiles; first += THREADS) {
            const Index tile = first + threadIdx.x;
            const int own = tile < tiles ? counts[block * tiles + tile] : 0;
            const int2 sums = running_count<THREADS>(own);
            if (tile < tiles) counts[block * tiles + tile] = earlier + sums.x - own;
            earlier += sums.y;
        }
        return;
    }

    const auto place = divide(block, params.tiles);
    const Index plane = place.quotient, columns = value_of<Index>(space.shape[2]);
    const Index len = value_of<Index>(space.shape[1]) * columns;
    const Index element = place.remainder * THREADS + Index(threadIdx.x);
    const auto at = divide(element, space.shape[2]);
    const Forest forest{global<int>(params.parents) + plane * len};
    const auto is_set = [&](int down, int along) {
        const Index row = at.quotient + down, column = at.remainder + along;
        return row >= 0 && column >= 0 && column < columns && *element_of<bool>(params.input, plane, row, column);
    };
    const bool is_inside = element < len && is_set(0, 0);
    const int lane = threadIdx.x % WARP;

    if (params.step == LinkRuns) {
        const u32 starts = __ballot_sync(ALL_LANES, !(is_inside && lane > 0 && is_set(0, -1)));
        const int behind = __clz(starts << (WARP - 1 - lane));
        if (is_inside) forest.parents[element] = behind > 0 ? int(element) - behind : Forest::ROOT;
    } else if (params.step == JoinTrees) {
        if (!is_inside) return;
        // A neighbour in the same row makes the joins that it shares with this element.
        const bool left = is_set(0, -1), above = is_set(-1, 0), above_left = is_set(-1, -1);
        const bool joins[] = {
            left && lane == 0,
            params.corners && above_left && !above && !left,
            above && !(left && above_left),
            params.corners && !above && is_set(-1, 1) && !is_set(0, 1),
        };
        UNROLLED(k, 4) if (joins[k]) forest.join(element, k == 0 ? element - 1 : element - columns + (k - 2));
    } else if (params.step == CountRoots) {
        const bool is_root = is_inside && forest.parents[element] < 0;
        const int2 sums = running_count<THREADS>(is_root);
        if (is_root) forest.parents[element] = -sums.x;
        if (threadIdx.x == 0) counts[block] = sums.y;
    } else if (element < len) {
        int label = 0;
        if (is_inside) {
            const int root = forest.root_of(element);
            label = counts[plane * tiles + root / THREADS] - forest.parents[root];
        }
        store_result(space, expr, plane * len + element, label);
    }
}
