//! The types that an instruction can name.

use super::exact::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    /// Untyped bits and predicates count as unsigned.
    Integer(Integer),
    Float(Format),
}

impl Type {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => Self::Float(Format::F16),
            "bf16" => Self::Float(Format::BF16),
            "f32" => Self::Float(Format::F32),
            "f64" => Self::Float(Format::F64),
            "pred" => Self::Integer(Integer::new(1, false)),
            _ => match name.split_at_checked(1)? {
                (kind @ ("b" | "u" | "s"), bits @ ("8" | "16" | "32" | "64")) => {
                    Self::Integer(Integer::new(bits.parse().ok()?, kind == "s"))
                }
                _ => return None,
            },
        })
    }

    /// The type itself, or the unsigned integer that holds its bits.
    pub fn storage(self) -> Integer {
        match self {
            Self::Integer(integer) => integer,
            Self::Float(format) => Integer::new(format.bits(), false),
        }
    }
}

/// An integer type. Its methods have no branches, so one vectorised loop serves every width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Integer {
    pub bits: u32,
    pub mask: u64,
    /// The sign bit, or 0 if the type is unsigned.
    sign: u64,
}

impl Integer {
    pub fn new(bits: u32, is_signed: bool) -> Self {
        Self { bits, mask: u64::MAX >> (64 - bits), sign: u64::from(is_signed) << (bits - 1) }
    }

    pub fn is_signed(self) -> bool {
        self.sign != 0
    }

    /// Widens to 64 bits, with the sign or with zeros.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> u64 {
        self.rank(bits).wrapping_sub(self.sign)
    }

    /// A number that sorts as the value does.
    #[inline(always)]
    pub fn rank(self, bits: u64) -> u64 {
        (bits & self.mask) ^ self.sign
    }

    #[inline(always)]
    pub fn value(self, bits: u64) -> i128 {
        i128::from(self.rank(bits)) - i128::from(self.sign)
    }

    #[inline(always)]
    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), i128::from(self.mask - self.sign)) as u64
    }

    #[inline(always)]
    pub fn min(self, a: u64, b: u64) -> u64 {
        if self.rank(a) < self.rank(b) { a } else { b }
    }

    #[inline(always)]
    pub fn max(self, a: u64, b: u64) -> u64 {
        if self.rank(a) > self.rank(b) { a } else { b }
    }
}
