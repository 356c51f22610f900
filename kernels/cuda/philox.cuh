// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

// One half of the block for a counter and a key. Where both are used, they share their rounds.
template <int HALF> INLINE u64 philox(u64 low, u64 high, u64 key) {
    u32 a = low, b = low >> 32, c = high, d = high >> 32;
    UNROLLED(round, 10) {
        const u64 first = u64(a) * 0xd2511f53u, second = u64(c) * 0xcd9e8d57u;
        a = u32(second >> 32) ^ b ^ (u32(key) + round * 0x9e3779b9u);
        c = u32(first >> 32) ^ d ^ (u32(key >> 32) + round * 0xbb67ae85u);
        b = second;
        d = first;
    }
    return HALF == 0 ? u64(b) << 32 | a : u64(d) << 32 | c;
}
