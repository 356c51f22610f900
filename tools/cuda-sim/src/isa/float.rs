//! Floating-point arithmetic.
//!
//! Approximate instructions give the host's best result, which is within their documented error.

use super::decoder::Decoder;
use super::exact::{Format, Mode, Rounding};
use crate::machine::Operation;

/// The modifiers that floating-point instructions share.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub rounding: Rounding,
    /// `.ftz`: subnormal operands and results become zero.
    pub flushes: bool,
    /// `.sat`: results are clamped to `0..=1`.
    pub saturates: bool,
}

impl Style {
    pub fn take(decoder: &mut Decoder, format: Format) -> Self {
        let mode = decoder.take(Mode::parse).unwrap_or(Mode::Nearest);
        Self {
            rounding: Rounding { format, mode },
            flushes: decoder.flag("ftz"),
            saturates: decoder.flag("sat"),
        }
    }

    /// Whether the host's own arithmetic in `format` gives the same bits.
    pub fn is_native(self, format: Format) -> bool {
        self.rounding.format == format
            && self.rounding.mode == Mode::Nearest
            && !self.flushes
            && !self.saturates
    }

    #[inline]
    fn flush(self, bits: u64) -> u64 {
        if self.flushes { self.rounding.format.flush(bits) } else { bits }
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        self.rounding.format.value(self.flush(bits))
    }

    #[inline]
    pub fn finish(self, bits: u64) -> u64 {
        if !self.saturates {
            return self.flush(bits);
        }
        match self.read(bits) {
            1.0.. => self.rounding.float(1.0),
            value if value > 0.0 => bits,
            _ => 0,
        }
    }
}

#[inline(always)]
pub(super) fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
pub(super) fn single_bits(value: f32) -> u64 {
    u64::from(if value.is_nan() { 0x7fff_ffff } else { value.to_bits() })
}

/// The host's arithmetic in one type, for the forms that nearly every instruction has.
macro_rules! native {
    ($decoder:ident, $read:path, $write:path) => {
        match $decoder.name {
            "add" => $decoder.map(|[a, b]| $write($read(a) + $read(b))),
            "sub" => $decoder.map(|[a, b]| $write($read(a) - $read(b))),
            "mul" => $decoder.map(|[a, b]| $write($read(a) * $read(b))),
            "div" => $decoder.map(|[a, b]| $write($read(a) / $read(b))),
            "rcp" => $decoder.map(|[a]| $write($read(a).recip())),
            "sqrt" => $decoder.map(|[a]| $write($read(a).sqrt())),
            _ => $decoder.map(|[a, b, c]| $write($read(a).mul_add($read(b), $read(c)))),
        }
    };
}

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    let format = decoder.float_type()?;
    let style = Style::take(decoder, format);
    let sign = format.sign();
    if decoder.one_of(&["approx", "full"]).is_some() {
        return approximate(decoder, style);
    }
    match decoder.name {
        "add" | "sub" | "mul" | "div" | "rcp" | "sqrt" | "fma" | "mad" => {
            if style.is_native(Format::F32) {
                native!(decoder, single, single_bits)
            } else if style.is_native(Format::F64) {
                native!(decoder, f64::from_bits, f64::to_bits)
            } else {
                rounded(decoder, style)
            }
        }
        "neg" => decoder.map(move |[a]| style.flush(a) ^ sign),
        "abs" => decoder.map(move |[a]| style.flush(a) & !sign),
        "copysign" => decoder.map(move |[a, b]| a & sign | b & !sign),
        "min" | "max" => extreme(decoder, style),
        "testp" => classify(decoder, format),
        _ => None,
    }
}

fn rounded(decoder: &mut Decoder, style: Style) -> Option<Operation> {
    match decoder.name {
        "add" => styled(decoder, style, |to, [a, b]| to.add(a, b)),
        "sub" => styled(decoder, style, |to, [a, b]| to.add(a, -b)),
        "mul" => styled(decoder, style, |to, [a, b]| to.mul(a, b)),
        "div" => styled(decoder, style, |to, [a, b]| to.div(a, b)),
        "rcp" => styled(decoder, style, |to, [a]| to.div(1.0, a)),
        "sqrt" => styled(decoder, style, |to, [a]| to.sqrt(a)),
        _ => styled(decoder, style, |to, [a, b, c]| to.fma(a, b, c)),
    }
}

fn styled<const N: usize>(
    decoder: &mut Decoder,
    style: Style,
    function: fn(Rounding, [f64; N]) -> u64,
) -> Option<Operation> {
    decoder
        .map(move |bits| style.finish(function(style.rounding, bits.map(|bits| style.read(bits)))))
}

fn approximate(decoder: &mut Decoder, style: Style) -> Option<Operation> {
    let function: fn(f64) -> f64 = match decoder.name {
        "div" => return styled(decoder, style, |to, [a, b]| to.float(a / b)),
        "rcp" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsqrt" => |a| a.sqrt().recip(),
        "ex2" => f64::exp2,
        "lg2" => f64::log2,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tanh" => f64::tanh,
        _ => return None,
    };
    // The flushing f64 forms see and set only the upper half of a register.
    let is_coarse = style.rounding.format == Format::F64 && style.flushes;
    let kept = if is_coarse { u64::MAX << 32 } else { u64::MAX };
    decoder
        .map(move |[a]| style.finish(style.rounding.float(function(style.read(a & kept)))) & kept)
}

fn extreme(decoder: &mut Decoder, style: Style) -> Option<Operation> {
    let (is_min, keeps_nan) = (decoder.name == "min", decoder.flag("NaN"));
    let format = style.rounding.format;
    let (sign, infinity, nan) = (format.sign(), format.infinity(), format.nan());
    let is_nan = move |bits: u64| bits & (sign - 1) > infinity;
    // Sorts as the numbers do, with -0 below +0.
    let rank = move |bits: u64| (bits & (sign - 1)) as i64 ^ -i64::from(bits & sign != 0);
    decoder.map(move |[a, b]| match (is_nan(a), is_nan(b)) {
        (false, false) => style.flush(if (rank(a) < rank(b)) == is_min { a } else { b }),
        (true, false) if !keeps_nan => style.flush(b),
        (false, true) if !keeps_nan => style.flush(a),
        _ => nan,
    })
}

fn classify(decoder: &mut Decoder, format: Format) -> Option<Operation> {
    let infinity = format.infinity();
    let least_normal = 1 << infinity.trailing_zeros();
    let (magnitudes, includes_zero) = decoder.take(|class| match class {
        "finite" => Some((0..infinity, true)),
        "infinite" => Some((infinity..infinity + 1, false)),
        "number" => Some((0..infinity + 1, true)),
        "notanumber" => Some((infinity + 1..u64::MAX, false)),
        "normal" => Some((least_normal..infinity, true)),
        "subnormal" => Some((1..least_normal, false)),
        _ => None,
    })?;
    decoder.map(move |[a]| match a & (format.sign() - 1) {
        0 => includes_zero.into(),
        magnitude => magnitudes.contains(&magnitude).into(),
    })
}
