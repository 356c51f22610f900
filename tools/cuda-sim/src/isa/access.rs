//! Loads, stores, atomics and address conversions.

use super::decoder::{Decoder, compute, elements};
use super::exact::{Format, Mode, Rounding};
use super::float::Style;
use super::types::{Integer, Type};
use crate::error::Outcome;
use crate::lanes::{self, Lanes, Row, WARP};
use crate::machine::{Operation, Register, Registers, State};
use crate::memory::{Direction, GENERIC, Request, Space};
use crate::ptx::Operand;

/// Ordering and caching, which change no value when threads take turns.
const HINTS: &[&str] = &[
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
    "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt",
];

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    // This modifier adds a last operand, the policy.
    let hints = usize::from(decoder.flag("L2::cache_hint"));
    let operands = &decoder.operands[..decoder.operands.len().checked_sub(hints)?];
    match (decoder.name, operands) {
        ("ld" | "ldu", [to, address]) => load(decoder, elements(to), address),
        ("st", [address, from]) => store(decoder, address, elements(from)),
        ("atom", [old, address, values @ ..]) => atomic(decoder, old, address, values),
        ("red", [address, values @ ..]) => atomic(decoder, &Operand::Name("_"), address, values),
        ("cvta", _) => {
            decoder.one_of(&["u64"])?;
            let shift = if space(decoder).is_window() { GENERIC } else { 0 };
            let shift = if decoder.flag("to") { shift.wrapping_neg() } else { shift };
            decoder.map(move |[address]| address.wrapping_add(shift))
        }
        ("isspacep", _) => {
            let space = space(decoder);
            decoder.map(move |[address]| (Space::of(address) == space).into())
        }
        ("prefetch" | "prefetchu" | "createpolicy", [_, ..]) => {
            decoder.ignore(&["global", "local", "L1", "L2", "fractional", "b64"]);
            ignore_cache_levels(decoder);
            compute(|_, _| Ok(()))
        }
        _ => None,
    }
}

/// Drops eviction priorities and prefetch sizes, such as `.L2::128B`.
pub(super) fn ignore_cache_levels(decoder: &mut Decoder) {
    let is_level = |word: &str| word.starts_with("L1::") || word.starts_with("L2::");
    while decoder.take(|word| is_level(word).then_some(())).is_some() {}
}

pub(super) fn space(decoder: &mut Decoder) -> Space {
    let named = decoder.take(|word| match word {
        "global" | "const" => Some(Space::Global),
        "shared" | "shared::cta" => Some(Space::Shared),
        "local" => Some(Space::Local),
        "param" | "param::entry" | "param::func" => Some(Space::Parameter),
        _ => None,
    });
    named.unwrap_or(Space::Generic)
}

/// The memory operand of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Place {
    space: Space,
    base: Register,
    offset: u64,
    /// In bytes, over all the elements of a vector.
    width: usize,
}

impl Place {
    fn take(
        decoder: &mut Decoder,
        operand: &Operand,
        element: Integer,
        count: usize,
    ) -> Option<Self> {
        decoder.ignore(HINTS);
        ignore_cache_levels(decoder);
        let declared = decoder.take(|word| word.strip_prefix('v')?.parse().ok()).unwrap_or(1);
        let width = element.bits as usize / 8 * count;
        if declared != count || !width.is_power_of_two() || width > 32 {
            return None;
        }
        let space = space(decoder);
        Self::new(decoder, space, operand, width)
    }

    pub fn new(
        decoder: &mut Decoder,
        space: Space,
        operand: &Operand,
        width: usize,
    ) -> Option<Self> {
        let Operand::Address(base, offset) = operand else { return None };
        if matches!(space, Space::Shared | Space::Generic) {
            decoder.resources.shared_grain = decoder.resources.shared_grain.min(width);
        }
        Some(Self { space, base: decoder.source(base)?, offset: *offset, width })
    }

    #[inline(always)]
    pub fn addresses(self, registers: &Registers) -> Row {
        let mask = if self.space.is_window() { u32::MAX.into() } else { u64::MAX };
        let bases = &registers[self.base];
        lanes::row(|lane| bases[lane].wrapping_add(self.offset) & mask)
    }

    #[inline]
    fn visit(
        self,
        state: &mut State,
        direction: Direction,
        lanes: Lanes,
        mut visit: impl FnMut(&mut Registers, usize, &mut [u8]),
    ) -> Outcome {
        let State { registers, memory } = state;
        let addresses = &self.addresses(registers);
        let request = Request { direction, width: self.width, addresses, lanes };
        memory.access(self.space, request, |lane, bytes| visit(registers, lane, bytes))
    }
}

