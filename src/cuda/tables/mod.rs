//! The tables of roots of unity that transforms read. They are computed on the host, and cached on the device.
//!
//! A launch asks for its tables at each run, and holds them until it is submitted. Memory is freed in the order of the
//! stream, so a table may leave the cache at any time. Its address is a parameter like any other, which a graph updates.

mod filter;

use std::{
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use num_complex::{Complex32, Complex64};

use super::Cuda;
use crate::{
    cache::Cache,
    dtype::DType,
    error::{Error, Result},
    kernel::{Address, Backend, chirp, root_of_unity},
};

/// The bytes in each of the cache's two generations. A larger table is a generation by itself.
const GENERATION_BYTES: usize = 128 << 20;

/// What a table holds: its sections, one after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Table {
    /// `C32` or `C64`.
    pub dtype: DType,
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Section {
    Roots(Roots),
    /// Each root less 1.
    FineRoots(Roots),
    /// The first `count` points of the chirp for lines of `len`.
    Chirp {
        len: usize,
        count: usize,
    },
    /// The spectrum by which Bluestein's algorithm convolves.
    Filter {
        len: usize,
        padded: usize,
    },
}

/// The row-major matrix of `exp(-2πi * row * column * step / turn)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Roots {
    pub rows: Range<usize>,
    pub columns: usize,
    pub step: usize,
    pub turn: usize,
}

impl Roots {
    fn powers(&self) -> impl Iterator<Item = usize> {
        self.rows.clone().flat_map(move |row| (0..self.columns).map(move |it| row * it * self.step))
    }
}

impl Section {
    fn len(&self) -> usize {
        match *self {
            Self::Roots(ref roots) | Self::FineRoots(ref roots) => roots.rows.len() * roots.columns,
            Self::Chirp { count, .. } => count,
            Self::Filter { padded, .. } => padded,
        }
    }

    fn append_to(&self, values: &mut Vec<Complex64>) -> Result<()> {
        match *self {
            Self::Roots(ref roots) => {
                values.extend(roots.powers().map(|power| root_of_unity(power, roots.turn)));
            }
            Self::FineRoots(ref roots) => values.extend(roots.powers().map(|power| {
                // The half angle gives `cos - 1` with no cancellation.
                let sine = root_of_unity(power, 2 * roots.turn).im;
                Complex64::new(-2.0 * sine * sine, root_of_unity(power, roots.turn).im)
            })),
            Self::Chirp { len, count } => values.extend((0..count).map(|j| chirp(j, len))),
            Self::Filter { len, padded } => values.extend(filter::filter(len, padded)?),
        }
        Ok(())
    }
}

fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let (mut items, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    items.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { device: "cpu".into(), bytes })?;
    Ok(items)
}

impl Table {
    /// The bytes before one of its sections.
    pub(super) fn offset_of(&self, section: usize) -> usize {
        self.sections[..section].iter().map(Section::len).sum::<usize>() * self.dtype.size()
    }

    fn upload(&self, cuda: &'static Cuda) -> Result<Resident> {
        let bytes = self.offset_of(self.sections.len());
        let resident = Resident { cuda, address: cuda.allocate(bytes)?, bytes };
        cuda.tables.bytes.fetch_add(bytes, Relaxed);

        let mut values = room_for(bytes / self.dtype.size())?;
        self.sections.iter().try_for_each(|section| section.append_to(&mut values))?;
        let mut singles;
        let contents = if self.dtype == DType::C64 {
            bytemuck::cast_slice(&values)
        } else {
            singles = room_for(values.len())?;
            singles.extend(values.iter().map(|it| Complex32::new(it.re as f32, it.im as f32)));
            bytemuck::cast_slice(&singles)
        };
        // SAFETY: so many bytes have just been allocated there.
        unsafe { cuda.upload(contents, resident.address) }?;
        Ok(resident)
    }
}

/// A table in a device's memory.
pub(super) struct Resident {
    cuda: &'static Cuda,
    pub address: Address,
    bytes: usize,
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.cuda.tables.bytes.fetch_sub(self.bytes, Relaxed);
        // SAFETY: it is this device's allocation, and every launch that reads it has been submitted.
        unsafe { self.cuda.free(self.address, self.bytes) }
    }
}

/// The tables that a device has used lately.
pub(super) struct Tables {
    cache: Mutex<Cache<Arc<Table>, Arc<Resident>>>,
    bytes: AtomicUsize,
}

impl Default for Tables {
    fn default() -> Self {
        Self { cache: Mutex::new(Cache::new(GENERATION_BYTES)), bytes: AtomicUsize::new(0) }
    }
}

impl Tables {
    pub(super) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }
}

impl Cuda {
    pub(super) fn table(&'static self, table: &Arc<Table>) -> Result<Arc<Resident>> {
        if let Some(resident) = self.lock_tables()?.get(table) {
            return Ok(resident);
        }
        // The lock is not held, as allocating may empty the cache.
        let resident = Arc::new(table.upload(self)?);
        self.lock_tables()?.insert(table, resident.clone(), resident.bytes.min(GENERATION_BYTES));
        Ok(resident)
    }

    /// Frees the tables that no launch holds just now.
    pub(super) fn release_tables(&self) {
        if let Ok(mut cache) = self.lock_tables() {
            cache.clear();
        }
    }

    fn lock_tables(&self) -> Result<MutexGuard<'_, Cache<Arc<Table>, Arc<Resident>>>> {
        self.gpu.check_process("launch")?;
        Ok(self.tables.cache.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
