//! What a device must be able to do.

use std::{any::Any, ffi::c_void, mem::MaybeUninit, time::Duration};

use super::{Hardware, Kernel, KernelInfo};
use crate::{
    dtype::Scalar,
    error::{Error, Result},
};

/// A byte address in a device's memory. On the CPU it is a pointer with exposed provenance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Address(pub usize);

/// One device: its memory, and the means to run kernels on it.
///
/// Any thread may call any method at any time. Work takes effect in the order in which it is
/// submitted, though a call may return before that. Failures are errors, never panics. A call
/// never runs another caller's job, so callers may hold locks. Only
/// [`stream`](Self::stream) changes which CUDA context is current on the thread.
pub(crate) trait Backend: Any + Send + Sync {
    /// The hardware, in a few words.
    fn description(&self) -> String;

    /// The figures that the planner needs.
    fn hardware(&self) -> Hardware;

    /// The rows of the back end's [`Registry`](super::Registry).
    fn kernels(&self) -> Vec<KernelInfo>;

    /// Uninitialised memory, aligned to at least 64 bytes. `bytes` is not 0.
    /// Empties the cache and tries again before it gives [`OutOfMemory`](crate::Error::OutOfMemory).
    fn allocate(&self, bytes: usize) -> Result<Address>;

    /// Sees to it that Rust's allocator has `bytes` to give, by emptying the cache if need be, or
    /// gives [`OutOfMemory`](crate::Error::OutOfMemory). Only the CPU shares that memory.
    fn make_room(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// Takes memory back, once the work submitted so far is done with it.
    ///
    /// # Safety
    /// `allocate(bytes)` returned `address`, and no later work uses it.
    unsafe fn free(&self, address: Address, bytes: usize);

    /// As `allocate`, for memory that is given back with `free_adopted`.
    fn allocate_unpooled(&self, _bytes: usize) -> Result<Address> {
        Err(Error::device("allocate_unpooled", "the device is not a GPU"))
    }

    /// As `free`, for memory that is not the back end's own.
    ///
    /// # Safety
    /// `malloc` on the CPU, or `cuMemAlloc` on a GPU, returned `address`, and no later work uses it.
    unsafe fn free_adopted(&self, address: Address);

    /// Calls `release` once the work submitted so far is done with someone else's memory.
    fn release_foreign(&self, release: Box<dyn FnOnce() + Send>) {
        release();
    }

    /// As `allocate`, for memory on the host that this device copies to and from at full speed.
    fn allocate_pinned(&self, bytes: usize) -> Result<Address> {
        self.allocate(bytes)
    }

    /// # Safety
    /// `allocate_pinned(bytes)` returned `address`, and no later work uses it.
    unsafe fn free_pinned(&self, address: Address, bytes: usize) {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.free(address, bytes) }
    }

    /// Hears that memory which is not the back end's own is read again and again.
    fn advise_reuse(&self, _address: Address, _bytes: usize) {}

    /// The bytes that were freed, but are kept for reuse.
    fn cached_bytes(&self) -> usize;

    /// Returns the cached bytes to the system.
    fn release_cached(&self);

    /// Copies from the host. `from` is not empty, and is not read after the call.
    ///
    /// # Safety
    /// `to` starts `from.len()` allocated bytes that nothing else is using.
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()>;

    /// Copies to the host, and waits for that. `to` is not empty.
    ///
    /// # Safety
    /// `from` starts `to.len()` allocated and initialised bytes.
    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()>;

    /// Copies from a device of the same kind, which may be this one, in order with the work of both.
    ///
    /// # Safety
    /// `from` is as for `download` on the peer, and `to` is as for `upload` here.
    unsafe fn copy_from_peer(
        &self,
        _peer: &dyn Backend,
        _from: Address,
        _to: Address,
        _bytes: usize,
    ) -> Result<()> {
        Err(Error::device("to", "the device has no peers"))
    }

    /// The code that `prepare` would compile for one launch, for people to read. Compiles nothing.
    fn source(&self, launch: &[Kernel]) -> Result<String>;

    /// For each launch, chooses the variants that suit its lengths and strides. Those that are new
    /// are compiled, side by side where that takes long.
    fn prepare(&'static self, launches: &[&[Kernel]]) -> Result<Vec<Prepared>>;

    /// Several launches as one that runs them in order, if that is cheaper to submit again and again. It is run
    /// with no kernels, with the addresses and the scalars of each in turn, and with the largest of their scratches.
    fn join(&'static self, _parts: &[Part<'_>]) -> Option<Box<dyn Executable>> {
        None
    }

    /// The driver's stream, with its context made current on this thread; null if there is none.
    fn stream(&self) -> Result<*mut c_void>;

    /// Waits for all submitted work.
    fn sync(&self) -> Result<()>;

    /// Submits `work`, waits for it, and returns the time that the device spent on it.
    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration>;
}

/// A launch that is ready to run, any number of times and on any threads at once.
pub(crate) struct Prepared {
    pub executable: Box<dyn Executable>,
    /// The working memory that a run needs, beyond its outputs.
    pub scratch_bytes: usize,
    /// How many of its compiled parts were new to this process.
    pub compiles: usize,
}

/// One of the launches to be [joined](Backend::join).
pub(crate) struct Part<'a> {
    pub prepared: &'a Prepared,
    /// How many of each its [`Arguments`] have.
    pub addresses: usize,
    pub scalars: usize,
}

/// What changes from one run of a launch to the next.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    /// For each access of each kernel in turn, the address that its offsets count from.
    pub addresses: &'a [Address],
    /// The [`scalars`](super::Expr::scalars) of each kernel in turn.
    pub scalars: &'a [Scalar],
    pub scratch: Address,
}

/// The back end's half of a [`Prepared`] launch.
pub(crate) trait Executable: Any + Send + Sync {
    /// What a run takes from Rust's allocator, if that grows with the kernel's lengths.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Whether a run that fails leaves the outputs as they were, so that one may hold an input.
    fn is_all_or_nothing(&self) -> bool {
        true
    }

    /// Submits the launch.
    ///
    /// # Safety
    /// - `launch` is the one that was prepared, and each access stays inside the buffer that its
    ///   address leads to. An address is aligned to 16 bytes on a GPU, and on the CPU to a real
    ///   element or a complex number's part.
    /// - The scratch starts `scratch_bytes` allocated bytes.
    /// - Nothing else uses the outputs or the scratch, except the loads that a
    ///   [`Map`](super::Skeleton::Map) allows.
    unsafe fn run(&self, launch: &[Kernel], arguments: Arguments<'_>) -> Result<()>;
}
