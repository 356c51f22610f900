//! Where a matrix has its entries, on a device, with all that is worked out from that and kept.

use std::sync::{Arc, OnceLock};

use super::host::{self, HostPattern};
use crate::{
    array::{Array, MAX_LEN},
    device::{Device, host::extend},
    error::Result,
    kernel::{Pieces, Tile},
};

/// A pattern shares its parts with its transpose, so transposing twice makes nothing new.
#[derive(Clone)]
pub(crate) struct Pattern {
    both: Arc<BothWays>,
    is_transposed: bool,
}

struct BothWays {
    given: Compressed,
    transposed: OnceLock<Transposed>,
}

struct Transposed {
    compressed: Compressed,
    /// The gathers that take values to the transpose's order, and back.
    orders: [Array; 2],
}

/// The arrays of a [`SparseMatmul`](crate::kernel::SparseMatmul), which relies on their being valid.
pub(super) struct Compressed {
    shape: [usize; 2],
    pub offsets: Array,
    pub columns: Array,
    pub tiles: Array,
    pub pieces: Pieces,
    /// The row of each entry.
    rows: OnceLock<Array>,
}

impl Compressed {
    fn new(pattern: &HostPattern, device: &Device) -> Result<Self> {
        let HostPattern { shape: shape @ [m, n], ref offsets, ref columns } = *pattern;
        let largest = m.max(n).max(columns.len());
        let upload = |indices, len| host::upload(indices, len, host::index_dtype(largest), device);
        let ((pieces, tiles), mut bounds) = (Tile::all(offsets), Vec::new());
        extend(&mut bounds, &mut tiles.flat_map(|tile| tile.bounds()))?;
        Ok(Self {
            shape,
            offsets: upload(offsets, columns.len() + 1)?,
            columns: upload(columns, n)?,
            tiles: upload(&bounds, largest + 1)?.reshape([bounds.len() / 4, 4])?,
            pieces,
            rows: OnceLock::new(),
        })
    }
}

impl Pattern {
    pub(super) fn new(pattern: &HostPattern, device: &Device) -> Result<Self> {
        let both =
            BothWays { given: Compressed::new(pattern, device)?, transposed: OnceLock::new() };
        Ok(Self { both: Arc::new(both), is_transposed: false })
    }

    pub(super) fn compressed(&self) -> &Compressed {
        match self.is_transposed {
            true => &self.both.transposed.get().expect("`transpose` has made it").compressed,
            false => &self.both.given,
        }
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        self.compressed().shape
    }

    pub(super) fn columns(&self) -> &Array {
        &self.compressed().columns
    }

    pub(super) fn rows(&self) -> Result<&Array> {
        get_or_try(&self.compressed().rows, || {
            let pattern = self.to_host()?;
            let mut rows = host::with_capacity(pattern.columns.len())?;
            rows.extend(pattern.rows());
            host::upload_below(&rows, pattern.shape[0], &self.columns().device())
        })
    }

    pub(super) fn to_host(&self) -> Result<HostPattern> {
        let Compressed { shape, offsets, columns, .. } = self.compressed();
        let download = |indices| host::download("to", indices, MAX_LEN);
        Ok(HostPattern { shape: *shape, offsets: download(offsets)?, columns: download(columns)? })
    }

    /// The pattern of the transpose, and `values` in its order.
    pub(super) fn transpose(&self, values: &Array) -> Result<(Self, Array)> {
        let Transposed { orders, .. } = get_or_try(&self.both.transposed, || {
            let (device, (pattern, there)) = (values.device(), self.to_host()?.transposed()?);
            let back = host::placed(there.iter().enumerate().map(|(to, &from)| (from, to)))?;
            let upload = |order: &[usize]| host::upload_below(order, order.len(), &device);
            let orders = [upload(&there)?, upload(&back)?];
            Ok(Transposed { compressed: Compressed::new(&pattern, &device)?, orders })
        })?;
        let values = values.gather(&orders[usize::from(self.is_transposed)], 0)?;
        Ok((Self { both: self.both.clone(), is_transposed: !self.is_transposed }, values))
    }
}

/// No lock is held while `make` runs, so threads that race each make the value, and one is kept.
fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
