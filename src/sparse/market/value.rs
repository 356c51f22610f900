//! The numbers of a file, read and written.

use std::io::{self, Write};

use num_complex::Complex64;
use num_traits::{One, Zero};

use super::text::Lines;
use crate::{dtype::Element, error::Result};

/// The type that holds the values of a field.
pub(super) trait Value: Element + Zero + One {
    const FIELD: &str;
    /// How many words a value takes.
    const WORDS: usize = 1;

    fn read(lines: &mut Lines<'_>) -> Result<Self>;

    /// Writes a space before each word.
    fn write(self, out: &mut impl Write) -> io::Result<()>;

    /// `None` if the type cannot hold it.
    fn negated(self) -> Option<Self>;

    fn conjugated(self) -> Self {
        self
    }
}

impl Value for f64 {
    const FIELD: &str = "real";

    fn read(lines: &mut Lines<'_>) -> Result<Self> {
        lines.parse("a real number", real)
    }

    /// With the fewest digits that give the same number back.
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        write!(out, " {self:?}")
    }

    fn negated(self) -> Option<Self> {
        Some(-self)
    }
}

impl Value for Complex64 {
    const FIELD: &str = "complex";
    const WORDS: usize = 2;

    fn read(lines: &mut Lines<'_>) -> Result<Self> {
        Ok(Self::new(lines.parse("a real part", real)?, lines.parse("an imaginary part", real)?))
    }

    fn write(self, out: &mut impl Write) -> io::Result<()> {
        self.re.write(out).and_then(|()| self.im.write(out))
    }

    fn negated(self) -> Option<Self> {
        Some(-self)
    }

    fn conjugated(self) -> Self {
        self.conj()
    }
}

macro_rules! integer_value {
    ($type:ty, $field:literal, $what:literal) => {
        impl Value for $type {
            const FIELD: &str = $field;

            fn read(lines: &mut Lines<'_>) -> Result<Self> {
                lines.parse($what, integer)
            }

            fn write(self, out: &mut impl Write) -> io::Result<()> {
                write!(out, " {self}")
            }

            fn negated(self) -> Option<Self> {
                self.checked_neg()
            }
        }
    };
}

integer_value!(i64, "integer", "an integer of 64 bits");
integer_value!(u64, "unsigned-integer", "an unsigned integer of 64 bits");

/// A whole number, which may be written as a real one if that is too small to have been rounded.
pub(super) fn integer<T: TryFrom<i128>>(word: &[u8]) -> Option<T> {
    // The usual index needs no check for overflow.
    let whole = if (1..=18).contains(&word.len()) && word.iter().all(u8::is_ascii_digit) {
        word.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')).into()
    } else {
        let is_exact = |number: &f64| number.fract() == 0.0 && number.abs() < (1u64 << 53) as f64;
        let plain = str::from_utf8(word).ok()?.parse().ok();
        plain.or_else(|| real(word).filter(is_exact).map(|number| number as i128))?
    };
    T::try_from(whole).ok()
}

/// A number as C or Fortran prints it.
fn real(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?;
    word.parse().ok().or_else(|| with_fortran_exponent(word)).or_else(|| noted_nan(word))
}

/// Fortran marks the exponent of a wide number with `D` or `Q`, and leaves the letter out if it has three digits.
fn with_fortran_exponent(word: &str) -> Option<f64> {
    let (digits, exponent) = word.split_once(['d', 'D', 'q', 'Q']).or_else(|| {
        let (digits, exponent) = word.split_at(word.rfind(['+', '-'])?);
        // Without a point, `1-2` is more likely two words that have run together.
        digits.contains('.').then_some((digits, exponent))
    })?;
    format!("{digits}e{exponent}").parse().ok()
}

/// C may print a note after a NaN, as in `-nan(ind)`.
fn noted_nan(word: &str) -> Option<f64> {
    let (number, _note) = word.strip_suffix(')')?.split_once('(')?;
    number.parse().ok().filter(|number: &f64| number.is_nan())
}
