//! `cvt`: conversions between number types.

use super::decoder::Decoder;
use super::exact::{Format, Mode};
use super::float::{Style, single, single_bits};
use super::types::{Integer, Type};
use crate::machine::Operation;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    if decoder.name != "cvt" {
        return None;
    }
    if let Some(pair) = decoder.one_of(&["f16x2", "bf16x2"]) {
        return to_pair(decoder, if pair == "f16x2" { Format::F16 } else { Format::BF16 });
    }
    match (decoder.any_type()?, decoder.any_type()?) {
        (Type::Integer(to), Type::Integer(from)) if decoder.flag("sat") => {
            decoder.map(move |[a]| to.saturate(from.value(a)))
        }
        (Type::Integer(to), Type::Integer(from)) => {
            decoder.map(move |[a]| to.extend(from.extend(a)))
        }
        (Type::Float(to), Type::Integer(from)) => from_integer(decoder, to, from),
        (Type::Integer(to), Type::Float(from)) => to_integer(decoder, to, from),
        (Type::Float(to), Type::Float(from)) => between_floats(decoder, to, from),
    }
}

/// `.rni` and its kin, which round to a whole number.
fn integer_mode(decoder: &mut Decoder) -> Option<Mode> {
    decoder.take(|word| Mode::parse(word.strip_suffix('i')?))
}

/// In a conversion `.ftz` applies to `f32` values alone.
#[inline]
fn read(from: Format, flushes: bool, bits: u64) -> f64 {
    from.value(if flushes && from == Format::F32 { from.flush(bits) } else { bits })
}

fn from_integer(decoder: &mut Decoder, to: Format, from: Integer) -> Option<Operation> {
    let style = Style::take(decoder, to);
    let fits_i64 = from.is_signed() || from.bits < 64;
    if fits_i64 && style.is_native(Format::F32) {
        decoder.map(move |[a]| single_bits(from.extend(a) as i64 as f32))
    } else if fits_i64 && style.is_native(Format::F64) {
        decoder.map(move |[a]| (from.extend(a) as i64 as f64).to_bits())
    } else {
        decoder.map(move |[a]| style.finish(style.rounding.integer(from.value(a))))
    }
}

fn to_integer(decoder: &mut Decoder, to: Integer, from: Format) -> Option<Operation> {
    let (mode, flushes) = (integer_mode(decoder)?, decoder.flag("ftz"));
    decoder.ignore(&["sat"]);
    // Hardware takes NaN to 0 only when neither type has 64 bits.
    let nan = if from == Format::F64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    decoder.map(move |[a]| match mode.to_integer(read(from, flushes, a)) {
        whole if whole.is_nan() => nan,
        whole if to.is_signed() => to.saturate((whole as i64).into()),
        whole => to.saturate((whole as u64).into()),
    })
}

fn between_floats(decoder: &mut Decoder, to: Format, from: Format) -> Option<Operation> {
    let whole = integer_mode(decoder);
    let style = Style::take(decoder, to);
    let flushes = style.flushes;
    let value = move |bits| {
        let value = read(from, flushes, bits);
        whole.map_or(value, |mode| mode.to_integer(value))
    };
    let is_cast_from = |format| from == format && whole.is_none();
    if style.is_native(Format::F64) && is_cast_from(Format::F32) {
        decoder.map(|[a]| f64::from(single(a)).to_bits())
    } else if style.is_native(Format::F64) {
        decoder.map(move |[a]| value(a).to_bits())
    } else if style.is_native(Format::F32) {
        decoder.map(move |[a]| single_bits(value(a) as f32))
    } else {
        let style = Style { flushes: flushes && to == Format::F32, ..style };
        decoder.map(move |[a]| style.finish(style.rounding.float(value(a))))
    }
}

fn to_pair(decoder: &mut Decoder, to: Format) -> Option<Operation> {
    let from = decoder.float_type()?;
    let style = Style::take(decoder, to);
    let half = move |bits| style.finish(style.rounding.float(from.value(bits)));
    decoder.map(move |[high, low]| half(high) << 16 | half(low))
}
