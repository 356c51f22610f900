//! Preparing and running a launch, with its scratch memory and its profile entry.

use super::{Buffer, Device, on_host, profile};
use crate::{
    dtype::Scalar,
    error::{Error, Result},
    kernel::{Address, Arguments, Kernel, Part, Prepared},
    origin::Origin,
};

impl Device {
    /// Compiles those of the launches' kernels that are new.
    pub(crate) fn prepare(&self, launches: &[&[Kernel]]) -> Result<Vec<Prepared>> {
        let (backend, is_own) =
            (self.backend()?, |launch: &[Kernel]| on_host::solver_of(launch).is_none());
        let own = Vec::from_iter(launches.iter().copied().filter(|launch| is_own(launch)));
        let mut prepared = backend.prepare(&own)?;
        for (position, launch) in launches.iter().enumerate().filter(|(_, it)| !is_own(it)) {
            prepared.insert(position, on_host::prepare(backend, launch)?);
        }
        let compiles: usize = prepared.iter().map(|launch| launch.compiles).sum();
        profile::record(|profile| profile.compiles += compiles);
        Ok(prepared)
    }

    /// The code of a launch, for people to read.
    pub(crate) fn source(&self, launch: &[Kernel]) -> Result<String> {
        match on_host::solver_of(launch) {
            Some(_) => Ok("copies its inputs to the host, and its outputs back".into()),
            None => self.backend()?.source(launch),
        }
    }

    /// Prepared launches as one, if the back end gains by that. See [`Backend::join`](crate::kernel::Backend::join).
    pub(crate) fn join(&self, parts: &[Part<'_>]) -> Option<Prepared> {
        let scratch_bytes = parts.iter().map(|part| part.prepared.scratch_bytes).max()?;
        Some(Prepared { executable: self.backend().ok()?.join(parts)?, scratch_bytes, compiles: 0 })
    }

    /// Whether this thread is timing each of its launches, which must then be run one by one.
    #[inline]
    pub(crate) fn is_profiled() -> bool {
        profile::is_recording()
    }

    /// Whether buffers of all these sizes can be had at once. They are not counted as memory in use.
    pub(crate) fn has_room(&self, sizes: impl Iterator<Item = usize>) -> Result<bool> {
        let (backend, mut taken) = (self.backend()?, Vec::new());
        let outcome = sizes.filter(|&bytes| bytes > 0).try_for_each(|bytes| {
            backend.allocate(bytes).map(|address| taken.push((address, bytes)))
        });
        for (address, bytes) in taken {
            // SAFETY: it has just been allocated, and nothing has used it.
            unsafe { backend.free(address, bytes) };
        }
        match outcome {
            Err(Error::OutOfMemory { .. }) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Submits `launch`, which a profile will list under `origin`.
    ///
    /// # Safety
    /// This device prepared it as `prepared`, and the rest is as
    /// [`Executable::run`](crate::kernel::Executable::run) asks.
    pub(crate) unsafe fn run(
        &self,
        launch: &[Kernel],
        prepared: &Prepared,
        addresses: &[Address],
        scalars: &[Scalar],
        origin: Origin,
    ) -> Result<()> {
        let scratch = self.scratch_for(prepared)?;
        let scratch_address = scratch.as_ref().map(Buffer::address).unwrap_or_default();
        let arguments = Arguments { addresses, scalars, scratch: scratch_address };
        // SAFETY: the scratch is the launch's own, and the caller vouches for the rest.
        let run = || unsafe { prepared.executable.run(launch, arguments) };
        if !profile::is_recording() {
            return run();
        }
        let mut has_run = false;
        match self.backend()?.time(&mut || run().inspect(|()| has_run = true)) {
            Ok(time) => profile::record(|profile| profile.add_launch(launch, origin, time)),
            // It may have overwritten an input, so it must not be taken for one that has to run again.
            Err(error) if has_run => profile::spoil(&error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Finds the working memory for one run of a launch.
    #[inline]
    pub(super) fn scratch_for(&self, prepared: &Prepared) -> Result<Option<Buffer>> {
        let scratch = match prepared.scratch_bytes {
            0 => None,
            // SAFETY: only the launch sees its scratch, and it writes before it reads.
            bytes => Some(unsafe { Buffer::uninit(self, bytes)? }),
        };
        if let bytes @ 1.. = prepared.executable.heap_bytes() {
            self.backend()?.make_room(bytes)?;
        }
        Ok(scratch)
    }
}
