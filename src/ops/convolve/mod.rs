//! Convolution and correlation.
//!
//! Every mode is brought to one problem, the [`Windows`] of a padded signal. The shapes then choose among three ways to
//! solve it: a stencil or a fold, which are [`direct`], or [`spectral`].

mod direct;
mod specials;
mod spectral;
mod windows;

use self::windows::Windows;
use crate::{
    array::{Array, checked_shape, common_device_and_dtype},
    error::{Error, Result},
    layout::Layout,
    origin,
};

/// The most axes of a kernel.
const MAX_AXES: usize = 3;

/// Which part of a [convolution](Array::convolve) is wanted. The signal has `n` elements along an axis, and the kernel `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// All `n + k - 1` results at which the two overlap.
    Full,
    /// The `n` of those that start at `(k - 1) / 2`.
    Same,
    /// The `|n - k| + 1` at which one lies wholly within the other.
    Valid,
}

impl Array {
    /// The convolution with `kernel` over the last `kernel.ndim()` axes, as `scipy.signal.convolve` gives it. The
    /// other axes are a batch.
    ///
    /// The signal is continued with zeros. For another boundary, [`pad`](Self::pad) it and take [`Mode::Valid`].
    /// The dtype is that of a product, and half types are computed in `F32`.
    ///
    /// A small kernel makes a stencil, which fuses as any other. A large one goes through Fourier transforms of blocks
    /// of the signal, and a result's rounding error is then in proportion to the larger values in its block. Either way
    /// integers are exact, and wrap.
    ///
    /// A NaN or an infinity in the signal reaches only the results whose window holds it. Through transforms, an
    /// infinity keeps a sign only if the whole kernel has one, and else gives NaN. One in the kernel also
    /// meets the zeros around the signal. A signal that is empty along a convolved axis keeps its shape.
    ///
    /// ```
    /// use arrayfuse::{Array, Mode, Pad};
    ///
    /// let (x, kernel) = (Array::from([1, 2, 3]), Array::from([1, 10]));
    /// assert_eq!(x.convolve(&kernel, Mode::Full)?.to_vec::<i32>()?, [1, 12, 23, 30]);
    /// let periodic = x.pad(&[(1, 0)], Pad::Wrap)?.convolve(&kernel, Mode::Valid)?;
    /// assert_eq!(periodic.to_vec::<i32>()?, [31, 12, 23]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if the kernel is empty, has no axis, more than three or more than the signal, or if the mode is
    /// `Valid` and neither lies within the other. [`Error::DType`] or [`Error::Device`] as for elementwise operations.
    #[track_caller]
    pub fn convolve(&self, kernel: impl AsRef<Self>, mode: Mode) -> Result<Self> {
        let _origin = origin::enter();
        self.slide("convolve", kernel.as_ref(), mode)
    }

    /// The cross-correlation with `kernel`: the [convolution](Self::convolve) with its conjugate, reversed along each axis.
    ///
    /// # Errors
    /// As [`convolve`](Self::convolve).
    #[track_caller]
    pub fn correlate(&self, kernel: impl AsRef<Self>, mode: Mode) -> Result<Self> {
        let _origin = origin::enter();
        let kernel = kernel.as_ref();
        let conjugate = if kernel.dtype().is_complex() { kernel.conj() } else { kernel.clone() };
        self.slide("correlate", &conjugate.reversed_from(0), mode)
    }

    fn slide(&self, name: &'static str, kernel: &Self, mode: Mode) -> Result<Self> {
        let (_, dtype) = common_device_and_dtype(name, &[self, kernel])?;
        let refusal = |why: &str| {
            let shapes = format!(
                "a signal of shape {:?} and a kernel of shape {:?}",
                self.shape(),
                kernel.shape()
            );
            Err(Error::shape(name, format!("{shapes}: {why}")))
        };
        if !(1..=MAX_AXES.min(self.ndim())).contains(&kernel.ndim()) {
            return refusal("the kernel must have 1 to 3 axes, and no more than the signal");
        }
        if kernel.is_empty() {
            return refusal("the kernel is empty");
        }
        let batch = self.ndim() - kernel.ndim();
        let [mut signal, mut kernel] = [self, kernel].map(|it| it.cast(dtype).into_widened());
        kernel =
            kernel.with_layout((0..batch).fold(*kernel.layout(), |layout, _| layout.unsqueezed(0)));
        if signal.shape()[batch..].contains(&0) {
            return signal.into_dtype(dtype).passing_on_failures(&[&kernel]);
        }

        let holds = |outer: &Self, inner: &Self| {
            (batch..self.ndim()).all(|axis| outer.shape()[axis] >= inner.shape()[axis])
        };
        if mode == Mode::Valid && !holds(&signal, &kernel) {
            if !holds(&kernel, &signal) {
                return refusal(
                    "for Mode::Valid, one must be at least as long as the other along every axis",
                );
            }
            (signal, kernel) = (kernel, signal);
        }
        if mode == Mode::Same {
            // Taps farther from the middle than the signal is long never meet it.
            let trim = |layout: Layout, axis: usize| {
                let (reach, len) = (signal.shape()[axis] - 1, layout.shape[axis]);
                if len > 2 * reach + 1 {
                    layout.narrowed(axis, (len - 1) / 2 - reach, 2 * reach + 1, 1)
                } else {
                    layout
                }
            };
            kernel = kernel.with_layout((batch..self.ndim()).fold(*kernel.layout(), trim));
        }
        let widths = |axis: usize| match (mode, kernel.shape()[axis] - 1) {
            (Mode::Full, reach) => (reach, reach),
            (Mode::Same, reach) => (reach - reach / 2, reach / 2),
            (Mode::Valid, _) => (0, 0),
        };
        let padding = Vec::from_iter(
            (0..self.ndim()).map(|axis| if axis < batch { (0, 0) } else { widths(axis) }),
        );
        let windows = Windows { signal, padding, kernel, batch };
        checked_shape(name, &windows.shape())?;
        Ok(direct::if_cheaper(&windows, spectral::cost(&windows))
            .unwrap_or_else(|| spectral::convolve(&windows))?
            .into_dtype(dtype))
    }

    /// A view in which each axis from `first` on runs backwards.
    fn reversed_from(&self, first: usize) -> Self {
        let reverse = |layout: Layout, axis: usize| {
            let len = layout.shape[axis];
            layout.narrowed(axis, len.saturating_sub(1), len, -1)
        };
        self.with_layout((first..self.ndim()).fold(*self.layout(), reverse))
    }
}
