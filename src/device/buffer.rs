//! Reference-counted device memory.

use std::{
    cell::Cell,
    mem::{self, MaybeUninit},
    ops::Range,
    ptr, slice,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{Device, host, profile};
use crate::{
    dtype::Element,
    error::{Error, Result},
    kernel::{Address, Kernel},
};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

/// The bytes of all the buffers that this thread has made, on any device, whether or not they were freed.
#[inline]
pub(crate) fn allocated_by_thread() -> usize {
    ALLOCATED.get()
}

/// Initialised bytes on a device. They change only while a kernel has the sole use of them.
#[derive(Clone)]
pub(crate) struct Buffer(Arc<Allocation>);

struct Allocation {
    device: Device,
    address: Address,
    bytes: usize,
    owner: Owner,
}

enum Owner {
    Backend,
    /// A host vector that was taken over, kept only to be dropped.
    Vector {
        _items: Box<dyn Send + Sync>,
        /// How many kernels have gone over it.
        passes: AtomicUsize,
    },
    /// The system's allocator for the device.
    System,
    /// This device, which locked the host's pages for its own copies. Kernels never write there.
    Pinned(Device),
    /// A larger buffer, which starts at the same address and is the one that is accounted for.
    Whole(Buffer),
    /// Someone else, who is told when the memory is no longer needed. It is never written.
    Foreign(Mutex<Box<dyn FnOnce() + Send>>),
}

impl Buffer {
    /// # Safety
    /// Every byte must be written before any is read.
    #[inline]
    pub(crate) unsafe fn uninit(device: &Device, bytes: usize) -> Result<Self> {
        let backend = device.backend()?;
        let address = if bytes == 0 { Address::default() } else { backend.allocate(bytes)? };
        Ok(Self::new(Allocation { device: device.clone(), address, bytes, owner: Owner::Backend }))
    }

    /// A buffer on the CPU, in memory that `device` copies to and from at full speed.
    ///
    /// # Safety
    /// As for [`uninit`](Self::uninit).
    pub(crate) unsafe fn pinned(device: &Device, bytes: usize) -> Result<Self> {
        let backend = device.backend()?;
        let address =
            if bytes == 0 { Address::default() } else { backend.allocate_pinned(bytes)? };
        let owner = Owner::Pinned(device.clone());
        Ok(Self::new(Allocation { device: Device::cpu(), address, bytes, owner }))
    }

    pub(crate) fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the write covers the whole buffer, which nothing else has seen.
        unsafe {
            let buffer = Self::uninit(device, bytes.len())?;
            buffer.write(0, bytes)?;
            Ok(buffer)
        }
    }

    /// Takes over `items` where the device can use them as they lie, and copies them elsewhere.
    pub(crate) fn from_vec<T: Element>(device: &Device, mut items: Vec<T>) -> Result<Self> {
        if *device != Device::cpu() {
            return Self::from_bytes(device, bytemuck::cast_slice(&items));
        }
        items.shrink_to_fit();
        let (address, bytes) =
            (Address(items.as_mut_ptr().expose_provenance()), size_of_val(&*items));
        Ok(Self::new(Allocation {
            device: device.clone(),
            address,
            bytes,
            owner: Owner::Vector { _items: Box::new(items), passes: AtomicUsize::new(0) },
        }))
    }

    /// Fills a new buffer a piece at a time, so that the host never holds a second whole copy.
    /// Pieces are in order, and hold whole elements of any dtype.
    pub(crate) fn from_pieces<E: From<Error>>(
        device: &Device,
        bytes: usize,
        mut fill: impl FnMut(Range<usize>, &mut [u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        // SAFETY: the pieces cover the whole buffer before it is returned.
        let buffer = unsafe { Self::uninit(device, bytes)? };
        let mut staging = host::zeros(bytes.min(piece_bytes(device)))?;
        for piece in pieces(0..bytes, staging.len()) {
            let staging = &mut staging[..piece.len()];
            fill(piece.clone(), staging)?;
            // SAFETY: nothing else has seen the buffer.
            unsafe { buffer.write(piece.start, staging)? };
        }
        Ok(buffer)
    }

    /// # Safety
    /// `address` starts `bytes` initialised bytes on `device`, aligned as kernels need, which stay
    /// valid and unchanged until `release` is called.
    pub(crate) unsafe fn foreign(
        device: &Device,
        address: Address,
        bytes: usize,
        release: Box<dyn FnOnce() + Send>,
    ) -> Self {
        Self::new(Allocation {
            device: device.clone(),
            address,
            bytes,
            owner: Owner::Foreign(release.into()),
        })
    }

    /// # Safety
    /// As for [`Backend::free_adopted`](crate::kernel::Backend::free_adopted), once the buffer is
    /// dropped; and `address` starts `bytes` bytes.
    pub(crate) unsafe fn adopted(device: &Device, address: Address, bytes: usize) -> Self {
        Self::new(Allocation { device: device.clone(), address, bytes, owner: Owner::System })
    }

    /// The first `bytes` bytes, shared with this buffer.
    pub(crate) fn prefix(&self, bytes: usize) -> Self {
        if bytes == self.bytes() {
            return self.clone();
        }
        let (device, address) = (self.0.device.clone(), self.locate(0, bytes));
        Self(Arc::new(Allocation { device, address, bytes, owner: Owner::Whole(self.clone()) }))
    }

    #[inline]
    fn new(allocation: Allocation) -> Self {
        allocation.device.0.account.charge(allocation.bytes);
        ALLOCATED.set(ALLOCATED.get().saturating_add(allocation.bytes));
        profile::note_allocation(allocation.bytes);
        Self(Arc::new(allocation))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.device
    }

    #[inline]
    pub(crate) fn address(&self) -> Address {
        self.0.address
    }

    /// The address, for a kernel that is about to use it.
    ///
    /// A vector lies on small pages, which slow each pass over a large one by a third. Moving it
    /// costs about ten such delays, so that waits until it seems to be used in a loop.
    #[inline]
    pub(crate) fn address_for(&self, kernel: &Kernel) -> Address {
        const LARGE: usize = 8 << 20;
        const PASSES_OF_A_LOOP: usize = 4;
        const CACHE_LINE: usize = 64;
        let Allocation { device, address, bytes, owner } = &*self.0;
        if let Owner::Vector { passes, .. } = owner
            && *bytes >= LARGE
            && kernel.shape.iter().product::<usize>() >= bytes / CACHE_LINE
            && passes.fetch_add(1, Relaxed) + 1 == PASSES_OF_A_LOOP
            && let Ok(backend) = device.backend()
        {
            backend.advise_reuse(*address, *bytes);
        }
        *address
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Whether the caller, who accounts for `handles` clones, may write to the buffer unseen.
    pub(crate) fn is_writable_by(&self, handles: usize) -> bool {
        let is_ours = match &self.0.owner {
            Owner::Backend | Owner::Vector { .. } | Owner::System => true,
            Owner::Whole(whole) => whole.is_writable_by(1),
            Owner::Pinned(_) | Owner::Foreign(_) => false,
        };
        is_ours && Arc::strong_count(&self.0) == handles
    }

    /// Copies the bytes from `start` on to the host.
    pub(crate) fn read_uninit(&self, start: usize, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        if to.is_empty() {
            return Ok(());
        }
        // SAFETY: `locate` checks the range, and a buffer that can be read is initialised.
        unsafe { self.0.device.backend()?.download(self.locate(start, to.len()), to) }
    }

    pub(crate) fn read(&self, start: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the layouts match, and a download writes only initialised bytes.
        self.read_uninit(start, unsafe { &mut *(ptr::from_mut(to) as *mut [MaybeUninit<u8>]) })
    }

    /// A copy of `range` on this device or another.
    pub(crate) fn copy_to(&self, device: &Device, range: Range<usize>) -> Result<Self> {
        // SAFETY: the copy fills a buffer that nothing else has seen.
        unsafe {
            let copy = Self::uninit(device, range.len())?;
            copy.copy_from(0, self, range)?;
            Ok(copy)
        }
    }

    /// Copies `range` of another buffer, on any device, to the bytes from `start` on, with no stop on the way.
    ///
    /// # Safety
    /// Nothing else may be using those bytes.
    pub(crate) unsafe fn copy_from(
        &self,
        start: usize,
        other: &Self,
        range: Range<usize>,
    ) -> Result<()> {
        let bytes = range.len();
        let (from, to) = (other.locate(range.start, bytes), self.locate(start, bytes));
        let (source, target) = (other.device().backend()?, self.device().backend()?);
        // SAFETY: `locate` checks the ranges, and the caller has the sole use of the target. An address
        // on the CPU is a pointer.
        unsafe {
            match (other.device().is_cuda(), self.device().is_cuda()) {
                _ if bytes == 0 => Ok(()),
                (false, _) => {
                    let from = ptr::with_exposed_provenance(from.0);
                    target.upload(slice::from_raw_parts(from, bytes), to)
                }
                (true, false) => {
                    let to = ptr::with_exposed_provenance_mut(to.0);
                    source.download(from, slice::from_raw_parts_mut(to, bytes))
                }
                (true, true) => target.copy_from_peer(source, from, to, bytes),
            }
        }
    }

    /// Shows `range` to `visit` a piece at a time.
    pub(crate) fn read_pieces<E: From<Error>>(
        &self,
        range: Range<usize>,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut staging = host::zeros(range.len().min(piece_bytes(self.device())))?;
        pieces(range, staging.len()).try_for_each(|piece| {
            let staging = &mut staging[..piece.len()];
            self.read(piece.start, staging)?;
            visit(staging)
        })
    }

    /// # Safety
    /// Nothing else may be using the buffer.
    pub(crate) unsafe fn write(&self, start: usize, from: &[u8]) -> Result<()> {
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: `locate` checks the range, and the caller has the sole use of it.
        unsafe { self.0.device.backend()?.upload(from, self.locate(start, from.len())) }
    }

    fn locate(&self, start: usize, len: usize) -> Address {
        assert!(start <= self.bytes() && len <= self.bytes() - start, "a copy leaves its buffer");
        Address(self.0.address.0 + start)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if !matches!(self.owner, Owner::Whole(_)) {
            self.device.0.account.refund(self.bytes);
            profile::note_release(self.bytes);
        }
        let Ok(backend) = self.device.backend() else { return };
        match mem::replace(&mut self.owner, Owner::Backend) {
            // SAFETY: the back end allocated exactly this, and the last handle is gone.
            Owner::Backend if self.bytes > 0 => unsafe { backend.free(self.address, self.bytes) },
            // SAFETY: whoever adopted it vouched for this, and the last handle is gone.
            Owner::System => unsafe { backend.free_adopted(self.address) },
            Owner::Pinned(gpu) => {
                if let (Ok(backend), 1..) = (gpu.backend(), self.bytes) {
                    // SAFETY: that back end allocated exactly this, and the last handle is gone.
                    unsafe { backend.free_pinned(self.address, self.bytes) };
                }
            }
            Owner::Foreign(release) => {
                backend
                    .release_foreign(release.into_inner().unwrap_or_else(PoisonError::into_inner));
            }
            Owner::Backend | Owner::Vector { .. } | Owner::Whole(_) => {}
        }
    }
}

/// A GPU's piece repays a transfer's wait, and the CPU's stays in the cache between its two copies.
fn piece_bytes(device: &Device) -> usize {
    if device.is_cuda() { 4 << 20 } else { 128 << 10 }
}

fn pieces(range: Range<usize>, bytes: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(bytes.max(1)).map(move |start| start..range.end.min(start + bytes))
}
