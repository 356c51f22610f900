//! Printing arrays.

use std::fmt::{self, Write};

use crate::{
    array::Array,
    device::host,
    dtype::{DType, Number, Scalar},
    error::Result,
    layout::{Layout, MAX_RANK},
    origin,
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
        let _origin = origin::enter_as(self.node().origin);
        let bytes = match shown_elements(self) {
            Ok(bytes) => bytes,
            Err(error) => return write!(f, "<error: {error}>"),
        };
        if self.is_empty() {
            return f.write_str("[]");
        }
        // Each is formatted twice, since millions may be shown, and their text would dwarf them.
        let (dtype, precision) = (self.dtype(), f.precision());
        let mut cells = bytes
            .chunks(dtype.size())
            .map(|element| cell(Scalar::from_bytes(dtype, element), precision));
        let width = cells.clone().map(|cell| cell.len()).chain(f.width()).max().unwrap_or(0);
        write_nested(f, self, 0, width, &mut cells)
    }
}

/// As `Display`, followed by the shape, the dtype and the device.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        write!(f, ", shape={:?}, dtype={}, device={}", self.shape(), self.dtype(), self.device())
    }
}

/// Whether the middle of an axis of this length is left out.
fn is_elided(array: &Array, len: usize) -> bool {
    len > 2 * END_LEN && array.len() > MAX_SHOWN_WHOLE
}

/// The elements that are printed, in order. No others are computed.
fn shown_elements(array: &Array) -> Result<Vec<u8>> {
    // An elided axis becomes two: which end, and where in that end.
    let split = |(len, stride): (usize, isize)| match is_elided(array, len) {
        true => [(2, (len - END_LEN) as isize * stride), (END_LEN, stride)],
        false => [(1, 0), (len, stride)],
    };
    let axes: Vec<_> = array.layout().axes().flat_map(split).filter(|&(len, _)| len != 1).collect();
    // Axes past the limit of the rank are stepped through here.
    let (stepped, viewed) = axes.split_at(axes.len().saturating_sub(MAX_RANK));
    let offsets = stepped.iter().fold(vec![array.layout().offset], |offsets, &(len, stride)| {
        offsets
            .iter()
            .flat_map(|offset| (0..len as isize).map(move |at| offset + at * stride))
            .collect()
    });
    let len: usize = axes.iter().map(|&(len, _)| len).product();
    let mut bytes = Vec::new();
    host::reserve(&mut bytes, len * array.dtype().size())?;
    for offset in offsets {
        let layout = Layout { offset, ..array.layout().with_axes(viewed.iter().copied()) };
        bytes.extend(array.with_layout(layout).host_copy::<u8>()?);
    }
    Ok(bytes)
}

fn write_nested(
    f: &mut fmt::Formatter<'_>,
    array: &Array,
    axis: usize,
    width: usize,
    cells: &mut impl Iterator<Item = String>,
) -> fmt::Result {
    if axis == array.ndim() {
        return cells.next().map_or(Ok(()), |cell| write!(f, "{cell:>width$}"));
    }
    let (indent, axes_below) = (axis + 1, array.ndim() - axis - 1);
    let cells_per_line = ((LINE_WIDTH - indent) / (width + 2)).max(2 * END_LEN + 1);
    f.write_char('[')?;
    let has_gap = is_elided(array, array.shape()[axis]);
    for count in 0..if has_gap { 2 * END_LEN + 1 } else { array.shape()[axis] } {
        match axes_below {
            _ if count == 0 => {}
            0 if !count.is_multiple_of(cells_per_line) => f.write_str(", ")?,
            _ => write!(f, ",{}{:indent$}", "\n".repeat(axes_below.clamp(1, 2)), "")?,
        }
        if has_gap && count == END_LEN {
            f.write_str("...")?;
        } else {
            write_nested(f, array, axis + 1, width, cells)?;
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
