// Loads through an index.
//
// Where the index is the same all along a contiguous row, the path is a wide one: a pack looks at
// its first index alone, so that no other is ever read or computed, and is copied whole. Otherwise
// each lane goes its own way, and a thread has the loads of all of its lanes in flight together.

template <class W, class T, Path PATH> struct Gather : View<W, T, PATH> {
    Extent indexed;

    // The index of each lane inside the space is in `-len..len`, and so fits the kernel's own.
    template <class Indices>
    INLINE auto load(const typename W::Site& at, const Indices& indices) const {
        using Index = typename W::Index;
        return W::each_pack(at, [&](const typename W::Spot& spot, int first_lane) {
            return this->read(spot, [&](int k) {
                const bool shared = PATH != Scattered && W::PACKING != Spanning;
                const Index index = indices[first_lane + (shared ? 0 : k)];
                return (index < 0 ? index + Index(indexed.len) : index) * Index(indexed.stride);
            });
        });
    }
};
