//! Sparse matrices, their products with dense arrays, and Matrix Market files.
//!
//! ```
//! use arrayfuse::{Array, sparse::Csr};
//!
//! let (rows, columns) = (Array::from([1, 0, 1]), Array::from([2, 0, 2]));
//! let a = Csr::from_triplets(&rows, &columns, &Array::from([1.0, 5.0, 2.0]), [2, 3])?;
//! assert_eq!(a.to_dense()?, Array::from([[5.0, 0.0, 0.0], [0.0, 0.0, 3.0]]));
//!
//! let residual = 1.0 - a.matmul(&Array::from([1.0, 10.0, 100.0]))?; // one kernel
//! assert_eq!(residual.to_vec::<f64>()?, [-4.0, -299.0]);
//! # Ok::<(), arrayfuse::Error>(())
//! ```

mod construct;
mod host;
mod market;
mod pattern;
mod product;

use std::fmt;

pub use market::{load, save};
pub(crate) use pattern::Pattern;

use crate::{
    array::{Array, Input, checked_shape},
    device::Device,
    dtype::DType,
    error::{Error, Result},
    origin,
};

/// A matrix in compressed sparse row form, which stores only some *entries*. The rest are zero.
///
/// The entries of row `i` are those from `offsets[i]` up to `offsets[i + 1]`, and each has a column and a value. The
/// offsets and the columns are the matrix's *pattern*, which is checked once and then never changes. The values are an
/// ordinary [`Array`]: they may be lazy, tracked, or a program's parameter. A clone shares all three.
#[derive(Clone)]
#[must_use = "a matrix is a value: an operation returns a new one and changes nothing"]
pub struct Csr {
    pattern: Pattern,
    values: Array,
}

impl Csr {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape()
    }

    /// The number of entries, those whose value is zero included.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// Where the pattern and the values live.
    pub fn device(&self) -> Device {
        self.values.device()
    }

    /// Where each row's entries start, and then their count, as a lazy `I64` vector.
    #[track_caller]
    pub fn offsets(&self) -> Array {
        let _origin = origin::enter();
        self.pattern.compressed().offsets.cast(DType::I64)
    }

    /// The column of each entry, as a lazy `I64` vector.
    #[track_caller]
    pub fn columns(&self) -> Array {
        let _origin = origin::enter();
        self.pattern.columns().cast(DType::I64)
    }

    /// The value of each entry.
    pub fn values(&self) -> Array {
        self.values.clone()
    }

    /// The same pattern with other values, of any dtype. Nothing is copied or checked again.
    ///
    /// ```
    /// use arrayfuse::{Array, sparse::Csr};
    ///
    /// let a = Csr::from_dense(&Array::from([[0.0, -2.0], [3.0, 0.0]]))?;
    /// let sizes = a.with_values(a.values().abs())?;
    /// assert_eq!(sizes.to_dense()?, Array::from([[0.0, 2.0], [3.0, 0.0]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] unless `values` is a vector of [`nnz`](Self::nnz) elements, or [`Error::Device`].
    #[track_caller]
    pub fn with_values(&self, values: impl AsRef<Array>) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "with_values";
        let values = values.as_ref();
        if values.shape() != [self.nnz()] {
            let reason = format!(
                "the values have shape {:?}, but the matrix has {} entries",
                values.shape(),
                self.nnz()
            );
            return Err(Error::shape(OP, reason));
        }
        let values = self.values.accept(OP, Input::of(values), values.dtype())?;
        Ok(Self { pattern: self.pattern.clone(), values })
    }

    /// The transpose, with no conjugate.
    ///
    /// Its pattern is made on the host at the first call, and is kept for all the matrices that share this one's.
    /// Its values are a lazy gather, so keep the result if you need it often.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], or a failure of the device.
    #[track_caller]
    pub fn t(&self) -> Result<Self> {
        let _origin = origin::enter();
        let (pattern, values) = self.pattern.transpose(&self.values)?;
        Ok(Self { pattern, values })
    }

    /// All the elements, zeros included, as a lazy row-major array.
    ///
    /// # Errors
    /// [`Error::Shape`] if an array cannot have so many, or [`Error::OutOfMemory`].
    #[track_caller]
    pub fn to_dense(&self) -> Result<Array> {
        let _origin = origin::enter();
        let [m, n] = self.shape();
        let shape = checked_shape("to_dense", &[m, n])?;
        let zeros = self.device().scope(|| Array::zeros([m * n], self.dtype()))?;
        let places = self.pattern.rows()?.cast(DType::I64) * n + self.pattern.columns();
        Ok(zeros.scatter_add(&places, &self.values, 0)?.reshaped(shape))
    }

    /// The same matrix on `device`. The copy is made at once.
    ///
    /// # Errors
    /// Any failure found while evaluating the values or copying.
    #[track_caller]
    pub fn to(&self, device: &Device) -> Result<Self> {
        let _origin = origin::enter();
        if *device == self.device() {
            return Ok(self.clone());
        }
        let values = self.values.to(device)?;
        Ok(Self { pattern: Pattern::new(&self.pattern.to_host()?, device)?, values })
    }
}

/// It evaluates nothing.
impl fmt::Debug for Csr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Csr")
            .field("shape", &self.shape())
            .field("nnz", &self.nnz())
            .field("dtype", &self.dtype())
            .field("device", &self.device())
            .finish()
    }
}
