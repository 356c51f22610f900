//! Making a matrix. Its pattern decides shapes, so the indices are read at once. The values stay on their device.

use super::{
    Csr, Pattern,
    host::{self, Assembly, HostPattern},
};
use crate::{
    array::{Array, Input, MAX_LEN, checked_shape, common_device},
    error::{Error, Result},
    origin,
};

impl Csr {
    /// The `[m, n]` matrix that has `values[i]` at row `rows[i]` and column `columns[i]`.
    ///
    /// The triplets may come in any order, and those at one place are added. Each row of the result has rising
    /// columns. An entry whose value is zero is kept. The result is differentiable by `values`.
    ///
    /// # Errors
    /// [`Error::Shape`] unless the three are vectors of one length, [`Error::DType`] unless the indices are integers,
    /// [`Error::Index`] if one is negative or too large, [`Error::Device`], or any failure found while evaluating.
    #[track_caller]
    pub fn from_triplets(
        rows: impl AsRef<Array>,
        columns: impl AsRef<Array>,
        values: impl AsRef<Array>,
        shape: [usize; 2],
    ) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "from_triplets";
        let (rows, columns, values) = (rows.as_ref(), columns.as_ref(), values.as_ref());
        check_parts(OP, rows, columns, values, shape)?;
        if rows.shape() != values.shape() {
            return Err(mismatch(OP, "rows", rows, values));
        }
        let rows = host::download(OP, rows, shape[0])?;
        Self::assemble(shape, &rows, host::download(OP, columns, shape[1])?, values)
    }

    /// The `[m, n]` matrix with these [`offsets`](Self::offsets), [`columns`](Self::columns) and values.
    ///
    /// The entries stay in the order given. A row's columns need not rise, and entries that share a place count as
    /// their sum.
    ///
    /// ```
    /// use arrayfuse::{Array, sparse::Csr};
    ///
    /// let (offsets, columns) = (Array::from([0, 2, 2, 3]), Array::from([1, 0, 1]));
    /// let a = Csr::from_parts(&offsets, &columns, &Array::from([7, 8, 9]), [3, 2])?;
    /// assert_eq!(a.to_dense()?, Array::from([[8, 7], [0, 0], [0, 9]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] unless there are `m + 1` offsets that go from 0 to the number of entries and never fall.
    /// Otherwise as [`from_triplets`](Self::from_triplets).
    #[track_caller]
    pub fn from_parts(
        offsets: impl AsRef<Array>,
        columns: impl AsRef<Array>,
        values: impl AsRef<Array>,
        shape: [usize; 2],
    ) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "from_parts";
        let (offsets, columns, values) = (offsets.as_ref(), columns.as_ref(), values.as_ref());
        check_parts(OP, offsets, columns, values, shape)?;
        let offsets = checked_offsets(OP, offsets, shape[0], values.len())?;
        let pattern =
            HostPattern { shape, offsets, columns: host::download(OP, columns, shape[1])? };
        Ok(Self { pattern: Pattern::new(&pattern, &values.device())?, values: values.clone() })
    }

    /// The elements of a matrix that are not zero, NaNs included. The result is differentiable by those.
    ///
    /// # Errors
    /// [`Error::Shape`] unless `dense` has rank 2, or any failure found while evaluating it.
    #[track_caller]
    pub fn from_dense(dense: impl AsRef<Array>) -> Result<Self> {
        let _origin = origin::enter();
        const OP: &str = "from_dense";
        let dense = dense.as_ref();
        let &[m, n] = dense.shape() else {
            let reason = format!("the array has shape {:?}, not rank 2", dense.shape());
            return Err(Error::shape(OP, reason));
        };
        let places = dense.nonzero()?;
        let mut columns = host::download(OP, &places, dense.len())?;
        let rows = host::collected(columns.iter().map(|place| place / n))?;
        columns.iter_mut().for_each(|place| *place %= n);
        let values = dense.flatten().gather(&places, 0)?;
        // While they are lazy, they keep all of the dense matrix alive.
        values.eval()?;
        Self::assemble([m, n], &rows, columns, &values)
    }

    /// As [`from_triplets`](Self::from_triplets), for indices that are known to be in range.
    pub(super) fn assemble(
        shape: [usize; 2],
        rows: &[usize],
        columns: Vec<usize>,
        values: &Array,
    ) -> Result<Self> {
        let (pattern, assembly) = HostPattern::of_triplets(shape, rows, columns)?;
        let (device, nnz) = (values.device(), pattern.columns.len());
        let pattern = Pattern::new(&pattern, &device)?;
        let values = match assembly {
            Assembly::AsGiven => return Ok(Self { pattern, values: values.clone() }),
            Assembly::Gather(triplets) => {
                values.gather(&host::upload_below(&triplets, nnz, &device)?, 0)?
            }
            Assembly::Add(entries) => device
                .scope(|| Array::zeros([nnz], values.dtype()))?
                .scatter_add(&host::upload_below(&entries, nnz, &device)?, values, 0)?,
        };
        // While they are lazy, they keep the triplets' values and their order alive.
        values.eval()?;
        Ok(Self { pattern, values })
    }
}

/// What triplets and parts have in common. `starts` are the rows or the offsets.
fn check_parts(
    op: &'static str,
    starts: &Array,
    columns: &Array,
    values: &Array,
    shape: [usize; 2],
) -> Result<()> {
    shape.into_iter().try_for_each(|len| checked_shape(op, &[len]).map(drop))?;
    common_device(op, &[starts, columns, values].map(Input::of))?;
    if values.ndim() != 1 || columns.shape() != values.shape() {
        return Err(mismatch(op, "columns", columns, values));
    }
    Ok(())
}

fn mismatch(op: &'static str, name: &str, indices: &Array, values: &Array) -> Error {
    let reason = format!(
        "the {name} and the values must be vectors of one length; their shapes are {:?} and {:?}",
        indices.shape(),
        values.shape()
    );
    Error::shape(op, reason)
}

fn checked_offsets(op: &'static str, offsets: &Array, m: usize, nnz: usize) -> Result<Vec<usize>> {
    let refuse = |reason: String| Err(Error::shape(op, reason));
    if offsets.shape() != [m + 1] {
        let shape = offsets.shape();
        return refuse(format!("{m} rows need {} offsets, but they have shape {shape:?}", m + 1));
    }
    let offsets = match host::download(op, offsets, MAX_LEN) {
        Err(Error::Index { index, op: culprit, .. }) if culprit == op => {
            return refuse(format!("the offsets must go from 0 to {nnz}, but one is {index}"));
        }
        outcome => outcome?,
    };
    if (offsets[0], offsets[m]) != (0, nnz) {
        return refuse(format!(
            "the offsets must go from 0 to the number of entries, {nnz}, but go from {} to {}",
            offsets[0], offsets[m]
        ));
    }
    match offsets.windows(2).position(|row| row[0] > row[1]) {
        Some(row) => refuse(format!(
            "the offsets must never fall, but row {row} goes from {} to {}",
            offsets[row],
            offsets[row + 1]
        )),
        None => Ok(offsets),
    }
}
