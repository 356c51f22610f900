//! The memory behind arrays, for bindings whose callers hold pointers for as long as they like.

use std::{ffi::c_void, fmt, ops::Range, ptr, sync::Arc};

use super::pointers::check_alignment;
use crate::{
    array::{Array, IntoShape, checked_shape},
    device::{Buffer, Device},
    dtype::DType,
    error::{Error, Result},
    graph::Node,
    kernel::Address,
    layout::Layout,
    origin,
};

/// A block of a device's memory. Clones share it, and while one lives the library neither frees the
/// block nor writes to it.
///
/// ```
/// use arrayfuse::{DType, Device, raw::Storage};
///
/// let storage = Storage::allocate(&Device::current(), 2)?;
/// // SAFETY: both bytes are written before the array is made, and never after.
/// let x = unsafe {
///     storage.write(0, &[7, 9])?;
///     storage.to_array([2], DType::U8)?
/// };
/// assert_eq!(x.to_vec::<u8>()?, [7, 9]);
/// assert_eq!(Storage::of(&x), Some(storage));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Storage(Buffer);

impl Storage {
    /// Uninitialised memory from the device's pool.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], or [`Error::Device`] if the device cannot be used.
    pub fn allocate(device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: only `to_array` leads to a read, and its caller vouches for the bytes.
        unsafe { Buffer::uninit(device, bytes) }.map(Self)
    }

    /// Uninitialised memory on the host, which `device` copies to and from at full speed.
    ///
    /// For a GPU it is page-locked, and for the CPU it is ordinary. Either way the host may use its
    /// pointer, and its [`device`](Self::device) is the CPU. Locking and unlocking pages is slow
    /// and waits for the GPU, so keep a block for many copies. A forked child must not use a GPU's.
    ///
    /// ```
    /// use arrayfuse::{DType, Device, raw::Storage};
    ///
    /// let block = Storage::allocate_pinned(&Device::current(), 2)?;
    /// // SAFETY: both bytes are written before the array is made, and never after.
    /// let on_host = unsafe {
    ///     block.as_ptr().cast::<[u8; 2]>().write([7, 9]);
    ///     block.to_array([2], DType::U8)?
    /// };
    /// assert_eq!(on_host.to(&Device::current())?.to_vec::<u8>()?, [7, 9]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], or [`Error::Device`] if the device cannot be used.
    pub fn allocate_pinned(device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: only `to_array` leads to a read, and its caller vouches for the bytes.
        unsafe { Buffer::pinned(device, bytes) }.map(Self)
    }

    /// Uninitialised memory on a GPU, from `cuMemAlloc` and not from its pool.
    ///
    /// Only such memory can be shown to another process by `cuIpcGetMemHandle`, as many MPI libraries do.
    /// Getting and freeing it is slow, so keep a block for many uses.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], or [`Error::Device`] if the device is not a GPU or cannot be used.
    pub fn allocate_unpooled(device: &Device, bytes: usize) -> Result<Self> {
        // The driver refuses an empty block.
        let address = device.backend()?.allocate_unpooled(bytes.max(1))?;
        // SAFETY: `cuMemAlloc` gave that many bytes, and nothing else will free them.
        Ok(Self(unsafe { Buffer::adopted(device, address, bytes) }))
    }

    /// Takes over memory that is to be given back with `free` on the CPU, or `cuMemFree` on a GPU.
    /// If this fails, the memory stays the caller's.
    ///
    /// # Safety
    /// `pointer` starts an allocation of that kind on `device`, of at least `bytes` bytes, which
    /// nothing else will free. The library may write to it once one array alone refers to it.
    ///
    /// # Errors
    /// [`Error::Device`] if the device cannot be used, or if `pointer` is null or, on a GPU, is
    /// not aligned to 16 bytes.
    pub unsafe fn adopt(device: &Device, pointer: *mut c_void, bytes: usize) -> Result<Self> {
        check_alignment("adopt", device, pointer, DType::U8)?;
        device.backend()?;
        // SAFETY: the caller's promise is the one needed.
        Ok(Self(unsafe { Buffer::adopted(device, Address(pointer.expose_provenance()), bytes) }))
    }

    /// All the memory that `array` is a view of, or `None` until it is evaluated.
    /// [`placement`] says where in it the elements lie.
    pub fn of(array: &Array) -> Option<Self> {
        array.node().buffer().map(Self)
    }

