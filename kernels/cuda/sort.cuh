// The sort of lines that fit a block: a team of threads to a line, and as many teams as fit.
//
// Each thread sorts a few neighbouring values in its registers. Then runs merge in pairs in shared
// memory, and each thread finds its share of a merge by bisection. Ties go to the earlier run.

// NaN comes after all else.
template <class T> INLINE bool precedes(T a, T b) {
    if constexpr (is_float<T>) return !(a >= b) && a == a;
    else return a < b;
}

// The N values of a line from `first` on, as far as there are any, and where they came from.
template <class T, int N, bool POSITIONS> struct Share {
    T* line;
    u16* origins;
    int first, count;
    T value[N];
    u16 origin[N];

    // By swapping neighbours, which is stable.
    INLINE void sort() {
        UNROLLED(k, N) {
            value[k] = k < count ? line[first + k] : T{};
            origin[k] = first + k;
        }
        UNROLLED(round, N) UNROLLED(k, N - 1) {
            if (k % 2 != round % 2) continue;
            const bool swap = k + 1 < count && precedes(value[k + 1], value[k]);
            order(swap, value[k], value[k + 1]);
            order(swap, origin[k], origin[k + 1]);
        }
    }

    INLINE void publish() const {
        UNROLLED(k, N) if (k < count) {
            line[first + k] = value[k];
            if constexpr (POSITIONS) origins[first + k] = origin[k];
        }
    }

    // Takes this share of the merge of `start..middle` with `middle..end`.
    INLINE void merge(int start, int middle, int end) {
        // Of the values before the share, those from the first run end at `a`, and the rest at `b`.
        int a = max(start, first - (end - middle)), limit = min(first, middle);
        while (a < limit) {
            const int probe = (a + limit) / 2;
            if (precedes(line[middle + first - probe - 1], line[probe])) limit = probe;
            else a = probe + 1;
        }
        int b = middle + first - a;
        T left = line[min(a, end - 1)], right = line[min(b, end - 1)];
        UNROLLED(k, N) {
            const bool from_right = b < end && (a >= middle || precedes(right, left));
            const int taken = from_right ? b++ : a++;
            value[k] = from_right ? right : left;
            if constexpr (POSITIONS) origin[k] = origins[min(taken, end - 1)];
            const T next = line[min(taken + 1, end - 1)];
            left = from_right ? left : next;
            right = from_right ? next : right;
        }
    }

  private:
    template <class U> static INLINE void order(bool swap, U& a, U& b) {
        const U lower = swap ? b : a;
        b = swap ? a : b;
        a = lower;
    }
};

template <int THREADS, class T, bool VALUES, bool POSITIONS, class Expr>
INLINE void run_sort(const Space& space, const SortParams& params, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    // Shares and lines have odd pitches, which spread them over the banks.
    constexpr int N = W::PACKS, SLOTS = THREADS * N + THREADS / 2;
    __shared__ T values[SLOTS];
    __shared__ u16 origins[POSITIONS ? SLOTS : 1];

    const int len = params.len.low, teams = THREADS >> params.team_bits;
    const int pitch = N << params.team_bits | 1;
    const Index first_line = block_index<Index>(space) * teams;
    const int lines = min(Index(params.lines) - first_line, Index(teams));

    // Threads load and store the block's values in the order in which they lie in memory.
    const auto locate = [&](int turn, int& slot) {
        const int group = 1 << params.group_bits;
        const auto along = divide(turn >> params.group_bits, params.len);
        const int line = along.quotient * group + (turn & (group - 1));
        const auto place = divide(first_line + line, space.shape[2]);
        const typename W::Coords coords{place.quotient, along.remainder, place.remainder};
        slot = line * pitch + along.remainder;
        return line_spot<W>(space, coords, line < lines);
    };
    typename W::Site at;
    int slots[N];
    UNROLLED(p, N) at.spot[p] = locate(p * THREADS + threadIdx.x, slots[p]);
    const auto loaded = expr(at);
    UNROLLED(p, N) if (at.spot[p].count) values[slots[p]] = loaded[p];
    __syncthreads();

    const int team = threadIdx.x >> params.team_bits;
    const int member = threadIdx.x - (team << params.team_bits);
    const int count = team < lines ? len - member * N : 0;
    Share<T, N, POSITIONS> share{values + team * pitch, origins + (POSITIONS ? team * pitch : 0),
                                 member * N, count};
    share.sort();
#pragma unroll 1
    for (int shares = 1; shares * N < len; shares *= 2) {
        share.publish();
        __syncthreads();
        const int start = (member & -2 * shares) * N, run = shares * N;
        if (count > 0) share.merge(start, min(start + run, len), min(start + 2 * run, len));
        __syncthreads();
    }
    share.publish();
    __syncthreads();

    // Unrolled, this would hold every place in registers all through the merges.
#pragma unroll 1
    for (int turn = threadIdx.x; turn < teams * len; turn += THREADS) {
        int slot;
        const auto spot = locate(turn, slot);
        if (!spot.count) continue;
        if constexpr (VALUES) global<T>(params.values)[spot.flat] = values[slot];
        if constexpr (POSITIONS) global<i64>(params.positions)[spot.flat] = origins[slot];
    }
}
