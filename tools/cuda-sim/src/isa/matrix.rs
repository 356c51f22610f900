//! `mma.sync` in double precision: a warp multiplies two small matrices spread over its lanes.
//!
//! The lanes form 8 groups of 4. A group holds rows of `A`, `C` and `D` and a column of `B`.

use super::decoder::{Decoder, elements};
use super::exact::Format;
use crate::error::{Fault, Status};
use crate::lanes::{self, ALL, Row};
use crate::machine::{Operation, Preset, Register, Registers};

const GROUPS: usize = 8;
const GROUP: usize = 4;
const MAX_ROWS: usize = 16;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy)]
struct Shape {
    /// `m` in units of 8 rows. `n` is always 8.
    bands: usize,
    /// `k` in units of 4 columns.
    steps: usize,
}

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    let ("mma", [d, a, b, c]) = (decoder.name, decoder.operands) else { return None };
    let (shape, first_target) = decoder.take(|word| match word {
        "m8n8k4" => Some((Shape { bands: 1, steps: 1 }, 80)),
        "m16n8k4" => Some((Shape { bands: 2, steps: 1 }, 90)),
        "m16n8k8" => Some((Shape { bands: 2, steps: 2 }, 90)),
        "m16n8k16" => Some((Shape { bands: 2, steps: 4 }, 90)),
        _ => None,
    })?;
    // The layouts of `A` and `B` are told apart only by their order.
    let layouts = [(); 2].map(|()| decoder.one_of(&["row", "col"]));
    let is_double = (0..4).all(|_| decoder.float_type() == Some(Format::F64));
    let is_known = layouts == [Some("row"), Some("col")] && is_double;
    (is_known && decoder.flag("sync") && decoder.flag("aligned")).then_some(())?;
    decoder.ignore(&["rn"]);
    decoder.require_target(first_target)?;

    let d = decoder.destination_list(elements(d))?;
    let [a, b, c] = [a, b, c].map(|fragment| decoder.source_list(elements(fragment)));
    let (a, b, c) = (a?, b?, c?);
    let Shape { bands, steps } = shape;
    if [a.len(), b.len(), c.len(), d.len()] != [bands * steps, steps, 2 * bands, 2 * bands] {
        return None;
    }
    Some(Operation::Collective {
        members: decoder.resources.preset(Preset::Constant(ALL.into())),
        action: Box::new(move |state, active| {
            if active != ALL {
                let message = format!("mma needs a whole warp, but only {active:#010x} is here");
                return Err(Fault::new(Status::LAUNCH_FAILED, lanes::first(active), message));
            }
            let sums = multiply_add(shape, state.registers, [&a, &b, &c]);
            d.iter().zip(sums).for_each(|(&result, sum)| state.registers[result] = sum);
            Ok(())
        }),
    })
}

/// The fragments of `A * B + C`. Each element is a chain of fused steps, in the order of `k`.
fn multiply_add(shape: Shape, registers: &Registers, [a, b, c]: [&[Register]; 3]) -> [Row; 4] {
    let value = |register: Register, lane: usize| f64::from_bits(registers[register][lane]);
    let mut sums = [[0.0; GROUPS]; MAX_ROWS];
    let mut right = [[0.0; GROUPS]; MAX_DEPTH];
    let depth = shape.steps * GROUP;
    for (k, row) in right[..depth].iter_mut().enumerate() {
        *row = std::array::from_fn(|column| value(b[k / GROUP], column * GROUP + k % GROUP));
    }
    for (row, sum) in sums[..shape.bands * GROUPS].iter_mut().enumerate() {
        let (band, first_lane) = (row / GROUPS, row % GROUPS * GROUP);
        *sum =
            std::array::from_fn(|column| value(c[2 * band + column % 2], first_lane + column / 2));
        for (k, right) in right[..depth].iter().enumerate() {
            let left = value(a[k / GROUP * shape.bands + band], first_lane + k % GROUP);
            *sum = std::array::from_fn(|column| left.mul_add(right[column], sum[column]));
        }
    }
    std::array::from_fn(|index| {
        lanes::row(|lane| {
            sums[index / 2 * GROUPS + lane / GROUP][lane % GROUP * 2 + index % 2].to_bits()
        })
    })
}
