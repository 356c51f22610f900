//! The positions at which a mask is true.
//!
//! Their number decides a shape, so the host has to wait for the mask. On the CPU it then lists the
//! positions itself, since one pass over bytes is several times as fast as a scan and a scatter.

use std::{mem::MaybeUninit, ptr, slice};

use crate::{
    array::Array,
    device::Buffer,
    dtype::DType,
    error::{Error, Result},
    graph::{Bounds, Primitive},
    kernel::ScatterOp,
    layout::{Layout, Shape},
    origin, s,
};

impl Array {
    /// The row-major positions of the elements that are not zero, as `I64`: `numpy.flatnonzero`.
    ///
    /// # Errors
    /// Any failure found while evaluating this array, which happens at once.
    #[track_caller]
    pub fn nonzero(&self) -> Result<Self> {
        let _origin = origin::enter();
        let mask = self.cast(DType::Bool);
        if self.is_empty() || self.device().is_cuda() {
            placed(&mask.flatten())
        } else {
            listed(&mask)
        }
    }
}

/// Scatters each position to the count of true elements before it.
fn placed(mask: &Array) -> Result<Array> {
    let running_count = mask.cumsum(0)?;
    running_count.eval()?;
    let count = if mask.is_empty() { 0 } else { running_count.slice(s![-1])?.item()? };
    let positions = Array::positions(&mask.device(), mask.len())?;
    let inputs = [positions.reshape([1, mask.len(), 1])?, mask.select(running_count - 1, -1)];
    let layout = Layout::row_major(Shape::from_iter([1, count, 1]));
    Ok(Array::from_primitive(Primitive::Scatter(ScatterOp::Place), inputs, DType::I64, layout)
        .flatten())
}

/// For a mask on the CPU that is not empty.
fn listed(mask: &Array) -> Result<Array> {
    let (buffer, range) = mask.row_major_bytes()?;
    let start = ptr::with_exposed_provenance::<u8>(buffer.address().0 + range.start);
    // SAFETY: these bytes lie in the host's memory, and nothing writes a buffer while we share it.
    let flags = unsafe { slice::from_raw_parts(start, range.len()) };
    // Sums of so few flags fit in bytes, which a vector holds the most of.
    let count = flags.chunks(128).map(|some| usize::from(some.iter().sum::<u8>())).sum();
    let layout = Layout::row_major(Shape::from_iter([count]));
    let positions = Array::from_buffer(mask.device(), DType::I64, layout, |device| {
        // SAFETY: nothing else has seen the buffer, which is aligned, and `list` fills it.
        unsafe {
            let positions = Buffer::uninit(device, count * size_of::<i64>())?;
            if count > 0 {
                let start = ptr::with_exposed_provenance_mut(positions.address().0);
                list(flags, slice::from_raw_parts_mut(start, count));
            }
            Ok::<_, Error>(positions)
        }
    })?;
    positions.node().narrow_bounds(Bounds { low: 0, high: flags.len() as i128 - 1 });
    Ok(positions)
}

/// For each byte, the places of the bits that are set, and then zeros.
static PLACES: [[i64; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut found) = (byte, 0);
        while rest != 0 {
            table[byte][found] = rest.trailing_zeros() as i64;
            (rest, found) = (rest & (rest - 1), found + 1);
        }
        byte += 1;
    }
    table
};

/// Fills `positions` with those of the `flags` that are 1 and not 0.
///
/// Eight flags are taken at once, with no branch on their values: eight positions are written, and the
/// next overwrite those that were too many.
fn list(flags: &[u8], positions: &mut [MaybeUninit<i64>]) {
    const RUN: usize = 64;
    /// Multiplying eight flags by these brings their sum, and their bits, to the top byte.
    const SUM: u64 = 0x0101_0101_0101_0101;
    const BITS: u64 = 0x0102_0408_1020_4080;

    let mut found = 0;
    for (run, first) in flags.chunks(RUN).zip((0..).step_by(RUN)) {
        let words = run.as_chunks::<8>().0.iter().map(|&word| u64::from_le_bytes(word));
        let is_whole = run.len() == RUN;
        if is_whole && words.clone().fold(0, |any, word| any | word) == 0 {
            continue;
        }
        if !is_whole || positions.len() - found < RUN {
            for (_, position) in run.iter().zip(first..).filter(|&(&flag, _)| flag != 0) {
                positions[found].write(position);
                found += 1;
            }
            continue;
        }
        for (word, first) in words.zip((first..).step_by(8)) {
            let places = PLACES[(word.wrapping_mul(BITS) >> 56) as usize];
            positions[found..][..8].write_copy_of_slice(&places.map(|place| first + place));
            found += (word.wrapping_mul(SUM) >> 56) as usize;
        }
    }
    assert_eq!(found, positions.len(), "a `Bool` is 0 or 1");
}
