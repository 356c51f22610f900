//! Connected regions.

use crate::{functions::prelude::*, rules::borders::Neighbours};

/// The regions of `mask` that hold a pixel of `seeds`. Corners connect too. All three are `Bool`
/// with the same dims, and dims 2 and 3 are a batch. A seed outside the mask is ignored.
pub(super) fn seeded_regions(mask: &Array, seeds: &Array) -> Result<Array> {
    let mut reached = mask & seeds;
    loop {
        let around = Neighbours::new(&reached, 1, AF_PAD_ZERO)?;
        let mut grown = reached.clone();
        for place in 0..9 {
            grown = grown | around.at(place % 3 - 1, place / 3 - 1)?;
        }
        grown = grown & mask;
        grown.eval()?;
        if !grown.not_equal(&reached).any(..)?.item::<bool>()? {
            return Ok(grown);
        }
        reached = grown;
    }
}
