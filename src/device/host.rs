//! Vectors as long as an array, which must fail as an array's buffer does and never abort.

use super::Device;
use crate::error::{Error, Result};

/// Makes room for `additional` more items, emptying the CPU's cache if need be.
pub(crate) fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    let (cpu, bytes) = (Device::cpu(), additional.saturating_mul(size_of::<T>()));
    cpu.backend()?.make_room(bytes)?;
    let reserved = items.try_reserve_exact(additional).or_else(|_| {
        cpu.release_cached();
        items.try_reserve_exact(additional)
    });
    reserved.map_err(|_| Error::OutOfMemory { device: cpu.to_string(), bytes })
}

pub(super) fn zeros(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reserve(&mut bytes, len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

/// Moves what is left of `source` to `items`. After a failure, each item is still in one of them.
pub(crate) fn extend<T>(items: &mut Vec<T>, source: &mut impl Iterator<Item = T>) -> Result<()> {
    loop {
        let (least, most) = source.size_hint();
        let batch = least.max(items.len().max(64).min(most.unwrap_or(usize::MAX)));
        let wanted = items.len().saturating_add(batch);
        reserve(items, batch)?;
        items.extend(source.take(batch));
        if batch == 0 || items.len() < wanted {
            return Ok(());
        }
    }
}
