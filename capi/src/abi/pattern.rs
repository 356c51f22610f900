//! Where a sparse matrix has its entries, as C gave that, and what is worked out from it and kept.

use std::sync::OnceLock;

use arrayfuse::{Array, DType, Side, s, sparse::Csr};

use super::{
    dims::Dims,
    enums::{AF_ERR_ARG, AF_STORAGE_COO, AF_STORAGE_CSC, AF_STORAGE_CSR, af_storage},
    failure::{Result, ensure, fail},
    param::Param,
};

/// A sparse `af_storage`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Format {
    Csr = AF_STORAGE_CSR,
    Csc = AF_STORAGE_CSC,
    Coo = AF_STORAGE_COO,
}

impl Format {
    pub fn new(storage: af_storage) -> Result<Self> {
        match storage {
            AF_STORAGE_CSR => Ok(Self::Csr),
            AF_STORAGE_CSC => Ok(Self::Csc),
            AF_STORAGE_COO => Ok(Self::Coo),
            _ => fail!(AF_ERR_ARG, "{storage} is no sparse af_storage"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Csr => "AF_STORAGE_CSR",
            Self::Csc => "AF_STORAGE_CSC",
            Self::Coo => "AF_STORAGE_COO",
        }
    }

    /// How many indices of rows, and of columns, a matrix with so many entries has.
    pub fn index_counts(self, dims: Dims, entries: usize) -> [usize; 2] {
        match self {
            Self::Csr => [dims.0[0] + 1, entries],
            Self::Csc => [entries, dims.0[1] + 1],
            Self::Coo => [entries, entries],
        }
    }
}

impl Param for Format {
    type C = af_storage;

    unsafe fn accept(storage: af_storage, (): ()) -> Result<Self> {
        Self::new(storage)
    }
}

/// Only the counts of its indices are known to be right. Their values are checked at their first
/// use, and those of CSC have none.
pub struct Pattern {
    pub dims: Dims,
    pub format: Format,
    /// `I32`, of rank 4 and any dims. For CSR, where each row starts and where the last one ends.
    pub rows: Array,
    /// Likewise, with the starts for CSC.
    pub columns: Array,
    is_valid: OnceLock<bool>,
    /// With no values worth keeping.
    for_products: OnceLock<Csr>,
}

impl Pattern {
    pub fn new(dims: Dims, format: Format, rows: Array, columns: Array) -> Self {
        Self {
            dims,
            format,
            rows,
            columns,
            is_valid: OnceLock::new(),
            for_products: OnceLock::new(),
        }
    }

    /// As [`new`](Self::new), for indices that need no check.
    pub fn valid(dims: Dims, format: Format, rows: Array, columns: Array) -> Self {
        Self { is_valid: true.into(), ..Self::new(dims, format, rows, columns) }
    }

    /// The row and the column of each entry, as `I64` vectors.
    pub fn coordinates(&self) -> Result<[Array; 2]> {
        self.check()?;
        let (rows, columns) = (self.rows.flatten(), self.columns.flatten());
        let rows = match self.format {
            Format::Csr => {
                rows.searchsorted(Array::arange(columns.len(), DType::I32)?, Side::Right)? - 1
            }
            _ => rows,
        };
        // The clamp changes nothing, but it spares each gather a pass to check its indices.
        let bounded =
            |indices: Array, len: usize| indices.cast(DType::I64).clamp(0, len.max(1) - 1);
        Ok([bounded(rows, self.dims.0[0]), bounded(columns, self.dims.0[1])])
    }

    /// The position of each entry among the elements of the dense matrix.
    pub fn places(&self) -> Result<Array> {
        let [rows, columns] = self.coordinates()?;
        Ok(columns * self.dims.0[0] + rows)
    }

    /// The matrix with these values, for a pattern in CSR.
    pub fn csr(&self, values: &Array) -> Result<Csr> {
        let values = values.flatten();
        if let Some(kept) = self.for_products.get() {
            return Ok(kept.with_values(values)?);
        }
        self.check()?;
        let (rows, columns) = (self.rows.flatten(), self.columns.flatten());
        let matrix = Csr::from_parts(rows, columns, &values, [self.dims.0[0], self.dims.0[1]])?;
        let _ = self.for_products.set(matrix.with_values(values.zeros_like())?);
        Ok(matrix)
    }

    fn check(&self) -> Result<()> {
        let is_valid = match self.is_valid.get() {
            Some(&known) => known,
            None => self.examine().inspect(|&found| _ = self.is_valid.set(found))?,
        };
        ensure!(
            is_valid,
            AF_ERR_ARG,
            "the sparse matrix has an index outside {}, or row offsets that do not rise from 0 to its number of entries",
            self.dims
        );
        Ok(())
    }

    fn examine(&self) -> Result<bool> {
        let (rows, columns) = (self.rows.flatten(), self.columns.flatten());
        let are_below =
            |indices: &Array, len: usize| (indices.greater_equal(0) & indices.less(len)).all(..);
        let are_rows_valid = match self.format {
            Format::Csr => {
                let never_fall = rows.slice(s![..-1])?.less_equal(rows.slice(s![1..])?).all(..)?;
                never_fall & rows.slice(s![0])?.equal(0) & rows.slice(s![-1])?.equal(columns.len())
            }
            _ => are_below(&rows, self.dims.0[0])?,
        };
        Ok((are_rows_valid & are_below(&columns, self.dims.0[1])?).item()?)
    }
}
