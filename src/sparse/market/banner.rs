//! The first line of a file, which says how to read the rest.

use super::text::Lines;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Banner {
    pub format: Format,
    pub field: Field,
    pub symmetry: Symmetry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// Each entry has its row and its column.
    Coordinate,
    /// All the values, column after column.
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Complex,
    Integer,
    Unsigned,
    /// No values are given, and each is 1.
    Pattern,
}

/// With any but the first, the file has only one of each pair of entries that mirror each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

const FORMATS: &[(&str, Format)] = &[("coordinate", Format::Coordinate), ("array", Format::Array)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("complex", Field::Complex),
    ("integer", Field::Integer),
    ("unsigned-integer", Field::Unsigned),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

/// How a file starts if it holds its text in a form that is not read.
const OTHER_FORMS: [(&[u8], &str); 3] = [
    (b"\x1f\x8b", "the file is compressed with gzip; unpack it first"),
    (b"\xff\xfe", "the file is in UTF-16; save it as UTF-8"),
    (b"\xfe\xff", "the file is in UTF-16; save it as UTF-8"),
];

impl Banner {
    pub(super) fn read(lines: &mut Lines<'_>) -> Result<Self> {
        if let Some((_, cause)) = OTHER_FORMS.iter().find(|(start, _)| lines.starts_with(start)) {
            return Err(lines.error(cause));
        }
        lines.skip_blanks();
        // Some collections of graphs write only one percent sign.
        let has_signs = !lines.take_while(|byte| byte == b'%').is_empty();
        let is_name =
            |word: &[u8]| (has_signs && word.eq_ignore_ascii_case(b"MatrixMarket")).then_some(());
        lines.parse("`%%MatrixMarket`, with which such a file must start", is_name)?;
        one_of(lines, &[("matrix", ())])?;
        let (format, field) = (one_of(lines, FORMATS)?, one_of(lines, FIELDS)?);
        let symmetry = one_of(lines, SYMMETRIES)?;
        lines.expect_end()?;
        if (format, field) == (Format::Array, Field::Pattern) {
            return Err(lines.error("a pattern must be in the coordinate format"));
        }
        Ok(Self { format, field, symmetry })
    }
}

/// The meaning of the next word, in any letter case.
fn one_of<T: Copy>(lines: &mut Lines<'_>, choices: &[(&str, T)]) -> Result<T> {
    let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`")));
    lines.parse(&names.join(" or "), |word| {
        let choice = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
        choice.map(|&(_, meaning)| meaning)
    })
}
