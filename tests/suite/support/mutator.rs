//! Seeded damage to files, of the kinds that parsers trip over.

use std::{env, ops::Range};

use super::dice::Dice;

const EXTREMES: [u64; 9] =
    [0, 1, 0xff, 0xffff, 0x7fff_ffff, 0xffff_ffff, 1 << 40, i64::MAX as u64, u64::MAX];

/// The seeds of a test that has `count` of them by default. `ARRAYFUSE_FUZZ_SCALE` multiplies that.
pub fn seeds(count: u64) -> Range<u64> {
    0..count * env::var("ARRAYFUSE_FUZZ_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

impl Dice {
    /// Makes up to three changes, half of them to a number that starts at one of `fields`.
    pub fn damage(&mut self, bytes: &mut Vec<u8>, fields: &[usize]) {
        for _ in 0..=self.below(3) {
            let start = self.below(bytes.len() + 1);
            let stretch = start..bytes.len().min(start + 1 + self.below(48));
            match self.below(8) {
                0 => bytes.truncate(start),
                1 => _ = bytes.drain(stretch),
                2 => _ = bytes.splice(start..start, bytes[stretch].to_vec()),
                3 if start < bytes.len() => bytes[start] ^= 1 << self.below(8),
                _ => {
                    let field = self.pick(fields);
                    self.rewrite(bytes.get_mut(field..).unwrap_or_default());
                }
            }
        }
    }

    /// Makes the little-endian number at the start of `bytes` extreme, or slightly wrong.
    fn rewrite(&mut self, bytes: &mut [u8]) {
        let (width, mut old) = (self.pick(&[1, 2, 4, 8]).min(bytes.len()), [0; 8]);
        old[..width].copy_from_slice(&bytes[..width]);
        let near = u64::from_le_bytes(old).wrapping_add(self.below(17) as u64).wrapping_sub(8);
        let new = if self.below(2) == 0 { near } else { self.pick(&EXTREMES) };
        bytes[..width].copy_from_slice(&new.to_le_bytes()[..width]);
    }
}
