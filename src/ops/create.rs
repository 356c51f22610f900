//! Making arrays: from host data, and from nothing.

use super::moments::RESCALE;
use crate::{
    array::{Array, IntoShape, MAX_LEN, checked_shape},
    device::{Buffer, Device, host},
    dtype::{DType, Element, Scalar},
    error::{Error, Result},
    graph::{Bounds, Primitive},
    layout::Layout,
    origin,
};

/// Integer data up to this length is scanned as it arrives, so that using it as indices needs no
/// reduction on the device.
const MAX_SCANNED_LEN: usize = 4096;

impl Array {
    /// Copies `items`, which are in row-major order.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from_slice(&[1u8, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!(x, Array::from([[1u8, 2, 3], [4, 5, 6]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if `shape` holds another number of elements, or [`Error::OutOfMemory`].
    pub fn from_slice<T: Element>(items: &[T], shape: impl IntoShape) -> Result<Self> {
        from_host("from_slice", items, shape.lengths(), |device, items| {
            Buffer::from_bytes(device, bytemuck::cast_slice(items))
        })
    }

    /// As [`from_slice`](Self::from_slice), but on the CPU the vector's memory is used as it is.
    ///
    /// # Errors
    /// As [`from_slice`](Self::from_slice).
    pub fn from_vec<T: Element>(items: Vec<T>, shape: impl IntoShape) -> Result<Self> {
        from_host("from_vec", items, shape.lengths(), Buffer::from_vec)
    }

    /// An array of rank 0. As an operand, it follows the other operand's device.
    #[track_caller]
    pub fn scalar<T: Element>(value: T) -> Self {
        let _origin = origin::enter();
        Self::full([], value).unwrap_or_else(|error| {
            Self::failed(error, Device::current(), T::DTYPE, Layout::default())
        })
    }

    /// An array with `value` everywhere. It takes no memory unless it is evaluated.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros), and [`Error::DType`] for a `usize` that does not fit `I64`.
    #[track_caller]
    pub fn full<T: Element>(shape: impl IntoShape, value: T) -> Result<Self> {
        let _origin = origin::enter();
        check_fit("full", &[value])?;
        filled("full", shape.lengths(), Scalar::new(value))
    }

    /// An array of zeros. It takes no memory unless it is evaluated.
    ///
    /// # Errors
    /// [`Error::Shape`] past [`MAX_RANK`](crate::MAX_RANK) or [`MAX_LEN`](crate::MAX_LEN).
    #[track_caller]
    pub fn zeros(shape: impl IntoShape, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        filled("zeros", shape.lengths(), Scalar::integer(0, dtype))
    }

    /// An array of ones. It takes no memory unless it is evaluated.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    #[track_caller]
    pub fn ones(shape: impl IntoShape, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        filled("ones", shape.lengths(), Scalar::integer(1, dtype))
    }

    /// Zeros with this array's shape, stride order, dtype and device.
    #[track_caller]
    pub fn zeros_like(&self) -> Self {
        let _origin = origin::enter();
        Self::constant(Scalar::integer(0, self.dtype()), self.device(), self.dense_layout())
    }

    /// Ones with this array's shape, stride order, dtype and device.
    #[track_caller]
    pub fn ones_like(&self) -> Self {
        let _origin = origin::enter();
        Self::constant(Scalar::integer(1, self.dtype()), self.device(), self.dense_layout())
    }

    /// The numbers `0..n`, each cast to `dtype`.
    ///
    /// # Errors
    /// [`Error::Shape`] past [`MAX_LEN`](crate::MAX_LEN) elements, and [`Error::DType`] for more
    /// than two `Bool`s.
    #[track_caller]
    pub fn arange(n: usize, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        if dtype == DType::Bool && n > 2 {
            return Err(Error::dtype("arange", format!("Bool has 2 values, not {n}")));
        }
        let layout = Layout::row_major(checked_shape("arange", &[n])?);
        Ok(Self::from_source(Primitive::Iota, Device::current(), dtype, layout))
    }

    /// The `I64` positions along an axis of an array on `device`.
    pub(crate) fn positions(device: &Device, len: usize) -> Result<Self> {
        device.scope(|| Self::arange(len, DType::I64))
    }

