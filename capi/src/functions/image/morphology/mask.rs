//! The mask of an erosion or a dilation.

use crate::functions::prelude::*;

/// The places that count, as boxes that cover them.
pub struct Mask {
    pub dims: Dims,
    pub boxes: Vec<Cuboid>,
}

#[derive(Clone, Copy)]
pub struct Cuboid {
    pub start: [usize; RANK],
    pub lengths: [usize; RANK],
}

impl Mask {
    /// Every place counts.
    pub fn full(dims: Dims) -> Self {
        Self { dims, boxes: vec![Cuboid { start: [0; RANK], lengths: dims.0 }] }
    }

    /// A place counts if its value, cast to `dtype`, is above 0. This evaluates the mask.
    pub fn read(mask: &Array, dtype: DType) -> Result<Self> {
        let dims @ Dims([rows, columns, ..]) = mask.dims();
        let counts = dtypes::convert(mask, dtype).greater(false).to_vec::<bool>()?;
        let mut boxes = Vec::new();
        for (line, counts) in counts.chunks(rows).enumerate() {
            let mut start = [0, line % columns, line / columns, 0];
            for run in counts.chunk_by(bool::eq) {
                boxes.extend(run[0].then_some(Cuboid { start, lengths: [run.len(), 1, 1, 1] }));
                start[0] += run.len();
            }
        }
        // Boxes of one cross-section that follow one another along a dim become one.
        for dim in [1, 2] {
            let section =
                |it: &Cuboid| [it.start, it.lengths].map(|all| Dims(all).with(Dim(dim), 0).0);
            boxes.sort_by_key(|it| (section(it), it.start[dim]));
            boxes.dedup_by(|next, kept| {
                let follows = section(next) == section(kept)
                    && next.start[dim] == kept.start[dim] + kept.lengths[dim];
                kept.lengths[dim] += usize::from(follows);
                follows
            });
        }
        Ok(Self { dims, boxes })
    }
}
