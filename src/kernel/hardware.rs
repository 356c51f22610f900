//! What the planner knows of a device.

/// The figures that decide whether, and how, time steps are [blocked](super::Stage). Costs are in bytes
/// that move on chip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hardware {
    /// A step that moves no more than this finds its arrays in the cache, and is not blocked.
    pub cache_bytes: usize,
    /// The room on chip for the buffers of one tile.
    pub tile_bytes: usize,
    /// Whether tiles lie in ordinary caches, as on a CPU, and not in shared memory. An input is then read where it
    /// lies, and a tile can be swept by a [`Wavefront`](super::Wavefront).
    pub has_caches: bool,
    /// A row that is shorter than this runs on into the next, so that vectors stay full.
    pub short_row: usize,
    /// If a row of all the tile's buffers takes no more than this, its neighbours stay in the nearest cache.
    pub row_bytes: usize,
    /// How many tiles it takes to keep the device busy.
    pub workers: usize,
    /// The cost of a byte to or from memory.
    pub memory_cost: f64,
    /// The cost of starting one loop on one tile.
    pub loop_cost: f64,
    /// Starting a row takes as long as this many positions.
    pub row_cost: f64,
    /// A row at whose ends a load crosses an edge takes as long as this many more.
    pub edge_cost: f64,
    /// Whether steps are blocked wherever they can be, whatever that costs.
    pub always_blocks: bool,
}