    /// The `I64` positions along `axis` of `shape`, with length 1 along the other axes.
    pub(super) fn positions_along(device: &Device, shape: &[usize], axis: usize) -> Result<Self> {
        let line = (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 });
        Ok(Self::positions(device, shape[axis])?.reshaped(line.collect()))
    }

    /// `n` evenly spaced numbers from `first` to `last`, both included. They are computed in `F64`,
    /// and rounded down if `dtype` is an integer.
    ///
    /// ```
    /// use arrayfuse::{Array, DType};
    ///
    /// let x = Array::linspace(0.0, 1.0, 5, DType::F32)?;
    /// assert_eq!(x.to_vec::<f32>()?, [0.0, 0.25, 0.5, 0.75, 1.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] past [`MAX_LEN`](crate::MAX_LEN) elements.
    #[track_caller]
    pub fn linspace(
        first: impl Into<f64>,
        last: impl Into<f64>,
        n: usize,
        dtype: DType,
    ) -> Result<Self> {
        let _origin = origin::enter();
        checked_shape("linspace", &[n])?;
        let (first, last) = (first.into(), last.into());
        let position = Self::arange(n, DType::F64)?;
        let intervals = n.saturating_sub(1).max(1) as f64;
        let scaled =
            |scale: f64| &position * ((last * scale - first * scale) / intervals) + first * scale;
        // A step that would overflow, or lose digits as a subnormal, is taken at another scale.
        let inside = match ((last - first) / intervals).abs() {
            f64::INFINITY => scaled(0.5) * 2.0,
            ..f64::MIN_POSITIVE if first != last => scaled(RESCALE) / RESCALE,
            _ => scaled(1.0),
        };
        let points = position.equal(intervals).select(last, inside);
        Ok(if dtype.is_integer() { points.floor() } else { points }.cast(dtype))
    }

    /// The `n` by `n` identity matrix.
    ///
    /// # Errors
    /// [`Error::Shape`] past [`MAX_LEN`](crate::MAX_LEN) elements.
    #[track_caller]
    pub fn eye(n: usize, dtype: DType) -> Result<Self> {
        let _origin = origin::enter();
        checked_shape("eye", &[n, n])?;
        let columns = Self::arange(n, DType::I64)?;
        Ok(columns.unsqueeze(1)?.equal(&columns).cast(dtype))
    }
}

fn filled(op: &'static str, lengths: &[usize], value: Scalar) -> Result<Array> {
    Ok(Array::constant(value, Device::current(), Layout::row_major(checked_shape(op, lengths)?)))
}

fn check_fit<T: Element>(op: &'static str, items: &[T]) -> Result<()> {
    T::first_misfit(items).map_or(Ok(()), |item| {
        Err(Error::dtype(op, format!("{item} does not fit {}; use u64", T::DTYPE)))
    })
}

fn from_host<T: Element, H: AsRef<[T]>>(
    op: &'static str,
    host: H,
    lengths: &[usize],
    store: impl FnOnce(&Device, H) -> Result<Buffer>,
) -> Result<Array> {
    let (items, layout) = (host.as_ref(), Layout::row_major(checked_shape(op, lengths)?));
    if items.len() != layout.len() {
        return Err(Error::shape(
            op,
            format!(
                "shape {lengths:?} holds {} elements, but {} were given",
                layout.len(),
                items.len()
            ),
        ));
    }
    check_fit(op, items)?;
    let scanned = if T::DTYPE.is_integer() && items.len() <= MAX_SCANNED_LEN { items } else { &[] };
    let bounds =
        scanned.iter().map(|item| Bounds::of_number(item.to_number())).reduce(Bounds::hull);
    let array =
        Array::from_buffer(Device::current(), T::DTYPE, layout, |device| store(device, host))?;
    if let Some(bounds) = bounds {
        array.node().narrow_bounds(bounds);
    }
    Ok(array)
}

/// `From` cannot fail, so an error waits for the first read.
fn or_failed<T: Element>(lengths: &[usize], array: Result<Array>) -> Array {
    let layout = || Layout::row_major(lengths.iter().copied().collect());
    array.unwrap_or_else(|error| Array::failed(error, Device::current(), T::DTYPE, layout()))
}

fn literal<T: Element>(items: &[T], lengths: &[usize]) -> Array {
    or_failed::<T>(lengths, Array::from_slice(items, lengths))
}

impl<T: Element> From<Vec<T>> for Array {
    fn from(items: Vec<T>) -> Self {
        let shape = [items.len()];
        or_failed::<T>(&shape, Self::from_vec(items, shape))
    }
}

impl<T: Element> From<&[T]> for Array {
    fn from(items: &[T]) -> Self {
        literal(items, &[items.len()])
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Array {
    fn from(items: [T; N]) -> Self {
        literal(&items, &[N])
    }
}

impl<T: Element, const M: usize, const N: usize> From<[[T; N]; M]> for Array {
    fn from(rows: [[T; N]; M]) -> Self {
        literal(rows.as_flattened(), &[M, N])
    }
}

impl<T: Element, const L: usize, const M: usize, const N: usize> From<[[[T; N]; M]; L]> for Array {
    fn from(planes: [[[T; N]; M]; L]) -> Self {
        literal(planes.as_flattened().as_flattened(), &[L, M, N])
    }
}

impl<T: Element> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let (mut source, mut items) = (items.into_iter(), Vec::new());
        let Err(error) = host::extend(&mut items, &mut source) else { return items.into() };
        let left = match source.size_hint() {
            (least, most) if most == Some(least) || least > MAX_LEN => least,
            _ => source.count(),
        };
        or_failed::<T>(&[items.len().saturating_add(left).min(MAX_LEN)], Err(error))
    }
}
