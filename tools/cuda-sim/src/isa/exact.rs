//! Correctly rounded arithmetic in every format and rounding mode.
//!
//! The host rounds only to nearest, and only to `f32` and `f64`. Everything else is computed here on
//! wide integers and rounded once. Operands arrive as `f64`, which holds every format exactly.

/// An IEEE-style binary format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    pub fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The NaN that a GPU makes.
    pub fn nan(self) -> u64 {
        if self == Self::F64 { 0xfff8 << 48 } else { self.sign() - 1 }
    }

    /// Turns a subnormal number into a zero of the same sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// The exponent of the smallest positive number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::BF16 => f32::from_bits((bits as u32) << 16).into(),
            _ => {
                // An f16's fields, moved into an f64's, are its value times a power of two.
                let magnitude = match bits & 0x7fff {
                    0x7c00 => f64::INFINITY,
                    0x7c01.. => f64::NAN,
                    fields => f64::from_bits(fields << 42) * f64::from_bits((2046 - 15) << 52),
                };
                if bits & self.sign() == 0 { magnitude } else { -magnitude }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Mode {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "rn" => Some(Self::Nearest),
            "rz" => Some(Self::Zero),
            "rm" => Some(Self::Down),
            "rp" => Some(Self::Up),
            _ => None,
        }
    }

    #[inline]
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

/// `±significand * 2^exponent`. An inexact result sets the lowest bit, far below any rounding point.
#[derive(Clone, Copy)]
struct Wide {
    is_negative: bool,
    significand: u128,
    exponent: i32,
}

impl Wide {
    fn new(finite: f64) -> Self {
        let bits = finite.to_bits();
        let field = (bits >> 52 & 0x7ff) as i32;
        Self {
            is_negative: finite.is_sign_negative(),
            significand: (bits & ((1 << 52) - 1) | u64::from(field > 0) << 52).into(),
            exponent: field.max(1) - 1075,
        }
    }

    /// The same number with its leading bit at 126, which leaves room for a carry.
    fn normalized(self) -> Self {
        let shift = self.significand.leading_zeros() - 1;
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            is_negative: self.is_negative != other.is_negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    fn plus(self, other: Self, mode: Mode) -> Self {
        let size = |x: &Self| (x.significand != 0, x.exponent, x.significand);
        let (a, b) = (self.normalized(), other.normalized());
        let (large, small) = if size(&a) >= size(&b) { (a, b) } else { (b, a) };
        let aligned = shift_sticky(small.significand, large.exponent.abs_diff(small.exponent));
        if large.is_negative == small.is_negative {
            return Self { significand: large.significand + aligned, ..large };
        }
        let significand = large.significand - aligned;
        let is_negative = if significand == 0 { mode == Mode::Down } else { large.is_negative };
        Self { is_negative, significand, ..large }
    }
}

/// Shifts right, and sets the lowest bit if anything was lost.
fn shift_sticky(value: u128, shift: u32) -> u128 {
    let kept = value.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != value)
}

/// A format to round to, and which way. Each method returns the bits of its result.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    pub format: Format,
    pub mode: Mode,
}

impl Rounding {
    pub fn float(self, value: f64) -> u64 {
        match value {
            f64::INFINITY => self.format.infinity(),
            f64::NEG_INFINITY => self.format.infinity() | self.format.sign(),
            _ if value.is_nan() => self.format.nan(),
            _ if self.format == Format::F32 && self.mode == Mode::Nearest => {
                (value as f32).to_bits().into()
            }
            _ => self.round(Wide::new(value)),
        }
    }

    pub fn integer(self, value: i128) -> u64 {
        self.round(Wide { is_negative: value < 0, significand: value.unsigned_abs(), exponent: 0 })
    }

    pub fn add(self, a: f64, b: f64) -> u64 {
        self.fma(a, 1.0, b)
    }

    pub fn mul(self, a: f64, b: f64) -> u64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.float(a * b);
        }
        self.round(Wide::new(a).times(Wide::new(b)))
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> u64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return self.float(a.mul_add(b, c));
        }
        self.round(Wide::new(a).times(Wide::new(b)).plus(Wide::new(c), self.mode))
    }

    pub fn div(self, a: f64, b: f64) -> u64 {
        if !(a.is_finite() && b.is_finite()) || b == 0.0 {
            return self.float(a / b);
        }
        let (a, b) = (Wide::new(a).normalized(), Wide::new(b));
        let quotient = a.significand / b.significand;
        self.round(Wide {
            is_negative: a.is_negative != b.is_negative,
            significand: quotient | u128::from(quotient * b.significand != a.significand),
            exponent: a.exponent - b.exponent,
        })
    }

    pub fn sqrt(self, a: f64) -> u64 {
        if !(a.is_finite() && a > 0.0) {
            return self.float(a.sqrt());
        }
        let a = Wide::new(a).normalized();
        let square = a.significand << (a.exponent & 1);
        let root = square.isqrt();
        self.round(Wide {
            significand: root | u128::from(root * root != square),
            exponent: a.exponent >> 1,
            ..a
        })
    }

    fn round(self, number: Wide) -> u64 {
        let Self { format, mode } = self;
        let sign = if number.is_negative { format.sign() } else { 0 };
        if number.significand == 0 {
            return sign;
        }
        let spare = number.significand.leading_zeros();
        let (significand, exponent) = (number.significand << spare, number.exponent - spare as i32);
        let least = format.least_exponent();
        let last_place = (exponent + 127 - format.fraction_bits as i32).max(least);
        // Two bits below the last place tell exact, under half, half and over half apart.
        let scaled = shift_sticky(significand, (last_place - exponent - 2) as u32) as u64;
        let (kept, rest) = (scaled >> 2, scaled & 3);
        let is_outward = mode == if number.is_negative { Mode::Down } else { Mode::Up };
        let goes_up =
            if mode == Mode::Nearest { rest + (kept & 1) > 2 } else { is_outward && rest > 0 };
        // The leading bit, and any carry out of it, add to the exponent field.
        let field = (last_place - least) as u64;
        let magnitude = (field << format.fraction_bits) + kept + u64::from(goes_up);
        let may_overflow = mode == Mode::Nearest || is_outward;
        sign | magnitude.min(format.infinity() - u64::from(!may_overflow))
    }
}
