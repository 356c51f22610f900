//! The product with a dense array, and its derivatives.

use std::sync::Arc;

use super::{Csr, Pattern, pattern::Compressed};
use crate::{
    array::{Array, checked_shape, common_device_and_dtype},
    dtype::DType,
    error::{Error, Result},
    graph::Primitive,
    kernel::SparseMatmul,
    layout::Layout,
    origin,
    trace::Cause,
};

impl Csr {
    /// The product with a vector or a matrix, as a lazy dense array of that rank.
    ///
    /// It is one kernel, with the elementwise steps that follow it, and has the same bits from run to run. Its dtype is
    /// the one that [`Array::matmul`] would give. Only entries are multiplied, so a NaN in `dense` reaches only the
    /// rows that have an entry in its column. It is differentiable by `dense` and by the values.
    ///
    /// ```
    /// use arrayfuse::{Array, sparse::Csr};
    ///
    /// let a = Csr::from_dense(&Array::from([[2.0, 0.0], [1.0, 3.0]]))?;
    /// let values = a.values().require_grad();
    /// let y = a.with_values(&values)?.matmul(&Array::from([10.0, 100.0]))?;
    /// assert_eq!(y.to_vec::<f64>()?, [20.0, 310.0]);
    /// let by_values = values.grad(&y.sum(..)?.backward()?).unwrap();
    /// assert_eq!(by_values.to_vec::<f64>()?, [10.0, 10.0, 100.0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] unless `dense` has rank 1 or 2, and as many rows as this matrix has columns.
    /// [`Error::DType`] or [`Error::Device`] as for elementwise operations.
    #[track_caller]
    pub fn matmul(&self, dense: impl AsRef<Array>) -> Result<Array> {
        let _origin = origin::enter();
        const OP: &str = "matmul";
        let (dense, [_, n]) = (dense.as_ref(), self.shape());
        let mismatch = |why: &str| {
            let shapes = format!("{:?} and {:?}", self.shape(), dense.shape());
            Err(Error::shape(OP, format!("cannot multiply shapes {shapes}: {why}")))
        };
        match *dense.shape() {
            [rows] | [rows, _] if rows == n => {}
            [rows] | [rows, _] => {
                return mismatch(&format!("the inner lengths {n} and {rows} differ"));
            }
            _ => return mismatch("a sparse matrix takes a vector or a matrix"),
        }
        let (_, dtype) = common_device_and_dtype(OP, &[&self.values, dense])?;
        // Narrow integers wrap to the same bits as wide ones.
        let native =
            if SparseMatmul::takes(dtype.widened()) { dtype.widened() } else { DType::I64 };
        let [values, dense] =
            [&self.values, dense].map(|factor| factor.cast(dtype).into_dtype(native));
        Ok(self.pattern.multiply(&values, &dense)?.into_dtype(dtype))
    }
}

impl Pattern {
    /// The factors fit, and share a dtype that the kernel takes.
    fn multiply(&self, values: &Array, dense: &Array) -> Result<Array> {
        let shape = checked_shape("matmul", &[&self.shape()[..1], &dense.shape()[1..]].concat())?;
        let Compressed { offsets, columns, tiles, pieces, .. } = self.compressed();
        let product = Array::from_primitive(
            Primitive::SparseMatmul(*pieces),
            [values, dense, offsets, columns, tiles].map(Array::detach),
            values.dtype(),
            Layout::row_major(shape),
        );
        Ok(product.with_history(Cause::SparseMatmul(Arc::new(self.clone())), &[values, dense]))
    }

    /// The cotangent of a product's dense factor: the product's own, times the adjoint.
    pub(crate) fn pull_back_to_dense(&self, values: &Array, cotangent: &Array) -> Result<Array> {
        let (transposed, values) = self.transpose(values)?;
        transposed.multiply(&values.conj(), cotangent)
    }

    /// The cotangent of a product's values: what a dense matrix's would be, at the entries alone.
    pub(crate) fn pull_back_to_values(&self, dense: &Array, cotangent: &Array) -> Result<Array> {
        let terms = cotangent.gather(self.rows()?, 0)? * dense.gather(self.columns(), 0)?.conj();
        if terms.ndim() == 1 { Ok(terms) } else { terms.sum(1) }
    }
}
