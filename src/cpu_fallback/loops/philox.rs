//! Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
//!
//! Each 32-bit word has a 64-bit lane to itself, whose upper half is ignored. A round's products
//! are then one vector instruction each, and need no shuffle.

use super::isa::Isa;

const ROUNDS: u64 = 10;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
/// What the key's words gain each round.
const KEY_STEPS: [u64; 2] = [0x9e37_79b9, 0xbb67_ae85];
const WORD: u64 = u32::MAX as u64;

/// As a [`Loop`](super::Loop), with an output for each half of the blocks.
pub(in crate::cpu_fallback) type PhiloxLoop = unsafe fn([*mut u8; 2], [*const u8; 3], usize);

/// Writes the first `HALVES` outputs. With `ONE_STREAM`, the last two operands are uniform.
pub(super) fn blocks<I: Isa, const HALVES: usize, const ONE_STREAM: bool>() -> PhiloxLoop {
    // SAFETY: the machine has `I`, and each pointer has `len` elements, or one if it is uniform.
    |halves, operands, len| unsafe {
        I::run(
            #[inline(always)]
            move || {
                let [low, high, key] = operands.map(<*const u8>::cast::<u64>);
                let stream = if ONE_STREAM { (*high, *key) } else { (0, 0) };
                for i in 0..len {
                    let (high, key) = if ONE_STREAM { stream } else { (*high.add(i), *key.add(i)) };
                    let block = block(*low.add(i), high, key);
                    for half in 0..HALVES {
                        halves[half].cast::<u64>().add(i).write(block[half]);
                    }
                }
            },
        )
    }
}

#[inline(always)]
fn block(low: u64, high: u64, key: u64) -> [u64; 2] {
    let [mut a, mut b, mut c, mut d] = [low, low >> 32, high, high >> 32];
    for round in 0..ROUNDS {
        let (first, second) = ((a & WORD) * MULTIPLIERS[0], (c & WORD) * MULTIPLIERS[1]);
        a = (second >> 32) ^ b ^ key.wrapping_add(round * KEY_STEPS[0]);
        c = (first >> 32) ^ d ^ (key >> 32).wrapping_add(round * KEY_STEPS[1]);
        (b, d) = (second, first);
    }
    [a & WORD | b << 32, c & WORD | d << 32]
}

#[cfg(test)]
mod tests {
    use super::super::Level;

    /// Random123's `kat_vectors`: the counter, the key and the block.
    const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
        ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
        ([!0; 4], [!0; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
        (
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
            [0xa4093822, 0x299f31d0],
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
        ),
    ];

    #[test]
    fn every_loop_gives_the_published_answers() {
        const LEN: usize = 37;
        let repeated = |words: &[u32]| [u64::from(words[0]) | u64::from(words[1]) << 32; LEN];
        for (counter, key, block) in KNOWN {
            let operands = [&counter[..2], &counter[2..], &key].map(repeated);
            for (level, halves) in Level::available().flat_map(|level| [(level, 1), (level, 2)]) {
                for run in level.philox(halves == 2) {
                    let (mut out, from) =
                        ([[0; LEN]; 2], operands.each_ref().map(|x| x.as_ptr().cast()));
                    // SAFETY: each array has `LEN` elements.
                    unsafe { run(out.each_mut().map(|half| half.as_mut_ptr().cast()), from, LEN) };
                    let expected = [&block[..2], &block[2..]].map(repeated);
                    assert_eq!(out[..halves], expected[..halves], "{level:?}");
                }
            }
        }
    }
}