#[inline(always)]
fn read(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

#[inline(always)]
fn write(bytes: &mut [u8], value: u64) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

/// Calls a function with the size of an element as a constant, so that its copies are single moves.
macro_rules! sized {
    ($element:expr, $function:ident $arguments:tt) => {
        match $element.bits {
            8 => $function::<1> $arguments,
            16 => $function::<2> $arguments,
            32 => $function::<4> $arguments,
            _ => $function::<8> $arguments,
        }
    };
}

fn load(decoder: &mut Decoder, to: &[Operand], address: &Operand) -> Option<Operation> {
    let element = decoder.any_type()?.storage();
    let place = Place::take(decoder, address, element, to.len())?;
    let results = decoder.destination_list(to)?;
    let is_named =
        matches!(address, Operand::Address(base, _) if matches!(**base, Operand::Integer(_)));
    let is_uniform = is_named && place.space == Space::Parameter;
    sized!(element, load_elements(place, element, results, is_uniform))
}

/// `is_uniform` says that every lane has the same address in parameter space.
fn load_elements<const SIZE: usize>(
    place: Place,
    element: Integer,
    results: Vec<Register>,
    is_uniform: bool,
) -> Option<Operation> {
    compute(move |state, active| {
        // A kernel parameter, unlike the slot of a call, is the same for all: one lane can fetch it.
        let is_broadcast =
            is_uniform && Space::of(GENERIC + state.registers[place.base][0]) == Space::Parameter;
        let first = lanes::first(active);
        let readers = if is_broadcast { 1 << first } else { active };
        place.visit(state, Direction::Read, readers, |registers, lane, bytes| {
            for (&result, bytes) in results.iter().zip(bytes.as_chunks::<SIZE>().0) {
                registers[result][lane] = element.extend(read(bytes));
            }
        })?;
        if is_broadcast {
            for &result in &results {
                let value = state.registers[result][first];
                state.registers.write(result, active, &[value; WARP]);
            }
        }
        Ok(())
    })
}

fn store(decoder: &mut Decoder, address: &Operand, from: &[Operand]) -> Option<Operation> {
    let element = decoder.any_type()?.storage();
    let place = Place::take(decoder, address, element, from.len())?;
    let sources = decoder.source_list(from)?;
    sized!(element, store_elements(place, sources))
}

fn store_elements<const SIZE: usize>(place: Place, sources: Vec<Register>) -> Option<Operation> {
    compute(move |state, active| {
        place.visit(state, Direction::Write, active, |registers, lane, bytes| {
            for (&source, bytes) in sources.iter().zip(bytes.as_chunks_mut::<SIZE>().0) {
                write(bytes, registers[source][lane]);
            }
        })
    })
}

/// The integer operations of atomics and warp reductions, from the old value and the operand.
pub(super) fn combiner(name: &str) -> Option<fn(Integer, u64, u64) -> u64> {
    Some(match name {
        "add" => |_, a, b| a.wrapping_add(b),
        "min" => Integer::min,
        "max" => Integer::max,
        "and" => |_, a, b| a & b,
        "or" => |_, a, b| a | b,
        "xor" => |_, a, b| a ^ b,
        "exch" => |_, _, b| b,
        "inc" => |ty, a, limit| if a >= limit & ty.mask { 0 } else { a + 1 },
        "dec" => |ty, a, limit| if a == 0 || a > limit & ty.mask { limit } else { a - 1 },
        _ => return None,
    })
}

fn atomic(
    decoder: &mut Decoder,
    old: &Operand,
    address: &Operand,
    values: &[Operand],
) -> Option<Operation> {
    let ty = decoder.any_type()?;
    let place = Place::take(decoder, address, ty.storage(), 1)?;
    let old = decoder.destination(old)?;
    let values = decoder.source_list(values)?;
    let update: Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync> =
        match (ty, values.len()) {
            (Type::Integer(ty), 2) if decoder.flag("cas") => Box::new(
                move |found, expected, new| if found == expected & ty.mask { new } else { found },
            ),
            (Type::Integer(ty), 1) => {
                let combine = decoder.take(combiner)?;
                Box::new(move |found, value, _| combine(ty, found, value))
            }
            (Type::Float(format), 1) if decoder.flag("add") => {
                decoder.ignore(&["noftz"]);
                let rounding = Rounding { format, mode: Mode::Nearest };
                // Hardware flushes subnormal f32 numbers in global memory.
                let flushes = format == Format::F32 && place.space != Space::Shared;
                let style = Style { rounding, flushes, saturates: false };
                Box::new(move |found, value, _| {
                    style.finish(rounding.add(style.read(found), style.read(value)))
                })
            }
            _ => return None,
        };
    let (first, last) = (values[0], values[values.len() - 1]);
    compute(move |state, active| {
        place.visit(state, Direction::Atomic, active, |registers, lane, bytes| {
            let found = read(bytes);
            write(bytes, update(found, registers[first][lane], registers[last][lane]));
            registers[old][lane] = found;
        })
    })
}
