// How the factors of a product come to shared memory, a panel for each step of the contracted axis.
//
// A loader has a ring of panels. `start` asks for the first ones. Each step then begins with
// `arrive`, a barrier and `turn`, after which `panel()` may be read, and `refill`. Those three are
// told how many steps are left, the new one included, and are called once more with none left.

constexpr int SECTOR = 32;

// SIDE by DEPTH elements of a factor, in padded lines that run ALONG one axis.
template <class T, int SIDE_, int DEPTH_, Along ALONG_, int PADDING> struct alignas(WIDEST) Panel {
    using Element = T;
    static constexpr int SIDE = SIDE_, DEPTH = DEPTH_, PITCH = (ALONG_ == Side ? SIDE : DEPTH) + PADDING;
    static constexpr Along ALONG = ALONG_;
    // The bits of an offset that combine by exclusive or, where the others add up.
    static constexpr int SWIZZLED = 0;

    T lines[ALONG == Side ? DEPTH : SIDE][PITCH];

    static INLINE constexpr int bytes_to(int side, int depth) {
        return (ALONG == Side ? depth * PITCH + side : side * PITCH + depth) * int(sizeof(T));
    }

    // Counts from a thread's own place, `own` bytes in. The rest is constant in the loop, and so
    // becomes a part of the instruction.
    INLINE T* at(int own, int side, int depth) {
        return reinterpret_cast<T*>(reinterpret_cast<u8*>(this) + own + bytes_to(side, depth));
    }
};

// Finds a thread's packs of each panel in turn. Neighbouring threads read ALONG one axis.
template <class T, class Panel, class Index, int THREADS, Along ALONG, int WIDTH> struct Cursor {
    using Element = typename Panel::Element;
    static constexpr int SIDE = Panel::SIDE, DEPTH = Panel::DEPTH, PACKS = SIDE * DEPTH / (THREADS * WIDTH);
    static_assert(PACKS * THREADS * WIDTH == SIDE * DEPTH && DEPTH * sizeof(Element) % SECTOR == 0);

    // Starts at position `first` of a side of `len`, and at depth `start`.
    INLINE Cursor(const GemmFactor& factor, const T* matrix, Index first, Index len, Index start)
        : depth_stride(ALONG == Depth && WIDTH > 1 ? 1 : factor.depth_stride),
          own(place(threadIdx.x)),
          own_bytes(opaque(Panel::bytes_to(own.side, own.depth))) {
        // Past the end of the side the last pack is read again. That feeds only products which are
        // never stored, and spares the loop all tests.
        const Index last = len - (ALONG == Side ? WIDTH : 1);
        const auto line = [&](int p) { return min(first + own.side + place(p * THREADS).side, last); };
        const Index side_stride = ALONG == Side && WIDTH > 1 ? 1 : factor.side_stride;
        origin = matrix + line(0) * side_stride + (start + own.depth) * depth_stride;
        UNROLLED(p, PACKS) {
            offset[p] = (line(p) - line(0)) * side_stride;
            // There are too few registers to keep offsets of 64 bits.
            if constexpr (sizeof(offset[p]) == 4) offset[p] = opaque(offset[p]);
        }
    }

    INLINE const T* source(int p) const {
        const Place next = place(p * THREADS);
        return origin + next.depth * depth_stride + (next.side > 0 ? offset[p] : 0);
    }

    // From the first pack's target to another's.
    static INLINE constexpr int bytes_to(int p) {
        return Panel::bytes_to(place(p * THREADS).side, place(p * THREADS).depth);
    }

    // Where a pack's element `k` belongs.
    INLINE Element* target(Panel& panel, int p, int k = 0) const {
        const Place next = place(p * THREADS);
        return panel.at(own_bytes, next.side + (ALONG == Side ? k : 0), next.depth + (ALONG == Depth ? k : 0));
    }

    // Whether a pack is among a panel's first `skipped` depths, which are zeros and are not read.
    INLINE bool skips(int p, int skipped) const { return skipped > 0 && own.depth + place(p * THREADS).depth < skipped; }

    INLINE void step() { origin += DEPTH * depth_stride; }

  private:
    struct Place { int side, depth; };

    // Where a panel's nth pack starts. All sizes are powers of two, so that the places of a
    // thread's number and of a multiple of THREADS add up to the place of their sum.
    static INLINE constexpr Place place(u32 n) {
        // To transpose, a warp reads one sector from each of several lines.
        constexpr u32 ACROSS = SIDE / WIDTH, DOWN = (Panel::ALONG == Depth ? DEPTH : SECTOR / sizeof(Element)) / WIDTH;
        if constexpr (ALONG == Side) return {int(n % ACROSS * WIDTH), int(n / ACROSS)};
        else return {int(n / DOWN % SIDE), int((n / (DOWN * SIDE) * DOWN + n % DOWN) * WIDTH)};
    }

    const i64 depth_stride;
    const Place own;
    const int own_bytes;
    const T* origin;
    // From the first pack's line to each other's. Many are equal, and then share a register.
    Index offset[PACKS];
};

