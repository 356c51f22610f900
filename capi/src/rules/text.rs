//! Arrays as ArrayFire prints them.

use std::{ffi::c_int, fmt::Write};

use arrayfuse::{Array, Complex64, DType, Element};

use crate::abi::{
    dims::{ColumnMajor, Dims},
    enums::AF_ERR_ARG,
    failure::{Result, ensure},
    host,
};

/// No double has a digit past this.
const MAX_PRECISION: c_int = 1074;

/// The name, the dims, then a line for each row, or for each column unless `by_rows`.
pub fn describe(name: &str, array: &Array, precision: c_int, by_rows: bool) -> Result<String> {
    ensure!(precision <= MAX_PRECISION, AF_ERR_ARG, "the precision is over {MAX_PRECISION}");
    let heading = format!("{name}\n{}\n", array.dims());
    if array.is_empty() {
        return Ok(heading + "<empty>\n");
    }
    let array = if by_rows { array.t() } else { array.clone() };
    // C++ streams take a negative precision for 6.
    let digits = usize::try_from(precision).unwrap_or(6);
    let page = Page { text: heading, dims: array.dims(), width: (precision + 6).max(0) as usize };
    match array.dtype() {
        DType::U64 => page.fill(&array, |n: u64| n.to_string()),
        dtype if dtype.is_complex() => page.fill(&array.cast(DType::C64), |z: Complex64| {
            format!("({},{})", fixed(z.re, digits), fixed(z.im, digits))
        }),
        dtype if dtype.is_float() => page.fill(&array.cast(DType::F64), |x| fixed(x, digits)),
        _ => page.fill(&array.cast(DType::I64), |n: i64| n.to_string()),
    }
}

struct Page {
    text: String,
    dims: Dims,
    width: usize,
}

impl Page {
    /// The end of each dim, up to the last that counts, ends a line.
    fn fill<T: Element>(mut self, array: &Array, show: impl Fn(T) -> String) -> Result<String> {
        let periods: Vec<usize> =
            (1..=self.dims.ndims()).map(|dims| self.dims.0[..dims].iter().product()).collect();
        for (item, count) in array.to_vec()?.into_iter().zip(1usize..) {
            let (item, width) = (show(item), self.width);
            let room = item.len() + width + 1 + periods.len();
            host::allocate_retrying(self.text.len() + room, || self.text.try_reserve(room).ok())?;
            let _ = write!(self.text, "{item:>width$} ");
            let ended = periods.iter().filter(|&&period| count.is_multiple_of(period));
            self.text.extend(ended.map(|_| '\n'));
        }
        Ok(self.text)
    }
}

fn fixed(x: f64, digits: usize) -> String {
    if x.is_nan() { "nan".into() } else { format!("{x:.digits$}") }
}
