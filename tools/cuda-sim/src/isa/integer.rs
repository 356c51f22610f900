//! Integer arithmetic.

use super::decoder::{Decoder, compute};
use super::types::Integer;
use crate::lanes::{self, WARP};
use crate::machine::Operation;

/// PTX leaves the result of dividing by zero open. This one is hard to mistake for a right answer.
const DIVIDED_BY_ZERO: u64 = u64::MAX;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    let ty = decoder.integer_type()?;
    let sets_carry = decoder.flag("cc");
    if sets_carry || matches!(decoder.name, "addc" | "subc" | "madc") {
        return with_carry(decoder, ty, sets_carry);
    }
    let name = decoder.name;
    match name {
        "add" if decoder.flag("sat") => {
            decoder.map(move |[a, b]| ty.saturate(ty.value(a) + ty.value(b)))
        }
        "sub" if decoder.flag("sat") => {
            decoder.map(move |[a, b]| ty.saturate(ty.value(a) - ty.value(b)))
        }
        "add" => decoder.map(|[a, b]| a.wrapping_add(b)),
        "sub" => decoder.map(|[a, b]| a.wrapping_sub(b)),
        "mul" if decoder.flag("hi") => decoder.map(move |[a, b]| high(ty, a, b)),
        "mad" if decoder.flag("hi") => decoder.map(move |[a, b, c]| high(ty, a, b).wrapping_add(c)),
        "mul" | "mad" | "mul24" | "mad24" => {
            decoder.one_of(&["lo", "wide"])?;
            let ty = if name.ends_with("24") { Integer::new(24, ty.is_signed()) } else { ty };
            let product = move |a, b| ty.extend(a).wrapping_mul(ty.extend(b));
            if name.starts_with("mul") {
                decoder.map(move |[a, b]| product(a, b))
            } else {
                decoder.map(move |[a, b, c]| product(a, b).wrapping_add(c))
            }
        }
        "div" => decoder.map(move |[a, b]| divide(ty, a, b).0),
        "rem" => decoder.map(move |[a, b]| divide(ty, a, b).1),
        "neg" => decoder.map(|[a]| a.wrapping_neg()),
        "abs" => decoder.map(move |[a]| (ty.extend(a) as i64).unsigned_abs()),
        "min" => decoder.map(move |[a, b]| ty.min(a, b)),
        "max" => decoder.map(move |[a, b]| ty.max(a, b)),
        "sad" => decoder.map(move |[a, b, c]| ty.rank(a).abs_diff(ty.rank(b)).wrapping_add(c)),
        "dp4a" | "dp2a" => dot(decoder, ty),
        _ => None,
    }
}

/// The dot product of the bytes or halves of one register with bytes of another.
fn dot(decoder: &mut Decoder, ty: Integer) -> Option<Operation> {
    let (count, first_byte) = match decoder.name {
        "dp4a" => (4, 0),
        _ => (2, if decoder.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let part = Integer::new(32 / count, ty.is_signed());
    let byte = Integer::new(8, decoder.integer_type()?.is_signed());
    decoder.map(move |[a, b, c]| {
        (0..count).fold(c, |sum, index| {
            let (a, b) = (a >> (index * part.bits), b >> (8 * (first_byte + index)));
            sum.wrapping_add(part.extend(a).wrapping_mul(byte.extend(b)))
        })
    })
}

/// The upper half of a product.
#[inline]
fn high(ty: Integer, a: u64, b: u64) -> u64 {
    if ty.bits < 64 {
        ty.extend(a).wrapping_mul(ty.extend(b)) >> ty.bits
    } else {
        (ty.value(a).wrapping_mul(ty.value(b)) >> 64) as u64
    }
}

/// The quotient and the remainder.
#[inline]
fn divide(ty: Integer, a: u64, b: u64) -> (u64, u64) {
    let (a, b) = (ty.extend(a), ty.extend(b));
    let quotient = match b {
        0 => return (DIVIDED_BY_ZERO, DIVIDED_BY_ZERO),
        _ if ty.is_signed() => (a as i64).wrapping_div(b as i64) as u64,
        _ => a / b,
    };
    (quotient, a.wrapping_sub(quotient.wrapping_mul(b)))
}

/// The instructions that chain into wider arithmetic through a carry flag.
fn with_carry(decoder: &mut Decoder, ty: Integer, sets_carry: bool) -> Option<Operation> {
    let result = decoder.destination(decoder.operands.first()?)?;
    let (stem, suffix) = decoder.name.split_at_checked(3)?;
    let (term, [a, b, c]): (fn(Integer, u64, u64) -> u64, _) = match (stem, suffix) {
        ("add" | "sub", "" | "c") => (|_, a, _| a, decoder.sources().map(|[a, c]| [a, a, c])?),
        ("mad", "" | "c") if decoder.flag("hi") => (high, decoder.sources()?),
        ("mad", "" | "c") if decoder.flag("lo") => {
            (|_, a, b| a.wrapping_mul(b), decoder.sources()?)
        }
        _ => return None,
    };
    let (sign, uses_carry) = (if stem == "sub" { -1 } else { 1 }, u64::from(suffix == "c"));
    let carry = decoder.resources.carry;
    compute(move |state, active| {
        let registers = &mut *state.registers;
        let totals: [i128; WARP] = std::array::from_fn(|lane| {
            let [a, b, c, carry] = [a, b, c, carry].map(|source| registers[source][lane]);
            let addend = i128::from(c & ty.mask) + i128::from(carry & uses_carry);
            i128::from(term(ty, a, b) & ty.mask) + sign * addend
        });
        registers.write(result, active, &lanes::row(|lane| totals[lane] as u64));
        if sets_carry {
            registers.write(carry, active, &lanes::row(|lane| (totals[lane] >> ty.bits) as u64));
        }
        Ok(())
    })
}