// Closes a group of this thread's asynchronous copies.
INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the latest PENDING groups.
template <int PENDING> INLINE void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }

// Copies to OFFSET bytes past `to`.
template <int BYTES, int OFFSET> INLINE void copy_async(void* to, const void* from, bool wanted) {
    const u32 shared = __cvta_generic_to_shared(to);
    // Only the widest copies can go past the first-level cache.
    if constexpr (BYTES == WIDEST) {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0 + %3], [%1], 16; }"
                     ::"r"(shared), "l"(from), "r"(u32(wanted)), "n"(OFFSET) : "memory");
    } else {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0 + %3], [%1], %4; }"
                     ::"r"(shared), "l"(from), "r"(u32(wanted)), "n"(OFFSET), "n"(BYTES) : "memory");
    }
}

// Copies asynchronously, AHEAD steps before the arithmetic, as cards from sm_80 can. It can neither
// conjugate, widen nor transpose a pack. Its caller commits and awaits the copies.
template <class T, class Panel, class Index, int THREADS, Along ALONG, int WIDTH, int AHEAD> struct Loader {
    using Packs = Cursor<T, Panel, Index, THREADS, ALONG, WIDTH>;
    static constexpr int RING = AHEAD + 1;
    static_assert(is_same<T, typename Panel::Element> && (WIDTH == 1 || ALONG == Panel::ALONG));

    INLINE Loader(Panel* ring, const Packs& cursor, u64) : ring(ring), cursor(cursor) {}

    INLINE void start(int step, Index steps, int skipped) { copy(ring[step], step < steps, step == 0 ? skipped : 0); }

    INLINE void arrive(Index) {}

    INLINE void turn(Index left) {
        previous = current;
        if (left > 0) current = current == AHEAD ? 0 : current + 1;
    }

    // Every thread is past the barrier, and so has done with the previous panel.
    INLINE void refill(Index left) { copy(ring[previous], left > AHEAD, 0); }

    INLINE Panel& panel() const { return ring[current]; }

  private:
    // Recursion makes each pack's offset a constant, without which it costs an instruction.
    template <int P = 0> INLINE void copy(Panel& panel, bool wanted, int skipped) {
        static_assert((Packs::bytes_to(P) & Panel::SWIZZLED) == 0);
        if (cursor.skips(P, skipped)) Pack<T, WIDTH>{}.store(cursor.target(panel, P));
        else copy_async<WIDTH * sizeof(T), Packs::bytes_to(P)>(cursor.target(panel, 0), cursor.source(P), wanted);
        if constexpr (P + 1 < Packs::PACKS) copy<P + 1>(panel, wanted, skipped);
        else cursor.step();
    }

    Panel* const ring;
    Packs cursor;
    int previous, current = AHEAD;
};

// With no asynchronous copies, the next panel waits in registers.
template <class T, class Panel, class Index, int THREADS, Along ALONG, int WIDTH>
struct Loader<T, Panel, Index, THREADS, ALONG, WIDTH, 0> {
    using Packs = Cursor<T, Panel, Index, THREADS, ALONG, WIDTH>;
    static constexpr int RING = 2;

    INLINE Loader(Panel* ring, const Packs& cursor, u64 conjugate) : ring(ring), cursor(cursor), conjugate(conjugate) {}

    INLINE void start(int step, Index, int skipped) {
        if (step == 0) fetch(skipped);
    }

    // The next loads go before the barrier, which the assembler cannot move them past. Behind it,
    // they would sink down to their use to save registers, and nothing would hide their latency.
    INLINE void arrive(Index left) {
        current ^= 1;
        UNROLLED(p, Packs::PACKS) {
            const auto pack = converted<typename Panel::Element>(conjugated(packs[p], conjugate));
            if constexpr (ALONG == Panel::ALONG) {
                pack.store(cursor.target(panel(), p));
            } else {
                UNROLLED(k, WIDTH) *cursor.target(panel(), p, k) = pack[k];
            }
        }
        if (left > 1) fetch(0);
    }

    INLINE void turn(Index) {}
    INLINE void refill(Index) {}

    INLINE Panel& panel() const { return ring[current]; }

  private:
    INLINE void fetch(int skipped) {
        UNROLLED(p, Packs::PACKS) {
            packs[p] = cursor.skips(p, skipped) ? Pack<T, WIDTH>{} : Pack<T, WIDTH>::load(cursor.source(p));
        }
        cursor.step();
    }

    Panel* const ring;
    Packs cursor;
    const u64 conjugate;
    int current = 1;
    Pack<T, WIDTH> packs[Packs::PACKS];
};
