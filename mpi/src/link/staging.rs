//! Putting arrays where MPI can reach them.
//!
//! It uses the CPU's where they lie. A GPU's pass through a *stage*: one block that is kept from call to call.
//! For an MPI that is not CUDA-aware, that is page-locked memory on the host. For one that is, it is on the GPU,
//! but outside the pool, whose memory many MPIs fail to share with another process.

use std::ops::Range;

use arrayfuse::{
    Array, DType, Device, Result,
    raw::{self, Storage},
};

use super::wire::Span;
use crate::region::end_to_end;

/// A larger stage is freed after its call.
const MAX_KEPT_BYTES: usize = 256 << 20;
const MIN_BYTES: usize = 1 << 20;
/// Each array in a stage starts at a multiple of this, at which copies are fastest.
const ALIGNMENT: usize = 256;

pub(super) struct Staging {
    pub is_on_device: bool,
    /// The stage, and the GPU that it serves.
    kept: Option<(Storage, Device)>,
}

/// The memory of one transfer, which it keeps alive.
pub(super) struct Cargo {
    pub outgoing: Vec<Span>,
    pub incoming: Vec<Span>,
    /// The blocks that `outgoing` points into, if there is no stage.
    _sources: Vec<Storage>,
    /// Where the arrays that arrive will stay.
    homes: Vec<Storage>,
    /// The stage, and where they arrive in it.
    stage: Option<(Storage, Vec<Range<usize>>)>,
}

impl Staging {
    pub(super) fn new(is_on_device: bool) -> Self {
        Self { is_on_device, kept: None }
    }

    /// Evaluates what goes out, and makes room for what comes in.
    pub(super) fn load(
        &mut self,
        like: &Array,
        outgoing: &[Array],
        incoming: &[Vec<usize>],
    ) -> Result<Cargo> {
        let (device, dtype) = (like.device(), like.dtype());
        let allocate = |shape: &Vec<usize>| {
            Storage::allocate(&device, Array::zeros(shape, dtype)?.len() * dtype.size())
        };
        let homes = incoming.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        if !device.is_cuda() {
            let sources = outgoing.iter().map(raw::row_major).collect::<Result<Vec<_>>>()?;
            return Ok(Cargo {
                outgoing: sources.iter().map(|(block, at)| span(block).part(at.clone())).collect(),
                incoming: homes.iter().map(span).collect(),
                _sources: sources.into_iter().map(|(block, _)| block).collect(),
                homes,
                stage: None,
            });
        }

        let sizes = outgoing.iter().map(|array| array.len() * dtype.size());
        let mut places = aligned(sizes.chain(homes.iter().map(Storage::bytes)).collect());
        let stage = self.stage(&device, places.last().map_or(0, |last| last.end))?;
        let arrivals = places.split_off(outgoing.len());
        for (array, place) in outgoing.iter().zip(&places) {
            let (source, bytes) = raw::row_major(array)?;
            // SAFETY: no array shares the stage, and the source has been evaluated.
            unsafe { stage.copy_from(place.start, &source, bytes)? };
        }
        if self.is_on_device {
            // MPI knows nothing of the stream, and uses the context that is current.
            device.sync()?;
            raw::stream(&device)?;
        }
        let spans = |places: &[Range<usize>]| {
            places.iter().map(|place| span(&stage).part(place.clone())).collect()
        };
        let (outgoing, incoming) = (spans(&places), spans(&arrivals));
        Ok(Cargo { outgoing, incoming, _sources: vec![], homes, stage: Some((stage, arrivals)) })
    }

    fn stage(&mut self, gpu: &Device, bytes: usize) -> Result<Storage> {
        match &self.kept {
            Some((stage, owner)) if owner == gpu && stage.bytes() >= bytes => {
                return Ok(stage.clone());
            }
            _ => {}
        }
        let allocate =
            if self.is_on_device { Storage::allocate_unpooled } else { Storage::allocate_pinned };
        if bytes > MAX_KEPT_BYTES {
            return allocate(gpu, bytes);
        }
        self.kept = None;
        let stage = allocate(gpu, bytes.max(MIN_BYTES).next_power_of_two())?;
        Ok(self.kept.insert((stage, gpu.clone())).0.clone())
    }
}

impl Cargo {
    /// The arrays that have arrived.
    ///
    /// # Safety
    /// Each of the `incoming` spans has been filled with elements of `dtype`.
    pub(super) unsafe fn unload(self, shapes: &[Vec<usize>], dtype: DType) -> Result<Vec<Array>> {
        if let Some((stage, arrivals)) = &self.stage {
            for (home, place) in self.homes.iter().zip(arrivals) {
                // SAFETY: no array shares the home yet, and the caller vouches for the bytes.
                unsafe { home.copy_from(0, stage, place.clone())? };
            }
        }
        // SAFETY: the homes are now filled.
        self.homes
            .iter()
            .zip(shapes)
            .map(|(home, shape)| unsafe { home.to_array(shape, dtype) })
            .collect()
    }
}

fn span(block: &Storage) -> Span {
    Span { start: block.as_ptr(), bytes: block.bytes() }
}

/// A place for each of these sizes.
fn aligned(sizes: Vec<usize>) -> Vec<Range<usize>> {
    let rounded = Vec::from_iter(sizes.iter().map(|size| size.next_multiple_of(ALIGNMENT)));
    end_to_end(&rounded)
        .iter()
        .zip(sizes)
        .map(|(room, size)| room.start..room.start + size)
        .collect()
}
