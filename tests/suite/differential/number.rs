//! Single values of any dtype, and how they convert, with no help from the library.

use std::cmp::Ordering;

use arrayfuse::{Complex64, DType};

/// A value held exactly. A `bool` is 0 or 1, and a real float has no imaginary part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(Complex64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Complex,
}

pub fn kind(dtype: DType) -> Kind {
    match dtype {
        DType::Bool => Kind::Bool,
        _ if dtype.is_integer() => Kind::Integer,
        _ if dtype.is_complex() => Kind::Complex,
        _ => Kind::Float,
    }
}

/// The least and the greatest value of an integer dtype.
pub fn limits(dtype: DType) -> (i128, i128) {
    let count = 1 << (8 * dtype.size());
    match dtype {
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => (0, count - 1),
        _ => (-count / 2, count / 2 - 1),
    }
}

/// The binary format of a float, or of each part of a complex number.
#[derive(Clone, Copy)]
pub struct Format {
    pub digits: i32,
    pub max_exponent: i32,
}

impl Format {
    pub fn of(dtype: DType) -> Self {
        let (digits, max_exponent) = match dtype {
            DType::F16 => (11, 15),
            DType::BF16 => (8, 127),
            DType::F32 | DType::C32 => (24, 127),
            _ => (53, 1023),
        };
        Self { digits, max_exponent }
    }

    /// The format in which values of `dtype` are added up.
    pub fn accumulator(dtype: DType) -> Self {
        Self::of(if dtype.size() == 2 { DType::F32 } else { dtype })
    }

    pub fn epsilon(self) -> f64 {
        self.ulp(1.0)
    }

    pub fn max(self) -> f64 {
        libm::scalbn(2.0 - self.epsilon(), self.max_exponent)
    }

    pub fn least_normal(self) -> f64 {
        libm::scalbn(1.0, 1 - self.max_exponent)
    }

    pub fn ulp(self, x: f64) -> f64 {
        libm::scalbn(1.0, libm::ilogb(x).clamp(1 - self.max_exponent, 1023) + 1 - self.digits)
    }

    pub fn round(self, x: f64) -> f64 {
        match self.digits {
            53 => x,
            24 => f64::from(x as f32),
            _ => match (x / self.ulp(x)).round_ties_even() * self.ulp(x) {
                rounded if rounded.abs() > self.max() => x * f64::INFINITY,
                rounded => rounded,
            },
        }
    }

    /// Drops the surplus digits first, since going by `f64` would round twice.
    fn round_integer(self, n: i128) -> f64 {
        let surplus = (128 - n.unsigned_abs().leading_zeros() as i32 - self.digits).max(0);
        let unit = 1 << surplus;
        let (units, rest) = (n.div_euclid(unit), n.rem_euclid(unit));
        let goes_up = 2 * rest > unit || 2 * rest == unit && units % 2 != 0;
        self.round(((units + i128::from(goes_up)) * unit) as f64)
    }
}

impl Number {
    pub fn real(x: f64) -> Self {
        Self::Float(x.into())
    }

    pub fn truth(is_true: bool) -> Self {
        Self::Int(is_true.into())
    }

    pub fn zero(dtype: DType) -> Self {
        Self::Int(0).cast(dtype)
    }

    pub fn int(self) -> i128 {
        match self {
            Self::Int(n) => n,
            Self::Float(z) => z.re as i128,
        }
    }

    pub fn complex(self) -> Complex64 {
        match self {
            Self::Int(n) => (n as f64).into(),
            Self::Float(z) => z,
        }
    }

    /// The difference, with integers subtracted before they are rounded.
    pub fn minus(self, other: Self) -> Complex64 {
        let lost = |x: Self| match x {
            Self::Int(n) => (n - n as f64 as i128) as f64,
            Self::Float(_) => 0.0,
        };
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Self::Int(a - b).complex(),
            (Self::Float(a), Self::Float(b)) => a - b,
            _ => self.complex() - other.complex() + (lost(self) - lost(other)),
        }
    }

    pub fn is_true(self) -> bool {
        self.complex() != Complex64::ZERO
    }

    pub fn is_nan(self) -> bool {
        matches!(self, Self::Float(z) if z.is_nan())
    }

    pub fn cast(self, dtype: DType) -> Self {
        let format = Format::of(dtype);
        match (kind(dtype), self) {
            (Kind::Bool, _) => Self::truth(self.is_true()),
            (Kind::Integer, Self::Int(n)) => {
                let (low, high) = limits(dtype);
                Self::Int((n.wrapping_sub(low) & (high - low)) + low)
            }
            (Kind::Integer, _) => Self::Int(self.int().clamp(limits(dtype).0, limits(dtype).1)),
            (_, Self::Int(n)) => Self::real(format.round_integer(n)),
            (Kind::Float, Self::Float(z)) => Self::real(format.round(z.re)),
            (_, Self::Float(z)) => {
                Self::Float(Complex64::new(format.round(z.re), format.round(z.im)))
            }
        }
    }

    /// By real part, then by imaginary part, and not at all if any part is NaN.
    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            _ => {
                let (a, b) = (self.complex(), other.complex());
                Some(a.re.partial_cmp(&b.re)?.then(a.im.partial_cmp(&b.im)?))
            }
        }
    }

    /// Whether the bits are the same, NaN payloads aside.
    pub fn is_identical(self, other: Self) -> bool {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => same(a.re, b.re) && same(a.im, b.im),
            _ => self == other,
        }
    }
}
