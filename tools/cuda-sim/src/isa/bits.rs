//! Moves, logic, shifts and bit fields.

use super::decoder::{Decoder, compute, elements, lanewise};
use super::types::Integer;
use crate::lanes;
use crate::machine::Operation;
use crate::ptx::Operand;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    let ty = decoder.any_type()?.storage();
    let unused = 64 - ty.bits;
    match decoder.name {
        "mov" => mov(decoder, ty),
        "selp" => decoder.map(|[a, b, choice]| if choice & 1 == 1 { a } else { b }),
        "and" => decoder.map(|[a, b]| a & b),
        "or" => decoder.map(|[a, b]| a | b),
        "xor" => decoder.map(|[a, b]| a ^ b),
        "not" => decoder.map(|[a]| !a),
        "cnot" => decoder.map(move |[a]| (a & ty.mask == 0).into()),
        "lop3" => decoder.map(|[a, b, c, table]| look_up(a, b, c, table)),
        "shl" => decoder.map(|[a, by]| a.unbounded_shl(by as u32)),
        "shr" if ty.is_signed() => {
            decoder.map(move |[a, by]| (ty.extend(a) as i64).unbounded_shr(by as u32) as u64)
        }
        "shr" => decoder.map(move |[a, by]| (a & ty.mask).unbounded_shr(by as u32)),
        "shf" => funnel(decoder),
        "popc" => decoder.map(move |[a]| (a & ty.mask).count_ones().into()),
        "clz" => decoder.map(move |[a]| ((a & ty.mask).leading_zeros() - unused).into()),
        "brev" => decoder.map(move |[a]| a.reverse_bits() >> unused),
        "bfind" => find(decoder, ty),
        "bfe" => decoder.map(move |[a, start, length]| extract(ty, a, start as u8, length as u8)),
        "bfi" => decoder.map(|[field, base, start, length]| {
            let start = u32::from(start as u8);
            let mask = ones(length as u8).unbounded_shl(start);
            base & !mask | field.unbounded_shl(start) & mask
        }),
        "prmt" => decoder.map(|[low, high, selector]| permute(join(low, high), selector)),
        _ => None,
    }
}

fn mov(decoder: &mut Decoder, ty: Integer) -> Option<Operation> {
    let [to, from] = decoder.operands else { return None };
    let part = |count: usize| Integer::new(ty.bits / count as u32, false);
    match (elements(to).len(), elements(from).len()) {
        (1, 1) => decoder.map(|[a]| a),
        (1, count @ (2 | 4)) if ty.bits >= 16 => pack(decoder, to, from, part(count)),
        (count @ (2 | 4), 1) if ty.bits >= 16 => unpack(decoder, to, from, part(count)),
        _ => None,
    }
}

fn pack(decoder: &mut Decoder, to: &Operand, from: &Operand, part: Integer) -> Option<Operation> {
    let whole = decoder.destination(to)?;
    let pair = move |low: u64, high: u64| low & part.mask | (high & part.mask) << part.bits;
    match decoder.source_list(elements(from))?[..] {
        [a, b] => lanewise(whole, [a, b], move |[a, b]| pair(a, b)),
        [a, b, c, d] => lanewise(whole, [a, b, c, d], move |[a, b, c, d]| {
            pair(a, b) | pair(c, d) << (2 * part.bits)
        }),
        _ => None,
    }
}

fn unpack(decoder: &mut Decoder, to: &Operand, from: &Operand, part: Integer) -> Option<Operation> {
    let (parts, whole) = (decoder.destination_list(elements(to))?, decoder.source(from)?);
    compute(move |state, active| {
        let whole = state.registers[whole];
        for (&register, index) in parts.iter().zip(0..) {
            let values = lanes::row(|lane| whole[lane] >> (index * part.bits) & part.mask);
            state.registers.write(register, active, &values);
        }
        Ok(())
    })
}

/// The 64 bits of two 32-bit registers.
#[inline]
fn join(low: u64, high: u64) -> u64 {
    high << 32 | low & 0xffff_ffff
}

#[inline]
fn ones(count: u8) -> u64 {
    !u64::MAX.unbounded_shl(count.into())
}

fn funnel(decoder: &mut Decoder) -> Option<Operation> {
    let is_left = decoder.one_of(&["l", "r"])? == "l";
    let wraps = decoder.one_of(&["wrap", "clamp"])? == "wrap";
    decoder.map(move |[low, high, by]| {
        let by = if wraps { by as u32 % 32 } else { (by as u32).min(32) };
        join(low, high) >> if is_left { 32 - by } else { by }
    })
}

/// The highest bit that is not a sign bit.
fn find(decoder: &mut Decoder, ty: Integer) -> Option<Operation> {
    let as_shift = decoder.flag("shiftamt");
    decoder.map(move |[a]| {
        let bits = if ty.value(a) < 0 { !a } else { a } & ty.mask;
        let position = bits.checked_ilog2().map(|at| if as_shift { ty.bits - 1 - at } else { at });
        position.unwrap_or(u32::MAX).into()
    })
}

#[inline]
fn extract(ty: Integer, value: u64, start: u8, length: u8) -> u64 {
    let shifted = ty.value(value).unbounded_shr(start.into()) as u64;
    match length {
        0 => 0,
        _ => Integer::new(length.min(64).into(), ty.is_signed()).extend(shifted),
    }
}

#[inline]
fn look_up(a: u64, b: u64, c: u64, table: u64) -> u64 {
    (0..8).fold(0, |result, entry| {
        let matching = |input: u64, bit: u32| if entry & bit == 0 { !input } else { input };
        let wanted = (table >> entry & 1).wrapping_neg();
        result | wanted & matching(a, 4) & matching(b, 2) & matching(c, 1)
    })
}

/// Each nibble of `selector` picks a byte, or with its top bit that byte's sign.
#[inline]
fn permute(bytes: u64, selector: u64) -> u64 {
    (0..4).fold(0, |result, index| {
        let nibble = selector >> (4 * index);
        let byte = (bytes >> (8 * (nibble & 7))) as i8;
        let byte = if nibble & 8 == 0 { byte } else { byte >> 7 };
        result | u64::from(byte as u8) << (8 * index)
    })
}
