//! Printing arrays.

use std::fmt::{self, Write};

use crate::{
    array::Array,
    dtype::{DType, Number, Scalar},
    error::Result,
    layout::Layout,
};

/// An array with more elements than this is shown by its corners.
const MAX_SHOWN_WHOLE: usize = 1000;
/// How many positions are shown at each end of an elided axis.
const END_LEN: usize = 3;
const LINE_WIDTH: usize = 88;

/// Prints nested rows as NumPy does, eliding the middle of large arrays. A precision applies to
/// each number. An array that cannot be read prints its error.
///
/// ```
/// use arrayfuse::Array;
///
/// let x = Array::from([[1.0f32, 2.5], [-3.0, 40.0]]);
/// assert_eq!(format!("{x:.2}"), "[[ 1.00,  2.50],\n [-3.00, 40.00]]");
/// ```
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells: Vec<String> = match shown_values(self) {
            Ok(values) => values.into_iter().map(|value| cell(value, f.precision())).collect(),
            Err(error) => return write!(f, "<error: {error}>"),
        };
        if self.is_empty() {
            return f.write_str("[]");
        }
        let width = cells.iter().map(String::len).chain(f.width()).max().unwrap_or(0);
        write_nested(f, self, 0, width, &mut cells.iter())
    }
}

/// As `Display`, followed by the shape, the dtype and the device.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        write!(f, ", shape={:?}, dtype={}, device={}", self.shape(), self.dtype(), self.device())
    }
}

/// The positions of `axis` that are printed; `None` stands for the elided middle.
fn shown_positions(array: &Array, axis: usize) -> Vec<Option<usize>> {
    match array.shape()[axis] {
        len if len > 2 * END_LEN && array.len() > MAX_SHOWN_WHOLE => {
            (0..END_LEN).map(Some).chain([None]).chain((len - END_LEN..len).map(Some)).collect()
        }
        len => (0..len).map(Some).collect(),
    }
}

/// Reads only what is printed, by one gather from the array's memory.
fn shown_values(array: &Array) -> Result<Vec<Scalar>> {
    let mut shown = array.clone();
    if array.len() > MAX_SHOWN_WHOLE {
        let mut offsets = vec![array.layout().offset];
        for (axis, &stride) in array.strides().iter().enumerate() {
            let steps: Vec<isize> = shown_positions(array, axis)
                .into_iter()
                .flatten()
                .map(|at| at as isize * stride)
                .collect();
            offsets = offsets
                .iter()
                .flat_map(|offset| steps.iter().map(move |step| offset + step))
                .collect();
        }
        let memory =
            array.with_layout(Layout::row_major([array.node().layout.len()].into_iter().collect()));
        shown = memory.gather(&array.device().scope(|| offsets.into()), 0)?;
    }
    let (buffer, range) = shown.row_major_bytes()?;
    let mut bytes = vec![0; range.len()];
    buffer.read(range.start, &mut bytes)?;
    Ok(bytes
        .chunks(array.dtype().size())
        .map(|element| Scalar::from_bytes(array.dtype(), element))
        .collect())
}

fn write_nested<'a>(
    f: &mut fmt::Formatter<'_>,
    array: &Array,
    axis: usize,
    width: usize,
    cells: &mut impl Iterator<Item = &'a String>,
) -> fmt::Result {
    if axis == array.ndim() {
        return cells.next().map_or(Ok(()), |cell| write!(f, "{cell:>width$}"));
    }
    let (indent, axes_below) = (axis + 1, array.ndim() - axis - 1);
    let cells_per_line = ((LINE_WIDTH - indent) / (width + 2)).max(2 * END_LEN + 1);
    f.write_char('[')?;
    for (count, position) in shown_positions(array, axis).into_iter().enumerate() {
        match axes_below {
            _ if count == 0 => {}
            0 if !count.is_multiple_of(cells_per_line) => f.write_str(", ")?,
            _ => write!(f, ",{}{:indent$}", "\n".repeat(axes_below.clamp(1, 2)), "")?,
        }
        match position {
            Some(_) => write_nested(f, array, axis + 1, width, cells)?,
            None => f.write_str("...")?,
        }
    }
    f.write_char(']')
}

fn cell(value: Scalar, precision: Option<usize>) -> String {
    let float = |x: f64| match precision {
        Some(digits) => format!("{x:.digits$}"),
        // The shortest digits that read back as the same value depend on its type.
        None if value.dtype().real() == DType::F64 => format!("{x:?}"),
        None => format!("{:?}", x as f32),
    };
    match value.to_number() {
        Number::Integer(n) if value.dtype() == DType::Bool => (n != 0).to_string(),
        Number::Integer(n) => n.to_string(),
        Number::Float(x) => float(x),
        Number::Complex(z) => format!(
            "{}{}{}i",
            float(z.re),
            if z.im.is_sign_negative() { '-' } else { '+' },
            float(z.im.abs())
        ),
    }
}
