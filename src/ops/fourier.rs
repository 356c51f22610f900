//! Discrete Fourier transforms, and the frequencies that go with them.

use crate::{
    array::{Array, Axes, Keep, checked_shape, resolve_axes},
    device::Device,
    dtype::{DType, Kind},
    error::{Error, Result},
    graph::Primitive,
    kernel::Fourier,
    layout::{Layout, PerAxis},
    ops::Pad,
    origin,
};

impl Array {
    /// The discrete Fourier transform along each of `axes`, which may have any lengths.
    ///
    /// `F32` and the half types give `C32`; `F64`, integers and `Bool` give `C64`. Elementwise work before and after
    /// a transform runs in its kernel.
    ///
    /// ```
    /// use arrayfuse::{Array, Complex32};
    ///
    /// let spectrum = Array::from([1.0f32, 1.0, 0.0, 0.0]).fft(0)?;
    /// let expected = [(2.0, 0.0), (1.0, -1.0), (0.0, 0.0), (1.0, 1.0)];
    /// assert_eq!(spectrum.to_vec::<Complex32>()?, expected.map(|(re, im)| Complex32::new(re, im)));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if an axis does not exist, or is named twice.
    #[track_caller]
    pub fn fft(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.complex_transform(Fourier::Forward, &resolve_axes("fft", &axes, self.ndim())?)
    }

    /// The inverse of [`fft`](Self::fft). It divides by the number of points.
    ///
    /// # Errors
    /// As [`fft`](Self::fft).
    #[track_caller]
    pub fn ifft(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        self.complex_transform(Fourier::Inverse, &resolve_axes("ifft", &axes, self.ndim())?)
    }

    /// The [`fft`](Self::fft) of a real array, without the frequencies that are conjugates of others. Of the `n`
    /// along the last axis listed, it keeps the first `n / 2 + 1`.
    ///
    /// ```
    /// use arrayfuse::{Array, DType, Rng};
    ///
    /// let image = Rng::new(1).uniform([48, 63], DType::F64)?;
    /// let spectrum = image.rfft(..)?;
    /// assert_eq!(spectrum.shape(), [48, 32]);
    /// assert!(spectrum.irfft(63, ..)?.allclose(&image, 0.0, 1e-14)?);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fft`](Self::fft), and also if no axis is listed. [`Error::DType`] for a complex array.
    #[track_caller]
    pub fn rfft(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let (others, halved) = self.split_halved("rfft", &axes)?;
        if self.dtype().is_complex() {
            return Err(Error::dtype("rfft", format!("{} is not real; use `fft`", self.dtype())));
        }
        self.transform(Fourier::RealForward, self.shape()[halved], halved)?
            .complex_transform(Fourier::Forward, &others)
    }

    /// The inverse of [`rfft`](Self::rfft), with `len` points along the last axis listed.
    ///
    /// That axis is first cut, or padded with zeros, to `len / 2 + 1` frequencies. The imaginary part of the first
    /// is ignored, and so is that of the last if `len` is even.
    ///
    /// # Errors
    /// As [`fft`](Self::fft), and also if no axis is listed. [`Error::Shape`] if `len` is 0, or the result would be
    /// past [`MAX_LEN`](crate::MAX_LEN).
    #[track_caller]
    pub fn irfft(&self, len: usize, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let (others, halved) = self.split_halved("irfft", &axes)?;
        if len == 0 {
            return Err(Error::shape("irfft", "the length is 0, but must be at least 1"));
        }
        let mut shape = self.layout().shape;
        shape[halved] = len;
        checked_shape("irfft", &shape)?;

        let (wanted, given) = (len / 2 + 1, self.shape()[halved]);
        let mut widths = vec![(0, 0); self.ndim()];
        widths[halved].1 = wanted.saturating_sub(given);
        self.with_layout(self.layout().narrowed(halved, 0, wanted.min(given), 1))
            .complex_transform(Fourier::Inverse, &others)?
            .pad(&widths, Pad::Zero)?
            .transform(Fourier::RealInverse, len, halved)
    }

    /// Moves the frequency zero from the start of each of `axes` to its middle.
    ///
    /// # Errors
    /// As [`fft`](Self::fft).
    #[track_caller]
    pub fn fftshift(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        Ok(self.rolled_halfway(&resolve_axes("fftshift", &axes, self.ndim())?, 1))
    }

