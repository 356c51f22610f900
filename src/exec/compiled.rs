//! Plans whose kernels are ready to run, and each device's cache of them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::batch::{self, Batch};
use crate::{
    cache::Cache,
    device::{Device, note_plan},
    error::Result,
    graph::Snapshot,
    kernel::{Hardware, Kernel, Prepared},
    plan::{self, Command, Launch, Plan},
    process::ForkSafeMutex,
};

pub(super) struct Compiled {
    pub device: Device,
    pub plan: Plan,
    /// One for each of the plan's launches.
    pub prepared: Vec<Prepared>,
    batches: Vec<Batch>,
    has_run: AtomicBool,
    /// If it has blocked launches: what it was planned from.
    blocked: Option<Snapshot>,
}

/// The greatest total [size](Snapshot::size) of the snapshots in each generation of a cache. A plan takes about a
/// hundred bytes for each unit of that.
const GENERATION: usize = 1 << 16;

/// Snapshots are compared in full.
type Caches = Vec<(Device, Cache<Snapshot, Arc<Compiled>>)>;

static CACHES: ForkSafeMutex<Caches> = ForkSafeMutex::new(Vec::new());

impl Compiled {
    /// The plan for `snapshot`, from the cache if an equal one has been seen.
    pub(super) fn of(snapshot: &Snapshot, device: &Device) -> Result<Arc<Self>> {
        if let Some(known) = cache_of(&mut CACHES.lock(), device).get(snapshot) {
            return Ok(known);
        }
        // The lock is not held meanwhile, so other threads go on with the plans that exist.
        let compiled = Arc::new(Self::new(snapshot, device, &device.hardware()?)?);
        cache_of(&mut CACHES.lock(), device).insert(snapshot, compiled.clone(), snapshot.size());
        Ok(compiled)
    }

    fn new(snapshot: &Snapshot, device: &Device, hardware: &Hardware) -> Result<Self> {
        let plan = plan::plan(snapshot, hardware);
        note_plan();
        let launches: Vec<&[Kernel]> =
            plan.launches.iter().map(|launch| &*launch.kernels).collect();
        let prepared = device.prepare(&launches)?;
        let (batches, has_run) = (batch::batches(device, &plan, &prepared), false.into());
        let blocked = plan.launches.iter().any(Launch::is_blocked).then(|| snapshot.clone());
        Ok(Self { device: device.clone(), plan, prepared, batches, has_run, blocked })
    }

    /// A plan of single steps, if this one has blocked launches and there is no room for them now. Single steps
    /// may work in place, whereas a blocked launch holds its outputs beside those of the one before.
    pub(super) fn fallback(&self) -> Result<Option<Box<Self>>> {
        let Some(snapshot) = &self.blocked else { return Ok(None) };
        let is_blocked = |command: &&Command| {
            self.plan.launches[command.launches.clone()].iter().any(Launch::is_blocked)
        };
        let commands = self.plan.commands.iter().filter(is_blocked);
        let outputs = commands
            .clone()
            .take(2)
            .flat_map(|command| &command.outputs)
            .map(|output| output.bytes);
        let scratch =
            commands.map(|command| self.prepared[command.launches.start].scratch_bytes).max();
        if self.device.has_room(outputs.chain(scratch))? {
            return Ok(None);
        }
        let hardware = Hardware { tile_bytes: 0, ..self.device.hardware()? };
        Ok(Some(Box::new(Self::new(snapshot, &self.device, &hardware)?)))
    }

    /// The batches for a run that is about to start. They hold more memory, and pay only once a plan is repeated.
    #[inline]
    pub(super) fn batches_for_run(&self) -> &[Batch] {
        let are_of_use =
            !self.batches.is_empty() && self.has_run.swap(true, Relaxed) && !Device::is_profiled();
        if are_of_use { &self.batches } else { &[] }
    }
}

fn cache_of<'a>(caches: &'a mut Caches, device: &Device) -> &'a mut Cache<Snapshot, Arc<Compiled>> {
    let position = caches.iter().position(|(owner, _)| owner == device).unwrap_or_else(|| {
        caches.push((device.clone(), Cache::new(GENERATION)));
        caches.len() - 1
    });
    &mut caches[position].1
}
