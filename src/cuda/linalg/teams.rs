//! How many threads take each matrix, and where they keep it. `sheets.cuh` explains the words.

use crate::cuda::driver::Limits;

pub(super) const WARP: usize = 32;
/// The most threads in a block of warps that each work alone, and in a wide team.
pub(super) const MOST_THREADS: [usize; 2] = [128, 512];
/// Teams grow until a warp's sheets take about this much, which leaves room for two dozen warps on an H100.
const WARP_BYTES: usize = 9 << 10;
/// A tall matrix whose sheet is larger than this gets a wide team.
const NARROW_BYTES: usize = 16 << 10;
/// A block of several warps takes at most this much, so that little of a multiprocessor's memory is left over.
const BLOCK_BYTES: usize = 20 << 10;
/// What a wide team's folds take.
const STATIC_BYTES: usize = 1 << 10;

/// What a solver needs for one matrix.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The rows and the columns of its sheet.
    pub sheet: [usize; 2],
    pub least_threads: usize,
    /// The rows of the matrix, if the solver has a kernel for wide teams.
    pub height: Option<usize>,
}

pub(super) struct Teams {
    /// The threads in each.
    pub size: usize,
    pub is_wide: bool,
    pub sheet_pitch: usize,
    pub sheet_len: usize,
    /// The crews in a block.
    pub crews: usize,
    /// The shared memory of a block. It is `None` if the sheets are in the scratch.
    pub shared_bytes: Option<usize>,
}

impl Teams {
    pub(super) fn choose(needs: Needs, element_bytes: usize, limits: &Limits) -> Self {
        let sheet_pitch = needs.sheet[0] | 1;
        let len = sheet_pitch * needs.sheet[1];
        let bytes = len * element_bytes;
        if let Some(height) = needs.height.filter(|&height| height > WARP && bytes > NARROW_BYTES) {
            let size = height.next_power_of_two().min(MOST_THREADS[1]);
            let shared_bytes = (bytes + STATIC_BYTES <= limits.max_shared_bytes).then_some(bytes);
            return Self {
                size,
                is_wide: true,
                sheet_pitch,
                sheet_len: len,
                crews: 1,
                shared_bytes,
            };
        }
        let size = (WARP * bytes).div_ceil(WARP_BYTES).max(needs.least_threads);
        let size = size.next_power_of_two().min(WARP);
        // An odd multiple of the size puts the teams of a warp in different banks.
        let sheet_len = (len.div_ceil(size) | 1) * size;
        let warp_bytes = WARP / size * sheet_len * element_bytes;
        let crews = (BLOCK_BYTES / warp_bytes).clamp(1, MOST_THREADS[0] / WARP);
        let shared_bytes = Some(crews * warp_bytes);
        Self { size, is_wide: false, sheet_pitch, sheet_len, crews, shared_bytes }
    }

    pub(super) fn crew_size(&self) -> usize {
        self.size.max(WARP)
    }
}