    /// The inverse of [`fftshift`](Self::fftshift), from which it differs at odd lengths.
    ///
    /// # Errors
    /// As [`fft`](Self::fft).
    #[track_caller]
    pub fn ifftshift(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        Ok(self.rolled_halfway(&resolve_axes("ifftshift", &axes, self.ndim())?, -1))
    }

    /// The frequency at each position of an [`fft`](Self::fft) of `n` samples that lie `spacing` apart, in cycles for
    /// each unit of the spacing. They are computed in `F64`.
    ///
    /// ```
    /// use arrayfuse::{Array, DType};
    ///
    /// assert_eq!(Array::fftfreq(4, 0.5, DType::F32)?.to_vec::<f32>()?, [0.0, 0.5, -1.0, -0.5]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DType`] unless `dtype` is a float or complex. [`Error::Shape`] if `spacing` is zero or not finite,
    /// or past [`MAX_LEN`](crate::MAX_LEN) elements.
    #[track_caller]
    pub fn fftfreq(n: usize, spacing: f64, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        let at = Self::frequency_positions("fftfreq", n, spacing, dtype)?;
        let cycles = at.less(n.div_ceil(2)).select(&at, &at - n).cast(DType::F64);
        Ok((cycles * (n as f64 * spacing).recip()).cast(dtype))
    }

    /// As [`fftfreq`](Self::fftfreq), for the `n / 2 + 1` positions of an [`rfft`](Self::rfft). None is negative,
    /// unless the spacing is.
    ///
    /// # Errors
    /// As [`fftfreq`](Self::fftfreq).
    #[track_caller]
    pub fn rfftfreq(n: usize, spacing: f64, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        let cycles = Self::frequency_positions("rfftfreq", n / 2 + 1, spacing, dtype)?;
        Ok((cycles.cast(DType::F64) * (n.max(1) as f64 * spacing).recip()).cast(dtype))
    }

    fn frequency_positions(
        name: &'static str,
        len: usize,
        spacing: f64,
        dtype: DType,
    ) -> Result<Self> {
        if matches!(dtype.kind(), Kind::Bool | Kind::Integer) {
            return Err(Error::dtype(
                name,
                format!("{dtype} cannot hold frequencies, which are fractions"),
            ));
        }
        if spacing == 0.0 || !spacing.is_finite() {
            return Err(Error::shape(
                name,
                format!("the spacing is {spacing}, but must be finite and not 0"),
            ));
        }
        checked_shape(name, &[len])?;
        Self::positions(&Device::current(), len)
    }

    /// The axes of a real transform: all but the last listed, and that one.
    fn split_halved(
        &self,
        name: &'static str,
        axes: &impl Axes,
    ) -> Result<(PerAxis<usize>, usize)> {
        let mut axes = resolve_axes(name, axes, self.ndim())?;
        let halved = axes.pop().ok_or_else(|| Error::axis(name, "it needs at least one axis"))?;
        Ok((axes, halved))
    }

    /// The inverse goes through the axes the other way round, so that it starts along the axis where a forward
    /// transform ended. A filter between the two then joins them in one kernel.
    fn complex_transform(&self, fourier: Fourier, axes: &[usize]) -> Result<Self> {
        let mut axes = axes.to_vec();
        axes.sort_unstable();
        if !fourier.is_inverse() {
            axes.reverse();
        }
        let start = self.cast(self.dtype().inexact().complex());
        axes.into_iter()
            .try_fold(start, |array, axis| array.transform(fourier, self.shape()[axis], axis))
    }

    /// One transform of `len` points, whose operand has the length that this calls for.
    pub(crate) fn transform(&self, fourier: Fourier, len: usize, axis: usize) -> Result<Self> {
        let [operand, result] = fourier.dtypes(self.dtype().inexact());
        let input = self.cast(operand);
        Ok(match len {
            0 if fourier == Fourier::RealForward => input.sum(Keep(axis))?.cast(result),
            0 | 1 => input.cast(result),
            _ => {
                let mut shape = self.layout().shape;
                shape[axis] = fourier.lengths(len)[1];
                let layout = Layout::dense(shape, input.layout().stride_order());
                Self::from_primitive(
                    Primitive::Transform { fourier, axis },
                    [input],
                    result,
                    layout,
                )
            }
        })
    }

    /// Rolls each axis by half its length, rounded down, forwards or backwards.
    fn rolled_halfway(&self, axes: &[usize], sign: i128) -> Self {
        let shift = |axis: usize| (axis, sign * (self.shape()[axis] / 2) as i128);
        self.rolled(axes.iter().copied().map(shift))
    }
}
