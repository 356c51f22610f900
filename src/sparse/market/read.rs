//! The sizes and the entries of a file.

use num_complex::Complex64;

use super::{
    banner::{Banner, Field, Format, Symmetry},
    text::Lines,
    value::{Value, integer},
};
use crate::{
    array::{Array, MAX_LEN},
    error::Result,
    sparse::host::with_capacity,
};

/// A file's entries, with those that its symmetry implies. The indices count from 0, and are in range.
pub(super) struct Triplets {
    pub shape: [usize; 2],
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub values: Array,
}

pub(super) fn triplets(mut lines: Lines<'_>) -> Result<Triplets> {
    let banner = Banner::read(&mut lines)?;
    match banner.field {
        Field::Real | Field::Pattern => entries::<f64>(lines, banner),
        Field::Complex => entries::<Complex64>(lines, banner),
        Field::Integer => entries::<i64>(lines, banner),
        Field::Unsigned => entries::<u64>(lines, banner),
    }
}

/// The shape, and the number of entries that the file lists, for which it has room. A value takes `value_words`.
fn sizes(lines: &mut Lines<'_>, banner: Banner, value_words: usize) -> Result<([usize; 2], usize)> {
    if !lines.find_word() {
        return Err(lines.error("the file ends before the size of the matrix"));
    }
    let length = |word: &[u8]| integer::<usize>(word).filter(|&len| len <= MAX_LEN);
    let m = lines.parse("the number of rows", length)?;
    let n = lines.parse("the number of columns", length)?;
    if banner.symmetry != Symmetry::General && m != n {
        return Err(
            lines.error(format_args!("a matrix with a symmetry must be square, not {m} by {n}"))
        );
    }
    let (rows, columns) = (m as u128, n as u128);
    let (count, index_words) = match (banner.format, banner.symmetry) {
        (Format::Coordinate, _) => {
            (lines.parse("the number of entries", integer::<u64>)?.into(), 2)
        }
        (Format::Array, Symmetry::General) => (rows * columns, 0),
        (Format::Array, Symmetry::Skew) => (rows * rows.saturating_sub(1) / 2, 0),
        (Format::Array, _) => (rows * (rows + 1) / 2, 0),
    };
    lines.expect_end()?;
    // A word takes a byte, and another before it.
    let bytes = lines.bytes_left();
    if count > (bytes / (2 * (index_words + value_words))) as u128 {
        let cause = format!("the header claims {count} entries, but only {bytes} bytes follow it");
        return Err(lines.error(cause));
    }
    Ok(([m, n], count as usize))
}

fn entries<T: Value>(mut lines: Lines<'_>, banner: Banner) -> Result<Triplets> {
    let Banner { format, field, symmetry } = banner;
    let has_values = field != Field::Pattern;
    let (shape, count) = sizes(&mut lines, banner, if has_values { T::WORDS } else { 0 })?;
    let most = if symmetry == Symmetry::General { count } else { 2 * count };
    let (mut rows, mut columns, mut values) =
        (with_capacity(most)?, with_capacity(most)?, with_capacity(most)?);
    let mut add = |row: usize, column: usize, value: T| {
        rows.push(row);
        columns.push(column);
        values.push(value);
    };

    let mut places = places_in_array(shape, symmetry);
    // Whether any entry is listed above the diagonal, and any below it.
    let mut sides = [false; 2];
    for found in 0..count {
        if !lines.find_word() {
            let cause = format!("the file ends after {found} of its {count} entries");
            return Err(lines.error(cause));
        }
        let (row, column) = match format {
            Format::Coordinate => {
                (index(&mut lines, "a row", shape[0])?, index(&mut lines, "a column", shape[1])?)
            }
            Format::Array => places.next().expect("they were counted"),
        };
        let value = if has_values { T::read(&mut lines)? } else { T::one() };
        match format {
            Format::Coordinate => lines.expect_end()?,
            Format::Array if value.is_zero() => continue,
            Format::Array => {}
        }
        add(row, column, value);
        sides[usize::from(row > column)] |= row != column;
        match symmetry {
            Symmetry::Skew if row == column && !value.is_zero() => {
                return Err(lines.error("a skew-symmetric matrix has only zeros on its diagonal"));
            }
            _ if row == column => {}
            Symmetry::General => {}
            Symmetry::Symmetric => add(column, row, value),
            Symmetry::Hermitian => add(column, row, value.conjugated()),
            Symmetry::Skew => {
                let misfit =
                    || lines.error(format_args!("the value's negative does not fit {}", T::DTYPE));
                add(column, row, value.negated().ok_or_else(misfit)?);
            }
        }
    }
    if lines.find_word() {
        return Err(lines.error(format_args!("there are more entries than the header's {count}")));
    }
    if sides == [true; 2] && symmetry != Symmetry::General && is_mirrored(&rows, &columns)? {
        let cause =
            "the banner names a symmetry, but an entry and its mirror image are both listed";
        return Err(lines.error(cause));
    }
    let values = Array::from_vec(values, [rows.len()])?;
    Ok(Triplets { shape, rows, columns, values })
}

/// Whether a file lists some place and its mirror image. Off the diagonal, each listed entry is followed by an implied one.
fn is_mirrored(rows: &[usize], columns: &[usize]) -> Result<bool> {
    let off_diagonal = rows.iter().zip(columns).filter(|(row, column)| row != column);
    let mut listed = with_capacity(rows.len() / 2)?;
    listed.extend(off_diagonal.step_by(2));
    listed.sort_unstable();
    Ok(listed.iter().any(|&(row, column)| listed.binary_search(&(column, row)).is_ok()))
}

/// The row and the column of each value in the array format. With a symmetry, that lists the lower triangle.
fn places_in_array([m, n]: [usize; 2], symmetry: Symmetry) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(move |column| {
        let first = match symmetry {
            Symmetry::General => 0,
            Symmetry::Skew => column + 1,
            Symmetry::Symmetric | Symmetry::Hermitian => column,
        };
        (first..m).map(move |row| (row, column))
    })
}

/// The next word as an index from 0 into an axis of length `len`.
fn index(lines: &mut Lines<'_>, what: &str, len: usize) -> Result<usize> {
    match lines.parse(what, integer::<usize>)? {
        number if (1..=len).contains(&number) => Ok(number - 1),
        number => {
            Err(lines.error(format_args!("expected {what} from 1 to {len}, but found {number}")))
        }
    }
}
