// How the dense solvers share out a batch.
//
// A *team* of threads copies one matrix to a *sheet*, works on it there, and stores the results. A team is a
// power of two of a warp's lanes. A WIDE one is a whole block, and its sheet is in the scratch if shared memory
// is too small. The warp or the block is a *crew*. All of a crew's teams take the same steps, and they load and
// store their matrices together, so that neighbouring threads touch neighbouring elements.

// `Failure` in src/kernel/linalg.rs.
enum Status : int { Passed, Singular, Indefinite, NotFinite, Unconverged };

// A column-major matrix. The pitch is odd, so that neither a row nor a column meets a bank twice.
template <class T> struct Sheet {
    T* first;
    int pitch;

    INLINE T& operator()(int row, int column) const { return first[column * pitch + row]; }
    INLINE Sheet from(int row, int column) const { return {&(*this)(row, column), pitch}; }
};

// `line -= factor * others`, for `count` elements that are `stride` apart. The compiler cannot tell that the lines
// do not overlap, so several elements are loaded before any is stored.
template <class T> INLINE void subtract(T* line, T factor, const T* others, int stride, int count) {
    constexpr int RUN = 4;
    const auto changed = [&](int k) { return multiply_add(-factor, others[k * stride], line[k * stride]); };
#pragma unroll 1
    for (; count >= RUN; count -= RUN, line += RUN * stride, others += RUN * stride) {
        T run[RUN];
        UNROLLED(k, RUN) run[k] = changed(k);
        UNROLLED(k, RUN) line[k * stride] = run[k];
    }
    UNROLLED(k, RUN - 1) if (k < count) line[k * stride] = changed(k);
}

// A place, and how good it is.
template <class R> struct Candidate {
    R merit;
    int place;
};

template <class R> INLINE Candidate<R> exchange(Candidate<R> own, int mask) {
    return {exchange(own.merit, mask), exchange(own.place, mask)};
}

// The same matrices, from this row and column on.
template <class T> INLINE Stack shifted(Stack stack, i64 row, i64 column) {
    stack.address += (row * stack.down + column * stack.across) * i64(sizeof(T));
    return stack;
}

INLINE int rows_of(const Stack& stack) { return stack.rows.low; }
INLINE int columns_of(const Stack& stack) { return stack.columns.low; }

struct Everywhere {
    INLINE bool operator()(int, int) const { return true; }
};

// A thread's place in one of the groups among which a team shares some columns.
struct Group {
    int number, count;
    int member, size;
};

// A `for` loop in which the threads of a team take turns.
#define SHARED_OUT(team, i, first, end) \
    _Pragma("unroll 1") for (int i = (first) + (team).rank; i < (end); i += (team).size)