    /// The first byte, in the device's memory. It is null if there are none.
    ///
    /// Writing there changes every array that shares the block, lazy ones included, and none of
    /// them may be used again except through [`reread`]. [`lock`](super::lock) has no such catch.
    pub fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0.address().0)
    }

    /// The size of the block.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// Where the block is.
    pub fn device(&self) -> Device {
        self.0.device().clone()
    }

    /// Copies `bytes` from the host into the block, from byte `start` on. On a GPU they arrive in
    /// the order of its [`stream`](super::stream), perhaps after this returns.
    ///
    /// # Safety
    /// No other thread may be using the block, and the rule of [`as_ptr`](Self::as_ptr) holds.
    ///
    /// # Errors
    /// [`Error::Shape`] if they do not fit, or [`Error::Device`] if the device has failed.
    pub unsafe fn write(&self, start: usize, bytes: &[u8]) -> Result<()> {
        self.check_room("write", start.saturating_add(bytes.len()))?;
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.0.write(start, bytes) }
    }

    /// As [`write`](Self::write), for `range` of another block on any device. Bytes for the host are there
    /// when this returns, and bytes from the host may then be changed.
    ///
    /// # Safety
    /// As for [`write`](Self::write). `source` is another block, whose bytes in `range` are initialised.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    pub unsafe fn copy_from(&self, start: usize, source: &Self, range: Range<usize>) -> Result<()> {
        source.check_room("copy_from", range.end.max(range.start))?;
        self.check_room("copy_from", start.saturating_add(range.len()))?;
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.0.copy_from(start, &source.0, range) }
    }

    /// An array over the row-major elements at the start of the block. Nothing is copied.
    ///
    /// # Safety
    /// They must be initialised before they are read, and a `Bool` must be 0 or 1.
    ///
    /// # Errors
    /// [`Error::Shape`] if they do not fit, or [`Error::Device`] if they would be misaligned.
    pub unsafe fn to_array(&self, shape: impl IntoShape, dtype: DType) -> Result<Array> {
        const OP: &str = "to_array";
        let layout = Layout::row_major(checked_shape(OP, shape.lengths())?);
        let bytes = layout.len() * dtype.size();
        self.check_room(OP, bytes)?;
        if bytes > 0 {
            check_alignment(OP, self.0.device(), self.as_ptr(), dtype)?;
        }
        Array::from_buffer(self.device(), dtype, layout, |_| Ok(self.0.prefix(bytes)))
    }

    fn check_room(&self, op: &'static str, needed: usize) -> Result<()> {
        match self.bytes() {
            bytes if bytes >= needed => Ok(()),
            bytes => Err(Error::shape(op, format!("the block has {bytes} bytes, not {needed}"))),
        }
    }
}

/// Whether the two are clones of one another.
impl PartialEq for Storage {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl Eq for Storage {}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Storage({} bytes at {:p} on {})", self.bytes(), self.as_ptr(), self.device())
    }
}

/// Evaluates `array` as a read does, and returns a block and the range of its bytes that has the row-major
/// elements. They are copied only if they lie otherwise, and stay as they are while the block is held.
///
/// # Errors
/// Any failure found while evaluating the array.
#[track_caller]
pub fn row_major(array: &Array) -> Result<(Storage, Range<usize>)> {
    let _origin = origin::enter();
    array.row_major_bytes().map(|(buffer, range)| (Storage(buffer), range))
}

/// Where an array lies in its [`Storage`], or will once it is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Placement {
    /// The position of the first element, in elements. [`Array::strides`] leads to the others.
    pub offset: usize,
    /// How many elements the storage holds.
    pub capacity: usize,
    /// How many arrays and waiting operations refer to those elements, this array included.
    /// It is for diagnostics: the count follows how operations are composed inside.
    pub users: usize,
}

/// Where `array` lies in its storage. Evaluates nothing.
///
/// ```
/// use arrayfuse::{Array, raw, s};
///
/// let x = Array::from([[1, 2, 3], [4, 5, 6]]);
/// let row = raw::placement(&x.slice(s![1])?);
/// assert_eq!((row.offset, row.capacity, row.users), (3, 6, 2));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
pub fn placement(array: &Array) -> Placement {
    Placement {
        offset: if array.is_empty() { 0 } else { array.layout().offset as usize },
        capacity: array.node().layout.len(),
        users: Arc::strong_count(array.node()),
    }
}

/// The same view of the same memory, with no history and with nothing that the library had worked
/// out about the values: for use after they were changed through a [`Storage`]. A lazy array has
/// no memory yet, and is only cloned.
pub fn reread(array: &Array) -> Array {
    let node = array.node();
    let Some(buffer) = node.buffer() else { return array.clone() };
    let fresh =
        Node::stored(node.dtype, node.device.clone(), *node.layout, buffer, node.statuses.clone());
    Array::from_parts(fresh, *array.layout(), None)
}
