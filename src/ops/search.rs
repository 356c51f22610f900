//! Looking values up in a sorted table.

use super::long_integers::wide_difference;
use crate::{
    array::{Array, Input, common_device_and_dtype},
    dtype::{DType, Kind, Scalar},
    error::{Error, Result},
    graph::Call,
    kernel::{Search, Side},
    layout::Layout,
    origin,
};

impl Array {
    /// Where each of `values` would go in this sorted vector, as `I64` with the shape of `values`.
    ///
    /// The order is that of [`sort`](Self::sort), so NaN comes last. Integers are compared with floats in a
    /// dtype that holds both, or else in `F64`. If this array is not sorted, the results are of no use, but
    /// they are still in `0..=len`.
    ///
    /// ```
    /// use arrayfuse::{Array, Side};
    ///
    /// let (sorted, values) = (Array::from([1, 2, 2, 4]), Array::from([2.0, 3.5]));
    /// assert_eq!(sorted.searchsorted(&values, Side::Left)?.to_vec::<i64>()?, [1, 3]);
    /// assert_eq!(sorted.searchsorted(&values, Side::Right)?.to_vec::<i64>()?, [3, 3]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] unless this array has rank 1, [`Error::DType`] if either is complex, or
    /// [`Error::Device`].
    #[track_caller]
    pub fn searchsorted(&self, values: impl AsRef<Self>, side: Side) -> Result<Self> {
        let _origin = origin::enter();
        let [table, values] = comparable("searchsorted", self, values.as_ref())?;
        if table.is_empty() {
            return values
                .replaced_by(Scalar::integer(0, DType::I64))
                .passing_on_failures(&[&table]);
        }
        Ok(search(&table, &values, side))
    }

    /// The piecewise linear function through the points (`knots`, `values`), at each element of this array.
    ///
    /// The knots must rise. Before the first and after the last, the function stays at its value there. The
    /// result has the common dtype of the three arrays, or `F64` for integers. It is computed in `F64` and
    /// rounded once. At a knot, the derivative is that of the piece which starts there.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let (knots, values) = (Array::from([0.0, 1.0, 3.0]), Array::from([10.0, 20.0, 0.0]));
    /// let y = Array::from([-1.0, 0.5, 2.5]).interp(&knots, &values)?;
    /// assert_eq!(y.to_vec::<f64>()?, [10.0, 15.0, 5.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] unless `knots` and `values` are vectors of one length, which is not 0.
    /// [`Error::DType`] if this array or `knots` is complex, or [`Error::Device`].
    #[track_caller]
    pub fn interp(&self, knots: impl AsRef<Self>, values: impl AsRef<Self>) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "interp";
        let (knots, values) = (knots.as_ref(), values.as_ref());
        let [table, x] = comparable(OP, knots, self)?;
        if knots.is_empty() || values.shape() != knots.shape() {
            let reason = format!(
                "there must be a value for each knot, and at least one; their shapes are {:?} and {:?}",
                values.shape(),
                knots.shape()
            );
            return Err(Error::shape(OP, reason));
        }
        let values = table.accept(OP, Input::of(values), values.dtype())?;
        let inexact = Vec::from_iter(
            [self, knots, &values].into_iter().filter(|array| array.dtype().kind() > Kind::Integer),
        );
        let dtype =
            if inexact.is_empty() { DType::F64 } else { common_device_and_dtype(OP, &inexact)?.1 };

        // Outside the knots both ends of the piece are the nearest one.
        let next = search(&table, &x, Side::Right);
        let ends = [(&next - 1).maximum(0), next.minimum(knots.len() - 1)];
        let is_inside = ends[0].not_equal(&ends[1]);
        let at_ends =
            |array: &Self| Ok::<_, Error>([array.gather(&ends[0], 0)?, array.gather(&ends[1], 0)?]);
        let ([x0, x1], [y0, y1]) = (at_ends(&table)?, at_ends(&values)?);
        // No zero divisor or infinity may come from there, not even in a derivative.
        let width = is_inside.select(wide_difference(&x1, &x0)?, 1);
        let from_start = is_inside.select(wide_difference(&x, &x0)?, 0);
        let from_end = is_inside.select(wide_difference(&x, &x1)?, 0);
        let is_at_start = !&is_inside | x.equal(&x0);

        let line = |(y0, y1): (Self, Self)| {
            let slope = (&y1 - &y0) / &width;
            let forwards = &slope * &from_start + &y0;
            // An infinity at one end can make NaN of that, and the other end may still give a result.
            let otherwise = (&is_at_start | y0.equal(&y1)).select(&y0, slope * &from_end + &y1);
            let y = forwards.is_nan().select(otherwise, &forwards);
            if knots.len() > 1 { x.is_nan().select(f64::NAN, y) } else { y }
        };
        let parts =
            Vec::from_iter(y0.widest().parts().into_iter().zip(y1.widest().parts()).map(line));
        let y = parts.into_iter().reduce(Self::complex).expect("there is a real part");
        Ok(y.into_dtype(dtype))
    }
}

/// A table and the values to look up, on one device and in a dtype that a search takes.
fn comparable(op: &'static str, table: &Array, values: &Array) -> Result<[Array; 2]> {
    if table.ndim() != 1 {
        let reason = format!("the sorted array has shape {:?}, not rank 1", table.shape());
        return Err(Error::shape(op, reason));
    }
    let dtypes = [table.dtype(), values.dtype()];
    if let Some(dtype) = dtypes.into_iter().find(|dtype| dtype.is_complex()) {
        return Err(Error::dtype(op, format!("only real numbers can be looked up, not {dtype}")));
    }
    // Arithmetic would round a long integer to any float that it met.
    let outgrows_f32 = dtypes.iter().any(|dtype| dtype.is_integer() && dtype.size() >= 4);
    let common = dtypes[0].promote(dtypes[1]).filter(|common| !(common.is_float() && outgrows_f32));
    let dtype = common.map_or(DType::F64, DType::widened);
    Ok([table.cast(dtype), table.accept(op, Input::of(values), dtype)?])
}

/// The two are [`comparable`], and the table is not empty.
fn search(table: &Array, values: &Array, side: Side) -> Array {
    let (dense, line) =
        (values.dense_layout(), Layout::row_major([1, values.len(), 1].into_iter().collect()));
    let values = values.whole_in(dense).with_layout(line);
    let [places] =
        Array::from_call(Call::Search(Search { side }), &[&values, table], [(DType::I64, line)]);
    places.with_layout(dense)
}