template <class T, bool WIDE = false> struct Team {
    // As many as make the host's greatest `MOST_THREADS`.
    static constexpr int MOST_WARPS = 16;

    const LinalgParams& params;
    int size, rank;
    // The thread's place in the crew, and that of its team.
    int crew_size, crew_rank, number;
    // The crew's first matrix, how many it has, and which strip of them. Teams that have no matrix work on zeros.
    i64 first_matrix, strip;
    int matrices;
    T* sheets;

    INLINE Team(const Space& space, const LinalgParams& params) : params(params) {
        extern __shared__ __align__(128) u8 dynamic_shared[];
        size = 1 << params.team_bits;
        crew_size = WIDE ? size : WARP;
        crew_rank = threadIdx.x & (crew_size - 1);
        rank = crew_rank & (size - 1);
        number = WIDE ? 0 : crew_rank >> params.team_bits;

        const int place = WIDE ? 0 : threadIdx.x / WARP;
        const i64 crew = block_index<i64>(space) * (WIDE ? 1 : blockDim.x / WARP) + place;
        const i64 turn = params.strips > 1 ? crew / params.strips : crew;
        strip = crew - turn * params.strips;
        first_matrix = turn * teams();
        matrices = max(min(params.count - first_matrix, i64(teams())), i64(0));
        sheets = reinterpret_cast<T*>(dynamic_shared) + place * teams() * params.sheet_len;
        if (WIDE && params.scratch) sheets = global<T>(params.scratch) + crew * params.sheet_len;
    }

    INLINE int teams() const { return WIDE ? 1 : WARP >> params.team_bits; }
    INLINE i64 matrix() const { return first_matrix + number; }
    // One thread leads each matrix.
    INLINE bool leads() const { return rank == 0 && number < matrices && strip == 0; }

    INLINE Sheet<T> sheet_of(int team) const { return {sheets + team * params.sheet_len, params.sheet_pitch}; }
    INLINE Sheet<T> sheet() const { return sheet_of(number); }

    INLINE void report(Status status) const {
        if (leads()) global<u8>(params.statuses)[matrix()] = status;
    }

    // A group for each of `columns`, or else one for each thread.
    INLINE Group group_for(int columns) const {
        const int bits = max(int(params.team_bits) - (32 - __clz(max(columns, 1) - 1)), 0);
        return {rank >> bits, size >> bits, rank & ((1 << bits) - 1), 1 << bits};
    }

    // The whole crew must call each of the functions that follow.

    INLINE void sync() const {
        if constexpr (WIDE) __syncthreads();
        else __syncwarp();
    }

    INLINE bool any_in_crew(bool holds) const {
        if constexpr (WIDE) return __syncthreads_or(holds);
        else return __any_sync(ALL_LANES, holds);
    }

    // Combines the values of each `span` neighbouring threads, in a fixed order. `combine` commutes.
    template <class V, class Combine> INLINE V fold(V value, int span, Combine combine) const {
#pragma unroll 1
        for (int mask = 1; mask < min(span, WARP); mask *= 2) value = combine(value, exchange(value, mask));
        if constexpr (WIDE) {
            __shared__ V of_warps[MOST_WARPS];
            if (span > WARP) {
                if (rank % WARP == 0) of_warps[rank / WARP] = value;
                sync();
                const int warps = span / WARP;
                value = of_warps[(rank & -span) / WARP + (rank & (warps - 1))];
#pragma unroll 1
                for (int mask = 1; mask < warps; mask *= 2) value = combine(value, exchange(value, mask));
                sync();
            }
        }
        return value;
    }

    template <class V> INLINE V sum(V value, int span) const {
        return fold(value, span, [](V a, V b) { return a + b; });
    }

    template <class V> INLINE V greatest(V value) const {
        return fold(value, size, [](V a, V b) { return a < b ? b : a; });
    }

    // The first of `first..end` with the greatest merit, which is never NaN or minus infinity.
    template <class Merit> INLINE Candidate<Real<T>> best(int first, int end, Merit merit_of) const {
        using Best = Candidate<Real<T>>;
        Best own = {-plane::infinity<Real<T>>(), first};
        SHARED_OUT(*this, place, first, end) {
            const Real<T> merit = merit_of(place);
            if (merit > own.merit) own = {merit, place};
        }
        return fold(own, size, [](Best a, Best b) {
            return a.merit > b.merit || (a.merit == b.merit && a.place < b.place) ? a : b;
        });
    }

    // One element of the crew's matrices.
    struct Entry {
        int team, row, column;
        i64 offset;
    };

    // Counts elements along the axis that has the shorter stride.
    INLINE Entry entry(const Stack& stack, int position) const {
        const bool runs_down = op::abs(stack.down) < op::abs(stack.across);
        const auto inner = divide(position, runs_down ? stack.rows : stack.columns);
        const auto outer = divide(inner.quotient, runs_down ? stack.columns : stack.rows);
        const int row = runs_down ? inner.remainder : outer.remainder;
        const int column = runs_down ? outer.remainder : inner.remainder;
        const i64 offset = u32(outer.quotient) * stack.pitch + u32(row) * stack.down + u32(column) * stack.across;
        return {outer.quotient, row, column, offset};
    }

    // Copies the matrices to the sheets, from this row and column of them on. What is not read becomes zero.
    template <class IsRead = Everywhere>
    INLINE void load(const Stack& stack, int top, int left, IsRead is_read = {}) const {
        constexpr int IN_FLIGHT = 4;
        const T* elements = global<T>(stack.address) + first_matrix * stack.pitch;
        const int count = teams() * rows_of(stack) * columns_of(stack);
#pragma unroll 1
        for (int first = crew_rank; first < count; first += IN_FLIGHT * crew_size) {
            T values[IN_FLIGHT];
            T* places[IN_FLIGHT];
            UNROLLED(k, IN_FLIGHT) {
                const Entry at = entry(stack, first + k * crew_size);
                values[k] = at.team < matrices && is_read(at.row, at.column) ? elements[at.offset] : T{};
                places[k] = &sheet_of(at.team)(top + at.row, left + at.column);
            }
            UNROLLED(k, IN_FLIGHT) if (first + k * crew_size < count) *places[k] = values[k];
        }
        sync();
    }

    // Fills the matrices with `value(sheet, row, column)`, whose type is that of their elements.
    template <class Value, class IsWritten = Everywhere>
    INLINE void store(const Stack& stack, Value value, IsWritten is_written = {}) const {
        auto* elements = global<decltype(value(sheet(), 0, 0))>(stack.address) + first_matrix * stack.pitch;
        const int count = matrices * rows_of(stack) * columns_of(stack);
        sync();
#pragma unroll 2
        for (int position = crew_rank; position < count; position += crew_size) {
            const Entry at = entry(stack, position);
            if (is_written(at.row, at.column)) elements[at.offset] = value(sheet_of(at.team), at.row, at.column);
        }
        sync();
    }

    // Copies the sheets to the matrices, from this row and column of the sheets on.
    template <class IsWritten = Everywhere>
    INLINE void store_from(const Stack& stack, int top, int left, IsWritten is_written = {}) const {
        store(stack, [=](Sheet<T> a, int row, int column) { return a(top + row, left + column); }, is_written);
    }

    // Sets each element of a part of the sheet to `value(row, column)`.
    template <class Value> INLINE void fill(Sheet<T> part, int rows, int columns, Value value) const {
        sync();
        SHARED_OUT(*this, row, 0, rows) {
#pragma unroll 1
            for (int column = 0; column < columns; ++column) part(row, column) = value(row, column);
        }
        sync();
    }
};
