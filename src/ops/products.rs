//! Matrix products.

use std::convert::identity;

use crate::{
    array::{Array, checked_shape, common_device_and_dtype},
    device::Device,
    dtype::DType,
    error::{Error, Result},
    graph::Primitive,
    kernel::{Matmul, Target},
    layout::{Layout, Shape, broadcast_shapes},
    origin,
};

impl Array {
    /// The matrix product, as `numpy.matmul` gives it.
    ///
    /// Axes before the last two are batches, and broadcast. A vector is a row on the left and a
    /// column on the right. Transposed, conjugated, sliced and broadcast operands are read where
    /// they lie. Integers wrap. Half types are accumulated in `F32`, on the tensor cores of a GPU from
    /// sm_80, and `F32` is never computed in a lower precision. Tensor cores round their sums towards zero, so the last bits of
    /// such a product may differ from the CPU's.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let a = Array::from([[1.0f32, 2.0], [3.0, 4.0]]);
    /// assert_eq!(a.matmul(&a.t())?, Array::from([[5.0f32, 11.0], [11.0, 25.0]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if an operand has rank 0, the inner lengths differ or the batches do not
    /// broadcast; [`Error::DType`] or [`Error::Device`] as for elementwise operations.
    #[track_caller]
    pub fn matmul(&self, rhs: &Self) -> Result<Self> {
        let _origin = origin::enter();
        product("matmul", self, rhs)
    }

    /// As [`matmul`](Self::matmul), but the product of half types stays in `F32`.
    pub(crate) fn unrounded_matmul(&self, rhs: &Self) -> Result<Self> {
        product_as("matmul", self, rhs, DType::widened)
    }

    /// The sum of the products of two vectors' elements, with no conjugate. It has the dtype that
    /// [`matmul`](Self::matmul) would give, and is as accurate as [`sum`](Self::sum).
    ///
    /// # Errors
    /// [`Error::Shape`] unless both are vectors of one length.
    #[track_caller]
    pub fn dot(&self, rhs: &Self) -> Result<Self> {
        let _origin = origin::enter();
        if self.ndim() != 1 || self.shape() != rhs.shape() {
            let reason = format!(
                "shapes {:?} and {:?} are not vectors of one length; use `matmul` for matrices",
                self.shape(),
                rhs.shape()
            );
            return Err(Error::shape("dot", reason));
        }
        let (_, dtype) = common_device_and_dtype("dot", &[self, rhs])?;
        let [a, b] = [self, rhs].map(|factor| factor.cast(dtype).into_widened());
        Ok((a * b).sum(0)?.into_dtype(dtype))
    }
}

pub(super) fn product(op: &'static str, lhs: &Array, rhs: &Array) -> Result<Array> {
    product_as(op, lhs, rhs, identity)
}

/// `result` says which dtype the product has, given the common one of the factors.
fn product_as(
    op: &'static str,
    lhs: &Array,
    rhs: &Array,
    result: fn(DType) -> DType,
) -> Result<Array> {
    let mismatch = |why: &str| {
        Error::shape(
            op,
            format!("cannot multiply shapes {:?} and {:?}: {why}", lhs.shape(), rhs.shape()),
        )
    };
    let (device, dtype) = common_device_and_dtype(op, &[lhs, rhs])?;

    let a = if lhs.ndim() == 1 { lhs.unsqueeze(0)? } else { lhs.clone() };
    let b = if rhs.ndim() == 1 { rhs.unsqueeze(1)? } else { rhs.clone() };
    let (&[ref a_batches @ .., m, k], &[ref b_batches @ .., b_rows, n]) = (a.shape(), b.shape())
    else {
        return Err(mismatch("an operand has rank 0; use `*` to scale"));
    };
    if k != b_rows {
        return Err(mismatch(&format!("the inner lengths {k} and {b_rows} differ")));
    }
    let batches =
        broadcast_shapes(a_batches.iter().copied().collect(), b_batches.iter().copied().collect());
    let batches = batches.ok_or_else(|| mismatch("the batches do not broadcast"))?;
    let batched =
        |rows: usize, columns: usize| checked_shape(op, &[&batches[..], &[rows, columns]].concat());
    let shape = batched(m, n)?;

    let native = native_dtype(dtype, &device);
    let (a, b) = (
        a.cast(dtype).into_dtype(native).stretched(&batched(m, k)?),
        b.cast(dtype).into_dtype(native).stretched(&batched(k, n)?),
    );
    let product = match as_one_tall_product(&a, &b) {
        Some((a, b)) => multiply(a, b, result(native)).reshaped(shape),
        None => multiply(a, b, result(native)),
    };
    let is_added = |axis: usize| {
        (axis == batches.len() && lhs.ndim() == 1) || (axis > batches.len() && rhs.ndim() == 1)
    };
    let layout = product.layout().select((0..shape.len()).filter(|&axis| !is_added(axis)));
    Ok(product.with_layout(layout).into_dtype(result(dtype)))
}

/// The operands have the same batches and dtype. `dtype` is theirs, or `F32` if they are halves.
fn multiply(a: Array, b: Array, dtype: DType) -> Array {
    let (mut shape, last) = (a.layout().shape, a.ndim() - 1);
    shape[last] = b.shape()[last];
    Array::from_primitive(Primitive::Matmul, [a, b], dtype, Layout::row_major(shape))
}

/// Short matrices times one shared matrix fill tiles better as a single tall product.
fn as_one_tall_product(a: &Array, b: &Array) -> Option<(Array, Array)> {
    const TALL_ENOUGH: usize = 256;
    let rows = a.ndim() - 2;
    let is_shared = b.layout().axes().take(rows).all(|(len, stride)| len == 1 || stride == 0);
    if rows == 0 || !is_shared || a.is_empty() || a.shape()[rows] >= TALL_ENOUGH {
        return None;
    }
    let depth = a.shape()[rows + 1];
    let tall = a.layout().reshaped(Shape::from_iter([a.len() / depth, depth]))?;
    Some((a.with_layout(tall), b.with_layout(b.layout().select([rows, rows + 1]))))
}

/// Narrow integers wrap to the same bits as wide ones, so a few kernels serve all dtypes.
fn native_dtype(dtype: DType, device: &Device) -> DType {
    let target = if device.is_cuda() { Target::Cuda } else { Target::Cpu };
    match dtype {
        _ if Matmul::takes(dtype, target) => dtype,
        DType::F16 | DType::BF16 => DType::F32,
        DType::U64 | DType::Bool => DType::I64,
        _ => DType::I32,
    }
}
