//! Filters with feedback.

use super::{call, planes};
use crate::{
    array::{Array, Axis, checked_shape, common_device_and_dtype, resolve_axis},
    error::{Error, Result},
    graph::{Call, Primitive},
    kernel::FilterKind,
    layout::{broadcast_shapes, inverse_permutation},
    ops::{Mode, Pad},
    origin,
    trace::Cause,
};

impl Array {
    /// Filters each line `x` along `axis` as `scipy.signal.lfilter` does, starting from rest. The result `y` has
    /// `a[0] y[n] + a[1] y[n - 1] + … = b[0] x[n] + b[1] x[n - 1] + …`.
    ///
    /// The coefficients lie along the last axis of `b` and of `a`. Any earlier axes broadcast against this array's
    /// other axes, so that each line can have a filter of its own. The dtype is the common one of the three, or `F64`
    /// for integers, and half types are computed in `F32`. An `a[0]` of zero gives infinities or NaN.
    ///
    /// A vector `b` is applied as by [`convolve`](Self::convolve). The feedback then runs along each line in order, so
    /// only many lines keep a GPU busy. All three arrays have derivatives.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let (b, a) = (Array::from([0.5]), Array::from([1.0, -0.5])); // a running average
    /// let y = Array::from([8.0, 0.0, 0.0, 8.0]).lfilter(&b, &a, -1)?;
    /// assert_eq!(y.to_vec::<f64>()?, [4.0, 2.0, 1.0, 4.5]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis. [`Error::Shape`] if `b` or `a` has no coefficients, has more axes
    /// than this array, or does not broadcast. [`Error::DType`] or [`Error::Device`] as for elementwise operations.
    #[track_caller]
    pub fn lfilter(
        &self,
        b: impl AsRef<Self>,
        a: impl AsRef<Self>,
        axis: impl Axis,
    ) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "lfilter";
        let (b, a) = (b.as_ref(), a.as_ref());
        let axis = resolve_axis(OP, axis, self.ndim())?;
        let dtype = common_device_and_dtype(OP, &[self, b, a])?.1.inexact();
        let order = Vec::from_iter((0..self.ndim()).filter(|&it| it != axis).chain([axis]));
        let x = self.with_layout(self.layout().select(order.iter().copied()));

        let (last, len) = (self.ndim() - 1, self.shape()[axis]);
        let shape = [b, a].into_iter().try_fold(x.layout().shape, |shape, coefficients| {
            let (&count, batch) = coefficients.shape().split_last()?;
            let lines = batch.iter().copied().chain([1]).collect();
            broadcast_shapes(shape, lines).filter(|_| count > 0 && batch.len() <= last)
        });
        let shape = shape.ok_or_else(|| {
            let (x, b, a) = (self.shape(), b.shape(), a.shape());
            let reason = format!(
                "coefficients of shapes {b:?} and {a:?} do not suit axis {axis} of shape {x:?}: the last axis of \
                 each must have at least one, and the rest must broadcast against the other axes"
            );
            Error::shape(OP, reason)
        })?;
        checked_shape(OP, &shape)?;

        let [x, b, a] = [&x, b, a].map(|it| it.cast(dtype).into_widened());
        let y = if shape.contains(&0) {
            x.stretched(&shape).passing_on_failures(&[&b, &a])?
        } else {
            // Coefficients past the length of a line meet no value.
            let [b, a] = [b, a].map(|it| run(&it, 0, run_len(&it).min(len)));
            let leading = run(&a, 0, 1);
            let forward = (feed_forward(&x, &b)? / &leading).stretched(&shape);
            match run_len(&a) - 1 {
                0 => forward,
                lags => {
                    let mut of_lines = shape;
                    of_lines[last] = lags;
                    let feedback = (run(&a, 1, lags) / &leading).stretched(&of_lines);
                    recurrence(&planes(&forward, 1), &planes(&feedback, 1)).reshaped(shape)
                }
            }
        };
        Ok(y.with_layout(y.layout().select(inverse_permutation(&order))).into_dtype(dtype))
    }
}

/// The length of the last axis.
fn run_len(array: &Array) -> usize {
    array.shape()[array.ndim() - 1]
}

/// A view of `len` places along the last axis.
fn run(array: &Array, first: usize, len: usize) -> Array {
    array.with_layout(array.layout().narrowed(array.ndim() - 1, first, len, 1))
}

/// `x` moved along its last axis by 0 to `most` places in turn, with zeros before it.
pub(crate) fn delayed(x: &Array, most: usize) -> Result<impl Iterator<Item = Array>> {
    let mut widths = vec![(0, 0); x.ndim()];
    widths[x.ndim() - 1].0 = most;
    let (padded, len) = (x.pad(&widths, Pad::Zero)?, run_len(x));
    Ok((0..=most).rev().map(move |first| run(&padded, first, len)))
}

/// The start of the convolution of each line with its `b`.
fn feed_forward(x: &Array, b: &Array) -> Result<Array> {
    if b.ndim() == 1 {
        return Ok(run(&x.convolve(b, Mode::Full)?, 0, run_len(x)));
    }
    let terms = delayed(x, run_len(b) - 1)?.enumerate().map(|(lag, x)| x * run(b, lag, 1));
    Ok(terms.reduce(|sum, term| sum + term).expect("there is a coefficient"))
}

/// A [`FilterKind::Recurrence`] of its two inputs, which are not empty.
pub(crate) fn recurrence(x: &Array, coefficients: &Array) -> Array {
    let kind = FilterKind::Recurrence { order: run_len(coefficients) };
    let cause = Cause::Primitive(Primitive::Call { call: Call::Filter(kind), output: 0 });
    call(kind, &[x, coefficients], x.dtype(), x.layout().shape)
        .with_history(cause, &[x, coefficients])
}
