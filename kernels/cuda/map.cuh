// The map: every thread evaluates a few packs, and neighbouring threads take neighbouring packs.
//
// Mostly the whole space is one line, of which a block takes one stretch. If an input is
// transposed, the lines run across its fastest axis, and warps and blocks take tiles of several
// lines. Then a warp fills whole sectors in both directions, with no trip through shared memory.
// That takes rows of whole sectors; `tiles.cuh` serves the rest.

template <int THREADS, class Expr>
INLINE void run_map(const Space& space, const MapParams& map, const Expr& expr) {
    using W = typename Expr::W;
    using Index = typename W::Index;
    const Index block = block_index<Index>(space), len = space.len;

    Index line_start = 0, line_end = len, pack = block * (THREADS * W::PACKS) + threadIdx.x;
    int across = THREADS;
    if constexpr (W::RANK > 1) {
        const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        const u32 warp_across = WARP >> map.warp_bits;
        const u32 stacked_bits = map.block_bits - map.warp_bits;
        const u32 warps_down = warp & ((1 << stacked_bits) - 1);
        const u32 down = ((warps_down * WARP + lane) << map.warp_bits) / WARP;
        const auto tile = divide(block, map.tiles_across);
        const Index line = min((tile.quotient << map.block_bits) + Index(down), Index(map.lines));
        across = THREADS >> map.block_bits;
        line_start = line * Index(map.line_len);
        line_end = line < Index(map.lines) ? line_start + Index(map.line_len) : 0;
        // A line owns the packs that start in it, so that all of them are aligned.
        pack = (line_start + W::WIDTH - 1) / W::WIDTH + tile.remainder * (across * W::PACKS) +
               (warp >> stacked_bits) * warp_across + (lane & (warp_across - 1));
    }

    typename W::Site at;
    UNROLLED(p, W::PACKS) {
        const Index flat = (pack + p * across) * W::WIDTH;
        at.spot[p] = W::spot(space, flat, flat < line_end ? len - flat : 0);
    }
    expr(at);
}
